"""What a user is told while a case waits."""

import queue

from conformance.core import waiting
from conformance.core.findings import require
from conformance.core.waiting import Deadline, attempts, eventually
from conformance.runner import progress
from conformance.runner.worker import pulse


def test_it_names_the_innermost_wait_that_has_lasted(monkeypatch):
    said = []
    with waiting.waiting(Deadline("terminate", 30)) as poll:
        poll.began -= 12
        with waiting.waiting(Deadline("call", 60), "Delete to return") as call:
            said.append(pulse.describe(20, "Get(a) -> a"))
            call.began -= 5
            said.append(pulse.describe(20, "Get(a) -> a"))
    said += [pulse.describe(20, "Get(a) -> a"), pulse.describe(20, None)]

    assert said == [
        "12s of 30s (timeouts.terminate), last step: Get(a) -> a",
        "5s of 60s (timeouts.call), for Delete to return",
        "20s so far, last step: Get(a) -> a",
        "20s so far, for the cluster and the implementation to start",
    ]


def test_a_poll_says_what_it_expects_and_leaves_no_wait_behind(monkeypatch):
    monkeypatch.setattr(waiting, "_NOTICEABLE_SECONDS", 0)
    said = []

    def probe():
        said.append(pulse.describe(0, ""))
        require(len(said) > 1, "it stays sold out", expected="Available=true", got="Available=false")

    eventually(Deadline("converge", 15), probe)
    assert any(True for _ in attempts(Deadline("converge", 15)))

    assert said[-1] == "0s of 15s (timeouts.converge), for Available=true (so far: Available=false)"
    assert waiting.current_wait() is None


def test_a_secret_is_removed_before_a_line_is_cut_short(monkeypatch):
    monkeypatch.setattr(pulse, "_BEAT_SECONDS", 0.001)
    secret = "s3cr3t" * 60
    told = queue.Queue()

    with pulse.pulse(lambda: f"Get()\n-> {secret}", lambda text: text.replace(secret, "[redacted]"), told.put):
        assert told.get(timeout=30).endswith("last step: Get() -> [redacted]")


def test_a_log_gets_a_line_after_half_a_minute_and_then_each_minute(monkeypatch, capsys):
    display = progress.Display()
    for now in range(160):
        monkeypatch.setattr(progress.time, "monotonic", lambda now=now: now)
        display.running("a.b", f"{now}s so far", 0, 1)
    display.stop()

    assert capsys.readouterr().out.splitlines() == [f"waiting  a.b  {each}s so far" for each in (30, 90, 150)]
