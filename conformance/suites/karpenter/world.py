"""A cluster with Karpenter's CRDs, the author's NodeClass and a NodePool, and the provider running against it."""

from dataclasses import replace

from conformance.core.errors import Problem, SetupError
from conformance.suites.karpenter.client import Provider
from conformance.suites.karpenter.generation import CORE_MODULE, NEWEST, core_version, supported
from conformance.suites.karpenter.inputs import Inputs
from conformance.suites.karpenter.node_class import NodeClass
from conformance.suites.karpenter.target import table_of
from conformance.world.world import World
from fakecloud.aws.catalogue import Catalogue
from fakecloud.cluster.api import ApiError, Object

_SERVED = {
    "provider": ("Create", "Delete", "Get", "GetInstanceTypes", "List"),
    "karpenter": ("ReservationIDLabel", "WellKnownLabels"),
}


class KarpenterWorld(World):
    provider: Provider
    node_class: NodeClass
    pool: Object

    def furnish(self) -> dict[str, str]:
        inputs = Inputs.read(self.target.folder, table_of(self.target))
        self.scrubber.add(inputs.secrets())
        self.site.cluster.api.await_served([self._create(each, "karpenter.crds") for each in inputs.crds])
        for manifest in sorted(inputs.manifests, key=lambda each: each["kind"] != "Namespace"):
            self._create(manifest, "karpenter.manifests")
        self._create(inputs.node_class, "karpenter.node_class")
        self.node_class = NodeClass(self, inputs)
        template = {"spec": {"nodeClassRef": self.node_class.reference, "requirements": []}}
        pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "conformance"}}
        self.pool = self._create(pool | {"spec": {"template": template}}, "our own")
        return {
            "DISABLE_LEADER_ELECTION": "true",
            # Core's defaults would collide between workers. Port 0 is any free port.
            "METRICS_PORT": "0",
            "HEALTH_PROBE_PORT": "0",
            "CLUSTER_NAME": Catalogue.load().cluster,
            "CLUSTER_ENDPOINT": self.site.cluster.url,
        }

    def greet(self) -> None:
        handshake = self.implementation.handshake
        for name, methods in _SERVED.items():
            if missing := [method for method in methods if method not in handshake.objects.get(name, [])]:
                hint = "docs/bridge.md lists what the glue must serve."
                raise SetupError(f"the bridge does not serve {name}.{missing[0]}", hint=hint)
        version = core_version(handshake.build.module(CORE_MODULE), table_of(self.target).core_version)
        self.provider = Provider(self, supported(version))
        self.subject = replace(self.subject, contract=f"karpenter {version}", go=handshake.build.go)
        if self.provider.generation > NEWEST:
            message = f"Karpenter {version} is newer than these checks, which judged it by the contract of {NEWEST}"
            self.notices.append(Problem(message, hint="Upgrade provider-conformance."))

    def await_ready(self) -> None:
        self.node_class.await_ready()

    def _create(self, manifest: Object, origin: str) -> Object:
        api = self.site.cluster.api
        # What `kubectl get -o yaml` adds, and a create refuses.
        manifest = manifest | {"metadata": manifest["metadata"] | {"resourceVersion": None, "uid": None}}
        try:
            return (manifest["kind"] == "Namespace" and api.get(manifest)) or api.create(
                manifest, strict=origin != "karpenter.crds"
            )
        except ApiError as error:
            self.site.require_alive()
            raise SetupError(
                f"the API server refused the {manifest['kind']} {manifest['metadata']['name']} ({origin})",
                detail=error.message,
                hint="Fix the manifest, or check that karpenter.crds are those of this release of the provider.",
            ) from error
