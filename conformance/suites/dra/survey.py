"""What `doctor` tries on a driver: its registration, its devices and one plain claim on each wire version."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from conformance.core.diagnosis import Fact
from conformance.core.errors import Problem, SetupError
from conformance.core.findings import Blocked, Breach, Crash, given
from conformance.core.rule import Rule
from conformance.core.text import some
from conformance.suites.dra import first_claim
from conformance.suites.dra.features import PREPARE, RELEASE
from conformance.suites.dra.kubelet.calls import PLAINLY, Kubelet
from conformance.suites.dra.kubelet.registration import SOCKET
from conformance.suites.dra.program import LaunchedDriver
from conformance.suites.dra.scheduler import slices
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.signs.causes import Evidence, linked_into
from conformance.suites.dra.world import DraWorld
from conformance.world.survey import Survey
from fakecloud.host.logfile import read_since

_MOST_DEVICES = 4
_NO_DEVICE = "published no device"
_FOLDERS = (
    "It must register in {registry_dir}, and serve in {plugins_dir}: pass those in dra.command or dra.env, or for "
    "paths that are hard-coded, use dra.private_mounts (docs/dra.md)."
)


class DraSurvey(Survey[DraWorld]):
    advice = "Check dra.api, and that dra.name, dra.env and dra.manifests agree on the driver's name."
    _has_devices = False

    def look(self) -> Iterator[Fact]:
        world = self.world
        driver = world.implementation.program
        if isinstance(driver, LaunchedDriver):
            ours = "private: /var/lib/kubelet is ours" if driver.launcher.private else "this machine's own"
            shown = (f"{path} shows {source}" for path, source in world.table.mounts.items())
            yield Fact("mounts", "\n".join([ours, *shown]))
            yield Fact("links", ", ".join(world.table.links))
        if world.handshake.duty == SOCKET:
            self.advice = _FOLDERS
        with given("a registered driver", rule=world.handshake.duty):
            plugin = world.plugin
        yield Fact("driver", plugin.name)
        yield Fact("API", f"it lists {', '.join(plugin.entries) or 'nothing'}; the kubelet chooses {plugin.chosen}")
        world.require(PREPARE)
        slots = Allocator(world).slots
        if plugin.chosen.has_handles:
            names = [slot.device or str(slot.handle) for slot in slots]
        else:
            names = [device["name"] for _, device in slices.devices_on(world.cluster.node, world.inventory.now())]
        yield Fact("devices", f"{len(names)}: {some(names, _MOST_DEVICES)}")
        self._has_devices = True
        self.held("it publishes devices", *(f"dra.{key}" for key in ("command", "env", "setup", "mounts", "links")))
        if isinstance(driver, LaunchedDriver):
            yield self._runtime(driver)
        if len(slots) < 2:
            hint = "A rule that holds two claims at once will not run. Fake a second device, or give a second handle."
            world.notices.append(Problem("only one device can be allocated so far", hint=hint))
        yield from self._claim()

    def _claim(self) -> Iterator[Fact]:
        world = self.world
        try:
            wire = first_claim.chosen_wire(world)
        except Blocked as blocked:
            hint = f"A run can start, but most rules will be blocked: `provider-conformance run {blocked.by}` says why."
            if world.table.config and self._prepares_with_no_config():
                self.wrong("a claim is prepared without it, and not with it", "dra.config")
                hint = "A claim with no config is prepared, so change dra.config, or give the node what it asks for."
            world.notices.append(Problem("a plain claim could not be prepared", blocked.got, hint))
            return
        except SetupError as error:
            if error.problem.message.startswith("dra.without"):
                self.wrong(error.problem.message.partition(", but ")[2], "dra.without")
            raise
        self.held("a claim is prepared with it", "dra.config", "dra.device_class")
        if seen := [each for each in world.table.without if each in ("cdi", "device-list")]:
            self.held(f"its reply bears out {' and '.join(seen)}", "dra.without")
        yield Fact("claim", f"one was prepared on {wire}")

    def _prepares_with_no_config(self) -> bool:
        world = self.world
        claims = Allocator(world)
        kubelet = Kubelet(world, world.plugin.chosen)
        try:
            kubelet.until_prepared(claims.allocate(claims.take(), config=[]), when=PLAINLY)
        except (Breach, Crash):
            return False
        finally:
            first_claim.tidy_up(world, claims, kubelet)
        return True

    def _runtime(self, driver: LaunchedDriver) -> Fact:
        """The notices are given even if the driver dies meanwhile, since they may say why."""
        world = self.world
        try:
            with suppress(Breach):  # The plain claim meets it again, and tells it.
                world.await_nri()
        finally:
            world.notices += self._evidence(driver).notices(connected=bool(world.workloads.plugins))
        lines = [f"{each.name} subscribes to {', '.join(each.events) or 'nothing'}" for each in world.workloads.plugins]
        return Fact("NRI", "\n".join(lines) or "no plugin connected")

    def explain(self, problem: Problem) -> Problem:
        driver = self.world.implementation.program
        if self._has_devices or not (isinstance(driver, LaunchedDriver) and driver.launched_at):
            return problem
        evidence = self._evidence(driver)
        if _NO_DEVICE not in problem.message and (key := evidence.key_at_fault()):
            self.wrong("the driver stopped at a file that is not there", key)
        causes = evidence.likely_causes()
        hint = evidence.about_no_devices() if _NO_DEVICE in problem.message else problem.hint
        return replace(problem, hint=" ".join([*causes, "There are other causes.", hint]) if causes else hint)

    def _evidence(self, driver: LaunchedDriver) -> Evidence:
        """The binary in an image is not read."""
        table = self.world.table
        words = [] if table.image else driver.site.invocation(table.command or [], "driver").command
        binary = words and shutil.which(words[0])
        linked = linked_into(Path(binary)) if binary else frozenset()
        return Evidence(table, driver.launcher.private, linked, read_since(driver.log, 0))

    def may_miss(self, rule: Rule) -> list[str]:
        """The checks that ask about release do so last, so that an unprepare that fails is still reported."""
        self.world.check.name = ""
        unseen = RELEASE in rule.may_need and self.world.has(RELEASE) is None
        return [*super().may_miss(rule), *([RELEASE.key] if unseen else [])]


SURVEY = DraSurvey
