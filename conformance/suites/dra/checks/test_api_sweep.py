"""Publishing, prepare and unprepare, with each of their calls to the API server going wrong in each way."""

from functools import partial

from conformance.core.release import since
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, rule
from conformance.explore.api import OWN_CALLS, api_calls
from conformance.explore.sweep import Caller, Scenario
from conformance.suites.dra import sources
from conformance.suites.dra.features import LOCAL_SLICES, PLUGIN, PREPARE
from conformance.suites.dra.kubelet.calls import PLAINLY
from conformance.suites.dra.kubelet.versions import SERVICE_NAMES
from conformance.suites.dra.lifecycle.api_faults import Preparing, Publishing, callers, unprepare
from conformance.suites.dra.world import DraWorld
from conformance.world.api.rules import audited

_PREPARES = "dra.prepare.succeeds"


@rule(
    "dra.sweep.api",
    level=MUST,
    source=sources.MANAGER,
    matters="After a success the kubelet does not call again, so the pod runs without its devices. After an error it "
    "retries for ever, and a driver that is stuck keeps the pod from starting or ending.",
    fix="Return the error of each call that the claim depends on, and leave nothing behind that a retry trips over.",
    when=[audited("dra"), PREPARE],
    may_need=[OWN_CALLS],
    faults=["api-error-is-no-devices"],
    explores=True,
    added=RELEASE_0_2,
)
def test_a_claim_survives_any_one_api_fault(world: DraWorld) -> None:
    """Whichever Kubernetes API call of NodePrepareResources or NodeUnprepareResources fails, the claim is fully
    prepared in the end, or its devices are freed.

    That includes a write of device status within the call. The driver may go on without that write.
    """
    with api_calls(world) as calls:
        calls.restart()
        kubelet, claims = callers(world)
        claim = claims.new()
        with calls.trying("prepare", _PREPARES):
            kubelet.until_prepared(claim, when=PLAINLY)
        with calls.trying("unprepare", "dra.unprepare.releases"):
            kubelet.require_unprepared(claim, "for a prepared claim")
        named: dict[str, Scenario] = {"prepare": Preparing(world), "unprepare": partial(unprepare, world)}
        calls.sweep_those_that_call(named, _PREPARES)


@rule(
    "dra.sweep.api-publish",
    level=SHOULD,
    source=sources.library("Helper.PublishResources"),
    matters="Nodes start together, when the API server is at its busiest. A node that meets a failure then has no "
    "devices until someone restarts the driver.",
    fix="Publish with Helper.PublishResources, which retries. If a call of your own fails at start-up, retry or exit.",
    applies=since(SERVICE_NAMES),
    when=[audited("dra"), PLUGIN, LOCAL_SLICES],
    may_need=[OWN_CALLS],
    faults=["gives-up-publishing"],
    explores=True,
    added=RELEASE_0_2,
)
def test_publishing_survives_any_one_api_fault(world: DraWorld) -> None:
    """Whichever Kubernetes API call fails as the driver starts, its ResourceSlices are complete in the end.

    It has dra.republish for that. It may exit, and is then started again, but it may not panic.
    """
    publishing = Publishing(world)
    with api_calls(world) as calls:
        calls.sweep({"": publishing}, "dra.slice.pool-complete", Caller.LOOP)
