"""A company's proxy on loopback. It inspects TLS, and signs with an authority of its own."""

import select
import socket
import ssl
import threading
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import quote, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

USER, PASSWORD = "ada", "pr0xy@pass/w#rd"
BASIC = b64encode(f"{USER}:{PASSWORD}".encode()).decode()
SPELLINGS = (PASSWORD, quote(PASSWORD, safe=""), BASIC.rstrip("="), "pr0xy")


class Authority:
    """`file` holds its certificate, and `context` serves one for every name in corp.invalid."""

    def __init__(self, folder):
        self._key = ec.generate_private_key(ec.SECP256R1())
        signing = x509.KeyUsage(*[False] * 5, True, True, False, False)
        root = self._sign("Corp", self._key, x509.BasicConstraints(True, None), signing)
        (folder / "trusted").mkdir()
        self.file = folder / "trusted" / "corp.crt"
        self.file.write_bytes(root)
        key = ec.generate_private_key(ec.SECP256R1())
        leaf = self._sign(
            "Site", key, x509.SubjectAlternativeName([x509.DNSName("*.corp.invalid")])
        )
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (folder / "site.pem").write_bytes(secret + leaf)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(folder / "site.pem")

    def _sign(self, name, key, *extensions):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("Corp", name))
        now, day, serial = datetime.now(UTC), timedelta(1), x509.random_serial_number()
        draft = x509.CertificateBuilder(
            issuer, subject, key.public_key(), serial, now - day, now + day
        )
        for each in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *extensions,
        ):
            draft = draft.add_extension(each, critical=isinstance(each, x509.BasicConstraints))
        return draft.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)


class Proxy(ThreadingTCPServer):
    """Speaks HTTP, with a login, and SOCKS. It reaches only the stand-ins that `map` gave it."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, authority):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.authority = authority
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{USER}:{PASSWORD}@{self.address}"  # Unescaped, as people write it.
        self.ports = {}
        self.asked = []  # The host of each connection.
        self.refusal = None  # A status to answer everything with.
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def map(self, host, stand_in):
        self.ports[host] = urlsplit(stand_in.url).port
        return f"https://{host}"

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        with suppress(OSError):
            is_socks = self.request.recv(1, socket.MSG_PEEK) == b"\5"
            self._socks() if is_socks else self._http()

    def _http(self):
        head = b""
        while (line := self.rfile.readline()).strip():
            head += line
        method, target, _ = head.decode().split(" ", 2)
        host = urlsplit(f"//{target}" if method == "CONNECT" else target).hostname
        self.server.asked.append(host)
        status = self.server.refusal if BASIC.encode() in head else 407
        if status or host not in self.server.ports:
            # As Squid does, the error page repeats the request.
            page = f"{PASSWORD} {BASIC} ".encode() + head
            start = f"HTTP/1.1 {status or 502} No\r\nConnection: close\r\n"
            self.wfile.write(f"{start}Content-Length: {len(page)}\r\n\r\n".encode() + page)
            self.rfile.read()  # Closing with a request's body unread would reset the connection.
        elif method == "CONNECT":
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            self._inspect(host)
        else:
            self._relay(self.request, host, head + b"\r\n")

    def _socks(self):
        self.request.recv(99)
        self.wfile.write(b"\5\0")
        self.server.asked.append(host := self.request.recv(300)[5:-2].decode())
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self._inspect(host)

    def _inspect(self, host):
        with self.server.authority.context.wrap_socket(self.request, server_side=True) as client:
            self._relay(client, host)

    def _relay(self, client, host, first=b""):
        with socket.create_connection(("127.0.0.1", self.server.ports[host])) as upstream:
            upstream.sendall(first)
            while True:
                [ready, *_], _, _ = select.select([client, upstream], [], [])
                if not (content := ready.recv(2**16)):
                    return
                (upstream if ready is client else client).sendall(content)
