"""The doctor's arithmetic, its arguments, and that it has advice for all that a rule may lack."""

import re

import pytest

from conformance.core.diagnosis import Diagnosis, Fact, Missing, Prospect, Visit
from conformance.core.errors import Problem, SetupError
from conformance.core.findings import Needs, NotApplicable
from conformance.core.rule import Case, Control
from conformance.doctor.doctor import consult, plan_for
from conformance.doctor.forecast import Forecast
from conformance.doctor.remedies import is_ruled_out, remedy
from conformance.report.diagnosis import conclude, describe
from conformance.report.text import plain
from conformance.suites import catalogue
from tests.support.command import ROOT, write_target

RUNS, NEEDS, NO, UNSEEN = None, Needs("Launch"), NotApplicable("no"), "unseen"


def forecast_of(*endings, may_need=()):
    cases = [Case("a.b", str(number), ()) for number in range(len(endings))]
    forecast = Forecast(cases)
    for case, ending in zip(cases, endings, strict=True):
        if ending != UNSEEN:
            forecast.expect(case, ending, may_need)
    return forecast


@pytest.mark.parametrize(
    ("endings", "prospect"),
    [
        ((RUNS, NO), Prospect.RUNS),
        ((RUNS, NEEDS, NO), Prospect.PARTLY),
        ((NEEDS, NO), Prospect.LOCKED),
        ((NO, NO), Prospect.NOT_APPLICABLE),
        ((RUNS, UNSEEN), Prospect.UNKNOWN),
    ],
)
def test_a_rules_prospect_comes_from_all_its_cases(endings, prospect):
    assert forecast_of(*endings).prospects() == {"a.b": prospect}


def test_a_rule_counts_once_and_what_is_certain_is_not_also_possible():
    forecast = forecast_of(NEEDS, NEEDS, NotApplicable("no", "a.main"), may_need=["Launch", "a.key"])

    assert forecast.missing(str.upper) == (
        Missing("Launch", "LAUNCH", unlocks=("a.b",)),
        Missing("a.main", "A.MAIN", widens=("a.b",)),
        Missing("a.key", "A.KEY", may_help=("a.b",)),
    )


def test_a_rule_that_does_not_apply_asks_for_nothing():
    assert forecast_of(NO, may_need=["a.key"]).missing(str) == ()


def test_two_ways_in_share_what_they_have_in_common():
    shared, trouble = Fact("cloud", "tier aws"), Problem("it exited")
    visits = (Visit("one", (shared, Fact("lookup", "works"))), Visit("two", (shared,), (trouble,), (trouble,)))

    told = plain(describe(Diagnosis("a", visits, {"a.b": Prospect.UNKNOWN}, ())))

    assert " ".join(told.split()) == (
        "a: miswired cloud tier aws one started lookup: works two miswired "
        "rules 1 unknown until the error is fixed ERROR it exited"
    )


@pytest.mark.parametrize(("lacks", "told"), [("token", 1), ("region", 2)])
def test_what_stops_two_ways_in_alike_is_told_once(lacks, told):
    problems = [
        Problem("it did not answer", "9:58 panic: no token\nmain.run(0xa10?)\n\t./bridged/main.go:37 +0x28"),
        Problem("it exited", f"10:09 panic: no {lacks}\nmain.run(0xc9f)\n\t./cmd/main.go:37 +0x2a"),
    ]
    visits = tuple(Visit(way, problems=(each,)) for way, each in zip(("one", "two"), problems, strict=True))

    assert Diagnosis("a", visits, {}, ()).problems == problems[:told]


def test_problems_that_quote_nothing_are_each_told():
    visits = (Visit("one", problems=(Problem("it exited"),)), Visit("two", problems=(Problem("it hung"),)))

    assert len(Diagnosis("a", visits, {}, ()).problems) == 2


def test_a_target_in_which_no_rule_can_run_exits_as_its_run_would():
    locked, partly = (Diagnosis("a", (), {"a.b": each}, ()) for each in (Prospect.LOCKED, Prospect.PARTLY))

    assert conclude([locked], interrupted=False) == (2, "no rule can run")
    assert conclude([locked, partly], interrupted=False)[0] == 0


@pytest.mark.parametrize(
    ("suite", "message", "hint"),
    [("karpneter", "no suite called 'karpneter'", "Did you mean karpenter?"), ("dra", "no [dra] table", "[karpenter]")],
)
def test_a_wrong_suite_is_refused(tmp_path, suite, message, hint):
    with pytest.raises(SetupError, match=re.escape(message)) as raised:
        plan_for([suite], write_target(tmp_path), tmp_path)

    assert hint in raised.value.problem.hint


def test_a_folder_that_cannot_be_written_is_refused_before_anything_starts(tmp_path):
    target = write_target(tmp_path)

    with pytest.raises(SetupError, match="cannot write"):
        consult(plan_for([], target, target / "out"))


@pytest.mark.parametrize("suite", catalogue.suites())
def test_each_key_that_a_rule_may_need_has_a_remedy(tmp_path, suite):
    target = plan_for([suite], write_target(tmp_path, suite=suite, cloud={"tier": "bridge"}), tmp_path).target
    names = {name for rule in catalogue.rules() if rule.suite == suite for name in rule.needs} | set(Control)

    assert [name for name in names if remedy(suite, name, target).startswith("Supply ")] == []


@pytest.mark.parametrize(("without", "advice"), [([], 'without = ["routes"] under [ccm].'), (["routes"], None)])
def test_a_feature_is_advised_until_the_target_has_declared_it(tmp_path, without, advice):
    target = write_target(tmp_path, suite="ccm", ccm={"features": None, "without": without})

    said = remedy("ccm", "ccm.routes", plan_for(["ccm"], target, tmp_path).target)

    assert said.endswith(advice) if advice else said == ""


@pytest.mark.parametrize(
    ("suite", "tier", "name", "advice"),
    [
        ("karpenter", "cloud.py", "Registration", r"^In cloud.py, override `registration` \("),
        ("karpenter", "cloud.py", "Reserve", r'^In cloud.py, take "reservations" out of `without` .* Or have your'),
        ("volumes", "cloud.py", "Disks", r"^In cloud.py, override `disks` \("),
        ("ccm", "none", "Parts", r'^Set cloud.tier to .*"aws".* a dialect .* add "load-balancers" to cloud.without.$'),
        ("ccm", "bridge", "Parts", r'^Serve Parts\(.* add "load-balancers" to cloud.without.$'),
        ("node", "none", "Launch", r"^Set cloud.tier to .*cloud-control.md\).$"),
    ],
)
def test_the_way_to_get_an_operation_suits_the_tier(tmp_path, suite, tier, name, advice):
    (tmp_path / "cloud.py").write_text(
        "from tests.fakecloud.kit.small import Small\nclass Mine(Small):\n    without = ['reservations']\n"
    )
    target = plan_for([suite], write_target(tmp_path, suite=suite, cloud={"tier": tier}), tmp_path).target

    assert re.search(advice, remedy(suite, name, target))


def test_a_feature_that_the_interface_denies_is_not_suggested(tmp_path):
    target = plan_for([], write_target(tmp_path, suite="ccm", ccm={"features": None}), tmp_path).target

    assert is_ruled_out(Missing("ccm.routes", "Add it.", widens=("ccm.routes.a",)), target)
    assert not is_ruled_out(Missing("ccm.routes", "Add it.", unlocks=("ccm.routes.a",)), target)
    assert remedy("ccm", "ccm.routes", target).startswith('If it makes routes, add "routes"')


@pytest.mark.parametrize(("value", "is_set"), [(False, True), (None, False)])
def test_a_key_that_is_set_is_not_asked_for_as_if_it_were_missing(tmp_path, value, is_set):
    target = plan_for([], write_target(tmp_path, suite="dra", dra={"private_mounts": value}), tmp_path).target

    assert remedy("dra", "dra.private_mounts", target).startswith("dra.private_mounts is set, but") is is_set


def test_only_the_evaluator_says_that_a_rule_does_not_apply():
    raising = [path.name for path in (ROOT / "conformance").rglob("*.py") if "raise NotApplicable(" in path.read_text()]

    assert raising == ["applicability.py"]
