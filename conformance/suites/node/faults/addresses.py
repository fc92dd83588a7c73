"""Faults in a Node's addresses."""

from conformance.suites.node.faults.base import fault, without
from conformance.suites.node.reference.agent import Agent, Object


@fault
class NoIpAnnotation(Agent):
    def annotations(self) -> dict[str, str]:
        return without(super().annotations(), "provided-node-ip")


@fault
class ReportsAnotherIp(Agent):
    def addresses(self, node: Object) -> list[Object]:
        return [{"type": "InternalIP", "address": "172.17.0.1"}]


@fault
class ReportsNoIp(Agent):
    def addresses(self, node: Object) -> list[Object]:
        return [each for each in super().addresses(node) if each["type"] != "InternalIP"]


@fault
class OverwritesAddresses(Agent):
    def addresses(self, node: Object) -> list[Object]:
        return super().addresses({"status": {}})
