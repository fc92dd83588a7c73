"""The reference's main: a controller that makes NodeClasses ready, and the bridge."""

import os
import threading
import time
from pathlib import Path

from conformance.bridge.protocol import Build, Module
from conformance.bridge.server import BridgeServer
from conformance.suites.karpenter.generation import CORE_MODULE
from conformance.suites.karpenter.reference.cloud import ApiError, Cloud
from conformance.suites.karpenter.reference.go import REGION, VERSION, WINDOWS_BUILD, Object
from conformance.suites.karpenter.reference.provider import Provider
from conformance.suites.karpenter.reference.shapes import RESERVATION_ID
from conformance.suites.karpenter.requirements import ARCH, CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, OS, ZONE
from fakecloud.cluster.api import Kube, reference

_NODE_CLASS = ("reference.example/v1", "ReferenceNodeClass")
_RESYNC_SECONDS = 0.1


class Globals:
    """The variables of Karpenter's core that a provider sets."""

    def well_known_labels(self) -> list[str]:
        return [NODE_POOL, ZONE, REGION, INSTANCE_TYPE, ARCH, OS, CAPACITY_TYPE, WINDOWS_BUILD, RESERVATION_ID]

    def reservation_id_label(self) -> str:
        return RESERVATION_ID


def serve(provider_class: type[Provider]) -> None:
    kube = Kube(Path(os.environ["KUBECONFIG"]))
    provider = provider_class(lambda name: kube.get(reference(*_NODE_CLASS, name)))
    threading.Thread(target=_control_node_classes, args=(kube, provider.cloud), daemon=True).start()
    build = Build(deps=[Module(path=CORE_MODULE, version=VERSION)])
    BridgeServer({"provider": provider, "karpenter": Globals()}, build).serve_forever()


def _control_node_classes(kube: Kube, cloud: Cloud) -> None:
    written: dict[str, Object] = {}
    while True:
        for node_class in kube.list(reference(*_NODE_CLASS)):
            name, status = node_class["metadata"]["name"], node_class.get("status", {})
            observed = [each["observedGeneration"] for each in status.get("conditions", [])]
            if observed != [node_class["metadata"]["generation"]] or status != written.setdefault(name, status):
                try:
                    patched = kube.patch(node_class, {"status": _resolve(node_class, cloud)}, status=True)
                    written[name] = (patched or {}).get("status", {})
                except ApiError as error:
                    print(f"resolving {name}: {error}")
        time.sleep(_RESYNC_SECONDS)


def _resolve(node_class: Object, cloud: Cloud) -> Object:
    subnets = cloud.subnets(node_class["spec"]["subnetTags"])
    ready = {
        "type": "Ready",
        "status": "True" if subnets else "False",
        "message": "" if subnets else "no subnet has these tags",
        "observedGeneration": node_class["metadata"]["generation"],
    }
    return {"subnets": subnets or None, "conditions": [ready]}
