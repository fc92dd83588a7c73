"""Generated orders of the steps that the other rules take in one order each."""

from conformance.core.conditions import Need
from conformance.core.findings import Needs
from conformance.core.rule import MUST, Control, rule
from conformance.explore.sequences.search import Fixed, Search, Share
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import CLOUD_COMMAND
from conformance.suites.karpenter.sequences.model import MODEL, RESTART, RESTOCK, SELL_OUT, TERMINATE
from conformance.suites.karpenter.sequences.player import KarpenterPlayer
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features

QUICK = Share(sequences=2, steps=10, restarts=2)
_SHORTAGE = (SELL_OUT, RESTOCK)
FIXED = [
    Fixed("karpenter.create.provider-id", "create a"),
    Fixed("karpenter.create.distinct-ids", "create a, create b, create c"),
    Fixed("karpenter.get.round-trip", "create a, create b"),
    Fixed("karpenter.list.includes-created", "create a, create b, create c"),
    Fixed("karpenter.list.empty-ok", "restart"),
    Fixed("karpenter.delete.terminates", "create a, create b, delete a"),
    Fixed("karpenter.delete.not-found-when-gone", "create a, delete a"),
    Fixed("karpenter.get.not-found", "create a, delete a"),
    Fixed("karpenter.delete.not-found-when-gone", "create a, terminate a, delete a", (TERMINATE,)),
    Fixed("karpenter.get.not-found", "create a, terminate a", (TERMINATE,)),
    Fixed("karpenter.create.insufficient-capacity", "sell out", _SHORTAGE),
    Fixed("karpenter.instance-types.unavailable-still-listed", "sell out", _SHORTAGE),
    Fixed("karpenter.offerings.unavailable-still-listed", "sell out", _SHORTAGE),
]


@rule(
    "karpenter.sequence.any-order",
    level=MUST,
    source=sources.interface("CloudProvider"),
    matters="Launches, deletions, shortages and restarts come in any order. After the failing order, Karpenter would "
    "leak an instance, remove a healthy node, or keep a dead one.",
    fix="Look for what the provider keeps only in memory, and for a cache that one of these steps leaves wrong. The "
    "cloud's own answer must win.",
    needs=[features.LAUNCHES],
    may_need=[Control.TERMINATE, Control.SOLD_OUT, CLOUD_COMMAND, cloud_features.SHORTAGES],
    faults=["deletes-only-its-own-launches", "early-launch-hides-older-ones", "shortage-hides-instances"],
    explores=True,
)
def test_steps_work_in_any_order(world: KarpenterWorld) -> None:
    """Create, Delete, Get and List meet their MUST rules in any order of calls, terminations, shortages and restarts.

    Sequences over three claims are drawn from the seed. Each step is held to what another MUST rule requires of it. A
    sequence that fails is shortened. If the target cannot take some kind of step, the others are still played, and can
    fail the rule but not pass it. A cloud that is without shortages needs no step for them.
    """
    player = KarpenterPlayer(world)
    sells_out = world.has(cloud_features.SHORTAGES)
    needs: dict[str, Control | Need] = {RESTART: CLOUD_COMMAND, TERMINATE: Control.TERMINATE}
    if sells_out:
        needs |= dict.fromkeys(_SHORTAGE, Control.SOLD_OUT)
    model = MODEL.without(*(verb for verb, need in needs.items() if not world.has(need)))
    if not (sells_out and player.has_a_fallback):
        model = model.without(*_SHORTAGE)

    Search(model, player, FIXED, world.check.exploration, world.check.trace).run(QUICK)

    if not world.check.exploration.effort.trial:
        world.require(*dict.fromkeys(needs.values()))
        if sells_out and not player.has_a_fallback:
            raise Needs(why="a shortage in a sequence needs a second instance type to fall back on")
