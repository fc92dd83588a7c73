"""Faults in a Node's status and its Lease."""

from conformance.suites.node.faults.base import fault, without
from conformance.suites.node.reference.agent import MEBIBYTES, Agent, Object


@fault
class NeverReady(Agent):
    def status(self, node: Object) -> Object:
        return super().status(node) | {"conditions": [{"type": "Ready", "status": "False", "reason": "NoNetwork"}]}


@fault
class ReadyOnlyOnce(Agent):
    def update(self, node: Object) -> None:
        if not node["status"].get("conditions"):
            super().update(node)


@fault
class NoPodCapacity(Agent):
    def status(self, node: Object) -> Object:
        status = super().status(node)
        return status | {part: without(status[part], "pods") for part in ("capacity", "allocatable")}


@fault
class ReservesNothing(Agent):
    def status(self, node: Object) -> Object:
        status = super().status(node)
        return status | {"allocatable": status["allocatable"] | {"memory": f"{MEBIBYTES}Mi"}}


@fault
class AllocatableAboveCapacity(Agent):
    def status(self, node: Object) -> Object:
        status = super().status(node)
        return status | {"allocatable": status["allocatable"] | {"pods": "250"}}


@fault
class NoLease(Agent):
    def renew_lease(self, node: Object) -> None:
        pass


@fault
class UnownedLease(Agent):
    def lease(self, node: Object) -> Object:
        return super().lease(node) | {"metadata": {"name": self.name}}


@fault
class LeaseNeverRenewed(Agent):
    renewed = False

    def renew_lease(self, node: Object) -> None:
        if not self.renewed:
            super().renew_lease(node)
        self.renewed = True
