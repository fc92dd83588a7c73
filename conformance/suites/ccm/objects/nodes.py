"""Launches machines, and does for them what a kubelet would."""

import secrets
import time
from collections.abc import Sequence
from typing import Any

from conformance.cloud.client import Address, Cloud, Instance
from conformance.core.errors import SetupError
from conformance.core.trace import Trace
from conformance.world.clusters import AnyCluster
from fakecloud.cluster.api import ApiError, Kube, Object, name_of
from fakecloud.kubelet.node import kubelet_node

CLOUD_TAINT = {"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"}
SHUTDOWN_TAINT = {"key": "node.cloudprovider.kubernetes.io/shutdown", "effect": "NoSchedule"}
EXCLUDE_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers"
STABLE_LABELS = {
    "type": "node.kubernetes.io/instance-type",
    "zone": "topology.kubernetes.io/zone",
    "region": "topology.kubernetes.io/region",
}
BETA_LABELS = {
    "type": "beta.kubernetes.io/instance-type",
    "zone": "failure-domain.beta.kubernetes.io/zone",
    "region": "failure-domain.beta.kubernetes.io/region",
}
PROVIDED_IP = "alpha.kubernetes.io/provided-node-ip"
OTHERS_MARK = {"example.com/owner": "someone-else"}
"""Every Node has this as a label, an annotation and a taint, which are not the CCM's to touch."""
_OTHERS_TAINTS = [{"key": key, "value": value, "effect": "PreferNoSchedule"} for key, value in OTHERS_MARK.items()]
_LONGEST_LABEL = 63


def taints_of(node: Object) -> list[Object]:
    return list(node["spec"].get("taints") or [])


def has_taint(node: Object, taint: Object) -> bool:
    return any(each["key"] == taint["key"] for each in taints_of(node))


def addresses_of(node: Object) -> list[Address]:
    return [Address(**each) for each in node["status"].get("addresses") or []]


def renamed(instance: Instance, name: str) -> Instance:
    """Returns the machine as it is if its kubelet has --hostname-override."""
    return instance.model_copy(update={"node_name": name})


def remove(api: Kube, target: Object) -> None:
    """Deletes the object, whatever finalizers it has."""
    api.delete(target)
    api.patch(target, {"metadata": {"finalizers": None}})


class Nodes:
    """The Nodes and instances of one check. `clean_up` removes them."""

    def __init__(self, cluster: AnyCluster, cloud: Cloud, trace: Trace) -> None:
        self._api = cluster.api
        self._version = cluster.version
        self._cloud = cloud
        self._trace = trace
        self._instances: list[Instance] = []
        self._foreign: set[str] = set()
        self._nodes: dict[str, Object] = {}
        self._node_info: dict[str, Object] = {}
        self._last_beat: dict[str, float] = {}
        self.own_versions: set[str] = set()
        """Our own writes gave Nodes these resource versions."""
        self.registered: dict[str, tuple[Object, Instance]] = {}
        """By UID, each Node as it was created, with its machine. That is blank if the cloud has no such machine."""

    @property
    def machines(self) -> list[Instance]:
        """Returns those that the check has launched for this cluster, as they were then."""
        return [each for each in self._instances if each.provider_id not in self._foreign]

    def launch(
        self, *, variant: int | None = None, foreign: bool = False, name: str = "", dual_stack: bool = False
    ) -> Instance:
        """Unless told a variant, it picks another type and zone than the last, if the cloud can do that.

        A cloud may take no notice of `name` and `dual_stack`.
        """
        variant = len(self._instances) if variant is None else variant
        name = name or f"node-{secrets.token_hex(4)}"
        instance = self._cloud.launch(name, variant, foreign=foreign, dual_stack=dual_stack)
        self._instances.append(instance)
        if foreign:
            self._foreign.add(instance.provider_id)
        return instance

    def launch_alike(self) -> tuple[Instance, Instance]:
        """Launches two machines. The second's name begins with the first's, as node-10 does with node-1."""
        first = self.launch()
        return first, self.launch(name=f"{first.node_name}0")

    def imagine(self) -> Instance:
        """Returns a machine that no cloud knows, for a CCM that has no machines to look up."""
        name = f"node-{secrets.token_hex(4)}"
        address = Address(type="InternalIP", address=f"198.18.{secrets.randbelow(256)}.{1 + secrets.randbelow(254)}")
        return Instance.model_validate({"providerID": "", "nodeName": name, "addresses": [address]})

    def register(
        self,
        name: str,
        provider_id: str = "",
        *,
        taints: Sequence[Object] = (CLOUD_TAINT,),
        ready: bool = True,
        metadata: Object | None = None,
        spec: Object | None = None,
        status: Object | None = None,
    ) -> Object:
        """Registers a Node, by default as a kubelet with --cloud-provider=external does."""
        machine = self._machine_of(name, provider_id)
        metadata = metadata or {}
        hostname = {"kubernetes.io/hostname": name[:_LONGEST_LABEL].rstrip(".-")}
        given = {key: value for key, value in (machine.node_info or {}).items() if value}
        manifest = kubelet_node(
            name,
            self._version,
            labels=hostname | OTHERS_MARK | (machine.labels or {}) | metadata.get("labels", {}),
            annotations=OTHERS_MARK | (machine.annotations or {}) | metadata.get("annotations", {}),
            node_info=self._node_info.get(name, {}) | given,
            spec={"providerID": provider_id, "taints": [*taints, *_OTHERS_TAINTS], **(spec or {})},
        )
        manifest["status"] |= {"conditions": self._conditions(ready), **(status or {})}
        self._node_info[name] = manifest["status"]["nodeInfo"]  # It is the same machine if it registers again.
        try:
            self._nodes[name] = node = self._own(self._api.create(manifest))
        except ApiError as error:
            if error.status not in (409, 422):
                raise
            hint = "The cloud control's Launch must give each instance a nodeName of its own, and valid labels."
            raise SetupError(f"could not register the Node {name}", detail=error.message, hint=hint) from error
        self.registered[node["metadata"]["uid"]] = node, machine
        identity = f"as {provider_id}" if provider_id else "with no provider ID"
        self._trace.add("kubelet", f"Node {name} registered {identity}{'' if ready else ', not Ready'}")
        return node

    def initialized(self, instance: Instance, *pod_cidrs: str) -> Object:
        """Registers a Node as the node controller leaves it, for rules that are not about that controller."""
        facts = {label: getattr(instance, fact) for fact, label in STABLE_LABELS.items() if getattr(instance, fact)}
        unrouted = [{"type": "NetworkUnavailable", "status": "True", "reason": "NoRouteCreated"}] if pod_cidrs else []
        return self.register(
            instance.node_name,
            instance.provider_id,
            taints=(),
            metadata={"labels": facts},
            spec=pod_ranges(*pod_cidrs) if pod_cidrs else {},
            status={"addresses": _published(instance), "conditions": [*self._conditions(True), *unrouted]},
        )

    def publish_addresses(self, node: Object, instance: Instance) -> Object:
        """Does what the node controller does every five minutes."""
        return self.edit(node, "gets its instance's addresses", status={"addresses": _published(instance)})

    def read(self, node: Object) -> Object | None:
        """Returns None once the Node has been deleted, even if a finalizer still holds it."""
        found = self._api.get(node)
        return None if found is None or found["metadata"].get("deletionTimestamp") else found

    def is_gone(self, node: Object) -> bool:
        return self._api.get(node) is None

    def all(self) -> list[Object]:
        return [found for node in self._nodes.values() if (found := self.read(node))]

    def set_ready(self, node: Object, ready: bool) -> Object:
        self._trace.add("kubelet", f"Node {name_of(node)} is {'Ready' if ready else 'not Ready'}")
        return self.edit(node, "", status={"conditions": self._conditions(ready)})

    def heartbeat(self, node: Object) -> None:
        """Posts at most once a second. A change has the node controller try again, however long its back-off is."""
        if time.monotonic() - self._last_beat.setdefault(name_of(node), time.monotonic()) >= 1:
            self._last_beat[name_of(node)] = time.monotonic()
            self.edit(node, "", status={"conditions": self._conditions(True)})

    def edit(self, node: Object, story: str, **changes: Any) -> Object:
        if story:
            self._trace.add("cluster", f"Node {name_of(node)} {story}")
        edited = self._api.patch(node, changes, status="status" in changes)
        return self._own(edited) if edited else node

    def register_again(self, node: Object) -> None:
        """Take back what the CCM did, so that it initializes the Node anew."""
        self.edit(node, "", status={"addresses": _own_addresses(name_of(node))})
        self.edit(node, "has the cloud taint again, and no addresses", spec={"taints": [CLOUD_TAINT]})

    def delete(self, node: Object) -> None:
        self._api.delete(node)
        self._trace.add("cluster", f"kubectl delete node {name_of(node)}")

    def unregister(self, node: Object) -> None:
        remove(self._api, node)
        self._trace.add("cluster", f"Node {name_of(node)} removed, for its kubelet to register it again")

    def clean_up(self) -> None:
        try:
            while self._nodes:
                remove(self._api, self._nodes.popitem()[1])
        finally:
            instances, self._instances = self._instances, []
            self._cloud.remove(instances)

    def _own(self, node: Object) -> Object:
        self.own_versions.add(node["metadata"]["resourceVersion"])
        return node

    def _machine_of(self, name: str, provider_id: str) -> Instance:
        """Goes by the ID if there is one, since a Node may have another machine's name. The newest machine counts."""
        own = (each for each in reversed(self._instances) if each.provider_id == provider_id)
        named = (each for each in reversed(self._instances) if each.node_name == name)
        return next(own if provider_id else named, Instance.model_validate({"providerID": provider_id}))

    def _conditions(self, ready: bool) -> list[Object]:
        """Once a kubelet has gone silent, each condition is Unknown, not False."""
        silent = {"status": "Unknown", "reason": "NodeStatusUnknown", "message": "Kubelet stopped posting node status."}
        posted = kubelet_node("", self._version)["status"]["conditions"]
        return [each if ready else each | silent for each in posted]


def pod_ranges(*cidrs: str) -> Object:
    return {"podCIDR": cidrs[0], "podCIDRs": list(cidrs)}


def _published(instance: Instance) -> list[Object]:
    addresses = [each.model_dump() for each in instance.addresses or []]
    return addresses + [each for each in _own_addresses(instance.node_name) if each not in addresses]


def _own_addresses(name: str) -> list[Object]:
    return [{"type": "Hostname", "address": name}]
