"""Which nodes a pod may go to, and why not to the others."""

from conformance.core.findings import Breach, require, require_none
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, rule
from conformance.suites.extender import sources
from conformance.suites.extender.client import judging
from conformance.suites.extender.features import EACH_MODE, FILTER, INPUTS, REJECTIONS
from conformance.suites.extender.protocol.messages import FILTER_SHAPE, Filtered, Reply, listed
from conformance.suites.extender.rounds import (
    NotYet,
    Rounds,
    keeping_some,
    nothing_to_judge,
    require_subset,
    without_error,
)
from conformance.suites.extender.target import Mode, Verb
from conformance.suites.extender.world import ExtenderWorld
from fakecloud.cluster.api import name_of


def _require_a_rejection(answers: list[Filtered]) -> None:
    if not any(answer.rejected or answer.failed for answer in answers):
        raise nothing_to_judge("filter rejected no node for any pod").finding


@rule(
    FILTER_SHAPE,
    level=MUST,
    source=sources.caller("Filter"),
    matters="The scheduler finds no node in the reply, or cannot decode it, and the pod stays pending.",
    fix="Return an ExtenderFilterResult, with Nodes if the request had Nodes, and NodeNames if it had NodeNames.",
    when=[FILTER],
    cases=EACH_MODE,
    may_need=INPUTS,
    faults=["always-node-names", "failed-nodes-as-list"],
)
def test_kept_nodes_are_where_the_scheduler_looks(rounds: Rounds, mode: Mode) -> None:
    """The filter verb returns the nodes that pass in Nodes, or for a nodeCacheCapable extender in NodeNames.

    The scheduler falls back on Nodes if NodeNames is null, so that passes here.
    """
    with judging(FILTER_SHAPE, Verb.FILTER):
        rounds.play(Verb.FILTER, mode, keeping_some)


@rule(
    "extender.filter.node-names",
    level=SHOULD,
    source=sources.types("ExtenderFilterResult"),
    matters="The scheduler goes on with your copy of each Node in place of its own, and decodes them all for each pod.",
    fix="If the request has NodeNames, return the nodes that pass in NodeNames.",
    when=[FILTER],
    cases={Mode.NAMES.value: EACH_MODE[Mode.NAMES]},
    may_need=INPUTS,
    faults=["always-nodes"],
    added=RELEASE_0_2,
)
def test_names_are_answered_with_names(rounds: Rounds, mode: Mode) -> None:
    """The filter verb of a nodeCacheCapable extender returns NodeNames, and not whole Nodes."""
    for answer in rounds.play(Verb.FILTER, mode, keeping_some):
        require(
            not answer.kept or answer.field == "NodeNames",
            "filter answered NodeNames with Nodes",
            expected="the nodes that pass in NodeNames",
            got=f"{answer.reply.call} -> {answer.reply.content.quoted}",
        )


@rule(
    "extender.filter.whole-nodes",
    level=SHOULD,
    source=sources.caller("Filter"),
    matters="The scheduler scores your copy of each Node in place of its own, so preferred affinity and spreading no "
    "longer find their labels.",
    fix="Return each Node that passes as it came, and not your own model of it.",
    when=[FILTER],
    cases={Mode.NODES.value: EACH_MODE[Mode.NODES]},
    may_need=INPUTS,
    faults=["returns-bare-nodes"],
    added=RELEASE_0_2,
)
def test_nodes_keep_their_labels(rounds: Rounds, mode: Mode, world: ExtenderWorld) -> None:
    """Each Node that the filter verb returns in Nodes still has every label key that it was offered with."""
    offered = {name_of(node): node["metadata"].get("labels") or {} for node in world.stage.nodes}

    for answer in rounds.play(Verb.FILTER, mode, keeping_some):
        lost = {
            name: f"it lacks {listed(missing)}"
            for name, keys in answer.labels.items()
            if (missing := [key for key in offered[name] if key not in keys])
        }
        require_none(lost, "Node", "came back from filter with fewer labels", expected="each as it was offered")


@rule(
    "extender.filter.subset",
    level=MUST,
    source=sources.caller("Filter"),
    matters="The scheduler's own filters have ruled out the nodes that it did not offer. It binds the pod to one all "
    "the same, or with nodeCacheCapable, fails the attempt.",
    fix="Choose among the nodes of this request, not those of your cache or of an earlier call.",
    when=[FILTER],
    cases=EACH_MODE,
    may_need=INPUTS,
    faults=["invents-a-node", "filters-its-own-list", "filters-the-last-offer"],
)
def test_only_offered_nodes_are_kept(rounds: Rounds, mode: Mode) -> None:
    """The filter verb returns only nodes that it was offered.

    Each pod is offered all nodes, each half, all in reverse, and single nodes.
    """
    require_subset(rounds.play(Verb.FILTER, mode, keeping_some))


@rule(
    "extender.filter.disjoint",
    level=MUST,
    source=sources.types("ExtenderFilterResult"),
    matters="The scheduler goes by the nodes that are returned, so the pod may land on one that you meant to refuse.",
    fix="Leave a node out of Nodes or NodeNames when you put it in FailedNodes or FailedAndUnresolvableNodes.",
    when=[FILTER, REJECTIONS],
    cases=EACH_MODE,
    may_need=INPUTS,
    faults=["keeps-failed-nodes", "keeps-unresolvable-nodes"],
)
def test_no_node_both_passes_and_fails(rounds: Rounds, mode: Mode) -> None:
    """No node is both returned by the filter verb and named in one of its maps of failed nodes."""
    answers = rounds.play(Verb.FILTER, mode, keeping_some)

    _require_a_rejection(answers)
    for answer in answers:
        both = [name for name in answer.kept if name in answer.failed]
        require(
            not both,
            f"filter both kept and failed {listed(both)}",
            expected="each node in one place",
            got=f"{answer.reply.call} -> {answer}",
        )


@rule(
    "extender.filter.reasons",
    level=SHOULD,
    source=sources.types("FailedNodesMap"),
    matters="The scheduler tries preemption only on nodes in FailedNodes, and the pod's events give no reason for a "
    "node that is in neither map. An Error ends the attempt with no preemption at all.",
    fix="Put each node that you refuse in FailedNodes, or in FailedAndUnresolvableNodes if evicting pods would not "
    "help. Keep Error for your own failures.",
    when=[FILTER, REJECTIONS],
    cases=EACH_MODE,
    may_need=INPUTS,
    faults=["drops-nodes-silently", "rejects-with-error"],
)
def test_rejected_nodes_have_reasons(rounds: Rounds, mode: Mode) -> None:
    """Each node that the filter verb rejects is in FailedNodes or FailedAndUnresolvableNodes, and Error stays empty.

    An Error counts as a rejection if it lasts while other offers are answered without one.
    """

    def explained(replies: list[Reply]) -> list[Filtered]:
        answers = without_error(replies)
        for answer in map(Filtered.of, replies):
            silent = [name for name in answer.rejected if name not in answer.failed]
            if answer.error or silent:
                what = (
                    "answered some offers with Error" if answer.error else f"left out {listed(silent)} with no reason"
                )
                expected = "each rejected node in a map of failed nodes"
                got = f"{answer.reply.call} -> {answer}"
                raise NotYet(f"filter {what}", Breach(f"filter {what}", expected=expected, got=got))
        return answers

    answers = rounds.play(Verb.FILTER, mode, explained)

    _require_a_rejection(answers)
