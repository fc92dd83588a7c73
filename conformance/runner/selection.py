"""Patterns: a rule id, ID/case, a dotted prefix or a glob. One that matches nothing is an error."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from conformance.core.errors import SetupError, did_you_mean
from conformance.core.rule import Case, Rule


def matches(pattern: str, case: Case) -> bool:
    return any(
        fnmatchcase(name, glob) for name in (case.rule, case.id) for glob in (pattern, f"{pattern.rstrip('.')}.*")
    )


def select(rules: Sequence[Rule], patterns: Sequence[str]) -> list[Case]:
    cases = [case for rule in rules for case in rule.cases]
    for pattern in patterns:
        if not any(matches(pattern, case) for case in cases):
            raise SetupError(f"no rule matches {pattern!r}", hint=suggestion(pattern, rules))
    return [case for case in cases if not patterns or any(matches(pattern, case) for pattern in patterns)]


def suggestion(name: str, rules: Sequence[Rule]) -> str:
    prefixes = {".".join(rule.id.split(".")[:parts]) for rule in rules for parts in (1, 2, 3)}
    names = sorted(prefixes | {case.id for rule in rules for case in rule.cases})
    endings = [each for each in names if each.endswith(f".{name}")]
    nearest = f"Did you mean {' or '.join(endings)}? " if endings else did_you_mean(name, names)
    return f"{nearest}`provider-conformance rules` lists them."
