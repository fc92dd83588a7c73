"""What the terminal shows of runs that are recorded. tests/journeys has the snapshots of real ones."""

from dataclasses import replace
from pathlib import Path

import pytest

from conformance.core.findings import Needs, NotApplicable
from conformance.core.outcome import Subject
from conformance.core.rule import MUST
from conformance.report import terminal
from conformance.report.rule_lines import only_gives_a_reason, rule_lines, selected, unjudged_lines
from conformance.report.text import plain
from tests.report.samples import make
from tests.support.command import write_target
from tests.support.in_process import call
from tests.support.recording import Runs, blocked, failed
from tests.support.results import result

SUBSET = "extender.filter.subset"


def shown(report):
    out = Path("conformance-out")
    ran = [each for each in report.results if selected(each)]
    rules = [line for each in ran if not only_gives_a_reason(each) for line in rule_lines(each)]
    rules += unjudged_lines(filter(only_gives_a_reason, ran))
    return "\n\n".join(map(plain, [rules, *terminal.findings(report, out), terminal.summary(report, out)])) + "\n"


def test_a_conformant_run(tmp_path, screen):
    assert shown(Runs(write_target(tmp_path, suite="extender")).run()) == screen


def test_accept_and_the_run_after_it(tmp_path, screen):
    runs = Runs(write_target(tmp_path, suite="extender"))
    endings = {SUBSET: failed, "extender.scheduler": blocked(by=SUBSET)}
    runs.run(endings)

    accepted = call(tmp_path, "accept", "--report", runs.out)

    assert (accepted.code, accepted.stderr) == (0, "")
    assert accepted.stdout == screen(name="accept")
    assert shown(runs.run(endings)) == screen(name="run")


def words(report):
    return " ".join(shown(report).split())


def test_one_case_that_passes_is_counted_as_a_pass(tmp_path):
    text = words(Runs(write_target(tmp_path, suite="ccm")).run(patterns=["ccm.instances.new-exists/interface"]))

    assert "pass ccm.instances.new-exists/interface ccm: partial (1 of " in text
    assert "rules 1 passed, with 1 of 2 cases selected groups partial: instances covers" in text
    assert not [each for each in ("not run", "not-run", "not checked", "unchecked") if each in text]


def test_a_reason_is_told_once_for_all_its_rules(tmp_path):
    endings = {
        "extender.filter": NotApplicable("it applies only if it filters"),
        "extender.score": Needs("extender.pod"),
        "extender.bind": NotApplicable("it applies only if it binds"),
    }
    text = shown(Runs(write_target(tmp_path, suite="extender")).run(endings))

    assert (
        "n/a      extender.bind.binds  it applies only if it binds\n"
        "n/a      6 rules  each applies only if it filters\n"
        "         in extender.filter(6)\n"
        "not run  3 rules  each needs extender.pod\n"
        "         extender.score.range, extender.score.shape, extender.score.subset\n"
    ) in text
    assert text.count("filters") == 1


def test_a_rule_whose_other_cases_passed_says_so(tmp_path):
    runs = Runs(write_target(tmp_path, suite="ccm"))
    text = words(runs.run({"*/interface": Needs("ccm.main")}, patterns=["ccm.instances.new-exists"]))

    assert "in part ccm.instances.new-exists 1 of 2 cases passed; needs ccm.main" in text
    assert "rules 1 not run (1 of which passed in part)" in text


def test_a_key_that_is_set_and_does_not_serve_is_not_asked_for():
    said = result(MUST, "needs", missing=("dra.config",), message="dra.config changes nothing", name="s.a.a")
    unset = result(MUST, "needs", missing=("dra.setup",), message="needs dra.setup", name="s.a.b")

    assert terminal.not_run([said, unset]) == ["dra.setup would unlock 1 rule", "1 rule: dra.config changes nothing"]


def test_a_message_that_says_how_to_waive_a_feature_gets_no_pointer():
    why = 'no plugin connected. If it has none, add "nri" to dra.without'

    assert terminal.not_run([result(MUST, "needs", missing=("dra.nri",), message=why)]) == [f"1 rule: {why}"]


def test_a_feature_that_was_not_seen_points_at_a_rule_and_not_at_a_key():
    why = "nothing shows that it writes status"
    results = [result(MUST, "needs", missing=("dra.device-status",), message=why, name=f"s.a.{n}") for n in "ab"]

    assert terminal.not_run(results) == [f"2 rules: {why} (see `provider-conformance explain s.a.a`)"]


def test_refusals_are_named_once_and_other_notes_are_whole():
    notes = ("it refuses UDP: web-1: no", "it refuses SCTP: web-2: no", "it refuses UDP: web-3", "it went on: get pods")

    lines = plain(rule_lines(result(MUST, "passed", notes=notes))).splitlines()

    assert [each.strip() for each in lines[1:]] == ["note: it refuses UDP; SCTP", "note: it went on: get pods"]


@pytest.mark.parametrize(
    ("contract", "told"), [("karpenter v1.5.0", True), ("karpenter v1.15.0", False), ("kubelet v1.34", False)]
)
def test_a_source_in_another_release_is_said_to_hold_for_this_one(contract, told):
    report = make(replace(result(MUST, "failed"), source="karpenter v1.15.2, types.go, Create"))
    report.suites["s"] = Subject(contract=contract)

    assert (f"The rule also applies to {contract}" in words(report)) is told


def test_a_case_that_never_met_a_second_zone_does_not_cover_it(tmp_path):
    report = Runs(write_target(tmp_path)).run(patterns=["karpenter.lifecycle.pod-placed/architecture"])

    assert "second-zone" not in report.scopes["karpenter"].covered


@pytest.mark.parametrize(
    ("url", "published"),
    [
        ("https://me:hunter2@git.example/a", "https://git.example/a"),
        ("https://me:hun/ter2@git.example/a", "https://git.example/a"),
        ("https://ghp_0123456789@git.example/a", "https://git.example/a"),
        ("https://git.example/a?ref=v1&private_token=abc", "https://git.example/a?ref=v1&private_token=[redacted]"),
        ("https://git.example:8443/a@v1.2.0", "https://git.example:8443/a@v1.2.0"),
    ],
)
def test_the_implementation_s_url_is_published_without_credentials(tmp_path, url, published):
    report = Runs(write_target(tmp_path, suite="extender", implementation={"url": url})).run()

    assert report.implementation["url"] == published


def test_rules_that_had_nothing_to_judge_are_accounted_for_too():
    rules = [result(MUST, "needs", message=f"it has no thing {n}", name=f"s.a.r{n}") for n in range(7)]

    assert terminal.not_run(rules)[-2:] == ["1 rule: it has no thing 4", "and 2 more reasons"]
