"""Reach services through a company's proxy, and trust the company's certificate authority.

A transport for one address makes its client with `client_options`, and names its failures so:

    client = httpx2.AsyncClient(**client_options(url))
    try:
        response = await client.send(request)
    except httpx2.HTTPError as error:
        raise connection_fault(error, url, address) from None
    check_proxy_status(response.status_code, url)

`url` is where the request goes, and is never shown. `address` is what a message may call it.
Clients that libraries make for themselves, Prefect's among them, read what `prepare_network` leaves
in the environment.
"""

import atexit
import os
import re
import ssl
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from urllib.request import getproxies

import certifi

from langgap.core.calls.endpoint import PassingFault
from langgap.core.errors import InputError, RunStopped

_THIS_MACHINE = ("localhost", "127.0.0.1", "127.0.0.0/8", "::1", "0.0.0.0")
_PROXY_SCHEMES = {"": "http", "socks": "socks5"} | {
    each: each for each in ("http", "https", "socks5", "socks5h")
}
_AUTHORITY_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_AUTHORITY_VARIABLES = (*_AUTHORITY_FILES, "SSL_CERT_DIR")
_CERTIFICATE = re.compile(r"-{5}BEGIN ([A-Z ]*CERTIFICATE)-{5}[^-]+-{5}END \1-{5}")
# As httpcore, aiohttp and urllib3 word a proxy's answer to CONNECT.
_TUNNEL_STATUS = re.compile(r"(?:Tunnel connection failed: )?([1-5]\d\d)\b")
# By the inner errors, since OpenAI's SDK also calls a broken connection a time-out in connecting.
_NOT_CONNECTED = re.compile(
    r"httpcore2? (Connect|Proxy)|aiohttp (ClientConnector|ClientProxy|ConnectionTimeout)"
    r"|urllib3 (NewConnection|NameResolution|ConnectTimeout|SSL)"
)


def prepare_network() -> None:
    """Rewrite the proxy and certificate variables, so that every HTTP library reads them alike.

    This machine is never reached through a proxy. A second call changes nothing.
    """
    given = getproxies()
    if kinds := given.keys() & {"http", "https", "all"}:
        changes = {f"{kind}_proxy": _tidy_proxy(given[kind], kind) for kind in kinds}
        os.environ.update(changes, no_proxy=_direct_hosts())
    if any(map(os.environ.get, _AUTHORITY_VARIABLES)):
        os.environ.update(dict.fromkeys(_AUTHORITY_FILES, authorities()))


def client_options(url: str) -> dict[str, Any]:
    """Return the arguments of an httpx or httpx2 client whose requests all go to one host."""
    prepare_network()
    context = _ssl_context(os.environ.get("SSL_CERT_FILE"))
    # Left to itself, httpx would not understand a range of addresses in NO_PROXY.
    return {"proxy": _proxy_for(url), "verify": context, "trust_env": False}


def authorities() -> str:
    """Return a file of the public authorities, the system's, and all that the variables name."""
    return _bundle(*(os.environ.get(name, "") for name in _AUTHORITY_VARIABLES))


def connection_fault(error: BaseException, url: str, address: str) -> RunStopped | PassingFault:
    """Return what to raise for a connection that failed, in httpx, aiohttp or requests."""
    causes, proxy = _causes(error), _describe_proxy(url)
    for cause in reversed(causes):
        if isinstance(cause, RunStopped):  # As from a sign-in, which an SDK wraps.
            return cause
        if isinstance(cause, ssl.SSLCertVerificationError):
            return _bad_certificate(cause, address, proxy)
        is_answer = type(cause) is OSError or type(cause).__name__.endswith("ProxyError")
        if proxy and is_answer and (status := _TUNNEL_STATUS.match(str(cause))):
            return _refusal(int(status[1]), address, proxy)
    kinds = (f"{type(each).__module__.partition('.')[0]} {type(each).__name__}" for each in causes)
    if not any(map(_NOT_CONNECTED.match, kinds)):
        return PassingFault(f"The connection to {address} broke.")
    # A handshake begins only once the proxy has answered.
    is_handshake = any(isinstance(each, ssl.SSLError) for each in causes)
    target = f"{address} through {proxy}" if proxy and is_handshake else proxy or address
    return PassingFault(f"Cannot reach {target}.", is_unreachable=True)


def may_pass(status: int) -> bool:
    """Return whether another attempt may get a better status."""
    return status in (408, 429) or status >= 500


def check_proxy_status(status: int, url: str) -> None:
    """Stop at a proxy's demand for a login, which is an ordinary reply where there is no TLS."""
    if status == 407:
        raise _refusal(status, "", _describe_proxy(url) or "a proxy that no variable names")


def _bad_certificate(
    error: ssl.SSLCertVerificationError, address: str, proxy: str | None
) -> RunStopped:
    reason = str(getattr(error, "verify_message", None) or "it fails verification").rstrip(".")
    remedy = (
        "Check the address and this machine's clock, or have the certificate replaced."
        if re.search("(?i)mismatch|expired|not yet valid", reason)
        else f"If {proxy or 'your company'} signs with its own authority, set SSL_CERT_FILE to a "
        "file with that authority's certificate."
    )
    return RunStopped(f"The certificate of {address} is not trusted ({reason}). {remedy}")


def _refusal(status: int, address: str, proxy: str) -> RunStopped | PassingFault:
    proxy = proxy[0].upper() + proxy[1:]
    if status == 407:
        return RunStopped(
            f"{proxy} wants a valid login (HTTP 407). Give it in the proxy's variable, as "
            "http://USER:PASSWORD@HOST:PORT."
        )
    if may_pass(status):
        return PassingFault(f"{proxy} cannot reach {address} (HTTP {status}).", is_unreachable=True)
    return RunStopped(
        f"{proxy} refuses to connect to {address} (HTTP {status}). Have that host allowed, or "
        "list it in NO_PROXY."
    )


def _causes(error: BaseException) -> list[BaseException]:
    """Return an error and those behind it, the outermost first."""
    found = [error]
    for each in found:
        inner = (each.__cause__ or each.__context__, *each.args)
        found += [one for one in inner if isinstance(one, BaseException) and one not in found]
    return found


def _proxy_for(url: str) -> str | None:
    if not getproxies():  # Spares the import.
        return None
    from requests.utils import get_environ_proxies, select_proxy

    return select_proxy(url, get_environ_proxies(url))


def _describe_proxy(url: str) -> str | None:
    """Name the proxy on the way to an address, without its login."""
    if not (proxy := _proxy_for(url)):
        return None
    kind = scheme if (scheme := urlsplit(url).scheme) in getproxies() else "all"
    return f"the proxy at {urlsplit(proxy).netloc.rpartition('@')[2]} ({kind.upper()}_PROXY)"


def _tidy_proxy(address: str, kind: str) -> str:
    """Return a proxy's address with a scheme, and with any sign in its login escaped."""
    parts = re.fullmatch(r"(?s)(?:(\w+)://)?(?:(.*)@)?(.*?)/?", address.strip())
    assert parts
    scheme, login, host = _PROXY_SCHEMES.get((parts[1] or "").lower()), parts[2], parts[3]
    with suppress(ValueError):
        if scheme and re.fullmatch(r"[\w.:\[\]-]+", host) and urlsplit(f"//{host}").port != 0:
            escaped = (quote(unquote(each), safe="") for each in (login or "").split(":", 1))
            return f"{scheme}://{':'.join(escaped)}{'@' * bool(login)}{host}"
    raise InputError(
        f"{kind.upper()}_PROXY is not a proxy's address. Write http://HOST:PORT, with any login as "
        "USER:PASSWORD@ before the host. https:// and socks5:// will also do."
    )


def _direct_hosts() -> str:
    listed = f"{os.environ.get('no_proxy', '')},{os.environ.get('NO_PROXY', '')}"
    hosts = re.findall(r"[^\s,;]+", listed)
    if "*" in hosts:
        return "*"
    # httpx fails on an IPv6 address in brackets and on a range of them. Few libraries know a star.
    usable = (re.sub(r"^\*|^\[(.*)\].*", r"\1", each) for each in hosts)
    usable = (each for each in usable if not re.fullmatch(r"[\da-fA-F]*:[\da-fA-F:]*/\d+", each))
    return ",".join(dict.fromkeys([*usable, *_THIS_MACHINE]))


@cache
def _ssl_context(authorities_file: str | None) -> ssl.SSLContext:
    """Return a context that trusts a file, or else the system. Making one takes 40 ms."""
    if authorities_file:
        return ssl.create_default_context(cafile=authorities_file)
    import httpx2

    return httpx2.create_ssl_context()


@cache
def _bundle(*places: str) -> str:
    """Return one file for the values of the variables: the first, if that holds everything."""
    *files, folders = places
    for name, path in zip(_AUTHORITY_FILES, files, strict=True):
        if path and not _certificates(path):
            raise InputError(
                f"{name} names {path}, which is no file of certificates in PEM form. Correct it."
            )
    public = [certifi.where(), ssl.get_default_verify_paths().openssl_cafile]
    listed = folders.split(os.pathsep)
    found = frozenset[str]().union(*map(_certificates, [*files, *public, *listed]))
    is_whole = Path(files[0]).is_file() and found == _certificates(files[0])
    return files[0] if is_whole else _written(found)


def _certificates(place: str) -> set[str]:
    """Return the certificates in a file, or in a folder's files."""
    found: set[str] = set()
    for path in [Path(place), *Path(place).glob("*")] if place else ():
        with suppress(OSError):
            found.update(each[0] for each in _CERTIFICATE.finditer(path.read_text("latin-1")))
    return found


@cache
def _written(certificates: frozenset[str]) -> str:
    descriptor, path = tempfile.mkstemp(prefix="langgap-", suffix=".pem")
    atexit.register(Path(path).unlink, missing_ok=True)
    with os.fdopen(descriptor, "w", encoding="latin-1") as bundle:
        bundle.write("\n".join(sorted(certificates)))
    try:
        _ssl_context(path)
    except ssl.SSLError:
        names = " or ".join(filter(os.environ.get, _AUTHORITY_VARIABLES))
        raise InputError(f"A certificate that {names} names is damaged. Copy it again.") from None
    return path
