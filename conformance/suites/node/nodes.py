"""The Nodes that one check judges, and what others in a cluster would do to them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from conformance.core.errors import Problem, SetupError
from conformance.core.findings import Blocked, Breach, Needs, given, require, require_none
from conformance.core.text import count, some
from conformance.core.waiting import Deadline, eventually
from conformance.suites.node.model import Node, Object
from conformance.suites.node.world import NodeWorld, lease_of
from fakecloud.cluster.api import ApiError, reference
from fakecloud.kubelet.node import CLOUD_LABELS

_SILENT = {"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}


class Nodes:
    def __init__(self, world: NodeWorld) -> None:
        self._world = world
        self._api = world.testbed.cluster.api

    def created(self) -> Node:
        """Returns the agent's Node as it was first stored: later, controllers repair labels and remove taints."""
        node = self._world.registration.created
        self._world.check.trace.add("agent", f"created {node}")
        return node

    def own(self) -> Node:
        """Returns the agent's Node as it is now."""
        self._world.agent.require_alive()
        name = self._world.intent.name
        if not (found := self._api.get(reference("v1", "Node", name))):
            raise Breach(f"the Node {name} has gone", expected="it to stay while its agent runs", got="no such Node")
        self._world.check.trace.add("cluster", str(node := Node(found)))
        return node

    def judged(self) -> list[Node]:
        """Returns the agent's Node, or else the cluster's Nodes: if any has settled, only those."""
        table = self._world.table
        if not table.read_only:
            return [self.own()]
        if not (found := self.everyone(table.selector)):
            which = f" that matches node.selector, {table.selector}" if table.selector else ""
            raise SetupError(f"the cluster has no Node{which}", hint="Check the context and the selector.")
        settled = [each for each in found if not each.in_transit] or found
        if len(settled) < len(found):
            names = some([each.name for each in found if each.in_transit])
            notice = Problem("Nodes that are joining or switched off were not judged", names, "Run again later.")
            if notice not in self._world.notices:
                self._world.notices.append(notice)
        self._world.check.trace.add("cluster", f"has {count(len(settled), 'Node')} to judge")
        return settled

    def everyone(self, selector: str = "") -> list[Node]:
        """Returns every Node but those that are on their way out."""
        try:
            items = self._api.request("GET", f"/api/v1/nodes?labelSelector={quote(selector)}")["items"]
        except ApiError as error:
            if error.status not in (400, 403):
                raise
            hint = "Check node.selector." if error.status == 400 else "The context's user must be allowed to list them."
            raise SetupError("the API server would not list the Nodes", detail=error.message, hint=hint) from error
        return [Node(each) for each in items if "deletionTimestamp" not in each["metadata"]]

    def lease(self, node: Node) -> Object | None:
        try:
            return self._api.get(lease_of(node.name))
        except ApiError as error:
            if error.status != 403:
                raise
            hint = "Allow the context's user to get leases in kube-node-lease, or pass --skip node.lease."
            raise SetupError("the API server would not show a Lease", detail=error.message, hint=hint) from error

    def require_each(
        self,
        problem: Callable[[Node], object],
        claim: str,
        *,
        expected: str,
        among: Sequence[Node] | None = None,
        deadline: Deadline | None = None,
    ) -> None:
        """Waits until `problem` has found nothing to say of each Node. `claim` follows "3 Nodes".

        A live cluster may never be right all at once. So a Node is done with once it has been right or has left,
        and one that comes meanwhile, and so would not get the whole wait, is not judged.
        """
        waiting = {each.uid for each in among} if among else None
        right: list[Node] = []

        def all_right() -> None:
            nonlocal waiting
            problems = {each: problem(each) for each in self.judged() if waiting is None or each.uid in waiting}
            right.extend(each for each, what in problems.items() if not what)
            if self._world.table.read_only:
                waiting = {each.uid for each, what in problems.items() if what}
            wrong = {each.name: str(what) for each, what in problems.items() if what}
            told = f"{claim}: {next(iter(wrong.values()))}" if len(wrong) == 1 else claim
            require_none(wrong, "Node", told, expected=expected)

        eventually(deadline or self._world.deadlines.converge, all_right)
        if not right:
            raise Blocked("this needs a Node that stays", got="each left before it could be judged")

    def initialized(self) -> list[Node]:
        if not (found := [each for each in self.judged() if not each.uninitialized]):
            raise Needs(why="no Node has been initialized by a CCM yet")
        return found

    def in_a_cloud(self) -> list[Node]:
        """Returns the Nodes of each provider that gives any a cloud label. An ID alone shows no CCM: kind sets one."""
        known = [each for each in self.judged() if each.provider_id and not each.uninitialized]
        clouds = {each.provider for each in known if any(map(each.labels.get, CLOUD_LABELS))}
        return [each for each in known if each.provider in clouds]

    def edit(self, story: str, **changes: Any) -> Node:
        """Changes the agent's Node. Only with `status` can its labels and its status be changed in one write."""
        self._world.touch()
        self._world.check.trace.add("cluster", story)
        node = reference("v1", "Node", self._world.intent.name)
        return Node(self._api.patch(node, changes, status="status" in changes) or self.own().manifest)

    def given_ready(self) -> Node:
        with given("a Ready Node", rule="node.ready"):
            return self.await_ready("the Node is not Ready")

    def await_ready(self, message: str) -> Node:
        """An agent may write its status only once a minute."""
        deadlines = self._world.deadlines

        def ready() -> Node:
            node = self.own()
            require(node.ready, message, expected="Ready=True", got=node.readiness)
            return node

        both = deadlines.ready.seconds + deadlines.converge.seconds
        return eventually(replace(deadlines.ready, seconds=both, origin="timeouts.ready and converge"), ready)

    def mark_silent(self, story: str, **changes: Any) -> None:
        """Sets Ready to Unknown, as the control plane does when heartbeats stop. Any agent must then write again."""
        status = changes.pop("status", {})
        status = status | {"conditions": [*status.get("conditions", []), _SILENT]}
        self.edit(f"{story}, and marks the Node Ready=Unknown", status=status, **changes)

    def after_a_status_update(self, story: str, **changes: Any) -> Node:
        """Makes the changes, and returns the Node once the agent has shown that it saw them."""
        self.given_ready()
        self.mark_silent(story, **changes)
        with given("the agent to write its status again", rule="node.ready"):
            return self.await_ready("the Node stayed Ready=Unknown")
