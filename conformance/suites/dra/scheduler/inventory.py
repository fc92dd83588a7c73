"""What one process of the driver says that it has: its slices, or on Kubernetes 1.30 its stream of resources."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from conformance.core.errors import SetupError
from conformance.core.findings import Breach, require
from conformance.core.text import some
from conformance.core.waiting import Deadline, eventually
from conformance.suites.dra.cluster import Cluster
from conformance.suites.dra.kubelet import rpc, wire
from conformance.suites.dra.kubelet.registration import Handshake, Plugin
from conformance.suites.dra.kubelet.versions import Wire
from conformance.suites.dra.program import Driver, LaunchedDriver
from conformance.suites.dra.scheduler import slices
from conformance.suites.dra.scheduler.slices import Slice


class Inventory:
    def __init__(
        self, cluster: Cluster, driver: Driver, plugin: Plugin, patience: Deadline, register: Callable[[], Handshake]
    ) -> None:
        self._register = register
        self._cluster = cluster
        self._driver = driver
        self._plugin = plugin
        self._patience = patience
        self._waited = False
        self.known: set[tuple[str, str]] = set()
        """The pool and name of each device, as last seen."""
        self.streamed = cache(self.first_list)
        """Returns the answer to one call of `first_list`, which is made once."""

    def now(self) -> list[Slice]:
        """Returns the driver's slices, without those of other nodes."""
        return [each for each in self._visible() if each.driver == self._plugin.name]

    def published(self) -> list[Slice]:
        """Returns the driver's slices, once they hold a device and all that they have held before.

        A driver may withdraw a device while a pod has it, and publish it again late. No wait in vain is repeated.
        """
        self._plugin.require_valid_name()
        found = self.now()
        if not self._waited or self.known - self._devices(found):
            self._waited = True
            try:
                found = eventually(self._patience, self._settled)
            except Breach:  # An incomplete pool is one rule's business, and the others can use its devices.
                found = self.now()
        self.known = self._devices(found)
        if self.known:
            return found
        others = sorted({each.driver for each in self._visible()} - {self._plugin.name})
        if others and not found:
            # They may be of a second plugin, whose socket came later.
            others = sorted({*others} - self._register().names)
        require(
            found or not others or not isinstance(self._driver, LaunchedDriver),
            "the driver registers under one name and publishes its slices under another",
            expected=f"slices with spec.driver {self._plugin.name!r}, the name in GetInfo",
            got=f"spec.driver {some(map(repr, others))}",
        )
        raise SetupError(
            f"{self._plugin.name} published no device for the node {self._cluster.node_name} within {self._patience}",
            detail=self._driver.tail(),
            hint="If it found no hardware, fake some with dra.setup, and show it with dra.mounts or dra.env: `doctor` "
            "names the likely path. It must use $NODE_NAME and $KUBECONFIG. If a controller publishes its slices, give "
            "them in dra.manifests.",
        )

    def first_list(self) -> list[str] | rpc.Failure | None:
        """Returns the names in the first message of a new NodeListAndWatchResources, or None if none came in time."""
        with self._watch() as stream:
            return _names(stream.next(self._patience.seconds))

    def first_two_lists(self, seconds: float) -> list[list[str]]:
        """Returns the first two lists of a new call, as far as they come. The second is awaited for `seconds`."""
        with self._watch() as stream:
            answers = [_names(stream.next(each)) for each in (self._patience.seconds, seconds)]
        return [each for each in answers if isinstance(each, list)]

    def named_resources(self) -> list[str]:
        return names if isinstance(names := self.streamed(), list) else []

    def _watch(self) -> AbstractContextManager[rpc.Stream]:
        return rpc.watch(self._plugin.endpoint, wire.methods(Wire.V1ALPHA3.proto)["NodeListAndWatchResources"])

    def _visible(self) -> list[Slice]:
        return [each for each in map(Slice, self._cluster.slices()) if each.node in ("", self._cluster.node_name)]

    def _settled(self) -> list[Slice]:
        self._driver.require_alive()
        found = self.now()
        devices = self._devices(found)
        require(devices and devices >= self.known and not slices.incomplete(found), "not yet published")
        return found

    def _devices(self, found: list[Slice]) -> set[tuple[str, str]]:
        return {(each.pool, device["name"]) for each, device in slices.devices_on(self._cluster.node, found)}


def _names(message: Any) -> list[str] | rpc.Failure | None:
    if message is None or isinstance(message, rpc.Failure):
        return message
    return sorted(each.name for model in message.resources for each in model.namedResources.instances)
