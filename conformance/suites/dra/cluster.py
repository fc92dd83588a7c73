"""The driver's cluster: which one to start, and what a driver expects to find in it."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from conformance.core.errors import SetupError
from conformance.core.release import Release, before, between
from conformance.suites.dra.claims import API_VERSIONS, GROUP, new_uid
from conformance.suites.dra.target import table_of
from conformance.suites.dra.versions import GA, KUBERNETES, SERVICE_NAMES, SLICES, SUBREQUESTS, Wire
from conformance.world.files import read_manifests
from conformance.world.placeholders import Placeholders
from conformance.world.site import SitePlan
from conformance.world.target import Target
from fakecloud.cluster.api import ApiError, Kube, Object, reference

DEFAULT_NODE = "conformance-node"

# With a gate off, the API server drops those fields from a slice, and upstream's library takes that as fatal.
_GATES = {
    "DynamicResourceAllocation": before(GA),
    "DRAResourceClaimDeviceStatus": between(SERVICE_NAMES, SUBREQUESTS),
    "DRAPrioritizedList": between(SUBREQUESTS, GA),
    "DRAPartitionableDevices": between(SUBREQUESTS, Release(1, 38)),
    "DRADeviceTaints": between(SUBREQUESTS, Release(1, 38)),
    "DRAConsumableCapacity": between(GA, Release(1, 38)),
    "DRADeviceBindingConditions": between(GA, Release(1, 38)),
    "DRAOptionalNodeOperations": between(Release(1, 37), Release(1, 39)),
}


def plan(target: Target) -> SitePlan:
    table = table_of(target)
    kubeconfig = Placeholders(target.folder).path(table.kubeconfig) if table.kubeconfig else None
    return SitePlan(kubernetes=KUBERNETES[table.api or Wire.V1], gates=_GATES, every_api=True, kubeconfig=kubeconfig)


def manifests(target: Target) -> list[Object]:
    paths: list[Path] = [Placeholders(target.folder).path(each) for each in table_of(target).manifests]
    return [manifest for path in paths for manifest in read_manifests(path, "dra.manifests")]


class Cluster:
    def __init__(self, api: Kube, release: Release) -> None:
        self.api = api
        self.release = release
        served = [each for each in API_VERSIONS if api.serves(reference(f"{GROUP}/{each}", "ResourceClaim"))]
        if not served:
            hint = "DRA needs Kubernetes 1.27 or later, and before 1.34, its feature gate and API group turned on."
            raise SetupError(f"Kubernetes {release.series} here serves no ResourceClaims", hint=hint)
        self.version = served[0]
        self.namespace = ""
        self.node: Object = {}
        self.given: set[str] = set()
        """The UIDs of the objects from the target's manifests."""
        self._crds: list[Object] = []

    def kind(self, kind: str, name: str = "") -> Object:
        return reference(f"{GROUP}/{self.version}", kind, name)

    @property
    def node_name(self) -> str:
        return str(self.node["metadata"]["name"])

    def slices(self) -> list[Object]:
        return self.api.list(self.kind("ResourceSlice")) if self.release >= SLICES else []

    def all_claims(self) -> list[Object]:
        return list(self.api.request("GET", f"/apis/{GROUP}/{self.version}/resourceclaims")["items"])

    def add_node(self, name: str) -> None:
        """Without it, upstream's library publishes no slices."""
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
        node = reference("v1", "Node") | {"metadata": {"name": name, "labels": labels}}
        self.node = self.api.create(node)
        self.boot()

    def find_node(self, name: str | None) -> None:
        names = [each["metadata"]["name"] for each in self.api.list(reference("v1", "Node"))]
        if name not in names and (name or len(names) != 1):
            message = f"the cluster has no node {name} (dra.node)" if name else f"the cluster has {len(names)} nodes"
            raise SetupError(message, hint="Set dra.node to the name of the one that the driver runs on.")
        self.node = self.api.get(reference("v1", "Node", name or names[0])) or {}

    def boot(self) -> None:
        self.api.patch(self.node, {"status": {"nodeInfo": {"bootID": new_uid()}}}, status=True)

    def add_namespace(self) -> None:
        name = f"conformance-{secrets.token_hex(3)}"
        self.api.create(reference("v1", "Namespace", name))
        self.namespace = name

    def remove_namespace(self) -> None:
        with suppress(ApiError):  # The cluster may have gone first.
            self.api.delete(reference("v1", "Namespace", self.namespace))

    def apply(self, objects: Sequence[Object]) -> None:
        crds = [each for each in objects if each["kind"] == "CustomResourceDefinition"]
        self._crds = [self._create(each) for each in crds]
        self.api.await_served(self._crds)
        for each in sorted((each for each in objects if each not in crds), key=lambda o: o["kind"] != "Namespace"):
            self.given.add(self._create(each)["metadata"]["uid"])

    def forget_driver(self) -> None:
        """Delete its slices, and its custom resources, where some keep their checkpoint. Only in our own cluster."""
        made = self.slices()
        for spec in (crd["spec"] for crd in self._crds):
            version = next(each["name"] for each in spec["versions"] if each["served"])
            made += self.api.request("GET", f"/apis/{spec['group']}/{version}/{spec['names']['plural']}")["items"]
        for each in made:
            if each["metadata"]["uid"] not in self.given:
                if each["metadata"].get("finalizers"):
                    self.api.patch(each, {"metadata": {"finalizers": None}})
                self.api.delete(each)

    def _create(self, manifest: Object) -> Object:
        # What `kubectl get -o yaml` adds, and a create refuses.
        manifest = manifest | {"metadata": manifest["metadata"] | {"resourceVersion": None, "uid": None}}
        try:
            return (manifest["kind"] == "Namespace" and self.api.get(manifest)) or self.api.create(manifest)
        except ApiError as error:
            raise SetupError(
                f"the API server refused the {manifest['kind']} {manifest['metadata']['name']} (dra.manifests)",
                detail=error.message,
                hint="Fix the manifest, or check dra.api: it chooses the release of Kubernetes.",
            ) from error
