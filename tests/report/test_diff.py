import pytest
from hypothesis import given, settings

from conformance.core.outcome import Coverage
from conformance.core.rule import MUST
from conformance.report.diff import Kind, compare
from conformance.report.diff_text import as_markdown, as_text
from conformance.report.reading import read_report
from tests.report.samples import Page, make
from tests.support.command import ROOT
from tests.support.results import result, runs


def between(old, new, **flags):
    """One more rule passes in both, so that the runs have something in common."""
    return compare(*(make("MUST passed", *filter(None, [rule])) for rule in (old, new)), **flags)


@pytest.mark.parametrize(
    ("old", "new", "kind", "code"),
    [
        ("passed", "failed", Kind.REGRESSED, 1),
        ("passed", "known failed", Kind.REGRESSED, 1),
        ("passed", "blocked", Kind.REGRESSED, 1),
        ("not-applicable", "failed", Kind.REGRESSED, 1),
        ("failed", "passed", Kind.FIXED, 0),
        ("known failed", "passed", Kind.FIXED, 0),
        ("passed", "needs", Kind.REGRESSED, 1),
        ("passed", "deselected", Kind.LOST, 0),
        ("passed", "not-applicable", Kind.REGRESSED, 1),
        ("failed", "deselected", Kind.UNPROVEN, 0),
        ("failed", "blocked", Kind.REGRESSED, 1),
        ("failed", "not-applicable", Kind.REGRESSED, 1),
        ("needs", "failed", Kind.FIRST_FAILURE, 0),
        (None, "failed", Kind.FIRST_FAILURE, 0),
        (None, "passed", Kind.NEW, 0),
        ("passed", None, Kind.GONE, 0),
        ("failed", None, Kind.GONE, 0),
        ("needs", "passed", Kind.OTHER, 0),
        ("passed", "interrupted", Kind.LOST, 2),
        ("failed", "error", Kind.UNPROVEN, 2),
        ("interrupted", "failed", Kind.FIRST_FAILURE, 2),
        ("error", "failed", Kind.FIRST_FAILURE, 2),
        ("error", "blocked", Kind.OTHER, 2),
        ("interrupted", "passed", Kind.OTHER, 0),
    ],
)
def test_each_change_is_named_in_both_formats(old, new, kind, code):
    diff = between(old and f"MUST {old}", new and f"MUST {new}")
    page = Page(as_markdown(diff, gated=True))

    assert [(change.kind, change.id) for change in diff.changes] == [(kind, "s.group.r1")]
    assert diff.gate.exit_code == code
    assert as_text(diff, gated=True).startswith(f"{kind} (1 case)\n  s.group.r1  (MUST)")
    assert kind in page.prose
    assert page.rows[1][:2] == ["s.group.r1", "MUST"]


def test_listing_a_failure_as_known_changes_nothing():
    diff = between("MUST failed", "MUST known failed")
    assert (
        as_text(diff, gated=True) == "0 cases changed and 2 did not, 1 of them still failing\nexit 0: no regression\n"
    )


def test_a_case_that_regressed_is_seen_in_a_rule_that_failed_already():
    diff = between("MUST failed, passed", "MUST passed, failed")
    assert [(each.kind, each.id) for each in diff.changes] == [
        (Kind.FIXED, "s.group.r1/0"),
        (Kind.REGRESSED, "s.group.r1/1"),
    ]
    assert diff.gate.reasons == ("1 MUST case regressed",)


def test_a_should_gates_only_if_strict():
    lenient, strict = (between("SHOULD passed", "SHOULD failed", strict=flag) for flag in (False, True))
    assert (lenient.gate.exit_code, strict.gate.exit_code) == (0, 1)
    assert "exit 0: 1 regression of a SHOULD, which only --strict gates on" in as_text(lenient, gated=True)


@pytest.mark.parametrize(("new", "word"), [("MUST deselected", "no longer run"), (None, "gone")])
def test_a_lost_pass_is_in_the_last_line_and_gates_if_complete(new, word):
    assert as_text(between("MUST passed", new), gated=True).endswith(f"exit 0: no regression; 1 case {word}\n")
    assert between("MUST passed", new, complete=True).gate.exit_code == 1


@pytest.mark.parametrize(("trials", "kind"), [(4, Kind.UNPROVEN), (50, Kind.FIXED)])
def test_a_sweep_is_fixed_only_by_all_its_trials(trials, kind):
    diff = compare(make(result(MUST, "failed")), make(result(MUST, "passed", coverage=Coverage(trials, 50))))
    assert [change.kind for change in diff.changes] == [kind]


@pytest.mark.parametrize(
    "old", [make(result(MUST, "passed", name="dra.a.b")), make("MUST interrupted"), make("MUST deselected")]
)
def test_runs_with_no_checked_case_in_common_give_no_answer(old):
    text = as_text(compare(old, make("MUST failed")), gated=True)
    assert text.endswith("exit 2: no answer, since no case was checked in both runs\n")


def test_a_verdict_that_changed_and_runs_that_differ_are_told():
    diff = compare(make("MUST passed"), make("MUST failed", name="other"))
    for text in (as_text(diff, gated=False), Page(as_markdown(diff, gated=False)).text):
        assert "s: was conformant, now not-conformant" in text
        assert "the runs differ in the implementation's name" in text


def test_a_rule_whose_cases_all_went_gets_one_line():
    text = as_text(between("MUST passed, passed", "MUST deselected, deselected"), gated=False)
    assert text.split("\n\n")[0].splitlines()[1:] == ["  s.group.r1  (MUST)  passed -> not-run (deselected)"]


def test_the_level_is_that_of_the_new_report():
    assert between("SHOULD passed", "MUST failed").gate.exit_code == 1


def test_many_changes_fit_a_comment():
    old = [result(MUST, "passed", name=f"s.g.r{n}") for n in range(300)]
    new = [result(MUST, "failed", message="x" * 900, name=each.id) for each in old]
    page = Page(text := as_markdown(compare(make(*old), make(*new)), gated=True))
    assert len(text.encode()) < 65_536
    assert f"{301 - len(page.rows)} more" in page.prose


def test_the_aws_ccm_fixed_rules_between_two_published_reports():
    old, new = (read_report(ROOT / f"reports/ccm/cloud-provider-aws/{each}.json") for each in ("v1.34.3", "v1.36.1"))
    fixed = {change.rule.id for change in compare(old, new).changes if change.kind is Kind.FIXED}
    assert fixed == {
        "ccm.routes.created",
        "ccm.lb.annotations-converge",
        "ccm.lb.leaves-nothing",
        "ccm.lb.owners-parts",
    }
    assert compare(new, old).gate.exit_code == 1


@settings(max_examples=60)
@given(runs, runs)
def test_no_case_changes_in_silence(old, new):
    old, new = make(*old), make(*new)
    before, after = ({(c.id, c.outcome, c.reason) for rule in each.results for c in rule.cases} for each in (old, new))
    assert {change.id for change in compare(old, new).changes} == {name for name, _, _ in before ^ after}
