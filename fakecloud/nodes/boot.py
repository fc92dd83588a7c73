"""What a machine's kubelet and the CCM would say of it. This comes from the cloud and the user data alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from fakecloud.cluster.api import Object
from fakecloud.kubelet.node import ARCH, is_forbidden, kubelet_node

UNINITIALIZED = {"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"}
_LABELS_OF = {
    "type": ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"),
    "zone": ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"),
    "region": ("topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"),
}


@dataclass(frozen=True)
class Boot:
    instance: Object
    """This is as the cloud control lists it."""
    registration: Object | None
    """This is the Node that its user data describes, or None if the control cannot read that."""

    @property
    def provider_id(self) -> str:
        """A CCM sets one only if the kubelet has not."""
        return str(self._said("spec").get("providerID") or self.instance["providerID"])

    @property
    def name(self) -> str:
        known = self._said("metadata").get("name") or self.instance.get("nodeName")
        return str(known or self.instance["providerID"].rpartition("/")[2]).lower()

    @property
    def forbidden_labels(self) -> list[str]:
        """A kubelet exits if --node-labels has any of these."""
        return sorted(filter(is_forbidden, self._said("metadata").get("labels") or {}))

    @property
    def hardware_labels(self) -> dict[str, str]:
        """It is empty if the cloud control does not tell the architecture."""
        return {ARCH: self.instance["architecture"]} if self.instance.get("architecture") else {}

    @property
    def cloud_labels(self) -> dict[str, str]:
        return {key: value for field, keys in _LABELS_OF.items() for key in keys if (value := self.instance.get(field))}

    def node(self, version: str, assumed_taints: Sequence[Object] = ()) -> Object:
        """Returns the Node as its kubelet creates it. `assumed_taints` stand in for user data that is not read.

        It has the CCM's labels already. Otherwise a race with whoever else sets them would decide what a test sees.
        """
        spec = self._said("spec")
        status = self._said("status")
        taints = assumed_taints if self.registration is None else spec.get("taints") or []
        return kubelet_node(
            self.name,
            version,
            labels=(self._said("metadata").get("labels") or {}) | self.hardware_labels | self.cloud_labels,
            capacity=(self.instance.get("capacity") or {}) | (status.get("capacity") or {}),
            allocatable=status.get("allocatable"),
            spec={"providerID": spec.get("providerID", ""), "taints": [*taints, UNINITIALIZED]},
        )

    def _said(self, part: str) -> Object:
        return (self.registration or {}).get(part) or {}
