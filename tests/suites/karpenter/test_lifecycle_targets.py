"""Which targets get the lifecycle rules, and what a slip in one says. The rules themselves are proved in real/."""

import pytest

from conformance.core.errors import SetupError
from conformance.core.findings import Needs, NotApplicable
from conformance.runner.demo import demo_target
from conformance.runner.plan import read_target, way_of
from conformance.suites import catalogue
from tests.support.command import run, write_target

CASES = {case.id: case for rule in catalogue.rules("karpenter") for case in rule.cases}
WHOLE, CALLED = CASES["karpenter.lifecycle.pod-runs/plain"], CASES["karpenter.instance-types.non-empty"]
RELEASE = {"binary": ["true"], "without": None}


def way(folder, case, **tables):
    return way_of(read_target(write_target(folder, **tables)), case)


@pytest.mark.parametrize("keys", [{"main": "./cmd", "command": None}, {"binary": ["true"]}, {"image": "controller"}])
def test_each_way_to_name_a_release_brings_the_rules(keys, tmp_path):
    assert way(tmp_path, WHOLE, karpenter=keys | {"without": None}) == "lifecycle"
    assert way(tmp_path, CALLED, karpenter=keys) == ""


def test_a_target_with_only_a_bridge_does_not_run_them_until_it_says_so(tmp_path):
    with pytest.raises(Needs) as unsaid:
        way(tmp_path, WHOLE, karpenter={"without": None})
    with pytest.raises(NotApplicable, match=r"karpenter\.without has lifecycle"):
        way(tmp_path, WHOLE)

    assert unsaid.value.missing == ("karpenter.lifecycle",)


def test_a_target_with_only_a_release_runs_no_other_rule(tmp_path):
    with pytest.raises(Needs, match=r"needs karpenter\.main"):
        way(tmp_path, CALLED, karpenter=RELEASE | {"command": None})


@pytest.mark.parametrize(
    ("tables", "why"),
    [
        ({"cluster": {"backend": "kind"}}, "only on the embedded cluster"),
        ({"cloud": {"tier": "none"}}, "needs Instances"),
        ({"cloud": {"tier": "bridge"}}, "needs cloud.command"),
        ({"cloud": {"tier": "bridge", "command": ["true"], "allow_hosts": ["api.example.com"]}}, "only on a fake"),
    ],
)
def test_core_is_never_let_loose_on_what_is_not_ours(tables, why, tmp_path):
    with pytest.raises(Needs, match=why):
        way(tmp_path, WHOLE, karpenter=RELEASE, **tables)


def test_a_binary_and_an_image_are_one_too_many(tmp_path):
    with pytest.raises(SetupError, match="either binary or image"):
        way(tmp_path, WHOLE, karpenter=RELEASE | {"image": "controller"})


def test_a_release_alone_cannot_be_without_the_only_rules_that_it_runs(tmp_path):
    with pytest.raises(SetupError, match="runs only the lifecycle rules"):
        way(tmp_path, WHOLE, karpenter={"binary": ["true"], "command": None})


def test_the_demo_has_no_fault_of_theirs():
    with pytest.raises(SetupError, match="wraps a real provider"):
        demo_target("never-says-gone")


@pytest.mark.journey
@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"binary": ["sh", "-c", "sleep 60"]}, "cannot tell which Karpenter release"),
        (
            {"binary": ["sh", "-c", "echo no token; exit 1"], "core_version": "1.15"},
            "exited with code 1, as it started",
        ),
        ({"binary": ["sh", "-c", "sleep 60"], "core_version": "1.15"}, "core's controllers did not start"),
    ],
)
def test_a_program_that_is_no_release_is_an_error_and_no_failure(keys, said, tmp_path, binaries):
    write_target(tmp_path, karpenter=RELEASE | keys, timeouts={"start": "2s"})

    done = run(tmp_path, "run", "karpenter.lifecycle.pod-runs")

    assert (done.code, done.outcome("karpenter.lifecycle.pod-runs")) == (2, "error"), done.output
    assert said in done.words
