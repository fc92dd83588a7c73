"""status.devices of a claim. A driver need not write it, and the API server clears it when the claim is deallocated."""

from functools import partial

from conformance.core.findings import given, require
from conformance.core.release import since
from conformance.core.rule import RELEASE_0_2, SHOULD, rule
from conformance.core.waiting import eventually
from conformance.suites.dra import sources
from conformance.suites.dra.features import PREPARE
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.kubelet.versions import SUBREQUESTS
from conformance.suites.dra.scheduler.allocation import device_status
from conformance.suites.dra.scheduler.allocator import OTHER_DEVICE, OTHER_DRIVER, Allocator
from conformance.suites.dra.scheduler.claims import Result, Slot
from conformance.suites.dra.scheduler.features import DEVICE_STATUS
from conformance.suites.dra.scheduler.status import Status, attempted
from conformance.suites.dra.world import DraWorld


def _of_each_kind(world: DraWorld, claims: Allocator) -> list[list[Slot]]:
    """Returns whole devices for one claim and shares for another, as far as the driver has them."""
    if world.has(DEVICE_STATUS) is False:
        world.require(DEVICE_STATUS)
    return [claims.take(2, shared=each) for each in sorted({slot.share is not None for slot in claims.slots})]


def _require_valid(status: Status) -> None:
    require(
        not (refusal := status.refusal),
        "the API server refused the driver's device status",
        expected=f"valid entries, one for each device and shareID in the allocation of {status.claim}",
        got=refusal,
    )


@rule(
    "dra.prepare.device-status",
    level=SHOULD,
    source=sources.api("ResourceClaimStatus.Devices"),
    matters="Whatever reads a device's addresses or its readiness from the claim finds nothing there, and at best the "
    "driver's log says why.",
    fix="At each claim's prepare, copy Driver, Pool, Device and ShareID from its allocation result. Give each "
    "condition a reason and a time.",
    applies=since(SUBREQUESTS),
    when=[PREPARE],
    may_need=[DEVICE_STATUS],
    faults=["status-has-no-share-id", "status-is-written-once-a-name"],
    added=RELEASE_0_2,
)
def test_device_status_is_valid(world: DraWorld, kubelet: Kubelet, claims: Allocator) -> None:
    """The API server accepts what the driver writes to a claim's status.devices, and the next claim of the same device
    gets status too.

    A write that the API server refuses is seen only on the embedded cluster. The next claim has the same name.
    """
    statuses = [Status(world, claims, claims.allocate(slots)) for slots in _of_each_kind(world, claims)]
    for each in statuses:
        kubelet.have_prepared(each.claim)
    if not (statuses := attempted(world, statuses)):
        world.require(DEVICE_STATUS)

    def written(status: Status) -> None:
        _require_valid(status)
        require(
            status.written,
            "the next claim of the same devices got no device status",
            expected="status.devices, as the first claim got",
            got="nothing from the driver",
        )

    for each in statuses:
        eventually(world.deadlines.converge, partial(_require_valid, each))
        kubelet.given_devices_are_released()
        kubelet.have_unprepared(each.claim)
        following = Status(world, claims, claims.successor(each.claim, same_name=True))
        kubelet.have_prepared(following.claim)
        eventually(world.deadlines.converge, partial(written, following))


@rule(
    "dra.prepare.foreign-status",
    level=SHOULD,
    source=sources.api("ResourceClaimStatus.Devices"),
    matters="In a claim for a GPU and a NIC, one driver erases what the other has reported. From 1.36 the API server "
    "refuses such a write, unless the driver's RBAC covers the other driver too.",
    fix="Use server-side apply, or keep the entries of other drivers when you update Status.Devices.",
    applies=since(SUBREQUESTS),
    when=[PREPARE],
    may_need=[DEVICE_STATUS],
    faults=["status-replaces-the-list"],
    added=RELEASE_0_2,
)
def test_other_drivers_status_is_kept(world: DraWorld, kubelet: Kubelet, claims: Allocator) -> None:
    """When the driver writes a claim's status.devices, it leaves the entries of other drivers as they are."""
    theirs = device_status(Result("", OTHER_DRIVER, OTHER_DEVICE), ["Ready"])
    statuses = []
    for slots in _of_each_kind(world, claims):
        claim = claims.allocate(slots, foreign=[OTHER_DEVICE])
        claims.write_status(claim, {"devices": [*claims.stored(claim)["status"].get("devices", []), theirs]})
        statuses.append(Status(world, claims, claim))
        with given("a prepared claim", rule="dra.prepare.foreign-results"):
            kubelet.until_prepared(claim, when="for a claim that also has another driver's device")
    if not (statuses := attempted(world, statuses)):
        world.require(DEVICE_STATUS)

    for each in statuses:
        with given("device status that the API server stores", rule="dra.prepare.device-status"):
            eventually(world.deadlines.converge, partial(_require_valid, each))
        found = [entry for entry in each.entries() if entry["driver"] == OTHER_DRIVER]
        require(
            found == [entry for entry in each.before if entry["driver"] == OTHER_DRIVER],
            f"the driver {'changed' if found else 'removed'} another driver's entry in status.devices",
            expected=f"the entry of {OTHER_DRIVER} as it was",
            got=str(found[0]) if found else "none",
        )
