"""Generated orders of the steps that the other rules take in one order each."""

from conformance.core.rule import MUST, rule
from conformance.explore.sequences.search import Fixed, Search, Share
from conformance.suites.dra import first_claim, sources
from conformance.suites.dra.features import PREPARE
from conformance.suites.dra.needs import CDI_DIRS, COMMAND, PRIVATE_MOUNTS
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.sequences.model import REBOOT, RESTART, model
from conformance.suites.dra.sequences.player import DraPlayer
from conformance.suites.dra.world import DraWorld

QUICK = Share(sequences=2, steps=22, restarts=3)
_KILLS = (RESTART, REBOOT)
_REUSE = ("dra.unprepare.releases", "dra.prepare.succeeds")
_UNPREPARES = ("dra.unprepare.unknown", "dra.unprepare.releases", "dra.restart.unprepare")
FIXED = [
    Fixed("dra.prepare.idempotent", "prepare a, prepare a, prepare b, prepare a, prepare a"),
    Fixed("dra.unprepare.unknown", "unprepare a"),
    Fixed("dra.unprepare.idempotent", "prepare a, unprepare a, unprepare a, unprepare a", shows_as=_UNPREPARES),
    Fixed("dra.unprepare.isolated", "prepare a, prepare b, prepare c, unprepare b, unprepare b"),
    Fixed("dra.unprepare.releases", "prepare a, prepare a, unprepare a, replace a, prepare a", shows_as=_REUSE),
    Fixed("dra.restart.stale-socket", "prepare a, restart", _KILLS),
    Fixed(
        "dra.restart.prepare",
        "prepare a, prepare b, restart, prepare a, prepare b",
        _KILLS,
        shows_as=("dra.restart.reboot", *_REUSE),
    ),
    Fixed("dra.restart.unprepare", "prepare a, restart, unprepare a, replace a, prepare a", _KILLS, shows_as=_REUSE),
    Fixed(
        "dra.restart.reboot",
        "prepare a, prepare b, reboot, prepare a, prepare b",
        (REBOOT,),
        shows_as=("dra.cdi.resolvable",),
    ),
]


@rule(
    "dra.sequence.any-order",
    level=MUST,
    source=sources.PREPARE,
    matters="Pods start and stop, drivers are upgraded and nodes reboot in any order. A pod that meets the failing "
    "order would not start, or would stay Terminating.",
    fix="Compare the checkpoint with what is in memory after each step of the sequence. A new process must act as the "
    "old one would have.",
    when=[PREPARE],
    may_need=[COMMAND, CDI_DIRS, PRIVATE_MOUNTS],
    faults=["sweeps-claims-that-came-back", "unprepare-drops-inherited-specs"],
    explores=True,
)
def test_steps_work_in_any_order(world: DraWorld, runtime: Runtime) -> None:
    """NodePrepareResources and NodeUnprepareResources work in any order, between restarts and reboots.

    Sequences over three claims are drawn from the seed, on the version that the kubelet chooses. Each step is held to
    what another MUST rule requires of it. A sequence that fails is shortened.
    """
    player = DraPlayer(world, first_claim.chosen_wire(world), runtime)
    steps = model(player.claims)
    if world.table.already_running:
        steps = steps.without(*_KILLS)

    Search(steps, player, FIXED, world.check.exploration, world.check.trace).run(QUICK)

    world.require(COMMAND)
    player.given_all_was_judged()
