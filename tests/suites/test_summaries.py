"""JUnit and `explain` show a rule's summary alone, so it cannot lean on the rule before it."""

import re

import pytest

from conformance.suites import catalogue

LEANS = re.compile(r"(So|Likewise|Nor|Also|And|But|The same|It|Its|They|Their|This|That|These|Those|Such)\b")
SECOND_SENTENCE = re.compile(r"[.?!] [A-Z]")


def problem_of(summary):
    if LEANS.match(summary):
        return "it leans on something before it"
    if SECOND_SENTENCE.search(summary) or not summary.endswith("."):
        return "it is not one sentence"
    return ""


def test_each_summary_is_one_sentence_that_stands_alone():
    assert {rule.id: problem for rule in catalogue.rules() if (problem := problem_of(rule.summary))} == {}


@pytest.mark.parametrize(
    "summary",
    [
        "So does a Node with no provider ID.",
        "Likewise, List omits it.",
        "It returns nil.",
        "Get finds the instance. List does too.",
        "",
    ],
)
def test_a_summary_that_cannot_stand_alone_is_caught(summary):
    assert problem_of(summary)
