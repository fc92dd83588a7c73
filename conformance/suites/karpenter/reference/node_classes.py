"""The little that the provider asks of the API server. It starts often, so this loads no Kubernetes library."""

import base64
import json
import ssl
import threading
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from conformance.suites.karpenter.reference.go import NODE_CLASS, Object, Objects

_PATH = f"/apis/{NODE_CLASS[0]}/{NODE_CLASS[1].lower()}es"
_SECONDS = 60


class NodeClasses:
    def __init__(self, kubeconfig: Path) -> None:
        """The kubeconfig is the suite's own: JSON, with one cluster and one token."""
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        trust = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self._headers = {
            "authorization": f"Bearer {config['users'][0]['user']['token']}",
            "content-type": "application/merge-patch+json",
        }
        self._connection = HTTPSConnection(urlsplit(cluster["server"]).netloc, timeout=_SECONDS, context=trust)
        self._lock = threading.Lock()

    def get(self, name: str) -> Object | None:
        return self._request("GET", f"{_PATH}/{name}")

    def list(self) -> Objects:
        return list((self._request("GET", _PATH) or {})["items"])

    def patch_status(self, name: str, status: Object) -> Object | None:
        return self._request("PATCH", f"{_PATH}/{name}/status", json.dumps({"status": status}).encode())

    def _request(self, method: str, path: str, body: bytes | None = None) -> Object | None:
        """None if there is no such object."""
        with self._lock:
            try:
                self._connection.request(method, path, body, self._headers)
                reply = self._connection.getresponse()
                text = reply.read().decode()
            except Exception:
                self._connection.close()  # The next request opens another.
                raise
        if reply.status == 404:
            return None
        if reply.status != 200:
            raise RuntimeError(f"{method} {path}: {text}")
        answer: Object = json.loads(text)
        return answer
