"""Which requests a config reaches. Each rule compares what the same devices give under different config."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace

from conformance.core.findings import Breach, Needs, given, require
from conformance.core.release import since
from conformance.core.rule import RELEASE_0_2, SHOULD, rule
from conformance.suites.dra import sources
from conformance.suites.dra.features import CONFIG, EFFECTS, PARTIAL_CLAIMS, PREPARE, SECOND_DEVICE, VALID_CONFIG
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.kubelet.versions import SLICES
from conformance.suites.dra.needs import COMMAND
from conformance.suites.dra.runtime.containers import difference
from conformance.suites.dra.runtime.effects import Effects
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.scheduler.claims import FROM_CLASS, REQUESTS, Config
from conformance.suites.dra.scheduler.comparison import NO_CHANGE, Comparison
from conformance.suites.dra.scheduler.features import SECOND_CONFIG, SEVERAL_DEVICES
from conformance.suites.dra.world import DraWorld

_FOR_ALL = "dra.prepare.config-for-all"


def _in_turn(*parameters: Mapping[str, object] | None) -> list[Config]:
    """Returns config for the first request, and then for the second. None leaves a request without."""
    return [Config(each, (name,)) for name, each in zip(REQUESTS, parameters, strict=False) if each is not None]


@rule(
    _FOR_ALL,
    level=SHOULD,
    source=sources.api("DeviceAllocationConfiguration.Requests"),
    matters="The workload runs without the config that its claim asks for, or never starts. From 1.37 that holds for "
    "most claims, since the scheduler leaves out the requests of a config that names them all.",
    fix="Apply a config to a result if its Requests are empty, or name the result's request.",
    applies=since(SLICES),
    when=[PREPARE, EFFECTS, CONFIG],
    needs=[VALID_CONFIG],
    faults=["config-must-name-its-requests", "unnamed-config-is-for-the-first-request"],
    added=RELEASE_0_2,
)
def test_config_without_requests(world: DraWorld, kubelet: Kubelet, claims: Allocator, effects: Effects) -> None:
    """NodePrepareResources applies a config that names no request to every request of the claim.

    dra.config is given with no requests. The container must get the same as when the config names each of two requests,
    or at least something other than when it names only one, or is left out.
    """
    parameters = world.table.config or {}
    devices = Comparison(world, kubelet, claims, effects, claims.take(2))
    expected = devices.give_steadily(Config(parameters, by_name=True))
    plain = devices.contrast(expected)

    got = devices.give(Config(parameters))

    require(got is not None, "config with no requests was refused", expected="success", got=devices.refusal)
    # A driver may set up something once a config, so one for both requests need not give the same as one for each.
    partly = [_in_turn(parameters), _in_turn(None, parameters)] if len(devices.slots) > 1 else []
    require(
        got == expected or (got != plain and all(got != devices.give(*each) for each in partly)),
        "config with no requests was not applied to every request",
        expected="what that config gives when it names them",
        got=difference(expected, got or ""),
    )


@rule(
    "dra.prepare.config-per-request",
    level=SHOULD,
    source=sources.api("DeviceAllocationConfiguration.Requests"),
    matters="A device silently gets the settings that were meant for another, or none.",
    fix="For each result, go through all configs, and take only those whose Requests are empty or name its request.",
    applies=since(SLICES),
    when=[PREPARE, SEVERAL_DEVICES, PARTIAL_CLAIMS, EFFECTS, CONFIG],
    needs=[VALID_CONFIG, SECOND_DEVICE],
    may_need=[SECOND_CONFIG],
    faults=["every-config-is-for-every-request", "reads-only-the-last-config", "pairs-configs-by-position"],
    added=RELEASE_0_2,
)
def test_each_request_gets_its_own(world: DraWorld, kubelet: Kubelet, claims: Allocator, effects: Effects) -> None:
    """NodePrepareResources gives each request of a claim the config that names it, and no other.

    One request has dra.config, and the other has dra.second_config or none. That must give something else than when
    both have the same, and the order of the configs must not matter.
    """
    one, other = world.table.config, world.table.second_config
    devices = Comparison(world, kubelet, claims, effects, claims.take(2))
    if len(devices.slots) < 2:
        raise Needs(SECOND_DEVICE.name)
    all_one = devices.give_steadily(*_in_turn(one, one))
    if (all_other := devices.contrast(all_one, *_in_turn(other, other))) is None:
        raise Needs(SECOND_CONFIG.name, why=f"the driver refuses {'dra.second_config' if other else 'a bare claim'}")

    for mixed, as_the_other_request in ((one, other), (all_other, all_one)), ((other, one), (all_one, all_other)):
        if (got := devices.give(*_in_turn(*mixed))) is None:
            raise Needs(why="the driver refuses a claim whose requests have different config")
        if got in as_the_other_request:
            place = as_the_other_request.index(got)
            alone = replace(devices, slots=[devices.slots[place]])
            if alone.give(*_in_turn(one)) == alone.give(*_in_turn(other)):
                raise Needs(VALID_CONFIG.name, why=f"{NO_CHANGE} from {devices.slots[place]}")
            raise Breach(
                f"the request {REQUESTS[place]} did not get its own config",
                expected=json.dumps(mixed[place]) if mixed[place] is not None else "none",
                got=f"the same as with the config of the request {REQUESTS[1 - place]}",
            )
    swapped = got if other is None else devices.give(*reversed(_in_turn(other, one)))
    require(
        swapped == got,
        "the order of the configs changed what the requests got",
        expected="the same in either order, since each names one request",
        got=devices.refusal if swapped is None else difference(got or "", swapped),
    )


@rule(
    "dra.prepare.class-config",
    level=SHOULD,
    source=sources.api("DeviceClassSpec.Config"),
    matters="What an administrator has set for every device of a class is silently left out.",
    fix="Read the configs in Status.Allocation, whatever their Source, and not those in the claim's Spec.",
    applies=since(SLICES),
    when=[PREPARE, EFFECTS, CONFIG],
    needs=[VALID_CONFIG],
    faults=["reads-config-from-the-spec"],
    added=RELEASE_0_2,
)
def test_config_of_the_class(
    world: DraWorld, kubelet: Kubelet, claims: Allocator, effects: Effects, note: Callable[[str], None]
) -> None:
    """NodePrepareResources applies config that comes from the DeviceClass, or else returns an error.

    dra.config comes from the class alone, as this release's scheduler copies it. That must give something else than
    no config.
    """
    parameters = world.table.config or {}
    devices = Comparison(world, kubelet, claims, effects, claims.take(2))
    configured = devices.give_steadily(Config(parameters, by_name=True))
    plain = devices.contrast(configured)

    got = devices.give(Config(parameters, source=FROM_CLASS))

    if got is None:
        note(f"the driver refuses config from the class: {devices.refusal}")
    elif got == plain:
        with given("config with no requests to be applied", rule=_FOR_ALL):  # That of a class often has none.
            require(devices.give(Config(parameters)) != plain, "it gives the same as no config")
        raise Breach(
            "config from the DeviceClass was ignored",
            expected="what the same config gives in a claim, or an error",
            got=difference(configured, got),
        )


@rule(
    "dra.unprepare.undoes-config",
    level=SHOULD,
    source=sources.UNPREPARE,
    matters="The next workload on the device runs with the settings of the last, which may be another tenant's.",
    fix="Save what a config changes on the device, and put it back at unprepare; or set each default at every prepare.",
    applies=since(SLICES),
    when=[PREPARE, EFFECTS, CONFIG],
    needs=[VALID_CONFIG, COMMAND],
    faults=["a-device-keeps-its-config"],
    added=RELEASE_0_2,
)
def test_the_next_claim_starts_clean(world: DraWorld, kubelet: Kubelet, claims: Allocator, effects: Effects) -> None:
    """After NodeUnprepareResources, the next claim of a device gets nothing of the previous claim's config.

    On an empty node, a claim with no config must give the same before a claim with dra.config and after it.
    """
    devices = Comparison(world, kubelet, claims, effects, claims.take(1))
    devices.empty_the_node()
    before = devices.give_steadily()
    if devices.give(Config(world.table.config or {}, by_name=True)) in (before, None):
        raise Needs(VALID_CONFIG.name, why=NO_CHANGE)

    after = devices.give()

    require(
        after == before,
        f"{devices.slots[0]} kept the config of its last claim",
        expected="what a claim with no config got before that",
        got=devices.refusal if after is None else difference(before, after),
    )
