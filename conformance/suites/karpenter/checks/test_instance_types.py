"""What each instance type must say about itself."""

from collections import Counter
from collections.abc import Sequence

from conformance.core.findings import require, require_none
from conformance.core.release import since
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.text import count, some
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import Provider
from conformance.suites.karpenter.contract.generation import DYNAMIC_RESOURCES
from conformance.suites.karpenter.contract.instance_types import InstanceType, InstanceTypes, Offering, show
from conformance.suites.karpenter.contract.requirements import ARCH, CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, OS, ZONE
from conformance.suites.karpenter.core.launches import Core


@rule(
    "karpenter.instance-types.non-empty",
    level=MUST,
    source=sources.PROVISIONER,
    matters="Karpenter skips a NodePool that has no instance types, and panics on a nil one.",
    fix="Return the types that the NodeClass allows. Where some are filtered out, append to an empty slice.",
    faults=["returns-no-types", "returns-a-nil-type"],
)
def test_a_ready_node_class_has_types(core: Core) -> None:
    """GetInstanceTypes returns instance types for a ready NodeClass, and none of them is nil."""
    types = core.await_types()

    require(not types.nils, "GetInstanceTypes returned a nil *InstanceType", expected="no nil entry", got=str(types))


@rule(
    "karpenter.instance-types.names-unique",
    level=MUST,
    source=sources.TYPE_DRIFT,
    matters="Karpenter takes the first type of a name, so a node on a later one's offering is mispriced or drifted.",
    fix="Return one InstanceType for each name, with an offering for each zone and capacity type.",
    faults=["one-type-per-zone"],
)
def test_no_name_repeats(types: InstanceTypes) -> None:
    """No two InstanceTypes that GetInstanceTypes returns have the same Name."""
    names = Counter(each.name for each in types)

    repeated = {name: f"listed {times} times" for name, times in names.items() if times > 1}

    require_none(repeated, "name", "listed more than once", expected="each name once")


@rule(
    "karpenter.instance-types.name-matches-label",
    level=MUST,
    source=sources.interface("InstanceType.Name"),
    matters="Claims ask for types by Name and selectors match the label, so a difference leaves pods pending.",
    fix="Build the requirement from Name: NewRequirement(corev1.LabelInstanceTypeStable, In, name).",
    faults=["display-name-in-label", "blank-type-name"],
)
def test_name_is_the_instance_type_label(types: InstanceTypes) -> None:
    """An InstanceType's Name is not empty, and its instance-type requirement is In [Name]."""
    require(all(types.names), "a type has an empty Name", expected="a name for each", got=f'"" among {types}')

    wrong = {
        each.name: str(requirement or "no such requirement")
        for each in types
        if not (requirement := each.requirements.get(INSTANCE_TYPE)) or requirement.only != each.name
    }

    require_none(wrong, "type", "whose Name and label differ", expected=f"{INSTANCE_TYPE} In [Name]")


@rule(
    "karpenter.instance-types.core-labels-defined",
    level=MUST,
    source=sources.interface("InstanceType.Requirements"),
    matters="An absent key matches anything, so pods land on the wrong architecture or OS, or do not spread.",
    fix="Add a requirement for each key. Where no value applies, use DoesNotExist.",
    faults=["no-arch", "no-zone-requirement"],
)
def test_core_labels_are_defined(types: InstanceTypes) -> None:
    """Every InstanceType has requirements for arch, os, capacity type and zone.

    The zone is needed only by a type with an available offering in a zone. An empty In counts as defined.
    """

    def undefined(each: InstanceType) -> list[str]:
        zoned = any(offering.available and offering.zone for offering in each.offerings)
        wanted = (ARCH, OS, CAPACITY_TYPE, ZONE) if zoned else (ARCH, OS, CAPACITY_TYPE)
        return [key for key in wanted if key not in each.requirements]

    missing = {each.name: f"no {', '.join(keys)}" for each in types if (keys := undefined(each))}

    keys = sorted({key for each in types for key in undefined(each)})
    expected = "requirements for arch, os, capacity type and zone"
    require_none(missing, "type", f"without a core label: {some(keys)}", expected=expected)


@rule(
    "karpenter.instance-types.well-known-defined",
    level=SHOULD,
    source=sources.interface("InstanceType.Requirements"),
    matters="An absent key matches anything: a pod that selects on it gets a node without the label, and pends.",
    fix="Add a requirement for each key in WellKnownLabels. Where no value applies, use DoesNotExist.",
    faults=["no-region"],
)
def test_well_known_labels_are_defined(provider: Provider, types: InstanceTypes) -> None:
    """Every InstanceType has a requirement for each key in WellKnownLabels.

    Instance type, arch, os, capacity type and zone are left to other rules, and the NodePool's label is not needed. The
    doc comment says "must", but Karpenter's own kwok provider leaves some out, so this only warns.
    """
    wanted = provider.well_known_labels() - {NODE_POOL, INSTANCE_TYPE, ARCH, OS, CAPACITY_TYPE, ZONE}

    absent = {key: [each.name for each in types if key not in each.requirements] for key in sorted(wanted)}

    missing = {
        key: f"absent from {count(len(names), 'type')} ({some(names, 1)})" for key, names in absent.items() if names
    }
    require_none(missing, "well-known label", "left undefined", expected="a requirement for each, even if empty")


def _missing(types: InstanceTypes, *resources: str) -> dict[str, str]:
    """An offering's override may supply what the type leaves out."""

    def absent(each: InstanceType) -> list[str]:
        capacities = [each.capacity_with(offering) for offering in (None, *each.offerings)]
        return [name for name in resources if all(capacity.get(name, 0) <= 0 for capacity in capacities)]

    return {each.name: f"no {', '.join(names)}" for each in types if (names := absent(each))}


@rule(
    "karpenter.instance-types.capacity-declared",
    level=MUST,
    source=sources.FITS,
    matters="Karpenter reads an absent resource as zero, so no pod fits on the type.",
    fix="Set cpu, memory and pods in Capacity. The kubelet's default for pods is 110.",
    faults=["no-pod-capacity"],
)
def test_capacity_is_declared(types: InstanceTypes) -> None:
    """Every InstanceType's Capacity has cpu, memory and pods."""
    missing = _missing(types, "cpu", "memory", "pods")

    require_none(missing, "type", "with an incomplete Capacity", expected="cpu, memory and pods above zero")


@rule(
    "karpenter.instance-types.storage-declared",
    level=SHOULD,
    source=sources.FITS,
    matters="Pods that request ephemeral-storage never fit on a type that declares none.",
    fix="Set ephemeral-storage in Capacity, from the size of the root disk.",
    faults=["no-storage-capacity"],
)
def test_storage_is_declared(types: InstanceTypes) -> None:
    """Every InstanceType's Capacity has ephemeral-storage."""
    missing = _missing(types, "ephemeral-storage")

    require_none(missing, "type", "without ephemeral storage", expected="ephemeral-storage above zero")


@rule(
    "karpenter.instance-types.overhead-present",
    level=MUST,
    source=sources.interface("InstanceType.computeAllocatable"),
    matters="Karpenter dereferences Overhead to compute Allocatable, so the controller panics.",
    fix="Set Overhead, if only to &cloudprovider.InstanceTypeOverhead{}.",
    faults=["nil-overhead"],
)
def test_overhead_is_present(types: InstanceTypes) -> None:
    """No InstanceType's Overhead is nil."""
    absent = {each.name: "Overhead is nil" for each in types if each.overhead is None}

    require_none(absent, "type", "with a nil Overhead", expected="an InstanceTypeOverhead, which may be empty")


@rule(
    "karpenter.instance-types.overhead-parts",
    level=SHOULD,
    source=sources.interface("InstanceTypeOverhead"),
    matters="A negative reserve promises pods more than the node has, so they fail to schedule on it.",
    fix="Look for a subtraction in the wrong order, or an overflow. A part may be left empty.",
    faults=["negative-reserve"],
)
def test_overhead_is_not_negative(types: InstanceTypes) -> None:
    """An InstanceType's KubeReserved, SystemReserved and EvictionThreshold hold nothing negative."""
    negative = {
        each.name: f"{part} has {name} {show(amount)}"
        for each in types
        for part, amounts in (each.overhead or {}).items()
        for name, amount in amounts.items()
        if amount < 0
    }

    require_none(negative, "type", "with a negative overhead", expected="zero or more")


@rule(
    "karpenter.instance-types.allocatable-non-negative",
    level=SHOULD,
    source=sources.FITS,
    matters="One negative value in Allocatable makes Karpenter treat the whole type as unusable.",
    fix="Check the units of Capacity and Overhead, and scale reserves down for the smallest types.",
    faults=["overhead-in-wrong-unit"],
)
def test_overhead_is_within_capacity(types: InstanceTypes) -> None:
    """An InstanceType's Overhead is within its Capacity, with each available offering's overrides applied."""

    def in_use(each: InstanceType) -> Sequence[Offering | None]:
        return [offering for offering in each.offerings if offering.available] or (None,)

    negative = {
        each.name: f"{name} {show(amount)} is left of {show(each.capacity_with(offering).get(name, amount))}"
        for each in types
        for offering in in_use(each)
        for name, amount in each.allocatable(offering).items()
        if amount < 0
    }

    require_none(negative, "type", "with more overhead than capacity", expected="Allocatable of zero or more")


@rule(
    "karpenter.instance-types.dra-templates",
    level=MUST,
    source=sources.SLICE_TEMPLATE,
    matters="Karpenter silently ignores the devices of a template that has both, so pods that claim them stay pending.",
    fix="Put SharedCounters in a template of their own, in the same pool.",
    applies=since(DYNAMIC_RESOURCES),
    when=[features.DRA_TEMPLATES],
    faults=["devices-with-counters"],
)
def test_no_template_mixes_devices_and_counters(types: InstanceTypes) -> None:
    """No ResourceSliceTemplate of an InstanceType has both Devices and SharedCounters."""
    mixed = {
        each.name: f"{template.driver} has {count(template.devices, 'device')} beside its counters"
        for each in types
        for template in each.slice_templates
        if template.devices and template.counter_sets
    }

    require_none(mixed, "type", "with a template that has both", expected="Devices or SharedCounters in a template")
