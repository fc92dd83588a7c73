"""The outcome of `api.valid-writes` must not depend on which worker, or which check, met the write."""

import pytest

from conformance.core.outcome import CaseResult, Observation, Outcome, Subject
from conformance.report.model import Options
from conformance.runner.plan import Plan, Request
from conformance.runner.record import Record
from conformance.world.api.rules import NO_WRITES
from tests.support.command import write_target

RULE = "ccm.api.valid-writes"
INTERFACE, BLACK_BOX = f"{RULE}/interface", f"{RULE}/black-box"
OTHER = CaseResult("ccm.instances.running-exists/interface", Outcome.PASSED)


def outcomes(folder, *observations):
    record = Record(Plan.of(Request(write_target(folder, suite="ccm"), folder / "out", Options())))
    for each in observations:
        record.observe(each)
    return [case.outcome for case in record.result(RULE).cases]


def saw_none(case_id):
    return Observation(CaseResult(case_id, Outcome.NOT_APPLICABLE, missing=(NO_WRITES,)), Subject())


@pytest.mark.parametrize("order", [list, reversed])
def test_a_write_in_another_check_counts_for_its_own_way_alone(tmp_path, order):
    seen = [Observation(OTHER, Subject(), judged_writes_for=INTERFACE), saw_none(INTERFACE), saw_none(BLACK_BOX)]

    assert outcomes(tmp_path, *order(seen)) == [Outcome.PASSED, Outcome.NOT_APPLICABLE]


def test_an_invalid_write_in_another_check_still_fails_it(tmp_path):
    sighting = CaseResult(INTERFACE, Outcome.FAILED, message="refused", seen_in=OTHER.id)
    seeing = Observation(OTHER, Subject(), sightings=(sighting,), judged_writes_for=INTERFACE)

    assert outcomes(tmp_path, saw_none(INTERFACE), seeing)[0] is Outcome.FAILED
