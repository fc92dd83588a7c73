"""A start, with each of its cloud calls going wrong."""

from collections.abc import Iterator

from conformance.core.findings import Breach, require
from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.explore.start_up import Facts, StartUpSweep
from conformance.explore.sweep import Attempt
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import ENSURE, INITIALIZING, LB, OF_NODES, ROUTES
from conformance.suites.ccm.objects.nodes import CLOUD_TAINT, STABLE_LABELS, has_taint
from conformance.suites.ccm.objects.services import Services
from conformance.suites.ccm.observe.ways import instances_in, load_balancers_in
from conformance.suites.ccm.target import BLACK_BOX
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import API
from fakecloud.cluster.api import Object, name_of


class _Started:
    """A Node is waiting as the CCM starts, and a Service comes once that has been initialized."""

    def __init__(self, world: CcmWorld, attempt: Attempt) -> None:
        self._world = world
        self._attempt = attempt
        self._services = Services(world)
        serves = world.has(LB) and (world.way == BLACK_BOX or world.has(ENSURE))
        instance = world.nodes.launch(variant=0)
        self._balancers = load_balancers_in(world, self._services) if serves else None
        self._service: Object | None = None
        world.implementation.stop()
        self._node = instances_in(world).register(instance)

    def use(self) -> bool:
        try:
            self._node_facts()
        except Breach:
            return False
        return True

    def look(self) -> Iterator[tuple[str, Facts]]:
        world = self._world
        if world.way != BLACK_BOX:
            offers = {f"{name}()": world.provider.offers(name) for name in ("LoadBalancer", "Routes")}
            yield "what it supports", {name: str(offered).lower() for name, offered in offers.items()}
            if world.has(ROUTES):
                listed = world.provider.call("Routes", "ListRoutes", world.cluster.name)
                yield "what ListRoutes returns", {"ListRoutes": "an error" if listed.error else "routes"}
        yield "what a Node is initialized with", self._node_facts()
        if self._balancers:
            self._service = self._service or self._services.create()
            with self._attempt.as_in("ccm.lb.ensure-address"):
                self._balancers.ensure(self._service)

    def _node_facts(self) -> Facts:
        world = self._world
        message = "a Node is not initialized"
        if world.way == BLACK_BOX:
            world.nodes.heartbeat(self._node)
            now = world.nodes.read(self._node)
            if now is None or has_taint(now, CLOUD_TAINT):
                got = world.explain("it still has the cloud taint" if now else "it was deleted", name_of(self._node))
                raise Breach(message, expected="the cloud taint removed", got=got)
            labels = now["metadata"]["labels"]
            return dict.fromkeys(labels, "a label") | {fact: labels.get(key, "") for fact, key in STABLE_LABELS.items()}
        supported = world.provider.offers("InstancesV2") or world.provider.offers("Instances")
        require(supported, message, expected="InstancesV2() or Instances()", got="neither was supported as it started")
        answer = world.provider.metadata(self._node)
        if answer.value is None:
            raise Breach(message, expected="the instance's metadata", got=str(answer))
        kinds = {each.type: "an address" for each in answer.value.addresses or []}
        facts = {fact: getattr(answer.value, fact) for fact in STABLE_LABELS}
        return dict.fromkeys(answer.value.labels or {}, "a label") | kinds | facts


@rule(
    "ccm.sweep.start-up",
    level=SHOULD,
    source=sources.interface("Interface"),
    matters="One failed call turns a controller off, or mislabels every Node, until someone restarts the pod.",
    fix="Exit, or cache nothing and try again. LoadBalancer() and Routes() are asked once, so must not fail quietly.",
    when=[*OF_NODES, API],
    needs=[Control.LAUNCH, Control.FAULTS],
    cases=INITIALIZING,
    faults=["no-zones-after-a-failed-start"],
    explores=True,
    added=RELEASE_0_2,
)
def test_a_start_survives_any_one_fault(world: CcmWorld) -> None:
    """Whichever cloud call fails as the CCM starts, the CCM either exits or soon behaves as it does after a clean
    start.

    It supports the same interfaces, initializes a Node alike, and serves a Service. It may take a refusal as final, but
    not a server error. Routes are judged only through the interface.
    """
    second = world.way == BLACK_BOX and world.table.bridged
    StartUpSweep(
        world, lambda attempt: _Started(world, attempt), basis=instances_in(world).blocker, second=second
    ).run()
