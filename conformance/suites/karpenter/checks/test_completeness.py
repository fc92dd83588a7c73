"""GetInstanceTypes when the cloud answers in pieces, or not at all."""

from collections.abc import Callable

from conformance.cloud.client import Cloud, FaultKind, Scope
from conformance.core.findings import require
from conformance.core.rule import MUST, Control, rule
from conformance.core.text import count, some
from conformance.core.waiting import Deadlines, attempts, eventually
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND, Provider
from conformance.suites.karpenter.contract.instance_types import InstanceTypes
from conformance.suites.karpenter.core.launches import Core
from conformance.world import cloud_features


def _require_whole(whole: InstanceTypes, listed: InstanceTypes) -> None:
    def places(types: InstanceTypes) -> set[str]:
        return {f"{each.name} {offering}" for each, offering in types.offerings() if not offering.reserved}

    lost = sorted(whole.names - listed.names) or sorted(places(whole) - places(listed))
    require(
        not lost,
        "GetInstanceTypes returned part of the list, and no error",
        expected=f"{whole} with {count(len(places(whole)), 'offering')}, or an error",
        got=f"{listed} with {count(len(places(listed)), 'offering')}, without {some(lost)}",
    )


@rule(
    "karpenter.instance-types.complete-or-error",
    level=MUST,
    source=sources.TYPE_DRIFT,
    matters="Karpenter marks a node as drifted, and replaces it, when its type or offering is missing from the list.",
    fix="Follow every page, and return the error if any call fails. Cache only a list that is whole.",
    when=[cloud_features.API, features.FETCHED_TYPES],
    needs=[CLOUD_COMMAND],
    cases={
        "small-pages": [*features.SMALL_PAGES, features.PAGED_TYPES],
        "failed-page": [*features.SMALL_PAGES, features.PAGED_TYPES, Control.FAULTS],
        "outage": [Control.FAULTS],
    },
    faults=["first-page-only", "skips-failed-pages", "empty-list-on-error"],
)
def test_the_list_is_whole_or_an_error(
    case: str, provider: Provider, core: Core, cloud: Cloud, deadlines: Deadlines, note: Callable[[str], None]
) -> None:
    """GetInstanceTypes returns the whole list of types and offerings or an error, even if the cloud answers in pages or
    fails.

    The provider is restarted against a cloud that answers in pages of two, fails every page after the first, or fails
    every call. Refusing to start counts as an error.
    """
    whole = core.types()
    if case != "outage":
        cloud.set_page_size(2)
    if case == "small-pages":
        splits = cloud.split_answers()
        provider.empty_caches()
        eventually(deadlines.converge, lambda: _require_whole(whole, core.types()))
        if cloud.split_answers() == splits:
            raise features.not_shown(features.PAGED_TYPES, "the provider read no list that has pages")
        return

    outage = cloud.inject(FaultKind.SERVER_ERROR, Scope.EVERY_CALL if case == "outage" else Scope.LATER_PAGES)
    if not provider.comes_up(during=outage):
        note("it does not start while the cloud is failing")
        return
    judged = 0
    for _ in attempts(deadlines.converge):
        answer = core.ask_for_types()
        if outage.hits:
            if not answer.error:
                _require_whole(whole, answer.value)
            if (judged := judged + 1) == 3:  # Later answers show what the first one left in the cache.
                break
    if not judged:
        unseen = features.FETCHED_TYPES if case == "outage" else features.PAGED_TYPES
        raise features.not_shown(unseen, "the provider listed its types without any call that was to fail")
