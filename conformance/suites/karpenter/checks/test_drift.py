"""IsDrifted, which decides whether a node is replaced."""

from contextlib import nullcontext

from conformance.cloud.client import FaultKind
from conformance.core.findings import given, require
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND, Answer, Provider
from conformance.suites.karpenter.cloud.outage import Outages
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups
from conformance.suites.karpenter.node_class import NodeClass
from conformance.world import cloud_features


@rule(
    "karpenter.drift.fresh-not-drifted",
    level=MUST,
    source=sources.DRIFT,
    matters="Karpenter replaces a drifted node, and its replacement drifts too, so the pool churns for ever.",
    fix="Return what IsDrifted compares, such as the NodeClass's hash, in Create's annotations and status.",
    needs=[features.LAUNCHES],
    cases={**features.BY_CAPACITY_TYPE, "restarted": [CLOUD_COMMAND]},
    faults=["hash-not-stored", "hash-kept-in-memory"],
)
def test_a_fresh_claim_is_not_drifted(case: str, provider: Provider, core: Core, lookups: Lookups) -> None:
    """IsDrifted reports no drift for a NodeClaim that was just launched, even after the provider restarts."""
    claim = core.launch(core.menu().cheapest(None if case == "restarted" else case, types=3))
    if case == "restarted":
        provider.empty_caches()

    lookups.await_undrifted(claim)


@rule(
    "karpenter.drift.nodeclass-change",
    level=SHOULD,
    source=sources.interface("CloudProvider.IsDrifted"),
    matters="Nodes keep the old image or settings for ever, and nothing shows that they differ from the NodeClass.",
    fix='Compare the claim with the current NodeClass, and return a CamelCase reason such as "NodeClassDrift".',
    needs=[features.LAUNCHES, features.DRIFT_PATCH],
    faults=["never-drifts", "sentence-as-drift-reason"],
)
def test_a_changed_node_class_drifts_its_claims(core: Core, lookups: Lookups, node_class: NodeClass) -> None:
    """After the target's first drift_patch has changed the NodeClass, IsDrifted returns a reason that the API server
    accepts in a condition.
    """
    claim = core.launch()
    with given("a claim that has not drifted yet", rule="karpenter.drift.fresh-not-drifted"):
        lookups.await_undrifted(claim)

    node_class.drift(node_class.drifts[0])

    reason = lookups.await_drifted(claim, "IsDrifted did not notice the change to the NodeClass")
    refusal = core.claims.set_condition(claim, "Drifted", "True", reason, reason)
    require(not refusal, f'the drift reason "{reason}" cannot be stored', expected="a valid condition", got=refusal)


@rule(
    "karpenter.drift.both-ways",
    level=SHOULD,
    source=sources.DRIFT,
    matters="A node that differs from its NodeClass is kept for ever, or one that does not is replaced in a loop.",
    fix="Compare each field for equality, removed ones too, and launch from the NodeClass as it is now.",
    needs=[features.LAUNCHES, features.DRIFT_PATCH],
    faults=["drifts-only-on-additions", "launches-from-the-first-spec", "drifts-with-the-generation"],
    added=RELEASE_0_2,
)
def test_drift_follows_each_edit_and_its_undoing(core: Core, lookups: Lookups, node_class: NodeClass) -> None:
    """IsDrifted reports exactly those NodeClaims that were launched from a NodeClass spec other than the current one.

    Each drift_patch is applied, a claim is launched, and the patch is taken back.
    """
    old = core.launch()
    with given("a claim that has not drifted yet", rule="karpenter.drift.fresh-not-drifted"):
        lookups.await_undrifted(old)

    for patch in node_class.drifts:
        take_back = node_class.drift(patch)
        first = patch is node_class.drifts[0]
        with given("the change to be noticed", rule="karpenter.drift.nodeclass-change") if first else nullcontext():
            lookups.await_drifted(old, f"IsDrifted did not notice {patch.name}")
        new = core.launch()
        lookups.await_undrifted(new, f"IsDrifted reported a claim that was launched after {patch.name}")

        take_back()

        lookups.await_undrifted(old, f"IsDrifted still reports a claim from before {patch.name}, which was taken back")
        lookups.await_drifted(new, f"IsDrifted did not notice that {patch.name} was taken back")


@rule(
    "karpenter.drift.outage-is-not-drift",
    level=SHOULD,
    source=sources.DRIFT,
    matters="While the cloud's API fails, every node is marked as drifted, and is then drained and replaced.",
    fix="Return the error of a look-up that fails. An empty result from it says nothing about the node.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS],
    faults=["failed-lookup-is-drift"],
    added=RELEASE_0_2,
)
def test_an_api_error_is_not_drift(provider: Provider, core: Core, lookups: Lookups, outages: Outages) -> None:
    """While the cloud's API fails, IsDrifted gives no reason for a NodeClaim that has not drifted."""
    claim = core.launch()
    with given("a claim that has not drifted", rule="karpenter.drift.fresh-not-drifted"):
        lookups.await_undrifted(claim)

    def ask() -> Answer[str]:
        provider.list()  # Core calls it all the time, and what it fails to fetch may be missing from a cache.
        return provider.is_drifted(core.claims.current(claim))

    for answer in outages.answers(ask, FaultKind.REFUSED, errors_awaited=0):
        message = "IsDrifted reported a claim as drifted while the API was failing"
        require(answer.error or not answer.value, message, expected='"", or an error', got=answer.in_full)
