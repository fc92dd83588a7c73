"""The ways to declare a fault."""

import re
from collections.abc import Callable
from typing import TypeVar

from conformance.suites.ccm.reference.context import Part
from conformance.suites.ccm.reference.go import Object
from conformance.suites.ccm.reference.instances import Instances

P = TypeVar("P", bound=type[Part])

FAULTS: dict[str, list[type[Part]]] = {}
"""By name: the parts that take the place of the reference's."""


def name_of(part: type) -> str:
    return "-".join(re.findall("[A-Z][a-z]*", part.__name__)).lower()


def fault(part: P) -> P:
    """The class FirstPageOnly is the fault first-page-only."""
    FAULTS[name_of(part)] = [part]
    return part


def edits_metadata(edit: Callable[[Object], object]) -> None:
    """The function reserved_label is the fault reserved-label: it edits what InstanceMetadata returns."""

    class Edited(Instances):
        def describe(self, instance: Object) -> Object:
            metadata = super().describe(instance)
            edit(metadata)
            return metadata

    FAULTS[edit.__name__.replace("_", "-")] = [Edited]
