"""Keeps a copy of all the objects of one kind, as an informer does."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

from fakecloud.cluster.api import USER_AGENT, Object
from fakecloud.plain import PlainKube

_RETRY_SECONDS = 0.2

Listener = Callable[[Object | None, Object | None], None]
"""It is told how an object was and how it is, with None where there was or is none."""


class Mirror:
    """It is filled once it is made. Nobody may change an object that it returns."""

    def __init__(self, kubeconfig: Path, collection: str) -> None:
        self.listeners: list[Listener] = []
        self._kube = PlainKube(kubeconfig)
        self._collection = collection
        self._closed = threading.Event()
        self._objects: dict[str, Object] = {}
        threading.Thread(target=self._follow, args=[self._list()], daemon=True).start()

    def all(self) -> list[Object]:
        return list(self._objects.values())

    def close(self) -> None:
        """Its thread ends with the next event, or with the API server."""
        self._closed.set()

    def _list(self) -> str:
        """Returns the version from which to watch."""
        listing = self._kube.call("GET", self._collection)
        assert listing, f"the API server has no {self._collection}"
        kind = {"apiVersion": listing["apiVersion"], "kind": listing["kind"].removesuffix("List")}
        listed = {each["metadata"]["uid"]: kind | each for each in listing["items"]}
        for uid in [*self._objects.keys() - listed.keys(), *listed]:
            self._store(uid, listed.get(uid))
        return str(listing["metadata"]["resourceVersion"])

    def _follow(self, version: str) -> None:
        while not self._closed.is_set():
            with suppress(OSError, HTTPException, RuntimeError, ValueError):
                self._watch(version or self._list())
            version = ""
            self._closed.wait(_RETRY_SECONDS)

    def _watch(self, version: str) -> None:
        path = f"{self._collection}?watch=true&resourceVersion={version}"
        with self._kube.watch(path, {"user-agent": USER_AGENT}) as lines:
            for event in map(json.loads, lines):
                if self._closed.is_set() or event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                    return
                self._store(event["object"]["metadata"]["uid"], None if event["type"] == "DELETED" else event["object"])

    def _store(self, uid: str, now: Object | None) -> None:
        before = self._objects.get(uid)
        if now:
            self._objects[uid] = now
        else:
            self._objects.pop(uid, None)
        if before != now:
            for listener in self.listeners.copy():
                listener(before, now)
