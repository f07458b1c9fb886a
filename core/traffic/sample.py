"""Work out conversations, languages and the draw, from a few numbers for each row of a log."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, cast

import polars as pl

from langgap.core.text.languages import (
    ENGLISH,
    base_language,
    is_written_alike,
    language_name,
    script_of,
)
from langgap.core.text.user_language import identify
from langgap.core.traffic.entries import BETWEEN, CALL, RESULT, TURN_CHARS, key_of

_ROW = ("file", "record", "part")
_MOST_ROWS, _MOST_LANGUAGES = 50, 3  # A conversation with more may be many users'.
_SHORT = 40  # Characters. Turns that are all so short may tell a language only together.
_STRETCH = 10  # The turns of a conversation that are drawn together.
_MOST_BRANCHES = 3  # An opening that goes on in more ways is a greeting of many conversations.
_N_CHECKED, _MOST_CONTRADICTED, _FEWEST_CONTRADICTED = 200, 0.1, 3


def without_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep one of each row that an id or a time shows to be the same, and tell the others apart."""
    rows = rows.filter(pl.col("key").is_first_distinct() | ~pl.col("is_marked"))
    return rows.with_columns(repeat=_place_in("key") if rows["key"].is_duplicated().any() else 0)


def without_steps(rows: pl.DataFrame) -> pl.DataFrame:
    """Leave out an agent's calls to its tools, where another row goes on from them."""
    if not rows["is_unfinished"].any():
        return rows
    alike = (
        rows.select("asked", "named", "id", "time", "trail", "is_unfinished", "key")
        .with_row_index()
        .filter((pl.col("is_unfinished").any() & (pl.len() > 1)).over("asked"))
        .sort("asked", "is_unfinished", -pl.col("trail").str.len_bytes().cast(int), "time", "key")
    )
    groups = groupby(alike.iter_rows(), itemgetter(1))
    steps = [at for _, own in groups for at in _steps(own)]
    return rows.filter(~pl.int_range(pl.len()).is_in(steps))


def _steps(rows: Iterable[tuple[Any, ...]]) -> Iterator[int]:
    """Yield the steps among rows that ask the same, which come with the furthest first.

    Each row goes on from one step at the most, which something shows to be of the same request.
    """
    offers: dict[object, list[int]] = defaultdict(list)
    taken = set()
    for at, _, named, id_, time, trail, is_unfinished, _ in rows:
        turns = tuple(trail.split(BETWEEN)) if trail else ()
        names = [each for each in (id_, named) if each is not None]
        minutes = [] if time is None else [time // 60_000_000 + n for n in (0, 1, 2, -1, -2)]
        has_call_id = not {CALL, RESULT}.issuperset(turns)
        # A reply that was logged without its calls goes on from any.
        signs = [(turns, e) for e in names + [None] * has_call_id + minutes]
        for sign in signs + [((), each) for each in names] if is_unfinished else ():
            while offers[sign] and offers[sign][-1] in taken:
                offers[sign].pop()
            if offers[sign]:
                taken.add(offers[sign].pop())
                yield at
                break
        for end in range(bool(turns), len(turns) + (not is_unfinished)):
            for each in (*names, None, *minutes[:1]):
                offers[turns[:end], each].append(at)


def with_unlogged_turns(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows that hold earlier replies, or none if most of those have their own rows."""
    holders = rows.select("follows", "depth", "is_transcript").filter(
        ~rows["is_old"] & ~rows["is_unfinished"] & rows["follows"].is_not_null()
    )
    if holders.is_empty():
        return holders
    own = holders.join(rows.group_by(follows="told").len("n"), on="follows", how="left")
    is_logged = _place_in("follows") < pl.col("n").fill_null(0)
    balance = own.select(pl.when(is_logged).then(-1).otherwise("depth").sum()).item()
    return holders if balance > 0 else holders.clear()


def without_copies(rows: pl.DataFrame) -> pl.DataFrame:
    """Leave out the earlier exchanges of a row that another row also holds.

    Without a conversation's name, the same words may be several users'. Each user then has one row
    that nothing goes on from, and among the others one that ends so many turns later.
    """
    later, told = pl.col("n_later"), pl.col("told")
    if not rows["n_later"].max():
        return rows
    rows = rows.filter(later.min().over(_ROW) == 0)  # Otherwise the row was a step.
    is_continued = told.last().over(_ROW).is_in(told.filter(later > 0).implode())
    own = rows.select(
        "told", "named", "n_later", nth=_place_in(*_ROW, "told"), end=(later + 1) * is_continued
    )
    own = (
        own.with_row_index()
        .with_columns(end=pl.when(later > 0).then("end"))
        .sort("n_later", "index")
    )
    own = own.with_columns(user=pl.coalesce("named", _place_in("told", "nth", "end")))
    kept = own.filter((later == 0) | pl.struct("told", "nth", "user").is_first_distinct())
    return rows[kept["index"].sort()]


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
    # Rows that only open alike may be different users', so each speaks for itself.
    rows = rows.with_columns(conversation=conversation, user=pl.coalesce(named, own))
    if rows["n_later"].max():
        rows = rows.with_columns(pl.col("conversation", "user").last().over(_ROW))
    untimed = rows.filter(pl.col("time").is_null())["conversation"].unique().implode()
    time = pl.when(~pl.col("conversation").is_in(untimed)).then("time")
    rows = rows.sort("conversation", time, depth, pl.when(depth > 0).then(own), maintain_order=True)
    return rows.with_columns(turn=_place_in("conversation"))


def with_languages(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows that are not old, each with its `language`, and any remarks."""
    stated, is_recent = pl.col("stated"), ~pl.col("is_old")
    users = rows.select("user", "stated").filter(~rows["is_old"]).unique().sort("user")
    users = users.filter(stated.is_null() | (_place_in("stated") < _N_CHECKED))
    found = _detected(rows.select("user", "words"), users["user"])
    recent = rows.drop("words").with_columns(found=found).filter(is_recent)
    tags = _one_tag_each(*(recent[each].drop_nulls().unique() for each in ("stated", "found")))
    recent = recent.with_columns(language=pl.coalesce("stated", "found").replace(tags))
    checked = recent.filter(stated.is_not_null()).select("user", "language", "found").drop_nulls()
    return recent, _contradictions(checked.unique(["user", "language"], keep="first"))


def draw(
    rows: pl.DataFrame, languages: Collection[str], size: int | None, seed: int
) -> pl.DataFrame:
    """Return up to `size` rows of each language, in an order that no other row bears on."""
    rows = rows.filter(pl.col("language").is_in(list(languages)))
    stretches = zip(rows["conversation"], rows["turn"] // _STRETCH, strict=True)
    lots = pl.Series([key_of(f"{seed} {name} {at}") for name, at in stretches], dtype=pl.Int64)
    rows = rows.with_columns(lot=lots).sort("lot", "conversation", "turn")
    return rows if size is None else rows.filter(_place_in("language") < size)


def _place_in(*columns: str) -> pl.Expr:
    return pl.int_range(pl.len()).over(columns)


def _detected(rows: pl.DataFrame, users: pl.Series) -> pl.Series:
    """Return the language of each row of these users, from their own turns."""
    words, found = pl.col("words"), pl.col("found")
    turns = rows.with_row_index().filter(pl.col("user").is_in(users.implode()))
    turns = turns.with_columns(words.str.split(BETWEEN)).explode("words")
    # Each row may repeat the earlier ones as its history.
    is_new = pl.struct("user", words.hash()).is_first_distinct()
    turns = turns.with_columns(is_new=is_new, size=words.str.len_chars())
    short = turns.filter("is_new", ((pl.max("size") < _SHORT) & (pl.len() > 1)).over("user"))
    joined = short.group_by("user").agg(words.str.join("\n").str.head(TURN_CHARS))
    # As a list they would take as much memory again.
    texts = cast(Sequence[str], pl.concat([turns["words"], joined["words"]]))
    languages = pl.Series(identify(texts), dtype=pl.String)
    turns = turns.drop("words").with_columns(found=languages[: len(turns)])
    joined = joined.select("user", together=languages[len(turns) :])

    votes = turns.filter("is_new", found.is_not_null()).group_by("user", "found").len("n")
    is_most = 2 * pl.col("n") > pl.sum("n").over("user")
    votes = votes.with_columns(n_languages=pl.len().over("user"))
    usual = (
        votes.filter((found != ENGLISH) | is_most).sort("n", "found").unique("user", keep="last")
    )
    own = (
        turns.unique("index", keep="last")
        .join(usual.rename({"found": "usual"}), on="user", how="left")
        .join(joined, on="user", how="left")
    )
    is_crowd = (pl.len().over("user") > _MOST_ROWS) | (pl.col("n_languages") > _MOST_LANGUAGES)
    language = pl.when(is_crowd | (found != ENGLISH)).then(found)
    own = own.select("index", found=language.otherwise(pl.coalesce("usual", "together")))
    return pl.repeat(None, len(rows), dtype=pl.String, eager=True).scatter(
        own["index"], own["found"]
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
    for (stated,), own in sorted(checked.group_by("language"), key=lambda x: x[0]):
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
