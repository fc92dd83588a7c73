"""Accusing a correct CCM is our worst bug. Each of these does what some real one does, and must pass."""

import pytest

from conformance.core.outcome import Outcome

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
            {"features": NO_ZONES, "provider_id_pattern": None},
            ["*.provider-id*", "*.matches-cloud", "*.addresses-*", "*.initialized", "*.label-keys", "*.provided-ip"],
        ),
        ("GoneIsShutDown", [], {}, ["*.gone-not-exists", "*.stopped-is-shutdown"]),
        ("ListCache", [], {"settle": 0.4}, [*EXISTENCE, "*.running-not-shutdown", "*.waits-for-cloud", "*-follow"]),
        ("ListCache", [], {"settle": 0.4}, ["ccm.instances.error-is-not-gone/interface", "*.error-not-partial"]),
        ("BalancesFromItsCache", [], {"settle": 0.4}, ["*.backends-converge"]),
        ("GracePeriod", [], {"settle": 1.5}, ["*.gone-not-exists", "*.running-exists/black-box"]),
        ("Fussy", [], {}, ["*.ensure-address", "*.ensure-idempotent", "*.backends-converge", "*.source-ranges"]),
        ("IdentityInAnnotations", [], {}, [*SHORT_LIFE, "*.service-unchanged"]),
        ("IdentityInStatus", [], {}, ["*.ensure-idempotent/interface", "*.ports-converge/interface", "*.get-present"]),
        ("ForcesCleanUp", [], {}, ["*.get-absent", "*.delete-absent", "*.get-present", "*.delete-complete/interface"]),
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


@pytest.mark.parametrize(
    ("name", "pattern", "said"),
    [
        ("V1Wrapping", "*.v1-not-found", "releases before cloud-provider v0.37 miss"),
        ("StableLabelsOnly", "*.label-keys", "beta.kubernetes.io/instance-type"),
        ("EmptyStatus", "*.ensure-address", "success with no ingress"),
        ("RefusesSourceRanges", "*.source-ranges", "source ranges are not supported"),
        ("ForcesCleanUp", "*.delete-absent/interface", "returns ImplementedElsewhere"),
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
        ("InstancesV2Alone", ["*.ensure-address", "ccm.routes.created"], ["*.accessors", "*.stopped-is-shutdown"]),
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
    ccm.use_variant(name, features=None)

    assert set(outcomes(ccm.cases(*absent)).values()) == {NOT_APPLICABLE}
    assert [case for case in ccm.cases(*present).values() if case.outcome is not PASSED] == []


def test_load_balancers_that_are_all_implemented_elsewhere_are_left_to_the_binary(ccm):
    ccm.use_variant("AllElsewhere", elsewhere_annotations={})

    cases = ccm.cases("*.ensure-address/interface", "*.elsewhere", "*.service-unchanged", "*.inputs-unchanged")

    assert [name for name, case in cases.items() if case.outcome is not PASSED] == ["ccm.lb.ensure-address/interface"]
    assert cases["ccm.lb.ensure-address/interface"].outcome is NOT_APPLICABLE


def test_a_finalizer_may_come_well_after_the_node_is_initialized(ccm):
    ccm.use_variant("ReapsNowAndThen", "--node-deletion=terminate", seconds={"converge": 30}, node_deletion="terminate")

    assert ccm.one("ccm.node-deletion.terminates/black-box").outcome is PASSED
