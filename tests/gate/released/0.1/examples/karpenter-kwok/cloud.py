"""Cloud control for kwok, which has no cloud: its instances are the Nodes that it creates."""

import os
from pathlib import Path

from conformance.bridge.server import BridgeServer
from fakecloud.cluster.api import Kube, Object, reference

FACTS = {
    "type": "node.kubernetes.io/instance-type",
    "zone": "topology.kubernetes.io/zone",
    "capacityType": "karpenter.sh/capacity-type",
}

kube = Kube(Path(os.environ["KUBECONFIG"]))


def nodes() -> dict[str, Object]:
    return {node["spec"].get("providerID", ""): node for node in kube.list(reference("v1", "Node"))}


class Cloud:
    def instances(self) -> list[dict[str, str]]:
        return [
            {"providerID": provider_id} | {field: node["metadata"]["labels"][key] for field, key in FACTS.items()}
            for provider_id, node in nodes().items()
            if provider_id.startswith("kwok://")
        ]

    def registration(self, provider_id: str) -> Object | None:
        """There is no kubelet: the provider registers the Node itself."""
        return nodes().get(provider_id)

    def terminate(self, provider_id: str) -> None:
        if node := nodes().get(provider_id):
            kube.patch(node, {"metadata": {"finalizers": None}})
            kube.delete(node)


BridgeServer({"cloud": Cloud()}).serve_forever()
