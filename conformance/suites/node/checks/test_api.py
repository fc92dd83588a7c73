"""What the API server refuses it. Every other check is watched for the same."""

from conformance.suites.node import features
from conformance.suites.node.nodes import Nodes
from conformance.suites.node.world import NodeWorld
from conformance.world.api import rules


@rules.valid_writes("node")(needs=[features.AGENT], faults=["label-value-has-a-space"])
def test_its_writes_are_valid(world: NodeWorld, nodes: Nodes) -> None:
    """The API server refuses none of the node agent's writes as invalid, including its registration.

    A dry run, a write that loses a race, and a write that is corrected at once do not count.
    """
    with rules.judging_writes(world):
        nodes.given_ready()


@rules.permitted("node")(needs=[features.AGENT], faults=["agent-lacks-a-permission"])
def test_its_calls_are_permitted(world: NodeWorld, nodes: Nodes) -> None:
    """The roles in node.rbac permit every call to the API server that the node agent needs.

    The calls that count are its writes, its informers' calls, and any read whose refusal makes it fail.
    """
    with rules.judging_permissions(world):
        nodes.given_ready()
