"""The log of one check."""

import time
from types import SimpleNamespace

from conformance.core.rule import Case
from conformance.core.text import Scrubber
from conformance.core.trace import Trace
from conformance.runner.worker.logs import Logs


def test_a_story_that_was_played_earlier_is_timed_from_its_own_start_and_has_its_output(tmp_path):
    (log := tmp_path / "log").write_text("from an earlier check\n")
    kept = {}
    logs = Logs(kept.__setitem__, Scrubber())
    world = SimpleNamespace(
        implementation=SimpleNamespace(log=log), testbed=SimpleNamespace(gateway=SimpleNamespace(calls=lambda _: []))
    )
    logs.mark(world)
    story = Trace()
    story.add("suite", "makes a pod", at=story.began + 1.5)
    log.write_text("from an earlier check\nduring the story\n")
    reporting = Trace()
    reporting.began += 30
    reporting.take_in(story, time.monotonic())
    world.check = SimpleNamespace(trace=reporting)
    logs.mark(world)

    text = kept[logs.save_case(Case("s.a.b", "", ()), world, reporting.events())]

    assert "\n  1.50s  suite     makes a pod\n" in text
    assert text.endswith("== output\nduring the story\n\n")
