"""What goes wrong around a provider that runs whole. All but the first of these would disturb any other story."""

import threading
from contextlib import suppress

from conformance.cloud.client import FaultKind, Stock
from conformance.core.findings import Breach, Needs, given, require
from conformance.core.rule import MUST, SHOULD, Control
from conformance.core.text import count, some
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.contract.requirements import INSTANCE_TYPE
from conformance.suites.karpenter.lifecycle.company import side_by_side
from conformance.suites.karpenter.lifecycle.features import SECOND_TYPE
from conformance.suites.karpenter.lifecycle.objects import Wish, holds, label, term
from conformance.suites.karpenter.lifecycle.rules import lifecycle_rule
from conformance.suites.karpenter.lifecycle.story import Story
from conformance.world import cloud_features
from fakecloud.gateway.calls import Call

_STOPS_AT_ONCE = Wish(grace_seconds=0)
"""No kubelet is left to end a pod, and core would wait a minute past its grace period."""
_RETRIES_SECONDS = 60
"""Core may take 10 s to look at a pending pod again, after each offering that turns out to be sold out."""
_OUTAGE_SECONDS = 11
"""Core looks for nodes to disrupt every 10 s."""
_RECOVERY_SECONDS = 2


@lifecycle_rule(
    "dead-machine",
    level=MUST,
    source=sources.NODE_FINALIZER,
    matters="The Node hangs in Terminating, and its pods are not moved.",
    fix="Return NodeClaimNotFoundError from Get and Delete for a machine that has ended.",
    when=[cloud_features.API],
    faults=["cannot-believe-a-death"],
)
@side_by_side
def test_a_dead_machines_node_can_be_deleted(story: Story, case: str) -> None:
    """When a machine dies and the CCM deletes its Node, the Node and its NodeClaim go, and the pod runs elsewhere."""
    old = story.given_a_node(_STOPS_AT_ONCE)

    story.kill_machine(old)

    story.eventually(story.deadlines.terminate, lambda: story.require_ended(old))
    story.eventually(story.deadlines.ready, lambda: story.moved_from(old))


@lifecycle_rule(
    "dead-claim-collected",
    level=MUST,
    source=sources.COLLECTOR,
    matters="Where no CCM deletes the Node, the claim stays for ever, and counts against its NodePool's limits.",
    fix="Leave a machine that has ended out of List.",
    faults=["lists-the-dead"],
)
def test_a_dead_machines_claim_is_collected(story: Story) -> None:
    """When a machine dies and nobody deletes its Node, Karpenter garbage-collects the NodeClaim, and the pod runs
    elsewhere.

    Core's collector runs every 2 minutes and when it starts, so we restart the provider.
    """
    old = story.given_a_node(_STOPS_AT_ONCE)
    story.scene.fleet.removes_nodes = False

    story.kill_machine(old)

    def is_down() -> None:
        node = story.scene.node(old.claim)
        down = old.machine.gone and not (node and holds(node, "Ready"))
        require(down, "it has not ended", expected="a machine that has gone", got="it is still listed")

    with given("the machine to end"):
        story.eventually(story.deadlines.terminate, is_down)
    story.world.implementation.restart()
    story.eventually(story.deadlines.terminate, lambda: story.require_ended(old))
    story.eventually(story.deadlines.ready, lambda: story.moved_from(old))


@lifecycle_rule(
    "sold-out",
    level=MUST,
    source=sources.LAUNCH,
    matters="The pod stays pending while other types are in stock, and the cloud is asked for the same one for ever.",
    fix="Try the claim's other types. If none is left, return InsufficientCapacityError, and have GetInstanceTypes "
    "show what is sold out as unavailable.",
    when=[cloud_features.SHORTAGES],
    needs=[Control.SOLD_OUT],
    may_need=[SECOND_TYPE],
    faults=["insists-on-one-type"],
)
def test_the_pod_lands_elsewhere(story: Story) -> None:
    """When the instance type that the provider chooses first is sold out, a pending pod gets a Node of another type,
    with no loop of launches.
    """
    first = story.given_a_node()
    if not (kind := first.machine.instance.get("type")):
        raise Needs(why="the cloud control's Instances gives no type")
    story.cloud.sell_out(Stock(type=kind))

    try:
        [second] = story.run(longer=_RETRIES_SECONDS)
    except Breach:
        _require_a_second_type(story, label(first.claim, INSTANCE_TYPE))
        raise

    if second.machine.instance.get("type") == kind:
        raise Needs(why=f"the pod runs on a {kind}, although SetSoldOut had sold that out")


def _require_a_second_type(story: Story, first: str) -> None:
    """Only a provider that has forgotten the shortage can tell. What goes wrong here is not what the rule found."""
    story.remove_pods()
    story.cloud.restock()
    story.world.implementation.restart()
    with suppress(Breach):
        story.run_with(SECOND_TYPE, Wish(selects=[term(INSTANCE_TYPE, "NotIn", first)]))


@lifecycle_rule(
    "outage",
    level=MUST,
    source=sources.DRIFT,
    matters="A few seconds of errors from the cloud's API evict the pods of every node.",
    fix="Return the cloud's error from IsDrifted, Get and List, and keep the NodeClass's status as it was.",
    when=[cloud_features.API],
    needs=[Control.FAULTS],
    faults=["drifts-in-the-dark"],
)
def test_an_outage_removes_no_node(story: Story) -> None:
    """No healthy Node drifts or is removed while every call to the cloud fails, or just afterwards.

    We have core ask about drift, and the provider reconcile the NodeClass, during the outage.
    """
    placed = story.given_a_node()

    outage = story.cloud.inject(FaultKind.SERVER_ERROR)
    story.api.patch(story.node_class, {"metadata": {"annotations": {"example.com/nudge": story.name}}})

    def stays() -> None:
        story.nudge()
        story.require_untouched(placed, "because of an outage")

    story.throughout(_OUTAGE_SECONDS, stays)
    story.cloud.clear_fault()
    story.throughout(_RECOVERY_SECONDS, stays)
    if not outage.hits:
        raise Needs(why=f"the provider made no call to its cloud in the {_OUTAGE_SECONDS} s of the outage")


@lifecycle_rule(
    "killed-in-launch",
    level=SHOULD,
    source=sources.RELAUNCH,
    matters="A machine that no claim has is paid for, for ever. Or the claim is stuck, and core with it.",
    fix="Take over the claim's earlier machine in Create, or run a controller that ends machines which no claim has.",
    when=[cloud_features.API, features.QUICK_COLLECTOR],
    needs=[Control.FAULTS],
    faults=["loses-its-first-launch"],
    slow=True,
)
def test_a_kill_leaves_one_machine_a_claim(story: Story) -> None:
    """A provider that is killed just after the cloud has launched a machine, and then restarted, ends up with one
    machine for each NodeClaim.

    It dies before it gets the cloud's answer.
    """
    world = story.world
    story.given_a_node()
    before = {each.provider_id for each in story.cloud.instances()}
    killed = threading.Event()

    def kill_on_launch(call: Call) -> None:
        if call.writes and not killed.is_set() and {each.provider_id for each in story.cloud.instances()} - before:
            world.kill(f"kills the provider, before it gets the answer to {call.name}")
            killed.set()

    listeners = story.cloud.gateway.listeners
    listeners.append(kill_on_launch)
    world.check.on_end(lambda: listeners.remove(kill_on_launch))
    workload = story.deploy()
    with given("a second launch"):
        story.eventually(story.deadlines.ready, lambda: require(killed.is_set(), "the cloud made no machine"))

    world.implementation.restart()

    story.eventually(story.deadlines.ready, lambda: story.running(workload))
    story.eventually(story.deadlines.terminate, lambda: _require_all_claimed(story))


@lifecycle_rule(
    "orphan-collected",
    level=SHOULD,
    source=sources.ORPHAN_SWEEP,
    matters="Core ends only the machines of claims that it knows. Any other is paid for, for ever.",
    fix="Run a controller that ends the machines in List which no NodeClaim has, once they are some seconds old.",
    when=[features.QUICK_COLLECTOR],
    faults=["collects-nothing"],
    slow=True,
)
def test_a_machine_with_no_claim_is_collected(story: Story) -> None:
    """A machine whose NodeClaim was removed while the provider was down is terminated within timeouts.terminate."""
    placed = story.given_a_node()
    story.remove_pods()
    story.world.kill("stops the provider")

    story.trace.add("suite", f"removes {placed.life.name}, and its finalizer")
    story.scene.remove_at_once(placed.claim)
    story.eventually(story.deadlines.converge, lambda: require(placed.life.gone, "the NodeClaim stays"))
    story.world.implementation.restart()

    story.eventually(story.deadlines.terminate, lambda: _require_all_claimed(story))


def _require_all_claimed(story: Story) -> None:
    claimed = [story.scene.machine(each.claim) for each in story.scene.lives(story.name) if not each.gone]
    if spare := [each for each in story.scene.machines() if not any(each is other for other in claimed)]:
        raise Breach(
            f"{count(len(spare), 'machine')} with no NodeClaim {'stays' if len(spare) == 1 else 'stay'} in the cloud",
            expected="that the provider ends what no claim has",
            got=some(each.instance["providerID"] for each in spare)
            + ". For a slower collector, add quick-collector to karpenter.without",
        )
