"""The state that we add to moto's, and what a test can do to it behind the provider's back."""

import base64
import re
import time
from collections.abc import Sequence
from typing import Any, TypeVar

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.ec2.exceptions import EC2ClientError
from moto.ec2.models import ec2_backends
from moto.ec2.models.amis import Ami
from moto.ec2.models.instances import InstanceState

from fakecloud.aws.catalogue import Catalogue
from fakecloud.aws.user_data import Machine, registration

T = TypeVar("T")

SHUTDOWN_SECONDS = 0.2
OTHER_CLUSTER = "neighbour"
_NAMES_AN_OBJECT = re.compile(r"node-?(pool|class|claim)$", re.I)
_STATES = {"shutting-down": "terminating"}


class Account:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.ec2: Any = ec2_backends[DEFAULT_ACCOUNT_ID][catalogue.region]
        self.reservations: list[dict[str, Any]] = []
        self._sold_out: list[dict[str, str]] = []
        self._shutting_down: dict[str, float] = {}
        self._holding = False
        self._page_size = 0
        self._split_answers = 0
        self._discovery = {"karpenter.sh/discovery": catalogue.cluster}
        self._subnets: dict[str, str] = {}
        self._seed()

    def _seed(self) -> None:
        vpc = self.ec2.create_vpc("10.0.0.0/16")
        for index, zone in enumerate(self.catalogue.spot_shares):
            subnet = self.ec2.create_subnet(vpc.id, f"10.0.{16 * index}.0/20", availability_zone=zone)
            subnet.add_tags(self._discovery)
            self._subnets[zone] = subnet.id
        self.ec2.create_security_group("nodes", "Nodes of the cluster", vpc_id=vpc.id).add_tags(self._discovery)
        for name, image in self.catalogue.images.items():
            self.ec2.amis[image["id"]] = Ami(
                self.ec2,
                image["id"],
                name=f"node-{name}",
                architecture=image["architecture"],
                virtualization_type="hvm",
                root_device_type="ebs",
                tags=self._discovery,
            )

    # What the fake's APIs ask.

    def has_capacity(self, instance_type: str, zone: str, capacity_type: str) -> bool:
        wanted = {"type": instance_type, "zone": zone, "capacityType": capacity_type}
        return not any(all(each.get(key) in (None, "", wanted[key]) for key in wanted) for each in self._sold_out)

    def page(self, items: Sequence[T], max_results: Any, token: str | None) -> tuple[list[T], str | None]:
        """One page and the next one's token. Like AWS, we may return fewer items than were asked for."""
        if token and not (token.startswith("from-") and token[5:].isdecimal()):
            raise EC2ClientError("InvalidNextToken", f"The token '{token}' is invalid.")
        start = int(token[5:]) if token else 0
        end = start + min(limit for limit in (int(max_results or 0), self._page_size, 1000) if limit > 0)
        self._split_answers += end < len(items)
        return list(items[start:end]), f"from-{end}" if end < len(items) else None

    def begin_shutdown(self, instance: Any) -> None:
        if instance.state not in ("shutting-down", "terminated"):
            instance._state = InstanceState("shutting-down", 32)  # moto has no such phase, and no setter.
            self._shutting_down[instance.id] = time.monotonic() + SHUTDOWN_SECONDS

    def advance(self) -> None:
        """Let time pass. Called before every request, so no timer is needed."""
        for instance_id, due in list(self._shutting_down.items()):
            if not self._holding and time.monotonic() >= due:
                self.terminate(instance_id)

    # Control.

    def instances(self) -> list[dict[str, str]]:
        return [self._view(each) for each in self.ec2.all_instances() if each.state != "terminated"]

    def launch(self, wanted: dict[str, Any] | None = None) -> dict[str, str]:
        wanted, cluster = wanted or {}, self.catalogue.cluster
        if wanted.get("like"):
            model = self._find(wanted["like"])
            name, subnet, image, market = model.instance_type, model.subnet_id, model.image_id, model.lifecycle
            tags = {tag["key"]: tag["value"] for tag in model.get_tags() if not tag["key"].startswith("aws:")}
        else:
            (name, zone), image, market = self.catalogue.offered[0], self.catalogue.images["amd64"]["id"], None
            subnet, tags = self._subnets[zone], {f"kubernetes.io/cluster/{cluster}": "owned"}
        if wanted.get("foreign"):
            tags = _of_another_cluster(tags, cluster)
        launched = self.ec2.run_instances(
            image,
            1,
            None,
            [],
            instance_type=name,
            is_instance_type_default=False,
            region_name=self.catalogue.region,
            subnet_id=subnet,
            lifecycle=market,
            tags={"instance": tags},
        )
        return self._view(launched.instances[0])

    def registration(self, provider_id: str) -> dict[str, Any] | None:
        instance = self._find(provider_id)
        return registration(base64.b64decode(str(instance.user_data or "")), _machine(instance))

    def terminate(self, provider_id: str) -> None:
        instance = self._find(provider_id)
        self._shutting_down.pop(instance.id, None)
        if instance.state != "terminated":
            instance.terminate()

    def set_sold_out(self, offerings: list[dict[str, str]]) -> None:
        self._sold_out = offerings

    def hold_termination(self, hold: bool) -> None:
        self._holding = hold

    def set_page_size(self, size: int) -> None:
        self._page_size = size

    def split_answers(self) -> int:
        return self._split_answers

    def reserve(self, wanted: dict[str, Any]) -> str:
        reservation = {
            "CapacityReservationId": f"cr-{len(self.reservations) + 1:017x}",
            "OwnerId": DEFAULT_ACCOUNT_ID,
            "InstanceType": wanted["type"],
            "InstancePlatform": "Linux/UNIX",
            "AvailabilityZone": wanted["zone"],
            "Tenancy": "default",
            "TotalInstanceCount": wanted["count"],
            "AvailableInstanceCount": wanted["count"],
            "State": "active",
            "EndDateType": "unlimited",
            "InstanceMatchCriteria": "targeted",
            "ReservationType": "default",
            "Tags": [{"Key": key, "Value": value} for key, value in self._discovery.items()],
        }
        self.reservations.append(reservation)
        return str(reservation["CapacityReservationId"])

    def cancel_reservation(self, reservation_id: str) -> None:
        for each in self.reservations:
            if each["CapacityReservationId"] == reservation_id:
                each.update(State="cancelled", AvailableInstanceCount=0)

    def _find(self, provider_id: str) -> Any:
        return self.ec2.get_instance(provider_id.rpartition("/")[2])

    def _view(self, instance: Any) -> dict[str, str]:
        return {
            "providerID": _machine(instance).provider_id,
            "nodeName": instance.private_dns_name,
            "state": _STATES.get(instance.state, instance.state),
            "type": instance.instance_type,
            "zone": instance.availability_zone,
            "region": self.catalogue.region,
            "capacityType": instance.lifecycle or "on-demand",
        }


def _machine(instance: Any) -> Machine:
    return Machine(instance.id, instance.availability_zone, instance.private_dns_name)


def _of_another_cluster(tags: dict[str, str], cluster: str) -> dict[str, str]:
    """Two clusters may well have a NodePool or NodeClass of one name, even if that is also one cluster's name."""
    name = re.compile(rf"(?<![^/:_=]){re.escape(cluster)}(?![^/:_=])")
    return {
        name.sub(OTHER_CLUSTER, key): value if _NAMES_AN_OBJECT.search(key) else name.sub(OTHER_CLUSTER, value)
        for key, value in tags.items()
    }
