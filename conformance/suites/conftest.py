"""These checks need an implementation to check."""

import pytest

from conformance.core.rule import rule_of


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("target", None) and any(rule_of(getattr(item, "function", None)) for item in items):
        raise pytest.UsageError("the conformance checks need a target file: add --target conformance.toml")
