"""Every rule fails on each fault of its own, and in each of its cases on at least one."""

import pytest

from conformance.core.outcome import Outcome
from conformance.core.release import Release
from conformance.runner import catalogue
from conformance.suites.dra.registration import DUTIES

RULES = [rule for rule in catalogue.rules() if rule.suite == "dra"]
SIMPLEST = "dra.prepare.succeeds"
# These keep every pod from starting, so the simplest rule cannot pass beside them.
FATAL_RULES = {*DUTIES, SIMPLEST, "dra.register.name", "dra.register.versions-served"}
FATAL_FAULTS = {"prepare-is-unimplemented", "keyed-by-name"}
PANICS = {"panics-on-an-empty-name", "panics-without-allocation"}
# Only where the fault runs into the deadline, so that a busy machine fails nothing else.
SECONDS = {
    "hidden-socket": {"start": 1},
    "socket-beside-the-registry": {"start": 1},
    "slow-get-info": {"info": 0.2},
    "second-notice-blocks": {"notify": 0.5},
    "prepare-hangs": {"call": 0.3},
    "lock-never-freed": {"call": 1},
    "publishes-once": {"republish": 0.5},
    "republishes-one-slice": {"republish": 1},
}


def failures(fault, rule, cases, request):
    """Lazily, since each failure costs a restart."""
    stack = None
    for case in cases:
        wanted = request.getfixturevalue("new" if Release(1, 34) in case.applies else "old")
        if wanted is not stack:
            stack = wanted
            stack.use_fault(fault, seconds=SECONDS.get(fault))
            if rule.id not in FATAL_RULES and fault not in FATAL_FAULTS:
                simplest = stack.one(f"{SIMPLEST}/{stack.api}")
                assert simplest.outcome is Outcome.PASSED, f"{fault} breaks everything: {simplest}"
        result = stack.one(case.id)
        assert result.outcome is not Outcome.ERROR, f"{fault}: {result}"
        if result.outcome is Outcome.FAILED:
            assert bool(result.detail) == (fault in PANICS), f"{fault} must fail the rule's own assertion: {result}"
            assert result.detail or all([result.message, result.expected, result.got, result.trace]), result
            yield case


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_the_rule_fails_on_its_faults(rule, request):
    assert rule.faults, "every rule needs a fault that it catches"
    uncaught = list(rule.cases)

    for fault in rule.faults:
        caught = list(failures(fault, rule, uncaught, request))
        uncaught = [case for case in uncaught if case not in caught]
        assert caught or next(failures(fault, rule, rule.cases, request), None), f"{fault} went unnoticed"

    assert not uncaught, "a case that no fault fails proves nothing"
