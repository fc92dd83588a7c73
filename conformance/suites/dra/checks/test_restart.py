"""The driver is killed, the node reboots, or the driver's pod is deleted. These need a driver that we launch."""

from conformance.core.findings import Breach, require, require_none
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.waiting import Deadlines, eventually
from conformance.suites.dra import sources
from conformance.suites.dra.features import EFFECTS, EVERY_WIRE, PLUGIN, RELEASE
from conformance.suites.dra.kubelet.calls import Kubelet, require_same
from conformance.suites.dra.needs import COMMAND, PRIVATE_MOUNTS
from conformance.suites.dra.node.machine import Machine
from conformance.suites.dra.release import Release
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.runtime.effects import Effects
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.world import DraWorld


@rule(
    "dra.restart.stale-socket",
    level=MUST,
    source=sources.WATCHER,
    matters="After one OOM kill the driver would crash-loop, and no pod with its devices could start or stop.",
    fix="Remove each socket file before you listen on it, and start up from a checkpoint that has claims in it.",
    cases=EVERY_WIRE,
    needs=[COMMAND],
    faults=["address-in-use", "endpoint-stays-stale", "cannot-read-its-checkpoint"],
)
def test_it_registers_after_sigkill(machine: Machine, kubelet: Kubelet, claims: Allocator) -> None:
    """After SIGKILL, with a claim prepared and its old sockets still there, the driver registers again."""
    kubelet.have_prepared(claims.new())

    machine.crash_and_recover()


@rule(
    "dra.restart.prepare",
    level=MUST,
    source=sources.PREPARE,
    matters="If the kubelet restarts after the driver has, it prepares a claim again for each new sandbox that uses "
    "the claim. That pod would not start, or would get other devices.",
    fix="Save each prepared claim in the plugin's folder before you return, and answer repeats from there. Give "
    "each device the same name at every start.",
    cases=EVERY_WIRE,
    needs=[COMMAND],
    faults=["busy-after-a-restart", "new-ids-after-a-restart", "saves-only-the-last-claim", "start-up-removes-specs"],
)
def test_a_new_process_gives_the_same(
    machine: Machine, kubelet: Kubelet, claims: Allocator, runtime: Runtime, effects: Effects
) -> None:
    """After SIGKILL and a restart, NodePrepareResources gives a prepared claim the same devices and CDI IDs, and those
    IDs resolve.

    Its pod must get through NRI all that it got before.
    """
    before = {claim: kubelet.have_prepared(claim) for claim in claims.several(2, least=1)}
    resolved = runtime.resolves({each for entry in before.values() for each in entry.cdi_ids})
    gifts = effects.gifts(*before)

    machine.have_restarted()

    for claim, entry in before.items():
        again = kubelet.until_prepared(claim, when="for a claim that the killed process had prepared")[claim]
        require_same(entry, again, f"the new process gave another answer for {claim}")
        if resolved:
            runtime.require_resolved(again.cdi_ids, "after a restart and a repeated prepare")
    effects.require_regained(gifts, "after a restart and a repeated prepare")


@rule(
    "dra.restart.unprepare",
    level=MUST,
    source=sources.UNPREPARE,
    matters="Drivers are upgraded while pods run. Each of those pods would leak its devices, or stay Terminating.",
    fix="Save what unprepare needs in the plugin's folder, and not only in memory.",
    cases=EVERY_WIRE,
    needs=[COMMAND],
    may_need=[RELEASE],
    faults=["state-is-in-memory", "cannot-release-after-a-restart", "new-process-keeps-old-pods"],
)
def test_a_new_process_undoes_the_old(
    machine: Machine, kubelet: Kubelet, claims: Allocator, runtime: Runtime, deadlines: Deadlines, release: Release
) -> None:
    """After SIGKILL and a restart, NodeUnprepareResources frees the devices that the killed process prepared.

    The devices must be free again. If the driver removes a claim's CDI devices or forgets its pod without a restart, it
    must with one.
    """
    kubelet.given_devices_are_released()
    earlier = kubelet.have_prepared(control := claims.new()).cdi_ids
    kubelet.have_unprepared(control)
    staying = runtime.read().edits(earlier).keys()
    ids = kubelet.have_prepared(claim := claims.successor(control)).cdi_ids
    should_go = ids - staying if staying <= ids else frozenset()  # Another rule judges one that never cleans up.
    machine.have_restarted()

    kubelet.until_unprepared(claim, when="for a claim that the killed process had prepared")

    def undone() -> None:
        left = dict.fromkeys(runtime.read().edits(should_go), "still defined")
        what = "outlived an unprepare by the new process"
        require_none(left, "CDI device", what, expected="none, as without a restart")

    eventually(deadlines.converge, undone)
    release.require_forgotten(claim, "a claim that the new process had unprepared")
    try:
        kubelet.until_prepared(claims.successor(claim), when="for devices that the new process had unprepared")
    except Breach:
        claims.given_no_device_was_renamed()
        raise
    release.given_it_could_be_seen()


@rule(
    "dra.restart.reboot",
    level=MUST,
    source=sources.AFTER_REBOOT,
    matters="The checkpoint is on disk and /var/run/cdi is not. After a reboot, every pod that was running fails with "
    '"unresolvable CDI devices" until it is deleted.',
    fix="Write the claim's spec on every prepare, also when the claim is in your checkpoint. If your deployment keeps "
    "specs in /etc/cdi, set dra.cdi_survives_reboot.",
    cases=EVERY_WIRE,
    when=[EFFECTS],
    needs=[COMMAND],
    may_need=[PRIVATE_MOUNTS],
    faults=["trusts-its-checkpoint", "common-spec-is-written-once"],
)
def test_specs_are_back_after_a_reboot(
    machine: Machine, kubelet: Kubelet, claims: Allocator, runtime: Runtime, effects: Effects
) -> None:
    """After a reboot has emptied /var/run, NodePrepareResources gives a prepared claim CDI IDs that resolve, and its
    pod all that it got through NRI.
    """
    batch = claims.several(2, least=1)
    for claim in batch:
        kubelet.have_prepared(claim)
    before = effects.watch(*batch)

    machine.have_rebooted()

    entries = {claim: kubelet.until_prepared(claim, when="after a reboot")[claim] for claim in batch}
    for claim, entry in entries.items():
        ids = entry.cdi_ids
        if before.edits and not runtime.resolves(ids):
            machine.given_the_reboot_was_plain_to_see()
            require(ids, f"{claim} has no CDI IDs after a reboot", expected="its devices", got=str(entry))
            runtime.require_resolved(ids, "after a reboot and a repeated prepare")
    effects.require_regained(before.gifts, "after a reboot and a repeated prepare")


@rule(
    "dra.shutdown.socket",
    level=SHOULD,
    source=sources.library("RollingUpdate"),
    matters="Kubelets before 1.34 notice that a driver has gone only by its socket, and otherwise keep its slices, so "
    "pods are still scheduled to the node. In a rolling update, nobody ever removes the old socket.",
    fix="Catch SIGTERM and call Helper.Stop. A wrapper script must exec the driver, or pass the signal on.",
    when=[PLUGIN],
    needs=[COMMAND],
    faults=["no-signal-handler", "ignores-sigterm"],
)
def test_sigterm_removes_the_socket(machine: Machine, world: DraWorld) -> None:
    """The driver removes its registration socket on SIGTERM.

    Many drivers catch signals only at the end of their start-up, so a failure is tried again on one that has had time.
    """
    socket = world.plugin.socket
    ending = machine.terminate()
    if socket.exists():
        machine.start_afresh()
        machine.await_start_up()
        socket = world.plugin.socket
        ending = machine.terminate()

    require(
        not socket.exists(),
        "the registration socket outlived SIGTERM",
        expected=f"{socket.name} to be removed",
        got=f"the driver {ending}, and the socket is still there",
    )
