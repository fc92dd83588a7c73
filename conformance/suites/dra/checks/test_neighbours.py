"""A node has several drivers, which share its CDI folders, and a cluster has several nodes."""

from conformance.core.release import since
from conformance.core.rule import RELEASE_0_2, SHOULD, rule
from conformance.suites.dra import sources
from conformance.suites.dra.features import PREPARE
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.kubelet.versions import SLICES
from conformance.suites.dra.needs import COMMAND
from conformance.suites.dra.node.machine import Machine
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.state.neighbours import Neighbours
from conformance.suites.dra.world import DraWorld


@rule(
    "dra.neighbours.untouched",
    level=SHOULD,
    source=sources.kep("Publishing node resources"),
    matters="Pods of other drivers cannot start a container, or the devices of other drivers and nodes drop out of "
    "scheduling.",
    fix="Remove only CDI specs of your own vendor and class, and only slices with your driver's name and your node's. "
    "Patch the fields that are yours, and no whole object.",
    applies=since(SLICES),
    when=[PREPARE],
    needs=[COMMAND],
    faults=[
        "first-start-empties-the-cdi-folder",
        "removes-specs-by-uid",
        "removes-other-nodes-slices",
        "replaces-the-nodes-labels",
    ],
    added=RELEASE_0_2,
)
def test_what_is_not_its_own(world: DraWorld, machine: Machine, kubelet: Kubelet, claims: Allocator) -> None:
    """The driver changes no CDI spec, file or ResourceSlice that belongs to others, and nothing that others have put in
    its Node or its claims.

    They are there as it first starts, prepares, restarts, unprepares and gets SIGTERM. One spec has a claim's UID in
    its name, one slice has the driver's pool and devices, and one is the driver's own for another node.
    """
    like = next(each for each in world.published() if each.devices)
    neighbours = Neighbours(world)
    world.implementation.program.ours().empty_the_node()
    neighbours.add_files()
    neighbours.add_slices(like)
    neighbours.mark_the_node()

    machine.resume("on a node with other drivers")
    world.published()
    claim = claims.new()
    neighbours.add_claim(claim, claims.stored(claim))
    kubelet.have_prepared(claim)
    neighbours.require_untouched("by the first start or a prepare")
    machine.have_restarted()
    machine.await_start_up()
    neighbours.require_untouched("by a restart")
    kubelet.have_unprepared(claim)
    neighbours.require_untouched("by an unprepare")
    machine.terminate()
    neighbours.require_untouched("on SIGTERM")


@rule(
    "dra.neighbours.broken-spec",
    level=SHOULD,
    source=sources.cdi("cdi/cache.go", "Cache.Refresh"),
    matters="A runtime passes over a spec that does not load. One stale file of another vendor's would keep every pod "
    "with your devices from starting.",
    fix="Log the error of Cache.Refresh, and fail only for what GetErrors says about your own files.",
    applies=since(SLICES),
    when=[PREPARE],
    needs=[COMMAND],
    faults=["needs-every-spec-to-load"],
    added=RELEASE_0_2,
)
def test_beside_a_broken_spec(
    world: DraWorld, machine: Machine, kubelet: Kubelet, claims: Allocator, runtime: Runtime
) -> None:
    """The driver starts, and prepares and unprepares a claim, even if another vendor's CDI spec on the node does not
    load.
    """
    kubelet.given_devices_are_released()
    resolves = runtime.resolves(kubelet.have_prepared(control := claims.new()).cdi_ids)
    kubelet.have_unprepared(control)
    neighbours = Neighbours(world)
    world.implementation.program.ours().empty_the_node()
    neighbours.add_broken_specs()
    world.check.trace.add("node", "is emptied, and gets a CDI spec of another vendor's that does not load")
    when = "beside another vendor's broken CDI spec"

    machine.resume(when)
    world.published()
    claim = claims.successor(control)
    ids = kubelet.until_prepared(claim, when=when)[claim].cdi_ids

    if resolves:
        runtime.require_resolved(ids, when)
    kubelet.until_unprepared(claim, when=when)
