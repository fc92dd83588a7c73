"""`accept`, on the stored report of a real run, and what it lists for any run."""

import codecs
import json
import tomllib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from conformance.cli import app
from conformance.core.errors import SetupError
from conformance.core.judging import known
from conformance.core.judging.verdict import gate
from conformance.core.outcome import Outcome, Reason
from conformance.core.rule import MUST, SHOULD
from tests.support.command import ROOT
from tests.support.results import result, results, runs

REPORT = json.loads((ROOT / "reports/ccm/cloud-provider-aws/v1.37.1.json").read_text()) | {"target": "conformance.toml"}
STORED = json.dumps(REPORT)
OF_DRA = json.loads((ROOT / "reports/dra/dra-example-driver/v0.4.0.json").read_text())
FAILED = [
    case["id"]
    for each in REPORT["results"]
    for case in each["cases"]
    if each["level"] == "MUST" and case["outcome"] == "failed"
]
PASSED = "ccm.metadata.provider-id"
TARGET = f"""\
# Café: a comment that stays.
[implementation]
name = "{REPORT["implementation"]["name"]}"   # and this

[ccm]
command = 'bin/ccm --v=2'
env = {{ VERSION = 1.30 }}
"""


@pytest.fixture
def target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conformance-out").mkdir()
    (tmp_path / "conformance-out" / "report.json").write_text(STORED)
    (path := tmp_path / "conformance.toml").write_text(TARGET)
    return path


def accept(*args):
    return " ".join(CliRunner().invoke(app, ["accept", *args], catch_exceptions=False).output.split())


def entries(target):
    return tomllib.loads(target.read_text())["known_failures"]


def excused(found, listed):
    def mark(case):
        counts = case.outcome is Outcome.FAILED or case.reason is Reason.BLOCKED
        return replace(case, known_failure=(counts and known.entry_for(listed, case.id, case.blocked_by)) or "")

    return [replace(each, cases=tuple(map(mark, each.cases))) for each in found]


@given(runs, st.booleans(), st.sampled_from(["", "s.group.r0", "s.group.r1"]))
def test_the_entries_are_failures_and_leave_only_blocks_that_no_failure_explains(rules, strict, blocker):
    found = [
        replace(each, cases=tuple(replace(c, blocked_by=blocker * (c.reason is Reason.BLOCKED)) for c in each.cases))
        for each in results(*rules)
    ]

    listed = {case.id for case in known.unlisted(found, [], strict=strict)}

    def code(entries):
        return gate(excused(found, entries), list(entries), strict=strict).exit_code

    cases = {case.id: case for each in found for case in each.cases}
    explained = any(case.outcome is Outcome.FAILED for each in found if each.id == blocker for case in each.cases)
    stuck = known.unexcused_blocks(found, listed, strict=strict)
    assert all(cases[each].outcome is Outcome.FAILED for each in listed)
    assert not (stuck and explained)
    assert code(listed) == (2 if code(set()) == 2 else int(bool(stuck)))


def test_a_warning_is_listed_in_place_of_the_musts_that_it_blocks():
    found = [result(SHOULD, "failed", name="s.g.cause"), result(MUST, "blocked", "blocked", blocked_by="s.g.cause")]

    assert [case.id for case in known.unlisted(found, [], strict=False)] == ["s.g.cause"]


@pytest.mark.parametrize(("listed", "wanted"), [(["s.g.fixed/v1"], []), (["s.g.other"], ["s.g.sequence"])])
def test_a_trial_that_repeats_a_known_failure_needs_no_entry_of_its_own(listed, wanted):
    found = result(MUST, "failed", name="s.g.sequence")
    found = replace(found, cases=(replace(found.cases[0], blocked_by="s.g.fixed"),))

    assert [case.id for case in known.unlisted([found], listed, strict=False)] == wanted


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
    ids=["plain", "BOM", "UTF-16LE", "UTF-16BE"],
)
def test_the_failures_are_added_and_the_rest_stays_as_it_was_saved(target, mark, encoding, newline):
    target.write_bytes(before := mark + TARGET.replace("\n", newline).encode(encoding))

    said = accept()

    assert target.read_bytes().startswith(before)
    added = target.read_bytes().removeprefix(before).decode(encoding)
    assert list(tomllib.loads(added)["known_failures"]) == FAILED
    assert added.count("\n") == added.count(newline)
    assert f"added {FAILED[0]} failed on {REPORT['started'][:10]}: " in said
    assert "needs no change" in accept()


@pytest.mark.parametrize(
    "layout",
    [
        "{target}\n[known_failures]\n{a}\n{b}",
        "[known_failures]\n{a}\n{b}\n{target}",
        "known_failures = {{ {a}, {b} }}\n{target}",
    ],
    ids=["last, with no final newline", "first", "inline"],
)
def test_reasons_are_kept_and_an_entry_that_passed_is_removed(target, layout):
    target.write_text(layout.format(target=TARGET, a=f'"{FAILED[0]}" = "mine"', b=f'"{PASSED}" = "mended"'))

    said = accept("--reason", 'our "bug" \\ 7')

    assert entries(target) == dict.fromkeys(FAILED, 'our "bug" \\ 7') | {FAILED[0]: "mine"}
    assert f"removed {PASSED}, which passed" in said
    assert "# Café: a comment that stays." in target.read_text()


def test_a_pattern_narrows_it_and_a_dry_run_writes_nothing(target):
    assert FAILED[0] in accept("--dry-run")
    assert target.read_text() == TARGET

    assert f"still fails on {len(FAILED) - 1} check" in accept(FAILED[0])
    assert list(entries(target)) == FAILED[:1]


def test_a_link_stays_a_link_and_the_mode_is_kept(target):
    real = target.rename(target.with_name("real.toml"))
    real.chmod(0o600)
    target.symlink_to(real)

    accept()

    assert (target.is_symlink(), real.stat().st_mode & 0o777, list(entries(real))) == (True, 0o600, FAILED)


@pytest.mark.parametrize(
    ("stored", "complaint"),
    [
        (json.dumps(REPORT | {"gate": {"exit_code": 2, "reasons": ["the run had an error"]}}), "no answer to accept"),
        (json.dumps(REPORT | {"implementation": {"name": "another"}}), "the report is of 'another'"),
        (json.dumps(REPORT | {key: OF_DRA[key] for key in ("verdicts", "suites", "results")}), "is of the dra suite"),
        (json.dumps(REPORT | {"target": "nlb.toml"}), "is of the target nlb.toml, not of conformance.toml"),
        (STORED.replace(FAILED[0], "ccm.from.the-future"), "no rule of this release"),
        (STORED[:5000], "report.json"),
    ],
    ids=["error", "name", "suite", "file", "rule", "truncated"],
)
def test_a_report_that_does_not_answer_for_this_target_is_refused(target, stored, complaint):
    (target.parent / "conformance-out" / "report.json").write_text(stored)

    with pytest.raises(SetupError, match=complaint):
        accept()
    assert target.read_text() == TARGET


def test_it_says_that_no_entry_excuses_a_gap(target):
    gap = "1 MUST rule did not run in full (--complete): ccm.routes.created"
    stored = REPORT | {"gate": {"exit_code": 1, "reasons": [gap]}}
    (target.parent / "conformance-out" / "report.json").write_text(json.dumps(stored))

    assert accept().endswith(f"No entry excuses this: {gap}.")
