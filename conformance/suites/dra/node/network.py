"""The node's network: a namespace of its own, the links that the target asks for, and a namespace for each pod."""

import errno
import threading
import uuid
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from conformance.core.errors import SetupError
from conformance.suites.dra.target import DraTable
from conformance.target.target import Target
from fakecloud.errors import FakeCloudError
from fakecloud.host import loopback, user_namespaces
from fakecloud.host.jail import Jail
from fakecloud.host.network.namespaces import Keeper, Namespace
from fakecloud.host.network.netlink import Interface

_NEEDS_NAMESPACES = "Run it on Linux, and allow user namespaces. In Docker, that takes --privileged."
_FIRST_INDEX = 10_001
"""A link keeps its index when it is renamed or moved, if that is free. The kernel's own count never gets this far."""
_FIRST_CABLE = 20_001
_MTU = 1500
_LARGEST_MTU = 65_535


@dataclass(frozen=True)
class Link:
    label: str
    """This is the name that the target gave it, or "" if the driver made it."""
    name: str
    up: bool
    mtu: int
    addresses: tuple[str, ...]
    """They are sorted, as in 10.0.0.1/24, and none is IPv6's link-local one."""


class Network:
    """The node has the network that we are in. That may be the machine's, so no link there is ours to move."""

    namespace: Namespace | None = None
    """This is where the driver and the hooks run. Each `wipe` makes another."""
    has_links = False

    def add_sandbox(self) -> str:
        """Returns the path by which the driver opens a new, empty network namespace, or "" if none can be had."""
        return ""

    def remove_sandbox(self, path: str) -> None:
        """The target's links that are still in it return to the node, as physical ones do."""

    def links(self, path: str = "") -> list[Link]:
        """Returns those of a sandbox, or of the node."""
        return []

    def wipe(self) -> None:
        """Leaves no sandbox, and the links as they were made."""

    def remember(self) -> None:
        """Takes the links as they are now for those with which the node boots."""

    def reboot(self) -> None:
        """Leaves no sandbox, and the links as they were remembered."""

    def close(self) -> None:
        pass


class OwnNetwork(Network):
    """Each link is a macvlan, whose parent is out of sight. Drivers tend to skip a veth, as the link of some pod."""

    def __init__(self, folder: Path, labels: Sequence[str], ports: Sequence[int]) -> None:
        """Sandboxes are named in `folder`, whose parent is private. The node reaches our loopback's `ports`."""
        self._folder = folder
        self._labels = dict(enumerate(labels, _FIRST_INDEX))
        self.has_links = bool(labels)
        self._ports = ports
        self._sandboxes: dict[str, Namespace] = {}
        self._at_boot: list[Interface] = []
        self._built_in: set[str] = set()
        self._cables: Namespace | None = None
        self._lock = threading.RLock()
        self._keeper = Keeper()
        with ExitStack() as unless_made:
            unless_made.callback(self.close)
            self.wipe()
            if problem := Jail(folder.parent, {}, network=self.namespace).why_unavailable():
                raise FakeCloudError(f"this machine lets no program into a namespace of ours ({problem})")
            unless_made.pop_all()

    def add_sandbox(self) -> str:
        with self._lock:
            path = self._folder / f"cni-{uuid.uuid4()}"
            sandbox = self._sandboxes[str(path)] = self._keeper.new()
            path.symlink_to(sandbox.path)
            return str(path)

    def remove_sandbox(self, path: str) -> None:
        with self._lock:
            if sandbox := self._sandboxes.get(path):
                for each in sandbox.netlink.interfaces():
                    if each.index in self._labels:
                        self._bring_back(each, sandbox)
                self._drop_sandbox(path)

    def links(self, path: str = "") -> list[Link]:
        with self._lock:
            namespace = self._sandboxes.get(path) if path else self._node
            return [
                Link(self._labels.get(each.index, ""), each.name, each.up, each.mtu, each.addresses)
                for each in (namespace.netlink.interfaces() if namespace else ())
                if each.name not in self._built_in
            ]

    def wipe(self) -> None:
        with self._lock:
            self._drop_all()
            self.namespace = self._keeper.new(self._ports)
            # A kernel with the modules of tunnels, such as sit0, puts one of each in every namespace.
            self._built_in = {each.name for each in self._node.netlink.interfaces()}
            self._make_links([Interface(index, label, True, _MTU, ()) for index, label in self._labels.items()])
            self.remember()

    def remember(self) -> None:
        self._at_boot = self._node.netlink.interfaces()

    def reboot(self) -> None:
        """The namespace stays, since `setup` may have made links of its own there."""
        with self._lock:
            self._drop_pods()
            kept = {each.index for each in self._at_boot} - set(self._labels)
            for each in self._node.netlink.interfaces():
                if each.index not in kept:
                    with suppress(OSError):  # It went with its peer, or with its parent.
                        self._node.netlink.delete(each.index)
            self._make_links([each for each in self._at_boot if each.index in self._labels])

    def close(self) -> None:
        with self._lock:
            self._keeper.close()
            self._drop_all()

    @property
    def _node(self) -> Namespace:
        assert self.namespace
        return self.namespace

    def _make_links(self, links: Sequence[Interface]) -> None:
        if not links:
            return
        if self._cables:
            self._keeper.drop(self._cables)
            self._cables = None
        self._cables = self._keeper.new()
        cables = self._cables.netlink
        node = self._node
        for link in links:
            number = link.index - _FIRST_INDEX
            cable = _FIRST_CABLE + 2 * number
            mac = b"\x02\0\0\0" + (number + 1).to_bytes(2)
            try:
                cables.add_veth(cable, cable + 1, _LARGEST_MTU)
                cables.add_macvlan(link.index, link.name, mac, link.mtu, parent=cable, namespace=node.handle)
                node.netlink.change(link.index, up=link.up)
                for address in link.addresses:
                    node.netlink.add_address(link.index, address)
            except OSError as error:
                hint = "Give it another name." if error.errno == errno.EEXIST else "The kernel needs veth and macvlan."
                raise SetupError(f"dra.links: could not make {link.name}: {error.strerror}", hint=hint) from error

    def _bring_back(self, link: Interface, sandbox: Namespace) -> None:
        """The kernel leaves it the name that it had in the pod, unless the node has another link of that name."""
        taken = {each.name for each in self._node.netlink.interfaces()}
        with suppress(OSError):  # The driver has moved it meanwhile.
            sandbox.netlink.move(link.index, self._node.handle, f"dev{link.index}" if link.name in taken else link.name)

    def _drop_sandbox(self, path: str) -> None:
        with suppress(OSError):  # The driver may have removed the name, or made something of its own there.
            Path(path).unlink()
        self._keeper.drop(self._sandboxes.pop(path))

    def _drop_pods(self) -> None:
        for path in list(self._sandboxes):
            self._drop_sandbox(path)

    def _drop_all(self) -> None:
        self._drop_pods()
        namespaces = [self.namespace, self._cables]
        self.namespace = self._cables = None
        for each in filter(None, namespaces):
            self._keeper.drop(each)


def network_for(target: Target, folder: Path, urls: Sequence[str]) -> Network:
    """`urls` are those of our servers that the driver must reach.

    In an isolated run nothing else could be reached, so there each node has a network, and fixed ports do not collide.
    """
    links = target.table(DraTable).links
    if not links and not loopback.entered():
        return Network()
    try:
        if problem := _need_for_the_machines_network(target, urls):
            raise FakeCloudError(problem, hint="Change that, or remove dra.links.")
        return OwnNetwork(folder, links, [urlsplit(url).port or 443 for url in urls])
    except FakeCloudError as error:
        if not links:
            return Network()
        hint = error.hint or user_namespaces.hint(_NEEDS_NAMESPACES)
        message = f"dra.links are made only in a network of the node's own, but {error.message}"
        raise SetupError(message, hint=hint) from error


def _need_for_the_machines_network(target: Target, urls: Sequence[str]) -> str:
    if target.network.isolate is False:
        return "network.isolate is false"
    if target.cloud.allow_hosts:
        return "cloud.allow_hosts lists hosts"
    if any(urlsplit(url).hostname not in ("127.0.0.1", "localhost") for url in urls):
        return "the cluster is not on this machine's loopback"
    return ""
