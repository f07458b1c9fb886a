"""Work out conversations, languages and the draw, from a few numbers for each row of a log."""

import hashlib
from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from langgap.core.text.languages import base_language, is_written_alike, language_name, script_of
from langgap.core.text.user_language import identify

USER_CHARS = 500  # Of a conversation, from which its language is told.
BETWEEN_TURNS = "\x1e"

_STRETCH = 10  # The turns of a conversation that are drawn together.
_MOST_BRANCHES = 3  # An opening that goes on in more ways is a greeting of many conversations.
_N_CHECKED, _MOST_CONTRADICTED, _FEWEST_CONTRADICTED = 200, 0.1, 3


class Entry(NamedTuple):
    """What is kept of each row. Texts are stood for by `key_of`."""

    file: int
    record: int
    part: int  # Its place among the record's rows.
    key: int  # All that tells it from another row.
    id: int | None
    named: int | None  # Its `conversation_id`.
    asked: int  # That, the history and the question.
    opening: int  # The first exchange.
    sequel: int  # The first two.
    depth: int  # The user's earlier turns.
    time: int | None  # In microseconds.
    stated: str | None
    words: str  # The user's side.
    is_marked: bool  # Whether it has an id or a time.
    is_old: bool
    is_answered: bool
    is_unfinished: bool


SCHEMA = {
    name: pl.Boolean if kind is bool else pl.String if name in ("stated", "words") else pl.Int64
    for name, kind in Entry.__annotations__.items()
}


def key_of(*texts: str) -> int:
    """Return 62 bits that stand for some texts, the same on every machine."""
    return (
        int.from_bytes(hashlib.sha256("\0".join(texts).encode(errors="replace")).digest()[:8]) >> 2
    )


def without_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep one of each row that an id or a time shows to be the same, and tell the others apart."""
    rows = rows.filter(pl.col("key").is_first_distinct() | ~pl.col("is_marked"))
    return rows.with_columns(repeat=_place_in("key") if rows["key"].is_duplicated().any() else 0)


def without_steps(rows: pl.DataFrame) -> pl.DataFrame:
    """Leave out an agent's calls to its tools, where another row goes on from them."""
    is_step = pl.col("is_unfinished")
    if not rows["is_unfinished"].any():
        return rows
    is_last = pl.col("key") == pl.col("key").sort_by("time", "key").last()
    return rows.filter(~is_step | (is_step.all() & is_last).over("asked"))


def with_conversations(rows: pl.DataFrame) -> pl.DataFrame:
    """Add each row's `conversation` and its `turn` there, and sort by those."""
    own, named, depth = pl.col("key") + pl.col("repeat"), pl.col("named"), pl.col("depth")
    later = rows.select("opening", "sequel", "named", "depth").filter(named.is_null(), depth > 0)
    branches = later.group_by("opening").agg(n=pl.col("sequel").n_unique())
    openings = branches.filter(pl.col("n") <= _MOST_BRANCHES)["opening"].implode()
    is_chained = named.is_null() & pl.col("opening").is_in(openings)
    # Of several rows that are one opening exchange, one is the start of the conversation.
    starts = rows.filter(is_chained, depth == 0).sort("time", own).unique("opening", keep="first")
    conversation = (
        pl.when(named.is_not_null())
        .then(named)
        .when(is_chained & ((depth > 0) | own.is_in(starts.select(own).to_series().implode())))
        .then("opening")
        .when(depth > 0)
        .then("sequel")
        .otherwise(own)
    )
    rows = rows.with_columns(conversation=conversation)
    untimed = rows.filter(pl.col("time").is_null())["conversation"].unique().implode()
    time = pl.when(~pl.col("conversation").is_in(untimed)).then("time")
    rows = rows.sort("conversation", time, depth, pl.when(depth > 0).then(own), maintain_order=True)
    return rows.with_columns(turn=_place_in("conversation"))


def with_languages(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows that are not old, each with its `language`, and any remarks."""
    # Rows that only open alike may be different users', so each speaks for itself.
    user = pl.coalesce("named", pl.col("key") + pl.col("repeat"))
    rows = rows.with_columns(user=user)
    recent = rows.filter(~pl.col("is_old")).drop("words")
    stated = pl.col("stated")
    untold = recent.filter(stated.is_null())["user"]
    found = _detected(rows, untold)
    recent = recent.join(found, on="user", how="left", maintain_order="left")
    tags = _one_tag_each(
        recent["stated"].drop_nulls().unique(), found["found"].drop_nulls().unique()
    )
    language = pl.coalesce("stated", "found").replace(tags)
    recent = recent.with_columns(language=language)
    checked = recent.filter(stated.is_not_null()).select("user", "language").unique().sort("user")
    checked = checked.group_by("language").head(_N_CHECKED)
    return recent, _contradictions(checked.join(_detected(rows, checked["user"]), on="user"))


def draw(
    rows: pl.DataFrame, languages: Collection[str], size: int | None, seed: int
) -> pl.DataFrame:
    """Return up to `size` rows of each language, in an order that no other row bears on."""
    rows = rows.filter(pl.col("language").is_in(list(languages)))
    stretches = zip(rows["conversation"], rows["turn"] // _STRETCH, strict=True)
    lots = pl.Series([key_of(f"{seed} {name} {at}") for name, at in stretches], dtype=pl.Int64)
    rows = rows.with_columns(lot=lots).sort("lot", "conversation", "turn")
    return rows if size is None else rows.filter(_place_in("language") < size)


def _place_in(column: str) -> pl.Expr:
    return pl.int_range(pl.len()).over(column)


def _detected(rows: pl.DataFrame, users: pl.Series) -> pl.DataFrame:
    """Return the language that is `found` in each of these users' words."""
    own = rows.select("user", "words").filter(pl.col("user").is_in(users.unique().implode()))
    grouped = own.group_by("user", maintain_order=True).agg(pl.col("words").str.join(BETWEEN_TURNS))
    # Each row may repeat the earlier ones as its history.
    texts = [
        "\n".join(dict.fromkeys(words.split(BETWEEN_TURNS)))[:USER_CHARS]
        for words in grouped["words"]
    ]
    return grouped.select(
        "user", found=pl.Series(identify(texts) if texts else [], dtype=pl.String)
    )


def _one_tag_each(stated: Collection[str], found: Collection[str]) -> dict[str, str]:
    """Return one tag for all regions of a language. A region stays if no other tag is stated."""
    tags = {}
    for tag in (*stated, *found):
        alike = sorted(each for each in stated if is_written_alike(tag, each)) or [tag]
        base = base_language(alike[0])
        plain = base if is_written_alike(tag, base) else f"{base}-{script_of(tag)}"
        tags[tag] = alike[0] if len(alike) == 1 else plain
    return tags


def _contradictions(checked: pl.DataFrame) -> list[str]:
    remarks = []
    for (stated,), own in sorted(checked.drop_nulls().group_by("language"), key=lambda x: x[0]):
        others = [
            each
            for each in own["found"]
            if base_language(each) != base_language(stated) and not is_written_alike(each, stated)
        ]
        if len(others) >= max(_FEWEST_CONTRADICTED, _MOST_CONTRADICTED * len(own)):
            commonest = max(sorted(others), key=others.count)
            remarks.append(
                f"Of {len(own)} conversations that the log gives as {language_name(stated)}, "
                f"{len(others)} seem to be in another language, most often "
                f"{language_name(commonest)}. If the column holds the interface's locale, set "
                "language = \"''\" under [logs], and each user's language is detected."
            )
    return remarks
