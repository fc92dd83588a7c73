"""The names of devices, and hardware that changes. No driver need watch for that, so by default it is restarted."""

from conformance.core.findings import Breach, Needs, require, require_none
from conformance.core.release import since
from conformance.core.rule import RELEASE_0_2, SHOULD, rule
from conformance.core.text import count, some
from conformance.core.waiting import eventually
from conformance.suites.dra import sources
from conformance.suites.dra.features import LOCAL_SLICES, PLUGIN
from conformance.suites.dra.kubelet.versions import SLICES
from conformance.suites.dra.needs import COMMAND
from conformance.suites.dra.scheduler.features import HARDWARE_HOOK, IDENTITY
from conformance.suites.dra.scheduler.hardware import Hardware
from conformance.suites.dra.scheduler.slices import Slice
from conformance.suites.dra.world import DraWorld

_NO_CHANGE = "after dra.change_hardware the driver publishes the same devices as before, or none"


@rule(
    "dra.slice.same-names",
    level=SHOULD,
    source=sources.api("ResourceSlice"),
    matters="An allocation holds only a device's pool and name. After a restart of the driver, no claim that was "
    "allocated before it could be prepared.",
    fix="Derive each name from the hardware, such as its PCI address or NUMA node, with no random part.",
    applies=since(SLICES),
    when=[PLUGIN, LOCAL_SLICES],
    needs=[COMMAND],
    faults=["names-devices-anew"],
    added=RELEASE_0_2,
)
def test_names_survive_a_restart(world: DraWorld, published: list[Slice]) -> None:
    """After SIGKILL and a restart on the same hardware, the driver keeps each device's pool and name."""
    hardware = Hardware(world, published)
    world.check.touched = True

    hardware.restart_without_slices()

    def back() -> None:
        world.implementation.require_alive()
        now = hardware.now()
        require(
            hardware.before.keys() <= now.keys(),
            f"{count(len(hardware.before.keys() - now.keys()), 'device name')} did not come back after a restart",
            expected=some(sorted(hardware.before.keys() - now.keys())),
            got=some(sorted(now)) or "no device",
        )

    eventually(world.deadlines.converge, back)


@rule(
    "dra.slice.follows-hardware",
    level=SHOULD,
    source=sources.kep("Publishing node resources"),
    matters="The scheduler goes on giving pods a device that is gone, and never uses a new one.",
    fix="Look for devices at each start, and call PublishResources with all that you find. By hand, update or delete "
    "the slices of your last process.",
    applies=since(SLICES),
    when=[PLUGIN, LOCAL_SLICES],
    needs=[COMMAND, HARDWARE_HOOK],
    faults=["keeps-the-slices-it-finds", "adds-slices-beside-the-old"],
    added=RELEASE_0_2,
)
def test_slices_follow(world: DraWorld, published: list[Slice]) -> None:
    """The driver's ResourceSlices show a change of the hardware after a restart, or within dra.rescan if the target
    sets that.

    Their devices, capacities or taints must change. If they do not, the driver is started once more without its slices,
    to tell whether dra.change_hardware did anything.
    """
    hardware = Hardware(world, published)
    as_before = f"as before: {some(hardware.before, 4)}"

    hardware.change()
    if hardware.noticed_live() is not None:
        return

    if (now := hardware.noticed_after_a_restart()) is not None:
        require(
            world.table.rescan is None,
            "the slices followed the hardware only after a restart",
            expected=f"{count(len(now), 'device')} within dra.rescan",
            got=as_before,
        )
        return
    stale = some(map(str, world.inventory.now()), separator="\n")
    hardware.restart_without_slices()
    if (now := hardware.noticed(world.deadlines.converge)) is None:
        raise Needs(HARDWARE_HOOK.name, why=_NO_CHANGE)
    raise Breach(
        "the slices did not follow the hardware, even after a restart",
        expected=f"complete pools with what the driver publishes when it finds no slices: {some(now, 4)}",
        got=stale,
    )


@rule(
    "dra.slice.stable-names",
    level=SHOULD,
    source=sources.api("ResourceSlice"),
    matters="An allocation holds only a device's pool and name. A claim that was allocated before the change now "
    "stands for other hardware, which its selectors may not match and another pod may be using.",
    fix="Derive each name from the hardware, such as its PCI address or UUID, and not from its place in a list.",
    applies=since(SLICES),
    when=[PLUGIN, LOCAL_SLICES],
    needs=[COMMAND, HARDWARE_HOOK],
    may_need=[IDENTITY],
    faults=["numbers-devices-as-found"],
    added=RELEASE_0_2,
)
def test_names_stay_with_their_devices(world: DraWorld, published: list[Slice]) -> None:
    """When the hardware changes, no device name in a ResourceSlice passes from one physical device to another.

    A device is known by dra.identity, or else by its uuid, serial, serialNumber, pciBusID, pciAddress or mac. A new
    device may take the name of one that is gone, as in the same slot.
    """
    hardware = Hardware(world, published)
    if not hardware.identity:
        raise Needs(IDENTITY.name, why=f"no attribute {world.table.identity or 'that we know'} tells the devices apart")
    before = hardware.identities(hardware.before)

    hardware.change()
    live = hardware.noticed_live()
    if (restarted := hardware.noticed_after_a_restart()) is None:
        raise Needs(HARDWARE_HOOK.name, why=_NO_CHANGE)

    for after in map(hardware.identities, [live or {}, restarted]):
        moved = {
            name: f"{hardware.identity} was {was}, and is now {now}"
            for name, was in before.items()
            if (now := after.get(name, was)) != was and (now in before.values() or was in after.values())
        }
        require_none(moved, "device name", "moved to other hardware", expected="that each stays with its device")
