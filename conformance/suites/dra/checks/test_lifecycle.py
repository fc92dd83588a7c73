"""The driver's first moments, a disk that takes no writes, and an upgrade."""

from collections.abc import Iterator

from conformance.core.findings import Crash, Needs, require
from conformance.core.release import since
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, rule
from conformance.core.waiting import eventually
from conformance.suites.dra import sources
from conformance.suites.dra.features import PREPARE, RELEASE, WRITES
from conformance.suites.dra.kubelet.calls import Kubelet, require_same
from conformance.suites.dra.kubelet.versions import SUBREQUESTS
from conformance.suites.dra.lifecycle.upgrades import PREVIOUS, ROLLING, Upgrade
from conformance.suites.dra.lifecycle.writes import Disk
from conformance.suites.dra.needs import COMMAND
from conformance.suites.dra.node.machine import Machine
from conformance.suites.dra.release import Release
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.runtime.effects import Effects
from conformance.suites.dra.runtime.workloads import describe
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.scheduler.claims import Claim
from conformance.suites.dra.world import DraWorld


@rule(
    "dra.prepare.first-try",
    level=SHOULD,
    source=sources.SYNC_POD,
    matters="After an error the kubelet waits for the pod's next sync, so the pod starts a minute or more late.",
    fix="Discover the devices and fill your caches before kubeletplugin.Start, or have prepare wait for them.",
    when=[PREPARE],
    needs=[COMMAND],
    cases={"started": [], "restarted": []},
    faults=["registers-before-it-is-ready"],
    added=RELEASE_0_2,
)
def test_it_is_ready_once_it_has_registered(
    case: str, world: DraWorld, machine: Machine, kubelet: Kubelet, claims: Allocator
) -> None:
    """The first call to NodePrepareResources after the driver has started or restarted succeeds, with no retry.

    On an empty node it comes once the slices are there. After SIGKILL it comes right after the registration, for a
    claim that was allocated from the slices of the killed process.
    """
    if case == "started":
        machine.start_afresh()
        claims = Allocator(world)
        world.check.on_end(claims.delete_all)
    claim = claims.new()
    if case == "restarted":
        machine.have_restarted()

    if (answer := kubelet.prepare(claim, at_once=True)).complaint:
        raise answer.breach(f"on its first call, when the driver had just {case}")


def _hindered(world: DraWorld, kubelet: Kubelet, claim: Claim) -> Iterator[tuple[str, bool]]:
    """Prepares under each trouble and, once that is over, yields whether the call failed. Then it unprepares.

    The driver may also exit. It is then started again, as its pod would be.
    """
    disk = Disk(world.implementation.program.ours(), world.cdi_folders)
    before = disk.look()
    kubelet.have_prepared(claim, start=False)
    written = disk.written_since(before)
    kubelet.have_unprepared(claim)
    for words, trouble in disk.troubles(written):
        world.check.trace.add("node", f"for one call, {words}")
        try:
            with trouble:
                failed = bool(kubelet.prepare(claim).complaint)
        except Crash:
            failed = True
            Machine(world).resume(f"once {words}")
        yield words, failed
        kubelet.until_unprepared(claim, when=f"after a prepare in which {words}")


@rule(
    "dra.prepare.write-retried",
    level=MUST,
    source=sources.kep("NodePrepareResource"),
    matters="A node's disk may be full until the kubelet frees some space. A pod that was prepared at that moment "
    "would never start.",
    fix="Return the error of each write. On a retry, write the spec and checkpoint again, whatever is in memory.",
    when=[PREPARE, WRITES],
    needs=[COMMAND],
    faults=["ignores-a-failed-spec-write", "retry-trusts-the-failed-prepare", "failed-save-is-never-retried"],
    added=RELEASE_0_2,
)
def test_a_failed_write_is_made_good(
    world: DraWorld, kubelet: Kubelet, claims: Allocator, runtime: Runtime, effects: Effects
) -> None:
    """If its CDI spec or checkpoint cannot be written, NodePrepareResources either still gives the pod its devices, or
    fails and gives them on a retry.

    Each file that a plain prepare writes is blocked in turn. On Linux, the disk is then full.
    """
    kubelet.given_devices_are_released()
    resolves = runtime.resolves(kubelet.have_prepared(claim := claims.new()).cdi_ids)
    gifts = effects.gifts(claim)
    kubelet.have_unprepared(claim)

    for words, failed in _hindered(world, kubelet, claim):
        when = f"on a retry, after a call in which {words}" if failed else f"though prepare succeeded while {words}"
        if failed:
            kubelet.until_prepared(claim, when=when)
        kubelet.start_pod(claim)
        if resolves:
            entry = kubelet.entries[claim]
            require(entry.cdi_ids, f"{claim} has no CDI IDs {when}", expected="its devices", got=str(entry))
            runtime.require_resolved(entry.cdi_ids, when)
        effects.require_regained(gifts, when)


@rule(
    "dra.prepare.write-rollback",
    level=SHOULD,
    source=sources.kep("NodeUnprepareResources"),
    matters="The kubelet promises NodeUnprepareResources only after a prepare that succeeded. Until such a call "
    "comes, no other pod can use the devices.",
    fix="Record the claim's devices as held only after every write has succeeded, or take that back on an error.",
    when=[PREPARE, WRITES],
    needs=[COMMAND],
    faults=["takes-devices-before-it-writes"],
    added=RELEASE_0_2,
)
def test_a_failed_write_holds_nothing(world: DraWorld, kubelet: Kubelet, claims: Allocator) -> None:
    """A NodePrepareResources that fails because its CDI spec or checkpoint cannot be written leaves no device held.

    Another claim can then have the devices, and through NRI a pod with no claim gets what it got before.
    """
    kubelet.given_devices_are_released()
    claim = claims.new()
    free = kubelet.start_a_plain_pod()
    steady = free == kubelet.start_a_plain_pod()
    failures = 0

    for words, failed in _hindered(world, kubelet, claim):
        if not failed:
            continue
        failures += 1
        now = kubelet.start_a_plain_pod()
        message = f"{claim} holds devices after a failed prepare, in which {words}"
        require(
            now == free or not steady, message, expected=f"for a pod with no claim, {describe(free)}", got=describe(now)
        )
        other = claims.allocate(claim.slots)
        kubelet.until_prepared(other, when=f"for the devices of a failed prepare, in which {words}")
        kubelet.have_unprepared(other)
        claims.delete(other)
    if not failures:
        raise Needs(why="prepare succeeded whichever write failed")


@rule(
    "dra.upgrade.prepared",
    level=MUST,
    source=sources.UNPREPARE,
    matters="Drivers are upgraded while pods run. Those pods would lose their devices at a restart, leak them, or stay "
    "Terminating.",
    fix="Read the checkpoint format of the last release, and keep its names for spec files and CDI devices.",
    when=[PREVIOUS, PREPARE],
    may_need=[RELEASE],
    faults=["new-checkpoint-format", "new-spec-names", "renames-devices"],
    added=RELEASE_0_2,
)
def test_prepared_claims_survive(
    world: DraWorld, upgrade: Upgrade, kubelet: Kubelet, runtime: Runtime, effects: Effects, release: Release
) -> None:
    """Claims that the previous release (dra.previous_command) prepared keep their devices after an upgrade, and the new
    release can prepare and unprepare them.

    The pods keep their CDI devices and what they have through NRI. One claim is prepared again, and must get the same
    devices. Both are unprepared, and their devices must then be free.
    """
    kubelet.given_devices_are_released()
    with upgrade.by_the_last_release():
        upgrade.go_back(kubelet)
        claims = Allocator(world)
        world.check.on_end(claims.delete_all)
        before = {claim: kubelet.have_prepared(claim) for claim in claims.several(2, least=1)}
        ids = {each for entry in before.values() for each in entry.cdi_ids}
        runtime.require_resolved(ids, "on return")
        gifts = effects.gifts(*before)

    upgrade.replace(kubelet)

    world.await_nri()
    eventually(world.deadlines.converge, lambda: runtime.require_resolved(ids, "after the upgrade"))
    effects.require_regained(gifts, "after the upgrade")
    first, entry = next(iter(before.items()))
    again = kubelet.until_prepared(first, when="for a claim that the last release had prepared")[first]
    had, has = ({str(device) for device in each.devices} for each in (entry, again))
    require(had <= has, f"this release gave {first} other devices", expected=f"as before: {entry}", got=str(again))
    runtime.require_resolved(again.cdi_ids, "after the upgrade and a repeated prepare")
    effects.require_regained(gifts, "after the upgrade and a repeated prepare")
    for claim in before:
        kubelet.until_unprepared(claim, when="for a claim that the last release had prepared")
    for claim, entry in before.items():
        release.require(claim, entry.cdi_ids, "a claim that the last release had prepared", made_by=claims)
    release.given_it_could_be_seen()


@rule(
    "dra.upgrade.rolling",
    level=MUST,
    source=sources.library("RollingUpdate"),
    matters="While the old and the new driver pod both run, the kubelet may call either for any claim. Devices would "
    "leak, or go to two claims.",
    fix="Keep nothing in memory between calls. Read the checkpoint in each, and leave kubeletplugin.Serialize on.",
    applies=since(SUBREQUESTS),
    when=[PREVIOUS, PREPARE, ROLLING],
    may_need=[RELEASE],
    faults=["reads-its-checkpoint-once"],
    added=RELEASE_0_2,
)
def test_both_releases_work_together(world: DraWorld, upgrade: Upgrade, kubelet: Kubelet, release: Release) -> None:
    """While the driver runs beside its previous release (dra.previous_command), NodeUnprepareResources frees a claim
    that the previous release has prepared meanwhile.

    Once the previous release has ended, the driver must still serve its own claims.
    """
    kubelet.given_devices_are_released()
    with upgrade.by_the_last_release():
        upgrade.go_back(kubelet)
        claims = Allocator(world)
        world.check.on_end(claims.delete_all)
        claim = claims.new()
    old = world.plugin

    upgrade.surge(kubelet)

    kubelet.until_prepared(claim, when="beside the last release")
    kubelet.until_unprepared(claim, when="beside the last release")
    kubelet.turn_to(old)
    with upgrade.by_the_last_release():
        ids = kubelet.have_prepared(claim := claims.successor(claim)).cdi_ids
    kubelet.turn_to(world.plugin)
    which = "a claim that the last release had prepared beside it"
    kubelet.until_unprepared(claim, when=f"for {which}")
    claim = release.require(claim, ids, which, made_by=claims)
    entry = kubelet.entries[claim]

    upgrade.retire()

    again = kubelet.until_prepared(claim, when="once the last release had ended")[claim]
    require_same(entry, again, f"{claim} got another answer once the last release had ended")
    kubelet.until_unprepared(claim, when="once the last release had ended")
    release.given_it_could_be_seen()
