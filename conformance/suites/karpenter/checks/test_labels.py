"""The labels that Create returns, by which core knows what it got."""

from dataclasses import replace

from conformance.core.findings import Needs
from conformance.core.release import since
from conformance.core.rule import MUST, Control, rule
from conformance.core.text import count
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import Provider
from conformance.suites.karpenter.contract.generation import TYPE_DRIFT
from conformance.suites.karpenter.contract.requirements import (
    CAPACITY_TYPE,
    INSTANCE_TYPE,
    NODE_POOL,
    ZONE,
    Requirement,
)
from conformance.suites.karpenter.core.choice import Choice, Menu
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.judges import duties


@rule(
    "karpenter.create.resolved-labels",
    level=MUST,
    source=sources.interface("CloudProvider.Create"),
    matters="Karpenter finds a node's offering by its type, capacity-type and zone labels. Without them the node has "
    "no price, and drifts.",
    fix="Set the labels on the returned NodeClaim from the instance that was launched.",
    needs=[features.LAUNCHES],
    cases=features.BY_CAPACITY_TYPE,
    faults=["echoes-the-claim", "no-capacity-type-on-spot"],
)
def test_labels_say_what_was_launched(case: str, core: Core) -> None:
    """The labels that Create returns give the instance type, the capacity type and the zone.

    The zone is needed only where every offering that could have been launched has one.
    """
    menu = core.menu()
    claim, _ = core.create(menu.cheapest(case, types=3))

    duties.require_resolved(claim, menu.types)


@rule(
    "karpenter.create.labels-valid",
    level=MUST,
    source=sources.LIFECYCLE,
    matters="Karpenter cannot store the launch, so the claim never registers, and its instance is replaced in a loop.",
    fix="Sanitise values that come from the cloud: at most 63 letters, digits, '-', '_' and '.', alphanumeric at ends.",
    needs=[features.LAUNCHES],
    cases=features.BY_CAPACITY_TYPE,
    faults=["space-in-a-label"],
)
def test_labels_can_be_stored(case: str, core: Core) -> None:
    """The API server accepts the labels that Create returns."""
    claim, _ = core.create(core.menu().cheapest(case, types=3))

    duties.require_storable(claim)


def _by_zone(menu: Menu, *, excluding: bool) -> list[Choice]:
    """Returns choices for two zones, so that a provider's favourite cannot pass by luck."""
    choice = menu.cheapest(types=3)
    firsts = {offering.zone: each.name for each, offering in reversed(menu.within(replace(choice, types=())))}
    zones = sorted(firsts.keys() - {""})
    choice = replace(choice, types=(*choice.types, *(firsts[zone] for zone in (*zones[:1], *zones[-1:]))))
    if len(zones) < 1 + excluding:
        raise Needs(why=f"offerings are available in {count(len(zones), 'zone')}, which is too few")
    if excluding:
        others = [Requirement(frozenset(zones) - {zone}, complement=True) for zone in (zones[0], zones[-1])]
        narrowed = [replace(choice, further=((ZONE, each),)) for each in others]
    else:
        narrowed = [replace(choice, zone=zone) for zone in sorted({zones[0], zones[-1]})]
    return [replace(each, types=tuple({listed.name: 0 for listed, _ in menu.within(each)})) for each in narrowed]


def _by_every_label(core: Core, menu: Menu, well_known: set[str]) -> Choice:
    """Chooses as a pool that selects on each well-known label to which the type or its offering gives a value."""
    choice = menu.one_offering()
    listed, offering = menu.within(choice)[0]
    defined = {**listed.requirements, **offering.requirements}
    further = [
        (key, Requirement.one_of(min(values)))
        for key in sorted((well_known & defined.keys()) - {INSTANCE_TYPE, CAPACITY_TYPE, ZONE, NODE_POOL})
        if defined[key].operator == "In"
        and (values := {each for each in defined[key].values if each and listed.allows(key, each)})
    ]
    # No pool can select on a key that the CRDs restrict.
    allowed = tuple(each for each in further if core.claims.can_ask(replace(choice, further=(each,))))
    return replace(choice, further=allowed)


@rule(
    "karpenter.create.honours-requirements",
    level=MUST,
    source=sources.REQUIREMENTS_DRIFT,
    matters="A node whose labels do not meet its pool's requirements is drifted at once, and so is its replacement.",
    fix="Filter offerings with scheduling.Requirements, and return a label for each well-known key that has a value.",
    needs=[features.LAUNCHES],
    cases={
        "instance-type": [],
        "zone": [features.ZONES],
        "excluded-zone": [features.SEVERAL_ZONES],
        "capacity-type": [],
        "other-labels": [],
    },
    faults=["ignores-the-type", "ignores-the-zone", "reads-only-in", "prefers-spot", "no-arch-label"],
)
def test_labels_meet_the_requirements(case: str, provider: Provider, core: Core) -> None:
    """The labels that Create returns satisfy each of the NodeClaim's requirements.

    The claims ask for a type that is not the cheapest, ask for one zone, rule zones out with NotIn, ask for each
    capacity type, or select on every other well-known label that the type defines. A label that is asked for must be
    present.
    """
    menu = core.menu()
    if case == "instance-type":
        choice = menu.cheapest(types=3)
        choices = [replace(choice, types=choice.types[-1:])]
    elif case == "capacity-type":
        choices = [menu.cheapest(kind, types=3) for kind in menu.capacity_types(menu.cheapest().types[0])]
    elif case == "other-labels":
        choices = [_by_every_label(core, menu, provider.well_known_labels())]
    else:
        choices = _by_zone(menu, excluding=case == "excluded-zone")

    for choice in choices:
        duties.require_as_asked(core.create(choice)[0])


@rule(
    "karpenter.create.labels-truthful",
    level=MUST,
    source=sources.interface("CloudProvider.Create"),
    matters="Pods are placed, spread and priced by a claim's labels, so they end up somewhere other than they asked.",
    fix="Take the labels from the cloud's description of the instance, not from what was requested.",
    needs=[features.LAUNCHES, Control.INSTANCES],
    cases=features.BY_CAPACITY_TYPE,
    faults=["spot-label-on-on-demand", "labels-the-first-type"],
)
def test_labels_describe_the_instance(case: str, core: Core) -> None:
    """The instance in the cloud has the type, zone and capacity type that the labels from Create give."""
    claim = core.launch(core.menu().cheapest(case, types=3))

    duties.require_truthful(claim, core.instance_of(claim))


@rule(
    "karpenter.create.matches-offering",
    level=MUST,
    source=sources.TYPE_DRIFT,
    matters="Karpenter marks a node as drifted when its labels match no listed offering, and so its replacement too.",
    fix="Spell types, zones and capacity types the same way in Create as in GetInstanceTypes.",
    applies=since(TYPE_DRIFT),
    needs=[features.LAUNCHES],
    cases=features.BY_CAPACITY_TYPE,
    faults=["zone-alias-in-label"],
)
def test_labels_match_an_offering(case: str, provider: Provider, core: Core) -> None:
    """The labels that Create returns match a listed instance type, and one of its offerings."""
    claim = core.launch(core.menu().cheapest(case, types=3))

    duties.require_an_offering(claim, core.types(), provider.well_known_labels())
