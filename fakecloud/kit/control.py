"""Performs every operation of the cloud control on the model, whatever the dialect."""

from collections.abc import Callable, Collection
from copy import deepcopy
from typing import Any, ClassVar

from fakecloud.kit.dialect import Dialect
from fakecloud.kit.refusals import Invalid, NotFound
from fakecloud.kit.resources import Balancer, Listener, Machine, Operation, Reservation, Resource, Route, Unsaid

Object = dict[str, Any]

_STATES = ("pending", "running", "stopping", "stopped")
_OPERATIONS_OF = {
    "pages": ("SetPageSize", "SplitAnswers"),
    "provisioning": ("SetProvisioning",),
    "reservations": ("Reserve", "CancelReservation"),
    "second-address": ("AddAddress",),
    "shortages": ("SetSoldOut",),
    "slow-termination": ("HoldTermination",),
}
CAN_BE_WITHOUT = sorted([*_OPERATIONS_OF, "machines", "zones"])


class Control:
    """The method `set_page_size` performs SetPageSize. docs/cloud-control.md says what each must do."""

    METHODS: ClassVar[dict[str, Callable[..., Any]]]

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._model = dialect.model
        dialect.seed()
        self._seeded = {each for kind in (*dialect.part_kinds, *dialect.set_up_kinds) for each in self._model.all(kind)}

    def instances(self) -> list[Object]:
        return [self._instance(each) for each in self._model.machines]

    def launch(self, wanted: Object) -> Object:
        """A shortage is for the provider to meet, so this takes no notice of one."""
        model = self._model
        like = wanted.get("like")
        machine = _twin(self._machine(like)) if like else self._node(wanted.get("variant") or 0)
        machine.state = "running"
        machine.internal_ips = [model.new_ip()]
        machine.name = wanted.get("nameHint") or f"{machine.name}-{machine.internal_ips[0].replace('.', '-')}"
        self._dialect.equip(model.add(machine))
        if wanted.get("foreign"):
            self._dialect.disown(machine)
        return self._instance(machine)

    def terminate(self, provider_id: str) -> None:
        """One that has already ended is no error."""
        if machine := self._find(provider_id):
            self._model.end(machine)

    forget = terminate

    def set_state(self, provider_id: str, state: str) -> None:
        if state not in _STATES:
            raise Invalid(f"{state!r} is not one of {', '.join(_STATES)}")
        self._machine(provider_id).state = state

    def add_address(self, provider_id: str) -> Object:
        machine = self._machine(provider_id)
        machine.internal_ips.append(self._model.new_ip())
        self._dialect.readdress(machine)
        return self._instance(machine)

    def replace_address(self, provider_id: str) -> Object:
        machine = self._machine(provider_id)
        for route in self._model.routes:
            if route.machine is machine and route.next_hop in machine.internal_ips[-1:]:
                route.machine = None
        if machine.internal_ips or not machine.external_ips:
            machine.internal_ips[-1:] = [self._model.new_ip()]
        if machine.external_ips:
            machine.external_ips[-1] = self._model.new_ip(external=True)
        self._dialect.readdress(machine)
        return self._instance(machine)

    def registration(self, provider_id: str) -> Object | None:
        spec = self._dialect.registration(self._machine(provider_id))
        return None if spec is None else {"spec": spec}

    def set_sold_out(self, stocks: list[Object]) -> None:
        self._model.sold_out = stocks

    def hold_termination(self, hold: bool) -> None:
        self._model.holds_termination = hold

    def set_page_size(self, size: int) -> None:
        self._model.pages.limit = size

    def split_answers(self) -> int:
        return self._model.pages.split

    def reserve(self, wanted: Object) -> str:
        known = self._model.types.get(wanted["type"])
        zone = wanted.get("zone") or (self._model.zones_of(known)[0] if known else "")
        machine_type = self._model.offered(wanted["type"], zone)
        return self._model.add(Reservation(type=machine_type, zone=zone, count=wanted["count"])).id

    def cancel_reservation(self, reservation_id: str) -> None:
        """Its machines go on running, on demand."""
        self._model.remove(reservation := self._model.get(Reservation.kind, reservation_id), force=True)
        for machine in self._model.machines:
            if machine.reservation is reservation:
                machine.reservation = None
                machine.capacity_type = "on-demand"

    def load_balancers(self) -> list[Object]:
        return [self._view(each) for each in self._dialect.balancers()]

    def delete_load_balancer(self, balancer_id: str) -> None:
        if not (found := [each for each in self._dialect.balancers() if each.id == balancer_id]):
            raise NotFound(f"there is no load balancer {balancer_id}")
        self._dialect.delete_balancer(found[0])

    def add_neighbour(self) -> None:
        self._dialect.add_neighbour()

    def add_owners_part(self, kind: str) -> str:
        return self._dialect.add_owners_part(kind)

    def set_provisioning(self, provisioning: bool) -> None:
        self._model.provisioning = provisioning

    def parts(self) -> list[Object]:
        return [{"kind": each.kind, "id": each.id} for each in self._made(self._dialect.part_kinds)]

    def resources(self) -> list[Object]:
        lasting = [each for each in self._model.everything() if not isinstance(each, Operation)]
        return [{"kind": each.kind, "id": f"{each.id} {each.name}".strip()} for each in lasting]

    def remove_parts(self) -> None:
        for each in self._made(self._dialect.part_kinds):
            self._model.remove(each, force=True)

    def remove_set_up(self) -> None:
        for each in self._made(self._dialect.set_up_kinds):
            self._model.remove(each, force=True)

    def routes(self) -> list[Object]:
        """A cloud may give a route the ID that an earlier one had, so the serial stands for it."""
        return [{"id": str(each.serial), "cidr": each.cidr, **self._target(each)} for each in self._model.routes]

    def add_route(self, route: Object) -> None:
        self._dialect.add_route(route["cidr"], self._machine(route["providerID"]))

    def remove_route(self, cidr: str) -> None:
        for each in self._model.routes:
            if each.cidr == cidr:
                self._model.remove(each, force=True)

    def disks(self) -> list[Object]:
        return self._dialect.disks()

    def _instance(self, machine: Machine) -> Object:
        instance = self._dialect.instance(machine)
        if not isinstance(instance["providerID"], str):
            raise TypeError(f"provider_id should return text, not {instance['providerID']!r}")
        return {"tags": dict(machine.labels), "userData": machine.user_data} | instance

    def _target(self, route: Route) -> Object:
        """An ID that is made of a name outlives its machine, and the route does not lead to the next one to have it."""
        if not route.machine or route.machine.state == "terminated":
            return {"providerID": ""}
        dropped = self._dialect.why_dropped(route)
        return {"providerID": self._dialect.provider_id(route.machine)} | ({"dropped": dropped} if dropped else {})

    def _made(self, kinds: Collection[str]) -> list[Resource]:
        return [each for kind in kinds for each in self._model.all(kind) if each not in self._seeded]

    def _find(self, provider_id: str) -> Machine | None:
        return next((each for each in self._model.machines if self._dialect.provider_id(each) == provider_id), None)

    def _machine(self, provider_id: str) -> Machine:
        if machine := self._find(provider_id):
            return machine
        raise NotFound(f"there is no instance {provider_id}")

    def _node(self, variant: int) -> Machine:
        types = self._dialect.types
        zones = self._model.zones_of(machine_type := types[variant % len(types)])
        return Machine(name="node", type=machine_type, zone=zones[variant % len(zones)])

    def _view(self, balancer: Balancer) -> Object:
        return {
            "id": balancer.id,
            "address": balancer.address,
            "listeners": [self._listener(each) for each in balancer.listeners],
            "backends": [self._dialect.provider_id(each) for each in balancer.backends],
            "ranges": list(balancer.ranges),
            "probe": {"port": balancer.probe_port} if balancer.probe_port else None,
            "settings": balancer.settings,
        }

    def _listener(self, listener: Listener) -> Object:
        protocol = listener.protocol.upper() if listener.protocol.upper() in ("UDP", "SCTP") else "TCP"
        optional = {
            "protocol": None if isinstance(listener.protocol, Unsaid) else protocol,
            "backends": None if listener.backends is None else [*map(self._dialect.provider_id, listener.backends)],
            "ranges": listener.ranges,
            "probe": listener.probe_port and {"port": listener.probe_port},
            "sticky": listener.sticky,
            "proxyProtocol": listener.proxy_protocol,
        }
        said = {key: value for key, value in optional.items() if value is not None}
        return {"port": listener.port, "backendPort": listener.backend_port, **said}


Control.METHODS = {
    name.title().replace("_", ""): method
    for name, method in vars(Control).items()
    if callable(method) and not name.startswith("_")
}


def operations_of(dialect: type[Dialect]) -> frozenset[str]:
    """An operation that the cloud could not show is left out, so that no rule passes on it."""
    return frozenset(Control.METHODS.keys() - unlocking(dialect).keys())


def unlocking(dialect: type[Dialect]) -> dict[str, str]:
    """Returns, for each operation that the dialect does not get, the change that would bring it."""
    listed = {
        each: f'take "{name}" out of `without`' for name in dialect.without for each in _OPERATIONS_OF.get(name, ())
    }
    hooks = [hook for hook in ("registration", "disks") if getattr(dialect, hook) is getattr(Dialect, hook)]
    return listed | {hook.title(): f"override `{hook}`" for hook in hooks}


def _twin(model: Machine) -> Machine:
    return Machine(
        name=model.name,
        type=model.type,
        zone=model.zone,
        capacity_type="on-demand" if model.reservation else model.capacity_type,
        labels=dict(model.labels),
        data=deepcopy(model.data),
        user_data=model.user_data,
    )
