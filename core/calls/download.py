"""Download a public file, or take it out of its makers' ZIP archive."""

import logging
import shutil
import time
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from langgap.core.calls.endpoint import PassingFault
from langgap.core.calls.network import (
    check_proxy_status,
    connection_fault,
    may_pass,
    prepare_network,
)
from langgap.core.errors import InputError, RunStopped
from langgap.core.files.digest import file_sha256
from langgap.core.files.output import replacing
from langgap.core.files.text import check_size

_WAITS_S = (0.5, 2.0)  # Between attempts.
_SILENCE_S = 15.0
_ATTEMPT_S = 1800.0

_log = logging.getLogger(__name__)


class _Failure(Exception):
    """Why a download failed, where another attempt would too."""


def fetch(url: str, target: Path, sha256: str | None) -> None:
    """Download `url` to `target`, which appears whole and checked, or not at all."""
    remedy = f"Download {url} yourself and save it as {target}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=target.parent) as folder:
            _log.info(f"Downloading {url}")
            _download_with_retries(url, partial := Path(folder, "part"))
            if sha256 and file_sha256(partial) != sha256:
                raise _Failure("its checksum is not the expected one")
            partial.replace(target)
    except (_Failure, PassingFault) as failure:
        raise InputError(f"{target.name} could not be downloaded: {failure}. {remedy}") from failure
    except RunStopped as fault:
        raise InputError(f"{target.name} could not be downloaded. {fault}") from None
    except OSError as error:
        raise InputError(
            f"{target.name} is missing, and {target.parent} cannot be written to: "
            f"{error.strerror}. {remedy}"
        ) from error


def _download_with_retries(url: str, path: Path) -> None:
    for wait in _WAITS_S:
        with suppress(PassingFault):
            return _download(url, path)
        time.sleep(wait)
    return _download(url, path)


def _download(url: str, path: Path) -> None:
    import httpx2

    prepare_network()  # A redirect may lead to another host, so the client reads the variables.
    deadline = time.monotonic() + _ATTEMPT_S
    try:
        with (
            httpx2.stream("GET", url, follow_redirects=True, timeout=_SILENCE_S) as response,
            path.open("wb") as file,
        ):
            check_proxy_status(status := response.status_code, url)
            if status != 200:
                kind = PassingFault if may_pass(status) else _Failure
                raise kind(f"the server answered HTTP {status}")
            # With no checksum to catch it, a proxy's sign-in page would be kept as the data.
            if response.headers.get("content-type", "").startswith("text/html"):
                raise _Failure("a web page came back in its place")
            for chunk in response.iter_bytes():
                file.write(chunk)
                check_size(url, file.tell())
                if time.monotonic() > deadline:
                    raise _Failure("the connection is too slow")
    except httpx2.RequestError as error:
        failed = error.request.url
        fault = connection_fault(error, str(failed), failed.host)
        if isinstance(fault, RunStopped):
            raise fault from None
        raise PassingFault(fault.detail[0].lower() + fault.detail[1:-1]) from None


def fetch_member(url: str, archive: Path, target: Path) -> None:
    """Unpack the file of `target`'s name, downloading the archive unless it is there.

    No path in the archive decides where anything is written. The archive stays, for its other
    files, unless it is a new download that cannot be read.
    """
    if is_new := not archive.exists():
        try:
            fetch(url, archive, None)
        except InputError as error:
            raise InputError(f"{target} is missing. {error}") from error
    try:
        _unpack(archive, target)
    # RuntimeError stands for a password, or for a compression that Python lacks.
    except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        if is_new:
            archive.unlink(missing_ok=True)
        raise InputError(
            f"{target} is missing, and {archive.name} is damaged or incomplete. "
            f"Download {url} yourself and save it as {archive}"
        ) from error
    except OSError as error:
        raise InputError(
            f"{target} cannot be unpacked from {archive}: {error.strerror}. "
            "Check the folder's permissions, or name another in LANGGAP_RAW_DIR."
        ) from error


def _unpack(archive: Path, target: Path) -> None:
    with ZipFile(archive) as packed:
        found = [e for e in packed.infolist() if PurePosixPath(e.filename).name == target.name]
        if len(found) != 1:
            raise InputError(
                f"{archive} holds {len(found) or 'no'} files named {target.name}. "
                "Delete it, to have it downloaded again."
            )
        # No more than the stated size is ever read.
        check_size(f"{target.name} in {archive}", found[0].file_size)
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as draft, packed.open(found[0]) as source, draft.open("wb") as copy:
            shutil.copyfileobj(source, copy)
