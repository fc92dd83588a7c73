"""Each example still gives the report that we publish for it."""

import json
from dataclasses import replace

import pytest

from scripts.published import place_of, publish
from tests.real.examples import EXAMPLES, IN_CI
from tests.support.command import ROOT, run

pytestmark = pytest.mark.real


def findings(report):
    """What a run decides, without the times, ids and checksums that differ between runs."""
    return {
        "implementation": report["implementation"],
        "verdicts": report["verdicts"],
        "gate": report["gate"],
        "contracts": [subject["contract"] for subject in report["suites"].values()],
        "rules": {result["id"]: (result["level"], result["outcome"]) for result in report["results"]},
    } | {case["id"]: (case["outcome"], case["reason"]) for result in report["results"] for case in result["cases"]}


def case(folder):
    marks = [] if folder in IN_CI else [pytest.mark.thorough]
    return pytest.param(folder.name, marks=[pytest.mark.xdist_group(folder.name), *marks])


@pytest.mark.parametrize("example", [case(folder) for folder in EXAMPLES])
def test_the_report_is_current(example, tmp_path, go, binaries, pytestconfig):
    done = run(ROOT, "run", "-c", f"examples/{example}/conformance.toml", "-n", 2, "--out", tmp_path, timeout=3600)

    assert done.code == 0, done.output
    if pytestconfig.getoption("--rewrite-reports"):
        publish(tmp_path / "report.json")
    published = place_of(tmp_path / "report.json")
    assert findings(replace(done, out=tmp_path).report) == findings(json.loads(published.read_text())), done.output
