"""The target file of the references, which are reached as anyone's implementation is."""

from collections.abc import Mapping
from typing import Any

from conformance import __version__
from conformance.core.errors import SetupError, did_you_mean
from conformance.runner import catalogue


def demo_target(fault: str | None = None, versions: Mapping[str, str | None] | None = None) -> dict[str, Any]:
    """`versions` has, by suite, the version or policy of the contract that its reference is to follow.

    With a fault, only the suite that has it is there.
    """
    owners = {name: rule.suite for rule in catalogue.rules() for name in rule.faults}
    if fault is not None and fault not in owners:
        hint = f"{did_you_mean(fault, owners)}`provider-conformance explain ID` names a rule's faults."
        raise SetupError(f"there is no fault called {fault!r}", hint=hint)
    suites = {name: suite for name, suite in catalogue.suites().items() if not fault or owners[fault] == name}
    return {
        "implementation": {"name": f"reference with {fault}" if fault else "reference", "version": __version__},
        "cloud": {"tier": "aws"},
        # The references answer at once, so a fault need not keep the user waiting.
        "timeouts": {"converge": "2s", "terminate": "3s", **(suites[owners[fault]].fault_timeouts if fault else {})},
        **{name: suite.demo(fault, (versions or {}).get(name)) for name, suite in suites.items()},
    }
