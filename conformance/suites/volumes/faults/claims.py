"""Faults of the controller that makes the PVCs."""

from conformance.suites.volumes.faults.base import fault
from conformance.suites.volumes.faults.stand_ins import Claims, claim_name, claim_path
from conformance.suites.volumes.reference.reconciler import Object

_SEEN: set[str] = set()


def _path(claim: Object) -> str:
    return claim_path(claim["metadata"]["namespace"], claim["metadata"]["name"])


@fault
class FirstVolumeOnly(Claims):
    def volumes(self, pod: Object) -> list[Object]:
        return super().volumes(pod)[:1]


@fault
class OwnerNotController(Claims):
    def owners(self, pod: Object) -> list[Object]:
        return [each | {"controller": False} for each in super().owners(pod)]


@fault
class ClaimWithoutOwner(Claims):
    def owners(self, pod: Object) -> list[Object]:
        return []


@fault
class TemplateDropsLabels(Claims):
    def copy(self, template: Object) -> Object:
        return super().copy(template | {"metadata": template.get("metadata", {}) | {"labels": None}})


@fault
class TemplateDropsAnnotations(Claims):
    def copy(self, template: Object) -> Object:
        return super().copy(template | {"metadata": template.get("metadata", {}) | {"annotations": None}})


@fault
class TemplatePicksFields(Claims):
    def copy(self, template: Object) -> Object:
        common = {key: template["spec"][key] for key in ("accessModes", "resources", "storageClassName")}
        return super().copy(template | {"spec": common})


@fault
class CreatesClaimOnce(Claims):
    def create(self, pod: Object, volume: Object) -> None:
        if claim_name(pod, volume) not in _SEEN:
            super().create(pod, volume)
            _SEEN.add(claim_name(pod, volume))


@fault
class AdoptsUnownedClaim(Claims):
    def name_is_taken(self, pod: Object, claim: Object) -> None:
        if not claim["metadata"].get("ownerReferences"):
            self.call("PATCH", _path(claim), {"metadata": {"ownerReferences": self.owners(pod)}})


@fault
class ReplacesForeignClaim(Claims):
    def name_is_taken(self, pod: Object, claim: Object) -> None:
        self.call("DELETE", _path(claim))


@fault
class GivesUpOnTakenName(Claims):
    def name_is_taken(self, pod: Object, claim: Object) -> None:
        _SEEN.add(pod["metadata"]["uid"])

    def volumes(self, pod: Object) -> list[Object]:
        return [] if pod["metadata"]["uid"] in _SEEN else super().volumes(pod)
