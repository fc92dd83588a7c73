"""Claims that meet on one piece of hardware: shares, partitions and admin access."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from conformance.core.findings import Breach, Needs, given, require
from conformance.core.release import since
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, rule
from conformance.suites.dra import sources
from conformance.suites.dra.features import PREPARE, WHOLE_DEVICES
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.kubelet.versions import GA, SUBREQUESTS
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.runtime.effects import Effects, Holding
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.scheduler.claims import Claim, Slot
from conformance.suites.dra.scheduler.features import PARTITIONS, SEVERAL_DEVICES, TWO_SHARES


def _holding(kubelet: Kubelet, runtime: Runtime, effects: Effects, claim: Claim) -> Holding:
    """Returns what can be seen of a prepared claim. That may be nothing: these rules are also about being prepared."""
    return Holding(runtime.read().edits(kubelet.entries[claim].cdi_ids), effects.gifts(claim))


@rule(
    "dra.prepare.shares",
    level=MUST,
    source=sources.api("Device.AllowMultipleAllocations"),
    matters="The scheduler puts several pods on a device that allows multiple allocations. The second would never "
    "start, or would break the first.",
    fix="Key your state and your CDI devices by claim UID, and not by device name alone.",
    applies=since(GA),
    when=[PREPARE, TWO_SHARES],
    faults=["a-share-is-exclusive", "a-share-takes-the-others-along"],
    added=RELEASE_0_2,
)
def test_two_claims_share_a_device(kubelet: Kubelet, claims: Allocator, runtime: Runtime, effects: Effects) -> None:
    """NodePrepareResources prepares shares of one device for two claims, and one claim keeps its share when the other
    is unprepared.
    """
    one, other = claims.take_two_shares()
    kubelet.have_prepared(first := claims.allocate([one]))

    kubelet.until_prepared(second := claims.allocate([other]), when=f"for a second share of {one}")
    before = _holding(kubelet, runtime, effects, second)
    kubelet.have_unprepared(first)

    effects.require_kept(before, f"after another share of {one} was unprepared")
    kubelet.given_devices_are_released()
    kubelet.until_prepared(claims.successor(first), when=f"for a share of {one} that was just unprepared")


@rule(
    "dra.prepare.shares-in-one-claim",
    level=SHOULD,
    source=sources.api("DeviceRequestAllocationResult.ShareID"),
    matters="Unless a claim has a distinctAttribute constraint, the scheduler gives its requests the same device "
    "whenever that has room. Such a pod would never start.",
    fix="Tell a claim's results apart by ShareID too, in your state and in the names of your CDI devices.",
    applies=since(GA),
    when=[PREPARE, SEVERAL_DEVICES, TWO_SHARES],
    faults=["refuses-a-device-twice", "cdi-names-leave-out-the-share"],
    added=RELEASE_0_2,
)
def test_one_claim_has_two_shares(kubelet: Kubelet, claims: Allocator, runtime: Runtime) -> None:
    """NodePrepareResources prepares a claim whose two requests have shares of the same device.

    If the CDI IDs of one share resolve, those of two must as well.
    """
    kubelet.given_devices_are_released()
    shares = claims.take_two_shares()
    resolves = runtime.resolves(kubelet.have_prepared(control := claims.allocate(shares[:1])).cdi_ids)
    kubelet.have_unprepared(control)
    claims.delete(control)
    when = f"for a claim with two shares of {shares[0]}"

    ids = kubelet.until_prepared(claim := claims.allocate(shares), when=when)[claim].cdi_ids

    if resolves:
        runtime.require_resolved(ids, when)
    kubelet.require_unprepared(claim, when)


@rule(
    "dra.prepare.partitions",
    level=MUST,
    source=sources.api("Device.ConsumesCounters"),
    matters="The scheduler takes a device's counters to be free once its claim is gone. The pod that it gives them to, "
    "as another partition or as the whole card, would never start.",
    fix="At unprepare, undo the partitioning that prepare has set up, or redo it at the next prepare.",
    applies=since(SUBREQUESTS),
    when=[PREPARE, PARTITIONS],
    faults=["the-card-stays-split", "the-card-stays-whole"],
    added=RELEASE_0_2,
)
def test_overlapping_devices_take_turns(kubelet: Kubelet, claims: Allocator) -> None:
    """NodePrepareResources prepares a device once another device that used the same shared counters has been
    unprepared.

    The smallest partition comes first, then the largest device that overlaps it, and then the smallest again.
    """
    kubelet.given_devices_are_released()
    if not (overlap := claims.overlap()):
        raise Needs(why="the devices that overlapped are no longer published")
    small, large = overlap
    kubelet.have_prepared(claim := claims.allocate([small]))

    for last, slot in (small, large), (large, small):
        kubelet.have_unprepared(claim)
        claims.delete(claim)
        claim = claims.allocate([slot])
        kubelet.until_prepared(claim, when=f"for {slot}, once {last} had given up their shared counters")


def _try(kubelet: Kubelet, claim: Claim) -> bool:
    """Prepares a claim that the driver is free to refuse. The second call is for one that sees new claims late."""
    try:
        kubelet.require_refused(claim, "")
    except Breach:
        return bool(kubelet.outstanding.get(claim))
    return False


def _refuses_a_rival(kubelet: Kubelet, claims: Allocator, slots: Sequence[Slot]) -> bool:
    refused = not _try(kubelet, rival := claims.allocate(slots))
    kubelet.put_away(rival)
    claims.delete(rival)
    return refused


@rule(
    "dra.prepare.admin-access",
    level=SHOULD,
    source=sources.api("ExactDeviceRequest.AdminAccess"),
    matters="The scheduler takes no account of a monitoring pod, and gives its devices to workloads. Those would not "
    "start while it runs, or would lose their device when it stops.",
    fix="For a result with AdminAccess, neither record the device as held nor reset it at unprepare. If you cannot "
    "give such access, return an error.",
    applies=since(GA),
    cases=["takes", "frees"],
    when=[PREPARE, WHOLE_DEVICES],
    faults=["admin-access-holds-the-device", "admin-access-frees-the-device", "admin-access-removes-the-holders-spec"],
    added=RELEASE_0_2,
)
def test_admin_access_stands_aside(
    case: str, kubelet: Kubelet, claims: Allocator, runtime: Runtime, effects: Effects, note: Callable[[str], None]
) -> None:
    """A claim with adminAccess neither takes a device from ordinary claims nor frees one that they hold.

    The driver may refuse such a claim. Devices with allowMultipleAllocations are left out.
    """
    slots = claims.take(1, shared=False)

    def monitor() -> Claim:
        claim = claims.with_admin_access(slots)
        with suppress(Breach):  # It may also refuse through NRI, as the pod starts.
            if _try(kubelet, claim):
                kubelet.start_pod(claim)
                return claim
        note(f"the driver refuses admin access to a device that is {'free' if case == 'takes' else 'held'}")
        return claim

    if case == "takes":
        monitor()
        kubelet.until_prepared(claims.allocate(slots), when=f"for {slots[0]}, which only a claim with adminAccess has")
        return
    kubelet.given_devices_are_released()
    kubelet.have_prepared(holder := claims.allocate(slots))
    before = _holding(kubelet, runtime, effects, holder)
    if kubelet.outstanding.get(admin := monitor()):
        kubelet.until_unprepared(admin, when="for a claim with adminAccess")
    else:
        kubelet.put_away(admin)

    effects.require_kept(before, "after a claim with adminAccess to the same device came and went")
    if _refuses_a_rival(kubelet, claims, slots):
        return
    # A driver that never refuses a held device is another rule's business.
    kubelet.have_unprepared(holder)
    with given("a prepared claim", rule="dra.prepare.exclusive"):
        kubelet.until_prepared(claims.successor(holder), when="once two claims of one device were unprepared")
    require(
        not _refuses_a_rival(kubelet, claims, slots),
        f"a claim with adminAccess freed {slots[0]}, which {holder} held",
        expected="that a further claim is refused, as it is when there has been no admin access",
        got="it was prepared",
    )
    if not (before.edits or before.gifts[holder]):
        raise Needs(why="the driver neither refuses a held device nor gives a container anything that could be lost")
