"""What a provider may not have, and what its target must supply, for the conditions of `@rule`."""

from collections.abc import Callable

from conformance.core.conditions import Feature, Need
from conformance.core.findings import Needs, given, require
from conformance.core.rule import Control
from conformance.suites.karpenter.contract import requirements
from conformance.suites.karpenter.contract.generation import V1
from conformance.suites.karpenter.contract.instance_types import Offering
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.target import KarpenterTable
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features
from conformance.world.clusters import NODE_CHANGES

# The provider tells core of these through its interface, so the target has no say.


def _told(name: str, meaning: str, probe: Callable[[KarpenterWorld], object]) -> Feature:
    return Feature(f"karpenter.{name}", meaning, probe=lambda world: bool(probe(world)), live=True, waivable=False)


def _offerings(world: KarpenterWorld) -> list[Offering]:
    """A provider that lists no offering at all has not said which kinds it lacks."""
    types = Core(world).types()
    with given("an offering"):
        require(offerings := [offering for _, offering in types.offerings()], f"none of {types} has one")
    return offerings


def _capacity_types(world: KarpenterWorld) -> set[str]:
    return {each.capacity_type for each in _offerings(world)}


def _zones(world: KarpenterWorld) -> set[str]:
    return {each.zone for each in _offerings(world)} - {""}


ON_DEMAND = _told(
    "on-demand",
    "GetInstanceTypes offers capacity that is neither spot nor reserved",
    lambda world: _capacity_types(world) - {requirements.SPOT, requirements.RESERVED},
)
SPOT = _told("spot", "GetInstanceTypes offers spot capacity", lambda world: requirements.SPOT in _capacity_types(world))
ZONES = _told("zones", "the offerings name a zone", _zones)
SEVERAL_ZONES = _told("several-zones", "the offerings name several zones", lambda world: len(_zones(world)) > 1)
DRA_TEMPLATES = _told(
    "dra-templates",
    "an instance type has a ResourceSliceTemplate",
    lambda world: any(each.slice_templates for each in Core(world).types()),
)
REPAIR_POLICIES = _told("repair-policies", "RepairPolicies returns any", lambda world: world.provider.repair_policies())
READY_CONDITION = _told(
    "ready-condition",
    "the NodeClass has a Ready condition, as it must from 1.0",
    lambda world: world.provider.release >= V1 or world.node_class.has_ready_condition(),
)

BY_CAPACITY_TYPE = {requirements.ON_DEMAND: [ON_DEMAND], requirements.SPOT: [SPOT]}
"""The cases of a rule that is checked on each capacity type."""


def _lists_reservations(world: KarpenterWorld) -> bool:
    return requirements.RESERVED in _capacity_types(world)


def _may_offer_reservations(world: KarpenterWorld) -> bool:
    """An unset ReservationIDLabel says no, unless a reservation that we can still make would show it to be a slip."""
    untried = world.check.cloud.offers(Control.RESERVE) and not world.check.cloud.disturbed
    return bool(untried or world.provider.reservation_id_label() or _lists_reservations(world))


RESERVED = Feature(
    "karpenter.reserved", "the provider offers reserved capacity", probe=_may_offer_reservations, live=True
)

REBOOTS = _told(
    "reboots",
    "the provider has Reboot, and that does not return NodeRebootNotImplementedError",
    lambda world: world.provider.serves("Reboot") and world.provider.reboots,
)
SERVES_REBOOT = _told("serves-reboot", "the provider has Reboot", lambda world: world.provider.serves("Reboot"))

# A provider is taken to do these. One that does not looks like one that is broken, so only its target can say so.


FETCHED_TYPES = Feature.usual("karpenter.fetched-types", "the provider gets its instance types from the cloud's API")
PAGED_TYPES = Feature.usual("karpenter.paged-types", "the provider reads its instance types from a list that has pages")
READINESS_CHECK = Feature.usual(
    "karpenter.readiness-check", "Create refuses to launch while the NodeClass is not ready"
)
CREATE_ERRORS = Feature.usual("karpenter.create-errors", "Create reports an error of the cloud's API as a CreateError")
KUBELET_PROVIDER_ID = Feature.usual("karpenter.kubelet-provider-id", "the user data gives the kubelet its provider ID")
QUICK_COLLECTOR = Feature.usual(
    "karpenter.quick-collector", "an instance that no claim has is ended within timeouts.terminate"
)


def not_shown(feature: Feature, seen: str) -> Needs:
    """Returns what a check raises if it has found nothing to judge."""
    return Needs(feature.key, why=f'{seen}. If that is by design, add "{feature.name}" to {feature.table}.without')


# What a cloud must have, with the control that acts on it.

SHORTAGE_ERRORS = Feature(
    "cloud.shortage-errors",
    "the cloud has several errors for a shortage",
    declared=lambda target: len(target.cloud.backend.shortages) > 1,
    waivable=False,
    alternative=True,
)
API_ERRORS = (cloud_features.API, Control.FAULTS)
SMALL_PAGES = (cloud_features.API, cloud_features.PAGES, Control.PAGE_SIZE)
SLOW_TERMINATION = (cloud_features.SLOW_TERMINATION, Control.HOLD_TERMINATION, Control.INSTANCES)

LAUNCHES = Need(
    NODE_CHANGES.name,
    NODE_CHANGES.remedy,
    lambda world: world.target.cloud.backend.disposable or NODE_CHANGES.met(world),
)
"""A rule that calls Create needs this. Only in our own fake is an instance sure not to become a Node."""
SELLING_OUT = (LAUNCHES, Control.SOLD_OUT, Control.INSTANCES)
OUR_CLOUD = Need(
    "a built-in cloud or a dialect",
    "Name one as cloud.tier. A second NodeClass may leave things that we cannot clean up elsewhere.",
    lambda world: world.target.cloud.backend.disposable,
)
DRIFT_PATCH = Need(
    "karpenter.drift_patch",
    "Name a file with a `spec` that, merged into the NodeClass, makes its nodes drift.",
    lambda world: world.target.table(KarpenterTable).drift_patch,
)
NOT_READY_PATCH = Need(
    "karpenter.not_ready_patch",
    "Name a file with a `spec` that leads to Ready=False. It is needed if a controller corrects the status that we "
    "write.",
    lambda world: world.target.table(KarpenterTable).not_ready_patch,
)
UNAVAILABLE_TTL = Need(
    "karpenter.unavailable_ttl",
    'Say how long the provider remembers a shortage, such as "3m".',
    lambda world: world.target.table(KarpenterTable).unavailable_ttl is not None,
)
A_RESERVATION = Need(
    Control.RESERVE,
    "Or have your cloud hold a reservation already.",
    lambda world: world.check.cloud.offers(Control.RESERVE) or _lists_reservations(world),
)
