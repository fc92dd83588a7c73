"""A rule that ran only some of its trials is never shown as a plain pass."""

import json

import pytest

from conformance.core.judging.scope import Scope
from conformance.core.outcome import Coverage
from conformance.core.rule import MUST
from conformance.report.formats.annotations import annotations
from conformance.report.formats.badge import badge
from conformance.report.formats.html import html
from conformance.report.formats.junit import junit
from conformance.report.formats.markdown import markdown
from conformance.report.formats.matrix import matrix
from conformance.report.model import Report
from conformance.report.rule_lines import rule_lines
from conformance.report.text import plain
from tests.report.samples import make
from tests.support.results import make_rule, result

RULE = "s.group.rule"
FORMATS = {
    "line": (lambda report: plain(rule_lines(report.results[0])), f"sampled  {RULE}"),
    "junit": (junit, f"sampled: {RULE} ran"),
    "markdown": (markdown, f"only sampled `{RULE}`"),
    "html": (html, 'data-outcome="sampled"'),
    "matrix": (lambda report: matrix({"a": report}), "| MUST | sampled |"),
    "badge": (badge, "conformant (1 rule sampled)"),
    "annotations": (annotations, "conformant (1 rule sampled)"),
    "json": (Report.model_dump_json, '"sampled":true'),
}


def report_of(coverage):
    passed = result(MUST, "passed", coverage=coverage)
    scope = Scope.of([make_rule(RULE)], {RULE: passed.cases[0]})
    return make(passed).model_copy(update={"scopes": {"s": scope}})


@pytest.mark.parametrize(("render", "words"), FORMATS.values(), ids=FORMATS)
def test_each_format_says_so_and_only_then(render, words):
    for coverage in (Coverage(4, 235), Coverage(9, 10, unmet=1), Coverage(2, None, steps=20)):
        assert words in render(report_of(coverage))
    assert words not in render(report_of(Coverage(10, 10)))


def test_a_stored_report_without_the_field_shows_its_samples_too():
    stored = json.loads(report_of(Coverage(4, 235)).model_dump_json())
    del stored["results"][0]["sampled"]

    assert Report.model_validate(stored).results[0].sampled


def test_a_failure_is_no_sample():
    assert not result(MUST, "failed", coverage=Coverage(4, 235)).sampled
