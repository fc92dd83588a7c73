"""Create, when only a part of what a claim permits is sold out, or the cloud has another word for it."""

from collections.abc import Iterator
from dataclasses import replace

from conformance.core.findings import Breach, Needs, given, require
from conformance.core.rule import RELEASE_0_2, SHOULD, rule
from conformance.core.text import some
from conformance.core.waiting import attempts, overdue
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND
from conformance.suites.karpenter.cloud.shortage import SOLD_OUT, Shortage
from conformance.suites.karpenter.contract.requirements import SPOT
from conformance.suites.karpenter.core.choice import Choice
from conformance.suites.karpenter.core.claims import Claim
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.judges.inspection import Inspection
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features
from fakecloud.kit.refusals import ShortageError

_REFUSALS = "karpenter.create.insufficient-capacity"
_FEW = 8
"""The shortages are among this many of the cheapest types."""


def _partial_shortages(core: Core) -> Iterator[tuple[Choice, list[Choice]]]:
    """Yields what a pool permits and what of that sells out, each time of types that no shortage has touched.

    The dearer come first, since a provider may take a shortage to hold for all larger types too.
    """
    menu = core.menu()
    regular = menu.cheapest(types=_FEW)
    kind = regular.capacity_type
    cheapest, others = regular.types[:2], list(regular.types[2:] or regular.types)

    def zones(name: str) -> list[str]:
        return list(dict.fromkeys(offering.zone for _, offering in menu.within(Choice((name,), kind))))

    zoned = next((name for name in others if len(zones(name)) > 1), None)
    mixed = next((name for name in others if name != zoned and {SPOT} < {*menu.capacity_types(name)}), None)
    if mixed:
        yield Choice((mixed,)), [Choice((mixed,), SPOT)]
    if zoned:
        yield Choice((zoned,), kind), [Choice((zoned,), kind, zone) for zone in zones(zoned)[:-1]]
    if len(cheapest) > 1:
        yield Choice(cheapest, kind), [Choice(cheapest[:1], kind)]


def _provision(world: KarpenterWorld, core: Core, pool: Choice, sold_out: str) -> Claim | None:
    """Makes claims from what is listed as available, as core would. Returns None once nothing is."""
    claim = None
    for _ in attempts(world.deadlines.converge):
        if claim is None:
            if not (choice := core.menu().narrowed(pool)):
                return None
            claim = core.claim(choice)
        answer = core.attempt(claim)
        if not answer.error and not core.claims.is_deleted(claim):
            return claim
        if answer.refusal or not answer.error:
            claim = None
    message = f"Create never fell back from {sold_out} to what else the claim permits"
    late = overdue(Breach(message, expected="a launch", got=answer.in_full), world.deadlines.converge)
    late.by = "karpenter.offerings.marked-after-ice" if answer.refusal else _REFUSALS
    raise late


@rule(
    "karpenter.create.falls-back",
    level=SHOULD,
    source=sources.TO_NODE_CLAIM,
    matters="Pods stay pending for as long as one zone, one type or spot is short, though their pool permits more.",
    fix="Leave out the offerings that are marked unavailable when you choose, and mark just the one that was refused.",
    when=[cloud_features.SHORTAGES],
    needs=features.SELLING_OUT,
    faults=["tries-one-zone", "spot-or-nothing"],
    added=RELEASE_0_2,
)
def test_what_is_left_is_launched(
    world: KarpenterWorld, core: Core, shortage: Shortage, inspection: Inspection
) -> None:
    """When only a part of what a NodePool permits is sold out, Create launches something else that it permits, at once
    or for a later NodeClaim.

    Spot sells out, then all zones but one, then the cheaper of two types. Create may fall back by itself, or refuse and
    leave the next claim to core. Each launch, and one from before the shortage, is held to the rules about labels, Get,
    List and drift.
    """
    running = core.launch(core.menu().cheapest())
    launched = []

    for pool, gone in _partial_shortages(core):
        shortage.begin(*gone)
        if claim := _provision(world, core, pool, some(map(str, gone), separator=" and ")):
            launched.append(claim)
        core.conduct.compare_in_shortage(core.types())

    if not launched:
        raise Needs(why="nothing else was listed as available once a part had sold out")
    inspection.require_sound([running, *launched])


@rule(
    "karpenter.create.min-values",
    level=SHOULD,
    source=sources.interface("InstanceTypes.Truncate"),
    matters="Karpenter retries the claim for minutes, though a new one would have enough types or a clear reason.",
    fix="Wrap the error of Truncate or SatisfiesMinValues in cloudprovider.NewInsufficientCapacityError.",
    when=[cloud_features.SHORTAGES],
    needs=features.SELLING_OUT,
    faults=["too-few-types-is-a-create-error"],
    added=RELEASE_0_2,
)
def test_too_few_types_is_no_plain_error(world: KarpenterWorld, core: Core, shortage: Shortage) -> None:
    """When a shortage leaves a NodeClaim fewer types than its minValues, Create launches an instance or returns
    InsufficientCapacityError.

    Three claims are made beforehand, and meet a provider that knows of the shortage.
    """
    choice = replace(core.menu().cheapest(types=2), min_types=2)
    if len(choice.types) < 2:
        raise Needs(why="only one type is available, and minValues needs two")
    claims = [core.claim(choice) for _ in range(3)]
    shortage.begin(Choice(choice.types[:1], choice.capacity_type))

    for claim in claims:
        for _ in attempts(world.deadlines.converge.sparingly()):
            shortage.discover()  # The provider may have forgotten it.
            if not (answer := core.attempt(claim)).error or answer.refusal:
                break
        else:
            message = "Create keeps failing for a claim with too few types left for its minValues"
            breach = Breach(message, expected="InsufficientCapacityError, or a launch", got=answer.in_full)
            raise overdue(breach, world.deadlines.converge)


@rule(
    "karpenter.create.shortage-errors",
    level=SHOULD,
    source=sources.interface("InsufficientCapacityError"),
    matters="Karpenter retries the same claim for minutes, with no fallback to capacity that the error leaves open.",
    fix="Treat each of the cloud's codes for a shortage or a used-up quota as a refused offering.",
    when=[cloud_features.SHORTAGES, features.SHORTAGE_ERRORS],
    needs=[*features.SELLING_OUT, CLOUD_COMMAND],
    faults=["knows-one-shortage-code"],
    added=RELEASE_0_2,
)
def test_each_error_for_a_shortage_is_one(world: KarpenterWorld, core: Core, shortage: Shortage) -> None:
    """Retrying Create ends in InsufficientCapacityError for each error code with which the cloud reports a shortage."""
    usual, *others = world.target.cloud.backend.shortages
    offered = {offering.capacity_type for _, offering in core.menu().within(Choice(()))}

    def refuse(error: ShortageError, cause: str) -> None:
        if not (left := core.menu().within(Choice((), error.capacity_type))):  # The provider has marked it all.
            world.provider.empty_caches()
            left = core.menu().within(Choice((), error.capacity_type))
        with given("an available offering"):
            require(left, "none is listed, even after a restart")
        listed, offering = left[0]
        choice = Choice((listed.name,), offering.capacity_type, offering.zone)
        claim = core.claim(choice)
        shortage.begin(choice, error=error)
        shortage.await_refusal(claim, cause)
        core.conduct.compare_in_shortage(core.types())

    with given("the usual error to be taken for a shortage", rule=_REFUSALS):
        refuse(usual, SOLD_OUT)

    for error in (each for each in others if each.capacity_type in ("", *offered)):
        refuse(error, f"the cloud answers {error.code}")
