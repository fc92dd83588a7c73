"""An HTTP server on loopback that hands each whole request to one function."""

import socket
import socketserver
import ssl
import sys
import threading
import time
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler
from typing import Any, Protocol
from urllib.parse import urlsplit

from fakecloud.gateway.calls import NO_ANSWER, Api, Request, Response

LARGEST_BODY = 128 << 20
_LONGEST_LINE = 1 << 16
_TLS_HANDSHAKE = b"\x16"
_ONE_READ = 3500
"""Go reads a body of this size along with its head, into a buffer of 4 KiB."""
_LATENCY_SECONDS = 0.01


def merged(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A repeated header means the same as its values with commas between them."""
    merged: dict[str, str] = {}
    for name, value in headers:
        merged[name] = f"{merged[name]},{value}" if name in merged else value
    return merged


class Tls(Protocol):
    """A host is the one that a CONNECT named, or "" for a caller who came to the server's own address."""

    def answers_for(self, host: str) -> bool: ...

    def secure(self, connection: socket.socket, host: str) -> ssl.SSLSocket: ...


class Server(socketserver.ThreadingTCPServer):
    """Serves HTTP on loopback from the moment it is made. With `tls` it also serves HTTPS, on the same port."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer: Api, tls: Tls | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.tls = tls
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: Any, client_address: Any, host: str = "") -> None:
        if self.tls and request.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            with self.tls.secure(request.dup(), host) as secured:
                _Handler(secured, client_address, self)
        else:
            _Handler(request, client_address, self)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Providers are killed in mid-call all the time.
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # A short reply leaves in one piece.
    server: Server

    def _serve(self) -> None:
        headers = merged((name.lower(), value) for name, value in self.headers.items())
        scheme = "https" if isinstance(self.connection, ssl.SSLSocket) else "http"
        try:
            if self.command == "CONNECT" and scheme == "http" and self._tunnel():
                return
            response = self.server.answer(Request(self.command, self.path, headers, self._body(), scheme))
        except ValueError as error:
            response = Response(400, f"malformed request: {error}\n".encode())
            self.close_connection = True
        if response.status == NO_ANSWER:
            self.close_connection = True
            if response.hold:
                response.hold(self.connection)
            return
        if len(response.body) > _ONE_READ and headers.get("content-length", "0") != "0":
            # AWS's Go SDK closes a request's body when the reply's head comes. If net/http has not yet finished with
            # that body, it drops the connection and the rest of the reply. Only a loopback is quick enough for that.
            time.sleep(_LATENCY_SECONDS)
        # Go reports a refused CONNECT by its reason phrase alone.
        self.send_response(response.status, "Host refused by the gateway" if self.command == "CONNECT" else None)
        for name, value in {"Content-Length": str(len(response.body)), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)
            if response.headers.get("Content-Length", str(len(response.body))) != str(len(response.body)):
                self.close_connection = True  # The caller would wait for the rest.

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_CONNECT = _serve  # noqa: N815

    def handle_expect_100(self) -> bool:
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def _tunnel(self) -> bool:
        """We play the host ourselves, so the tunnel ends here. Returns False if it is not one that we answer for."""
        host = urlsplit(f"//{self.path}").hostname or ""
        if not (self.server.tls and self.server.tls.answers_for(host)):
            return False
        self.send_response_only(200)
        self.end_headers()
        self.wfile.flush()
        self.close_connection = True
        self.server.finish_request(self.connection, self.client_address, host)
        return True

    def _body(self) -> bytes:
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("content-length", 0)))
        body = bytearray()
        while size := int(self.rfile.readline(_LONGEST_LINE).split(b";")[0], 16):
            body += self._read(size, len(body))
            self.rfile.readline(_LONGEST_LINE)
        while self.rfile.readline(_LONGEST_LINE).strip():
            pass
        return bytes(body)

    def _read(self, size: int, before: int = 0) -> bytes:
        """Half of a request, from a caller that was killed, could still be one that the API would carry out."""
        if before + size > LARGEST_BODY:
            raise ValueError(f"the body goes on past {LARGEST_BODY >> 20} MiB")
        if size < 0 or len(data := self.rfile.read(size)) != size:
            raise ValueError(f"the body does not have the {size} bytes that it announced")
        return data

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        """The journal is the log."""
