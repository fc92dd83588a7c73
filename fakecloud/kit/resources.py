"""The things that the model holds. A dialect may change any field but `kind`, `id`, `owner` and `children`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


class Unsaid(str):
    """A default that a dialect may show in its answers, and that no rule takes for the truth."""

    __slots__ = ()


@dataclass(frozen=True)
class MachineType:
    name: str
    cpus: int
    memory_gib: float
    hourly_price: float = 0.0
    architecture: str = Unsaid("amd64")
    zones: Sequence[str] = ()
    """It is sold only in these zones. With none, it is sold in all."""
    data: Mapping[str, Any] = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class Resource:
    """Anything in a cloud, such as a firewall, an address or an image."""

    kind: str
    id: str = ""
    """The model gives it one, unless it has one when it is added."""
    name: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    """The dialect keeps here whatever else it needs. The model never reads it."""
    owner: "Resource | None" = field(default=None, repr=False)
    """It is removed when its owner is."""
    uses: list["Resource"] = field(default_factory=list, repr=False)
    """The model refuses to remove any of these while this is there."""
    children: list["Resource"] = field(default_factory=list, init=False, repr=False)
    serial: int = field(default=0, init=False)
    """A resource that was added later has a higher one."""

    def owned(self, kind: str) -> list["Resource"]:
        return [each for each in self.children if each.kind == kind]


@dataclass(eq=False, kw_only=True)
class Reservation(Resource):
    kind: str = "reservation"
    type: MachineType
    zone: str
    count: int


@dataclass(eq=False, kw_only=True)
class Machine(Resource):
    kind: str = "machine"
    type: MachineType
    zone: str
    capacity_type: str = "on-demand"
    state: str = "pending"
    """This is pending, running, stopping, stopped or terminating. Once it is terminated, it has left the model."""
    internal_ips: list[str] = field(default_factory=list)
    external_ips: list[str] = field(default_factory=list)
    user_data: str = ""
    reservation: Reservation | None = None


@dataclass
class Listener:
    port: int
    backend_port: int | None = None
    """This is None if packets reach the machine unchanged, still addressed to the load balancer."""
    protocol: str = Unsaid("TCP")
    """Anything but UDP and SCTP, such as HTTP, counts as TCP."""
    data: dict[str, Any] = field(default_factory=dict)
    backends: list[Machine] | None = None
    ranges: list[str] | None = None
    probe_port: int | None = None
    """These three are for a cloud in which they can differ from those of the load balancer's other listeners."""
    sticky: bool | None = None
    """Whether a client's address decides its backend."""
    proxy_protocol: bool | None = None


@dataclass(eq=False, kw_only=True)
class Balancer(Resource):
    """This is what a client of one Service would meet."""

    kind: str = "load balancer"
    address: str = ""
    listeners: list[Listener] = field(default_factory=list)
    backends: list[Machine] = field(default_factory=list)
    ranges: list[str] = field(default_factory=lambda: ["0.0.0.0/0"])
    """Only clients in these CIDRs get through."""
    probe_port: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """All else that is set on it and its parts, as JSON. No key may hold a name or an ID."""


@dataclass(eq=False, kw_only=True)
class Route(Resource):
    kind: str = "route"
    cidr: str
    next_hop: str
    machine: Machine | None = None
    """This machine had the next hop when the route was made. It may have ended since."""


@dataclass(eq=False, kw_only=True)
class Operation(Resource):
    """A change that takes time. Its `name` says which."""

    kind: str = "operation"
    about: Resource | None = None
    done: bool = False
