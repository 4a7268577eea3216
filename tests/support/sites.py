"""Web servers on loopback for the sandbox's proxy to reach: a site, and a company's proxy."""

import base64
import datetime
import select
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Authority:
    """A CA of the test's own. Clients trust it through `file`."""

    def __init__(self, file):
        self.file, self.key = file, ec.generate_private_key(ec.SECP256R1())
        usage = x509.KeyUsage(*[False] * 5, True, True, False, False)
        file.write_bytes(self.signed("CA", self.key, x509.BasicConstraints(True, None), usage))

    def signed(self, name, key, *extensions):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("CA", name))
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        for identifier in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()),
        ):
            builder = builder.add_extension(identifier, critical=False)
        return builder.sign(self.key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    def context_for(self, name):
        key, file = ec.generate_private_key(ec.SECP256R1()), self.file.with_name(f"{name}.pem")
        secret = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        names = x509.SubjectAlternativeName([x509.DNSName(name)])
        file.write_bytes(secret + self.signed(name, key, names))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, body=b"", kind="text/html"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """Use it in `with`."""

    request_queue_size = 256

    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.port, self.seen = self.server_port, []  # each request's line and headers
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        pass  # tests hang up on purpose


class Site(Server):
    """Serves `pages`, each bytes or a function of the handler, and echoes what is posted."""

    def __init__(self, name, tls=None):
        super().__init__(SiteHandler, tls)
        self.pages = {"/": b"lovage"}
        self.host, self.address = f"{name}:{self.port}", f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.entries = (self.host, self.address)  # what allows it


class SiteHandler(Handler):
    def do_GET(self):
        self.server.seen.append((self.requestline, self.headers))
        page = self.server.pages.get(self.path)
        if callable(page):
            page(self)
        else:
            self.answer(200 if page else 404, page or b"no such page")

    def do_POST(self):
        self.answer(200, self.rfile.read(int(self.headers["Content-Length"])))


class CompanyProxy(Server):
    """Takes every name to 127.0.0.1. Like some real ones, it quotes the request in an error."""

    def __init__(self, sign_in, tls=None):
        super().__init__(ProxyHandler, tls)
        self.credentials = base64.b64encode(sign_in.encode()).decode()


class ProxyHandler(Handler):
    rbufsize = 0  # what follows the headers is read from the socket

    def do_GET(self):
        self.server.seen.append((self.requestline, self.headers))
        if self.headers["Proxy-Authorization"] != f"Basic {self.server.credentials}":
            return self.answer(407, bytes(self.headers))
        is_tunnel, self.close_connection = self.command == "CONNECT", True
        url = urlsplit(f"//{self.path}" if is_tunnel else self.path)
        if url.hostname.startswith("blocked."):
            return self.answer(403, bytes(self.headers))
        with socket.create_connection(("127.0.0.1", url.port)) as site, suppress(OSError):
            if is_tunnel:
                self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                del self.headers["Proxy-Authorization"]
                path = self.path.partition(url.netloc)[2]
                lines = [f"{self.command} {path} HTTP/1.1", *map(": ".join, self.headers.items())]
                site.sendall("\r\n".join([*lines, "", ""]).encode())
            other = {site: self.connection, self.connection: site}
            while chunk := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(chunk)
        return None

    do_CONNECT = do_POST = do_GET
