"""The Services of one check, as their owner would make, edit and delete them."""

import secrets
from collections.abc import Sequence
from typing import Any

from conformance.core.errors import SetupError
from conformance.suites.ccm.objects.nodes import remove
from conformance.suites.ccm.world import CcmWorld
from fakecloud.cluster.api import ApiError, Object, name_of, reference

OTHER_NAMESPACE = "conformance-other"
_TOUCHED = "conformance.example.com/touched"


def title(service: Object) -> str:
    return f"{service['metadata']['namespace']}/{name_of(service)}"


def ingress_of(service: Object | None) -> list[Object]:
    return list(((service or {}).get("status", {}).get("loadBalancer") or {}).get("ingress") or [])


def addresses_in(ingress: list[Object]) -> set[str]:
    return {entry[key] for entry in ingress for key in ("ip", "hostname") if entry.get(key)}


def node_ports(service: Object) -> dict[int, int]:
    """Returns the node ports, by the port that clients use."""
    return {each["port"]: each["nodePort"] for each in service["spec"]["ports"]}


class Services:
    def __init__(self, world: CcmWorld) -> None:
        self.made: list[Object] = []
        self._world = world
        self._api = world.testbed.cluster.api

    def create(
        self, *, name: str = "", namespace: str = "default", annotations: Object | None = None, **spec: Any
    ) -> Object:
        """Creates a Service of type LoadBalancer, on port 80 unless told otherwise."""
        table = self._world.table
        name = name or f"web-{secrets.token_hex(3)}"
        if not self._api.get(space := reference("v1", "Namespace", namespace)):
            self._api.create(space)
        own = annotations or {}
        manifest = reference("v1", "Service") | {
            "metadata": {"name": name, "namespace": namespace, "annotations": table.service_annotations | own},
            "spec": {
                "type": "LoadBalancer",
                "selector": {"app": name},
                "ports": _ports([80], {}),
                "loadBalancerClass": table.load_balancer_class,
                **spec,
            },
        }
        try:
            self.made.append(self._api.create(manifest))
        except ApiError as error:
            if error.status != 422:
                raise
            hint = "Check the annotations under [ccm], and ccm.load_balancer_class."
            raise SetupError("the API server refused our Service", detail=error.message, hint=hint) from error
        told = spec | own | ({"ports": _spelt(spec["ports"])} if "ports" in spec else {})
        self._tell(self.made[-1], "created" + "".join(f", {key}: {value}" for key, value in told.items()))
        return self.made[-1]

    def read(self, service: Object) -> Object | None:
        return self._api.get(service)

    def edit(self, service: Object, **spec: Any) -> Object:
        self._tell(service, "edited" + "".join(f", {key}: {value}" for key, value in spec.items()))
        return self._api.patch(service, {"spec": spec}) or service

    def reshape(self, service: Object, words: str, spec: Object, annotations: Object) -> Object:
        """Edits fields and annotations at once. A value of None removes one."""
        self._tell(service, f"now has {words}")
        return self._api.patch(service, {"metadata": {"annotations": annotations}, "spec": spec}) or service

    def set_ports(self, service: Object, ports: Sequence[int], *, keep_node_ports: bool = True) -> Object:
        wanted = _ports(ports, node_ports(service) if keep_node_ports else {})
        for each in wanted:  # Left out, a node port would be carried over by the port's name.
            each["name"] += "" if keep_node_ports else "-moved"
        edited = self._api.patch(service, {"spec": {"ports": wanted}}) or service
        self._tell(service, f"now has the ports and node ports {node_ports(edited)}")
        return edited

    def touch(self, service: Object) -> Object:
        """After a failure the service controller waits 5 s and more. Any edit has it try again at once."""
        touched = {_TOUCHED: str(next(self._world.serials))}
        return self._api.patch(service, {"metadata": {"annotations": touched}}) or service

    def delete(self, service: Object) -> None:
        self._api.delete(service)
        self._tell(service, "deleted")

    def force_out(self, service: Object) -> None:
        remove(self._api, service)
        self.made = [each for each in self.made if each["metadata"]["uid"] != service["metadata"]["uid"]]
        self._tell(service, "deleted, and its finalizer removed by someone else")

    def events(self, service: Object) -> list[Object]:
        meta = service["metadata"]
        path = f"/api/v1/namespaces/{meta['namespace']}/events?fieldSelector=involvedObject.uid%3D{meta['uid']}"
        return list(self._api.request("GET", path)["items"])

    def _tell(self, service: Object, story: str) -> None:
        self._world.check.trace.add("cluster", f"Service {title(service)} {story}")


def _spelt(ports: Sequence[Object]) -> str:
    return " ".join(f"{each['port']}/{each['protocol']}" for each in ports)


def _ports(ports: Sequence[int], known: dict[int, int]) -> list[Object]:
    return [{"name": f"tcp-{port}", "protocol": "TCP", "port": port, "nodePort": known.get(port)} for port in ports]
