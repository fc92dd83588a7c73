"""How much of a machine its kubelet leaves to pods."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from lightkube.utils.quantity import parse_quantity


@dataclass(frozen=True)
class Room:
    """Each is a kubelet's setting. One that the user data leaves to the image is None, and keeps nothing back."""

    max_pods: int | None = None
    kube_reserved: Mapping[str, str] | None = None
    system_reserved: Mapping[str, str] | None = None
    eviction_hard: Mapping[str, str] | None = None

    def status(self, capacity: Mapping[str, str]) -> dict[str, Any]:
        """Returns those parts of a Node's status that these settings change."""
        threshold = {"memory": (self.eviction_hard or {}).get("memory.available", "0")}
        kept = (self.kube_reserved or {}, self.system_reserved or {}, threshold)
        allocatable = {}
        for name, text in capacity.items():
            whole = _amount(text, Decimal(0))
            if back := sum(_amount(each.get(name, "0"), whole) for each in kept):
                left = max(whole - back, Decimal(0))
                allocatable[name] = f"{int(left * 1000)}m" if name == "cpu" else str(int(left))
        parts = {"capacity": {"pods": str(self.max_pods)} if self.max_pods else {}, "allocatable": allocatable}
        return {name: part for name, part in parts.items() if part}


def _amount(value: object, whole: Decimal) -> Decimal:
    text = str(value)
    return whole * Decimal(text[:-1]) / 100 if text.endswith("%") else parse_quantity(text) or Decimal(0)
