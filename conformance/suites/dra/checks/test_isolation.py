"""A claim gets what is its own, whichever claims came before it or are beside it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from conformance.core.findings import Breach, Needs, given, require, require_none
from conformance.core.release import since
from conformance.core.rule import RELEASE_0_2, SHOULD, rule
from conformance.core.text import some
from conformance.suites.dra import sources
from conformance.suites.dra.features import (
    CDI,
    CONFIG,
    EFFECTS,
    PARTIAL_CLAIMS,
    PREPARE,
    SECOND_DEVICE,
    VALID_CONFIG,
)
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.kubelet.versions import SLICES
from conformance.suites.dra.needs import CDI_DIRS, COMMAND, PRIVATE_MOUNTS
from conformance.suites.dra.node.machine import Machine
from conformance.suites.dra.runtime.containers import Runtime, difference
from conformance.suites.dra.runtime.effects import Effects
from conformance.suites.dra.scheduler.allocator import OTHER_DEVICE, Allocator
from conformance.suites.dra.scheduler.claims import Claim, Config, Form, Slot, by_pod
from conformance.suites.dra.scheduler.comparison import NO_CHANGE, UNSTEADY
from conformance.suites.dra.scheduler.features import SECOND_CONFIG, SEVERAL_DEVICES
from conformance.suites.dra.scheduler.hardware import Hardware
from conformance.suites.dra.scheduler.shapes import ends, kinds
from conformance.suites.dra.state import grants, watches
from conformance.suites.dra.target import DraTable
from conformance.suites.dra.world import DraWorld
from fakecloud.cluster.api import Object

_MOST_DEVICES = 12
_MEANT_FOR = {
    "other-pod": "a claim of another pod",
    "same-pod": "another claim of its pod",
    "similar-request": "a request with a similar name",
    "other-drivers-request": "another driver's request",
}
_NUMBER = r"[0-9a-fA-F]*\d[0-9a-fA-F]*"


@rule(
    watches.OWN_DEVICES,
    level=SHOULD,
    source=sources.PREPARE,
    matters="A container can use hardware that the scheduler has given to another pod, or cannot use all of its own.",
    fix="Build each device's edits anew, from that device's own minor number or address, and not from its place in a "
    "list. Give each device a variable and a path of its own, or set one for the whole request.",
    applies=since(SLICES),
    when=[PREPARE, PARTIAL_CLAIMS, EFFECTS],
    needs=[SECOND_DEVICE],
    may_need=[CDI_DIRS],
    faults=[
        "two-devices-have-one-node",
        "every-device-is-the-last",
        "gives-every-held-node",
        "gives-only-the-first-node",
        "devices-set-one-variable",
        "names-the-last-claim",
    ],
    watched=True,
    added=RELEASE_0_2,
)
def test_each_gets_its_own(
    world: DraWorld, kubelet: Kubelet, claims: Allocator, runtime: Runtime, effects: Effects
) -> None:
    """A claim gives a container the device nodes and network links of all its own devices, and of no other device.

    Each device is prepared alone, and then all are held together. Two exclusive devices may not give the same nodes,
    unless they look like replicas. The devices of one request may not set one variable or path differently. In every
    check, what a claim gives may not have the UID of another pod's claim.
    """
    kubelet.given_devices_are_released()
    hardware = Hardware(world, world.published())
    identities = hardware.identities(hardware.before)
    offers = claims.offers()
    node = grants.Grants(kubelet, claims, runtime, effects)
    # Partitions and shares of one piece of hardware have its nodes in common.
    exclusive = [each for each in claims.slots if each.share is None and not offers[each].get("consumesCounters")]
    alone = {slot: node.alone(slot) for slot in ends(exclusive, _MOST_DEVICES)}

    def is_steady(*slots: Slot) -> bool:
        """A driver may make a node for each claim."""
        return all(node.alone(slot).reach == alone[slot].reach for slot in slots)

    known = {slot: identities[key] for slot in alone if (key := f"{slot.pool}/{slot.device}") in identities}
    for group in kinds({slot: offers[slot] for slot in alone}):
        for one, other, breach in grants.twins({slot: alone[slot] for slot in group}, known):
            if is_steady(one, other):
                raise breach
    batch = claims.the_rest()
    for claim in batch:
        kubelet.have_prepared(claim)
    own = grants.own_parts(alone)
    judged = [claim for claim in batch if {*claim.slots} <= alone.keys()]
    wrong = dict(each for claim in judged for each in node.wrong(claim, own))
    for claim in batch:
        effects.watch(claim)
        node.require_no_clash(claim)
    for claim in batch:
        kubelet.have_unprepared(claim)
    wrong_anyway = {str(slot): what for slot, what in wrong.items() if is_steady(slot)}
    require_none(wrong_anyway, "device", "in the wrong container", expected="each with the claim that has it")


def _outline(effect: str, slots: Sequence[Slot]) -> Counter[str]:
    """A driver may count, or choose among the parts of a shared device, so numbers are left out."""
    shared = any(slot.share is not None for slot in slots)
    return Counter(re.sub(f"{_NUMBER}([,-]{_NUMBER})*" if shared else _NUMBER, "#", effect).splitlines())


@rule(
    "dra.prepare.same-as-fresh",
    level=SHOULD,
    source=sources.PREPARE,
    matters="What a pod gets depends on what the node has been through, so it works on one node and not on the next.",
    fix="Build a claim's edits from its allocation and the hardware alone, and copy what claims have in common before "
    "you add to it. Save in the checkpoint all that is needed to write its spec again.",
    applies=since(SLICES),
    cases={"after-others": [], "restarted": [], "rebooted": []},
    when=[PREPARE, EFFECTS],
    needs=[COMMAND],
    may_need=[PRIVATE_MOUNTS],
    faults=["edits-accumulate", "discovers-only-at-the-first-start", "checkpoint-loses-the-config"],
    added=RELEASE_0_2,
)
def test_history_does_not_matter(
    case: str, world: DraWorld, kubelet: Kubelet, claims: Allocator, runtime: Runtime, effects: Effects
) -> None:
    """NodePrepareResources gives a container the same after other claims, a restart or a reboot as it does on an empty
    node.

    A claim that was held over the restart or reboot is compared too. Numbers may differ, such as a counter's.
    """
    kubelet.given_devices_are_released()
    machine = Machine(world)
    slots = claims.take(2)

    def afresh() -> Counter[str]:
        machine.start_afresh()
        world.published()
        return _outline(effects.baseline(claims.allocate(slots)), slots)

    def require_as_fresh(effect: str, when: str) -> None:
        if (got := _outline(effect, slots)) == fresh:
            return
        with world.off_the_record():
            for each in list(kubelet.outstanding):
                kubelet.unprepare(each)
            if afresh() != fresh:
                raise Needs(why=UNSTEADY)
        changes = {"lost": fresh - got, "gained": got - fresh}
        told = "\n".join(f"{verb} {some(lines, 2)}" for verb, lines in changes.items() if lines)
        raise Breach(f"a claim gave a container something else {when}", expected="as on an empty node", got=told)

    fresh = afresh()
    if case == "after-others":
        others = ends(claims.the_rest(), 2)
        for claim in others:
            kubelet.have_prepared(claim)
        require_as_fresh(effects.baseline(claims.allocate(slots)), "beside other claims")
        for claim in others:
            kubelet.have_unprepared(claim)
        require_as_fresh(effects.baseline(claims.allocate(slots)), "after other claims")
        return
    event = "a restart" if case == "restarted" else "a reboot"
    kubelet.have_prepared(held := claims.allocate(slots))
    (machine.have_restarted if case == "restarted" else machine.have_rebooted)()
    owed = "dra.restart.prepare" if case == "restarted" else "dra.restart.reboot"
    with given(f"a claim that works after {event}", rule=owed):
        entry = kubelet.until_prepared(held, when=f"after {event}")[held]
        if case == "rebooted" and entry.cdi_ids and not runtime.resolves(entry.cdi_ids):
            machine.given_the_reboot_was_plain_to_see()
        runtime.require_resolved(entry.cdi_ids, f"after {event}")
    require_as_fresh(effects.read(held), f"when it was prepared again after {event}")
    kubelet.have_unprepared(held, rule="dra.restart.unprepare")
    world.published()
    require_as_fresh(effects.baseline(claims.successor(held)), f"after {event}")


def _naming(request: str, parameters: Object | None) -> list[Config]:
    return [] if parameters is None else [Config(parameters, (request,))]


def _side_by_side(case: str, claims: Allocator, configs: Mapping[Slot, Object | None]) -> list[Claim]:
    """Returns the claims of a case. The last has the last device, which is the one that is judged."""
    (theirs, beside), (ours, own) = configs.items()
    if case == "similar-request":
        config = [*_naming("device-1", own), *_naming("device", beside)]
        return [claims.allocate([ours, theirs], config=config, form=Form(("device-1", "device")))]
    if case == "other-drivers-request":
        config = [*_naming("first", own), *_naming("other", beside)]
        return [claims.allocate([ours], config=config, foreign=[OTHER_DEVICE])]
    pod = claims.new_pod(2) if case == "same-pod" else None
    return [
        claims.allocate([slot], config=_naming("first", each), foreign=claims.bystanders([slot]), pod=pod)
        for slot, each in configs.items()
    ]


def _give(world: DraWorld, kubelet: Kubelet, claims: Allocator, effects: Effects, batch: list[Claim]) -> str:
    """Returns what the last claim gives while all are prepared."""
    pods = by_pod(batch)
    moment = replace(world.deadlines.converge, seconds=world.target.timeouts.scale)
    try:
        for each in pods:
            kubelet.until_prepared(*each, when="", patience=moment)
    except Breach as breach:
        raise Needs(SECOND_CONFIG.name, why=f"the driver refuses a claim that is needed: {breach.got}") from breach
    found = effects.read(batch[-1], apart_from=batch[0] if len(pods[-1]) > 1 else None)
    for each in pods:
        kubelet.have_unprepared(*each)
    for claim in batch:
        claims.delete(claim)
    return found


def _given_requests_are_told_apart(claims: Allocator, effects: Effects, slots: list[Slot], table: DraTable) -> None:
    mixed, both = (
        effects.baseline(claims.allocate(slots, config=[*_naming("first", each), *_naming("second", table.config)]))
        for each in (table.second_config, table.config)
    )
    with given("a config that reaches only its request", rule="dra.prepare.config-per-request"):
        require(mixed != both, "it reaches the other request, whatever that is called")


@rule(
    "dra.prepare.config-stays",
    level=SHOULD,
    source=sources.api("DeviceAllocationConfiguration.Requests"),
    matters="A device silently gets settings that were meant for another, which may be another tenant's.",
    fix="Decode each config into a new value, and never into a default that claims share. Compare whole request names, "
    "and pass over a config that names none of your requests.",
    applies=since(SLICES),
    cases={"other-pod": [], "same-pod": [CDI], "similar-request": [SEVERAL_DEVICES], "other-drivers-request": []},
    when=[PREPARE, PARTIAL_CLAIMS, EFFECTS, CONFIG],
    needs=[VALID_CONFIG, SECOND_DEVICE],
    may_need=[SECOND_CONFIG],
    faults=[
        "config-becomes-the-default",
        "config-is-for-the-whole-call",
        "matches-requests-by-prefix",
        "stray-config-is-for-every-request",
    ],
    added=RELEASE_0_2,
)
def test_config_reaches_nothing_else(
    case: str, world: DraWorld, kubelet: Kubelet, claims: Allocator, effects: Effects
) -> None:
    """NodePrepareResources applies a claim's config to no other claim, and to no request that the config does not name.

    One device has dra.second_config or none. Beside it, dra.config is in a claim of another pod or of the same pod, is
    for a request whose name starts alike, or is for another driver's request. The device must not give what it gives
    with dra.config.
    """
    kubelet.given_devices_are_released()
    one, other = world.table.config, world.table.second_config
    group = next((each for each in kinds(claims.offers()) if len(each) > 1), claims.slots)
    ours, theirs = group[0], next(slot for slot in (*group[1:], *claims.slots) if slot != group[0])

    def give(own: Object | None, beside: Object | None) -> str:
        return _give(world, kubelet, claims, effects, _side_by_side(case, claims, {theirs: beside, ours: own}))

    def compare() -> tuple[str, str, str]:
        if (plain := give(other, other)) != give(other, other):
            raise Needs(why=UNSTEADY)
        return plain, give(other, one), give(one, one)

    plain, got, configured = compare()

    if configured == plain and not world.table.already_running:  # The device may have kept an earlier setting.
        Machine(world).start_afresh()
        world.published()
        plain, got, configured = compare()
    if configured == plain:
        raise Needs(VALID_CONFIG.name, why=NO_CHANGE)
    if got == configured and case == "similar-request":
        _given_requests_are_told_apart(claims, effects, [ours, theirs], world.table)
    require(
        got != configured,
        f"{ours} got a config that was meant for {_MEANT_FOR[case]}",
        expected="what it gives without that config",
        got=difference(plain, got),
    )
