"""Which type Create picks, and the resources that it reports."""

from dataclasses import replace
from decimal import Decimal

from conformance.core.findings import Needs, given, require
from conformance.core.rule import MUST, SHOULD, rule
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.contract.instance_types import InstanceType, Offering, show
from conformance.suites.karpenter.contract.requirements import (
    CAPACITY_TYPE,
    INSTANCE_TYPE,
    ON_DEMAND,
    ZONE,
    conflicts,
    of_labels,
)
from conformance.suites.karpenter.core.choice import Choice, Menu
from conformance.suites.karpenter.core.claims import Claim
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.rivals import telling_pairs
from conformance.suites.karpenter.judges import duties

_SIZES = ("cpu", "memory")
_MOST = Decimal("0.9")


def _launched(menu: Menu, claim: Claim) -> list[tuple[InstanceType, Offering]]:
    """Returns the permitted offerings that the claim's labels could stand for, cheapest first."""
    labels = of_labels(claim.labels)
    matching = [
        (each, offering)
        for each, offering in menu.within(claim.choice)
        if each.name == claim.labels.get(INSTANCE_TYPE) and not conflicts(labels, offering.requirements)
    ]
    wanted = claim.choice.requirements()
    unmet = any(key not in claim.labels or not each.has(claim.labels[key]) for key, each in wanted.items())
    # Labels can meet the requirements and still name an offering that is listed as unavailable.
    with given("labels that name a permitted offering", rule="karpenter.create.honours-requirements" if unmet else ""):
        require(matching, ", ".join(claim.labels.get(key, f"no {key}") for key in (INSTANCE_TYPE, CAPACITY_TYPE, ZONE)))
    return matching


def _by_type(menu: Menu, choice: Choice) -> dict[str, list[tuple[InstanceType, Offering]]]:
    """Groups the usable offerings of the choice's capacity type. Types, and their offerings, come cheapest first."""
    grouped: dict[str, list[tuple[InstanceType, Offering]]] = {}
    for each, offering in menu.within(replace(choice, types=())):
        grouped.setdefault(each.name, []).append((each, offering))
    return grouped


@rule(
    "karpenter.create.allocatable",
    level=MUST,
    source=sources.ALLOCATABLE,
    matters="Until the node is up, Karpenter schedules against Status.Allocatable. If the pods do not fit, it "
    "launches more nodes.",
    fix="Set Status.Allocatable on the returned NodeClaim, from InstanceType.Allocatable().",
    needs=[features.LAUNCHES],
    faults=["no-allocatable", "overhead-taken-twice"],
)
def test_allocatable_covers_the_requests(core: Core) -> None:
    """The NodeClaim that Create returns has a Status.Allocatable that covers the NodeClaim's requests.

    The claim asks for nine tenths of the cpu and memory that its type has room for.
    """
    menu = core.menu()
    choice = menu.one_offering()
    rooms = [each.allocatable(offering) for each, offering in menu.within(choice)]
    nearly_all = {name: min(room[name] for room in rooms) * _MOST for name in _SIZES}
    choice = choice.asking({"cpu": round(nearly_all["cpu"], 3), "memory": nearly_all["memory"] // 2**20 * 2**20})

    duties.require_room(core.create(choice)[0])


@rule(
    "karpenter.create.capacity-matches-type",
    level=SHOULD,
    source=sources.POPULATE,
    matters="Until the node is up, Status.Capacity is what counts against the NodePool's limits, so a burst can "
    "overshoot them.",
    fix="Set Status.Capacity on the returned NodeClaim, from InstanceType.Capacity.",
    needs=[features.LAUNCHES],
    faults=["capacity-copies-requests"],
)
def test_capacity_is_that_of_the_type(core: Core) -> None:
    """The NodeClaim that Create returns has the launched type's cpu, memory and pods in Status.Capacity."""
    menu = core.menu()
    claim, _ = core.create(menu.cheapest(types=3))

    duties.require_capacity(claim, _launched(menu, claim))


@rule(
    "karpenter.create.fits-requests",
    level=SHOULD,
    source=sources.interface("CloudProvider.Create"),
    matters="Core lists only types that fit, but a NodeClaim that someone writes may not. Its pods then stay pending.",
    fix="Skip types for which resources.Fits(claim.Spec.Resources.Requests, it.Allocatable()) is false.",
    needs=[features.LAUNCHES],
    cases=list(_SIZES),
    faults=["ignores-requests", "first-listed-whatever-its-size"],
)
def test_a_type_that_is_too_small_is_skipped(case: str, core: Core) -> None:
    """Of the types that a NodeClaim permits, Create launches one that has room for its requests.

    Each claim permits two types, of which one is too small. By price, by name and in the provider's own list, from
    either end, that one comes first in some claim.
    """
    menu = core.menu()
    margin = Decimal("0.1") if case == "cpu" else Decimal(2**26)
    choice = menu.cheapest()
    room = {
        name: max(each.allocatable(offering)[case] for each, offering in offered)
        for name, offered in _by_type(menu, choice).items()
    }
    listed = [each.name for each in menu.types]
    pairs = telling_pairs(list(room), listed, lambda large, small: room[large] >= room[small] + margin)
    if not pairs:
        raise Needs(why=f"every type has the same {case}, so none can be too small where another fits")

    for large, small in pairs:
        needed = room[small] + margin
        claim, _ = core.create(replace(choice, types=(small, large)).asking({case: needed}))
        require(
            _launched(menu, claim)[0][0].name == large,
            f"Create launched {small}, which is too small for the claim",
            expected=f"{large}, with room for {case} {show(needed)}",
            got=f"{small}, with room for {case} {show(room[small])}",
        )


@rule(
    "karpenter.create.cheapest",
    level=SHOULD,
    source=sources.interface("Offerings.WorstLaunchPrice"),
    matters="Consolidation sees that a cheaper node would do and replaces this one, perhaps again and again.",
    fix="Order the permitted types with InstanceTypes.OrderByPrice. The claim lists them by name, not by price.",
    when=[features.ON_DEMAND],
    needs=[features.LAUNCHES],
    faults=["first-type-by-name", "first-listed-whatever-its-price"],
)
def test_on_demand_takes_the_cheapest_offering(core: Core) -> None:
    """For an on-demand NodeClaim, Create launches the cheapest offering that the NodeClaim permits.

    Each claim permits two types, of which one is dearer. By name and in the provider's own list, from either end, that
    one comes first in some claim.
    """
    menu = core.menu()
    choice = menu.cheapest(ON_DEMAND)
    best = {name: offered[0][1] for name, offered in _by_type(menu, choice).items()}
    listed = [each.name for each in menu.types]
    pairs = telling_pairs(list(best), listed, lambda cheap, dear: best[cheap].price < best[dear].price)
    if not pairs:
        raise Needs(why="all on-demand types cost the same, so none can be passed over")

    for cheap, dear in pairs:
        claim, _ = core.create(replace(choice, types=(cheap, dear)))
        launched, offering = _launched(menu, claim)[0]
        require(
            offering.price <= best[cheap].price,
            "Create passed over a cheaper offering",
            expected=f"{cheap}, {best[cheap]}, at {best[cheap].price:g}",
            got=f"{launched.name}, {offering}, at {offering.price:g}",
        )
