"""List, by which core and providers collect garbage."""

from conformance.cloud.client import Cloud, FaultKind, Scope
from conformance.core.findings import Blocked, Breach, given, require
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.core.text import some
from conformance.core.waiting import Deadlines, attempts, eventually, overdue
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND, Answer, Provider, live_ids, provider_id
from conformance.suites.karpenter.cloud.outage import Outages
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups, require_listed
from conformance.suites.karpenter.core.termination import Termination
from conformance.world import cloud_features
from fakecloud.cluster.api import Object

_PAGE = 2


@rule(
    "karpenter.list.includes-created",
    level=MUST,
    source=sources.COLLECTOR,
    matters="Karpenter deletes any claim that List omits as soon as its node is NotReady, with no drain.",
    fix="Filter by the tags that Create sets, follow every page, and format provider IDs as Create does.",
    needs=[features.LAUNCHES],
    cases={"one-page": [], "small-pages": [*features.SMALL_PAGES, CLOUD_COMMAND]},
    faults=[
        "lists-by-another-tag",
        "lists-another-spelling",
        "lists-the-first-page",
        "lists-nils-too",
        "lists-all-as-deleted",
    ],
)
def test_live_instances_are_listed(case: str, provider: Provider, core: Core, lookups: Lookups, cloud: Cloud) -> None:
    """List has each live instance, under exactly the provider ID that Create returned.

    If the instances do not soon appear, they are given Nodes, since some providers list instances only through those.
    """
    claims = [core.launch() for _ in range(_PAGE + 1)]
    if case == "small-pages":
        cloud.set_page_size(_PAGE)
        provider.empty_caches()

    lookups.await_listed(claims)


@rule(
    "karpenter.list.complete-or-error",
    level=MUST,
    source=sources.COLLECTOR,
    matters="Karpenter takes a shortened list as proof that instances are gone, and deletes their NotReady nodes.",
    fix="Return the error if any call or page fails, and leave any cache as it was.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS],
    cases={**dict.fromkeys(FaultKind, ()), "failed-page": [cloud_features.PAGES, Control.PAGE_SIZE]},
    faults=["lists-nothing-on-error", "lists-the-pages-that-came"],
)
def test_an_api_error_does_not_shorten_the_list(
    case: str, provider: Provider, lookups: Lookups, cloud: Cloud, outages: Outages
) -> None:
    """While the cloud's API fails, List returns every instance or an error."""
    if case == "failed-page":
        claims = lookups.launch_listed(_PAGE + 1)
        cloud.set_page_size(_PAGE)
        answers = outages.answers(provider.list, FaultKind.SERVER_ERROR, Scope.LATER_PAGES)
    else:
        claims = lookups.launch_listed()
        answers = outages.answers(provider.list, FaultKind(case))

    for answer in answers:
        if not answer.error:
            require_listed(claims, answer, f"List left out instances while the API was failing ({case}), with no error")


@rule(
    "karpenter.list.empty-ok",
    level=MUST,
    source=sources.COLLECTOR,
    matters="After an error Karpenter collects nothing, so the claims of the last instances to die stay for ever.",
    fix="Return an empty list and nil, even if the cloud's API calls that not found.",
    faults=["empty-list-is-not-found"],
)
def test_no_instances_is_no_error(provider: Provider, cloud: Cloud, deadlines: Deadlines) -> None:
    """List returns no error when the cluster has no instances."""

    def answered() -> Answer[list[Object]]:
        answer = provider.list()
        require(not answer.error, "List failed with no instances to list", expected="no error", got=answer.in_full)
        return answer

    for _ in attempts(deadlines.terminate):  # The instances of an earlier check may still be shutting down.
        listed = live_ids(eventually(deadlines.converge, answered).value)
        live = [each for each in listed if not cloud.offers(Control.INSTANCES) or cloud.find(each)]
        if not live:
            return
    raise Blocked("this needs a cloud with no instance of this cluster in it", got=f"List has {some(live)}")


@rule(
    "karpenter.list.excludes-gone",
    level=SHOULD,
    source=sources.COLLECTOR,
    matters="Karpenter keeps the claim of a dead instance, and counts on its capacity, for as long as List has it.",
    fix="Leave terminated instances out, or give them a DeletionTimestamp.",
    needs=[features.LAUNCHES],
    cases={"deleted": [], "terminated": [Control.TERMINATE]},
    faults=["lists-terminated-instances"],
)
def test_a_gone_instance_is_not_listed(
    case: str, provider: Provider, lookups: Lookups, termination: Termination, deadlines: Deadlines
) -> None:
    """List omits an instance that is gone, or gives it a DeletionTimestamp.

    The instance is deleted through the provider, or terminated behind its back.
    """
    [claim] = lookups.launch_listed()
    if case == "terminated":
        termination.lose(claim)
    else:
        termination.delete(claim)

    for _ in attempts(deadlines.converge):
        answer = provider.list()
        if not answer.error and claim.id not in live_ids(answer.value):
            return

    with given("List to succeed", rule="karpenter.list.empty-ok"):
        require(not answer.error, f"List returned {answer.in_full}")
    message = "List still has an instance that is gone"
    breach = Breach(message, expected="its absence, or a DeletionTimestamp", got=claim.id)
    raise overdue(breach, deadlines.converge)


@rule(
    "karpenter.list.excludes-foreign",
    level=SHOULD,
    source=sources.ORPHAN_SWEEP,
    matters="Providers terminate listed instances that have no claim, which would be every node of the other cluster.",
    fix="Tag instances with the cluster's name, and filter List by it.",
    needs=[features.LAUNCHES, Control.LAUNCH, Control.TERMINATE, CLOUD_COMMAND],
    faults=["lists-every-cluster"],
)
def test_another_clusters_instance_is_not_listed(
    provider: Provider, core: Core, lookups: Lookups, cloud: Cloud
) -> None:
    """List has no instance of another cluster in the same account.

    The other instance is a twin of one of the provider's own, with another cluster's name in its tags.
    """
    claim = core.launch()
    foreign = core.launch_twin(claim)
    provider.empty_caches()  # A list from before the twin would prove nothing.

    listed = map(provider_id, lookups.given_listed([claim]))

    wrong = [each for each in listed if (found := cloud.find(each)) and found.provider_id == foreign.provider_id]
    message = "List has an instance of another cluster"
    require(not wrong, message, expected=f"only {claim.id}", got=f"also {some(wrong)}")
