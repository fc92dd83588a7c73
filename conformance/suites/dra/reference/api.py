"""The little that the driver asks of the API server. It starts often, so this loads no Kubernetes library."""

import base64
import json
import ssl
import urllib.error
import urllib.request
from functools import cached_property
from pathlib import Path
from typing import Any

Object = dict[str, Any]


class Api:
    def __init__(self, kubeconfig: Path) -> None:
        """The kubeconfig is the suite's own: JSON, with one cluster and one token."""
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        trust = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self._server = cluster["server"]
        self._headers = {
            "authorization": f"Bearer {config['users'][0]['user']['token']}",
            "content-type": "application/json",
        }
        self._opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=trust))

    def request(self, method: str, path: str, body: Object | None = None) -> Object | None:
        """None if there is no such object."""
        data = None if body is None else json.dumps(body).encode()
        try:
            with self._opener.open(
                urllib.request.Request(self._server + path, data, self._headers, method=method)
            ) as reply:
                answer: Object = json.load(reply)
                return answer
        except urllib.error.HTTPError as error:
            if error.code == 404:
                return None
            raise RuntimeError(f"{method} {path}: {error.read().decode()}") from None

    @cached_property
    def version(self) -> str:
        """The newest resource.k8s.io that the server has."""
        return str((self.request("GET", "/apis/resource.k8s.io") or {})["preferredVersion"]["groupVersion"])

    def claim(self, namespace: str, name: str) -> Object | None:
        return self.request("GET", f"/apis/{self.version}/namespaces/{namespace}/resourceclaims/{name}")

    def slices(self, driver: str) -> list[Object]:
        found = self.request("GET", f"/apis/{self.version}/resourceslices?fieldSelector=spec.driver%3D{driver}")
        return list((found or {})["items"])

    def create_slice(self, manifest: Object) -> None:
        self.request("POST", f"/apis/{self.version}/resourceslices", manifest)
