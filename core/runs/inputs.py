"""Documents as the inputs of a run."""

import os
from collections.abc import Sequence
from pathlib import Path

from langgap.core.datasets.items import SourceFile
from langgap.core.documents.document import Document
from langgap.core.documents.folder import as_one, list_folder
from langgap.core.documents.read import KINDS, read_documents
from langgap.core.errors import InputError
from langgap.core.runs.run import Run


def find_documents(run: Run, path: Path) -> list[Path]:
    """Return a file, or the documents in a folder, naming each file that is left out."""
    if os.path.isfile(path):  # noqa: PTH113  Unlike Path's, it never raises.
        return [path]
    if not os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{path} is no file and no folder. Check the path.")
    found, left_out = list_folder(path, run.settings.processed_dir)
    for line in left_out:
        run.note(line)
    if not found:
        raise InputError(f"{path} holds none of the files that are read: {KINDS}.")
    return found


def read_folder(run: Run, folder: Path) -> Document:
    """Read a folder as one document, whose pages know their files."""
    return as_one(folder, read_inputs(run, find_documents(run, folder)).values())


def read_inputs(run: Run, paths: Sequence[Path]) -> dict[Path, Document]:
    """Read documents for a run, naming what is wrong with any. One must be readable."""
    documents = read_documents(list(dict.fromkeys(paths)), run.cache)
    problems = [problem for document in documents.values() for problem in document.problems]
    is_any_read = any(document.pages for document in documents.values())
    for problem in problems if is_any_read else problems[5:]:
        run.note(problem)
    if not is_any_read:
        raise InputError(" ".join(problems[:5]))
    run.inputs += [SourceFile(path, document.sha256) for path, document in documents.items()]
    return documents
