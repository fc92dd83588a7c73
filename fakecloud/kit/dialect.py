"""What an author writes: one cloud's facts, how it spells things, and a method for each call."""

import re
import uuid
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from fakecloud.gateway.server import Gateway
from fakecloud.kit.calls import Answer, Request
from fakecloud.kit.model import Model
from fakecloud.kit.refusals import Refusal, ShortageError
from fakecloud.kit.resources import Balancer, Machine, MachineType, Resource, Route, Unsaid

OTHER_CLUSTER = "neighbour"
_NAMES_AN_OBJECT = re.compile(r"node-?(pool|class|claim)$", re.IGNORECASE)


class Dialect:
    """Give `zones`, `types` and `provider_id`. Calls are answered one at a time, so no method needs a lock."""

    zones: ClassVar[Sequence[str]] = ()
    types: ClassVar[Sequence[MachineType]] = ()
    region: ClassVar[str] = ""
    cluster_name: ClassVar[str] = "conformance"
    hosts: ClassVar[Sequence[str]] = ()
    """The gateway answers HTTPS for these host names, for an SDK that cannot be given another address."""
    account_variables: ClassVar[Sequence[str]] = ()
    """These lead the cloud's SDKs to a real account, so someone's own tests lose them: ["ACME_*", "!ACME_DEBUG"]."""
    base_path: ClassVar[str] = ""
    """Every pattern of `@call` comes after this, such as /v2."""
    ignore_case: ClassVar[bool] = False
    """Whether a path may be in any letter case."""
    errors: ClassVar[Mapping[type[Refusal], tuple[int, str]]] = {}
    """This gives the cloud's own status and code for each kind of refusal."""
    shortages: ClassVar[Sequence[ShortageError]] = ()
    """These are the errors that mean a shortage, if there are several. The first is the one in `errors`."""
    without: ClassVar[Collection[str]] = ()
    """The cloud has no such thing, as in [cloud] without. It may also list "reservations"."""
    part_kinds: ClassVar[Collection[str]] = (Balancer.kind,)
    """A load balancer could leak resources of these kinds."""
    set_up_kinds: ClassVar[Collection[str]] = ()
    """A provider makes resources of these kinds once, and then reuses them."""

    def __init__(self) -> None:
        self.model = Model(self.types, self.zones, self.new_id)

    # How the cloud spells things.

    def provider_id(self, machine: Machine) -> str:
        """Returns what a Node of this machine has in spec.providerID."""
        raise NotImplementedError

    def new_id(self, resource: Resource) -> str:
        return str(uuid.uuid4())

    def refuse(self, request: Request, refusal: Refusal) -> Answer:
        """Returns the cloud's answer for a refusal, whose status and code are filled in."""
        return refusal.status, {"code": refusal.code, "message": refusal.message}

    def authorize(self, request: Request) -> None:
        """Raises a Refusal if the cloud would not let this caller in."""

    def environment(self, gateway: Gateway, folder: Path) -> dict[str, str]:
        """Returns the variables that lead the cloud's SDKs to `gateway.url`. A file that they name goes in `folder`."""
        return {}

    # What the control makes.

    def seed(self) -> None:
        """Adds what a new account has, such as a network and images."""

    def equip(self, machine: Machine) -> None:
        """Gives a machine that the control has launched what a node of the cluster has, such as a port or labels."""

    def disown(self, machine: Machine) -> None:
        """Makes a machine that the control has launched belong to another cluster."""
        machine.labels = of_another_cluster(machine.labels, self.cluster_name)

    def readdress(self, machine: Machine) -> None:
        """Follows the control's change to a machine's addresses, if other resources hold them too."""

    def add_route(self, cidr: str, machine: Machine) -> None:
        """Adds a route as someone else would. Override this where routes are kept in a table."""
        self.model.add_route(cidr, machine.internal_ips[0])

    def add_neighbour(self) -> None:
        """Adds the load balancer of another cluster, with its parts and its rules in any firewall that is shared."""

    def add_owners_part(self, kind: str) -> str:
        """Makes a "firewall" or an "address" as a user would. Returns what a Service names it by, or "" for none."""
        return ""

    # What the control sees.

    def instance(self, machine: Machine) -> dict[str, Any]:
        """Returns the machine as the control's Instance, spelt as the provider spells it."""
        addresses = [("InternalIP", each) for each in machine.internal_ips]
        addresses += [("ExternalIP", each) for each in machine.external_ips]
        return {
            "providerID": self.provider_id(machine),
            "nodeName": machine.name,
            "state": machine.state,
            "type": machine.type.name,
            "zone": machine.zone,
            "region": self.region,
            "capacityType": machine.capacity_type,
            "architecture": machine.type.architecture if self._has_architectures() else "",
            "capacity": {"cpu": str(machine.type.cpus), "memory": f"{round(machine.type.memory_gib * 1024)}Mi"},
            "addresses": [{"type": kind, "address": address} for kind, address in addresses],
        }

    def _has_architectures(self) -> bool:
        """If no type names one, the default may be untrue of some."""
        return not all(isinstance(each.architecture, Unsaid) for each in self.types)

    def why_dropped(self, route: Route) -> str:
        """Says why the route's machine would not get its packets, if the cloud asks for more than the route."""
        return ""

    def registration(self, machine: Machine) -> dict[str, Any] | None:
        """Returns the spec of the Node that the machine would register, or None if its user data does not tell.

        The control serves Registration only if this is overridden.
        """
        return None

    def disks(self) -> list[dict[str, Any]]:
        """Returns each disk as the control's Disk. The control serves Disks only if this is overridden."""
        return []

    def balancers(self) -> Sequence[Balancer]:
        """Override this where a load balancer is made of several resources, to put each together from them."""
        return self.model.balancers

    def delete_balancer(self, balancer: Balancer) -> None:
        """Removes one of `balancers()` behind the provider's back, and leaves its other parts."""
        self.model.remove(self.model.balancer(balancer.id), force=True)


def of_another_cluster(labels: Mapping[str, str], cluster: str) -> dict[str, str]:
    """Two clusters may well have a NodePool or NodeClass of one name, even if that is also one cluster's name."""
    name = re.compile(rf"(?<![^/:_=]){re.escape(cluster)}(?![^/:_=])")
    return {
        name.sub(OTHER_CLUSTER, key): value if _NAMES_AN_OBJECT.search(key) else name.sub(OTHER_CLUSTER, value)
        for key, value in labels.items()
    }
