"""Reboot, with which core repairs a node in place."""

import time

from conformance.cloud.client import Cloud, FaultKind, Scope
from conformance.core.findings import Blocked, require
from conformance.core.release import since
from conformance.core.rule import MUST, RELEASE_0_2, Control, rule
from conformance.core.waiting import Deadlines, attempts, eventually
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import Answer, Provider, Typed
from conformance.suites.karpenter.contract.generation import REBOOT
from conformance.suites.karpenter.core.claims import Claim
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features


def _registered(core: Core, lookups: Lookups) -> Claim:
    """Core reboots only a claim that has a Node."""
    claim = lookups.launch_found()
    core.claims.register(claim)
    return claim


def _reboot(provider: Provider, core: Core, claim: Claim, operation: str) -> Answer[None]:
    return provider.reboot(core.claims.current(claim), f"{claim.stored['metadata']['uid']}-{operation}")


@rule(
    "karpenter.reboot.in-place",
    level=MUST,
    source=sources.interface("CloudProvider.Reboot"),
    matters="Karpenter drains the node and waits for it to come back, until the repair times out.",
    fix="Restart the claim's instance, and return nil. If you cannot, return "
    "cloudprovider.NewNodeRebootNotImplementedError, and have no RebootNode policy.",
    applies=since(REBOOT),
    when=[features.SERVES_REBOOT],
    needs=[features.LAUNCHES],
    faults=["reboot-terminates", "reboot-does-nothing", "reboot-is-a-plain-error", "reboot-policy-with-no-reboot"],
    added=RELEASE_0_2,
)
def test_a_reboot_keeps_the_instance(
    provider: Provider, core: Core, lookups: Lookups, cloud: Cloud, deadlines: Deadlines
) -> None:
    """Reboot either returns nil and keeps the instance, or returns NodeRebootNotImplementedError while no repair policy
    asks for a reboot.

    It is called twice with one operation ID, as after a restart of core. Where the cloud's calls can be seen, one of
    them must be a write.
    """
    claim = _registered(core, lookups)
    began = time.monotonic()

    def accepted() -> None:
        answer = _reboot(provider, core, claim, "1")
        holds = not answer.error or not provider.reboots
        require(
            holds, "Reboot failed for a running instance", expected=f"nil, or {Typed.NO_REBOOT}", got=answer.in_full
        )

    eventually(deadlines.converge.sparingly(), accepted)
    if not provider.reboots:
        asking = [each["ConditionType"] for each in provider.repair_policies() if each.get("Action") == "RebootNode"]
        message = "a repair policy asks for a reboot, which is not implemented"
        require(not asking, message, expected="only ReplaceNode", got=f"RebootNode for {', '.join(asking)}")
        return
    eventually(deadlines.converge.sparingly(), accepted)

    def sent() -> None:
        message = "Reboot returned nil, and asked nothing of the cloud"
        require(cloud.calls(began, writes=True), message, expected="a call that writes", got="none")

    if cloud.offers(Control.FAULTS):
        eventually(deadlines.converge, sent)
    if cloud.offers(Control.INSTANCES):
        now = cloud.find(claim.id)
        got = f"it is {now.state if now else 'gone'}"
        require(now and now.state != "terminating", "Reboot ended the instance", expected="it to stay", got=got)
    lookups.await_found(claim)


@rule(
    "karpenter.reboot.errors",
    level=MUST,
    source=sources.REBOOT,
    matters="Karpenter retries a plain error until the repair times out, gives up at once on a typed one, and takes "
    "nil for a reboot that is under way.",
    fix="Return cloudprovider.NewNodeRebootFailedError for a missing permission, and pass every temporary error on as "
    "it is.",
    applies=since(REBOOT),
    when=[cloud_features.API, features.SERVES_REBOOT],
    needs=[features.LAUNCHES, Control.FAULTS],
    may_need=[features.REBOOTS],
    faults=["refused-reboot-is-retried", "any-reboot-error-is-final", "reboot-swallows-errors"],
    added=RELEASE_0_2,
)
def test_a_failed_reboot_says_whether_to_retry(
    world: KarpenterWorld, provider: Provider, core: Core, lookups: Lookups, cloud: Cloud
) -> None:
    """Reboot returns NodeRebootFailedError if the cloud denies permission, and a plain error if the cloud fails or
    throttles the call.
    """
    claim = _registered(core, lookups)

    # Throttling comes last, since an SDK then rightly slows all its calls down.
    for kind in (FaultKind.REFUSED, FaultKind.SERVER_ERROR, FaultKind.THROTTLED):
        outage = cloud.inject(kind, Scope.WRITES)
        for _ in attempts(world.deadlines.converge.sparingly()):
            answer = _reboot(provider, core, claim, kind)
            world.require(features.REBOOTS)
            if outage.hits:
                break
        else:
            raise Blocked(f"this needs Reboot to meet the fault on {Scope.WRITES}", got=answer.in_full)
        cloud.clear_fault()
        final = answer.has(Typed.REBOOT_FAILED) or answer.not_found
        if kind is FaultKind.REFUSED:
            message = f"Reboot did not report a missing permission as {Typed.REBOOT_FAILED}"
            require(final, message, expected=Typed.REBOOT_FAILED, got=answer.in_full)
        else:
            message = f"Reboot did not leave core to retry after a passing error ({kind})"
            require(answer.error and not final, message, expected="an error of no type of core's", got=answer.in_full)
