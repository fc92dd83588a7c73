"""A write that the API server refuses as invalid is a failure wherever it comes, and other refusals are not."""

import pytest

from tests.support.command import ROOT, write_target
from tests.support.in_process import call

RULE = "karpenter.api.valid-writes"
OTHER = "karpenter.meta.name"

pytestmark = pytest.mark.usefixtures("lending")


def target(folder, variant):
    write_target(folder, karpenter={"command": ["{python}", str(ROOT / "tests/variants/api_clients.py"), variant]})


def test_races_dry_runs_and_probes_are_no_breach(tmp_path):
    target(tmp_path, "IsRefusedFairly")

    done = call(tmp_path, "run", RULE)

    assert (done.code, done.outcome(RULE)) == (0, "passed")


def test_another_check_sees_it_and_still_passes(tmp_path):
    target(tmp_path, "SendsABadQuantity")

    done = call(tmp_path, "run", OTHER)

    assert (done.code, done.outcome(OTHER), done.outcome(RULE)) == (1, "passed", "failed")
    assert "quantities must match the regular expression" in done.words


def test_a_start_that_it_ends_is_no_slip_in_the_target(tmp_path):
    target(tmp_path, "DiesOfAnInvalidWrite")

    done, doctor = call(tmp_path, "run", OTHER), call(tmp_path, "doctor")

    assert (done.code, done.outcome(RULE)) == (1, "failed")
    for each in (done, doctor):
        assert 'ConfigMap "state" is invalid: metadata.labels: Invalid value: "a b"' in each.words
    assert "The implementation is at fault, unless it is written for another release of Kubernetes" in doctor.words
    assert f"A run will fail {RULE}." in doctor.words
