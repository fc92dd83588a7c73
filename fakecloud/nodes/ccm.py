"""Plays the two things that a cloud-controller-manager does to a Node."""

from fakecloud.cluster.api import Object
from fakecloud.nodes.boot import UNINITIALIZED, Boot
from fakecloud.plain import PlainKube


def initialize(kube: PlainKube, node: Object, boot: Boot) -> None:
    """Does nothing to a Node that is initialized. If the Node has changed meanwhile, call it again."""
    taints = node["spec"].get("taints") or []
    if not any(each["key"] == UNINITIALIZED["key"] for each in taints):
        return
    path = f"/api/v1/nodes/{node['metadata']['name']}"
    labels = boot.cloud_labels | node["metadata"].get("labels", {})
    changes = {
        "metadata": {"resourceVersion": node["metadata"]["resourceVersion"], "labels": labels},
        "spec": {
            "providerID": node["spec"].get("providerID") or boot.provider_id,
            "taints": [each for each in taints if each["key"] != UNINITIALIZED["key"]],
        },
    }
    if kube.request("PATCH", path, changes)[0] < 300 and (addresses := boot.instance.get("addresses")):
        kube.request("PATCH", f"{path}/status", {"status": {"addresses": addresses}})


def remove(kube: PlainKube, node: Object) -> None:
    """Deletes a Node whose machine has gone."""
    if not node["metadata"].get("deletionTimestamp"):
        options = {"preconditions": {"uid": node["metadata"]["uid"]}}
        kube.request("DELETE", f"/api/v1/nodes/{node['metadata']['name']}", options)
