"""The Node that a kubelet registers, for whoever plays one. A test holds it against the real kubelet's."""

import datetime
import re
import uuid
from collections.abc import Mapping
from typing import Any

Object = dict[str, Any]

HOSTNAME, OS, ARCH = "kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch"
CLOUD_LABELS = ("node.kubernetes.io/instance-type", "topology.kubernetes.io/zone", "topology.kubernetes.io/region")
_ALLOWED = {
    *(HOSTNAME, OS, ARCH, *CLOUD_LABELS),
    *(f"beta.kubernetes.io/{name}" for name in ("os", "arch", "instance-type")),
    *(f"failure-domain.beta.kubernetes.io/{name}" for name in ("zone", "region")),
}
_PORT = 10250
_CAPACITY = {"cpu": "16", "ephemeral-storage": "2Ti", "memory": "64Gi", "pods": "110"}
_ALLOCATABLE = _CAPACITY | {"ephemeral-storage": "1932735280Ki", "memory": "65436Mi"}
"""The default eviction thresholds keep back a tenth of the disk and 100Mi of memory."""
_SINCE_1_37: Object = {
    "capacity": {"ephemeral-storage": "2199023255552"},
    "allocatable": {"ephemeral-storage": "1979120926720"},
    "nodeInfo": {"runningInUserNamespace": False},
}
"""The disk is the same, in decimal."""
_DECLARED_SINCE_1_37 = (
    "ExtendWebSocketsToKubelet",
    "InPlacePodLevelResourcesVerticalScaling",
    "InPlacePodVerticalScalingInitContainers",
    "RestartAllContainersOnContainerExits",
)
_CONDITIONS = (
    ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    ("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
)


def is_forbidden(label: str) -> bool:
    """Says whether a Node may not set this label on itself."""
    domain = "." + label.rpartition("/")[0]
    reserved = domain.endswith((".kubernetes.io", ".k8s.io"))
    return reserved and label not in _ALLOWED and not domain.endswith((".kubelet.kubernetes.io", ".node.kubernetes.io"))


def kubelet_node(
    name: str,
    version: str,
    *,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    node_info: Mapping[str, str] | None = None,
    capacity: Mapping[str, str] | None = None,
    allocatable: Mapping[str, str] | None = None,
    address: str = "",
    spec: Mapping[str, Any] | None = None,
) -> Object:
    """Returns a Ready Node on a machine of its own, from a kubelet of that `version`, such as 1.34.3.

    Each mapping is laid over what a kubelet would send. All of a resource in `capacity` is allocatable, unless
    `allocatable` names it too. `address` is its InternalIP, which a kubelet with an external cloud provider reports
    only if it has --node-ip.
    """
    labels = dict(labels or {})
    capacity = dict(capacity or {})
    recent = tuple(map(int, re.findall(r"\d+", version)[:2])) >= (1, 37)
    newer = _SINCE_1_37 if recent else {}
    info = _node_info(version, labels) | newer.get("nodeInfo", {}) | dict(node_info or {})
    platform = {OS: info["operatingSystem"], ARCH: info["architecture"]}
    own_labels = {HOSTNAME: name, **platform, **{f"beta.{key}": platform[key] for key in platform}}
    own_annotations = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
    internal = [{"type": "InternalIP", "address": address}] if address else []
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": own_labels | labels,
            "annotations": own_annotations | dict(annotations or {}),
        },
        "spec": dict(spec or {}),
        "status": {
            "capacity": _CAPACITY | newer.get("capacity", {}) | capacity,
            "allocatable": _ALLOCATABLE | newer.get("allocatable", {}) | capacity | dict(allocatable or {}),
            "conditions": healthy_conditions(),
            "addresses": [*internal, {"type": "Hostname", "address": name}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": _PORT}},
            "nodeInfo": info,
            **({"declaredFeatures": list(_DECLARED_SINCE_1_37)} if recent else {}),
        },
    }


def _node_info(version: str, labels: Mapping[str, str]) -> dict[str, str]:
    return {
        "machineID": uuid.uuid4().hex,
        "systemUUID": str(uuid.uuid4()),
        "bootID": str(uuid.uuid4()),
        "kernelVersion": "6.1.0",
        "osImage": "Debian GNU/Linux 12 (bookworm)",
        "containerRuntimeVersion": "containerd://2.1.4",
        "kubeletVersion": f"v{version.removeprefix('v')}",
        "kubeProxyVersion": "",
        "operatingSystem": labels.get(OS, "linux"),
        "architecture": labels.get(ARCH, "amd64"),
    }


def healthy_conditions() -> list[Object]:
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    times = {"lastHeartbeatTime": now, "lastTransitionTime": now}
    return [dict(zip(("type", "status", "reason", "message"), each, strict=True)) | times for each in _CONDITIONS]
