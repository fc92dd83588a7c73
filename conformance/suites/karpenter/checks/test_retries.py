"""Create, called again for a claim whose first answer core never stored."""

import secrets
from functools import partial

from conformance.cloud.client import Cloud, Instance
from conformance.core.errors import SetupError
from conformance.core.findings import Breach, given, require
from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.core.waiting import eventually
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND, provider_id
from conformance.suites.karpenter.cloud.hold import Hold
from conformance.suites.karpenter.cloud.shortage import Shortage
from conformance.suites.karpenter.core.choice import Choice
from conformance.suites.karpenter.core.claims import Claim
from conformance.suites.karpenter.core.launches import Core, in_background
from conformance.suites.karpenter.judges import duties
from conformance.suites.karpenter.judges.inspection import Inspection
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features
from fakecloud.cluster.api import Object, reference

_RETRY = "karpenter.create.retry"


def _forgotten_launch(world: KarpenterWorld, core: Core) -> tuple[Claim, Object, Instance]:
    """Returns a claim that is not launched as far as core knows, what Create returned for it, and that instance."""
    claim = core.claim(core.menu().cheapest(types=3))

    def created() -> Object:
        answer = core.attempt(claim, forgotten=True)
        require(provider_id(answer.value) and not answer.error, f"Create returned {answer.in_full}")
        return answer.value or {}

    with given("a launch to succeed", rule="karpenter.create.provider-id"):
        result = eventually(world.deadlines.converge.sparingly(), created)
    world.check.trace.add("suite", "core ends before it has stored that answer")
    world.check.mark_dirty()
    return claim, result, core.instance_of(Claim(claim.choice, claim.stored, provider_id(result)))


def _retry(world: KarpenterWorld, core: Core, claim: Claim) -> None:
    """Returns once the claim is launched, or is one that core deletes and replaces."""
    core.conduct.may_refuse = True

    def settled() -> None:
        answer = core.attempt(claim)
        message = "Create keeps failing for a claim that it has launched before"
        require(not answer.error or answer.refusal, message, expected="success", got=answer.in_full)

    eventually(world.deadlines.converge.sparingly(), settled)


def _retry_while_terminating(world: KarpenterWorld, core: Core, claim: Claim, result: Object, first: Instance) -> None:
    """The provider's collector, or its own undoing of a launch, ends the instance. Delete stands in for those."""
    cloud = world.check.cloud
    hold = Hold(world)
    core.conduct.may_refuse = True
    found = core.claims.current(claim) | {"status": result["status"]}
    labels = ((result.get("metadata") or {}).get("labels") or {}) | found["metadata"]["labels"]
    deleting = in_background(
        partial(world.provider.delete, found | {"metadata": found["metadata"] | {"labels": labels}})
    )

    def terminating() -> None:
        now = cloud.find(first.provider_id)
        if now is None:
            raise SetupError("an instance finished terminating despite HoldTermination", hint="Fix the cloud control.")
        require(now.state == "terminating", f"it is still {now.state} after Delete")

    try:
        with given("the first instance to be shutting down", rule="karpenter.delete.terminates"):
            eventually(world.deadlines.converge, terminating)
        hold.around(partial(core.attempt, claim))
    finally:
        cloud.act(Control.HOLD_TERMINATION, False, story="shutdowns finish again")
        deleting.exception()
    deleting.result()


@rule(
    _RETRY,
    level=SHOULD,
    source=sources.RELAUNCH,
    matters="Karpenter calls Create again if it restarts before it has stored the answer. The claim then never "
    "launches, or waits for a node that will not come.",
    fix="Take over the claim's earlier instance unless it is shutting down, and describe it as it is.",
    needs=[features.LAUNCHES, Control.INSTANCES],
    cases={
        "running": [],
        "terminating": features.SLOW_TERMINATION,
        "sold-out": [cloud_features.SHORTAGES, Control.SOLD_OUT],
    },
    faults=["name-taken-after-a-lost-reply", "adopts-a-dying-instance", "labels-what-it-would-launch"],
    added=RELEASE_0_2,
)
def test_a_claim_can_be_created_again(
    case: str, world: KarpenterWorld, core: Core, cloud: Cloud, shortage: Shortage, inspection: Inspection
) -> None:
    """When Create is called again for a NodeClaim that it has launched, it returns a live instance with true labels, or
    an error on which Karpenter replaces the NodeClaim.

    The first instance still runs, is shutting down, or is of a type that has sold out since. Create may take it over,
    launch another, or refuse so that core replaces the claim.
    """
    claim, result, first = _forgotten_launch(world, core)
    if case == "terminating":
        _retry_while_terminating(world, core, claim, result, first)
    elif case == "sold-out":
        launched = first.type if first.type in claim.choice.types else claim.choice.types[0]
        shortage.begin(Choice((launched,), claim.choice.capacity_type))
        shortage.discover()

    if not claim.launched:
        _retry(world, core, claim)

    def alive_or_withdrawn() -> bool:
        now = cloud.find(claim.id)
        if now and now.state != "terminating":
            return True
        message = "Create succeeded with the instance of an earlier attempt, which was shutting down"
        got = f"{claim.id}, which is {now.state if now else 'gone'}"
        require(core.claims.is_deleted(claim), message, expected="a live instance, or an error", got=got)
        return False

    if claim.launched and eventually(world.deadlines.converge, alive_or_withdrawn):
        try:
            duties.require_truthful(claim, core.instance_of(claim))
        except Breach as breach:
            message = f"when Create was called again, it gave {breach.message}"
            raise Breach(
                message, expected=breach.expected, got=breach.got, by="karpenter.create.labels-truthful"
            ) from None
        inspection.require_sound([claim])


@rule(
    "karpenter.create.retry-leaves-one",
    level=SHOULD,
    source=sources.RELAUNCH,
    matters="Karpenter deletes only the instance whose ID it has stored. The other is paid for, for ever.",
    fix="Take over the claim's earlier instance, or run a controller that ends listed instances which no claim has.",
    when=[features.QUICK_COLLECTOR],
    needs=[features.LAUNCHES, Control.INSTANCES, CLOUD_COMMAND],
    faults=["launches-on-each-retry"],
    slow=True,
    added=RELEASE_0_2,
)
def test_a_claim_ends_with_one_instance(world: KarpenterWorld, core: Core, cloud: Cloud) -> None:
    """When Create is called again for a NodeClaim that it has launched, the NodeClaim ends up with one instance.

    The provider restarts in between. If it launches a second, its collector has timeouts.terminate to end the first.
    """
    claim, result, first = _forgotten_launch(world, core)
    world.provider.empty_caches()
    with given("the second call to succeed", rule=_RETRY):
        _retry(world, core, claim)
    if not claim.launched:
        core.claims.remove(claim)
    elif core.instance_of(claim).provider_id == first.provider_id:
        return
    api = world.testbed.cluster.api
    if all(node["spec"].get("providerID") != provider_id(result) for node in api.list(reference("v1", "Node"))):
        node = world.testbed.node(f"stray-{secrets.token_hex(4)}", provider_id(result))  # Its kubelet would make one.
        world.check.on_end(partial(api.delete, api.create(node)))

    def collected() -> None:
        now = cloud.find(first.provider_id)
        require(
            now is None or now.state == "terminating",
            "the instance of a claim's first attempt was neither taken over nor ended",
            expected="one instance",
            got=f"{first.provider_id} still runs. For a slower collector, add quick-collector to karpenter.without",
        )

    eventually(world.deadlines.terminate, collected)
