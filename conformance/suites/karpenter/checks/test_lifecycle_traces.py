"""What a provider leaves in the cloud and the API server. Nothing says whose story that is, so these run alone."""

import time
from collections import Counter

from conformance.cloud.network import Part
from conformance.core.findings import Needs, given, require
from conformance.core.rule import SHOULD, Control
from conformance.core.text import some
from conformance.suites.karpenter import sources
from conformance.suites.karpenter.lifecycle.rules import lifecycle_rule
from conformance.suites.karpenter.lifecycle.story import Story
from conformance.world import cloud_features

_QUIET_SECONDS = 11
"""This is longer than the loops in which core polls."""


@lifecycle_rule(
    "quiet",
    level=SHOULD,
    source=sources.CLAIM_WATCH,
    matters="Each write wakes core's controllers or spends the cloud's rate limit, for every node, all day.",
    fix="Compare before you write, and keep times and the order of maps out of what you compare.",
    faults=["writes-in-a-loop"],
)
def test_nothing_is_written_at_rest(story: Story) -> None:
    """Soon after a node has joined, the provider stops writing to the cloud and to the API server.

    It must be silent for 11 seconds on end. Events and Leases do not count.
    """
    story.given_a_node()
    audit = story.world.testbed.audit
    assert audit
    mark, began = audit.mark(), time.monotonic()

    def is_quiet() -> None:
        calls = [call for call in story.world.testbed.gateway.calls(began) if call.writes]
        writes = [(call.at, call.name) for call in calls] + [(call.at, str(call)) for call in audit.writes(mark)]
        silence = time.monotonic() - max((at for at, _ in writes), default=began)
        made = [f"{name}, {times} times" for name, times in Counter(name for _, name in writes).most_common()]
        message = "the provider goes on writing, though nothing changes"
        require(silence >= _QUIET_SECONDS, message, expected=f"{_QUIET_SECONDS}s of silence", got=some(made, 3, "\n"))

    story.eventually(story.deadlines.converge.plus(_QUIET_SECONDS), is_quiet)


@lifecycle_rule(
    "nothing-left",
    level=SHOULD,
    source=sources.NODE_CLASS_CLEAN_UP,
    matters="Disks, addresses and templates that nothing needs pile up, cost money and use up quotas.",
    fix="Delete with a machine what was made for it, and in the NodeClass's finalizer what was made for that.",
    when=[cloud_features.API],
    needs=[Control.RESOURCES],
    faults=["leaves-a-disk"],
)
def test_the_cloud_ends_as_it_began(story: Story, other_story: Story) -> None:
    """When a NodePool and its NodeClass have been deleted, the cloud holds nothing that was made for them.

    Another NodePool has a node first, so that what is made once for the whole cluster may stay.
    """
    other_story.given_a_node()
    before = set(story.cloud.ask(list[Part], Control.RESOURCES))
    story.own_node_class()
    placed = story.given_a_node()
    if set(story.cloud.ask(list[Part], Control.RESOURCES)) <= before:
        raise Needs(why="the cloud control's Resources shows nothing new after a launch, so it could show no leak")

    story.delete(story.pool)
    with given("its claim to go", rule="karpenter.lifecycle.deletion"):
        story.eventually(story.deadlines.terminate, lambda: story.require_ended(placed))
    story.delete(story.node_class)
    with given("the NodeClass to go", rule="karpenter.lifecycle.node-class-waits"):
        story.eventually(story.deadlines.terminate, story.require_class_gone)

    def is_as_before() -> None:
        left = [each for each in story.cloud.ask(list[Part], Control.RESOURCES) if each not in before]
        message = f"the cloud still has what was made for them: {some(sorted({each.kind for each in left}))}"
        require(not left, message, expected="the cloud as it was", got=some(map(str, left), 5, "\n"))

    story.eventually(story.deadlines.terminate, is_as_before)
