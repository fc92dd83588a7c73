"""Drivers that are right to treat a claim's shape as they do must pass, and what cannot be seen is no pass."""

import pytest

from conformance.core.errors import SetupError
from conformance.core.outcome import Outcome
from conformance.suites.dra.scheduler.allocator import Allocator
from fakecloud.cluster.api import reference
from tests.support.command import driver_variant

# A refusal, or a claim that gets no status, is waited for this long.
SECONDS = {"converge": 1}
ONE_DEVICE = {"devices": ["widget-3"]}
NO_SECOND = {"second_config": None}


def cases(stack, driver, keys, *patterns):
    stack.use(driver_variant(driver), keys=keys, seconds=SECONDS)
    return [case for result in stack.check(*patterns).values() for case in result.cases]


@pytest.mark.parametrize(
    ("driver", "keys", "patterns"),
    [
        ("SetsUpOnceAConfig", {}, ["*.config-for-all", "*.config-per-request"]),
        ("ConfigIsADeviceOfItsOwn", NO_SECOND, ["*.config-per-request"]),
        ("RefusesClassConfig", {}, ["*.class-config"]),
        ("RefusesAdminAccess", {}, ["*.admin-access"]),
        ("Card", {}, ["*.partitions"]),
        ("ReportsInTheBackground", {"devices": ["widget-shared"]}, ["*.device-status"]),
        ("RenumbersAnIndex", {}, ["*.stable-names"]),
        ("WatchesItsHardware", {"rescan": 30}, ["*.follows-hardware"]),
        ("ReadsItsPodAndClass", {"device_class": "vfio.example.com", **ONE_DEVICE}, ["*.succeeds/v1"]),
        ("AttachedByAController", {}, ["*.prepare.shares"]),
        ("AttachesByItself", {"meets_binding_conditions": True, **ONE_DEVICE}, ["*.succeeds/v1"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_passes(new, driver, keys, patterns):
    assert [case for case in cases(new, driver, keys, *patterns) if case.outcome is not Outcome.PASSED] == []


@pytest.mark.parametrize(
    ("driver", "keys", "rule", "missing"),
    [
        ("OnlyTheFirstWidgetHasModes", {}, "config-per-request", "dra.config"),
        ("TakesNoConfig", {}, "config-for-all", "dra.config"),
        ("ReportsNoStatus", {}, "device-status", "dra.device-status"),
        ("Plugin", {"change_hardware": ["true"]}, "follows-hardware", "dra.change_hardware"),
        ("Plugin", {"identity": "colour"}, "stable-names", "dra.identity"),
    ],
)
def test_what_cannot_be_seen_is_not_run(new, driver, keys, rule, missing):
    [case] = cases(new, driver, keys, f"*.{rule}")

    assert (case.outcome, case.missing) == (Outcome.NOT_RUN, (missing,))


def test_config_is_judged_on_a_device_that_keeps_the_last_one(new):
    new.use_fault("a-device-keeps-its-config")

    assert new.one("*.config-for-all").outcome is Outcome.PASSED


def test_a_driver_that_is_said_to_rescan_must_do_so_without_a_restart(new):
    [case] = cases(new, "Plugin", {"rescan": 0.2}, "*.follows-hardware")

    assert (case.outcome, case.message) == (Outcome.FAILED, "the slices followed the hardware only after a restart")


def test_a_failure_condition_is_an_error_that_names_it(new):
    [case] = cases(new, "CannotAttach", {"meets_binding_conditions": True}, "*.succeeds/v1")

    assert case.outcome is Outcome.ERROR
    assert "could not make widget-0 ready" in case.message


def test_with_name_requests_a_driver_that_needs_them_fails_only_the_rule_about_that(new):
    found = cases(new, "NeedsNamedConfig", {"name_requests": True}, "*.config-for-all", "*.foreign-config/v1")

    assert sorted((case.outcome, case.message) for case in found) == [
        (Outcome.FAILED, "config with no requests was refused"),
        (Outcome.PASSED, ""),
    ]


def test_a_device_that_was_withdrawn_is_waited_for(new):
    new.use(driver_variant("WithdrawsWhatIsHeld"), seconds={"converge": 30})
    assert new.one("*.unprepare.idempotent/v1").outcome is Outcome.PASSED

    assert Allocator(new.world).slots[0].device == "widget-0"


def test_a_device_that_was_held_across_a_restart_is_waited_for_by_the_next_check(new):
    new.use(driver_variant("StartsWithoutWhatIsHeld"), seconds={"converge": 30})
    assert new.one("*.restart.unprepare/v1").outcome is Outcome.PASSED
    assert new.one("*.register.name").outcome is Outcome.PASSED

    assert Allocator(new.world).slots[0].device == "widget-0"


def test_a_pod_goes_with_its_last_claim(new):
    cases(new, "Plugin", {}, "*.register.name")
    cluster, claims = new.world.cluster, Allocator(new.world)
    one, other = claims.several(2, one_pod=True)
    pod = cluster.in_namespace(reference("v1", "Pod", one.pod.name))

    claims.delete(one)
    assert [each["resourceClaimName"] for each in cluster.api.get(pod)["spec"]["resourceClaims"]] == [
        one.name,
        other.name,
    ]
    claims.delete(other)
    assert cluster.api.get(pod) is None


def test_beside_a_real_kubelet_a_pod_is_restricted_and_gated_and_no_class_is_made(new, monkeypatch):
    cases(new, "Plugin", {}, "*.register.name")
    world, cluster = new.world, new.world.cluster
    namespace = reference("v1", "Namespace", "restricted")
    namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.api.create(namespace)
    claims = Allocator(world)
    monkeypatch.setattr(cluster, "namespace", "restricted")
    monkeypatch.setattr(type(world.testbed), "shared", True, raising=False)
    monkeypatch.setattr(type(world.table), "already_running", True)

    spec = cluster.api.get(cluster.in_namespace(reference("v1", "Pod", claims.new_pod(2).name)))["spec"]

    assert ("nodeName" in spec, len(spec["schedulingGates"])) == (False, 1)
    assert cluster.api.get(cluster.device_class("theirs.example.com", None, shared=True)) is None
    with pytest.raises(SetupError, match="the cluster has no such class"):
        cluster.device_class("theirs.example.com", "typo", shared=True)


def test_the_only_class_of_the_manifests_is_used_with_its_config(new, monkeypatch):
    cases(new, "Plugin", {"config": None}, "*.register.name")
    cluster, claims = new.world.cluster, Allocator(new.world)
    opaque = {"driver": claims.driver, "parameters": {"kind": "WidgetConfig", "mode": "slow"}}
    given = cluster.api.create(cluster.kind("DeviceClass", "slow") | {"spec": {"config": [{"opaque": opaque}]}})
    monkeypatch.setattr(cluster, "given", {given["metadata"]["uid"]})
    monkeypatch.setattr(cluster, "_classes", {})

    stored = claims.stored(claims.new(1))
    claims.delete_all()

    assert stored["spec"]["devices"]["requests"][0]["exactly"]["deviceClassName"] == "slow"
    [config] = stored["status"]["allocation"]["devices"]["config"]
    assert (config["source"], config["opaque"]) == ("FromClass", opaque)
    with pytest.raises(SetupError, match=r"dra\.manifests has no such class"):
        cluster.device_class(claims.driver, "sloow", shared=False)
