"""Cloud control for kwok, which has no cloud: its instances are the Nodes that it creates."""

import os
from pathlib import Path

from conformance.bridge.server import BridgeServer
from fakecloud.cluster.api import Kube, Object, reference

kube = Kube(Path(os.environ["KUBECONFIG"]))


def nodes() -> dict[str, Object]:
    return {node["spec"].get("providerID", ""): node for node in kube.list(reference("v1", "Node"))}


class Cloud:
    def instances(self) -> list[dict[str, str]]:
        return [{"providerID": provider_id} for provider_id in nodes() if provider_id.startswith("kwok://")]

    def terminate(self, provider_id: str) -> None:
        if node := nodes().get(provider_id):
            kube.patch(node, {"metadata": {"finalizers": None}})
            kube.delete(node)


BridgeServer({"cloud": Cloud()}).serve_forever()
