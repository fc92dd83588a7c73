"""The scores that prioritize gives. The scheduler checks none of this, and logs a bad reply only at -v=5."""

from collections import Counter

from conformance.core.findings import require
from conformance.core.rule import MUST, SHOULD, rule
from conformance.suites.extender import sources
from conformance.suites.extender.client import judging
from conformance.suites.extender.features import EACH_MODE, INPUTS, PRIORITIZE
from conformance.suites.extender.protocol.messages import SCORE_SHAPE, Reply, listed, scores, summary
from conformance.suites.extender.rounds import Rounds, nothing_to_judge
from conformance.suites.extender.target import Mode, Verb

_HIGHEST = 10


def _scoring_some(replies: list[Reply]) -> list[Reply]:
    if scoring := [reply for reply in replies if scores(reply)]:
        return scoring
    raise nothing_to_judge("prioritize scored no node for any pod")


def _scoring_some_offered(replies: list[Reply]) -> list[Reply]:
    scoring = _scoring_some(replies)
    if not any(host in reply.offered for reply in scoring for host, _ in scores(reply)):
        raise nothing_to_judge("prioritize scored none of the nodes that it was offered")
    if not any(score for reply in scoring for host, score in scores(reply) if host in reply.offered):
        raise nothing_to_judge("prioritize gave every node 0, which is in range on any scale")
    return scoring


@rule(
    SCORE_SHAPE,
    level=MUST,
    source=sources.types("HostPriority"),
    matters="The scheduler drops a reply that it cannot decode, and places the pod as if there were no extender.",
    fix="Return a HostPriorityList: a JSON array of objects with Host, and with Score as a whole number.",
    when=[PRIORITIZE],
    cases=EACH_MODE,
    may_need=INPUTS,
    faults=["scores-as-floats", "scores-in-an-object", "scores-without-host"],
)
def test_scores_are_a_list_of_hosts_and_integers(rounds: Rounds, mode: Mode) -> None:
    """The prioritize verb returns a list of Host and integer Score.

    It is offered what filter kept, and never a single node.
    """
    with judging(SCORE_SHAPE, Verb.PRIORITIZE):
        rounds.play(Verb.PRIORITIZE, mode, _scoring_some)


@rule(
    "extender.score.range",
    level=MUST,
    source=sources.types("MaxExtenderPriority"),
    matters="The scheduler multiplies each score by 10 to match its plugins' scale, so one out of range outvotes "
    "affinity and spreading.",
    fix="Scale scores to between 0 and 10, and list each node once. To count for more, raise the extender's weight.",
    when=[PRIORITIZE],
    cases=EACH_MODE,
    may_need=INPUTS,
    faults=["scores-out-of-hundred", "scores-below-zero", "scores-twice"],
)
def test_scores_are_from_0_to_10(rounds: Rounds, mode: Mode) -> None:
    """The prioritize verb gives each node a score from 0 to 10.

    Like the scheduler, we add up the scores of a node that is listed twice, and ignore a node that was not offered.
    """
    for reply in rounds.play(Verb.PRIORITIZE, mode, _scoring_some_offered):
        totals: Counter[str] = Counter()
        for host, score in scores(reply):
            totals[host] += score
        for host in reply.offered:
            require(
                0 <= totals[host] <= _HIGHEST,
                f"prioritize gave {host} a total of {totals[host]}",
                expected=f"0 to {_HIGHEST}",
                got=f"{reply.call} -> {summary(reply)}",
            )


@rule(
    "extender.score.subset",
    level=SHOULD,
    source=sources.scheduler("schedule_one.go", "prioritizeNodes"),
    matters="The scheduler ignores the score of a host that it did not offer, so a wrong name or a stale list loses "
    "your preference.",
    fix="Score the nodes of this request, under their metadata.name.",
    when=[PRIORITIZE],
    cases=EACH_MODE,
    may_need=INPUTS,
    faults=["scores-its-own-list", "scores-the-last-offer"],
)
def test_only_offered_nodes_are_scored(rounds: Rounds, mode: Mode) -> None:
    """The prioritize verb scores only nodes that it was offered."""
    for reply in rounds.play(Verb.PRIORITIZE, mode, _scoring_some):
        strangers = [host for host, _ in scores(reply) if host not in reply.offered]
        require(
            not strangers,
            f"prioritize scored {listed(strangers)}, which it was not offered",
            expected=f"scores for some of {listed(reply.offered)}",
            got=f"{reply.call} -> {summary(reply)}",
        )
