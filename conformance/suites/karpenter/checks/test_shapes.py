"""Create, for all the kinds of claim and offering that core can send it."""

from dataclasses import replace

from conformance.cloud.client import Cloud, FaultKind, Scope
from conformance.core.findings import Breach, Needs, given, require, require_none
from conformance.core.release import since
from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.core.waiting import attempts, eventually
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND, Provider, provider_id
from conformance.suites.karpenter.cloud.shortage import Shortage
from conformance.suites.karpenter.contract.generation import RESERVATIONS
from conformance.suites.karpenter.contract.instance_types import Offering
from conformance.suites.karpenter.contract.requirements import (
    CAPACITY_TYPE,
    INSTANCE_TYPE,
    ON_DEMAND,
    RESERVED,
    SPOT,
    ZONE,
)
from conformance.suites.karpenter.core import shapes
from conformance.suites.karpenter.core.choice import Choice
from conformance.suites.karpenter.core.claims import Claim
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups
from conformance.suites.karpenter.core.termination import Termination
from conformance.suites.karpenter.judges.conduct import STABLE
from conformance.suites.karpenter.judges.inspection import Inspection
from conformance.suites.karpenter.world import KarpenterWorld

_AT_ONCE = 9
"""With the first launch, that makes ten. A cloud may allow no more in one group."""


def _launch(core: Core, choice: Choice) -> Claim:
    return core.await_success(choice, f"Create failed for {choice}, which is listed as available")[0]


@rule(
    "karpenter.create.every-shape",
    level=SHOULD,
    source=sources.TO_NODE_CLAIM,
    matters="Karpenter keeps choosing what is listed as available, so pods that it sends there never get a node.",
    fix="List as available only what Create can launch with this NodeClass. Read each requirement as a set of values.",
    needs=[features.LAUNCHES],
    faults=["no-image-for-arm", "takes-one-capacity-type"],
    added=RELEASE_0_2,
)
def test_each_kind_of_offering_launches(
    world: KarpenterWorld, core: Core, inspection: Inspection, termination: Termination
) -> None:
    """Create succeeds for each kind of available offering, and for NodeClaims that permit many offerings.

    Offerings are chosen for their architecture, OS, capacity type, zones, extended resources and labels. Three claims
    permit many types and every capacity type, one of them with minValues. Each launch is then held to the rules about
    labels, resources, Get, List, drift and Delete, and a breach fails the rule that it is of.
    """
    menu = core.menu()
    core.launch(menu.cheapest())  # Otherwise a provider that launches nothing would be blamed for this.
    free = world.target.cloud.backend.disposable
    choices = [*shapes.distinct(menu, free=free), *shapes.wide(menu, free=free)]
    world.check.watch(STABLE, lambda: core.conduct.require_same_offerings("after launches that succeeded"))
    claims: list[Claim] = []

    for start in range(0, len(choices), _AT_ONCE):
        wave = core.together(lambda choice: _launch(core, choice), choices[start : start + _AT_ONCE])
        inspection.require_sound(wave)
        core.together(termination.delete, wave)
        claims += wave

    inspection.require_sized(claims, menu.types)


@rule(
    "karpenter.create.spot-first",
    level=SHOULD,
    source=sources.interface("Offerings.WorstLaunchPrice"),
    matters="Karpenter prices a claim that permits spot as spot. The node costs more, so consolidation replaces it "
    "again and again.",
    fix="Launch spot if the claim permits it and it is available.",
    when=[features.ON_DEMAND, features.SPOT],
    needs=[features.LAUNCHES],
    faults=["on-demand-if-permitted"],
    added=RELEASE_0_2,
)
def test_spot_is_taken_if_permitted(core: Core) -> None:
    """Create launches spot for a NodeClaim that permits both spot and on-demand, if spot is available and cheaper."""
    menu = core.menu()
    regular = menu.cheapest(ON_DEMAND)

    def is_cheaper(name: str) -> bool:
        spot, others = (menu.within(Choice((name,), kind)) for kind in (SPOT, regular.capacity_type))
        return bool(spot and others) and spot[-1][1].price < others[0][1].price

    name = next(filter(is_cheaper, menu.cheapest(SPOT, types=10).types), None)
    if not (name and (choice := menu.narrowed(Choice((name,))))):
        raise Needs(why="no cheap type costs less as spot, in every zone, than on demand")

    launched = core.launch(choice).labels.get(CAPACITY_TYPE)

    with given("a capacity-type label", rule="karpenter.create.resolved-labels"):
        require(launched, "Create returned none")
    require(launched == SPOT, f"Create passed over spot for {choice}", expected=SPOT, got=str(launched))


@rule(
    "karpenter.get.agrees-with-create",
    level=SHOULD,
    source=sources.interface("CloudProvider.Get"),
    matters="Whatever reads the labels from Get or List, as a provider's own controllers do, gets a wrong picture of "
    "the node.",
    fix="Build the NodeClaim of Create, Get and List with one function.",
    needs=[features.LAUNCHES],
    faults=["get-says-on-demand", "list-spells-the-zone-otherwise"],
    added=RELEASE_0_2,
)
def test_lookups_do_not_contradict_create(provider: Provider, core: Core, lookups: Lookups) -> None:
    """The instance type, zone and capacity type labels that Get and List return never contradict those from Create.

    They may leave those labels out, since core reads only the provider ID and the DeletionTimestamp.
    """
    menu = core.menu()
    kinds = menu.capacity_types(menu.cheapest().types[0])
    claims = core.together(core.launch, [menu.cheapest(kind or None) for kind in kinds])
    listed = {provider_id(each): each for each in lookups.given_listed(claims)}

    for claim in claims:
        with given("Get to find a live instance", rule="karpenter.get.round-trip"):
            lookups.await_found(claim)
        for method, found in (("Get", provider.get(claim.id).value), ("List", listed[claim.id])):
            labels = ((found or {}).get("metadata") or {}).get("labels") or {}
            other = {
                key: f"{labels[key]}, where Create gave {claim.labels[key]}"
                for key in (INSTANCE_TYPE, ZONE, CAPACITY_TYPE)
                if labels.get(key) and claim.labels.get(key) and labels[key] != claim.labels[key]
            }
            require_none(other, "label", f"on which {method} contradicts Create", expected="Create's value, or none")


def _reserve(world: KarpenterWorld, core: Core, plain: Choice, number: int) -> list[Choice]:
    """Makes reservations with room for one instance each, and returns the claim that core would make for each."""
    provider = world.provider
    label = provider.reservation_id_label()
    earlier = {each.identity for each in _reserved(core, plain)}
    for _ in range(number):
        world.check.cloud.reserve(plain.types[0], plain.zone, count=1)
    provider.empty_caches()
    for _ in attempts(world.deadlines.converge):
        if len(ours := [each for each in _reserved(core, plain) if each.identity not in earlier]) >= number:
            break
    if not ours:
        world.require(features.RESERVED)
        raise features.not_shown(features.RESERVED, "ReservationIDLabel is set, but our reservation was not listed")
    with given("each reservation to have an id", rule="karpenter.offerings.reserved-identified"):
        require(all(label in each.requirements and each.requirements[label].only for each in ours), "one has none")
    unusable = {str(each.requirements[label].only): "it is not launchable" for each in ours if not each.launchable}
    require_none(unusable, "empty reservation", "listed with no room", expected="Available, with a capacity of 1")
    return [replace(plain, capacity_type=RESERVED, further=((label, each.requirements[label]),)) for each in ours]


def _reserved(core: Core, plain: Choice) -> list[Offering]:
    return replace(plain, capacity_type=RESERVED).offerings(core.types())


@rule(
    "karpenter.create.reserved",
    level=SHOULD,
    source=sources.FINALIZE_SCHEDULING,
    matters="Karpenter prefers a reservation that has room, so its pods wait for as long as one is listed in vain.",
    fix="Launch into the reservation that the claim names. Once it is full, return InsufficientCapacityError and list "
    "it with a ReservationCapacity of 0.",
    applies=since(RESERVATIONS),
    when=[features.RESERVED],
    needs=[features.LAUNCHES, Control.RESERVE, Control.INSTANCES, CLOUD_COMMAND],
    may_need=[features.RESERVED],
    faults=[
        "never-launches-reserved",
        "overflows-a-reservation",
        "full-reservation-has-room",
        "one-reservation-a-type",
    ],
    added=RELEASE_0_2,
)
def test_reservations_are_launched_into(
    world: KarpenterWorld, core: Core, cloud: Cloud, shortage: Shortage, inspection: Inspection
) -> None:
    """Create launches into the capacity reservation that a NodeClaim names, and returns InsufficientCapacityError once
    that reservation is full.

    Two reservations of one type and zone have room for one instance each. The launches into them, and one on demand,
    are held to the rules about labels, Get, List and drift.
    """
    plain = core.menu().one_offering()
    choices = _reserve(world, core, plain, 2)
    message = "two reservations of one type and zone are not listed as two offerings"
    require(len(choices) >= 2, message, expected="an offering for each", got=str(choices[0]))
    first, second = choices[:2]
    late = core.claim(second)  # Core made it while there seemed to be room.
    core.conduct.may_refuse = True

    claims = [core.launch(plain), _launch(core, second)]
    shortage.await_refusal(late, "its reservation is full")

    def shown_as_full() -> None:
        left = second.offerings(core.types())
        require(left, "a reservation vanished once it was full", expected="its offering", got="none")
        got = f"Available=true and ReservationCapacity={left[0].reservation_capacity}"
        require(not left[0].launchable, "a full reservation is still listed with room", expected="no room", got=got)

    eventually(world.deadlines.converge, shown_as_full)
    if cloud.offers(Control.FAULTS):
        _throttle(world, core, first)
    inspection.require_sound([*claims, _launch(core, first)])


def _throttle(world: KarpenterWorld, core: Core, choice: Choice) -> None:
    """A launch into a reservation has error handling of its own."""
    cloud = world.check.cloud
    core.try_until_met(choice, outage := cloud.inject(FaultKind.THROTTLED, Scope.WRITES))
    cloud.clear_fault()
    if not any(each.launchable for each in choice.offerings(core.types())):
        cause = "a launch into it was throttled" if outage.hits else "another had filled up"
        breach = Breach(f"an empty reservation is no longer to be had after {cause}", expected="room", got=str(choice))
        world.check.saw(STABLE, breach)
    world.provider.empty_caches()  # An SDK that was throttled rightly slows all its calls down.
