"""Plays one machine's kubelet: it registers the Node, keeps it Ready, and says that its pods run. None does."""

import datetime
import time
from collections.abc import Mapping
from http import HTTPStatus

from fakecloud.cluster.api import Object
from fakecloud.kubelet.node import ARCH, HOSTNAME, OS, healthy_conditions
from fakecloud.plain import PlainKube

_HEARTBEAT_SECONDS = 10
_LEASE_SECONDS = 40
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
_MERGE_LISTS = "strategic-merge-patch"
_POD_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready")


class Refused(Exception):
    """The kubelet did not start, or the API server would not have its Node."""


def condition(found: Object, kind: str) -> Object:
    return next((each for each in (found.get("status") or {}).get("conditions") or [] if each["type"] == kind), {})


def is_ready(found: Object) -> bool:
    return condition(found, "Ready").get("status") == "True"


def register(kube: PlainKube, node: Object) -> Object | None:
    """Returns the Node as it is stored, or None if there is one of that name already."""
    starting = {"status": "False", "reason": "KubeletNotReady", "message": "the network is not ready"}
    conditions = [each | starting if each["type"] == "Ready" else each for each in node["status"]["conditions"]]
    unready = node | {"status": node["status"] | {"conditions": conditions}}
    status, answer = kube.request("POST", "/api/v1/nodes", unready)
    if status == HTTPStatus.CONFLICT:
        return None
    if status >= HTTPStatus.BAD_REQUEST:
        raise Refused(f"the API server refused its Node: {answer['message']}")
    return dict(answer)


def take_over(kube: PlainKube, found: Object, own: Object, *, with_size: bool) -> None:
    """To a Node that is there already, a kubelet adds only its default labels and its status."""
    path = f"/api/v1/nodes/{found['metadata']['name']}"
    defaults = {key: own["metadata"]["labels"][key] for key in (OS, ARCH)} | {HOSTNAME: found["metadata"]["name"]}
    lacking = {key: value for key, value in defaults.items() if key not in found["metadata"].get("labels", {})}
    kube.request("PATCH", path, {"metadata": {"labels": lacking}})
    if with_size:
        size = {part: own["status"][part] for part in ("capacity", "allocatable")}
        kube.request("PATCH", f"{path}/status", {"status": size})


def remove_pod(kube: PlainKube, pod: Object) -> None:
    options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
    kube.request("DELETE", _path_of(pod), options)


class Kubelet:
    """A write that is refused has lost a race, and is made again on the next round if it is still due."""

    def __init__(self, kube: PlainKube, node: Object, own_labels: Mapping[str, str]) -> None:
        """It puts `own_labels` back if anyone changes them."""
        self.name: str = node["metadata"]["name"]
        self.uid: str = node["metadata"]["uid"]
        self.path = f"/api/v1/nodes/{self.name}"
        self._kube = kube
        self._own_labels = dict(own_labels)
        self._due = 0.0

    def beat(self, node: Object) -> None:
        """Does nothing if the last beat was recent."""
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _HEARTBEAT_SECONDS
        self._renew_lease()
        if not is_ready(node):
            self._post({"conditions": healthy_conditions()})
        if not self._own_labels.items() <= node["metadata"].get("labels", {}).items():
            self._kube.request("PATCH", self.path, {"metadata": {"labels": self._own_labels}})

    def fall_silent(self, node: Object) -> None:
        """The controller manager would say this, but only after most of a minute."""
        self._due = 0.0
        if is_ready(node):
            unknown = {"status": "Unknown", "reason": "NodeStatusUnknown", "message": "the machine is down"}
            self._post({"conditions": [each | unknown for each in healthy_conditions()]})

    def tend(self, pod: Object) -> None:
        """A container starts at once, never ends by itself, and stops as soon as it is told to."""
        if pod["metadata"].get("deletionTimestamp"):
            if pod["metadata"].get("deletionGracePeriodSeconds"):
                remove_pod(self._kube, pod)
        elif pod["status"].get("phase") in ("Pending", "Running") and not is_ready(pod):
            changes = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": _running(pod)}
            self._kube.request("PATCH", f"{_path_of(pod)}/status", changes, _MERGE_LISTS)

    def _post(self, status: Object) -> None:
        self._kube.request("PATCH", f"{self.path}/status", {"status": status}, _MERGE_LISTS)

    def _renew_lease(self) -> None:
        now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        owner = {"apiVersion": "v1", "kind": "Node", "name": self.name, "uid": self.uid}
        lease = {
            "metadata": {"name": self.name, "ownerReferences": [owner]},
            "spec": {"holderIdentity": self.name, "leaseDurationSeconds": _LEASE_SECONDS, "renewTime": now},
        }
        if self._kube.request("PATCH", f"{_LEASES}/{self.name}", lease)[0] == HTTPStatus.NOT_FOUND:
            self._kube.request("POST", _LEASES, lease)


def _path_of(pod: Object) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def _running(pod: Object) -> Object:
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def status_of(container: Object, *, runs: bool) -> Object:
        ended = {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}
        state = {"running": {"startedAt": now}} if runs else {"terminated": ended}
        named = {"name": container["name"], "image": container.get("image", ""), "imageID": ""}
        return named | {"ready": True, "started": runs, "restartCount": 0, "state": state}

    spec = pod["spec"]
    return {
        "phase": "Running",
        "startTime": pod["status"].get("startTime") or now,
        "conditions": [{"type": each, "status": "True", "lastTransitionTime": now} for each in _POD_CONDITIONS],
        "containerStatuses": [status_of(each, runs=True) for each in spec["containers"]],
        "initContainerStatuses": [
            status_of(each, runs=each.get("restartPolicy") == "Always") for each in spec.get("initContainers", [])
        ],
    }
