"""Preparing good claims: once, again, in batches, in parallel, and after a call was cut short."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from conformance.core.findings import Crash, Needs, given, require
from conformance.core.rule import MUST, rule
from conformance.core.text import count, some
from conformance.core.waiting import Deadlines, eventually
from conformance.suites.dra import sources
from conformance.suites.dra.features import BATCHED, EVERY_WIRE, PARTIAL_CLAIMS, SECOND_DEVICE
from conformance.suites.dra.kubelet.calls import ONE_DEVICE, PLAINLY, Kubelet, require_every_claim, require_same
from conformance.suites.dra.kubelet.client import Answer, Entry
from conformance.suites.dra.needs import CDI_DIRS
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.runtime.effects import Effects, require_no_less
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.scheduler.claims import Claim
from conformance.suites.dra.world import DraWorld


@rule(
    "dra.prepare.succeeds",
    level=MUST,
    source=sources.kep("NodePrepareResource"),
    matters="The pod stays in ContainerCreating.",
    fix="See the driver's output in the logs. If it needs opaque config, set dra.config; if a claim can have only one "
    "of its devices, set dra.devices_per_claim = 1; if it must have all, add partial-claims to dra.without.",
    cases=EVERY_WIRE,
    faults=[
        "one-device-only",
        "cannot-prepare-the-last-device",
        "prepare-hangs",
        "garbled-reply",
        "huge-reply",
        "hook-refuses-the-pod",
    ],
)
def test_an_allocated_claim_is_prepared(kubelet: Kubelet, claims: Allocator) -> None:
    """NodePrepareResources prepares an allocated, reserved claim within the kubelet's 45 seconds.

    The claim has several devices under two requests, if the driver publishes that many. More claims follow, for its
    other devices and for one alone. An error is retried. If the driver has an NRI plugin, that must let the pod start.
    """
    for claim in [first := claims.new(), *claims.the_rest()]:
        kubelet.until_prepared(claim, when=PLAINLY)
        kubelet.put_away(claim)
    if kubelet.releases_devices and (smaller := claims.one_device_of(first)):
        kubelet.until_prepared(smaller, when=ONE_DEVICE)


@rule(
    "dra.prepare.every-claim",
    level=MUST,
    source=sources.MANAGER,
    matters="The kubelet fails the pod if an entry is missing, or is under any other key.",
    fix="Key the map by claim UID, and add an entry for every claim: those that failed or were prepared already too.",
    cases=BATCHED,
    faults=["omits-prepared-claims", "keyed-by-name", "omits-failed-claims", "answers-for-every-prepared-claim"],
)
def test_the_reply_has_every_claim(kubelet: Kubelet, claims: Allocator, deadlines: Deadlines) -> None:
    """If NodePrepareResources succeeds, its reply's keys are exactly the claim UIDs that were asked for.

    The batches are of one pod's claims: new ones, prepared ones, both, and a good one with a bad one.
    """
    first, *others = claims.several(3, least=1, one_pod=True)

    def answered(*batch: Claim) -> Answer:
        answer = kubelet.prepare(*batch)
        require(not answer.failure, f"{answer.method} failed", got=str(answer))
        return answer

    for batch, rule_id in ([first], "succeeds"), ([*others, first], "idempotent"), (others or [first], "idempotent"):
        with given("a call that succeeds", rule=f"dra.prepare.{rule_id}"):
            answer = eventually(deadlines.converge, partial(answered, *batch))
        require_every_claim(answer)
    try:
        require_every_claim(kubelet.prepare(claims.broken(pod=first.pod), first))
    except Crash as crash:  # No scheduler allocates such a device, so this is for the SHOULD rules that are about it.
        why = "the driver crashed on an unknown device, so a batch with a bad claim was not checked"
        raise Needs(why=why) from crash


@rule(
    "dra.prepare.idempotent",
    level=MUST,
    source=sources.PREPARE,
    matters="A kubelet that has restarted prepares a claim again for each new sandbox that uses it, and takes the new "
    "answer. So does one that missed the first.",
    fix="Look the claim's UID up in your checkpoint first, and return all that the first call returned.",
    cases=EVERY_WIRE,
    may_need=[CDI_DIRS],
    faults=[
        "already-prepared-is-an-error",
        "repeat-loses-an-id",
        "third-call-differs",
        "repeat-removes-the-spec",
        "repeat-moves-the-claim",
        "repeat-forgets-the-pod",
    ],
)
def test_a_repeat_gives_the_same(
    world: DraWorld, kubelet: Kubelet, claims: Allocator, runtime: Runtime, effects: Effects
) -> None:
    """NodePrepareResources succeeds for a claim that is already prepared, with the same devices, CDI IDs and container
    edits.

    Their order does not matter. It is repeated three times, with another claim prepared in between. The pod must then
    get through NRI all that it gets after a single call, and again after one more call for a new sandbox.
    """
    claim, *others = claims.several(2, least=1)
    first = kubelet.have_prepared(claim, start=False)
    edits = runtime.read().edits(first.cdi_ids)

    for number in (2, 3, 4):
        again = kubelet.prepare(claim)
        if again.complaint:
            raise again.breach(f"on call {number} for the same claim")
        require_same(first, again[claim], f"call {number} for the same claim gave another answer")
        runtime.require_kept(edits, f"after call {number} for the same claim")
        if others:
            kubelet.have_prepared(others.pop())
            edits = runtime.read().edits(first.cdi_ids)  # What another claim does to them is for other rules.
    if first.cdi_ids:
        runtime.baseline(first.cdi_ids)
    if world.uses_nri:
        kubelet.start_pod(claim)
        repeated = effects.gifts(claim)
        kubelet.until_prepared(claim, when="for a claim whose sandbox had died")
        effects.require_regained(repeated, "after a repeated prepare, in a new sandbox")
        kubelet.given_devices_are_released()
        kubelet.have_unprepared(claim)
        kubelet.have_prepared(claim)
        require_no_less(effects.gifts(claim), repeated, "after four calls than after one")


@rule(
    "dra.prepare.concurrent",
    level=MUST,
    source=sources.MANAGER,
    matters="The kubelet starts pods in parallel, so a container would get another pod's devices, or none.",
    fix="Leave kubeletplugin.Serialize on, or hold a lock from reading the checkpoint until the reply is built.",
    cases=EVERY_WIRE,
    when=[PARTIAL_CLAIMS],
    needs=[SECOND_DEVICE],
    faults=["shared-scratch-state", "parallel-specs-collide", "parallel-unprepares-lose-updates"],
)
def test_parallel_claims_get_their_own(kubelet: Kubelet, claims: Allocator, runtime: Runtime, effects: Effects) -> None:
    """Parallel calls to NodePrepareResources give each claim its own devices, as calls made one by one do.

    They are compared with the same claims prepared one by one. Errors are retried, as a kubelet retries them. They are
    unprepared in parallel too, and their devices must then be free.
    """
    kubelet.given_devices_are_released()
    batch = claims.several(4)
    alone = {claim: kubelet.have_prepared(claim) for claim in batch}
    resolved = runtime.resolves({each for entry in alone.values() for each in entry.cdi_ids})
    gifts = effects.gifts(*batch)
    for claim in batch:
        kubelet.have_unprepared(claim)

    for _ in range(2):
        answers = kubelet.at_once(batch, lambda claim: kubelet.until_prepared(claim, when="beside other calls"))
        together = {claim: answer[claim] for claim, answer in zip(batch, answers, strict=True)}
        for claim in batch:
            expected, got = _holdings(claim, alone), _holdings(claim, together)
            require(got == expected, f"{claim} got other devices when prepared in parallel", expected=expected, got=got)
        if resolved:
            runtime.require_resolved({each for e in together.values() for each in e.cdi_ids}, "after parallel calls")
        effects.require_regained(gifts, "after parallel calls")
        kubelet.at_once(batch, lambda claim: kubelet.until_unprepared(claim, when="beside other calls"))
    for claim in batch:
        kubelet.until_prepared(claims.successor(claim), when="for devices that were unprepared in parallel")


def _holdings(claim: Claim, entries: Mapping[Claim, Entry]) -> str:
    """IDs may differ from one prepare to the next, so they are counted and not compared."""
    entry = entries[claim]
    holders = Counter(each for other in entries.values() for each in other.cdi_ids)
    own = [each for each in entry.cdi_ids if holders[each] == 1]
    strays = [f"one with the UID of {other}" for other in entries if other != claim and other.uid in "".join(own)]
    devices = sorted({str(device) for device in entry.devices})
    return some([*devices, f"{count(len(own), 'CDI ID')} that no other claim has", *strays], 40)


@rule(
    "dra.prepare.abandoned",
    level=MUST,
    source=sources.kep("NodePrepareResource"),
    matters="A kubelet that times out or restarts cancels its call, and then calls prepare or unprepare again. The pod "
    "would be stuck until the driver restarts.",
    fix="Release locks and in-progress marks with defer, on the ctx.Err() path too.",
    cases=EVERY_WIRE,
    faults=["stuck-in-progress", "lock-never-freed"],
)
def test_a_cancelled_call_does_no_harm(kubelet: Kubelet, claims: Allocator, runtime: Runtime) -> None:
    """After a call to NodePrepareResources is cancelled, both a retry and NodeUnprepareResources work.

    Calls are cancelled at several points of the time that a whole one takes.
    """
    kubelet.given_devices_are_released()
    claim = claims.new()
    when = "after a prepare was cancelled"
    resolved = runtime.resolves(kubelet.have_prepared(claim).cdi_ids)
    whole = kubelet.last_seconds
    kubelet.have_unprepared(claim)

    cancelled = 0
    for part in (0.8, 0.6, 0.4, 0.2, 0.1, 0.05, 0.0):
        cancelled += kubelet.abandon_prepare(claim, part * whole)
        if cancelled % 2 == 0:
            kubelet.until_unprepared(claim, when=when)
        entry = kubelet.until_prepared(claim, when=when)[claim]
        if resolved:
            runtime.require_resolved(entry.cdi_ids, when)
        kubelet.until_unprepared(claim, when=when)
        if cancelled == 4:
            break
    if not cancelled:
        raise Needs(why="the driver answered each call before it could be cancelled")
