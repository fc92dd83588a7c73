"""What the lifecycle rules depend on, besides what the other rules do."""

from conformance.core.conditions import Feature
from conformance.core.findings import Needs
from conformance.core.rule import Control
from conformance.suites.karpenter.client import CLOUD_COMMAND
from conformance.suites.karpenter.target import KarpenterTable
from conformance.target.target import Target

LIFECYCLE = Feature(
    "karpenter.lifecycle",
    "the provider's release binary can be run, with core's controllers",
    "Give karpenter.main, or name the release as karpenter.binary or karpenter.image.",
    declared=lambda target: True if target.table(KarpenterTable).has_release else None,
)


def _found_in_a_story(name: str, meaning: str) -> Feature:
    key = f"karpenter.{name}"
    return Feature(key, meaning, probe=lambda world: key not in world.not_offered, waivable=False, alternative=True)


def _offered(name: str, what: str) -> Feature:
    """Core tells us, from GetInstanceTypes, when a pod asks for it."""
    return _found_in_a_story(name, f"the provider offers {what}")


SECOND_ZONE = _offered("second-zone", "a second zone")
SECOND_ARCHITECTURE = _offered("second-architecture", "a second architecture")
SECOND_CAPACITY_TYPE = _offered("second-capacity-type", "a second capacity type")
SECOND_TYPE = _offered("second-type", "a second instance type")
KUBELET_LABELS = _found_in_a_story("kubelet-labels", "the cloud control reads the kubelet's labels from the user data")


def require_a_safe_place(target: Target) -> None:
    """Core launches as often as it sees fit, and its controllers act on the whole cluster."""
    if target.cluster.backend != "embedded":
        raise Needs(why="it runs only on the embedded cluster, where no other Node or controller is")
    if target.cloud.in_process:
        raise Needs(CLOUD_COMMAND.name)
    if not (target.cloud.built_in or target.cloud.bridged):
        raise Needs(Control.INSTANCES)
    if why := target.cloud_outlives_run:
        raise Needs(why=f"it runs only on a fake cloud that we start, and {why}")
