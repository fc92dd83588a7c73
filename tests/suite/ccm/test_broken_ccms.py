"""A CCM that is idle, or lacks what it declares, never looks like one that passed."""

import pytest

from conformance.core.outcome import Outcome, Reason

BRIEF = {"converge": 0.2, "ready": 0.2, "terminate": 0.2}
NOTHING_HAPPENS = [
    "ccm.instances.running-exists",
    "ccm.instances.new-exists",
    "ccm.instances.stopped-still-exists",
    "ccm.instances.foreign-not-gone",
    "ccm.instances.running-not-shutdown",
    "ccm.node.ready-kept",
    "ccm.node.delete-keeps-instance",
]


@pytest.mark.parametrize(("policy", "pattern"), [("keep", "ccm.*/black-box"), ("terminate", "ccm.node-deletion")])
def test_a_ccm_that_does_nothing_passes_no_rule(ccm, policy, pattern):
    ccm.use_variant("DoesNothing", seconds=BRIEF, node_deletion=policy)

    cases = ccm.cases(pattern)

    applicable = [case for name, case in cases.items() if policy == "terminate" or ".node-deletion." not in name]
    assert applicable
    assert [
        case for case in applicable if case.outcome is not Outcome.FAILED and case.reason is not Reason.BLOCKED
    ] == []


def test_nothing_happening_is_no_pass_if_the_ccm_never_looked(ccm):
    ccm.use_variant("OnlyInitializes")

    cases = ccm.cases(*(f"{rule}/black-box" for rule in NOTHING_HAPPENS))

    assert {(case.reason, case.blocked_by) for case in cases.values()} == {
        (Reason.BLOCKED, "ccm.instances.gone-not-exists")
    }


def test_a_gone_instance_is_no_pass_if_every_instance_is_gone(ccm):
    ccm.use_variant("NothingExists")

    cases = ccm.cases("*.gone-not-exists", "*.gone-by-name", "*.id-beats-name")

    assert [(case.reason, case.blocked_by) for case in cases.values()] == [
        (Reason.BLOCKED, "ccm.instances.running-exists")
    ] * 6


def test_an_outage_that_no_call_met_is_no_pass(ccm):
    ccm.use_variant("OnlyInitializes")

    case = ccm.one("ccm.instances.error-is-not-gone/black-box")

    assert (case.reason, case.message) == (Reason.BLOCKED, "this needs the CCM to meet the injected fault")


def test_a_feature_that_is_declared_and_missing_fails_once_and_blocks_its_rules(ccm):
    ccm.use_variant("InstancesV2Alone", features=["lb"])

    cases = ccm.cases("ccm.provider.accessors", "ccm.lb.ensure-address/interface")

    accessors, blocked = cases.values()
    assert (accessors.outcome, accessors.message) == (Outcome.FAILED, "lb is declared, but missing")
    assert (blocked.reason, blocked.blocked_by) == (Reason.BLOCKED, "ccm.provider.accessors")


def test_a_panic_during_discovery_does_not_hide_the_feature(ccm):
    ccm.use_variant("Panics", features=None)

    cases = ccm.cases("ccm.instances.stopped-is-shutdown")

    assert [case.outcome for case in cases.values()] == [Outcome.FAILED] * 2
    assert all("nil map" in case.message + case.detail for case in cases.values())


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("RetriesThenUntaints", "ccm.node.waits-for-cloud/black-box"),
        ("SlowToSwallow", "ccm.lb.error-is-not-gone/black-box"),
    ],
)
def test_an_outage_outlasts_the_retries_of_an_sdk(ccm, name, case):
    ccm.use_variant(name, seconds={"converge": 3})

    assert ccm.one(case).outcome is Outcome.FAILED
