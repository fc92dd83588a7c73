"""What a provider finds in the cluster when it first starts, in either way."""

from conformance.suites.karpenter.inputs import Inputs
from conformance.world.world import World


class Installation:
    def __init__(self, world: World) -> None:
        """Creates the CRDs, the target's manifests and the NodeClass."""
        testbed = world.testbed
        self.inputs = inputs = Inputs.of(world.target)
        hint = "A second Karpenter would act on the NodeClaims and NodeClasses there."
        world.manifests.require_absent(inputs.crds, hint)
        world.manifests.require_absent(inputs.manifests)
        world.manifests.apply(inputs.crds, "karpenter.crds")
        world.manifests.apply(inputs.manifests, "karpenter.manifests")
        self.node_class = world.manifests.create(inputs.node_class, "karpenter.node_class")
        """This is how it was stored."""
        testbed.follow(self.node_class)
        self.environment = {
            "DISABLE_LEADER_ELECTION": "true",
            # Up to 1.0 core has webhooks and needs a namespace, and before that it has another name for the above.
            "DISABLE_WEBHOOK": "true",
            "SYSTEM_NAMESPACE": testbed.identity.namespace or "kube-system",
            "LEADER_ELECT": "false",
            # Core's defaults would collide between workers. Port 0 is any free port.
            "METRICS_PORT": "0",
            "HEALTH_PROBE_PORT": "0",
            "CLUSTER_NAME": world.target.cloud.backend.cluster_name,
            "CLUSTER_ENDPOINT": testbed.cluster.url,
        }
        """The target's `env` is laid over this."""
