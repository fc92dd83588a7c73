"""The whole way, with the real kube-scheduler as the caller."""

from dataclasses import replace

from conformance.core.errors import SetupError
from conformance.core.findings import Blocked, Breach, given
from conformance.core.rule import MUST, rule
from conformance.core.waiting import attempts, overdue
from conformance.suites.extender import sources
from conformance.suites.extender.features import A_SAY_IN_PLACING, EACH_MODE, FILTER_OR_BIND, INPUTS
from conformance.suites.extender.rounds import Rounds, accepted_bind, keeping_some, require_subset
from conformance.suites.extender.scheduler import refusal
from conformance.suites.extender.target import Mode, Verb
from conformance.suites.extender.world import ExtenderWorld
from conformance.world.clusters import NODE_CHANGES
from fakecloud.cluster.api import Object, name_of


@rule(
    "extender.scheduler.places-pod",
    level=MUST,
    source=sources.scheduler("schedule_one.go", "findNodesThatPassExtenders"),
    matters="The pod stays pending. The real scheduler decodes each Node of a reply in full, which the other checks "
    "do not.",
    fix="Read the scheduler's message in the failure. Return each Node as you got it.",
    when=[FILTER_OR_BIND],
    needs=[NODE_CHANGES, A_SAY_IN_PLACING],
    cases=EACH_MODE,
    may_need=INPUTS,
    faults=["mangles-nodes"],
)
def test_the_real_scheduler_places_a_pod(rounds: Rounds, mode: Mode, world: ExtenderWorld) -> None:
    """With the extender in its configuration, the real kube-scheduler binds a pod for which the extender has room.

    The scheduler runs with no preemption, and with no filter of its own but node affinity.
    """
    verbs = world.usable_verbs
    stage = world.stage
    template = stage.templates[0]
    if Verb.FILTER in verbs:
        answers = rounds.play(Verb.FILTER, mode, keeping_some)
        # The scheduler would bind the pod to any Node that filter returns, and the cluster may have other people's.
        with given("filter to return only offered nodes", rule="extender.filter.subset"):
            require_subset(answers)
        template = stage.template_of(next(answer.reply.pod for answer in answers if answer.kept))

    with stage.pod(template, schedulerName=world.scheduler(mode)) as pod:
        node, said = _await_placement(world, pod)

    if node in map(name_of, stage.nodes):
        world.cover("kube-scheduler")
        return
    got = (
        f"{said['reason']}: {said.get('message', '')}" if said else "it is pending, and the scheduler has no complaint"
    )
    if not node and said.get("reason") == "Unschedulable":
        raise Blocked("this needs a pod that its own node affinity and the extender let onto a node", got=got)
    if not node and '"DefaultBinder"' in said.get("message", ""):
        raise Blocked("this needs the cluster to let our scheduler bind a pod", got=got)
    if not (node or said or Verb.BIND in verbs):
        raise SetupError(f"our kube-scheduler never tried {name_of(pod)}", hint="Raise timeouts.scale, or see logs/.")
    if not node and Verb.BIND in verbs:
        rounds.play(Verb.BIND, mode, accepted_bind)  # An extender is free to refuse, and then this is blocked.
    message = f"kube-scheduler did not get {name_of(pod)} bound to a node that it offered"
    if said.get("reason") == "SchedulerError":
        message = f"kube-scheduler met an error as it tried to place {name_of(pod)}"
    breach = Breach(message, expected="a bound pod", got=f"it is on {node}" if node else got)
    raise overdue(breach, world.deadlines.converge)


def _await_placement(world: ExtenderWorld, pod: Object) -> tuple[str, Object]:
    """Returns the pod's node, or else the scheduler's last refusal."""
    # The scheduler says nothing while it waits for the extender, which has its timeout for each verb.
    for _ in attempts(world.deadlines.converge.plus(len(world.usable_verbs) * world.client.timeout.seconds)):
        world.implementation.require_alive()
        if refusal(world.stage.now(pod)) or world.stage.node_of(pod):
            break
    said: Object = {}
    for attempt in attempts(replace(world.deadlines.converge, news=None)):  # Our own patch would be news.
        world.implementation.require_alive()
        if node := world.stage.node_of(pod):
            world.check.trace.add("scheduler", f"{name_of(pod)} is bound to {node}")
            return node, {}
        if said := refusal(world.stage.now(pod)):
            world.check.trace.add("scheduler", f"{name_of(pod)}: {said['reason']}: {said.get('message', '')}")
            # A refused pod waits for a change in the cluster, and the extender's cache catching up is none.
            nudge = {"metadata": {"annotations": {"provider-conformance/try": str(attempt)}}}
            world.testbed.cluster.api.patch(pod, nudge)
    return "", said
