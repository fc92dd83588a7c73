"""Accusing a correct driver is our worst bug. Each of these does what some real driver does, and must pass."""

import sys

import pytest

from conformance.core.outcome import Outcome, Reason
from conformance.suites.dra.cluster import Cluster
from tests.support.command import driver_variant

REFUSALS = ["*.uid-mismatch/v1", "*.unusable-claim/v1", "*.required-fields/v1", "*.batch-isolation/v1"]
CDI = ["dra.cdi.*/v1", "*.isolated/v1", "*.by-uid/v1", "*.reboot/v1"]
DEVICES = ["*.device-identity/v1", "*.all-devices/v1", "*.request-names/v1"]
PATIENT = {"converge": 10}


def outcomes(stack, *patterns):
    return {case.id: case.outcome for result in stack.check(*patterns).values() for case in result.cases}


@pytest.mark.parametrize(
    ("driver", "patterns"),
    [
        ("OneOddSocket", ["*.register.socket", "*.register.repeat", "*.succeeds/v1", "*.shutdown.socket"]),
        ("ListsUnknownVersions", ["*.register.versions", "*.versions-served", "*.both-versions"]),
        ("GivesTheKubeletsPath", ["*.succeeds/v1"]),
        ("NewSocketsEachStart", ["*.register.info", "dra.restart.prepare/v1", "*.shutdown.socket"]),
        ("WaitsForTheNotice", ["*.register.name", "*.implemented/v1", "*.stale-socket/v1", "*.republish"]),
        ("LikeTheLibrary", [*REFUSALS, "*.prepare.every-claim/v1", "*.rollback/v1"]),
        ("BusyUnderLoad", ["*.concurrent/v1", "*.abandoned/v1"]),
        ("SeesClaimsLate", ["*.every-claim/v1", "*.idempotent/v1", "*.batch-isolation/v1", "*.foreign-results/v1"]),
        ("ReturnsNothing", ["*.idempotent/v1", "*.concurrent/v1", "*.foreign-results/v1", "*.restart.unprepare/v1"]),
        ("ReturnsNoIds", DEVICES),
        ("ChangesItsOrder", ["*.prepare.idempotent/v1", "*.both-versions", "*.restart.prepare/v1", "*.concurrent/v1"]),
        ("StaticYamlSpecs", [*CDI, "*.restart.unprepare/v1", "*.rollback/v1", "*.concurrent/v1"]),
        ("NewIdsEachTime", ["*.concurrent/v1", "*.cleanup/v1", "*.subrequest-config/v1", "*.abandoned/v1"]),
        ("OneSharedDevice", ["*.share-id", "*.concurrent/v1", "*.isolated/v1", "*.foreign-results/v1", *DEVICES]),
        ("Partitioned", ["*.concurrent/v1", "*.pool-complete/started", "*.unique-devices", "*.node-owned"]),
        ("ResetsItsGeneration", ["*.pool-complete"]),
        ("WritesASpecAPod", ["*.reboot/v1", "*.concurrent/v1", "*.every-claim/v1", "*.releases/v1", "*.isolated/v1"]),
        ("GrantsNoPermissions", ["*.spec-valid/v1"]),
        ("OnePodAClaim", ["*.succeeds/v1"]),
        ("NeedsConfig", ["*.foreign-config/v1", "*.bad-config/v1", "*.subrequest-config/v1", "*.releases/v1"]),
        ("HealthBySource", ["dra.health.*/v1"]),
        ("CatchesSignalsLate", ["*.shutdown.socket"]),
        ("ExitsSlowly", ["*.api-publish"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_passes(new, driver, patterns):
    new.use(driver_variant(driver), seconds=PATIENT)

    cases = [case for result in new.check(*patterns).values() for case in result.cases]

    assert [case for case in cases if case.outcome is not Outcome.PASSED] == []


@pytest.mark.parametrize(
    ("driver", "patterns"),
    [
        ("OneSharedDevice", ["*.exclusive/v1"]),
        ("ListsHealthWithoutServingIt", ["dra.health"]),
        ("OffersItsPoolToAllNodes", ["*.node-owned"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_feature_that_the_driver_says_it_lacks_is_not_applicable(new, driver, patterns):
    new.use(driver_variant(driver))

    assert set(outcomes(new, *patterns).values()) == {Outcome.NOT_APPLICABLE}


@pytest.mark.parametrize(
    ("driver", "patterns", "feature"),
    [
        ("ReturnsNothing", DEVICES, "device-list"),
        ("ReturnsNoIds", CDI, "cdi"),
        ("TakesNoConfig", ["*.bad-config/v1"], "opaque-config"),
        ("NeverFrees", ["*.releases/v1"], "release"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_that_it_only_does_not_show_is_not_run_until_the_target_says_so(new, driver, patterns, feature):
    def endings(without):
        new.use(driver_variant(driver), keys={"config": None, "without": without})
        return {(case.outcome, case.missing) for result in new.check(*patterns).values() for case in result.cases}

    assert endings([]) == {(Outcome.NOT_RUN, (f"dra.{feature}",))}
    assert {outcome for outcome, _ in endings([feature])} == {Outcome.NOT_APPLICABLE}


def test_with_nothing_to_free_an_unprepare_must_still_succeed(new):
    new.use_fault("unprepare-always-fails", keys={"without": ["release"]})

    assert new.one("dra.unprepare.releases/v1").outcome is Outcome.FAILED


def test_a_version_that_is_not_served_is_not_applicable(new):
    new.use_fault("serves-only-v1")

    assert list(outcomes(new, "*.succeeds").values()) == ["passed", *["not-applicable"] * 4]


def test_a_long_wait_ends_with_the_answer(new):
    new.use_fault(None, seconds={"republish": 120})

    result = new.one("dra.slice.republish")

    assert result.outcome is Outcome.PASSED
    assert result.seconds < 30


def test_a_retry_passes_with_a_note(new):
    new.use(driver_variant("SeesClaimsLate"))

    case = new.one("dra.prepare.succeeds/v1")

    assert case.outcome is Outcome.PASSED
    assert "needed a retry" in case.notes[0]


@pytest.mark.parametrize(
    ("driver", "keys", "case", "missing"),
    [
        ("Plugin", {"devices": ["widget-3"]}, "dra.prepare.concurrent/v1", "a second device"),
        ("Plugin", {"config": None}, "dra.prepare.subrequest-config/v1", "dra.config"),
        ("TakesNoConfig", {}, "dra.prepare.subrequest-config/v1", "dra.config"),
    ],
)
def test_what_cannot_be_seen_is_not_a_pass(new, driver, keys, case, missing):
    new.use(driver_variant(driver), keys=keys)

    result = new.one(case)

    assert (result.outcome, result.reason, result.missing) == (Outcome.NOT_RUN, Reason.NEEDS, (missing,))


def test_one_device_is_enough_for_the_rules_about_one_claim(new):
    new.use(driver_variant("Plugin"), keys={"devices": ["widget-3"]})

    found = outcomes(new, *REFUSALS, "*.every-claim/v1", "*.foreign-results/v1", "*.exclusive/v1", "*.releases/v1")

    assert set(found.values()) == {Outcome.PASSED}


def test_a_driver_may_limit_a_claim_to_one_device(new):
    new.use_fault("one-device-only", keys={"devices_per_claim": 1})

    found = outcomes(new, "*.succeeds/v1", "*.concurrent/v1", "*.foreign-results/v1", "*.exclusive/v1", "*.rollback/v1")

    assert set(found.values()) == {Outcome.PASSED}


@pytest.mark.skipif(sys.platform != "linux", reason="the boot ID is Linux's")
def test_a_reboot_that_the_driver_cannot_see_is_inconclusive(new, monkeypatch):
    new.use(driver_variant("WatchesTheBootId"))
    monkeypatch.setattr(new.world.implementation.program.launcher, "private", False)

    result = new.one("dra.restart.reboot/v1")

    assert (result.outcome, result.reason) == (Outcome.NOT_RUN, Reason.NEEDS)
    assert result.missing == ("dra.private_mounts",)


def test_specs_in_etc_cdi_survive_a_reboot(new):
    new.use_fault("trusts-its-checkpoint", keys={"cdi_survives_reboot": True})

    result = new.one("dra.restart.reboot/v1")

    assert result.outcome is Outcome.PASSED
    assert "none was lost" in result.notes[0]


def test_slices_that_skip_node_operations_need_no_plugin(new, monkeypatch):
    """API servers before 1.37 drop the field, so it is added to what ours returns."""
    listed = Cluster.slices
    skipping = {"skipNodeOperations": ["*"]}
    monkeypatch.setattr(
        Cluster, "slices", lambda self: [each | {"spec": each["spec"] | skipping} for each in listed(self)]
    )
    new.use_fault("socket-beside-the-registry", seconds={"start": 3})

    assert set(outcomes(new, "*.register.socket", "*.succeeds/v1").values()) == {Outcome.NOT_APPLICABLE}


def test_the_kubelet_falls_back_to_v1alpha2(old):
    old.use(driver_variant("OnlyV1alpha2", "v1alpha3"))

    found = outcomes(old, "*.implemented/v1alpha[23]", "*.stream")

    assert list(found.values()) == ["not-applicable", "passed", "not-applicable"]


def test_structured_handles_come_from_the_stream(old):
    old.use(driver_variant("OnlyStructured", "v1alpha3"), keys={"handles": [], "named_resources": []}, seconds=PATIENT)

    found = outcomes(old, "*.structured-handle", "*.stream", "*.rollback/v1alpha[23]", "*.batch-isolation/v1alpha3")

    assert set(found.values()) == {Outcome.PASSED}


def test_a_second_pool_is_waited_for(new, monkeypatch):
    new.use(driver_variant("PublishesPoolByPool"), seconds=PATIENT)
    monkeypatch.setattr(new.world, "most_slots", float("inf"))

    assert new.one("dra.unprepare.isolated/v1").outcome is Outcome.PASSED


def test_a_named_driver_gets_its_folder(new):
    new.use(driver_variant("ExpectsItsFolder"), keys={"name": "widget.example.com"})

    assert new.one("dra.register.socket").outcome is Outcome.PASSED


@pytest.mark.parametrize(
    ("driver", "name", "cause"),
    [
        ("Plugin", "widgets.example.com", "no plugin is called widgets.example.com"),
        ("RegistersTwoDrivers", "gadget.example.com", "published no device"),
    ],
)
def test_a_wrong_name_in_the_target_is_not_the_drivers_failure(new, driver, name, cause):
    new.use(driver_variant(driver), keys={"name": name}, seconds={"converge": 2})

    result = new.one("dra.register.name")

    assert (result.outcome, cause in result.message) == (Outcome.ERROR, True), result


def test_a_driver_that_takes_all_its_devices_or_none_passes_once_the_target_says_so(new):
    new.use(driver_variant("TakesAllOrNothing"), keys={"without": ["partial-claims"]}, seconds=PATIENT)
    two_at_once = {"dra.prepare.concurrent/v1", "dra.unprepare.isolated/v1"}

    found = outcomes(new, "dra.prepare.[cefirsu]*/v1", "dra.unprepare.[ir]*/v1", "*.resolvable/v1", "*.delivers")

    unmet = {case for case, outcome in found.items() if outcome is not Outcome.PASSED}
    assert unmet == {*two_at_once, "dra.prepare.share-id/v1", "dra.runtime.delivers"}
    assert {found[case] for case in unmet} == {Outcome.NOT_APPLICABLE}
