"""The ways in which a node is meant to go."""

from conformance.core.findings import given, require
from conformance.core.rule import MUST, SHOULD, Control
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.lifecycle.company import side_by_side
from conformance.suites.karpenter.lifecycle.progress import Hopeless
from conformance.suites.karpenter.lifecycle.rules import lifecycle_rule
from conformance.suites.karpenter.lifecycle.story import DISRUPTION_SECONDS, Story

DELETION = "karpenter.lifecycle.deletion"
_MOST_REPLACEMENTS = 2
_WAITS_SECONDS = 4


@lifecycle_rule(
    "deletion",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="The Node and its claim hang in Terminating, or the machine is paid for after both have gone.",
    fix="Have Delete end the machine, and return NodeClaimNotFoundError once it has gone. Remove any finalizer of "
    "your own.",
    cases=["node", "claim", "pool"],
    faults=["never-says-gone"],
)
@side_by_side
def test_deleting_ends_the_machine(story: Story, case: str) -> None:
    """Deleting a Node, its NodeClaim or its NodePool terminates the machine, and both the Node and the NodeClaim go."""
    placed = story.given_a_node()

    story.delete({"node": placed.node, "claim": placed.claim, "pool": story.pool}[case])

    story.eventually(story.deadlines.terminate, lambda: story.require_ended(placed))


@lifecycle_rule(
    "consolidation",
    level=MUST,
    source=sources.EMPTINESS,
    matters="A node with nothing on it is paid for until someone notices.",
    fix="Return the instance type, zone and capacity type as labels from Create, and keep that type in "
    "GetInstanceTypes. Have Delete end the machine.",
    faults=["forbids-disruption"],
)
@side_by_side
def test_an_empty_node_is_consolidated(story: Story, case: str) -> None:
    """Once its last pod has gone, a node is consolidated: its NodeClaim, its Node and its machine all go."""
    placed = story.given_a_node()

    story.remove_pods()
    story.api.patch(story.pool, {"spec": {"disruption": {"consolidateAfter": "0s"}}})

    story.eventually(story.deadlines.terminate.plus(DISRUPTION_SECONDS), lambda: story.require_ended(placed))


@lifecycle_rule(
    "drift-replaces",
    level=SHOULD,
    source=sources.DRIFT_REPLACEMENT,
    matters="Nodes keep an old image or old settings, or are replaced again and again.",
    fix="Have IsDrifted notice the change, and Create launch from the NodeClass as it is now.",
    needs=[features.DRIFT_PATCH],
    faults=["never-drifts"],
)
@side_by_side
def test_a_changed_node_class_replaces_its_nodes(story: Story, case: str) -> None:
    """After drift_patch changes a NodeClass, its Node is replaced by one that has not drifted, and the pod moves to the
    new Node.
    """
    story.own_node_class()
    old = story.given_a_node()

    story.change_node_class(story.world.node_class.drifts[0])

    def has_drifted() -> None:
        story.nudge()
        message = f"{old.life.name} is not marked as drifted"
        require(old.life.drift or old.life.leaving, message, expected="Drifted=True", got="no such condition")

    def settles() -> None:
        story.nudge()
        if len(drifted := [each for each in story.scene.lives(story.name)[1:] if each.drift]) >= _MOST_REPLACEMENTS:
            raise Hopeless("each replacement drifts too", expected="a node that stays", got=drifted[-1].drift)

    story.eventually(story.deadlines.ready, has_drifted)
    deadline = story.deadlines.ready.plus(story.deadlines.terminate.seconds + DISRUPTION_SECONDS)

    def is_replaced() -> None:
        settles()
        new = story.moved_from(old)
        story.require_ended(old)
        require(
            not new.life.drift, f"{new.life.name} has drifted too", expected="a node that stays", got=new.life.drift
        )

    story.eventually(deadline, is_replaced)


@lifecycle_rule(
    "node-class-waits",
    level=SHOULD,
    source=sources.CLAIMS_OF_A_CLASS,
    matters="Nodes run on with no NodeClass. They never drift, and the cloud resources that it stood for may be "
    "deleted under them.",
    fix="Put a finalizer on the NodeClass, and remove it once no NodeClaim refers to that.",
    faults=["class-goes-at-once"],
)
@side_by_side
def test_a_node_class_outlasts_its_claims(story: Story, case: str) -> None:
    """A NodeClass that is deleted stays for as long as a NodeClaim refers to it, and then goes."""
    story.own_node_class()
    placed = story.given_a_node()

    story.delete(story.node_class)

    def waits() -> None:
        stays = story.api.get(story.node_class) or not story.api.get(placed.claim)
        message = "the NodeClass has gone, while a NodeClaim refers to it"
        require(stays, message, expected="a finalizer that waits", got=f"{placed.life.name} is still there")

    story.throughout(_WAITS_SECONDS, waits)
    story.delete(story.pool)
    with given("its claim to go", rule=DELETION):
        story.eventually(story.deadlines.terminate, lambda: story.require_ended(placed))
    story.eventually(story.deadlines.terminate, story.require_class_gone)


@lifecycle_rule(
    "spares-other-clusters",
    level=SHOULD,
    source=sources.ORPHAN_SWEEP,
    matters="Deleting a NodeClass or a NodePool in one cluster ends the nodes of another in the same account.",
    fix="Select machines by the cluster's name or ID too, wherever you list them to delete them.",
    needs=[Control.LAUNCH],
    faults=["class-takes-all-with-it"],
)
@side_by_side
def test_another_clusters_machine_is_spared(story: Story, case: str) -> None:
    """Deleting a NodePool and its NodeClass terminates no machine of another cluster whose NodePool and NodeClass have
    the same names.
    """
    story.own_node_class()
    placed = story.given_a_node()
    twin = story.launch_foreign(placed)

    def is_spared() -> None:
        found = story.cloud.find(twin.provider_id)
        state = f"{twin.provider_id} is {found.state if found else 'gone'}"
        spared = found and found.state != "terminating"
        require(spared, "the provider has ended another cluster's machine", expected="that it runs on", got=state)

    story.delete(story.pool)
    with given("its own claim to go", rule=DELETION):
        story.eventually(story.deadlines.terminate, lambda: story.require_ended(placed))
    story.delete(story.node_class)  # The twin bears the claim's name, so it looked like ours until the claim had gone.
    with given("the NodeClass to go", rule="karpenter.lifecycle.node-class-waits"):
        story.eventually(story.deadlines.terminate, story.require_class_gone)
    story.throughout(_WAITS_SECONDS, is_spared)
