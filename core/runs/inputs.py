"""Documents as the inputs of a run."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from langgap.core.datasets.items import SourceFile
from langgap.core.documents.document import Document
from langgap.core.documents.folder import list_folder
from langgap.core.documents.folder_languages import Folder, sort_by_language
from langgap.core.documents.read import KINDS, read_documents
from langgap.core.errors import InputError
from langgap.core.runs.run import Run
from langgap.core.text.languages import language_name


def find_documents(run: Run, path: Path) -> list[Path]:
    """Return a file, or the documents in a folder, naming each file that is left out."""
    if os.path.isfile(path):  # noqa: PTH113  Unlike Path's, it never raises.
        return [path]
    if not os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{path} is no file and no folder. Check the path.")
    tests = {Path(os.path.realpath(each)) for each in run.options.test_files if each}
    found, left_out = list_folder(path, run.settings.processed_dir, tests)
    for line in left_out:
        run.note(line)
    if not found:
        raise InputError(f"{path} holds none of the files that are read: {KINDS}.")
    return found


def read_folder(run: Run, path: Path, language: str | None = None) -> Folder:
    """Read a folder, and say what languages it has. `language` may name that of its documents."""
    documents = read_inputs(run, find_documents(run, path))
    if not (folder := run.folders.get((path, language))):
        folder = sort_by_language(path, documents.values(), language, run.cache)
        run.folders[path, language] = run.folders[path, folder.language] = folder
    counts = Counter(tag for page in folder.pages for tag in page if tag)
    if folder.language and len(counts) > 1:
        listed = ", ".join(f"{n:,} in {language_name(tag)}" for tag, n in counts.most_common())
        n_alone = sum(folder.language not in page for page in folder.pages)
        run.note(
            f"{path.name} has pages in several languages: {listed}. The documents' language is "
            f"{language_name(folder.language)}."
            + (f" Pages with no original in it are searched too: {n_alone:,}." * bool(n_alone))
        )
    if folder.unpaired:
        first = min(folder.unpaired).relative_to(path)
        run.note(
            f"{first} and {len(folder.unpaired) - 1:,} more are paired with no original. If they "
            "are translations, give them their originals' names, or those are translated again."
        )
    if folder.copies:
        names = ", ".join(folder.copies)
        run.note(f"Left out of {path}, as they are untranslated copies of other pages: {names}")
    return folder


def read_inputs(run: Run, paths: Sequence[Path]) -> dict[Path, Document]:
    """Read documents for a run, naming what is wrong with any. One must be readable."""
    run.documents |= read_documents([e for e in paths if e not in run.documents], run.cache)
    documents = {path: run.documents[path] for path in paths}
    problems = [problem for document in documents.values() for problem in document.problems]
    is_any_read = any(document.pages for document in documents.values())
    for problem in problems if is_any_read else problems[5:]:
        run.note(problem)
    if not is_any_read:
        raise InputError(" ".join(problems[:5]))
    run.inputs += [SourceFile(path, document.sha256) for path, document in documents.items()]
    return documents
