"""Faults in how a Node is registered, at first and after a restart."""

from conformance.suites.node.faults.base import fault, without
from conformance.suites.node.reference.agent import NODES, Agent, Object


@fault
class RegistersAnotherName(Agent):
    def register(self) -> None:
        self.name += ".internal"
        super().register()


@fault
class TaintsLater(Agent):
    def register(self) -> None:
        node = self.initial_node()
        self.kube.request("POST", NODES, node | {"spec": node["spec"] | {"taints": self.taints()[-1:]}})
        self.kube.request("PATCH", self.path, {"spec": {"taints": self.taints()}})


@fault
class NeverUninitialized(Agent):
    def taints(self) -> list[Object]:
        return super().taints()[:-1]


@fault
class AlwaysUninitialized(Agent):
    def taints(self) -> list[Object]:
        self.options.external_cloud = True
        return super().taints()


@fault
class ReportsAnotherProviderId(Agent):
    def register(self) -> None:
        self.options.provider_id = self.options.provider_id.upper()
        super().register()


@fault
class RegistersATwin(Agent):
    def register(self) -> None:
        self.kube.request("POST", NODES, self.initial_node() | {"metadata": {"name": f"{self.name}-old"}})
        super().register()


@fault
class NoAttachAnnotation(Agent):
    def annotations(self) -> dict[str, str]:
        return without(super().annotations(), "attach-detach")


@fault
class RecreatesTheNode(Agent):
    def register(self) -> None:
        self.kube.request("DELETE", self.path)
        super().register()


@fault
class TaintsAgain(Agent):
    def register(self) -> None:
        super().register()
        self.kube.request("PATCH", self.path, {"spec": {"taints": self.taints()}})


@fault
class Uncordons(Agent):
    def register(self) -> None:
        super().register()
        self.kube.request("PATCH", self.path, {"spec": {"unschedulable": False}})


@fault
class ReplacesAllLabels(Agent):
    def register(self) -> None:
        super().register()
        replace = {"op": "replace", "path": "/metadata/labels", "value": self.labels()}
        self.kube.request("PATCH", self.path, [replace], "json-patch")
