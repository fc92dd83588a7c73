"""Our own proof that a pass means something: every rule fails on each fault of its own, in each way it is checked."""

import json
import tomllib
from functools import cache
from pathlib import Path

import pytest

from conformance.core.exploration import Effort
from conformance.core.outcome import Outcome
from conformance.suites import catalogue


def rules_of(suite):
    """The rule about RBAC is proved in test_permissions.py, on another kind of cluster. Real faults are in real/."""
    return [rule for rule in catalogue.rules(suite) if not (rule.real_faults or rule.id.endswith(".api.permitted"))]


def each_rule_of(suite):
    """`make test` shows each rule failing once. The `whole` proof takes three times as long, and is a journey."""
    rules = rules_of(suite)
    slow = [pytest.mark.journey, pytest.mark.thorough]
    once = [pytest.param(rule, False, id=rule.id) for rule in rules]
    whole = [pytest.param(rule, True, id=f"{rule.id}-whole", marks=slow) for rule in rules if has_more(rule)]
    return pytest.mark.parametrize(("rule", "whole"), [*once, *whole])


def has_more(rule):
    return len(rule.faults) > 1 or len(rule.cases) > 1


def effort_against_a_fault(rule):
    """A sweep's default share is a sample, so it may miss."""
    return Effort(seconds=300) if ".sweep." in rule.id else None


def require_the_rest_works(result, fault):
    assert result.outcome is Outcome.PASSED, f"{fault} breaks everything: {result}"


@cache
def messages_of(suite):
    """By rule and fault: words that the failure's message must have, or a list of them where the cases differ."""
    found = {}
    for file in (Path(__file__).parent / suite).glob("messages*.toml"):
        for rule, messages in tomllib.loads(file.read_text()).items():
            found.setdefault(rule, {}).update(messages)
    return found


def says_what_is_wrong(rule, fault, result):
    wanted = messages_of(rule.suite).get(rule.id, {}).get(fault, [])
    return any(words and words in result.message for words in ([wanted] if isinstance(wanted, str) else wanted))


def caught(result, fault, *, crashes=False):
    """Whether the case failed. If so, it must be by the rule's own assertion, unless the fault is a crash."""
    assert result.outcome is not Outcome.ERROR, f"{fault}: {result}"
    if result.outcome is not Outcome.FAILED:
        return False
    assert bool(result.detail) == crashes, f"{fault} must fail the rule's own assertion: {result}"
    assert crashes or all([result.message, result.expected, result.got, result.trace]), f"it does not explain: {result}"
    return True


def prove(rule, play, *, whole=True, every_case=False, crashing=()):
    """`play(fault, cases)` yields the results of those cases against that fault.

    Each failure costs a wait and a restart. So unless `every_case` is set, a fault meets the cases that have already
    been failed only if it fails no other, and then only up to its first failure.
    Unless the proof is `whole`, it ends at the first failure of all.
    """
    assert rule.faults, "every rule needs a fault that it catches"
    uncaught = {case.id for case in rule.cases}
    unexpected = []

    def failures(fault, cases):
        for result in play(fault, cases) if cases else ():
            if caught(result, fault, crashes=fault in crashing):
                if not says_what_is_wrong(rule, fault, result):
                    unexpected.append(f"{fault} = {json.dumps(result.message)}")
                yield result.id

    if not whole:
        first = rule.faults[0]
        assert any(any(failures(first, [case])) for case in rule.cases), f"{first} went unnoticed"
        uncaught.clear()
    for fault in rule.faults if whole else ():
        first = [case for case in rule.cases if every_case or case.id in uncaught]
        others = [case for case in rule.cases if case not in first]
        failed = set(failures(fault, first))
        assert failed or any(failures(fault, others)), f"{fault} went unnoticed"
        uncaught -= failed

    assert not uncaught, "a case that no fault fails proves nothing"
    assert not unexpected, "\n".join(["messages.toml does not have these:", f'["{rule.id}"]', *unexpected])
