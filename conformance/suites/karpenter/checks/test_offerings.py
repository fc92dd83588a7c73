"""What each offering must say about itself."""

import math
from collections import Counter

from conformance.cloud.client import Cloud
from conformance.core.findings import Needs, require, require_none
from conformance.core.release import since
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.text import count
from conformance.core.waiting import Deadlines, attempts
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND, Provider
from conformance.suites.karpenter.contract.generation import OFFERING_REQUIREMENTS, RESERVATIONS
from conformance.suites.karpenter.contract.instance_types import InstanceTypes, Offering
from conformance.suites.karpenter.contract.requirements import CAPACITY_TYPE, ZONE, conflicts
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.world import KarpenterWorld


@rule(
    "karpenter.offerings.unique",
    level=MUST,
    source=sources.interface("InstanceType.Offerings"),
    matters="With two prices for one offering, launches and consolidation can each use a different one.",
    fix="Emit one offering for each zone and capacity type. If only the warm case fails, copy cached types before use.",
    cases={"cold": [CLOUD_COMMAND], "warm": []},
    faults=["offering-per-subnet", "appends-to-cached-offerings"],
)
def test_offerings_are_unique(case: str, provider: Provider, core: Core) -> None:
    """No two Offerings of an InstanceType have equal requirements and overrides, with a cold cache or a warm one."""
    if case == "cold":
        provider.empty_caches()
    else:
        core.types()
        core.types()

    repeated: dict[str, str] = {}
    for each in core.types():
        times = Counter(offering.identity for offering in each.offerings)
        repeated |= {
            f"{each.name}, {offering}": f"listed {times[offering.identity]} times"
            for offering in each.offerings
            if times[offering.identity] > 1
        }

    require_none(repeated, "offering", "listed more than once", expected="each offering of a type once")


@rule(
    "karpenter.offerings.required-keys",
    level=MUST,
    source=sources.interface("Offering"),
    matters="Karpenter finds a running node's price by zone and capacity type. Without them it cannot consolidate it.",
    fix='Give every offering both requirements. A cloud without zones can use the zone "".',
    faults=["offering-without-zone", "nil-offering"],
)
def test_offerings_have_zone_and_capacity_type(types: InstanceTypes) -> None:
    """Every Offering has a zone and a capacity-type requirement, and no Offering is nil."""
    nils = {each.name: count(each.nil_offerings, "nil *Offering") for each in types if each.nil_offerings}
    missing = {
        each.name: f"an offering has no {key}"
        for each, offering in types.offerings()
        for key in (ZONE, CAPACITY_TYPE)
        if key not in offering.requirements
    }

    require_none(nils, "type", "with a nil offering", expected="no nil entry")
    require_none(missing, "type", "with an incomplete offering", expected=f"{ZONE} and {CAPACITY_TYPE} on each")


@rule(
    "karpenter.offerings.single-valued",
    level=SHOULD,
    source=sources.interface("Offering.Zone"),
    matters="Zone() and CapacityType() pick one of the values at random, so price lookups miss now and then.",
    fix="Emit a separate offering for each zone and capacity type.",
    applies=since(OFFERING_REQUIREMENTS),
    faults=["offering-in-two-zones"],
)
def test_zone_and_capacity_type_have_one_value(types: InstanceTypes) -> None:
    """Each Offering's requirements name exactly one zone and one capacity type.

    A zone of DoesNotExist passes: it always reads as "".
    """
    ambiguous = {
        each.name: f"{key} {requirement}"
        for each, offering in types.offerings()
        for key, requirement in offering.requirements.items()
        if key in (ZONE, CAPACITY_TYPE)
        and requirement.only is None
        and (key, requirement.operator) != (ZONE, "DoesNotExist")
    }

    require_none(ambiguous, "type", "with an ambiguous offering", expected="In, with one value")


@rule(
    "karpenter.offerings.keys-well-known",
    level=SHOULD,
    source=sources.interface("Offerings.HasCompatible"),
    matters="An offering with an unregistered key matches only when a NodePool or a pod names that key, so it is "
    "otherwise never used.",
    fix="Insert the key into karpv1.WellKnownLabels in an init function.",
    applies=since(OFFERING_REQUIREMENTS),
    faults=["private-offering-key"],
)
def test_offering_keys_are_well_known(provider: Provider, types: InstanceTypes) -> None:
    """Every label that an Offering requires is registered in WellKnownLabels."""
    well_known = provider.well_known_labels()

    private = {
        key: f"{requirement} on {each.name}, {offering}"
        for each, offering in types.offerings()
        for key, requirement in offering.requirements.items()
        if key not in well_known and not requirement.allows_absence
    }

    require_none(private, "offering key", "not in WellKnownLabels", expected="every key to be registered")


@rule(
    "karpenter.offerings.within-type",
    level=SHOULD,
    source=sources.COMPATIBLE,
    matters="Karpenter filters by the type's requirements first, so a pod that needs this offering never gets it.",
    fix="Derive the type's zone and capacity-type requirements from its available offerings.",
    faults=["offering-outside-type"],
)
def test_available_offerings_fit_their_type(types: InstanceTypes) -> None:
    """The requirements of every available Offering are compatible with those of its InstanceType."""
    outside = {
        f"{each.name}, {offering}": f"the type has {keys[0]} {each.requirements[keys[0]]}"
        for each, offering in types.offerings()
        if offering.available and (keys := conflicts(each.requirements, offering.requirements))
    }

    require_none(outside, "offering", "that its type rules out", expected="the type's requirements to allow it")


@rule(
    "karpenter.offerings.price-sane",
    level=SHOULD,
    source=sources.interface("InstanceTypes.OrderByPrice"),
    matters="Karpenter launches and consolidates by price, so it never finds a cheaper replacement.",
    fix="Mark an offering with no known price as unavailable. With no price list, derive one from cpu and memory.",
    faults=["nan-price", "everything-free"],
)
def test_prices_can_be_compared(types: InstanceTypes) -> None:
    """Available Offerings have prices that are finite, not negative, and not all zero."""
    prices = {f"{each.name}, {offering}": offering.price for each, offering in types.offerings() if offering.available}
    if not prices:
        raise Needs(why="no offering is available, so there is no price to judge")

    odd = {name: f"Price is {price}" for name, price in prices.items() if not (math.isfinite(price) and price >= 0)}

    require_none(odd, "offering", "with an unusable price", expected="a finite price of zero or more")
    message = "every price is zero"
    require(any(prices.values()), message, expected="prices that rank the types", got=f"{len(prices)} zeros")


@rule(
    "karpenter.offerings.reserved-identified",
    level=MUST,
    source=sources.RESERVATIONS,
    matters="Karpenter counts a reservation's use by its id. Without one it overbooks, or panics.",
    fix="Set cloudprovider.ReservationIDLabel at start, and give each reserved offering one value for that label.",
    applies=since(RESERVATIONS),
    when=[features.RESERVED],
    needs=[features.A_RESERVATION],
    may_need=[features.RESERVED, CLOUD_COMMAND],
    faults=["reservation-without-id", "negative-reservation-capacity"],
)
def test_reserved_offerings_are_identified(
    world: KarpenterWorld, provider: Provider, core: Core, cloud: Cloud, deadlines: Deadlines
) -> None:
    """A reserved Offering has one reservation id, and a ReservationCapacity of zero or more.

    If none is listed, a reservation is made in the cloud. A provider that then lists none, and has no
    ReservationIDLabel, does not offer them.
    """

    def reserved() -> dict[str, Offering]:
        offered = core.types().offerings()
        return {f"{each.name}, {offering}": offering for each, offering in offered if offering.reserved}

    label = provider.reservation_id_label()
    found = reserved()
    if not found:
        choice = core.menu().one_offering()
        cloud.reserve(choice.types[0], choice.zone, count=2)
        provider.empty_caches()
        found = next(filter(None, (reserved() for _ in attempts(deadlines.converge))), {})
    if not found:
        world.require(features.RESERVED)
        raise features.not_shown(features.RESERVED, "ReservationIDLabel is set, but our reservation was not listed")

    def problem(offering: Offering) -> str:
        if not label:
            return "cloudprovider.ReservationIDLabel is not set"
        if label not in offering.requirements or not offering.requirements[label].only:
            return f"{label} {offering.requirements.get(label, 'is absent')}"
        return ""

    invalid = {name: problem(offering) for name, offering in found.items() if problem(offering)}
    require_none(invalid, "reserved offering", "with no single reservation id", expected="one id for each")
    left = {name: each.reservation_capacity for name, each in found.items()}
    negative = {name: f"ReservationCapacity is {number}" for name, number in left.items() if number < 0}
    require_none(negative, "reserved offering", "with a negative capacity", expected="zero or more")
