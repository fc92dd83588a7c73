"""What there is in the cluster and the cloud, as all stories see it, and how it is emptied again."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from conformance.core.trace import Trace
from conformance.suites.karpenter.contract.requirements import NODE_POOL
from conformance.suites.karpenter.lifecycle import objects
from conformance.suites.karpenter.lifecycle.objects import holds, is_deleted, label, provider_id
from conformance.world.testbed import Testbed
from fakecloud.cluster.api import Object, name_of, reference
from fakecloud.cluster.mirror import Mirror
from fakecloud.nodes.fleet import Fleet, Member
from fakecloud.nodes.kubelet import condition


@dataclass
class Life:
    """One NodeClaim, from when it was made."""

    claim: Object
    """This is how it was last seen."""
    made: float
    launched: float | None = None
    """This is when it got a provider ID, or went without one."""
    gone: bool = False
    drift: str = ""
    """This is the first reason for which it was marked as drifted, even for a moment."""

    @property
    def name(self) -> str:
        return name_of(self.claim)

    @property
    def leaving(self) -> bool:
        return self.gone or is_deleted(self.claim)


class Scene:
    def __init__(self, testbed: Testbed) -> None:
        self._testbed = testbed
        self._api = api = testbed.cluster.api
        kubeconfig = testbed.cluster.kubeconfig
        backend = testbed.cloud_side.backend
        self.traces: dict[str, Trace] = {}
        """Each story's trace is told what happens to its claims, Nodes and pods."""
        self._lives: dict[str, Life] = {}
        self._there_before = {each.provider_id for each in testbed.cloud_side.client(Trace()).instances()}
        # Where we cannot read the user data, we take it to do as Karpenter's docs ask.
        self.fleet = Fleet(kubeconfig, backend.control, backend.operations, assumed_taints=[objects.UNREGISTERED])
        self.fleet.strangers |= self._there_before
        self.events = Mirror(kubeconfig, "/api/v1/events")
        self._claims = Mirror(kubeconfig, api.everywhere(objects.CLAIMS))
        self._claims.listeners.append(self._claim_changed)
        self.fleet.nodes.listeners.append(self._teller("Node", objects.STORY, _node_state))
        self.fleet.pods.listeners.append(self._teller("pod", objects.STORY, _pod_state))
        self._claims.listeners.append(self._teller("NodeClaim", NODE_POOL, _claim_state))

    def close(self) -> None:
        for part in (self.fleet, self.events, self._claims):
            part.close()

    def lives(self, story: str) -> list[Life]:
        """Returns the oldest first, with those that have gone."""
        return [each for each in list(self._lives.values()) if label(each.claim, NODE_POOL) == story]

    def stalled_by_others(self, story: str, since: float, seconds: float) -> bool:
        """While any claim waits for its launch, core provisions and disrupts nothing."""
        now = time.monotonic()
        others = [each for each in list(self._lives.values()) if label(each.claim, NODE_POOL) != story]
        return any((each.launched or now) - max(each.made, since) > seconds for each in others)

    def machine(self, claim: Object) -> Member | None:
        """A control may spell IDs in a scheme of its own. Then the last segment decides, as in `Cloud.find`."""
        wanted = provider_id(claim)
        members = dict(self.fleet.members)
        if not wanted or wanted in members:
            return members.get(wanted)
        alike = [each for key, each in members.items() if key.rpartition("/")[2] == wanted.rpartition("/")[2]]
        return alike[0] if len(alike) == 1 else None

    def machines(self) -> list[Member]:
        """Returns those that are not gone or on their way."""
        return [each for each in list(self.fleet.members.values()) if not each.ending]

    def node(self, claim: Object) -> Object | None:
        wanted = provider_id(claim)
        return next(
            (each for each in self.fleet.nodes.all() if wanted and each["spec"].get("providerID") == wanted), None
        )

    def pods(self, workload: str) -> list[Object]:
        return [each for each in self.fleet.pods.all() if label(each, objects.WORKLOAD) == workload]

    def warning(self, about: Object, *reasons: str) -> str:
        """Returns the last event that Karpenter has published about it, for one of these reasons."""
        told = [
            each
            for each in self.events.all()
            if each["involvedObject"].get("uid") == about["metadata"]["uid"]
            and each.get("reason") in reasons
            and each.get("source", {}).get("component") != "default-scheduler"
            and each.get("reportingComponent") != "default-scheduler"
        ]
        return str(max(told, key=lambda each: int(each["metadata"]["resourceVersion"]))["message"]) if told else ""

    def remove_at_once(self, found: Object) -> None:
        """The provider must be stopped, or it would put its finalizer back."""
        self._api.patch(found, {"metadata": {"finalizers": None}})
        self._api.delete(found)

    def clear(self) -> None:
        """The provider must be stopped."""
        cloud = self._testbed.cloud_side.client(Trace())
        with self.fleet.pause:
            for kind in (objects.DEPLOYMENTS, objects.POOLS, objects.CLAIMS):
                for each in self._api.list(kind):
                    self.remove_at_once(each)
            for instance in cloud.instances():
                if instance.provider_id not in self._there_before:
                    cloud.terminate(instance)
            for each in self._api.list(reference("v1", "Node")):
                self.remove_at_once(each)
            self.fleet.removes_nodes = True
        self.traces.clear()

    def _claim_changed(self, before: Object | None, now: Object | None) -> None:
        claim = now or before
        assert claim
        life = self._lives.setdefault(claim["metadata"]["uid"], Life(claim, time.monotonic()))
        life.claim = claim
        life.gone = now is None
        if life.gone or provider_id(claim):
            life.launched = life.launched or time.monotonic()
        if holds(claim, "Drifted"):
            life.drift = life.drift or condition(claim, "Drifted").get("reason") or "no reason"

    def _teller(
        self, kind: str, key: str, state: Callable[[Object], str]
    ) -> Callable[[Object | None, Object | None], None]:
        def tell(before: Object | None, now: Object | None) -> None:
            found = now or before
            assert found
            news = state(now) if now else "is gone"
            known = before and label(before, key) and state(before)
            if news != known and (trace := self.traces.get(label(found, key))):
                trace.add("cluster", f"{kind} {name_of(found)} {news}")
            self._testbed.news.tell()

        return tell


def _claim_state(claim: Object) -> str:
    if is_deleted(claim):
        return "is being deleted"
    if holds(claim, "Drifted"):
        return f"has drifted: {condition(claim, 'Drifted').get('reason')}"
    if reached := [each.lower() for each in ("Initialized", "Registered") if holds(claim, each)]:
        return f"is {reached[0]}"
    if provider_id(claim):
        return f"is launched as {provider_id(claim)}"
    waiting = condition(claim, "Launched").get("reason", "AwaitingReconciliation") == "AwaitingReconciliation"
    return "is made" if waiting else f"has {objects.why_not(claim, 'Launched')}"


def _node_state(node: Object) -> str:
    return "is being deleted" if is_deleted(node) else "is Ready" if holds(node, "Ready") else "is not Ready"


def _pod_state(pod: Object) -> str:
    node = pod["spec"].get("nodeName")
    return "is being deleted" if is_deleted(pod) else f"is bound to {node}" if node else "is pending"
