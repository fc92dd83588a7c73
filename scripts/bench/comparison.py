"""What the soak keeps of each run, and where runs differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from conformance.core.text import count, some

Outcomes = Mapping[str, str]
"""By case. One that was not run has its reason too."""

ABSENT = "absent"


@dataclass(frozen=True)
class Result:
    outcomes: Outcomes
    trouble: str
    """Why the run is no good whatever the others say: twenty runs that break alike do not make a soak."""
    commit: str = ""
    date: str = ""


def outcomes_of(cases: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    return {case["id"]: case["outcome"] + (f" ({case['reason']})" if case["reason"] else "") for case in cases}


def trouble_of(code: int, report: Mapping[str, Any], outcomes: Outcomes) -> str:
    if not outcomes:
        return f"it exited with code {code} and reported no case"
    if report["problems"]:
        return str(report["problems"][0]["message"])
    # The command exits with 2 if nothing passed or failed, as a rule that does not apply does when it is alone.
    idle = set(outcomes.values()) <= {"not-applicable", "not-run (needs)"}
    return "" if code == 0 or (code == 2 and idle) else f"it exited with code {code}"


def differences(runs: Mapping[str, Outcomes]) -> list[str]:
    """A line for each case on which the runs do not all agree."""
    lines = []
    for case in sorted({case for outcomes in runs.values() for case in outcomes}):
        names: dict[str, list[str]] = {}
        for name, outcomes in runs.items():
            names.setdefault(outcomes.get(case, ABSENT), []).append(name)
        if len(names) > 1:
            sides = sorted(names.items(), key=lambda side: len(side[1]))
            told = (f"{outcome} in {count(len(each), 'run')} ({some(each, 3)})" for outcome, each in sides)
            lines.append(f"{case}: {'; '.join(told)}")
    return lines


def of_rule(rule: str, outcomes: Outcomes) -> Outcomes:
    return {case: outcome for case, outcome in outcomes.items() if case.partition("/")[0] == rule}
