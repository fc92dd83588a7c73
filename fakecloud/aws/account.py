"""The state that we add to moto's, and what a test can do to it behind the provider's back."""

import base64
import re
import time
from collections.abc import Sequence
from typing import Any, TypeVar

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.ec2.exceptions import EC2ClientError
from moto.ec2.models import ec2_backends
from moto.ec2.models.instances import InstanceState

from fakecloud.aws.capacity import Capacity
from fakecloud.aws.catalogue import Catalogue
from fakecloud.aws.launcher import Launcher
from fakecloud.aws.seed import seed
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
        self.capacity = Capacity(catalogue, self.ec2)
        self.launcher = Launcher(catalogue, self.ec2)
        self.receipts: dict[tuple[str, str], tuple[Any, Any]] = {}
        """By action and client token: the request, and its answer."""
        self._shutting_down: dict[str, float] = {}
        self._holding = False
        self._page_size = 0
        self._split_answers = 0
        self._subnets = seed(catalogue, self.ec2)

    # What the fake's APIs ask.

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
        order = self.launcher.order(
            {
                "InstanceType": name,
                "ImageId": image,
                "SubnetId": subnet,
                "InstanceMarketOptions": {"MarketType": market},
            }
        )
        order.tags["instance"] = tags
        return self._view(self.launcher.start(order, 1).instances[0])

    def registration(self, provider_id: str) -> dict[str, Any] | None:
        instance = self._find(provider_id)
        return registration(base64.b64decode(str(instance.user_data or "")), _machine(instance))

    def terminate(self, provider_id: str) -> None:
        instance = self._find(provider_id)
        self._shutting_down.pop(instance.id, None)
        if instance.state != "terminated":
            instance.terminate()

    def set_sold_out(self, offerings: list[dict[str, str]]) -> None:
        self.capacity.sold_out = offerings

    def hold_termination(self, hold: bool) -> None:
        self._holding = hold

    def set_page_size(self, size: int) -> None:
        self._page_size = size

    def split_answers(self) -> int:
        return self._split_answers

    def reserve(self, wanted: dict[str, Any]) -> str:
        return self.capacity.reserve(wanted["type"], wanted["zone"], wanted["count"])

    def cancel_reservation(self, reservation_id: str) -> None:
        self.capacity.cancel(reservation_id)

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
            "capacityType": "reserved" if instance.capacity_reservation_id else instance.lifecycle or "on-demand",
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
