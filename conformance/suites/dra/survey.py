"""What `doctor` tries on a driver: its registration, its devices and one plain claim on each wire version."""

from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar

from conformance.core.diagnosis import Fact
from conformance.core.errors import Problem
from conformance.core.findings import Blocked, given
from conformance.core.rule import Case, Rule
from conformance.core.text import some
from conformance.suites.dra import slices, trial
from conformance.suites.dra.allocator import Allocator
from conformance.suites.dra.program import LaunchedDriver
from conformance.suites.dra.registration import SOCKET
from conformance.suites.dra.versions import Wire
from conformance.suites.dra.world import DraWorld
from conformance.world.survey import Survey

_OURS = "dra.command"
_MOST_DEVICES = 4
_FOLDERS = (
    "It must register in {registry_dir}, and serve in {plugins_dir}: pass those in dra.command or dra.env, or for "
    "paths that are hard-coded, use dra.private_mounts (docs/dra.md)."
)
_RESTART_IN_SOME_CASES = ("dra.prepare.exclusive", "dra.slice.pool-complete", "dra.sequence.any-order")
_READ_THE_SLICES = ("dra.register.name", "dra.health.complete", "dra.slice.")


class DraSurvey(Survey[DraWorld]):
    advice = "Check dra.api, and that dra.name, dra.env and dra.manifests agree on the driver's name."
    remedies: ClassVar = {
        _OURS: "Give dra.command or dra.image in place of dra.socket: these rules kill the driver and start it again.",
        "dra.kubeconfig": "Name the kubeconfig of the cluster in which the running driver publishes its slices.",
        "dra.config": "Give valid opaque parameters that change the container edits (docs/dra.md).",
        "dra.cdi_dirs": "Name the folders in which the driver writes its CDI specs.",
        "dra.private_mounts": "Allow the driver a mount namespace. It is needed if the driver goes by the boot ID.",
    }

    def look(self) -> Iterator[Fact]:
        world, driver = self.world, self.world.implementation
        if isinstance(driver, LaunchedDriver):
            private = driver.launcher.private
            yield Fact("mounts", "private: /var/lib/kubelet is ours" if private else "this machine's own")
        if world.handshake.duty == SOCKET:
            self.advice = _FOLDERS
        with given("a registered driver", rule=world.handshake.duty):
            plugin = world.plugin
        yield Fact("driver", plugin.name)
        yield Fact("API", f"it lists {', '.join(plugin.entries) or 'nothing'}; the kubelet chooses {plugin.chosen}")
        slots = Allocator(world).slots
        if plugin.chosen.has_handles:
            names = [slot.device or str(slot.handle) for slot in slots]
        else:
            names = [device["name"] for _, device in slices.devices_on(world.cluster.node, world.inventory.now())]
        yield Fact("devices", f"{len(names)}: {some(names, _MOST_DEVICES)}")
        if len(slots) < 2:
            hint = "A rule that holds two claims at once will not run. Fake a second device, or give a second handle."
            world.notices.append(Problem("only one device can be allocated so far", hint=hint))
        try:
            yield Fact("claim", f"one was prepared on {trial.chosen_wire(world)}")
        except Blocked as blocked:
            hint = f"A run can start, but most rules will be blocked: `provider-conformance run {blocked.by}` says why."
            world.notices.append(Problem("a plain claim could not be prepared", blocked.got, hint))

    def foresee(self, rule: Rule, case: Case) -> None:
        world = self.world
        if rule.id not in _RESTART_IN_SOME_CASES:
            self.demand(rule, _OURS)
        with suppress(Blocked):  # That is the driver's doing, and no lack of the target's.
            if rule.id.startswith(_READ_THE_SLICES):
                _ = world.inventory
            elif rule.explores:
                trial.chosen_wire(world)
            elif (name := case.name.partition("-")[0]) in set(Wire) and not rule.id.startswith("dra.health."):
                trial.require_usable(world, Wire(name))
        if case.name.endswith("restarted"):
            self.demand(rule, _OURS)
        self.demand(rule, "dra.config")

    def lacks(self, name: str) -> bool:
        driver = self.world.implementation
        return {
            _OURS: not isinstance(driver, LaunchedDriver),
            "dra.cdi_dirs": not self.world.cdi_folders,
            "dra.private_mounts": isinstance(driver, LaunchedDriver) and not driver.launcher.private,
            "dra.config": self.world.table.config is None,
        }[name]


SURVEY = DraSurvey
