"""Load a data set by name or path, in the languages that a run needs, and sample its questions."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from more_itertools import map_reduce

from langgap.core.datasets.catalogue import (
    PUBLIC,
    TRAITS,
    ArchivedFile,
    PublicFile,
    Traits,
    is_belebele,
    is_squad,
    parse_belebele,
    parse_squad,
    resolve_split,
)
from langgap.core.datasets.file_language import Reading, read_language
from langgap.core.datasets.items import Dataset, Item, SourceFile
from langgap.core.datasets.sampling import draw
from langgap.core.datasets.table import Parsed, Record, parse_table
from langgap.core.errors import InputError
from langgap.core.files.digest import file_sha256, short_hash
from langgap.core.files.json_files import read_json_object
from langgap.core.files.rows import BadRows, Skip, cell_error
from langgap.core.text.languages import ENGLISH, base_language, find_language

# Returns the JSON value cached under a key, computing it if it is absent.
Remember = Callable[[str, Callable[[], Any]], Any]

_BUNDLED = {name: Path(__file__).with_name(f"{name}.jsonl") for name in ("sample", "sample-pdf")}
_SAMPLE_LANGUAGES = ("en", "de", "fr", "es")


@dataclass(frozen=True, slots=True)
class Contents:
    """A data set before sampling. The source language comes first in each field."""

    languages: tuple[str, ...]
    default_languages: tuple[str, ...]
    items: dict[str, list[Item]]
    files: tuple[SourceFile, ...]
    edition: str | None = None
    context_language: str | None = None
    found_language: str | None = None
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Request:
    """What a run wants of a data set; see `load_dataset`."""

    languages: Sequence[str] | None
    is_every_language: bool
    context_language: str | None
    respell: bool
    remember: Remember
    skip: Skip
    needs_passages: bool
    ignores_documents: bool

    def defaults(self, available: tuple[str, ...], usual: tuple[str, ...]) -> tuple[str, ...]:
        return usual if usual and not self.is_every_language else available

    def needed(self, available: Sequence[str], defaults: Sequence[str]) -> list[str]:
        wanted = self.languages or defaults
        found = (find_language(each, available) if self.respell else each for each in wanted)
        return list(dict.fromkeys([available[0], *(e for e in found if e and e in available)]))


def load_dataset(
    name: str,
    *,
    split: str | None,
    languages: Sequence[str] | None,
    sample: int | None,
    seed: int,
    include_unanswerable: bool,
    raw_dir: Path,
    remember: Remember,
    base_url: str | None = None,
    is_every_language: bool = False,
    context_language: str | None = None,
    respell: bool = True,
    skip: Skip = None,
    needs_passages: bool = True,
    ignores_documents: bool = False,
) -> Dataset:
    """Return sampled questions in the source language and in each requested one that exists.

    With `respell`, a language is also found under another of its codes. Without `needs_passages`,
    a question in a table may lack both a context and a document.
    """
    request = Request(
        languages,
        is_every_language,
        context_language,
        respell,
        remember,
        skip,
        needs_passages,
        ignores_documents,
    )
    split, traits = resolve_split(name, split), TRAITS.get(name, Traits())
    if name not in PUBLIC:
        contents = load_file(path_of(name), request)
    elif traits.is_parallel:
        contents = load_public(PUBLIC[name][split], traits, request, raw_dir, base_url)
    else:
        files = PUBLIC[name][split]
        # The language of the passages takes the source's place: all are compared with it.
        home = context_language and find_language(context_language, [*files])
        files = {home: files[home], **files} if home else files
        contents = load_public(files, traits, request, raw_dir, base_url)
        contents = _on_source_passages(contents) if home else contents
    source = contents.languages[0]
    usable = _usable_ids(name, contents, include_unanswerable)
    drawn = draw(usable, sample, seed, hub=None if traits.is_parallel else source)
    return Dataset(
        split=split,
        source_language=source,
        languages=contents.languages,
        default_languages=contents.default_languages,
        items={
            language: [item for item in items if item.id in drawn.ids[language]]
            for language, items in contents.items.items()
        },
        n_questions=len(contents.items[source]),
        n_unanswerable=sum(item.is_unanswerable for item in contents.items[source]),
        files=contents.files,
        edition=contents.edition,
        context_language=contents.context_language,
        found_language=contents.found_language,
        remarks=contents.remarks,
        is_parallel=traits.is_parallel,
        drawn_for=tuple(sorted(usable)) if drawn.is_joint else (),
        drawn_ids=drawn.order,
        is_whole=all(len(drawn.ids[language]) == len(ids) for language, ids in usable.items()),
    )


def _usable_ids(name: str, contents: Contents, include_unanswerable: bool) -> dict[str, list[str]]:
    usable = {
        language: [item.id for item in items if include_unanswerable or not item.is_unanswerable]
        for language, items in contents.items.items()
    }
    for language, ids in usable.items():
        if not ids:
            raise InputError(
                f"{name} has only unanswerable questions in '{language}'. "
                "Add answers, or pass --include-unanswerable."
            )
    return usable


def _on_source_passages(contents: Contents) -> Contents:
    """Keep the questions that the source has."""
    ids = {item.id for item in contents.items[contents.languages[0]]}
    items = {
        language: [item for item in own if item.id in ids]
        for language, own in contents.items.items()
    }
    return replace(contents, items=items)


def path_of(name: str) -> Path:
    if name in _BUNDLED:
        return _BUNDLED[name]
    path = Path(name)
    if not path.suffix and not _is_file(path):
        raise InputError(
            f"'{name}' is neither a data set nor a file. "
            f"Use {', '.join([*_BUNDLED, *PUBLIC])} or the path of a file."
        )
    return path


def load_public(
    files: Mapping[str, PublicFile | ArchivedFile],
    traits: Traits,
    request: Request,
    raw_dir: Path,
    base_url: str | None,
) -> Contents:
    languages = tuple(files)
    defaults = request.defaults(languages, traits.default_languages)
    passage_ids: dict[str, str] = {}
    items, sources = {}, []
    for language in request.needed(languages, defaults):
        source, parsed = _read(files[language].obtain(raw_dir, base_url), request, traits.parse)
        BadRows(source.path, parsed["faults"]).settle(len(parsed["records"]), request.skip)
        _link_passages(parsed["records"], passage_ids)
        items[language] = [
            _item(source.path, parsed, language, passage_ids, each) for each in parsed["records"]
        ]
        sources.append(source)
    return Contents(languages, defaults, items, tuple(sources))


def load_file(path: Path, request: Request) -> Contents:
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
    edition = _edition(source, parsed["records"])
    remarks = tuple(f"{path}: {remark}" for remark in reading["remarks"])
    kept = parsed.get("context_language")
    found = unnamed if reading["is_found"] else None
    return Contents(languages, defaults, items, (source,), edition, kept, found, remarks)


def _read_language(source: SourceFile, parsed: Parsed, request: Request) -> Reading:
    """It is remembered, since the identifier takes most of a second to load."""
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


def _edition(source: SourceFile, records: list[Record]) -> str:
    """Hash every document that the file names, so that no choice of questions changes the hash."""
    hashes = [source.sha256]
    for name in dict.fromkeys(filter(None, (record["document"] for record in records))):
        document = source.path.absolute().parent / name
        with suppress(InputError):  # It is named if a question needs it.
            hashes.append(file_sha256(document) if _is_file(document) else "")
    return short_hash(*hashes)[:12]


def _read(
    path: Path, request: Request, parse: Callable[[Path], Parsed] | None = None
) -> tuple[SourceFile, Parsed]:
    sha256 = file_sha256(path)
    kind = "questions" if request.needs_passages else "bare questions"
    # The suffix chooses the parser.
    key = f"{kind}:{sha256}{path.suffix.lower()}"
    parsed = request.remember(
        key, lambda: parse(path) if parse else _parse(path, request.needs_passages)
    )
    if request.ignores_documents:
        parsed = without_documents(parsed)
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
    )


def _document(path: Path, record: Record) -> Path | None:
    if not record["document"]:
        return None
    document = path.absolute().parent / record["document"]
    if not _is_file(document):
        raise cell_error(
            path,
            record["place"],
            "document",
            f"there is no file {str(document)[:300]}. Give a path relative to {path.name}.",
        )
    return document


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long, or a folder on the way may not be entered.
        return False


def without_documents(parsed: Parsed) -> Parsed:
    """Forget the files that questions name. Each such question is then a cluster of its own."""
    records = [
        record | {"document": None, "passage": record["id"]} if record["document"] else record
        for record in parsed["records"]
    ]
    return parsed | {"records": records}


def asked_of(dataset: Dataset, folder: Path) -> Dataset:
    items = {
        language: [
            replace(item, context=None, document=folder, evidence=item.evidence or item.context)
            for item in own
        ]
        for language, own in dataset.items.items()
    }
    return replace(dataset, items=items)


def with_edition(dataset: Dataset, folder_hash: str) -> Dataset:
    return replace(dataset, edition=short_hash(dataset.edition or "", folder_hash)[:12])
