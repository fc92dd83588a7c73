"""A sweep's or a sequence's failure gives way only to a fixed rule that tells of it in the same run."""

import pytest

from conformance.core.outcome import CaseResult, Observation, Outcome, Reason, Subject
from conformance.report.model import Options
from conformance.runner.plan import Plan, Request
from conformance.runner.record import Record
from tests.support.command import write_target

FIXED, SEQUENCE = "karpenter.delete.terminates", "karpenter.sequence.any-order"


@pytest.mark.parametrize(
    ("fixed", "sequence"),
    [
        ((Outcome.PASSED, None), (Outcome.FAILED, None)),
        ((Outcome.NOT_RUN, Reason.DESELECTED), (Outcome.FAILED, None)),
        ((Outcome.NOT_RUN, Reason.NEEDS), (Outcome.FAILED, None)),
        ((Outcome.FAILED, None), (Outcome.NOT_RUN, Reason.BLOCKED)),
        ((Outcome.NOT_RUN, Reason.BLOCKED), (Outcome.NOT_RUN, Reason.BLOCKED)),
    ],
)
def test_the_failure_stands_unless_the_fixed_rule_tells_of_it(tmp_path, fixed, sequence):
    record = Record(Plan.of(Request(write_target(tmp_path), tmp_path / "out", Options())))
    failure = CaseResult(SEQUENCE, Outcome.FAILED, message="the instance of b has ended", blocked_by=FIXED)

    for result in (failure, CaseResult(FIXED, *fixed)):
        record.observe(Observation(result, Subject()))

    [case] = next(each for each in record.report().results if each.id == SEQUENCE).cases
    assert (case.outcome, case.reason) == sequence
    assert "the instance of b has ended" in case.message + case.got
    assert record.result(SEQUENCE).cases == (case,)


def test_a_sequence_that_ran_first_is_not_shown_until_the_fixed_rule_has_run(tmp_path):
    record = Record(Plan.of(Request(write_target(tmp_path), tmp_path / "out", Options())))

    record.observe(Observation(CaseResult(SEQUENCE, Outcome.FAILED, blocked_by=FIXED), Subject()))
    assert record.may_change(SEQUENCE)

    record.observe(Observation(CaseResult(FIXED, Outcome.FAILED), Subject()))
    assert not record.may_change(SEQUENCE)
