"""The target file of the references, which are reached as anyone's implementation is."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from conformance import __version__
from conformance.core.errors import SetupError, did_you_mean
from conformance.core.selection import matches, select
from conformance.suites import catalogue
from fakecloud.data import fixture
from fakecloud.host.capacity import cores

_CASES_FOR_TWO = 60
"""With fewer cases, a second cluster costs about as much time as it saves."""


def demo_target(
    fault: str | None = None, versions: Mapping[str, str | None] | None = None, patterns: Sequence[str] = ()
) -> dict[str, Any]:
    """`versions` has, by suite, the version or policy of the contract that its reference is to follow.

    The target has the suite that owns the fault, or else the suites that the patterns and versions need.
    """
    versions = versions or {}
    if fault is None:
        suites = [name for name in catalogue.NAMES if name in _named_by(patterns) or versions.get(name) is not None]
        timeouts = {}
    else:
        suites = [_owner(fault, patterns)]
        timeouts = catalogue.suite(suites[0]).fault_timeouts
    roles = {"rbac": str(fixture("rbac/references.yaml"))} if fault and fault.endswith("lacks-a-permission") else {}
    return {
        "implementation": {"name": f"reference with {fault}" if fault else "reference", "version": __version__},
        "cloud": {"tier": "aws"},
        # The references answer at once, so a fault need not keep the user waiting.
        "timeouts": {"converge": "2s", "terminate": "3s", **timeouts},
        **{name: catalogue.suite(name).demo(fault, versions.get(name)) | roles for name in suites},
    }


def workers_for(suites: Collection[str], patterns: Sequence[str], *, shuffle: bool) -> int:
    """Returns at most two, for memory's sake. A shuffled run gets one, so that its seed fixes the whole order."""
    cases = select(catalogue.rules(*suites), patterns)
    return 2 if len(cases) >= _CASES_FOR_TWO and cores() > 1 and not shuffle else 1


def _named_by(patterns: Sequence[str]) -> Collection[str]:
    """Returns every suite, unless some pattern selects and each begins with a suite's name."""
    named = {pattern.removeprefix("!").partition(".")[0] for pattern in patterns if pattern != "!slow"}
    selects = any(not pattern.startswith("!") for pattern in patterns)
    return named if selects and named.issubset(catalogue.NAMES) else catalogue.NAMES


def _owner(fault: str, patterns: Sequence[str]) -> str:
    """Where two suites have a fault of that name, the patterns decide, or else karpenter."""
    rules = catalogue.rules(*_named_by(patterns))
    if not any(fault in rule.faults for rule in rules):
        rules = catalogue.rules()
    if not (owners := [rule.suite for rule in rules if fault in rule.faults]):
        nearest = did_you_mean(fault, {name for rule in rules for name in rule.faults})
        hint = f"{nearest}`provider-conformance explain ID` names a rule's faults."
        raise SetupError(f"there is no fault called {fault!r}", hint=hint)
    if all(rule.real_faults for rule in rules if fault in rule.faults):
        hint = "`make real` tries it, in a checkout of provider-conformance."
        raise SetupError(f"the fault {fault} wraps a real provider, and the demo needs no Go", hint=hint)
    selected = {rule.suite for rule in rules for case in rule.cases if any(matches(each, case) for each in patterns)}
    return min(owners, key=lambda suite: (suite not in selected, suite != "karpenter"))
