"""NodeClaims and their Nodes in the API server, kept as core keeps them. Providers read them there."""

from dataclasses import dataclass

from conformance.core.findings import Blocked
from conformance.suites.karpenter.choice import REQUESTS, Choice
from conformance.suites.karpenter.client import provider_id
from conformance.suites.karpenter.requirements import CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, ZONE
from conformance.suites.karpenter.world import KarpenterWorld
from fakecloud.cluster.api import ApiError, Object, reference

_FINALIZER = "karpenter.sh/termination"
_CONFLICT = 409


@dataclass
class Claim:
    choice: Choice
    stored: Object
    id: str = ""
    """The provider ID, once Create has given one."""
    launched: bool = False
    released: bool = False
    """Whether the provider has said that its instance is gone."""

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.stored["metadata"]["labels"])


class Claims:
    def __init__(self, world: KarpenterWorld) -> None:
        self._world = world
        self._api = world.site.cluster.api
        node_class = world.node_class.reference
        self.pool_labels = {
            NODE_POOL: world.pool["metadata"]["name"],
            f"{node_class['group']}/{node_class['kind'].lower()}": node_class["name"],
        }

    def new(self, choice: Choice) -> Claim:
        pool = self._world.pool
        wanted = {INSTANCE_TYPE: list(choice.types), CAPACITY_TYPE: [choice.capacity_type], ZONE: [choice.zone]}
        wanted |= {key: [value] for key, value in self.pool_labels.items()}
        owner = {key: pool[key] for key in ("apiVersion", "kind")} | {
            key: pool["metadata"][key] for key in ("name", "uid")
        }
        manifest = {
            "apiVersion": pool["apiVersion"],
            "kind": "NodeClaim",
            "metadata": {
                "generateName": f"{pool['metadata']['name']}-",
                "labels": self.pool_labels,
                "finalizers": [_FINALIZER],
                "ownerReferences": [owner | {"blockOwnerDeletion": True}],
            },
            "spec": {
                "nodeClassRef": self._world.node_class.reference,
                "resources": {"requests": REQUESTS},
                "requirements": [
                    {"key": key, "operator": "In", "values": values} for key, values in wanted.items() if all(values)
                ],
            },
        }
        try:
            return Claim(choice, self._api.create(manifest))
        except ApiError as error:
            raise _refused("a NodeClaim for one of the listed types", error) from error

    def record_launch(self, claim: Claim, created: Object | None) -> None:
        """Merge Create's result into the claim, whose own labels win."""
        claim.launched, claim.id = True, provider_id(created)
        metadata, status = (created or {}).get("metadata") or {}, (created or {}).get("status") or {}
        labels = (metadata.get("labels") or {}) | claim.labels
        kept = {key: status[key] for key in ("providerID", "imageID", "capacity", "allocatable") if key in status}
        try:
            # The ID goes first: providers terminate instances that no claim owns.
            self._patch(claim, {"status": kept}, status=True)
            self._patch(claim, {"metadata": {"labels": labels, "annotations": metadata.get("annotations") or {}}})
        except ApiError as error:
            raise _refused("the labels and status that Create returned", error) from error

    def is_deleted(self, claim: Claim) -> bool:
        current = self._api.get(claim.stored)
        return current is None or "deletionTimestamp" in current["metadata"]

    def begin_deletion(self, claim: Claim) -> None:
        """The claim and its Node get a deletion timestamp, and stay, held by core's finalizer."""
        self._api.delete(claim.stored)
        claim.stored = self._api.get(claim.stored) or claim.stored
        for node in self._nodes(claim):
            if "deletionTimestamp" not in node["metadata"]:
                self._set_finalizer(node, held=True)
                self._api.delete(node)
                self._world.trace.add("cluster", f"Node {node['metadata']['name']} is terminating")

    def release_nodes(self, claim: Claim) -> None:
        for node in self._nodes(claim):
            self._set_finalizer(node, held=False)
            self._api.delete(node)
            self._world.trace.add("cluster", f"Node {node['metadata']['name']} is deleted")

    def remove(self, claim: Claim) -> None:
        self.release_nodes(claim)
        self._api.delete(claim.stored)
        self._set_finalizer(claim.stored, held=False)

    def _patch(self, claim: Claim, changes: Object, *, status: bool = False) -> None:
        claim.stored = self._api.patch(claim.stored, changes, status=status) or claim.stored

    def _nodes(self, claim: Claim) -> list[Object]:
        nodes = self._api.list(reference("v1", "Node")) if claim.id else []
        return [node for node in nodes if node["spec"].get("providerID") == claim.id]

    def _set_finalizer(self, target: Object, *, held: bool) -> None:
        """Other finalizers are the provider's, and stay."""
        while current := self._api.get(target):
            metadata = current["metadata"]
            finalizers = [each for each in metadata.get("finalizers", []) if each != _FINALIZER] + [_FINALIZER] * held
            try:
                self._api.patch(
                    target, {"metadata": {"finalizers": finalizers, "resourceVersion": metadata["resourceVersion"]}}
                )
            except ApiError as error:
                if error.status != _CONFLICT:
                    raise
            else:
                return


def _refused(what: str, error: ApiError) -> Exception:
    return Blocked(f"this needs the API server to accept {what}", got=error.message) if error.status == 422 else error
