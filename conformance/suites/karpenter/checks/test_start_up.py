"""A start, with each of its cloud calls going wrong."""

from collections.abc import Iterator
from functools import partial

from conformance.core.findings import require
from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.explore.start_up import Facts, StartUpSweep
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND, live_ids
from conformance.suites.karpenter.contract.instance_types import InstanceTypes, show
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features
from fakecloud.cluster.api import Object, reference


class _Started:
    """An instance from before the start shows whether the provider would now lose or replace its nodes."""

    def __init__(self, world: KarpenterWorld) -> None:
        self._world = world
        self._core = Core(world)
        self._earlier = self._core.launch()
        self._tries = self._core.keep_trying(self._earlier.choice)
        self._launched = False
        node_class = world.node_class
        self._ready = node_class.readiness()
        world.implementation.stop()
        stored = world.testbed.cluster.api.get(reference(node_class.api_version, node_class.kind, node_class.name))
        world.check.on_end(partial(self._restore_status, stored or {}))
        node_class.withdraw_ready()

    def _restore_status(self, stored: Object) -> None:
        """The next process may leave what a failed start wrote, which would hold up every later check."""
        if self._world.node_class.readiness() != self._ready:
            self._world.implementation.stop()
            self._world.testbed.cluster.api.patch(stored, {"status": stored.get("status")}, status=True)

    def use(self) -> bool:
        if self._world.node_class.readiness() != self._ready:
            return False
        answer = self._core.ask_for_types()
        return bool(answer.value and not answer.error)

    def look(self) -> Iterator[tuple[str, Facts]]:
        provider = self._world.provider
        readiness = self._world.node_class.readiness()
        require(readiness == self._ready, "the NodeClass is not ready", expected=self._ready, got=readiness)
        types = self._core.ask_for_types()
        require(types.value and not types.error, "GetInstanceTypes gives no types", expected="types", got=types.in_full)
        yield "what GetInstanceTypes returns", _catalogue(types.value)

        listing = provider.list()
        require(not listing.error, "List keeps failing", expected="no error", got=listing.in_full)
        listed = self._earlier.id in live_ids(listing.value)
        drifted = provider.is_drifted(self._core.claims.current(self._earlier))
        yield (
            "what it says of an earlier instance",
            {"List": "has it" if listed else "omits it", "IsDrifted": str(drifted)},
        )

        if not self._launched:
            _, answer = next(self._tries)
            require(not answer.error, "Create keeps failing", expected="success", got=answer.in_full)
            self._launched = True


def _catalogue(types: InstanceTypes) -> Facts:
    sizes = {
        each.name: ", ".join(f"{name} {show(amount)}" for name, amount in sorted(each.allocatable().items()))
        for each in types
    }
    return sizes | {
        f"{each.name} {offering}": f"price {offering.price:g}{'' if offering.available else ', unavailable'}"
        for each, offering in types.offerings()
    }


@rule(
    "karpenter.sweep.start-up",
    level=SHOULD,
    source=sources.PROVISIONER,
    matters="The pod looks healthy, but launches nothing, or has wrong prices or false drift, until it refreshes.",
    fix="Exit, or cache nothing and try again soon. If that is later than timeouts.converge, give it as settle.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, CLOUD_COMMAND, Control.FAULTS],
    faults=["list-prices-after-a-failed-start", "failed-resolution-is-final"],
    slow=True,
    explores=True,
    added=RELEASE_0_2,
)
def test_a_start_survives_any_one_fault(world: KarpenterWorld) -> None:
    """Whichever cloud call fails as the provider starts, the provider either exits or soon behaves as it does after a
    clean start.

    The NodeClass is ready, the types and prices are the same, an earlier instance is listed and no more drifted, and
    Create succeeds. It may take a refusal as final, but not a server error.
    """
    StartUpSweep(world, lambda _: _Started(world), basis="karpenter.instance-types.non-empty").run()
