"""The controllers set no deadline on the provider's calls, so it must set its own."""

from dataclasses import replace

from conformance.cloud.client import Cloud
from conformance.core.findings import Needs, require
from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.core.waiting import attempts, eventually
from conformance.suites.ccm import sources
from conformance.suites.ccm.blackbox.instances import BlackBoxInstances
from conformance.suites.ccm.features import INITIALIZING_FROM_OUTSIDE, OF_NODES
from conformance.suites.ccm.objects.nodes import Nodes
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import API


@rule(
    "ccm.node.call-timeout",
    level=SHOULD,
    source=sources.SYNC_NODE,
    matters="The context has no deadline, and by default one worker initializes Nodes. One call that is never answered "
    "keeps every new Node tainted until the CCM is restarted.",
    fix="Give your cloud's HTTP client a Timeout, or each call a context with one. If yours is longer than we wait, "
    "raise timeouts.ready.",
    when=[*OF_NODES, API],
    needs=[Control.LAUNCH, Control.FAULTS],
    cases=INITIALIZING_FROM_OUTSIDE,
    faults=["waits-for-ever"],
    slow=True,
    added=RELEASE_0_2,
)
def test_a_call_with_no_answer_is_given_up(
    instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud, world: CcmWorld
) -> None:
    """The CCM gives up on a cloud call that is never answered, and goes on to initialize the waiting Node.

    It has twice timeouts.ready for that, so two minutes by default.
    """
    instances.admit_new()
    instance = nodes.launch()
    silence = cloud.fall_silent()
    node = instances.register(instance)
    if not any(silence.call for _ in attempts(world.deadlines.converge)):
        raise Needs(why="it made no cloud call for a new Node")

    def given_up() -> None:
        world.implementation.require_alive()
        message = f"{silence.call} got no answer, and the CCM is still waiting for one"
        require(silence.waited is not None, message, expected="the call given up", got="its connection is still open")

    ready = world.deadlines.ready
    eventually(replace(ready, seconds=2 * ready.seconds, origin="twice timeouts.ready"), given_up)
    world.check.trace.add("ccm", f"hung up on {silence.call} after {silence.waited:.0f}s")
    instances.await_initialized(node, instance)
