"""Why a pod does not run: a provider that lacks something must not be taken for one that launches wrongly."""

import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from conformance.core.findings import Breach
from conformance.core.trace import Trace
from conformance.core.waiting import Deadline
from conformance.suites.karpenter.lifecycle.progress import NothingFits, placed
from conformance.suites.karpenter.lifecycle.scene import Life
from conformance.suites.karpenter.lifecycle.story import Story
from fakecloud.nodes.fleet import Member

EARLIER, NOW = "2026-01-01T00:00:00Z", "2026-01-01T00:00:09Z"
POD = {"metadata": {"name": "pod", "creationTimestamp": NOW}, "spec": {}}
REFUSAL = "did not tolerate taint (taint=other); no second zone"


def ending(made, *, occupied, pod=POD):
    """The story has one initialized node, and core has said that it finds nothing for the pod."""
    done = [{"type": step, "status": "True"} for step in ("Registered", "Initialized")]
    claim = {"metadata": {"name": "a", "creationTimestamp": made}, "status": {"providerID": "a", "conditions": done}}
    others = [{"metadata": {}, "spec": {"nodeName": "a"}}] if occupied else []
    scene = SimpleNamespace(
        lives=lambda _: [Life(claim, 0)],
        machine=lambda _: Member({"providerID": "a"}, 0),
        node=lambda _: {"metadata": {"name": "a"}},
        fleet=SimpleNamespace(pods=SimpleNamespace(all=lambda: others)),
        warning=lambda *_: REFUSAL,
    )
    with pytest.raises(Breach) as raised:
        placed(scene, "story", pod)
    return raised.value


@pytest.mark.parametrize(("made", "occupied"), [(EARLIER, False), (EARLIER, True), (NOW, True)])
def test_a_node_that_was_launched_for_another_pod_says_nothing_about_this_one(made, occupied):
    breach = ending(made, occupied=occupied)

    assert (type(breach), breach.got) == (NothingFits, "no second zone")


def test_a_node_that_was_launched_for_it_and_stays_empty_is_a_breach():
    breach = ending(NOW, occupied=False)

    assert type(breach) is Breach
    assert "does not get onto the Node that was launched for it" in breach.message


def test_a_pod_that_is_bound_and_has_not_started_did_get_a_claim():
    breach = ending(NOW, occupied=True, pod=POD | {"spec": {"nodeName": "a"}})

    assert (type(breach), breach.message) == (Breach, "the pod is bound to a, but has not started")


@pytest.mark.parametrize("moving", [True, False])
def test_a_story_that_is_still_moving_at_its_deadline_may_have_been_slowed_by_the_others(tmp_path, moving):
    world = MagicMock(**{"last_error.return_value": "", "scene.stalled_by_others.return_value": False})
    world.implementation.log = tmp_path / "log"
    world.implementation.log.touch()
    story = Story(world, MagicMock(), Trace())

    def probe():
        raise Breach(f"step {time.monotonic()}" if moving else "stuck")

    with pytest.raises(Breach):
        story.eventually(Deadline("", 0.3), probe)

    assert story.was_held_up is moving
