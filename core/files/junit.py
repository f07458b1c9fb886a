"""Write test results as the JUnit XML that CI systems show."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from langgap.core.errors import InputError
from langgap.core.files.output import check_writable, replacing

Result = Literal["passed", "failure", "error", "skipped"]

# XML 1.0 cannot hold these, even escaped. The C1 controls it can, but they would steer a terminal.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_UNFINISHED = "The run did not finish, so nothing was judged. Its log says why."


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    result: Result
    message: str


def write_junit(file: str, cases: Sequence[Case], run_id: str | None = None) -> None:
    counts = Counter(case.result for case in cases)
    totals = {
        "name": "langgap",
        "tests": str(len(cases)),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals)
    if run_id:
        SubElement(SubElement(suite, "properties"), "property", name="run_id", value=run_id)
    for case in cases:
        node = SubElement(suite, "testcase", classname=case.group, name=_writable(case.name))
        message = _writable(case.message)
        if case.result == "passed":
            SubElement(node, "system-out").text = message
        else:
            SubElement(node, case.result, message=message).text = message
    indent(root)
    with replacing(_path(file)) as draft:
        ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)


def reset_junit(file: str, *, is_plan: bool) -> None:
    """Replace an earlier run's results by an error, which stands unless this run gets to its end.

    A plan only checks the path.
    """
    path = _path(file)
    try:
        check_writable(path)
        is_taken = path.exists() and not _is_replaceable(path)
    except OSError as error:
        raise InputError(f"--junit: {file} cannot be written: {error.strerror}.") from None
    if is_taken:
        raise InputError(f"--junit would replace {file}, which is not XML. Name another file.")
    if not is_plan:
        write_junit(file, [Case("langgap.run", "The run finished", "error", _UNFINISHED)])


def _is_replaceable(path: Path) -> bool:
    """Say whether a file is XML or empty. A slip must not cost a user their questions."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == ".xml" or b"<?xml".startswith(file.read(5))


def _path(file: str) -> Path:
    return Path(file).expanduser().resolve()


def _writable(text: str) -> str:
    return _UNWRITABLE.sub("\N{REPLACEMENT CHARACTER}", text)
