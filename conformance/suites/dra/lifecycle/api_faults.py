"""What the sweep repeats: publishing and a claim's life, and what must hold however the API calls go."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from conformance.core.findings import Breach, Crash, require
from conformance.core.text import count
from conformance.core.waiting import attempts, eventually
from conformance.explore.sweep import Attempt
from conformance.suites.dra import first_claim
from conformance.suites.dra.kubelet.calls import PLAINLY, Kubelet
from conformance.suites.dra.release import Release
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.scheduler import slices
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.world import DraWorld

_UNREGISTERED_SECONDS = 1.5
"""Some drivers publish only once they are registered. The others have by now, so a kill cannot meet a handshake."""
_MOST_EXITS = 3


def callers(world: DraWorld) -> tuple[Kubelet, Allocator]:
    """Returns what the fixtures of these names give a check, for a scenario that runs many times."""
    kubelet = Kubelet(world, first_claim.chosen_wire(world))
    claims = Allocator(world)
    world.check.on_end(lambda: first_claim.tidy_up(world, claims, kubelet))
    return kubelet, claims


def _register(world: DraWorld) -> None:
    world.adopt(handshake := world.register())
    handshake.require(handshake.duty)


def _register_if_restarted(world: DraWorld, attempt: Attempt) -> None:
    if attempt.met and not attempt.worth_asking_again:
        _register(world)


class Preparing:
    """The first run, which has no fault, shows how much a reply has."""

    def __init__(self, world: DraWorld) -> None:
        self._world = world
        self._usual: tuple[int, bool] | None = None

    def __call__(self, attempt: Attempt) -> None:
        world = self._world
        kubelet, claims = callers(world)
        claim = claims.new()
        answer = None
        with attempt.at_risk():
            answer = kubelet.prepare(claim)
        _register_if_restarted(world, attempt)
        if not answer or answer.complaint:
            answer = kubelet.until_prepared(claim, when="when the kubelet retried")
        elif attempt.worth_asking_again:
            kubelet.start_pod(claim)

        entry = answer[claim]
        runtime = Runtime(world.cdi_folders, world.check.trace, world.implementation.program.locate)
        found = (len(entry.devices), bool(entry.cdi_ids and runtime.resolves(entry.cdi_ids)))
        usual = self._usual = self._usual or found
        require(
            found[0] >= usual[0] and found[1] >= usual[1],
            "the claim was reported as prepared, with less than it gets when nothing fails",
            expected=f"an error, or {count(usual[0], 'device')}{' and CDI IDs that resolve' if usual[1] else ''}",
            got=str(entry),
        )
        if kubelet.releases_devices:
            kubelet.until_unprepared(claim, when="for that claim")
            Release(world, kubelet, claims, runtime).require(claim, entry.cdi_ids, "that claim")


def unprepare(world: DraWorld, attempt: Attempt) -> None:
    kubelet, claims = callers(world)
    kubelet.given_devices_are_released()
    entry = kubelet.until_prepared(claim := claims.new(), when=PLAINLY)[claim]
    answer = None
    with attempt.at_risk():
        answer = kubelet.unprepare(claim)
    _register_if_restarted(world, attempt)
    if not answer or answer.complaint:
        kubelet.until_unprepared(claim, when="when the kubelet retried")
    runtime = Runtime(world.cdi_folders, world.check.trace, world.implementation.program.locate)
    Release(world, kubelet, claims, runtime).require(claim, entry.cdi_ids, "an unprepared claim")


class Publishing:
    """A driver may exit when a call fails as it starts: the kubelet starts it again, and so do we."""

    def __init__(self, world: DraWorld) -> None:
        self._world = world
        self._driver = world.implementation.program.ours()
        self._devices = len([*slices.devices_on(world.cluster.node, world.published())])
        self._registered = 0
        self._exits = 0

    def __call__(self, attempt: Attempt) -> None:
        world = self._world
        self._exits = 0
        self._driver.stop()
        with attempt.at_risk(then=lambda: self._make_way(attempt)):
            self._driver.start()
            for _ in attempts(world.limits.republish):
                with suppress(Breach):
                    if attempt.met or self._require_published(attempt):
                        break
        while True:  # If only a reply was lost, the slices are complete while the driver is on its way out.
            eventually(world.limits.republish, lambda: self._require_published(attempt))
            with self._may_exit(attempt):
                self._register()
                break
        world.check.cloud.disturbed = False  # The next trial starts a process of its own.

    def _make_way(self, attempt: Attempt) -> None:
        """A restart follows throttling, and would take the exit that it may have caused for a crash."""
        if attempt.met and not attempt.worth_asking_again:
            self._driver.stop()

    def _require_published(self, attempt: Attempt) -> bool:
        world = self._world
        self._keep_up(attempt)
        found = world.inventory.now()
        number = len([*slices.devices_on(world.cluster.node, found)])
        expected = f"{count(self._devices, 'device')}, as when nothing fails"
        require(number >= self._devices, "its devices are never published", expected=expected, got=str(number))
        wrong = "; ".join(f"{pool}: {what}" for pool, what in slices.incomplete(found).items())
        require(not wrong, "a pool keeps the wrong number of slices", expected="resourceSliceCount", got=wrong)
        return True

    def _keep_up(self, attempt: Attempt) -> None:
        driver = self._driver
        with self._may_exit(attempt):
            driver.require_alive()
            if time.monotonic() > driver.launched_at + _UNREGISTERED_SECONDS and driver.sockets():
                self._register()

    def _register(self) -> None:
        if self._registered != self._driver.starts:
            _register(self._world)
            self._registered = self._driver.starts

    @contextmanager
    def _may_exit(self, attempt: Attempt) -> Iterator[None]:
        try:
            yield
        except Crash as crash:
            self._exits += 1
            if not attempt.met or self._exits > _MOST_EXITS or "panic:" in crash.detail:
                raise
            self._world.implementation.restart()
