"""kwok on Karpenter v0.36.2, whose glue no example compiles, still gives the findings that we publish for it."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.command import ROOT, run

# It needs a client-go of its own, which takes over two CPU-minutes to compile.
pytestmark = [pytest.mark.real, pytest.mark.thorough]

RELEASE = "karpenter-kwok-v0.36.2"
BY_CHANCE = "karpenter.create.honours-requirements/excluded-zone"
"""This kwok picks a zone at random, and so does not fail that case every time."""


def cases(report, outcome):
    found = {case["id"] for result in report["results"] for case in result["cases"] if case["outcome"] == outcome}
    return found - {BY_CHANCE}


def test_the_same_cases_fail_and_pass(tmp_path, go, binaries):
    published = json.loads((ROOT / "reports/karpenter/karpenter-kwok/v0.36.2.json").read_text())
    folder = Path(__file__).with_name("older") / RELEASE

    done = replace(run(folder, "run", "--skip", BY_CHANCE, "--out", tmp_path, timeout=1800), out=tmp_path)

    assert done.code == 0, done.output
    assert cases(done.report, "failed") == cases(published, "failed"), done.output
    assert cases(done.report, "passed") == cases(published, "passed"), done.output
    assert done.report["groups"]["karpenter.lifecycle"] == "not-applicable", done.output
