"""What a provider must not do besides: most of these rules watch every other check too."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from conformance.cloud.client import Cloud, FaultKind, Scope
from conformance.core.findings import Blocked, Needs, given, require
from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.core.text import some
from conformance.core.waiting import attempts, eventually
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND, Provider
from conformance.suites.karpenter.cloud.shortage import Shortage
from conformance.suites.karpenter.core.claims import Claim
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups
from conformance.suites.karpenter.core.termination import Termination
from conformance.suites.karpenter.judges import conduct
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features
from fakecloud.gateway.tap import Injection, Point, Tap, Trap

_OTHER = "conformance-other"
_SHORTEST_WORD = 6
"""A shorter one may be in a token by chance."""
_REST_SECONDS = 0.5


def _launch_in_each_outage(core: Core, cloud: Cloud) -> None:
    """Throttling comes last, since an SDK then rightly slows all its calls down."""
    choice = core.menu().cheapest(types=3)
    core.launch(choice)  # What a provider sets up once is then in place, so the fault meets the launch itself.
    for kind in (FaultKind.SERVER_ERROR, FaultKind.REFUSED, FaultKind.THROTTLED):
        _, answer = core.try_until_met(choice, outage := cloud.inject(kind, Scope.WRITES))
        cloud.clear_fault()
        if not outage.hits and kind is FaultKind.SERVER_ERROR:  # After that one, it may hold back.
            raise Blocked(f"this needs Create to meet the fault on {Scope.WRITES}", got=answer.in_full)


@rule(
    conduct.NO_SHORTAGE,
    level=SHOULD,
    source=sources.LAUNCH,
    matters="Karpenter deletes the claim and makes another, in a loop, and reports a shortage that is not there.",
    fix="Return InsufficientCapacityError only for the cloud's codes for a shortage, and pass every other error on.",
    needs=[features.LAUNCHES],
    cases={"errors": features.API_ERRORS, "no-error": []},
    faults=["any-error-is-a-shortage", "server-error-is-not-ready", "first-launch-is-a-shortage"],
    added=RELEASE_0_2,
    watched=True,
)
def test_only_a_shortage_ends_a_claim(case: str, core: Core, cloud: Cloud) -> None:
    """While nothing is sold out and the NodeClass is ready, Create returns neither of the errors on which Karpenter
    deletes the NodeClaim.

    Those are InsufficientCapacityError and, for a passing error of the cloud, NodeClassNotReadyError. Every call to
    Create in every check and trial is judged.
    """
    if case == "errors":
        _launch_in_each_outage(core, cloud)
    else:
        core.launch()


@rule(
    conduct.STABLE,
    level=SHOULD,
    source=sources.FITS,
    matters="Karpenter never tries an unavailable offering, so pods get dearer nodes or none while there is capacity.",
    fix="Mark only the offering that was refused, and only for a shortage. Copy cached types before you filter them.",
    needs=[features.LAUNCHES],
    cases={
        "errors": features.API_ERRORS,
        "launches": [],
        "shortage": [cloud_features.SHORTAGES, Control.SOLD_OUT, Control.INSTANCES],
    },
    faults=["throttling-marks-the-offering", "create-filters-the-cache", "shortage-marks-everything"],
    added=RELEASE_0_2,
    watched=True,
)
def test_offerings_change_only_for_a_shortage(case: str, core: Core, cloud: Cloud, shortage: Shortage) -> None:
    """GetInstanceTypes drops an offering, or marks it unavailable, only after a shortage that concerns that offering.

    The list is compared after every Create that fails or meets a fault, and after every shortage. Where the cloud's
    error does not speak of one offering alone, all of that type, that zone and that capacity type may go.
    """
    if case == "errors":
        _launch_in_each_outage(core, cloud)
    elif case == "launches":
        core.launch(core.menu().one_offering())
        core.conduct.require_same_offerings("after a launch that succeeded")
    else:
        shortage.begin(core.menu().one_offering())
        core.conduct.compare_in_shortage(shortage.discover().value)


@rule(
    conduct.ONE_INSTANCE,
    level=SHOULD,
    source=sources.POPULATE,
    matters="A claim keeps one provider ID. The other instance is paid for, and joins as a node that nothing manages.",
    fix="Once the cloud has accepted a launch, try no other offering until you have ended that instance.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS, Control.INSTANCES],
    faults=["failed-poll-launches-again"],
    added=RELEASE_0_2,
    watched=True,
)
def test_one_call_launches_one_instance(world: KarpenterWorld, core: Core, cloud: Cloud) -> None:
    """One call to Create leaves at most one instance, even if one of its cloud calls is refused.

    Each kind of cloud call from Create's first write on is refused once, for a claim that permits several offerings.
    The instances are also counted after every other check and trial.
    """
    choice = core.menu().cheapest(types=3)
    core.launch(choice)  # What a provider sets up once is then in place.

    def launch(trap: Trap | None) -> Tap:
        cloud.gateway.tap = tap = Tap(trap)
        try:
            for _, (claim, _) in zip(
                attempts(world.deadlines.converge.sparingly()), core.keep_trying(choice), strict=False
            ):
                if tap.hits or claim.launched:
                    break
        finally:
            tap.close()
            cloud.gateway.tap = None
        core.conduct.require_one_each()
        return tap

    points: dict[str, Point] = {}
    for point in launch(None).points:
        if points or point.writes:
            points.setdefault(point.call, point)
    cloud.disturbed = True
    if not sum(launch(Trap(point, Injection.REFUSED)).hits for point in reversed(points.values())):
        raise Blocked("this needs Create to meet a refused call", got="it made none of the writes that it made before")


def _words(value: Any) -> Iterator[str]:
    """Yields the keys and the lines of text in a patch."""
    if isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _words(each)
    elif isinstance(value, str):
        yield from (line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORTEST_WORD)


@rule(
    conduct.OWN_SETTINGS,
    level=SHOULD,
    source=sources.interface("CloudProvider.Create"),
    matters="A node joins with another pool's labels, taints or user data, or is taken for another claim's.",
    fix="Copy a shared map before you add to it, and key each cache and batch by all that goes into a launch.",
    needs=[features.LAUNCHES, Control.INSTANCES, CLOUD_COMMAND],
    cases={"node-pools": [], "node-classes": [features.DRIFT_PATCH, features.OUR_CLOUD]},
    faults=["adds-to-shared-tags", "names-the-first-claim", "caches-user-data"],
    added=RELEASE_0_2,
    watched=True,
)
def test_a_claim_gets_nothing_of_anothers(case: str, world: KarpenterWorld, core: Core, lookups: Lookups) -> None:
    """Neither the NodeClaim that Create returns nor the instance's tags and user data have anything of another
    NodeClaim, NodePool or NodeClass.

    A second NodePool has a label and a taint, or a copy of the NodeClass with the first drift_patch. Claims of both
    pools are launched in turn, and at once. Other claims' names are also looked for after every other check.
    """
    choice = core.menu().one_offering()
    words = {_OTHER, f"{_OTHER}-label", f"{_OTHER}-taint"}
    node_class = world.node_class

    def found(claim: Claim) -> dict[str, str]:
        places = conduct.described(claim, core.instance_of(claim)).items()
        return {f'"{word}" in its {place}': word for place, text in places for word in sorted(words) if word in text}

    first = core.launch(choice)
    if case == "node-classes":
        words |= {*_words(node_class.drifts[0].changes["spec"])}
        node_class = node_class.copy(_OTHER, node_class.drifts[0])
    words -= {*found(first).values()}
    pool = world.create_pool(_OTHER, node_class, mark=_OTHER)
    world.check.on_end(partial(world.testbed.cluster.api.delete, pool))
    # Whichever launch fills a cache that is keyed too coarsely, it is now the other pool's.
    world.implementation.stop()
    world.testbed.cloud_side.backend.forget_set_up()
    world.provider.empty_caches()
    world.check.mark_dirty()

    alone = core.launch(choice, pool)
    after = core.launch(choice)
    beside, *theirs = core.together(partial(core.launch, choice), [None, pool, pool])

    for claim in (after, beside):
        message = "a claim got what belongs to another pool" + (" or NodeClass" if case == "node-classes" else "")
        require(not (wrong := found(claim)), message, expected="only its own", got=some(wrong, separator="\n"))
    for claim in theirs:
        lacking = sorted(found(alone).keys() - found(claim).keys())
        message = "a claim that was launched beside another pool's lacks what one of its own pool got alone"
        require(not lacking, message, expected=some(lacking, separator="\n"), got="not that")
    with given("fresh claims not to be drifted", rule="karpenter.drift.fresh-not-drifted"):
        core.together(lookups.await_undrifted, [alone, after, beside, *theirs])


@rule(
    conduct.SPARES,
    level=SHOULD,
    source=sources.ORPHAN_SWEEP,
    matters="Nodes that nobody asked to remove go without a drain, in this cluster or in another of the same account.",
    fix="Act only on what has both this cluster's tag and the claim's or the NodeClass's. Other clusters reuse names.",
    needs=[features.LAUNCHES, Control.INSTANCES],
    cases={"claim": [], "node-class": [features.OUR_CLOUD]},
    faults=["deletes-by-the-claims-name", "drops-unknown-nodes", "node-class-takes-instances-along"],
    added=RELEASE_0_2,
    watched=True,
)
def test_what_is_someone_elses_is_untouched(
    case: str, world: KarpenterWorld, core: Core, cloud: Cloud, termination: Termination
) -> None:
    """Deleting a NodeClaim or a NodeClass touches no other NodeClaim's instance, no instance of another cluster, and no
    unrelated Node.

    The other cluster's instance is a twin of the deleted claim's, where the cloud control has Launch. After every other
    check too, the instances of claims that nobody deleted must still run.
    """
    api = world.testbed.cluster.api
    choice = core.menu().one_offering()
    other = world.node_class.copy(_OTHER) if case == "node-class" else None
    pool = world.create_pool(_OTHER, other) if other else None
    if pool:
        world.check.on_end(partial(api.delete, pool))
    doomed, kept = core.launch(choice, pool), core.launch(choice)
    core.instance_of(kept)
    twins = [core.launch_twin(doomed)] if cloud.offers(Control.LAUNCH) else []
    node = api.create(world.testbed.node("conformance-unrelated", "unrelated://machine"))
    world.check.on_end(partial(api.delete, node))

    termination.delete(doomed)
    core.claims.remove(doomed)
    if other and not other.delete():
        raise Blocked("this needs a NodeClass with no claim to go once it is deleted", got="its finalizer stays")
    world.provider.list()

    for twin in twins:
        now = cloud.find(twin.provider_id)
        got = (
            "it has ended" if not now or now.state == "terminating" else f"it is {now.state}, with the tags {now.tags}"
        )
        same = now and (now.state, now.tags) == (twin.state, twin.tags)
        require(same, "another cluster's instance was touched", expected=f"{twin.provider_id} as it was", got=got)
    stored = api.get(node)
    same_node = stored and (stored["spec"], stored["metadata"].get("labels")) == (
        node["spec"],
        node["metadata"]["labels"],
    )
    got = "it was changed" if stored else "it was deleted"
    require(same_node, "a Node that is no claim's was touched", expected="conformance-unrelated as it was", got=got)


@rule(
    "karpenter.meta.quiet-at-rest",
    level=SHOULD,
    source=sources.COLLECTOR,
    matters="Karpenter calls Get, List, GetInstanceTypes and IsDrifted all the time, and writes use up the rate "
    "limits that launches need.",
    fix="Compare before you write, and keep Get, List, GetInstanceTypes and IsDrifted free of side effects.",
    needs=[features.LAUNCHES],
    faults=["list-tags-again", "status-has-a-clock"],
    added=RELEASE_0_2,
)
def test_nothing_is_written_at_rest(world: KarpenterWorld, provider: Provider, core: Core, lookups: Lookups) -> None:
    """With one registered NodeClaim and nothing changing, the provider stops writing to the cloud and to the API
    server.

    Get, List, GetInstanceTypes and IsDrifted are called meanwhile. It must be quiet for half a second on end.
    """
    claim = core.launch()
    lookups.given_listed([claim])
    core.claims.register(claim)
    audit, cloud = world.testbed.audit, world.check.cloud
    window = replace(world.deadlines.converge, seconds=_REST_SECONDS, first_pause=_REST_SECONDS / 2, news=None)
    if not (audit or cloud.offers(Control.FAULTS)):
        raise Needs(Control.FAULTS, why="neither the cloud's calls nor the cluster's can be seen")

    def quiet() -> None:
        began, mark = time.monotonic(), audit.mark() if audit else 0
        for _ in attempts(window):
            provider.get(claim.id)
            provider.list()
            provider.is_drifted(core.claims.current(claim))
            core.ask_for_types()
        writes = cloud.calls(began, writes=True) if cloud.offers(Control.FAULTS) else []
        writes += dict.fromkeys(map(str, audit.writes(mark) if audit else ()))
        require(not writes, "the provider keeps writing while nothing changes", expected="no write", got=some(writes))

    eventually(world.deadlines.converge, quiet)
