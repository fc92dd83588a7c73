"""Lookups when the cloud answers in another form, or late."""

import threading
from concurrent.futures import Future
from functools import partial

from conformance.core.findings import Needs, given, require
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.core.waiting import attempts, eventually
from conformance.explore.forms import LAGS, answering
from conformance.explore.lean import LeanSweep
from conformance.explore.sweep import Attempt
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import Provider
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups, require_listed
from conformance.suites.karpenter.core.termination import Termination
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features
from fakecloud.gateway.tap import FORMS, Injection


def _look_for_the_gone(world: KarpenterWorld, attempt: Attempt) -> None:
    provider = world.provider
    core = Core(world)
    gone, live = Lookups(world, core).launch_listed(2)
    Termination(world, core).lose(gone)
    core.claims.begin_deletion(gone)

    def released() -> None:
        provider.list()  # Some providers drop gone instances from their cache only here.
        answer = core.finalizer.ask(gone)
        message = "the claim of a gone instance is never let go"
        require(gone.released, message, expected="NodeClaimNotFoundError", got=answer.in_full)

    with attempt.at_risk():
        provider.get(gone.id)
        core.finalizer.ask(gone)
        if not (listing := provider.list()).error:
            with attempt.as_in("karpenter.list.includes-created"):
                require_listed([live], listing, "List left out a live instance, with no error")
        provider.get(gone.id)
        if attempt.injection in FORMS:  # The cloud may answer so for ever.
            eventually(world.deadlines.terminate, released)
    attempt.patiently(lambda: eventually(world.deadlines.terminate, released))


@rule(
    "karpenter.sweep.gone",
    level=MUST,
    source=sources.CLAIM_FINALIZER,
    matters="A claim whose instance is never reported as gone stays for ever, and a panic takes Karpenter down.",
    fix="Take a success that lacks the instance as NodeClaimNotFoundError, and check each optional field for nil.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS, Control.INSTANCES, Control.TERMINATE],
    faults=["empty-answer-is-an-error"],
    explores=True,
    added=RELEASE_0_2,
)
def test_a_gone_instance_is_gone_in_the_end(world: KarpenterWorld) -> None:
    """Delete releases the NodeClaim of a terminated instance in the end, whichever error or form of answer the cloud
    gives about that instance.

    Get and List are called too. List must still have another instance, or fail. An injected error is temporary. Another
    form of answer is permanent, since a cloud may always answer that way.
    """
    LeanSweep(world, {"": partial(_look_for_the_gone, world)}, basis="karpenter.delete.not-found-when-gone").run()


@rule(
    "karpenter.get.shown-late",
    level=SHOULD,
    source=sources.COLLECTOR,
    matters="Karpenter takes the live instance for gone, and deletes its node as soon as that is not Ready.",
    fix="Do not remember that an instance was not found, or only for a time that you give as karpenter.settle.",
    when=[cloud_features.API, LAGS],
    needs=[features.LAUNCHES, Control.FAULTS, Control.INSTANCES],
    faults=["not-found-is-remembered"],
    added=RELEASE_0_2,
)
def test_an_instance_that_is_shown_late_is_found(world: KarpenterWorld, core: Core, lookups: Lookups) -> None:
    """If the cloud's API does not show a new instance at first, Get and List find the instance once the API shows it.

    Until then, the provider is right to believe the cloud.
    """
    claim = core.launch()
    with answering(world, Injection.SHOWN_LATE, new=core.instance_of(claim).provider_id) as tap:
        for _ in attempts(world.deadlines.converge):
            world.provider.get(claim.id)
            world.provider.list()
            if tap.hits:
                break
        world.provider.get(claim.id)
    if not tap.hits:
        raise Needs(why="Get and List make no call in which this cloud shows an instance late")

    lookups.await_found(claim)
    lookups.await_listed([claim])


@rule(
    "karpenter.get.overtaken-list",
    level=SHOULD,
    source=sources.NODE_FINALIZER,
    matters="Karpenter's controllers call at the same time. On NotFound it removes a live node without draining it.",
    fix="Ask the cloud when an instance is not in the cache, or keep the entries that are newer than the List.",
    when=[cloud_features.API],
    needs=[features.LAUNCHES, Control.FAULTS],
    faults=["slow-list-replaces-the-cache"],
    added=RELEASE_0_2,
)
def test_a_slow_list_hides_no_later_launch(
    world: KarpenterWorld, provider: Provider, core: Core, lookups: Lookups
) -> None:
    """Once Get has found an instance, a List that began before its launch does not make Get lose it.

    The answer to List's first cloud call is held back, for a second at most, while Create and Get are called.
    """
    choice = core.launch().choice  # A first launch may be too slow to overtake anything.
    listing: Future[object] = Future()

    def list_until_held() -> None:
        try:
            listing.set_result(any(provider.list() and tap.hits for _ in attempts(world.deadlines.converge)))
        except Exception as error:  # noqa: BLE001 (it is raised again below)
            listing.set_exception(error)

    with answering(world, Injection.HUNG) as tap:
        # A pool's threads would keep an interrupted run from ending while a call hangs.
        threading.Thread(target=list_until_held, daemon=True).start()
        for _ in attempts(world.deadlines.converge):
            if tap.hits or listing.done():
                break
        claim = core.launch(choice)
        with given("Get to find a live instance", rule="karpenter.get.round-trip"):
            lookups.await_found(claim)
    with given("List to call the cloud"):
        require(listing.result(), "it made no call; if a cache hides them, set karpenter.settle")

    answer = provider.get(claim.id)

    message = "Get lost a live instance when an older List returned"
    require(not answer.not_found, message, expected="the NodeClaim", got=answer.in_full)
