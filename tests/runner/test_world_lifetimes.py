"""When a worker starts and closes its worlds. These have no cluster behind them."""

from itertools import accumulate
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import tomlkit

from conformance.core.errors import Problem, SetupError
from conformance.core.findings import NotApplicable
from conformance.core.outcome import Subject
from conformance.report.model import Options
from conformance.runner.demo import demo_target
from conformance.runner.plan import Plan, Request
from conformance.runner.worker.worker import Worker
from conformance.suites import catalogue

BOTH = "ccm.instances.running-exists"
INTERFACE, BLACK_BOX = f"{BOTH}/interface", f"{BOTH}/black-box"
KARPENTER = "karpenter.meta.name"
NODE, SLOW_DRA, DRA = "node.ready", "dra.slice.republish", "dra.register.socket"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """`events` is what befell the worlds, by their folders. Those in `failing` raise."""
    events, failing = [], set()
    (target := tmp_path / "conformance.toml").write_text(tomlkit.dumps(demo_target()))
    catalogue.rules()

    class Hollow:
        def __init__(self, kind, suite, way, target, artifacts, scratch, scrubber, planned):
            self.scratch, self.subject, self.notices = scratch, Subject(cluster="embedded"), []
            self.testbed = self.world = None
            (scratch / "own.log").write_text("output")
            self.logs = lambda: [scratch / "own.log"]

        def befall(self, event):
            events.append(told := f"{event} {self.scratch.name}")
            if told in failing:
                raise SetupError(f"cannot {told}")

        def launch(self):
            if f"launch {self.scratch.name}" not in events:
                self.befall("launch")

        def start(self, turn=None):
            self.launch()
            self.befall("start")
            self.world = Mock(begin=Mock(side_effect=NotApplicable("it is hollow")))
            return self.world

        def close(self):
            self.notices.append(Problem(f"{self.scratch.name} left something"))
            self.befall("close")

    def worker_for(*patterns, **options):
        plan = Plan.of(Request(target, tmp_path / "out", Options(patterns=patterns, **options)))
        monkeypatch.setattr("conformance.runner.worker.worlds.WorldOwner", Hollow)
        worker = Worker(plan, dict.fromkeys(catalogue.suites()), tmp_path, "")

        def check(case_id):
            with pytest.raises((NotApplicable, SetupError)) as ending:
                worker.begin(plan.cases[case_id])
            return worker.conclude(plan.cases[case_id], ending.value)

        return worker, check

    return SimpleNamespace(events=events, failing=failing, worker_for=worker_for)


def test_a_suites_ways_start_side_by_side(run):
    _, check = run.worker_for(BOTH)

    check(INTERFACE)
    check(BLACK_BOX)

    assert run.events == ["launch ccm-interface", "launch ccm-black-box", "start ccm-interface", "start ccm-black-box"]


@pytest.mark.parametrize(("pattern", "workers"), [(INTERFACE, 1), (BOTH, 2)], ids=["deselected", "another-workers"])
def test_a_way_that_may_not_be_needed_is_not_started(run, pattern, workers):
    _, check = run.worker_for(pattern, workers=workers)

    check(INTERFACE)

    assert run.events == ["launch ccm-interface", "start ccm-interface"]


def test_a_way_that_cannot_start_ends_only_its_own_cases(run):
    run.failing.add("launch ccm-black-box")
    worker, check = run.worker_for(BOTH)

    assert check(INTERFACE).result.outcome == "not-applicable"
    assert check(BLACK_BOX).result.message == "cannot launch ccm-black-box"
    worker.close()
    assert "close ccm-black-box" in run.events


def test_the_next_world_starts_meanwhile_but_no_more_than_two_are_up(run):
    _, check = run.worker_for(BOTH, DRA, KARPENTER, NODE)

    for case_id in (INTERFACE, BLACK_BOX, DRA, KARPENTER, NODE):
        check(case_id)

    assert [each for each in run.events if not each.startswith("start")] == [
        *("launch ccm-interface", "launch ccm-black-box", "close ccm-interface", "close ccm-black-box"),
        *("launch dra", "launch karpenter", "close dra", "launch node", "close karpenter"),
    ]


def test_a_finished_suite_is_closed_before_the_next_starts_and_nothing_of_it_is_lost(run, tmp_path):
    _, check = run.worker_for(DRA, NODE)

    check(DRA)
    observation = check(NODE)

    assert run.events == ["launch dra", "launch node", "start dra", "close dra", "start node"]
    assert [each.message for each in observation.notices] == ["dra left something"]
    assert (tmp_path / "out/logs/dra/own.log").read_text() == "output"


def test_a_way_with_a_case_to_come_stays_up(run):
    worker, check = run.worker_for(BOTH, "ccm.instances.new-exists")

    for case_id in worker.plan.cases:
        check(case_id)

    assert [each.partition("/")[2] for each in worker.plan.cases] == ["interface", "black-box"] * 2
    assert [each for each in run.events if each.startswith("close")] == []


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_run_starts_each_world_once_and_has_no_more_than_two_up(run, seed, workers):
    patterns = ("karpenter.meta", "ccm.instances", "dra.register", "node.label")
    worker, check = run.worker_for(*patterns, shuffle=True, seed=seed, workers=workers)

    for case_id in worker.plan.cases:
        check(case_id)

    deeds = [each.split()[0] for each in run.events]
    assert deeds.count("launch") == 5
    assert max(accumulate((deed == "launch") - (deed == "close") for deed in deeds)) <= 2


def test_a_slow_rule_is_the_last_of_its_suite(run):
    worker, _ = run.worker_for(SLOW_DRA, "dra.sequence", NODE)

    assert list(worker.plan.cases)[-2:] == [SLOW_DRA, NODE]


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_rule_is_last_even_when_shuffled(run, seed):
    worker, _ = run.worker_for("dra.slice", shuffle=True, seed=seed)

    assert list(worker.plan.cases)[-1] == SLOW_DRA


def test_a_worker_takes_one_way_after_the_other_and_holds_one_world(run):
    worker, check = run.worker_for(BOTH, "ccm.instances.new-exists", workers=2)

    for case_id in worker.plan.cases:
        check(case_id)

    assert [each.partition("/")[2] for each in worker.plan.cases] == ["interface"] * 2 + ["black-box"] * 2
    assert run.events[2:] == ["close ccm-interface", "launch ccm-black-box", "start ccm-black-box"]


def test_a_world_that_fails_to_close_is_a_problem_of_the_run_and_not_of_the_next_case(run):
    run.failing.add("close dra")
    _, check = run.worker_for(DRA, NODE)

    check(DRA)
    observation = check(NODE)

    assert observation.result.outcome == "not-applicable"
    assert [each.message for each in observation.problems] == ["cannot close dra"]


def test_a_notice_is_told_even_if_the_next_case_is_interrupted(run):
    worker, check = run.worker_for(DRA, NODE)
    check(DRA)

    with pytest.raises(NotApplicable):
        worker.begin(worker.plan.cases[NODE])
    worker.close()

    assert "dra left something" in [each.message for each in worker.last_notices]


def test_a_worker_that_goes_back_to_a_closed_suite_gets_a_new_world(run):
    _, check = run.worker_for(DRA, NODE, workers=2)

    for case_id in (DRA, NODE, DRA):
        check(case_id)

    assert run.events[-3:] == ["close node", "launch dra-2", "start dra-2"]
