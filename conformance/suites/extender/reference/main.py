"""Serves an extender's verbs over HTTP, on loopback."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conformance.suites.extender.reference.extender import Extender


def server_for(extender: Extender, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            args = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = extender.answer(self.path.removeprefix("/"), args)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


def run(kind: type[Extender] = Extender) -> None:
    """The last argument is --port=NUMBER."""
    server_for(kind(), int(sys.argv[-1].removeprefix("--port="))).serve_forever()
