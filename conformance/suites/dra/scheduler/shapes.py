"""The shapes of claim that a cluster sends besides the plain one, each taken through the same round trip."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from conformance.core.findings import Breach, given
from conformance.core.text import some
from conformance.suites.dra.kubelet.calls import Kubelet, require_same
from conformance.suites.dra.node.machine import Machine
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.runtime.effects import Effects, Holding
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.scheduler.claims import Claim, Slot, by_pod
from conformance.suites.dra.world import DraWorld
from fakecloud.cluster.api import Object

T = TypeVar("T")

_MOST_KINDS = 8
_MOMENT = 0.3
_NOTHING = "gave the container nothing"


def kinds(offers: Mapping[Slot, Object]) -> list[list[Slot]]:
    """Groups the devices that differ only in numbers, such as an index or an address."""
    found: dict[str, list[Slot]] = {}
    for slot, device in offers.items():
        attributes = {
            key: "" if re.search(r"\d", text := str(*value.values())) else text
            for key, value in sorted((device.get("attributes") or {}).items())
        }
        draws = [each["counters"] for each in device.get("consumesCounters") or []]
        facts = [re.sub(r"\d", "", slot.device), slot.share, slot.copied, device.get("capacity"), attributes, draws]
        found.setdefault(str([slot.pool, *facts]), []).append(slot)
    return ends(list(found.values()), _MOST_KINDS)


def ends(items: Sequence[T], most: int) -> list[T]:
    """Returns them all or, of too many, the first and the last."""
    return list(items) if len(items) <= most else [*items[: most - most // 2], *items[len(items) - most // 2 :]]


class RoundTrips:
    """Holds each claim to what the driver does right for a plain one, so that one flaw is reported once."""

    def __init__(
        self, world: DraWorld, kubelet: Kubelet, claims: Allocator, runtime: Runtime, effects: Effects
    ) -> None:
        self._world = world
        self._kubelet = kubelet
        self._claims = claims
        self._runtime = runtime
        self._effects = effects
        kubelet.given_devices_are_released()
        kubelet.have_prepared(plain := claims.new())
        self.slots = plain.slots
        """These are the devices of a plain claim."""
        self.refusal = ""
        """This is the last error that the driver returned."""
        self._excused = self._flaws(plain).keys()
        kubelet.have_unprepared(plain)
        claims.delete(plain)

    def take(self, *batch: Claim, what: str, restart: bool = False, may_refuse: bool = False) -> bool:
        """Prepares the claims pod by pod, repeats that, and unprepares them. Returns False after a refusal."""
        if accepted := self.prepare(*batch, what=what, may_refuse=may_refuse):
            self._repeat(batch, what, restart=restart)
        self.unprepare(*batch, what=what)
        for claim in batch:
            self._claims.delete(claim)
        return accepted

    def prepare(self, *batch: Claim, what: str, may_refuse: bool = False) -> bool:
        moment = replace(self._world.deadlines.converge, seconds=_MOMENT * self._world.target.timeouts.scale)
        for claims in by_pod(batch):
            try:
                self._kubelet.until_prepared(*claims, when=f"for {what}", patience=moment if may_refuse else None)
            except Breach as breach:
                self.refusal = breach.got
                if not may_refuse or (self._kubelet.last and self._kubelet.last.hopeless):
                    raise
                return False
        self._require_sound(batch, f"for {what}")
        return True

    def unprepare(self, *batch: Claim, what: str) -> None:
        """The pods end in turn, and those that are left must keep what they have."""
        waiting = by_pod(batch)
        while waiting:
            claims = waiting.pop(0)
            others = [each for pod in waiting for each in pod if self._kubelet.outstanding.get(each)]
            ids = {each for claim in others for each in self._kubelet.entries[claim].cdi_ids}
            before = Holding(self._runtime.read().edits(ids) if ids else {}, self._effects.gifts(*others))
            self._kubelet.until_unprepared(*claims, when=f"for {what}")
            with self.unless_plain_claims_fail("dra.unprepare.isolated", self._leave_one_of_two):
                keep = self._effects.require_lasting if len(waiting) == 1 else self._effects.require_kept
                keep(before, f"after another was unprepared, of {what}")

    def require_all_free(self) -> None:
        for claim in self._claims.again():
            self._kubelet.until_prepared(claim, when="for devices that claims of other shapes had given back")
            self._kubelet.have_unprepared(claim)
            self._claims.delete(claim)

    def _repeat(self, batch: Sequence[Claim], what: str, *, restart: bool) -> None:
        restart = restart and not self._world.table.already_running

        def repeat(claims: Sequence[Claim]) -> None:
            before = {claim: self._kubelet.entries[claim] for claim in claims}
            when = f"on a repeat{' after a restart' * restart}, for {what}"
            if restart:
                Machine(self._world).crash_and_recover(f"after SIGKILL, with {what} prepared")
            for each in by_pod(claims):
                self._kubelet.until_prepared(*each, when=when)
            for claim, entry in before.items():
                require_same(entry, self._kubelet.entries[claim], f"{claim} got another answer {when}")
            self._require_sound(claims, when)

        def plainly() -> None:
            self._kubelet.have_prepared(plain := self._claims.allocate(self.slots))
            if restart:
                Machine(self._world).have_restarted()
            repeat([plain])

        with self.unless_plain_claims_fail("dra.restart.prepare" if restart else "dra.prepare.idempotent", plainly):
            repeat(batch)

    def _leave_one_of_two(self) -> None:
        leaving, staying = (self._claims.allocate([slot]) for slot in self._claims.slots[:2])
        for claim in (leaving, staying):
            self._kubelet.have_prepared(claim)
        before = self._effects.watch(staying)
        self._kubelet.have_unprepared(leaving)
        self._effects.require_lasting(before, "after another claim was unprepared")

    @contextmanager
    def unless_plain_claims_fail(self, rule: str, plainly: Callable[[], None]) -> Iterator[None]:
        """After a breach, the same is asked of plain claims. If they fail too, the shape is not to blame."""
        try:
            yield
        except Breach:
            with self._world.off_the_record(), given("the same of a plain claim", rule=rule):
                if self._world.table.already_running:
                    for claim in list(self._kubelet.outstanding):
                        self._kubelet.unprepare(claim)
                else:
                    self._world.renew()
                    self._kubelet.outstanding.clear()
                    self._world.published()
                plainly()
            raise

    def _require_sound(self, batch: Sequence[Claim], when: str) -> None:
        for claim in batch:
            # A device of another kind may have no effect that we can see.
            excused = {*self._excused, *([] if {*claim.slots} & {*self.slots} else [_NOTHING])}
            for flaw, (expected, got) in self._flaws(claim).items():
                if flaw not in excused:
                    raise Breach(f"NodePrepareResources {flaw} {when}", expected=expected, got=got)

    def _flaws(self, claim: Claim) -> dict[str, tuple[str, str]]:
        """Returns what was expected and what came, by what is wrong with a prepared claim."""
        entry = self._kubelet.entries[claim]
        gifts = self._effects.gifts(claim)[claim]
        found = {}
        if not (entry.cdi_ids or gifts):
            found[_NOTHING] = ("CDI IDs or a change through NRI, as for a plain claim", str(entry))
        allocated = {result.device: result.main_request for result in claim.results}
        if entry.devices and {each.key for each in entry.devices} != allocated.keys():
            found["returned other devices than were allocated"] = (some(map(str, claim.slots), 8), str(entry))
        for result in claim.results:
            names = [each.requests for each in entry.devices if each.key == result.device]
            if names and all(each and result.main_request not in each for each in names):
                found["put a device under the wrong request"] = (f"{result.main_request} for {result.slot}", str(names))
        specs = self._runtime.read() if entry.cdi_ids else None
        if specs and (broken := [f"{each}: {why}" for each in sorted(entry.cdi_ids) if (why := specs.why_not(each))]):
            found["returned CDI IDs that do not resolve"] = ("each in one spec file that loads", some(broken, 3, "\n"))
        links = {f"link {slot.device}" for slot in claim.slots if slot.device in self._world.table.links}
        if not links <= gifts.keys():
            found["left a link out of the pod"] = (some(sorted(links)), some(sorted(gifts)) or "nothing")
        return found
