"""What Create returns, and leaves behind, when it fails for a reason other than capacity."""

import time
from functools import partial

from conformance.cloud.client import Cloud, FaultKind, Scope
from conformance.core.findings import Blocked, Breach, require
from conformance.core.release import before, since
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.core.text import some
from conformance.core.waiting import Deadlines, attempts, eventually, overdue
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import Answer, Provider, Typed, provider_id
from conformance.suites.karpenter.contract.generation import CREATE_ERROR_REASON, V1
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.node_class import NodeClass
from conformance.world import cloud_features
from fakecloud.cluster.api import Object


@rule(
    "karpenter.create.nodeclass-not-ready",
    level=MUST,
    source=sources.interface("NodeClassNotReadyError"),
    matters="On NodeClassNotReadyError Karpenter deletes the claim and names the cause. On a plain error it retries "
    "for minutes.",
    fix="Set Ready=False when the NodeClass cannot be used. In Create, check that first and return "
    "cloudprovider.NewNodeClassNotReadyError.",
    other_level=(SHOULD, before(V1)),
    when=[features.READINESS_CHECK, features.READY_CONDITION],
    needs=[features.LAUNCHES],
    may_need=[features.NOT_READY_PATCH],
    faults=["plain-error-when-not-ready", "shortage-when-not-ready", "stays-ready"],
)
def test_a_refusal_for_the_node_class_is_typed(core: Core, node_class: NodeClass, deadlines: Deadlines) -> None:
    """A NodeClass that cannot be used gets Ready=False, and Create then refuses with NodeClassNotReadyError.

    The NodeClass is broken with the target's not_ready_patch. Without one, its status is written directly, which
    works unless a controller writes it back. A provider that launches regardless is not judged.
    """
    tries = core.keep_trying(core.menu().cheapest())
    node_class.make_unready()

    def last_answer(*, until_success: bool) -> tuple[Answer[Object | None], bool]:
        """Returns the last answer, and whether any launch succeeded."""
        launched = False
        for _ in attempts(deadlines.converge.sparingly()):
            claim, answer = next(tries)
            launched |= claim.launched
            if answer.refusal is Typed.NOT_READY:
                break
            node_class.require_still_unready()
            if launched and until_success:
                break
        return answer, launched

    answer, launched = last_answer(until_success=False)  # The provider's cache takes a moment to show the change.
    if launched and answer.error and not answer.refusal:  # Some providers say "not yet" on the way to every launch.
        answer, _ = last_answer(until_success=True)
    if answer.refusal is Typed.NOT_READY:
        return

    if not answer.error:
        raise features.not_shown(features.READINESS_CHECK, "Create launched although the NodeClass has Ready=False")
    message = "Create did not report a NodeClass with Ready=False as NodeClassNotReadyError"
    raise overdue(Breach(message, expected=Typed.NOT_READY, got=answer.in_full), deadlines.converge)


@rule(
    "karpenter.create.no-leak",
    level=SHOULD,
    source=sources.CLAIM_FINALIZER,
    matters="Karpenter never calls Delete for a claim with no provider ID, so only List can lead to the instance.",
    fix="Tag the instance in the call that launches it. If a later step fails, terminate it before returning.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS, Control.INSTANCES],
    faults=["tags-afterwards"],
)
def test_a_failed_create_hides_no_instance(provider: Provider, core: Core, cloud: Cloud, deadlines: Deadlines) -> None:
    """When Create fails, it leaves no instance that List omits.

    Each kind of cloud call that a successful Create made is refused in turn, from the last to the first.
    """
    choice = core.menu().cheapest()
    began = time.monotonic()
    met = False
    known = {core.instance_of(core.launch(choice)).provider_id, *(each.provider_id for each in cloud.instances())}

    def none_hidden(call: str) -> None:
        listed = [cloud.find(provider_id(each)) for each in provider.list().value]
        seen = known | {each.provider_id for each in listed if each}
        hidden = [each.provider_id for each in cloud.instances() if each.state != "terminating"]
        if hidden := [each for each in hidden if each not in seen]:
            message = f"Create failed at {call}, and left an instance that List omits"
            raise Breach(message, expected="the instance to be terminated or listed", got=some(hidden))

    for call in reversed(cloud.calls(began)):
        outage = cloud.inject(FaultKind.REFUSED, call=call)
        claim, _ = core.try_until_met(choice, outage)
        met |= bool(outage.hits)
        cloud.clear_fault()
        if claim.id and (instance := cloud.find(claim.id)):
            known.add(instance.provider_id)
        elif not claim.launched:
            eventually(deadlines.converge, partial(none_hidden, call))
    if not met:
        raise Blocked("this needs Create to meet a refused call", got="it made none of the calls that it made before")


@rule(
    "karpenter.create.error-reason-valid",
    level=MUST,
    source=sources.LAUNCH,
    matters="The API server refuses the claim's status, so nobody learns why the launch failed.",
    fix='Give NewCreateError a CamelCase reason, such as "Unauthorized". The cloud\'s own words go in the message.',
    applies=since(CREATE_ERROR_REASON),
    when=[cloud_features.API, features.CREATE_ERRORS],
    needs=[features.LAUNCHES, Control.FAULTS],
    cases=list(FaultKind),
    faults=["sentence-as-error-reason"],
)
def test_a_create_error_can_be_stored(case: str, core: Core, cloud: Cloud) -> None:
    """A CreateError from Create has a reason and a message that the API server accepts in a condition."""
    choice = core.menu().cheapest()
    outage = cloud.inject(FaultKind(case), Scope.WRITES)

    claim, answer = core.try_until_met(choice, outage)

    if not outage.hits:
        raise Blocked(f"this needs Create to meet the fault on {Scope.WRITES}", got=answer.in_full)
    if answer.refusal or not answer.create_error:
        raise features.not_shown(features.CREATE_ERRORS, f"Create met an API error, and returned {answer}")
    reason, message = (str(answer.create_error.fields.get(f"Condition{part}", "")) for part in ("Reason", "Message"))
    refusal = core.claims.set_condition(claim, "Launched", "Unknown", reason, message)
    require(
        not refusal,
        f'a CreateError with the reason "{reason}" cannot be stored',
        expected="a valid condition",
        got=refusal,
    )
