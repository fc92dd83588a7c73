"""Unprepare. Until it succeeds, the kubelet keeps the pod Terminating."""

from contextlib import suppress

from conformance.core.findings import Breach, given, require
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.waiting import Deadlines, eventually
from conformance.suites.dra import sources
from conformance.suites.dra.features import BATCHED, EFFECTS, EVERY_WIRE, PARTIAL_CLAIMS, RELEASE, SECOND_DEVICE
from conformance.suites.dra.kubelet.calls import Kubelet, require_every_claim
from conformance.suites.dra.kubelet.client import Answer
from conformance.suites.dra.needs import CDI_DIRS
from conformance.suites.dra.release import Release
from conformance.suites.dra.runtime.effects import Effects
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.world import DraWorld


@rule(
    "dra.unprepare.releases",
    level=MUST,
    source=sources.kep("NodeUnprepareResources"),
    matters="The scheduler gives an unprepared claim's devices to the next claim, whose pod then never starts.",
    fix="Undo the work for every device of every claim in the call, however often it was prepared.",
    cases=EVERY_WIRE,
    may_need=[RELEASE],
    faults=[
        "devices-stay-held",
        "releases-only-the-first-device",
        "releases-only-the-first-claim",
        "counts-prepares",
        "unprepare-always-fails",
        "shares-and-releases-only-the-first-claim",
    ],
)
def test_the_devices_can_be_used_again(world: DraWorld, kubelet: Kubelet, claims: Allocator, release: Release) -> None:
    """NodeUnprepareResources succeeds, and the claim's devices can then be prepared for a new claim.

    Two claims of one pod are unprepared in one call, after they were prepared twice, as at a restart of the kubelet.
    If unprepare removes CDI devices of a plain claim, or what its pod gets through NRI, it must here too. A driver
    that neither does that nor refuses a held device shows nothing of what it frees.
    """
    batch = claims.several(2, least=1, one_pod=True)
    with given("prepared claims", rule="dra.prepare.succeeds"):
        answer = kubelet.until_prepared(*batch, when="for the allocated, reserved claims of one pod")
    with suppress(Breach):  # A pod that does not start again is for the rule about repeats.
        kubelet.prepare(*batch)

    kubelet.until_unprepared(*batch, when="for prepared claims")

    for claim in batch:
        release.require(claim, answer[claim].cdi_ids, "an unprepared claim")
    world.require(RELEASE)


@rule(
    "dra.unprepare.every-claim",
    level=MUST,
    source=sources.proto("NodeUnprepareResourcesResponse"),
    matters="The kubelet takes a missing entry as a failure, so the pod stays Terminating.",
    fix="Add an entry for every claim's UID, also where there was nothing to do.",
    cases=BATCHED,
    faults=["omits-unknown-claims", "empty-unprepare-reply"],
)
def test_the_reply_has_every_claim(kubelet: Kubelet, claims: Allocator, deadlines: Deadlines) -> None:
    """If NodeUnprepareResources succeeds, its reply's keys are exactly the claim UIDs that were asked for.

    The batches are of prepared claims of one pod, and then of those again beside one that was never prepared.
    """
    batch = claims.several(2, least=1, one_pod=True)
    for claim in batch:
        kubelet.have_prepared(claim)

    def answered() -> Answer:
        answer = kubelet.unprepare(*batch)
        require(not answer.failure, f"{answer.method} failed", got=str(answer))
        return answer

    with given("a call that succeeds", rule="dra.unprepare.releases"):
        answer = eventually(deadlines.converge, answered)

    require_every_claim(answer)
    require_every_claim(kubelet.unprepare(claims.missing(pod=batch[0].pod), *batch))


@rule(
    "dra.unprepare.idempotent",
    level=MUST,
    source=sources.UNPREPARE,
    matters="The kubelet repeats the call if it restarts, or if another claim of the pod fails. The pod would stay "
    "Terminating.",
    fix="Take a claim that is not in your checkpoint, and a file that is already gone, as success.",
    cases=EVERY_WIRE,
    faults=["second-unprepare-fails", "third-unprepare-fails"],
)
def test_a_repeat_succeeds(kubelet: Kubelet, claims: Allocator) -> None:
    """NodeUnprepareResources succeeds for a claim that it has already unprepared."""
    kubelet.have_prepared(claim := claims.new())
    kubelet.have_unprepared(claim)

    for number in (1, 2):
        if (answer := kubelet.unprepare(claim)).complaint:
            raise answer.breach(f"on repeat {number} for a claim that it had unprepared")


@rule(
    "dra.unprepare.unknown",
    level=MUST,
    source=sources.UNPREPARE,
    matters="The kubelet also unprepares claims whose prepare failed or never arrived. The pod would stay Terminating.",
    fix="Return success, and not NotFound, for a claim that you do not know.",
    cases=EVERY_WIRE,
    faults=["unknown-claim-is-not-found"],
)
def test_a_claim_that_was_never_prepared(kubelet: Kubelet, claims: Allocator) -> None:
    """NodeUnprepareResources succeeds for a claim that was never prepared."""
    kubelet.given_unprepare_works()

    kubelet.until_unprepared(claims.new(), when="for a claim that was never prepared")


@rule(
    "dra.unprepare.claim-deleted",
    level=MUST,
    source=sources.UNPREPARE,
    matters="After a forced deletion the claim is gone before the kubelet calls. Its devices would never be freed.",
    fix="Work from your checkpoint, by UID. Do not get the claim from the API server.",
    cases=EVERY_WIRE,
    may_need=[RELEASE],
    faults=["unprepare-gets-the-claim", "deleted-claims-are-skipped"],
)
def test_it_works_without_the_claim(kubelet: Kubelet, claims: Allocator, release: Release) -> None:
    """NodeUnprepareResources succeeds, and frees the devices, even if the ResourceClaim has been deleted."""
    kubelet.given_devices_are_released()
    ids = kubelet.have_prepared(claim := claims.new()).cdi_ids

    claims.delete(claim)
    kubelet.until_unprepared(claim, when="once the ResourceClaim was deleted")

    release.require(claim, ids, "a claim that was deleted and then unprepared")
    release.given_it_could_be_seen()


@rule(
    "dra.unprepare.isolated",
    level=MUST,
    source=sources.UNPREPARE,
    matters="The runtime resolves CDI IDs each time that a container starts, so another pod could not restart one.",
    fix="Write one spec file for each claim, and never remove a file that claims share.",
    cases=EVERY_WIRE,
    when=[PARTIAL_CLAIMS, EFFECTS],
    needs=[CDI_DIRS, SECOND_DEVICE],
    faults=[
        "removes-every-spec",
        "removes-the-common-spec",
        "repeat-removes-another-spec",
        "unprepare-forgets-every-pod",
    ],
)
def test_other_claims_are_untouched(kubelet: Kubelet, claims: Allocator, effects: Effects) -> None:
    """NodeUnprepareResources for one claim changes neither the CDI devices of other claims nor what their pods get
    through NRI.

    The others were prepared before it and after it, and the call is repeated.
    """
    batch = claims.several(3)
    for claim in batch:
        kubelet.have_prepared(claim)
    leaving = batch.pop(1)
    before = effects.watch(*batch)

    kubelet.have_unprepared(leaving)
    effects.require_kept(before, "after another claim was unprepared")
    kubelet.unprepare(leaving)
    effects.require_lasting(before, "after another claim was unprepared twice")


@rule(
    "dra.unprepare.by-uid",
    level=SHOULD,
    source=sources.UNPREPARE,
    matters="A claim that is made again keeps its name. A late call for the old one would break the new one's pod.",
    fix="Key your checkpoint and your spec files by claim UID.",
    cases=EVERY_WIRE,
    when=[EFFECTS],
    needs=[CDI_DIRS],
    faults=["unprepares-by-name"],
)
def test_a_namesake_is_untouched(kubelet: Kubelet, claims: Allocator, effects: Effects) -> None:
    """NodeUnprepareResources for an old claim leaves alone the devices of a new claim that has the same name and
    another UID.
    """
    kubelet.given_devices_are_released()
    kubelet.have_prepared(old := claims.new())
    kubelet.have_unprepared(old)
    kubelet.have_prepared(namesake := claims.successor(old, same_name=True))
    before = effects.watch(namesake)

    kubelet.unprepare(old)

    effects.require_lasting(before, "after a late unprepare for an earlier claim of the same name")
