"""Which type Create picks, and the resources that it reports."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from conformance.core.findings import NotApplicable, given, require
from conformance.core.rule import MUST, SHOULD, rule
from conformance.suites.karpenter import sources
from conformance.suites.karpenter.choice import Menu
from conformance.suites.karpenter.claims import Claim
from conformance.suites.karpenter.core import Core
from conformance.suites.karpenter.instance_types import InstanceType, Offering, Resources, quantity, show
from conformance.suites.karpenter.requirements import (
    CAPACITY_TYPE,
    INSTANCE_TYPE,
    ON_DEMAND,
    ZONE,
    conflicts,
    of_labels,
)

_SIZES = ("cpu", "memory")
_MOST = Decimal("0.9")


def _launched(menu: Menu, claim: Claim) -> list[tuple[InstanceType, Offering]]:
    """The permitted offerings that the claim's labels could stand for, cheapest first."""
    labels = of_labels(claim.labels)
    matching = [
        (each, offering)
        for each, offering in menu.within(claim.choice)
        if each.name == claim.labels.get(INSTANCE_TYPE) and not conflicts(labels, offering.requirements)
    ]
    with given("labels that name a permitted offering", rule="karpenter.create.honours-requirements"):
        require(matching, ", ".join(claim.labels.get(key, f"no {key}") for key in (INSTANCE_TYPE, CAPACITY_TYPE, ZONE)))
    return matching


def _show(amounts: Resources, names: Sequence[str]) -> str:
    return ", ".join(f"{name} {show(amounts[name])}" if name in amounts else f"no {name}" for name in names)


@rule(
    "karpenter.create.allocatable",
    level=MUST,
    source=sources.ALLOCATABLE,
    matters="Until the node is up, Karpenter schedules against this. If the pods do not fit, it launches more nodes.",
    fix="Set Status.Allocatable on the returned NodeClaim, from InstanceType.Allocatable().",
    faults=["no-allocatable", "overhead-taken-twice"],
)
def test_allocatable_covers_the_requests(core: Core) -> None:
    """Status.Allocatable is set, and covers the claim's requests.

    The claim asks for nine tenths of the cpu and memory that its type has room for.
    """
    menu = core.menu()
    choice = menu.one_offering()
    rooms = [each.allocatable(offering) for each, offering in menu.within(choice)]
    nearly_all = {name: min(room[name] for room in rooms) * _MOST for name in _SIZES}
    choice = choice.asking({"cpu": round(nearly_all["cpu"], 3), "memory": nearly_all["memory"] // 2**20 * 2**20})

    allocatable = core.create(choice)[0].amounts("allocatable")

    asked = {name: quantity(amount) for name, amount in choice.requests}
    require(
        all(allocatable.get(name, 0) >= amount for name, amount in asked.items()),
        "Status.Allocatable does not cover the claim's requests",
        expected=f"at least {_show(asked, list(asked))}",
        got=_show(allocatable, list(asked)),
    )


@rule(
    "karpenter.create.capacity-matches-type",
    level=SHOULD,
    source=sources.POPULATE,
    matters="Until the node is up, this is what counts against the NodePool's limits, so a burst can overshoot them.",
    fix="Set Status.Capacity on the returned NodeClaim, from InstanceType.Capacity.",
    faults=["capacity-copies-requests"],
)
def test_capacity_is_that_of_the_type(core: Core) -> None:
    """Status.Capacity has the cpu, memory and pods of the type that was launched."""
    menu, names = core.menu(), (*_SIZES, "pods")
    claim, _ = core.create(menu.cheapest(types=3))
    launched = _launched(menu, claim)

    reported = _show(claim.amounts("capacity"), names)

    listed = [_show(each.capacity_with(offering), names) for each, offering in launched]
    require(
        reported in listed, f"Status.Capacity is not that of {launched[0][0].name}", expected=listed[0], got=reported
    )


@rule(
    "karpenter.create.fits-requests",
    level=SHOULD,
    source=sources.interface("CloudProvider.Create"),
    matters="Core lists only types that fit, but a NodeClaim that someone writes may not. Its pods then stay pending.",
    fix="Skip types for which resources.Fits(claim.Spec.Resources.Requests, it.Allocatable()) is false.",
    cases=list(_SIZES),
    faults=["ignores-requests"],
)
def test_a_type_that_is_too_small_is_skipped(case: str, core: Core) -> None:
    """Of the types that a claim permits, Create launches one that has room for its requests."""
    menu = core.menu()
    small = menu.cheapest()
    most = max(each.allocatable(offering)[case] for each, offering in menu.within(small))
    needed = most + (Decimal("0.1") if case == "cpu" else 2**26)
    usable = menu.within(replace(small, types=()))
    large = next((each.name for each, offering in usable if each.allocatable(offering)[case] >= needed), None)
    if large is None:
        raise NotApplicable(f"no type has more {case} than the cheapest")

    claim, _ = core.create(replace(small, types=(*small.types, large)).asking({case: needed}))

    require(
        _launched(menu, claim)[0][0].name == large,
        f"Create launched {small.types[0]}, which is too small for the claim",
        expected=f"{large}, with room for {case} {show(needed)}",
        got=f"{small.types[0]}, with room for {case} {show(most)}",
    )


@rule(
    "karpenter.create.cheapest",
    level=SHOULD,
    source=sources.interface("Offerings.WorstLaunchPrice"),
    matters="Consolidation sees that a cheaper node would do and replaces this one, perhaps again and again.",
    fix="Order the permitted types with InstanceTypes.OrderByPrice. The claim lists them by name, not by price.",
    faults=["first-type-by-name"],
)
def test_on_demand_takes_the_cheapest_offering(core: Core) -> None:
    """An on-demand launch takes the cheapest offering that the claim permits.

    The claim permits the cheapest type and, where there are any, dearer ones that come before and after it by name.
    """
    menu = core.menu()
    choice = menu.cheapest(ON_DEMAND)
    (best, cheapest), *rest = menu.within(replace(choice, types=()))
    dearer = [each.name for each, offering in rest if offering.price > cheapest.price]
    if not dearer:
        raise NotApplicable("all on-demand offerings cost the same")
    around = [*[name for name in dearer if name < best.name][:1], *[name for name in dearer if name > best.name][:1]]

    claim, _ = core.create(replace(choice, types=(best.name, *around)))

    launched, offering = _launched(menu, claim)[0]
    require(
        offering.price <= cheapest.price,
        "Create passed over a cheaper offering",
        expected=f"{best.name}, {cheapest}, at {cheapest.price:g}",
        got=f"{launched.name}, {offering}, at {offering.price:g}",
    )
