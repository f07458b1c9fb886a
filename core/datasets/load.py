"""Load a data set by name or path, in the languages that a run needs, and sample its questions."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from more_itertools import map_reduce

from langgap.core.datasets.catalogue import (
    PUBLIC,
    TRAITS,
    PublicFile,
    Traits,
    is_belebele,
    is_squad,
    parse_belebele,
    parse_squad,
    resolve_split,
)
from langgap.core.datasets.file_language import Reading, read_language
from langgap.core.datasets.items import Contents, Dataset, Item, SourceFile
from langgap.core.datasets.table import Parsed, Record, parse_table
from langgap.core.errors import InputError
from langgap.core.files.digest import file_sha256, short_hash
from langgap.core.files.json_files import read_json_object
from langgap.core.files.rows import BadRows, Row, Skip
from langgap.core.text.languages import ENGLISH, base_language, find_language
from langgap.core.text.messages import Message

# Returns the JSON value cached under a key, computing it if it is absent.
Remember = Callable[[str, Callable[[], Any]], Any]

_BUNDLED = {name: Path(__file__).with_name(f"{name}.jsonl") for name in ("sample", "sample-pdf")}
_SAMPLE_LANGUAGES = ("en", "de", "fr", "es")
_KNOWN_BY = 10  # Questions: fewer than any run that could give a verdict.
_LATER = re.compile(r"([0-9a-f]{12})-fact([0-9]{1,3})(-none)?")  # See `later_id`.

_Groups = Mapping[str, Collection[str]]  # Question ids, by language.


@dataclass(frozen=True, slots=True, kw_only=True)
class DatasetRequest:
    """What a run wants of a data set."""

    raw_dir: Path
    remember: Remember
    split: str | None = None
    languages: Sequence[str] | None = None
    is_every_language: bool = False
    context_language: str | None = None
    respell: bool = True  # Whether a language is also found under another of its codes.
    sample: int | None = None
    seed: int = 0
    include_unanswerable: bool = False
    skip: Skip = None
    needs_passages: bool = True  # If not, a table's row may lack both a context and a document.
    ignores_documents: bool = False
    base_url: str | None = None  # In place of a public data set's host.

    def defaults(self, available: tuple[str, ...], usual: tuple[str, ...]) -> tuple[str, ...]:
        """Return the languages of a run that names none."""
        return usual if usual and not self.is_every_language else available

    def needed(self, available: Sequence[str], defaults: Sequence[str]) -> list[str]:
        """Return the source language, and each wanted one that the data set has."""
        wanted = self.languages or defaults
        found = (find_language(each, available) if self.respell else each for each in wanted)
        return list(dict.fromkeys([available[0], *(e for e in found if e and e in available)]))


@dataclass(frozen=True, slots=True)
class Sample:
    """The ids that were drawn. Their order in the file does not matter, and samples are nested."""

    ids: dict[str, set[str]]  # By language.
    order: tuple[str, ...]  # Of all languages, as they were drawn.
    is_joint: bool  # Whether a language would have other ids if it were alone.


def load_dataset(name: str, request: DatasetRequest) -> Dataset:
    """Return sampled questions in the source language and in each requested one that exists."""
    split = resolve_split(name, request.split)
    if name in PUBLIC:
        contents = _load_public(PUBLIC[name][split], TRAITS.get(name, Traits()), request)
    else:
        contents = _load_file(_path_of(name), request)
    usable = {
        language: [i.id for i in items if request.include_unanswerable or not i.is_unanswerable]
        for language, items in contents.items.items()
    }
    for language, ids in usable.items():
        if not ids:
            raise InputError(
                f"{name} has only unanswerable questions in '{language}'. "
                "Add answers, or pass --include-unanswerable."
            )
    source = contents.source_language
    drawn = draw(usable, request.sample, request.seed, hub=None if contents.is_parallel else source)
    sampled = {
        language: [item for item in items if item.id in drawn.ids[language]]
        for language, items in contents.items.items()
    }
    return Dataset(
        **vars(replace(contents, items=sampled)),
        split=split,
        n_questions=len(contents.items[source]),
        n_unanswerable=sum(item.is_unanswerable for item in contents.items[source]),
        drawn_for=tuple(sorted(usable)) if drawn.is_joint else (),
        drawn_ids=drawn.order,
        is_whole=not contents.n_unwritten
        and all(len(drawn.ids[language]) == len(ids) for language, ids in usable.items()),
        writers={
            item.id: item.writer
            for item in chain(*contents.items.values())
            if item.writer and (request.include_unanswerable or not item.is_unanswerable)
        },
    )


def asked_of(dataset: Dataset, folder: Path) -> Dataset:
    """Return the data set with every question put to one folder, not to its own passage."""
    items = {
        language: [
            replace(item, context=None, document=folder, evidence=item.evidence or item.context)
            for item in own
        ]
        for language, own in dataset.items.items()
    }
    return replace(dataset, items=items)


def with_edition(dataset: Dataset, folder_hash: str) -> Dataset:
    """Return the data set with an edition that also follows a folder's content."""
    return replace(dataset, edition=short_hash(dataset.edition or "", folder_hash)[:12])


def draw(groups: _Groups, size: int | None, seed: int, hub: str | None = None) -> Sample:
    """Draw up to `size` of each group's ids, or all of them if `size` is None.

    Ids that more groups share come first, since only those can be compared in pairs. If all are
    compared with a `hub`, each draws as if alone instead, and the hub takes all that they drew.
    """
    if size is not None and size < 1:
        raise InputError(f"A sample of {size} is empty. Give --sample 1 or more, or 'all'.")
    n_groups = Counter(id_ for ids in groups.values() for id_ in ids)
    lot = lots(n_groups, seed)
    rank = {id_: (0 if hub else -n, lot[id_]) for id_, n in n_groups.items()}
    alone = {name: set(sorted(ids, key=lot.__getitem__)[:size]) for name, ids in groups.items()}
    drawn = {name: set(sorted(ids, key=rank.__getitem__)[:size]) for name, ids in groups.items()}
    if hub:
        wanted = {id_ for name, ids in drawn.items() if name != hub for id_ in ids}
        first = sorted(groups[hub], key=lambda id_: (id_ not in wanted, lot[id_]))
        drawn[hub] = set(first[:size]) | wanted.intersection(first)
    order = sorted(set().union(*drawn.values()), key=rank.__getitem__)
    return Sample(drawn, tuple(order), is_joint=drawn != alone)


def lots(ids: Iterable[str], seed: int) -> dict[str, str]:
    """Return each id's place in the order in which they are drawn."""

    def lot(id_: str) -> str:
        later = _LATER.fullmatch(id_)
        first, turn, mark = later.groups("") if later else (id_, "1", "")
        return turn.zfill(3) + short_hash(str(seed), first) + mark

    return {id_: lot(id_) for id_ in ids}


def later_id(first: str, turn: int, *, is_unanswerable: bool) -> str:
    """Return the id of a further question on a passage, which is drawn after all earlier turns."""
    return f"{first}-fact{turn}" + "-none" * is_unanswerable


def is_later_id(id_: str) -> bool:
    return bool(_LATER.fullmatch(id_))


def _path_of(name: str) -> Path:
    if name in _BUNDLED:
        return _BUNDLED[name]
    path = Path(name)
    if not path.suffix and not _is_file(path):
        raise InputError(
            f"'{name}' is neither a data set nor a file. "
            f"Use {', '.join([*_BUNDLED, *PUBLIC])} or the path of a file."
        )
    return path


def _load_public(
    files: Mapping[str, PublicFile], traits: Traits, request: DatasetRequest
) -> Contents:
    home = None
    if request.context_language and not traits.is_parallel:
        # The language of the passages takes the source's place: all are compared with it.
        home = find_language(request.context_language, [*files])
    languages = tuple(sorted(files, key=lambda language: language != home))
    defaults = request.defaults(languages, traits.default_languages)
    passage_ids: dict[str, str] = {}
    items, sources = {}, []
    for language in request.needed(languages, defaults):
        path = files[language].obtain(request.raw_dir, request.base_url)
        source, parsed = _read(path, request, traits.parse)
        BadRows(path, parsed["faults"]).settle(len(parsed["records"]), request.skip)
        _link_passages(parsed["records"], passage_ids)
        items[language] = [_item(path, parsed, language, passage_ids, r) for r in parsed["records"]]
        sources.append(source)
    if home:
        ids = {item.id for item in items[home]}
        items = {language: [i for i in own if i.id in ids] for language, own in items.items()}
    return Contents(
        languages=languages,
        default_languages=defaults,
        items=items,
        files=tuple(sources),
        is_parallel=traits.is_parallel,
    )


def _load_file(path: Path, request: DatasetRequest) -> Contents:
    source, parsed = _read(path, request)
    bad = BadRows(path, [*parsed["faults"]])
    if not parsed["records"]:
        bad.settle(0, request.skip)
    reading = _read_language(source, parsed, request)
    unnamed = reading["language"]
    records = map_reduce(parsed["records"], lambda record: record["language"] or unnamed)
    languages = tuple(sorted(records, key=lambda x: (base_language(x) != ENGLISH, x != ENGLISH)))
    defaults = request.defaults(languages, _SAMPLE_LANGUAGES if path == _BUNDLED["sample"] else ())
    passage_ids: dict[str, str] = {}
    for language in languages:
        _link_passages(records[language], passage_ids)
    items = {
        language: bad.sift(records[language], partial(_item, path, parsed, language, passage_ids))
        for language in request.needed(languages, defaults)
    }
    n_good = len(parsed["records"]) + len(parsed["faults"]) - len(bad.faults)
    bad.settle(n_good if all(items.values()) else 0, request.skip)
    return Contents(
        languages=languages,
        default_languages=defaults,
        items=items,
        files=(source,),
        edition=_edition(source, parsed),
        n_unwritten=parsed.get("n_unwritten") or 0,
        context_language=parsed.get("context_language"),
        found_language=unnamed if reading["is_found"] else None,
        remarks=tuple(f"{path}: {remark}" for remark in reading["remarks"]),
    )


def _read_language(source: SourceFile, parsed: Parsed, request: DatasetRequest) -> Reading:
    """Settle a file's language. It is cached, as the identifier takes most of a second to load."""
    if source.path in _BUNDLED.values():
        return Reading(language=ENGLISH, is_found=False, remarks=[])
    only = request.languages[0] if request.languages and len(request.languages) == 1 else None
    if parsed["is_table"] and not request.respell:
        only = None  # It is the language to translate into.
    # Otherwise no model reads the file's own passages, or `load_crossed` checks them.
    checks_passages = not (request.ignores_documents or request.context_language)
    key = f"language:{source.sha256}:{len(parsed['records'])}:{only}:{checks_passages}"
    reading: Reading = request.remember(key, lambda: read_language(parsed, only, checks_passages))
    return reading


def _edition(source: SourceFile, parsed: Parsed) -> str:
    """Hash every document that the file names, so that no choice of questions changes the hash.

    An unedited file of advice is known by its first questions, however many more a run needed.
    """
    records, hashes = parsed["records"], [source.sha256]
    if parsed.get("n_unwritten") is not None:
        firsts = records[:_KNOWN_BY]
        hashes = [
            text for e in firsts for text in (e["id"], e["writer"], e["question"], *e["answers"])
        ]
    for name in dict.fromkeys(filter(None, (record["document"] for record in records))):
        document = source.path.absolute().parent / name
        with suppress(InputError):  # It is named if a question needs it.
            hashes.append(file_sha256(document) if _is_file(document) else "")
    return short_hash(*hashes)[:12]


def _read(
    path: Path, request: DatasetRequest, parse: Callable[[Path], Parsed] | None = None
) -> tuple[SourceFile, Parsed]:
    sha256 = file_sha256(path)
    kind = "questions" if request.needs_passages else "bare questions"
    key = f"{kind}:{sha256}{path.suffix.lower()}"  # The suffix chooses the parser.
    parsed = request.remember(
        key, lambda: parse(path) if parse else _parse(path, request.needs_passages)
    )
    if request.ignores_documents:
        parsed = parsed | {"records": [each | {"document": None} for each in parsed["records"]]}
    return SourceFile(path, sha256), parsed


def _parse(path: Path, needs_passages: bool) -> Parsed:
    content = read_json_object(path)
    if content and is_squad(content):
        return parse_squad(path, content)
    try:
        return parse_table(path, needs_passages)
    except InputError:
        if not is_belebele(path):
            raise
    return parse_belebele(path)


def _link_passages(records: list[Record], passage_ids: dict[str, str]) -> None:
    """Add one language's question ids to `passage_ids`.

    A passage takes the id of the one that it translates, which a shared question reveals.
    """
    originals = {r["passage"]: passage_ids[r["id"]] for r in records if r["id"] in passage_ids}
    for record in records:
        passage_ids.setdefault(record["id"], originals.get(record["passage"], record["passage"]))


def _item(
    path: Path, parsed: Parsed, language: str, passage_ids: dict[str, str], record: Record
) -> Item:
    return Item(
        id=record["id"],
        language=language,
        passage_id=passage_ids[record["id"]],
        question=record["question"],
        answers=tuple(record["answers"]),
        context=None if record["document"] else parsed["contexts"].get(record["passage"]),
        document=_document(path, record),
        evidence=record.get("evidence"),
        choices=tuple(record.get("choices", ())),
        right_choice=record.get("right_choice"),
        writer=record.get("writer"),
        history=tuple(Message(*turn) for turn in record.get("history", ())),
    )


def _document(path: Path, record: Record) -> Path | None:
    if not record["document"]:
        return None
    document = path.absolute().parent / record["document"]
    if not _is_file(document):
        problem = f"there is no file {str(document)[:300]}. Give a path relative to {path.name}."
        raise Row(path, record["place"], {}).error("document", problem)
    return document


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long, or a folder on the way may not be entered.
        return False
