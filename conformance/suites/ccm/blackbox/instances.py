"""Tests Instances from outside: we change Nodes and instances, and watch what the binary does.

That nothing happened proves nothing by itself. So such a check ends with witnesses: Nodes that the CCM must first
initialize and then, once their instances are terminated, delete.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from conformance.cloud.client import Address, Instance, Outage
from conformance.core.findings import Blocked, Breach, given, require
from conformance.core.waiting import Deadline, attempts, eventually
from conformance.explore.sweep import Attempt
from conformance.suites.ccm.features import INITIALIZATION
from conformance.suites.ccm.flags import MONITOR_SECONDS
from conformance.suites.ccm.interface.client import Metadata
from conformance.suites.ccm.objects.nodes import (
    BETA_LABELS,
    CLOUD_TAINT,
    SHUTDOWN_TAINT,
    STABLE_LABELS,
    addresses_of,
    has_taint,
)
from conformance.suites.ccm.observe.instances import Instances, Member, unmet
from fakecloud.cluster.api import Object, name_of
from fakecloud.gateway.tap import MOST_HITS

_TWO_PASSES = Deadline("", 2 * MONITOR_SECONDS, longest_pause=0.05)


class _Seen(Exception):
    """Carries a breach out of a wait or a precondition, which would otherwise retry or excuse it."""


class BlackBoxInstances(Instances):
    blocker = "ccm.node.initialized"

    def register(self, instance: Instance, *, by_name: bool = False) -> Object:
        """If another program initializes Nodes, we play that too."""
        if self._world.has(INITIALIZATION):
            return super().register(instance, by_name=by_name)
        return self._nodes.initialized(instance)

    def admit(self, *instances: Instance) -> list[Member]:
        members = super().admit(*instances)
        if not self._world.has(INITIALIZATION):  # The CCM has had no cause to look these up.
            self._world.outlast_caches()
        return members

    def await_initialized(self, node: Object, instance: Instance) -> Member:
        def initialized() -> Member:
            self._nodes.heartbeat(node)
            return self._initialized(node, instance)

        return eventually(self._converge, initialized)

    def initialized_despite(self, outage: Outage, node: Object, instance: Instance) -> Member | None:
        for _ in self._while_meeting(outage):
            self._nodes.heartbeat(node)
            if not has_taint(self.current(node), CLOUD_TAINT):
                return self._initialized(node, instance)
        return None

    def try_to_initialize(self, attempt: Attempt, node: Object, instance: Instance) -> Member | None:
        for _ in attempts(self._converge):
            felt = attempt.felt
            self._nodes.heartbeat(node)
            if not has_taint(self.require_present([node], "a joining Node")[0], CLOUD_TAINT):
                return self._initialized(node, instance)
            if felt:
                break
        return None

    def look_over(self, attempt: Attempt, node: Object) -> None:
        def unharmed() -> None:
            [now] = self.require_present([node], "a running instance's Node")
            message = "a running instance's Node has the shutdown taint"
            require(not has_taint(now, SHUTDOWN_TAINT), message, expected="none", got=SHUTDOWN_TAINT["key"])

        def watch(deadline: Deadline, until: Callable[[], object]) -> None:
            for _ in attempts(deadline):
                done = until()
                unharmed()
                if done:
                    break

        self._silence(node)
        watch(self._converge, lambda: attempt.calls)
        watch(_TWO_PASSES, lambda: attempt.met)
        if attempt.met:
            watch(self._converge, lambda: attempt.felt)
            watch(_TWO_PASSES, lambda: attempt.killed)  # It has yet to act on the last answer.

    def addresses(self, member: Member) -> list[Address]:
        with given("a Node to get addresses", rule=self.blocker):
            return self.await_addresses(member)

    def await_addresses(self, member: Member) -> list[Address]:
        """Waits for the Node's addresses, which come a moment after the taint goes."""

        def reported() -> list[Address]:
            found = addresses_of(self.current(member.node))
            name = name_of(member.node)
            got = self._world.explain("only the kubelet's own Hostname", name)
            holds = any(each.type != "Hostname" for each in found)
            require(holds, f"the Node {name} got no address", expected="an IP address or DNS name", got=got)
            return found

        return eventually(self._converge, reported)

    def ask_again(self, member: Member) -> Member:
        self._nodes.register_again(member.node)
        with given("a Node to be initialized again", rule=self.blocker):
            return self.await_initialized(member.node, member.instance)

    def require_kept(self, nodes: Sequence[Object], what: str, *, may_fail: bool = False) -> None:
        self._silence(*nodes)
        self.throughout_a_pass(lambda: self.require_present(nodes, what))

    def require_kept_during(self, outage: Outage, nodes: Sequence[Object], what: str) -> None:
        self._silence(*nodes)
        self.throughout(outage, lambda: self.require_present(nodes, what))

    def require_gone(self, node: Object, what: str) -> None:
        self._silence(node)
        eventually(self._converge, lambda: self._deleted(node, what))

    def require_shutdown(self, node: Object) -> None:
        def tainted() -> None:
            got = self._world.explain("no such taint", name_of(node))
            message = "the Node of a stopped instance did not get the shutdown taint"
            with given("a stopped instance's Node to be kept", rule="ccm.instances.stopped-still-exists"):
                [now] = self.require_present([node], "the Node of a stopped instance")
            require(has_taint(now, SHUTDOWN_TAINT), message, expected=SHUTDOWN_TAINT["key"], got=got)

        self._silence(node)
        eventually(self._converge, tainted)

    def require_not_shutdown(self, node: Object, what: str) -> None:
        def untainted() -> None:
            holds = not has_taint(self.current(node), SHUTDOWN_TAINT)
            require(holds, f"the Node of {what} has the shutdown taint", expected="none", got=SHUTDOWN_TAINT["key"])

        if has_taint(self.current(node), SHUTDOWN_TAINT):  # It goes only once the Node is Ready.
            self._nodes.set_ready(node, True)
            with given("a Ready Node to lose the shutdown taint", rule="ccm.node.ready-kept"):
                eventually(self._converge, untainted)
            self.throughout_a_pass(lambda: None)  # A cache may still say that it is stopped.
            self._nodes.edit(node, "", spec={"taints": None})
        self._silence(node)
        self.throughout_a_pass(untainted)

    def allow_for_finalizers(self, members: Sequence[Member], *, expected: bool) -> None:
        """Waits for finalizers. A slower controller may add them, and a CCM is free to use none."""
        self.admit_new()
        for _ in attempts(replace(self._converge, seconds=self._converge.seconds / 5) if expected else _TWO_PASSES):
            found = [self._nodes.read(each.node) for each in members]
            if all(node is None or node["metadata"].get("finalizers") for node in found):
                return

    def current(self, node: Object) -> Object:
        """Reads a Node that the rule at hand takes for granted."""
        with given("a live instance's Node to be kept", rule="ccm.instances.running-exists"):
            return self.require_present([node], f"the Node {name_of(node)}")[0]

    def require_present(self, nodes: Sequence[Object], what: str) -> list[Object]:
        found = {name_of(node): self._nodes.read(node) for node in nodes}
        gone = [name for name, node in found.items() if node is None]
        require(not gone, f"{what} was deleted", expected="it is kept", got=f"the CCM deleted {', '.join(gone)}")
        return [node for node in found.values() if node]

    def throughout_a_pass(self, holds: Callable[[], object]) -> None:
        """`holds` is tried until the CCM has been through every Node, on facts that are newer than this call.

        A cache that has lost a witness was filled after the witness was launched. The second witness shows that the
        pass which deleted the first has ended.
        """

        def deleted(witness: Member) -> None:
            try:
                holds()
            except Breach as breach:
                raise _Seen(breach) from breach
            self._deleted(witness.node, "a Node whose instance is terminated")

        holds()
        self._world.check.trace.add("suite", "two witnesses will show that the CCM is at work")
        try:
            for witness in self.admit_new(2):
                self._world.check.cloud.terminate(witness.instance)
                self._nodes.set_ready(witness.node, False)
                with self._world.basics.given("a dead instance's Node to be deleted", "ccm.instances.gone-not-exists"):
                    eventually(self._converge, lambda: deleted(witness))  # noqa: B023 (it is called at once)
        except _Seen as seen:
            raise seen.args[0] from None
        except Blocked:
            holds()  # A breach needs no witness.
            raise
        holds()

    def throughout(self, outage: Outage, holds: Callable[[], object]) -> None:
        """`holds` is tried until the CCM has met the outage again and again."""
        for _ in self._while_meeting(outage):
            holds()

    def _while_meeting(self, outage: Outage) -> Iterator[None]:
        """A CCM that backs off for a whole deadline after its first call has seen the failure."""
        for looks in (1, MOST_HITS):
            for _ in attempts(self._converge):
                met = _looks(outage) >= looks
                yield
                if met:
                    break
            if not outage.hits:
                raise unmet(self._converge)

    def _initialized(self, node: Object, instance: Instance) -> Member:
        now = self.current(node)
        name = name_of(node)
        if has_taint(now, CLOUD_TAINT):
            got = self._world.explain(f"it still has the taint {CLOUD_TAINT['key']}", name)
            raise Breach(f"the Node {name} was not initialized", expected="the cloud taint removed", got=got)
        labels = now["metadata"].get("labels", {})
        facts = {fact: labels.get(STABLE_LABELS[fact]) or labels.get(BETA_LABELS[fact], "") for fact in STABLE_LABELS}
        said = facts | {"provider_id": now["spec"].get("providerID", "")}
        return Member(instance, now, Metadata().model_copy(update=said))

    def _deleted(self, node: Object, what: str) -> None:
        if self._nodes.read(node):
            got = self._world.explain(f"{name_of(node)} is still there", name_of(node))
            raise Breach(f"{what} was not deleted", expected="the Node deleted", got=got)


def _looks(outage: Outage) -> int:
    """Counts how often the outage was met. Calls within half a monitor period of each other count once."""
    looks = 0
    last = 0.0
    for at in outage.times:
        if at - last >= MONITOR_SECONDS / 2:
            looks = looks + 1
            last = at
    return looks
