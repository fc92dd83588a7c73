"""Which reference `demo --fault` breaks, and how many workers a demo gets."""

import pytest

from conformance.runner import demo
from conformance.runner.demo import demo_target
from conformance.suites import catalogue


def suites_in(target):
    return [name for name in target if name in catalogue.suites()]


def test_the_command_that_explain_prints_breaks_the_rules_own_reference():
    pairs = {
        (rule.suite, fault): rule.id for rule in catalogue.rules() if not rule.real_faults for fault in rule.faults
    }

    found = {pair: suites_in(demo_target(pair[1], patterns=[rule])) for pair, rule in pairs.items()}

    assert found == {pair: [pair[0]] for pair in pairs}


def test_with_no_pattern_a_shared_name_means_karpenters_fault():
    for fault in ("first-page-only", "no-pod-capacity"):
        assert suites_in(demo_target(fault)) == ["karpenter"]


@pytest.mark.parametrize(
    ("patterns", "cores", "shuffle", "workers"),
    [
        ([], 2, False, 2),
        (["ccm"], 64, False, 2),
        ([], 1, False, 1),
        ([], 2, True, 1),
        (["karpenter.create"], 2, False, 1),
    ],
)
def test_only_a_long_demo_in_order_gets_a_second_worker(monkeypatch, patterns, cores, shuffle, workers):
    monkeypatch.setattr(demo, "cores", lambda: cores)

    assert demo.workers_for(demo_target(), patterns, shuffle=shuffle) == workers
