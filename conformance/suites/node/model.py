"""A Node as the checks read it, and the names that Kubernetes has fixed."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

Object = dict[str, Any]

UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
_LEAVING = {
    "ToBeDeletedByClusterAutoscaler",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node.kubernetes.io/out-of-service",
}
_TIME_TO_JOIN = timedelta(minutes=15)
"""What the cluster autoscaler allows a new Node."""
_MEBIBYTE = 1 << 20
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def amount(quantity: object) -> Decimal | None:
    from lightkube.utils.quantity import parse_quantity

    try:
        return parse_quantity(str(quantity))
    except (ValueError, ArithmeticError):
        return None


def show_amount(name: str, value: Decimal) -> str:
    """Returns text such as "0.25 cpu" or "1249Mi memory"."""
    if name == "cpu" or value < _MEBIBYTE:
        return f"{value.normalize():f} {name}"
    return f"{round(value / _MEBIBYTE, 2).normalize():f}Mi {name}"


def age(timestamp: str) -> timedelta:
    return datetime.now(UTC) - datetime.fromisoformat(timestamp)


@dataclass(frozen=True)
class Taint:
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}{self.value and '='}{self.value}:{self.effect}"

    @classmethod
    def of(cls, taint: Object) -> "Taint":
        return cls(*(str(taint.get(field) or "") for field in ("key", "value", "effect")))

    @classmethod
    def parse(cls, text: str) -> "Taint":
        pair, _, effect = text.strip().rpartition(":")
        if not pair or effect not in _EFFECTS:
            raise ValueError(f"{text!r} should be key=value:Effect or key:Effect, with one of {', '.join(_EFFECTS)}")
        return cls(*pair.partition("=")[::2], effect)


class Node:
    def __init__(self, manifest: Object) -> None:
        metadata = manifest["metadata"]
        self.spec = manifest["spec"]
        self.status = manifest.get("status") or {}
        self.manifest = manifest
        self.name: str = metadata["name"]
        self.uid: str = metadata["uid"]
        self.labels: dict[str, str] = metadata.get("labels") or {}
        self.annotations: dict[str, str] = metadata.get("annotations") or {}
        self.provider_id: str = self.spec.get("providerID", "")
        self.taints = [Taint.of(each) for each in self.spec.get("taints") or []]
        self.addresses: list[Object] = self.status.get("addresses") or []

    def __str__(self) -> str:
        return f"Node {self.name}, {self.readiness}, taints: {self.show_taints()}"

    @property
    def provider(self) -> str:
        return self.provider_id.partition(":")[0]

    @property
    def uninitialized(self) -> bool:
        return any(each.key == UNINITIALIZED for each in self.taints)

    @property
    def readiness(self) -> str:
        found = next((each for each in self.status.get("conditions") or [] if each["type"] == "Ready"), None)
        if found is None:
            return "no Ready condition"
        why = found["status"] != "True" and (found.get("message") or found.get("reason"))
        return f"Ready={found['status']}" + (f" ({why})" if why else "")

    @property
    def ready(self) -> bool:
        return self.readiness == "Ready=True"

    @property
    def in_transit(self) -> bool:
        """Whether it is still joining, or has been switched off on purpose. One that fell silent is neither."""
        if not self.ready and any(each.key in _LEAVING for each in self.taints):
            return True
        unfinished = self.uninitialized or not (self.ready or self.readiness.startswith("Ready=Unknown"))
        return unfinished and age(self.manifest["metadata"]["creationTimestamp"]) < _TIME_TO_JOIN

    def show_taints(self) -> str:
        """Leaves out the taints that the control plane sets from conditions."""
        return ", ".join(str(each) for each in self.taints if not each.key.startswith("node.kubernetes.io/")) or "none"

    def show_addresses(self) -> str:
        return ", ".join(f"{each['type']} {each['address']}" for each in self.addresses) or "no addresses"

    def show_label(self, key: str) -> str:
        return f"{key}={self.labels[key]}" if key in self.labels else f"no {key}"

    def amounts(self, part: str) -> dict[str, Decimal]:
        """Returns the Node's capacity or allocatable."""
        return {name: amount(value) or Decimal(0) for name, value in (self.status.get(part) or {}).items()}
