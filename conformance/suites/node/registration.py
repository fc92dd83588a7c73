"""An agent's start-up duty: its Node appears. Rules about creation are judged on the Node as it was then."""

from collections.abc import Callable
from dataclasses import replace

from conformance.core.findings import Breach, Crash
from conformance.core.text import some
from conformance.core.waiting import Deadline, eventually
from conformance.suites.node.intent import Intent
from conformance.suites.node.model import Node
from fakecloud.cluster.api import Kube, reference
from fakecloud.kubelet.node import is_forbidden

REGISTERS, ALLOWED = "node.registers", "node.label.allowed"
_POLL_SECONDS = 0.1


def forbidden_labels(labels: list[str]) -> Breach | None:
    if not (found := sorted(set(filter(is_forbidden, labels)))):
        return None
    return Breach(
        "a node may not give itself these labels",
        expected="of Kubernetes' labels, only the well-known, and those of node.kubernetes.io or kubelet.kubernetes.io",
        got=some(found),
    )


class Registration:
    """Watches for the agent's Node. Make this object before the agent starts."""

    created: Node

    def __init__(self, api: Kube, intent: Intent) -> None:
        self.duty = REGISTERS
        self.breach: Breach | None = None
        self._api = api
        self._intent = intent
        listing = api.request("GET", "/api/v1/nodes")
        self._version = listing["metadata"]["resourceVersion"]
        self.earlier = {each["metadata"]["name"] for each in listing["items"]}

    def wait(self, deadline: Deadline, require_alive: Callable[[], None], output: Callable[[], str]) -> None:
        """A Crash is raised, unless the labels explain it."""
        name = self._intent.name

        def appeared() -> None:
            if self._api.get(reference("v1", "Node", name)):
                return
            require_alive()
            others = {each["metadata"]["name"] for each in self._api.list(reference("v1", "Node"))} - self.earlier
            got = f"a Node called {some(sorted(others))}" if others else f"no new Node. Its last output:\n{output()}"
            raise Breach(f"no Node called {name} appeared", expected="one", got=got)

        try:
            eventually(replace(deadline, longest_pause=_POLL_SECONDS), appeared)
        except Breach as breach:
            self.breach = breach
        except Crash as crash:
            self.breach = forbidden_labels(list(self._intent.labels))
            self.duty = ALLOWED
            if not (self.breach and self._intent.node_credentials and "--node-labels" in crash.detail):
                raise
        else:
            self.created = Node(self._api.first_change(reference("v1", "Node", name), self._version))

    def require(self) -> None:
        if self.breach:
            raise self.breach
