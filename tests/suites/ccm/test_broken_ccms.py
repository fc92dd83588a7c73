"""A CCM that is idle, or lacks what it declares, never looks like one that passed."""

import pytest

from conformance.core.judging.verdict import Verdict, verdict
from conformance.core.outcome import Outcome, Reason
from conformance.core.rule import Control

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
WITH_NO_CALL_TO_JUDGE = {
    "ccm.sweep.start-up/black-box": Outcome.NOT_RUN,
    "ccm.api.valid-writes/black-box": Outcome.NOT_APPLICABLE,
    "ccm.api.permitted/black-box": Outcome.NOT_APPLICABLE,
}


@pytest.mark.parametrize(("policy", "pattern"), [("keep", "ccm.*/black-box"), ("terminate", "ccm.node-deletion")])
def test_a_ccm_that_does_nothing_passes_no_rule(ccm, policy, pattern):
    ccm.use_variant("DoesNothing", seconds=BRIEF, node_deletion=policy, without=["ensure"])

    results = ccm.check(pattern)

    cases = {case.id: case for result in results.values() for case in result.cases}
    applicable = [case for name, case in cases.items() if policy == "terminate" or ".node-deletion." not in name]
    assert applicable
    assert verdict([*results.values()]) is not Verdict.CONFORMANT
    others = [case for case in applicable if case.outcome is not Outcome.FAILED and case.reason is not Reason.BLOCKED]
    assert {case.id: case.outcome for case in others} == (WITH_NO_CALL_TO_JUDGE if policy == "keep" else {})


@pytest.mark.parametrize(
    ("without", "wanted"), [([], Verdict.PARTIAL), (["instances", "lb", "routes"], Verdict.CONFORMANT)]
)
def test_a_ccm_that_supports_nothing_is_conformant_only_if_its_target_says_so(ccm, without, wanted):
    ccm.use_variant("SupportsNothing", features=None, without=without)

    assert verdict([*ccm.check("ccm").values()]) is wanted


@pytest.mark.parametrize(
    ("pattern", "missing"),
    [
        ("ccm.provider.accessors", "ccm.interface"),
        ("ccm.lb.delete-complete/black-box", "ccm.lb"),
        ("ccm.routes.deleted/black-box", "ccm.routes"),
        ("ccm.instances.stopped-is-shutdown/black-box", "ccm.shutdown"),
    ],
)
def test_what_a_command_alone_leaves_unsaid_is_not_run_until_the_target_says_it(ccm, pattern, missing):
    ccm.use_variant("Reference", features=None, bridge_command=None)
    unsaid = ccm.one(pattern)
    ccm.use_variant("Reference", features=None, bridge_command=None, without=[missing.partition(".")[2]])

    assert (unsaid.reason, unsaid.missing) == (Reason.NEEDS, (missing,))
    assert ccm.one(pattern).outcome is Outcome.NOT_APPLICABLE


def test_a_shutdown_that_breaks_fails_although_it_was_never_declared(ccm):
    ccm.use_variant("BrokenShutdown", features=None)

    assert [case.outcome for case in ccm.cases("*.stopped-is-shutdown").values()] == [Outcome.FAILED] * 2


def test_zones_that_are_lost_are_no_pass_although_they_were_never_declared(ccm):
    ccm.use_fault("declared-zones-missing", declared=[])

    case = ccm.one("*.matches-cloud/interface")

    assert (case.reason, case.missing) == (Reason.NEEDS, ("ccm.zones",))


def test_a_node_that_goes_as_its_instance_stops_is_owed_to_the_rule_about_that(ccm):
    ccm.use_fault("only-running-exists", discover=True)

    cases = ccm.cases("*.stopped-is-shutdown")

    assert {case.blocked_by for case in cases.values()} == {"ccm.instances.stopped-still-exists"}


def test_one_address_for_two_services_fails_with_no_cloud_to_look_at(ccm):
    ccm.use_variant("AllocatesOneAddress", cloud_without=["api", "machines"], unserved=list(Control))

    cases = ccm.cases("ccm.lb.isolated")

    assert [case.message.partition(" ")[2] for case in cases.values()] == ["got no load balancer of its own"] * 2


def test_nothing_happening_is_no_pass_if_the_ccm_never_looked(ccm):
    ccm.use_variant("OnlyInitializes")

    cases = ccm.cases(*(f"{rule}/black-box" for rule in NOTHING_HAPPENS))

    assert {(case.reason, case.blocked_by) for case in cases.values()} == {
        (Reason.BLOCKED, "ccm.instances.gone-not-exists")
    }


def test_an_odd_node_is_not_blamed_if_no_third_node_gets_a_route(ccm):
    ccm.use_fault("list-fails-from-two-routes")
    rules = ("any-name", "unfinished-node", "dual-stack", "watch-based")

    cases = ccm.cases(*(f"ccm.routes.{rule}/interface" for rule in rules))

    assert [(case.reason, case.blocked_by) for case in cases.values()] == [(Reason.BLOCKED, "ccm.routes.created")] * 4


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
