"""Accusing a correct CCM is our worst bug. Each of these does what some real one does, and must pass."""

import pytest

from conformance.core.exploration import Effort
from conformance.core.outcome import Outcome, Reason
from conformance.core.rule import Control
from fakecloud.clouds.aws.cloud import FakeAws

PASSED, NOT_APPLICABLE = Outcome.PASSED, Outcome.NOT_APPLICABLE
EXISTENCE = ["*.stopped-still-exists", "*.gone-not-exists", "*.gone-by-name", "*.id-beats-name"]
V1 = ["ccm.instances.*/interface", "*.provider-id/interface", "*.matches-cloud/interface", "*.address*/interface"]
SHORT_LIFE = ["*.ensure-idempotent", "*.ports-converge", "*.delete-complete"]
NO_ZONES = ["instances", "by-name", "shutdown"]


def outcomes(cases):
    return {name: case.outcome for name, case in cases.items()}


@pytest.mark.parametrize(
    ("name", "flags", "keys", "patterns"),
    [
        ("Reference", ["--instances=v1"], {}, V1),
        ("BrokenV1", [], {}, ["*.gone-not-exists/interface", "*.matches-cloud/interface"]),
        (
            "Bare",
            [],
            {"features": NO_ZONES, "without": ["zones"], "provider_id_pattern": None},
            ["*.provider-id*", "*.matches-cloud", "*.addresses-*", "*.initialized", "*.label-keys", "*.provided-ip"],
        ),
        ("AsksTheCloudFirst", [], {}, ["*.error-is-not-gone/interface", "*.error-not-partial/interface"]),
        ("KeepsStateInItsHandle", [], {}, ["ccm.provider.accessors", "ccm.routes.created/interface"]),
        ("SortsItsCopy", [], {}, ["*.inputs-unchanged"]),
        ("AddressComesSecond", [], {}, ["*.ensure-address"]),
        ("EmptyStatus", [], {"without": ["ingress"]}, ["*.ensure-address"]),
        ("AwaitsItsBalancer", [], {}, ["*.delete-absent"]),
        ("GoneIsShutDown", [], {}, ["*.gone-not-exists", "*.stopped-is-shutdown"]),
        ("ListCache", [], {"settle": 0.4}, [*EXISTENCE, "*.running-not-shutdown", "*.waits-for-cloud", "*-follow"]),
        ("ListCache", [], {"settle": 0.4}, ["ccm.instances.error-is-not-gone/interface", "*.error-not-partial"]),
        ("BalancesFromItsCache", [], {"settle": 0.4}, ["*.backends-converge"]),
        ("GracePeriod", [], {"settle": 1.5}, ["*.gone-not-exists", "*.running-exists/black-box"]),
        ("Fussy", [], {}, ["*.ensure-address", "*.ensure-idempotent", "*.backends-converge", "*.source-ranges"]),
        ("IdentityInAnnotations", [], {}, [*SHORT_LIFE, "*.service-unchanged"]),
        ("IdentityInStatus", [], {}, ["*.ensure-idempotent/interface", "*.ports-converge/interface", "*.get-present"]),
        ("ForcesCleanUp", [], {}, ["*.get-absent", "*.delete-absent", "*.get-present", "*.delete-complete/interface"]),
        ("LosesUpstreamsRace", [], {}, ["*.get-present/black-box", "*.delete-complete/black-box"]),
        ("Silent", [], {}, ["*.ensure-address/black-box", "ccm.lb.error-is-not-gone/black-box"]),
        ("OnlyItsClass", [], {"load_balancer_class": "example.com/mine"}, ["*.class-ignored"]),
        ("ListsEverything", [], {}, ["*.list-round-trip", "ccm.routes.deleted", "*.foreign-kept"]),
        (
            "Reference",
            ["--node-deletion=terminate"],
            {"node_deletion": "terminate"},
            ["*.provider-id/black-box", "ccm.routes.deleted/black-box"],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_passes(ccm, name, flags, keys, patterns):
    ccm.use_variant(name, *flags, **keys)

    cases = ccm.cases(*patterns)

    assert [case for case in cases.values() if case.outcome is not PASSED] == []


def test_a_fault_waits_for_the_end_of_an_earlier_create_route(ccm):
    ccm.use_variant("FinishesARouteLate")

    case = ccm.one("ccm.sweep.routes/black-box", Effort(trial="add:DescribeRouteTables:refused"))

    assert case.outcome is PASSED, case


@pytest.mark.parametrize(
    ("name", "pattern", "said"),
    [
        ("V1Wrapping", "*.v1-not-found", "releases before cloud-provider v0.37 miss"),
        ("StableLabelsOnly", "*.label-keys", "beta.kubernetes.io/instance-type"),
        ("RefusesSourceRanges", "*.source-ranges", "source ranges are not supported"),
    ],
)
def test_it_passes_with_a_note(ccm, name, pattern, said):
    ccm.use_variant(name)

    for case in ccm.cases(pattern).values():
        assert case.outcome is PASSED, case
        assert said in " ".join(case.notes)


@pytest.mark.parametrize(
    ("name", "absent", "present"),
    [
        (
            "InstancesV2Alone",
            ["*.ensure-address", "*.elsewhere", "ccm.routes.created"],
            ["*.accessors", "*.stopped-is-shutdown"],
        ),
        ("BalancersAlone", ["*.initialized", "*.running-exists"], ["*.accessors", "*.ensure-address", "*.inputs-*"]),
        ("NoShutdown", ["*.stopped-is-shutdown"], ["*.running-not-shutdown", "*.gone-by-name/interface"]),
        (
            "V1WithoutIds",
            ["*.v1-not-found", "*.gone-by-name"],
            ["*.provider-id/interface", "*.matches-cloud/interface"],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_bridge_does_not_offer_is_not_applicable(ccm, name, absent, present):
    ccm.use_variant(name, features=None, elsewhere_annotations={})

    assert set(outcomes(ccm.cases(*absent)).values()) == {NOT_APPLICABLE}
    assert [case for case in ccm.cases(*present).values() if case.outcome is not PASSED] == []


def test_a_ccm_whose_nodes_an_agent_initializes_is_still_judged_on_their_lifecycle(ccm):
    ccm.use_variant("LeavesNodesToAnAgent", without=["initialization"])

    judged = ccm.cases("*.gone-not-exists/black-box", "*.stopped-is-shutdown/black-box", "*.matches-cloud/interface")
    left = ccm.cases("*.initialized", "*.matches-cloud/black-box", "*.provided-ip")

    assert set(outcomes(judged).values()) == {PASSED}
    assert set(outcomes(left).values()) == {NOT_APPLICABLE}


def test_load_balancers_that_are_all_implemented_elsewhere_are_left_to_the_binary_once_the_target_says_so(ccm):
    ccm.use_variant("AllElsewhere", elsewhere_annotations={})
    assert ccm.one("*.ensure-address/interface").reason is Reason.NEEDS

    ccm.use_variant("AllElsewhere", elsewhere_annotations={}, without=["ensure"])
    cases = ccm.cases("*.ensure-address/interface", "*.elsewhere", "*.service-unchanged", "*.inputs-unchanged")

    assert [name for name, case in cases.items() if case.outcome is not PASSED] == ["ccm.lb.ensure-address/interface"]
    assert cases["ccm.lb.ensure-address/interface"].outcome is NOT_APPLICABLE


def test_a_node_has_what_launch_says_of_its_machine(ccm, monkeypatch):
    control = FakeAws.control

    def describing(self, operation, *args):
        answer = control(self, operation, *args)
        if operation != "Launch":
            return answer
        own = {"example.com/id": (name := answer["providerID"][-8:])}
        return answer | {"labels": own, "annotations": own, "nodeInfo": {"systemUUID": name, "architecture": ""}}

    monkeypatch.setattr(FakeAws, "control", describing)
    ccm.use_variant("BySystemUuid")

    assert set(outcomes(ccm.cases("ccm.metadata.provider-id", "*.id-beats-name/interface")).values()) == {PASSED}


def test_a_ccm_with_no_cloud_and_no_machines_is_judged_by_its_services(ccm):
    lacks = {"cloud_without": ["api", "machines"], "unserved": list(Control), "without": ["ingress", "elsewhere"]}
    ccm.use_variant("NoCloud", features=None, **lacks)

    results = ccm.check("ccm")

    assert {rule: each.outcome for rule, each in results.items() if each.outcome is not NOT_APPLICABLE} == {
        **{f"ccm.provider.{name}": PASSED for name in ("accessors", "inputs-unchanged")},
        "ccm.api.valid-writes": PASSED,
        **{f"ccm.lb.{name}": PASSED for name in ("ensure-address", "ensure-idempotent", "isolated", "class-ignored")},
        **{f"ccm.lb.{name}": PASSED for name in ("get-absent", "get-present", "service-unchanged")},
        **{f"ccm.lb.delete-{name}": PASSED for name in ("complete", "absent", "not-elsewhere")},
        **{f"ccm.lb.{name}": PASSED for name in ("at-rest", "ip-families", "update-before-ensure")},
    }


@pytest.mark.parametrize(
    ("feature", "operation", "pattern", "then"),
    [
        ("pages", Control.PAGE_SIZE, "*.running-exists/interface", PASSED),
        ("provisioning", Control.PROVISIONING, "*.get-present/interface", PASSED),
        ("second-address", Control.ADD_ADDRESS, "*.address-order/interface", NOT_APPLICABLE),
    ],
)
def test_an_operation_is_needed_unless_the_cloud_has_no_such_thing(ccm, feature, operation, pattern, then):
    ccm.use_variant("Reference", unserved=[operation])
    unsaid = ccm.one(pattern)
    ccm.use_variant("Reference", unserved=[operation], cloud_without=[feature])

    assert (unsaid.reason, unsaid.missing, ccm.one(pattern).outcome) == (Reason.NEEDS, (operation,), then)


def test_a_finalizer_may_come_well_after_the_node_is_initialized(ccm):
    ccm.use_variant("ReapsNowAndThen", "--node-deletion=terminate", seconds={"converge": 30}, node_deletion="terminate")

    assert ccm.one("ccm.node-deletion.terminates/black-box").outcome is PASSED
