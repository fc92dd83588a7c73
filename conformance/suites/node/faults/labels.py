"""Faults in a Node's labels."""

from conformance.suites.node.faults.base import fault, without
from conformance.suites.node.reference.agent import Agent
from conformance.suites.node.reference.ccm import Ccm


@fault
class NoHostnameLabel(Agent):
    def labels(self) -> dict[str, str]:
        return without(super().labels(), "/hostname")


@fault
class ArchAsUname(Agent):
    def platform_labels(self) -> dict[str, str]:
        return super().platform_labels() | {"kubernetes.io/arch": "x86_64"}


@fault
class NoOsLabel(Agent):
    def platform_labels(self) -> dict[str, str]:
        return without(super().platform_labels(), "/os")


@fault
class BetaArchDiffers(Agent):
    def default_labels(self) -> dict[str, str]:
        return super().default_labels() | {"beta.kubernetes.io/arch": "x86_64"}


@fault
class DropsConfiguredLabels(Agent):
    def labels(self) -> dict[str, str]:
        return self.default_labels()


@fault
class DefaultLabelsWin(Agent):
    def labels(self) -> dict[str, str]:
        return super().labels() | self.default_labels()


@fault
class ClaimsARole(Agent):
    def default_labels(self) -> dict[str, str]:
        return super().default_labels() | {"node-role.kubernetes.io/worker": ""}


@fault
class LabelsSetOnce(Agent):
    def kept_labels(self) -> dict[str, str]:
        return {}


@fault
class CcmSetsNoZone(Ccm):
    def labels(self, instance_type: str, zone: str) -> dict[str, str]:
        return without(super().labels(instance_type, zone), "/zone")
