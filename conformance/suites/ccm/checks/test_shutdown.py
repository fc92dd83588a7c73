"""Whether an instance is shut down, which decides the shutdown taint of a Node that is not Ready."""

from conformance.cloud.client import Cloud
from conformance.core.findings import given
from conformance.core.rule import MUST, Control, rule
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import BOTH_WAYS, OF_NODES, SHUTDOWN
from conformance.suites.ccm.observe.instances import Instances
from conformance.suites.ccm.world import CcmWorld


@rule(
    "ccm.instances.stopped-is-shutdown",
    level=MUST,
    source=sources.interface("InstancesV2.InstanceShutdown"),
    matters="Without the shutdown taint, nothing tells a stopped machine from one that is only cut off.",
    fix="Return true for a stopped instance, or cloudprovider.NotImplemented. Or add shutdown to ccm.without.",
    when=[*OF_NODES, SHUTDOWN],
    needs=[Control.LAUNCH, Control.STATE],
    cases=BOTH_WAYS,
    faults=["never-shut-down"],
)
def test_a_stopped_instance_is_shut_down(instances: Instances, cloud: Cloud) -> None:
    """InstanceShutdown returns true for a stopped instance."""
    [member] = instances.admit_new()

    cloud.set_state(member.instance, "stopped")

    instances.require_shutdown(member.node)


@rule(
    "ccm.instances.running-not-shutdown",
    level=MUST,
    source=sources.MONITOR,
    matters="The shutdown taint says that the machine is off, and operators and controllers then take its volumes "
    "away.",
    fix="Read the instance's present state on each call, and return true only if it is stopped.",
    when=OF_NODES,
    needs=[Control.LAUNCH, Control.TERMINATE],
    may_need=[SHUTDOWN, Control.STATE],
    cases=BOTH_WAYS,
    faults=["always-shut-down", "shutdown-is-sticky"],
)
def test_a_running_instance_is_not_shut_down(instances: Instances, cloud: Cloud, world: CcmWorld) -> None:
    """InstanceShutdown does not return true for a running instance, even one that was stopped and started again."""
    [member] = instances.admit_new()
    instances.require_not_shutdown(member.node, "a running instance")
    if not world.has(SHUTDOWN):
        return

    cloud.set_state(member.instance, "stopped")
    with given("a stopped instance to be noticed", rule="ccm.instances.stopped-is-shutdown"):
        instances.require_shutdown(member.node)
    cloud.set_state(member.instance, "running")

    instances.require_not_shutdown(member.node, "an instance that was started again")
