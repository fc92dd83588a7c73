"""Faults of the controller that holds a PVC while it is in use."""

from conformance.suites.volumes.faults.base import fault
from conformance.suites.volumes.faults.stand_ins import Protection
from conformance.suites.volumes.reference.reconciler import Object


@fault
class ProtectsNamedClaimsOnly(Protection):
    def lives(self, pod: Object) -> bool:
        return False


@fault
class ReleasesTerminatingPods(Protection):
    def lives(self, pod: Object) -> bool:
        return "deletionTimestamp" not in pod["metadata"]


@fault
class AwaitsPodRemoval(Protection):
    def lives(self, pod: Object) -> bool:
        return True


@fault
class HoldsBoundClaims(Protection):
    def in_use(self, claim: Object, scheduled: list[Object]) -> bool:
        return bool(claim["status"].get("phase") == "Bound")
