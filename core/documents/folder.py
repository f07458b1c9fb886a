"""Which of a folder's files are read as documents."""

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from langgap.core.documents.read import KINDS, PICTURE_SUFFIXES, SUFFIXES


def list_folder(
    folder: Path, own_folder: Path, tests: Collection[Path]
) -> tuple[list[Path], list[str]]:
    """Return the documents at any depth, and lines that name all else, with the reason.

    `own_folder` is where runs are stored. Its report holds the gold answers, as do `tests`.
    """
    found: list[Path] = []
    left_out: dict[str, list[str]] = defaultdict(list)

    def leave_out(path: Path, reason: str) -> None:
        name = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")
        left_out[reason].append(name)

    def unlisted(error: OSError) -> None:
        leave_out(Path(error.filename), f"the folder cannot be opened ({error.strerror})")

    for parent, folders, files in os.walk(folder, onerror=unlisted):
        for name in [*folders]:
            path = Path(parent, name)
            if reason := _why_not_named(name) or _why_not_entered(path, own_folder):
                folders.remove(name)
                leave_out(path, reason)
        for name in files:
            path = Path(parent, name)
            if reason := _why_not_named(name) or _why_not_read(path, tests):
                leave_out(path, reason)
            else:
                found.append(path)
    return sorted(found), [
        f"Left out of {folder}, as {reason}: {', '.join(sorted(names))}"
        for reason, names in sorted(left_out.items())
    ]


def _why_not_named(name: str) -> str | None:
    if name.startswith((".", "~$")):  # Word marks an open file with the second.
        return "hidden or temporary"
    is_text = name.encode(errors="replace").decode() == name
    return None if is_text else "a name must be in UTF-8"


def _why_not_entered(path: Path, own_folder: Path) -> str | None:
    if path.is_symlink():
        return "links to folders are not followed"
    return "langgap keeps its results there" if path.resolve() == own_folder.resolve() else None


def _why_not_read(path: Path, tests: Collection[Path]) -> str | None:
    if path.resolve() in tests:
        return "this run takes its questions or answers from there"
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return "pictures are not read (ocrmypdf makes a PDF with text of a scan)"
    return None if path.suffix.lower() in SUFFIXES else f"only {KINDS} files are read"
