"""Each example still gives the report that we publish for it."""

import json
from dataclasses import replace

import pytest

from scripts.published import place_of, publish
from tests.real.examples import EXAMPLES, IN_CI
from tests.support.command import ROOT, run

pytestmark = pytest.mark.real


RACES = {"karpenter.sweep.start-up": ("GetParameter", 'IsDrifted: "AMIDrift"')}
"""The message and the answer of a real bug that only some runs meet. docs/findings.md traces it."""


def is_a_race(case):
    message, got = RACES.get(case["id"], (None, None))
    return case["outcome"] == "failed" and case["got"] == got and message in case["message"]


def findings(report):
    """What a run decides, without the times, ids and checksums that differ between runs."""
    return {
        "implementation": report["implementation"],
        "verdicts": report["verdicts"],
        "gate": report["gate"],
        "contracts": [subject["contract"] for subject in report["suites"].values()],
        **{f"rule {result['id']}": (result["level"], result["outcome"]) for result in report["results"]},
        **{case["id"]: (case["outcome"], case["reason"]) for result in report["results"] for case in result["cases"]},
    }


def differences(report, published):
    """A job's log may be cut short, so this gives only what changed, and all that the report says of it."""
    now, before = findings(report), findings(published)
    cases = {case["id"]: case for result in report["results"] for case in result["cases"]}
    races = {key for name, case in cases.items() if is_a_race(case) for key in (name, f"rule {name}")}
    for key in sorted((now.keys() | before.keys()) - races):
        if now.get(key) != before.get(key):
            yield f"{key}: {before.get(key)} has become {now.get(key)}"
            if found := cases.get(key):
                yield "  " + " | ".join(str(found[part])[:500] for part in ("message", "expected", "got", "seen_in"))
                yield from (f"    {event['seconds']} {event['text'][:200]}" for event in found["trace"][-12:])


def case(folder):
    marks = [] if folder in IN_CI else [pytest.mark.thorough]
    return pytest.param(folder.name, marks=[pytest.mark.xdist_group(folder.name), *marks])


@pytest.mark.parametrize("example", [case(folder) for folder in EXAMPLES])
def test_the_report_is_current(example, tmp_path, go, binaries, pytestconfig):
    done = run(ROOT, "run", "-c", f"examples/{example}/conformance.toml", "-n", 2, "--out", tmp_path, timeout=3600)

    assert (tmp_path / "report.json").exists(), done.output
    if done.code == 0 and pytestconfig.getoption("--rewrite-reports"):
        publish(tmp_path / "report.json")
    report = replace(done, out=tmp_path).report
    if changes := list(differences(report, json.loads(place_of(tmp_path / "report.json").read_text()))):
        pytest.fail("\n".join([*changes[:40], *map(str, report["problems"])]), pytrace=False)
    assert done.code == 0
