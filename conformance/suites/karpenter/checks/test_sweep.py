"""Each operation, with each of its cloud calls going wrong in each way."""

from collections.abc import Callable
from functools import partial

from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.explore.sweep import Attempt, Sweep
from conformance.suites.karpenter import features, scenarios, sources
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features


def _sweep(world: KarpenterWorld, scenario: Callable[[KarpenterWorld, Attempt], None], basis: str) -> None:
    Sweep(world, {"": partial(scenario, world)}, basis=basis).run()


@rule(
    "karpenter.sweep.create",
    level=SHOULD,
    source=sources.LAUNCH,
    matters="Karpenter deletes only instances whose ID it was given. Any other that List omits is paid for, for ever.",
    fix="Tag the instance in the call that launches it. Take a call with no answer as one that may have been done.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS, Control.INSTANCES],
    faults=["untagged-if-the-reply-is-lost"],
    explores=True,
)
def test_create_survives_any_one_fault(world: KarpenterWorld) -> None:
    """Whichever cloud call of Create fails, no instance is left that List omits, and a retry launches an instance.

    Hidden instances are looked for both before the retry, when core could give the claim up, and after it.
    """
    _sweep(world, scenarios.create, "karpenter.create.provider-id")


@rule(
    "karpenter.sweep.get",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="Karpenter takes NotFound as proof that the machine is gone, and removes its node without draining it.",
    fix="Pass on the error of every call that Get makes, and leave any cache as it was.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS],
    faults=["failed-ownership-check-is-not-found"],
    explores=True,
)
def test_get_survives_any_one_fault(world: KarpenterWorld) -> None:
    """Whichever cloud call of Get fails, Get never reports a live instance as gone, and finds it afterwards.

    A List comes between two calls of Get, since some providers answer one from the other.
    """
    _sweep(world, scenarios.get, "karpenter.get.round-trip")


@rule(
    "karpenter.sweep.list",
    level=MUST,
    source=sources.COLLECTOR,
    matters="Karpenter takes a shortened list as proof that instances are gone, and deletes their NotReady nodes.",
    fix="Return the error of every call and every page, and leave any cache as it was.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS],
    faults=["third-page-is-optional"],
    explores=True,
)
def test_list_survives_any_one_fault(world: KarpenterWorld) -> None:
    """Whichever cloud call of List fails, List returns every instance or an error, and returns every instance
    afterwards.

    If the cloud control has SetPageSize, there are three pages.
    """
    _sweep(world, scenarios.list_all, "karpenter.list.includes-created")


@rule(
    "karpenter.sweep.delete",
    level=MUST,
    source=sources.interface("CloudProvider.Delete"),
    matters="On NotFound Karpenter stops trying, which leaks the instance. Without it, the claim stays for ever.",
    fix="Pass on the error of every call that Delete makes, and work from the cloud's state, not from your last step.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS, Control.INSTANCES],
    faults=["third-call-of-delete-is-not-found"],
    explores=True,
)
def test_delete_survives_any_one_fault(world: KarpenterWorld) -> None:
    """Whichever cloud call of Delete fails, Delete reports the instance as gone only once it is, and the instance goes
    in the end.

    If the cloud control has HoldTermination, the instance is still shutting down when Delete is called again.
    """
    _sweep(world, scenarios.delete, "karpenter.delete.not-found-only-when-gone")
