"""A driver that is badly broken is told so once, quickly, and under the right rule."""

import time

import pytest

from conformance.core.errors import SetupError
from conformance.core.judging.verdict import Verdict, verdict
from conformance.core.outcome import Outcome, Reason
from tests.support.command import driver_variant


def by_outcome(stack, *patterns):
    cases = [case for result in stack.check(*patterns).values() for case in result.cases]
    failed = {case.id.partition("/")[0] for case in cases if case.outcome is Outcome.FAILED}
    return cases, failed, {case.blocked_by for case in cases if case.reason is Reason.BLOCKED}


@pytest.mark.parametrize(
    ("fault", "rule", "seconds"),
    [
        ("hidden-socket", "dra.register.socket", {"start": 1}),
        ("garbage-on-the-socket", "dra.register.info", {"converge": 1}),
        ("names-differ", "dra.register.name", {"converge": 1}),
        ("prepare-hangs", "dra.prepare.succeeds", {"call": 1}),
        ("keyed-by-name", "dra.prepare.every-claim", {}),
    ],
)
def test_one_flaw_fails_one_rule_and_blocks_the_rest(new, fault, rule, seconds):
    new.use_fault(fault, seconds=seconds)
    began = time.monotonic()

    _, failed, blockers = by_outcome(new, "dra.register.[sin]*", "dra.*/v1")

    assert (failed, blockers) == ({rule}, {rule})
    assert time.monotonic() - began < 30, "one deadline a rule would take longer than this"


@pytest.mark.parametrize("driver", ["DoesNothing", "NeverFrees", "ReturnsNoIds"])
def test_a_driver_that_leaves_work_undone_is_not_conformant(new, driver):
    """These MUST rules are among those of a whole run, which can therefore be no better."""
    new.use(driver_variant(driver))

    results = new.check("*.succeeds", "*.releases", "*.resolvable")

    assert results["dra.prepare.succeeds"].outcome is Outcome.PASSED
    assert verdict(list(results.values())) is Verdict.PARTIAL


@pytest.mark.parametrize(("fault", "rule"), [("counts-prepares", "releases"), ("keeps-the-first-device", "rollback")])
def test_a_leak_does_not_fail_the_checks_after_it(new, fault, rule):
    new.use_fault(fault)

    _, failed, blockers = by_outcome(
        new, "*.idempotent/v1", "*.unusable-claim/v1", f"*.{rule}/v1", "*.cdi.qualified/v1"
    )

    assert ([each.rpartition(".")[2] for each in failed], blockers) == ([rule], set())


@pytest.mark.parametrize(
    ("fault", "case", "cause"),
    [
        ("garbage-on-the-socket", "dra.register.info", "no gRPC connection"),
        ("garbled-reply", "dra.prepare.succeeds/v1", "bytes that are not a NodePrepareResourcesResponse"),
        ("huge-reply", "dra.prepare.succeeds/v1", "over the 4 MiB that a kubelet accepts"),
        ("truncated-spec", "dra.cdi.spec-valid/v1", "it cannot be parsed"),
        ("huge-spec", "dra.cdi.spec-valid/v1", "it has 4294967296 bytes"),
        ("address-in-use", "dra.restart.stale-socket/v1", "address already in use"),
        ("cannot-read-its-checkpoint", "dra.restart.stale-socket/v1", "nil map\nmain.NewState at /src/state.go:82"),
    ],
)
def test_the_cause_is_named(new, fault, case, cause):
    new.use_fault(fault)

    result = new.one(case)

    assert result.outcome is Outcome.FAILED
    assert cause in result.got


def test_long_names_are_not_blamed_for_a_flaw_of_every_subrequest(new):
    new.use_fault("subrequest-in-request-names")

    _, failed, blockers = by_outcome(new, "dra.prepare.long-names")

    assert (failed, blockers) == (set(), {"dra.prepare.request-names"})


def test_a_panic_is_shown_and_the_driver_is_started_again(new):
    new.use(driver_variant("CrashesInPrepare"))

    cases, failed, blockers = by_outcome(new, "*.succeeds/v1", "*.cdi.qualified/v1", "*.unique-devices")

    assert failed == blockers == {"dra.prepare.succeeds"}
    assert cases[0].message == "the driver exited with code 2 during NodePrepareResources"
    assert "nil pointer dereference" in cases[0].detail
    assert cases[-1].outcome is Outcome.PASSED


def test_an_endpoint_that_cannot_be_dialled_is_named(new):
    new.use(driver_variant("GivesAnOverlongEndpoint"))

    result = new.one("dra.register.versions-served/v1")

    assert result.outcome is Outcome.FAILED
    assert "107 bytes" in result.got


def test_an_invalid_name_blocks_the_claims_of_an_old_driver(old):
    old.use_fault("name-has-an-underscore")

    _, failed, blockers = by_outcome(old, "*.register.name", "*.succeeds")

    assert failed == blockers == {"dra.register.name"}


def test_a_crash_on_an_unknown_device_fails_no_must(new):
    new.use(driver_variant("CrashesOnAnUnknownDevice"))

    cases, failed, _ = by_outcome(new, "*.prepare.every-claim/v1", "*.unusable-claim/v1")

    assert failed == {"dra.prepare.unusable-claim"}
    assert (cases[0].reason, "crashed on an unknown device" in cases[0].message) == (Reason.NEEDS, True)


def test_only_one_rule_waits_for_an_unprepare_that_hangs(new):
    new.use(driver_variant("HangsInUnprepare"), seconds={"call": 1})

    cases, failed, blockers = by_outcome(new, "*.implemented/v1", "*.required-fields/v1", "*.unprepare.[re]*/v1")

    assert failed == blockers == {"dra.unprepare.releases"}
    assert [case.id for case in cases if any("no reply within" in each.text for each in case.trace)] == [
        "dra.unprepare.releases/v1"
    ]


def test_v1alpha3_in_place_of_v1alpha4_points_at_the_target_file(new):
    new.use(driver_variant("SpeaksV1alpha3"))

    assert "check dra.api" in new.one("dra.prepare.succeeds/v1alpha4").got


@pytest.mark.parametrize(
    ("driver", "keys", "cause"),
    [
        ("PublishesAnEmptyPool", {}, "published no device for the node conformance-node"),
        ("Plugin", {"devices": ["gpu-*"]}, "no device of widget.example.com can be allocated"),
    ],
)
def test_without_a_device_nothing_passes(new, driver, keys, cause):
    new.use(driver_variant(driver), keys=keys)

    cases, _, _ = by_outcome(new, "dra.prepare.*/v1", "dra.cdi.*/v1")

    assert {case.outcome for case in cases} == {Outcome.ERROR}
    assert all(cause in case.message for case in cases)


def test_an_old_driver_without_handles_or_a_stream_is_an_error(old):
    old.use(driver_variant("OnlyV1alpha2", "v1alpha3"), keys={"handles": [], "named_resources": []})

    result = old.one("dra.prepare.succeeds/v1alpha2")

    assert (result.outcome, result.message) == (
        "error",
        "widget.example.com lists no device, and the target file gives none",
    )


@pytest.mark.parametrize("name", ["cdi", "device-list", "release"])
def test_a_target_may_not_waive_what_the_driver_is_seen_to_do(new, name):
    new.use(driver_variant("Plugin"), keys={"without": [name]})

    result = new.one("dra.prepare.succeeds/v1")

    assert (result.outcome, result.message.partition(",")[0]) == ("error", f'dra.without has "{name}"')


def test_dra_name_chooses_among_several_plugins(new):
    new.use(driver_variant("RegistersTwoDrivers"), keys={"name": "widget.example.com"}, seconds={"converge": 10})

    assert new.one("dra.register.name").outcome is Outcome.PASSED


def test_a_new_process_that_publishes_late_is_not_judged_on_the_old_ones_slices(new):
    new.use(driver_variant("PublishesAgainLate"), seconds={"converge": 4})

    assert new.one("dra.slice.pool-complete/restarted").outcome == "failed"


def test_a_driver_that_refuses_a_smaller_claim_fails_one_rule(new):
    new.use(driver_variant("TakesAllOrNothing"), keys={"devices_per_claim": 4})

    _, failed, blockers = by_outcome(new, "*.succeeds/v1", "*.foreign-results/v1", "*.prepare.idempotent/v1")

    assert failed == blockers == {"dra.prepare.succeeds"}


def test_names_that_are_drawn_at_each_start_are_no_change_of_hardware_and_no_leak(new):
    new.use_fault("names-devices-anew", keys={"change_hardware": ["true"]}, seconds={"converge": 1})

    cases, _, _ = by_outcome(new, "*.restart.unprepare/v1", "*.follows-hardware")

    assert [case.outcome for case in cases] == [Outcome.NOT_RUN] * 2


def test_a_last_release_that_is_not_there_is_an_error(new):
    new.use(driver_variant("Plugin"), keys={"previous_command": ["./no-such-release"]})

    with pytest.raises(SetupError, match=r"dra\.previous_command"):
        new.world.implementation.program.sha256()
