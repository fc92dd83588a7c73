"""The state that we add to moto's, and what a test can do to it behind the provider's back."""

import base64
import time
from typing import Any

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.ec2.models import ec2_backends
from moto.ec2.models.instance_types import INSTANCE_TYPES
from moto.ec2.models.instances import InstanceState
from moto.iam.models import iam_backends

from fakecloud.clouds.aws.boot.user_data import registration
from fakecloud.clouds.aws.catalogue import Catalogue
from fakecloud.clouds.aws.state.addresses import Addresses, addresses_of
from fakecloud.clouds.aws.state.balancers import Balancers
from fakecloud.clouds.aws.state.capacity import Capacity
from fakecloud.clouds.aws.state.launcher import Launcher
from fakecloud.clouds.aws.state.neighbour import Neighbour
from fakecloud.clouds.aws.state.pages import Pages
from fakecloud.clouds.aws.state.parts import Parts
from fakecloud.clouds.aws.state.roster import ENDED, Roster, machine
from fakecloud.clouds.aws.state.routes import Routes
from fakecloud.clouds.aws.state.seed import seed
from fakecloud.kit.dialect import of_another_cluster

SHUTDOWN_SECONDS = 0.2
_STATES = {"shutting-down": "terminating"}


class Account:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.ec2: Any = ec2_backends[DEFAULT_ACCOUNT_ID][catalogue.region]
        self._node_group, route_table = seed(catalogue, self.ec2)
        self.roster = Roster(self.ec2)
        self.balancers = Balancers(self.ec2, self.roster)
        self.neighbour = Neighbour(catalogue, self.ec2, self.balancers, self._node_group)
        self.parts = Parts(self.ec2, self.balancers)
        self.routes = Routes(self.ec2, self.roster, route_table)
        self.capacity = Capacity(catalogue, self.ec2)
        self.launcher = Launcher(catalogue, self.ec2)
        self.pages = Pages()
        self._shutting_down: dict[str, float] = {}
        self._holding = False
        self._addresses = Addresses(self.ec2)

    # The fake's APIs call these.

    def begin_shutdown(self, instance: Any) -> None:
        if instance.state not in ENDED:
            instance._state = InstanceState("shutting-down", 32)  # moto has no such phase, and no setter.
            self._shutting_down[instance.id] = time.monotonic() + SHUTDOWN_SECONDS

    def advance(self) -> None:
        """Lets time pass. This is called before every request, so no timer is needed."""
        for instance_id, due in list(self._shutting_down.items()):
            if not self._holding and time.monotonic() >= due:
                self.terminate(instance_id)

    # These perform the control's operations.

    def instances(self) -> list[dict[str, Any]]:
        return [self._view(each) for each in self.ec2.all_instances() if each.state != "terminated"]

    def launch(self, wanted: dict[str, Any] | None = None) -> dict[str, Any]:
        wanted = wanted or {}
        like = wanted.get("like")
        params, tags = _twin(self.roster.find(like)) if like else self._node(wanted.get("variant") or 0)
        params |= self._addresses.taking_over(wanted.get("nameHint") or "")
        order = self.launcher.order(params)
        order.tags["instance"] = of_another_cluster(tags, self.catalogue.cluster) if wanted.get("foreign") else tags
        [instance] = self.launcher.start(order, 1).instances
        if not like:
            self._addresses.renew_public(instance)
        if wanted.get("dualStack"):
            self._addresses.add_ipv6(instance)
        return self._view(instance)

    def registration(self, provider_id: str) -> dict[str, Any] | None:
        instance = self.roster.find(provider_id)
        user_data = base64.b64decode(str(instance.user_data or ""))
        return registration(user_data, machine(instance), _hardware(instance.instance_type)["capacity"])

    def resources(self) -> list[dict[str, str]]:
        profiles = iam_backends[DEFAULT_ACCOUNT_ID]["global"].instance_profiles
        found = {
            "instance": [each.id for each in self.ec2.all_instances() if each.state != "terminated"],
            "volume": list(self.ec2.volumes),
            "network interface": list(self.ec2.enis),
            "launch template": [each.name for each in self.ec2.launch_templates.values()],
            "instance profile": [each.name for each in profiles.values()],
        }
        return [*({"kind": kind, "id": each} for kind, ids in found.items() for each in ids), *self.parts.views()]

    def terminate(self, provider_id: str) -> None:
        if self.roster.is_forgotten(provider_id):
            return
        instance = self.roster.find(provider_id)
        self._shutting_down.pop(instance.id, None)
        if instance.state != "terminated":
            instance.terminate()

    def forget(self, provider_id: str) -> None:
        if not self.roster.is_forgotten(provider_id):
            self.terminate(provider_id)
            self.roster.forget(self.roster.find(provider_id))

    def add_address(self, provider_id: str) -> dict[str, Any]:
        instance = self.roster.find_live(provider_id)
        self._addresses.add_interface(instance)
        return self._view(instance)

    def replace_address(self, provider_id: str) -> dict[str, Any]:
        instance = self.roster.find_live(provider_id)
        self._addresses.renew_public(instance)
        return self._view(instance)

    def disks(self) -> list[dict[str, Any]]:
        return [{"id": each.id, "zones": [each.zone.name]} for each in self.ec2.volumes.values()]

    def set_sold_out(self, offerings: list[dict[str, str]]) -> None:
        self.capacity.sold_out = offerings

    def hold_termination(self, hold: bool) -> None:
        self._holding = hold

    def set_page_size(self, size: int) -> None:
        self.pages.limit = size

    def split_answers(self) -> int:
        return self.pages.split

    def reserve(self, wanted: dict[str, Any]) -> str:
        return self.capacity.reserve(wanted["type"], wanted.get("zone") or "", wanted["count"])

    def cancel_reservation(self, reservation_id: str) -> None:
        self.capacity.cancel(reservation_id)

    def _node(self, variant: int) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns the launch parameters and tags of one of the cluster's nodes."""
        catalogue = self.catalogue
        name, zone = catalogue.variants[variant % len(catalogue.variants)]
        params = {
            "InstanceType": name,
            "ImageId": catalogue.images["amd64"]["id"],
            "SubnetId": catalogue.subnets[zone],
            "SecurityGroupIds": [self._node_group],
        }
        return params, catalogue.ownership_tags

    def _view(self, instance: Any) -> dict[str, Any]:
        return {
            "providerID": machine(instance).provider_id,
            "nodeName": instance.private_dns_name,
            "state": _STATES.get(instance.state, instance.state),
            "type": instance.instance_type,
            "zone": instance.availability_zone,
            "region": self.catalogue.region,
            "capacityType": "reserved" if instance.capacity_reservation_id else instance.lifecycle or "on-demand",
            **_hardware(instance.instance_type),
            "addresses": addresses_of(instance),
            "tags": {tag["key"]: tag["value"] for tag in instance.get_tags()},
            "userData": base64.b64decode(str(instance.user_data or "")).decode(errors="replace"),
        }


def _hardware(instance_type: str) -> dict[str, Any]:
    facts = INSTANCE_TYPES[instance_type]
    return {
        "architecture": "arm64" if "arm64" in facts["ProcessorInfo"]["SupportedArchitectures"] else "amd64",
        "capacity": {"cpu": str(facts["VCpuInfo"]["DefaultVCpus"]), "memory": f"{facts['MemoryInfo']['SizeInMiB']}Mi"},
    }


def _twin(model: Any) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the launch parameters and tags of an instance like this one."""
    params = {
        "InstanceType": model.instance_type,
        "ImageId": model.image_id,
        "SubnetId": model.subnet_id,
        "InstanceMarketOptions": {"MarketType": model.lifecycle},
    }
    return params, {tag["key"]: tag["value"] for tag in model.get_tags() if not tag["key"].startswith("aws:")}
