"""Exoscale's API v2, as far as its Karpenter provider uses it. See docs/dialects.md."""

import base64
import gzip
import tomllib
import uuid
from pathlib import Path

from fakecloud.kit import Answer, Dialect, Gateway, Machine, MachineType, Request, Resource, call

SIZES = {"standard.small": (2, 2), "standard.medium": (2, 4), "standard.large": (4, 8), "cpu.huge": (16, 32)}
STATES = {"pending": "starting", "terminating": "destroying"}


class Exoscale(Dialect):
    zones = ("ch-gva-2",)
    types = tuple(MachineType(name, cpus, memory) for name, (cpus, memory) in SIZES.items())
    cluster_name = "33333333-3333-4333-8333-333333333333"  # A machine's labels name its cluster by this ID.
    base_path = "/v2"
    account_variables = ("EXOSCALE_*",)
    without = ("pages", "reservations")

    def provider_id(self, machine: Machine) -> str:
        return f"exoscale://{machine.id}"

    def environment(self, gateway: Gateway, folder: Path) -> dict[str, str]:
        secrets = {"EXOSCALE_API_KEY": "EXOnot-a-real-key", "EXOSCALE_API_SECRET": "not-a-real-secret"}
        place = {"EXOSCALE_ZONE": self.zones[0], "EXOSCALE_SKS_CLUSTER_ID": self.cluster_name}
        return {"EXOSCALE_API_ENDPOINT": gateway.url + self.base_path, **secrets, **place}

    def seed(self) -> None:
        self.model.add(Resource(kind="template", id="11111111-1111-4111-8111-111111111111"))
        self.model.add(Resource(kind="security-group", id="22222222-2222-4222-8222-222222222222"))
        for each in self.types:
            family, size = each.name.split(".")
            data = {"family": family, "size": size, "cpus": each.cpus, "memory": int(each.memory_gib * 2**30)}
            key = str(uuid.uuid5(uuid.NAMESPACE_URL, each.name))
            self.model.add(Resource(kind="instance-type", id=key, name=each.name, data=data | {"id": key}))

    def registration(self, machine: Machine) -> dict:
        settings = tomllib.loads(gzip.decompress(base64.b64decode(machine.user_data)).decode())["settings"]
        taints = settings["kubernetes"].get("node-taints", {})
        return {"taints": [{"key": key, "effect": each.split(":")[-1]} for key in taints for each in taints[key]]}

    @call("GET /zone")
    def list_zones(self, request: Request) -> Answer:
        return {"zones": [{"name": name, "api-endpoint": request.origin + self.base_path} for name in self.zones]}

    @call("GET /instance-type")
    def list_types(self, request: Request) -> Answer:
        offer = {"authorized": True, "zones": self.zones}
        return {"instance-types": [each.data | offer for each in self.model.all("instance-type")]}

    @call("GET /template/{key}")
    @call("GET /security-group/{key}")
    def get_seeded(self, request: Request, key: str) -> Answer:
        return {"id": self.model.get(request.path.split("/")[2], key).id}

    @call("POST /instance")
    def create_instance(self, request: Request) -> Answer:
        body = request.json
        type_name = self.model.get("instance-type", body["instance-type"]["id"]).name
        uses = [self.model.get("security-group", each["id"]) for each in body.get("security-groups", [])]
        uses.append(self.model.get("template", body["template"]["id"]))
        fields = {"labels": body.get("labels", {}), "user_data": body.get("user-data", ""), "data": body}
        machine = self.model.launch(type_name, self.zones[0], name=body.get("name", ""), uses=uses, **fields)
        return self.get_operation(request, self.model.begin("create", machine).id)

    @call("GET /instance")
    def list_instances(self, request: Request) -> Answer:
        return {"instances": [self.get_instance(request, each.id) for each in self.model.machines]}

    @call("GET /instance/{key}")
    def get_instance(self, request: Request, key: str) -> Answer:
        machine = self.model.machine(key)
        state = STATES.get(machine.state, machine.state)
        [whole_type] = [each.data for each in self.model.all("instance-type") if each.name == machine.type.name]
        known = {"id": key, "name": machine.name, "labels": machine.labels, "state": state}
        return {**machine.data, **known, "instance-type": whole_type}

    @call("PUT /instance/{key}")
    def update_instance(self, request: Request, key: str) -> Answer:
        machine = self.model.machine(key)
        machine.labels = request.json.get("labels", machine.labels)
        return self.get_operation(request, self.model.begin("update", machine).id)

    @call("DELETE /instance/{key}")
    def delete_instance(self, request: Request, key: str) -> Answer:
        return self.get_operation(request, self.model.terminate(self.model.machine(key)).id)

    @call("GET /operation/{key}")
    def get_operation(self, request: Request, key: str) -> Answer:
        operation = self.model.operation(key)
        return {"id": key, "reference": {"id": operation.about.id}, "state": "success" if operation.done else "pending"}
