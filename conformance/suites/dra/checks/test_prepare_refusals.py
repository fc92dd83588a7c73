"""Claims that cannot be prepared. Any error will do, for the call or for the claim: a kubelet reads no codes."""

from dataclasses import replace

from conformance.core.findings import Needs, given, require, require_none
from conformance.core.rule import SHOULD, rule
from conformance.core.waiting import Deadlines, eventually
from conformance.suites.dra import sources
from conformance.suites.dra.features import BATCHED, EVERY_WIRE, WHOLE_DEVICES, WITH_DEVICES
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.needs import COMMAND
from conformance.suites.dra.node.machine import Machine
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.scheduler.claims import Claim, new_uid
from conformance.suites.dra.world import DraWorld


def _have_failed(kubelet: Kubelet, claim: Claim) -> None:
    accepted = not kubelet.prepare(claim).complaint
    if accepted and kubelet.wire.has_handles:  # No rule says which handles a driver must refuse.
        raise Needs(why="the driver accepted a claim that was meant to fail: give dra.bad_handle one that it refuses")
    with given("a claim that the driver refuses", rule="dra.prepare.unusable-claim"):
        require(not accepted, "it accepted a claim for a device that was never published")


@rule(
    "dra.request.required-fields",
    level=SHOULD,
    source=sources.proto("Claim"),
    matters="A crash takes down every other call in flight, and a claim that is saved without its UID can never be "
    "unprepared.",
    fix="Return an error for a claim without a namespace, a UID or a name.",
    cases=EVERY_WIRE,
    faults=["accepts-an-empty-uid", "panics-on-an-empty-name"],
)
def test_an_incomplete_claim_is_refused(kubelet: Kubelet, claims: Allocator) -> None:
    """A claim with an empty namespace, UID or name causes no crash, and NodePrepareResources does not prepare it.

    Up to v1alpha3 the call carries the allocation, so a driver that has no use for namespace and name may ignore them.
    """
    claim = claims.new(1)
    blanks = {"namespace": replace(claim, namespace=""), "UID": replace(claim, uid=""), "name": replace(claim, name="")}

    for field, blank in blanks.items():
        incomplete = replace(blank, label=f"{claim} without its {field}")
        if field == "UID" or not kubelet.wire.has_handles:
            kubelet.require_refused(incomplete, f"a claim with an empty {field}")
        elif (answer := kubelet.prepare(incomplete)).hopeless:
            raise answer.breach(f"for a claim with an empty {field}")
        if (answer := kubelet.unprepare(incomplete)).hopeless:
            raise answer.breach(f"for a claim with an empty {field}")


@rule(
    "dra.prepare.uid-mismatch",
    level=SHOULD,
    source=sources.LOOK_UP,
    matters="A claim that was deleted and made again keeps its name. The old pod would get the new claim's devices.",
    fix="After you get the claim, compare its UID with the one in the request.",
    cases=WITH_DEVICES,
    faults=["looks-up-by-name-alone", "caches-by-name"],
)
def test_the_wrong_uid_is_refused(kubelet: Kubelet, claims: Allocator) -> None:
    """NodePrepareResources fails for a request that has a claim's name but another UID, whether or not that claim is
    prepared.
    """
    claim = claims.new()
    impostor = replace(claim, uid=new_uid(), label=f"{claim} with another UID")

    kubelet.require_refused(impostor, "a claim's name with the wrong UID")
    kubelet.have_prepared(claim)
    kubelet.require_refused(impostor, "a prepared claim's name with the wrong UID")


@rule(
    "dra.prepare.unusable-claim",
    level=SHOULD,
    source=sources.LOOK_UP,
    matters="On a success the kubelet starts the pod, which then runs without its devices.",
    fix="Return an error if the claim is gone, has no allocation, or names a device that you do not have.",
    cases=WITH_DEVICES,
    faults=["missing-claim-is-a-success", "skips-unknown-devices", "accepts-on-retry", "panics-without-allocation"],
)
def test_an_unusable_claim_is_refused(kubelet: Kubelet, claims: Allocator) -> None:
    """NodePrepareResources fails, with no crash, for a claim that is missing, unallocated or has an unknown device."""
    kubelet.require_refused(claims.missing(), "a claim that does not exist")
    kubelet.require_refused(claims.unallocated(), "a claim that is not allocated")
    kubelet.require_refused(claims.broken(), "a claim for a device that was never published")
    kubelet.require_refused(claims.broken(claims.take(1)), "a claim whose second device was never published")


@rule(
    "dra.prepare.batch-isolation",
    level=SHOULD,
    source=sources.proto("NodePrepareResourceResponse.error"),
    matters="The pod's event cannot say which of its claims is at fault.",
    fix="Put the error in that claim's entry, and go on with the others.",
    cases=BATCHED,
    faults=["aborts-the-batch", "fails-the-rest-of-the-batch"],
)
def test_a_bad_device_fails_only_its_claim(kubelet: Kubelet, claims: Allocator, deadlines: Deadlines) -> None:
    """NodePrepareResources reports a device that cannot be prepared as an error of its claim, and not of the call or
    of other claims.
    """
    *before, after = claims.several(2, least=1, one_pod=True, spare=1)
    bad = claims.broken(pod=after.pod)
    _have_failed(kubelet, bad)

    def isolated() -> None:
        answer = kubelet.prepare(*before, bad, after)
        entries = [answer.entries.get(claim.uid) for claim in (*before, after)]
        require(
            all(entry and not entry.error for entry in entries),
            "a claim with an unknown device failed " + ("the whole call" if answer.failure else "another claim"),
            expected=f"an error in the entry of {bad} alone",
            got=str(answer),
        )

    eventually(deadlines.converge, isolated)


@rule(
    "dra.prepare.exclusive",
    level=SHOULD,
    source=sources.PREPARE,
    matters="If a pod is force-deleted or the scheduler errs, only the driver keeps two workloads off one device.",
    fix="Record each claim's devices in your checkpoint, and refuse one that another claim holds.",
    cases=WITH_DEVICES | {f"{wire}-restarted": [*conditions, COMMAND] for wire, conditions in WITH_DEVICES.items()},
    when=[WHOLE_DEVICES],
    faults=[
        "double-books",
        "checks-only-the-first-device",
        "forgets-holders-on-restart",
        "refused-claim-frees-devices",
    ],
)
def test_a_held_device_is_refused(case: str, world: DraWorld, kubelet: Kubelet, claims: Allocator) -> None:
    """NodePrepareResources refuses a device that another claim holds, even after the driver has restarted.

    The device is the last of both claims. Devices with allowMultipleAllocations are left out.
    """
    whole = [slot for slot in claims.slots if slot.share is None]
    machine = Machine(world) if case.endswith("-restarted") else None
    held = claims.take(2, shared=False)
    others = held[:-1] if claims.all_or_nothing else [slot for slot in whole if slot not in held][: len(held) - 1]
    wanted = [*others, held[-1]]
    kubelet.have_prepared(holder := claims.allocate(held))
    if machine:
        machine.have_restarted()

    rival = claims.allocate(wanted)
    what = f"{held[-1]} for a second claim, while {holder} holds it"
    if machine:
        what += " from before a restart"
    kubelet.require_refused(rival, what)
    kubelet.unprepare(rival)  # A kubelet does this when the pod that could not start is deleted.
    kubelet.require_refused(claims.successor(rival), f"{what}, once a refused claim was unprepared")


@rule(
    "dra.prepare.rollback",
    level=SHOULD,
    source=sources.kep("NodePrepareResource"),
    matters="The scheduler gives the failed claim's devices to the next claim, which then fails for as long as the "
    "driver runs.",
    fix="Check every device before you take one, or save the claim first so that unprepare can undo a part of it.",
    cases=EVERY_WIRE,
    faults=["keeps-the-first-device", "failure-leaves-a-spec"],
)
def test_a_failed_prepare_leaves_nothing(
    kubelet: Kubelet, claims: Allocator, runtime: Runtime, deadlines: Deadlines
) -> None:
    """After NodePrepareResources has failed for a claim, NodeUnprepareResources frees all that the failed call took.

    The claim's first device is good and its second unknown. With handles, it has dra.bad_handle, and then the first of
    dra.handles must work.
    """
    kubelet.given_devices_are_released()
    good = claims.take(1)
    claim = claims.broken(good)
    _have_failed(kubelet, claim)

    kubelet.until_unprepared(claim, when="after a failed prepare")
    claims.delete(claim)

    def no_spec_is_left() -> None:
        files = runtime.read().files
        left = {p.name: "still there" for p, s in files.items() if claim.uid in f"{p.name}{list(s.edits)}"}
        require_none(left, "CDI spec", "of the failed claim outlived its unprepare", expected="none")

    kubelet.until_prepared(claims.allocate(good), when="for a device of a claim that had failed and was unprepared")
    eventually(deadlines.converge, no_spec_is_left)
