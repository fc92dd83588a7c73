"""These checks need an implementation to check."""

import pytest

from conformance.core.rule import rule_of


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    checks = (item for item in items if rule_of(getattr(item, "function", None)))
    if not config.getoption("conformance_target", None) and any(checks):
        raise pytest.UsageError("the conformance checks need a target file: add --conformance-target conformance.toml")
