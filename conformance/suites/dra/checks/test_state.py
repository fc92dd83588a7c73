"""What is extra or changed on the node and in the slices. Watches judge most of these rules during every check."""

import time
from dataclasses import replace
from pathlib import Path

from conformance.core.findings import Crash, Needs, given, require, require_none
from conformance.core.release import since
from conformance.core.rule import RELEASE_0_2, SHOULD, rule
from conformance.core.text import count, some
from conformance.core.waiting import attempts, eventually
from conformance.suites.dra import first_claim, sources
from conformance.suites.dra.features import CDI, LOCAL_SLICES, PARTIAL_CLAIMS, PLUGIN, PREPARE, WRITES
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.kubelet.versions import SLICES
from conformance.suites.dra.lifecycle.writes import FULL, Disk
from conformance.suites.dra.needs import AUDIT, COMMAND
from conformance.suites.dra.node.machine import Machine
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.scheduler.features import HARDWARE_HOOK
from conformance.suites.dra.scheduler.hardware import Hardware
from conformance.suites.dra.scheduler.shapes import RoundTrips
from conformance.suites.dra.state import leftovers, publishing, rest, watches
from conformance.suites.dra.world import DraWorld
from fakecloud.cluster.api import Object

_SILENCE_SECONDS = 2.5


@rule(
    watches.ALL_VALID,
    level=SHOULD,
    source=sources.cdi("cdi/cache.go", "Cache.refresh"),
    matters="Every refresh of a CDI cache on the node returns an error, in the runtime and in other drivers. No "
    "container can be given a device that is in a broken file, or in two files.",
    fix="Write each spec with cdi.Cache.WriteSpec, and remove one that has no device left.",
    when=[PREPARE, CDI],
    needs=[COMMAND],
    faults=["spec-of-free-devices-is-empty", "lists-free-devices-twice"],
    watched=True,
    added=RELEASE_0_2,
)
def test_every_spec_loads(kubelet: Kubelet, claims: Allocator, runtime: Runtime) -> None:
    """Every CDI spec that the driver writes loads, and defines no device that another does, even if no claim needs it.

    Every device is taken and given back. The specs are read after each call that succeeds, in every other check too.
    """
    batch = [claims.new(), *claims.the_rest()]
    runtime.read_for({each for claim in batch for each in kubelet.have_prepared(claim).cdi_ids})
    for claim in batch:
        kubelet.have_unprepared(claim)


@rule(
    watches.LEAVES_NOTHING,
    level=SHOULD,
    source=sources.UNPREPARE,
    matters="Files and checkpoint entries pile up with every pod. What else unprepare should have undone for that "
    "claim may be left too.",
    fix="Undo each claim by itself, even if its pod has others. Remove its files and folders, and its entry in the "
    "checkpoint.",
    when=[PREPARE, WRITES],
    needs=[COMMAND],
    faults=["forgets-a-pods-other-claims", "keeps-a-folder-a-claim", "checkpoint-keeps-every-claim", "drafts-pile-up"],
    watched=True,
    added=RELEASE_0_2,
)
def test_nothing_is_left(world: DraWorld, kubelet: Kubelet, claims: Allocator) -> None:
    """Once NodeUnprepareResources has succeeded for every claim, no file or checkpoint entry of those claims is left on
    the node.

    Pods with several claims come and go. No file may be named after the UID of a claim or a pod, no JSON file may keep
    two claims of one device, and the files may not grow in number with every pod. The first two are also judged after
    every other check.
    """
    kubelet.given_devices_are_released()
    first = first_claim.of(world, kubelet.wire)
    batch = claims.several(3, least=1, one_pod=True)
    seen: list[dict[Path, str]] = []

    for _ in range(3):
        if seen:
            pod = claims.new_pod(len(batch))
            batch = [claims.allocate(claim.slots, pod=pod) for claim in batch]
        kubelet.have_prepared_together(*batch)
        kubelet.have_unprepared(*batch)
        for claim in batch:
            claims.delete(claim)
        eventually(world.deadlines.converge, lambda: leftovers.require_no_leftovers(world, first))
        seen.append(leftovers.files(world, first))

    def steady() -> None:
        now = leftovers.files(world, first)
        require(
            not len(seen[0]) < len(seen[1]) < len(now),
            "each pod leaves more files on the node",
            expected=f"{count(len(seen[0]), 'file')}, as after the first",
            got=f"also {some(now[path] for path in now if path not in seen[0])}",
        )

    eventually(world.deadlines.converge, steady)


@rule(
    "dra.unprepare.saved",
    level=SHOULD,
    source=sources.UNPREPARE,
    matters="The next process finds the claim in its checkpoint, and no call will ever free it. Its devices stay held, "
    "and if the claim is allocated again it gets its old ones.",
    fix="Write the checkpoint in unprepare. If that fails, keep the claim in memory too, so that the retry writes it. "
    "Write a new file and rename it, so that a failure leaves the old one whole.",
    applies=since(SLICES),
    cases=["at-once", "after-a-failed-write"],
    when=[PREPARE, PARTIAL_CLAIMS, WRITES],
    needs=[COMMAND],
    faults=["unprepare-is-not-saved", "retried-unprepare-is-not-saved"],
    added=RELEASE_0_2,
)
def test_a_claim_stays_unprepared(
    case: str, world: DraWorld, machine: Machine, kubelet: Kubelet, claims: Allocator, trips: RoundTrips
) -> None:
    """A claim for which NodeUnprepareResources has succeeded stays unprepared after the driver restarts.

    In one case the first call meets a full disk, or outside Linux a checkpoint that cannot be written, and is retried.
    After the restart a new claim gets its device, and the claim itself is allocated another.
    """
    disk = Disk(world.implementation.program.ours(), world.cdi_folders)
    before = disk.look()
    kubelet.have_prepared(claim := claims.allocate(trips.slots[-1:]), start=False)
    if case == "after-a-failed-write":
        if not (troubles := dict(disk.troubles(disk.written_since(before)))):
            raise Needs(why="prepare wrote no checkpoint")
        words = FULL if FULL in troubles else next(iter(troubles))
        world.check.trace.add("node", f"for one call, {words}")
        try:
            with troubles[words]:
                failed = kubelet.unprepare(claim).complaint
        except Crash:
            failed = "it exited"
            machine.resume(f"once {words}")
        if failed:
            kubelet.until_unprepared(claim, when=f"on a retry, after a call in which {words}")
        machine.crash_and_recover(f"after an unprepare in which {words}")
    else:
        kubelet.have_unprepared(claim)
        machine.have_restarted()

    claims.deallocate(claim)
    world.published()
    trips.take(claims.allocate(claim.slots), what="the device of a claim that was unprepared before a restart")
    trips.take(claims.allocate([claims.like(claim.slots[0])], again=claim), what="a claim that was allocated anew")


@rule(
    "dra.unprepare.device-gone",
    level=SHOULD,
    source=sources.UNPREPARE,
    matters="Hardware fails while pods use it. Those pods would stay Terminating, or the driver would crash-loop.",
    fix="At start-up and in unprepare, pass over a device of the checkpoint that is no longer there.",
    applies=since(SLICES),
    when=[PREPARE, LOCAL_SLICES],
    needs=[COMMAND, HARDWARE_HOOK],
    faults=["unprepare-needs-the-device"],
    added=RELEASE_0_2,
)
def test_a_device_goes_while_it_is_held(world: DraWorld, machine: Machine, kubelet: Kubelet, claims: Allocator) -> None:
    """After a prepared claim's device has gone from the node, the driver can restart, and NodeUnprepareResources
    succeeds for that claim.

    Every device is held as dra.change_hardware runs.
    """
    kubelet.given_devices_are_released()
    hardware = Hardware(world, world.published())
    kubelet.have_prepared(control := claims.new())
    machine.have_restarted()
    kubelet.have_unprepared(control, rule="dra.restart.unprepare")
    world.published()
    batch = [claims.successor(control), *claims.the_rest()]
    for claim in batch:
        kubelet.have_prepared(claim, start=False)

    hardware.change()
    machine.crash_and_recover("once a held device had gone")

    for claim in batch:
        kubelet.until_unprepared(claim, when="once a held device had gone")
    if hardware.noticed(world.deadlines.converge) is None:
        raise Needs(HARDWARE_HOOK.name, why="after dra.change_hardware the driver publishes the same devices, or none")


@rule(
    watches.RESTORED,
    level=SHOULD,
    source=sources.kep("Publishing node resources"),
    matters="The node has fewer devices with each pod that has run, until the driver is restarted.",
    fix="If you withdraw a device or lower its capacity while it is held, publish again at unprepare. After a restart, "
    "take the held devices from your checkpoint.",
    applies=since(SLICES),
    when=[PREPARE, LOCAL_SLICES],
    needs=[COMMAND],
    faults=["never-offers-a-device-again", "forgets-devices-that-were-held-at-start"],
    watched=True,
    added=RELEASE_0_2,
)
def test_devices_come_back(world: DraWorld, machine: Machine, kubelet: Kubelet, claims: Allocator) -> None:
    """Once every claim is unprepared, the ResourceSlices have the devices and capacities that they had before.

    Every device is held, and the driver is restarted before they are given back. That each device comes back is also
    judged after other checks.
    """
    kubelet.given_devices_are_released()
    hardware = Hardware(world, world.published())
    batch = [claims.new(), *claims.the_rest()]
    used = {"/".join(each.device) for claim in batch for each in claim.results}
    for claim in batch:
        kubelet.have_prepared(claim)
    machine.have_restarted()
    machine.await_start_up()

    for claim in batch:
        kubelet.have_unprepared(claim, rule="dra.restart.unprepare")

    def restored() -> None:
        now = hardware.now()
        changed = {
            name: f"its capacity is {now[name].get('capacity')}" if name in now else "in no slice"
            for name, was in hardware.before.items()
            if name in used and (name not in now or now[name].get("capacity") != was.get("capacity"))
        }
        require_none(changed, "device", "not as before, once every claim was unprepared", expected="each as it was")

    eventually(world.deadlines.converge.plus(world.table.rescan or 0), restored)


@rule(
    publishing.SAME_AGAIN,
    level=SHOULD,
    source=sources.publisher("Pool.Slices"),
    matters="Every start of the driver rewrites its slices. The scheduler takes the first device that fits, so a new "
    "order changes what pods get, and a new value changes what selectors match.",
    fix="Sort the devices, since the order of a Go map is random. Publish nothing that is of the process, such as when "
    "it started.",
    applies=since(SLICES),
    when=[PLUGIN, LOCAL_SLICES],
    needs=[COMMAND],
    faults=["publishes-in-map-order", "publishes-its-pid"],
    watched=True,
    added=RELEASE_0_2,
)
def test_a_restart_changes_no_slice(world: DraWorld, machine: Machine) -> None:
    """After a restart on the same hardware, the driver publishes the same devices, in the same order and with the same
    attributes.

    Taints may differ. The order is also compared at every other start in the run, since it may be the same by chance.
    """
    machine.start_afresh()
    hardware = Hardware(world, before := world.published())
    layout = publishing.layout(before)
    world.check.touched = True

    def same() -> None:
        world.implementation.require_alive()
        found = world.inventory.now()
        now = hardware.now()
        changed = {name: what for name, was in hardware.before.items() if (what := _difference(was, now.get(name, {})))}
        require_none(changed, "device", "described otherwise after a restart", expected="each as before")
        if now.keys() == hardware.before.keys() and (breach := publishing.reordered(layout, publishing.layout(found))):
            raise breach

    hardware.restart_without_slices()

    with given("the same device names after a restart", rule="dra.slice.same-names"):
        eventually(world.deadlines.converge, lambda: require(hardware.before.keys() <= hardware.now().keys(), ""))
    eventually(world.deadlines.converge, same)


def _difference(was: Object, now: Object) -> str:
    def facts(device: Object) -> Object:
        fields = {key: value for key, value in device.items() if key not in ("attributes", "basic", "taints")}
        return fields | (device.get("attributes") or {})

    before, after = facts(was), facts(now)
    keys = [key for key in before | after if before.get(key) != after.get(key)]
    return some([f"{key} was {before.get(key)}, and is {after.get(key)}" for key in keys], 2, "; ")


@rule(
    rest.AT_REST,
    level=SHOULD,
    source=sources.publisher("Controller.syncPool"),
    matters="Each write goes to the scheduler, which then tries every waiting pod again. With many nodes that loads "
    "the API server for ever.",
    fix="Write only what differs from what is stored, in a fixed order, with no timestamp and no new generation.",
    applies=since(SLICES),
    when=[PREPARE],
    needs=[AUDIT],
    faults=["republishes-at-every-tick", "reports-status-at-every-tick"],
    watched=True,
    added=RELEASE_0_2,
)
def test_it_comes_to_rest(world: DraWorld, kubelet: Kubelet, claims: Allocator) -> None:
    """While nothing changes, the driver stops writing to ResourceSlices, ResourceClaims and its Node.

    With a claim prepared, 2.5 seconds must pass without a write. A slower loop is seen during any check that has to
    wait for 11 seconds or more.
    """
    kubelet.have_prepared(claims.new())
    assert world.testbed.audit
    watch = rest.Rest(world.testbed.audit)
    patience = world.deadlines.converge.seconds + rest.PARTS * _SILENCE_SECONDS

    for _ in attempts(replace(world.deadlines.converge, seconds=patience, longest_pause=0.25)):
        world.implementation.require_alive()
        if time.monotonic() - max([watch.began, *(each.at for each in watch.writes(watch.began))]) > _SILENCE_SECONDS:
            return

    watch.require(watch.began)
