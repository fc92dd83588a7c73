"""Reading an allocation: other drivers' parts of it, opaque config, and the two kinds of handle."""

from typing import Any

from conformance.core.findings import Needs, require, require_none
from conformance.core.release import between, since
from conformance.core.rule import MUST, SHOULD, rule
from conformance.suites.dra import sources
from conformance.suites.dra.features import (
    CDI,
    CONFIG,
    EFFECTS,
    STRUCTURED_PARAMETERS,
    VALID_CONFIG,
    WITH_DEVICES,
    on,
    served,
)
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.kubelet.versions import SLICES, STRUCTURED_HANDLES, SUBREQUESTS, Wire
from conformance.suites.dra.needs import CDI_DIRS
from conformance.suites.dra.runtime.containers import difference
from conformance.suites.dra.runtime.effects import Effects
from conformance.suites.dra.scheduler.allocator import (
    NO_SUCH_DEVICE,
    OTHER_DEVICE,
    OTHER_DRIVER,
    STRANGE_CONFIG,
    Allocator,
)
from conformance.suites.dra.scheduler.claims import REQUESTS, Config, Slot
from conformance.suites.dra.scheduler.comparison import UNSTEADY, Comparison
from conformance.suites.dra.target import DraTable
from conformance.suites.dra.world import DraWorld


@rule(
    "dra.prepare.foreign-results",
    level=MUST,
    source=sources.MANAGER,
    matters="One claim can hold devices of several drivers, such as a GPU and a NIC, and each driver is sent the "
    "whole claim. Its pod would never start, or would get a device that it was not given.",
    fix="Skip each result whose Driver is not yours.",
    cases=WITH_DEVICES,
    faults=["refuses-foreign-results", "prepares-foreign-lookalikes", "cannot-unprepare-a-mixed-claim"],
)
def test_other_drivers_devices_are_skipped(kubelet: Kubelet, claims: Allocator) -> None:
    """NodePrepareResources succeeds for a claim that also has other drivers' devices, and returns none of those.

    One of them has the pool and name of a device of this driver's, since pools are often named after the node.
    """
    own = claims.take(max(1, min(2, len(claims.slots) - 1)))
    spare = [Slot(slot.pool, slot.device) for slot in claims.slots if slot.device not in {s.device for s in own}]
    foreign = [OTHER_DEVICE, *spare[:1]]
    claim = claims.allocate(own, foreign=foreign)

    entry = kubelet.until_prepared(claim, when="for a claim that also has another driver's devices")[claim]

    theirs = {(slot.pool, slot.device) for slot in foreign}
    taken = {str(device): f"allocated from {OTHER_DRIVER}" for device in entry.devices if device.key in theirs}
    require_none(taken, "device", "of another driver in the reply", expected=f"only those of {claims.driver}")
    kubelet.require_unprepared(claim, "for a claim that also has another driver's devices")


@rule(
    "dra.prepare.foreign-config",
    level=MUST,
    source=sources.api("OpaqueDeviceConfiguration.Driver"),
    matters="A class or a claim may carry config for several drivers. The pod of such a claim would never start.",
    fix="Skip each config whose Opaque.Driver is not yours, before you decode it.",
    cases=WITH_DEVICES,
    faults=["decodes-all-config", "decodes-all-class-config"],
)
def test_other_drivers_config_is_skipped(kubelet: Kubelet, claims: Allocator) -> None:
    """NodePrepareResources skips opaque config for other drivers, whether it is from the class or from the claim."""
    from_class, from_claim = (Config(STRANGE_CONFIG, (), OTHER_DRIVER, source) for source in ("FromClass", "FromClaim"))
    claim = claims.allocate(claims.take(), config=[from_class, *claims.config, from_claim])

    kubelet.until_prepared(claim, when="for a claim that also has another driver's config")
    kubelet.require_unprepared(claim, "for a claim that also has another driver's config")


@rule(
    "dra.prepare.bad-config",
    level=SHOULD,
    source=sources.api("OpaqueDeviceConfiguration.Parameters"),
    matters="Nothing else validates opaque config, so a typo would silently give the workload default settings.",
    fix="Decode each of your configs strictly, and return the error for that claim.",
    cases=WITH_DEVICES,
    when=[CONFIG],
    faults=["ignores-bad-config", "defaults-a-bad-value", "checks-only-the-first-config"],
)
def test_invalid_config_is_refused(kubelet: Kubelet, claims: Allocator, declared: DraTable) -> None:
    """NodePrepareResources returns an error if the driver's own opaque config is invalid.

    The config is dra.bad_config, or else dra.config with each value of the wrong type. It comes alone, and then after
    good config, for the last request only. With neither key, it is of a kind that no driver has.
    """
    wrong = {key: [[key]] for key in declared.config or {} if key not in ("apiVersion", "kind")}
    spoilt: dict[str, Any] = {**(declared.config or {}), **wrong} if wrong else STRANGE_CONFIG
    bad = spoilt if declared.bad_config is None else declared.bad_config
    slots = claims.take()
    claim = claims.allocate(slots, config=[Config(bad, by_name=declared.name_requests)])

    kubelet.require_refused(claim, "a claim with invalid config")
    kubelet.unprepare(claim)
    claims.delete(claim)
    last = claims.allocate(slots, config=[*claims.config, Config(bad, (claim.results[-1].request,))])
    kubelet.require_refused(last, "a claim with invalid config for its last request")


@rule(
    "dra.prepare.subrequest-config",
    level=SHOULD,
    source=sources.api("DeviceAllocationConfiguration.Requests"),
    matters="With firstAvailable, the workload silently runs without the config that its claim asks for.",
    fix="Match a config's Requests against the result's Request, and also against its part before the slash.",
    applies=since(SUBREQUESTS),
    cases=on([Wire.V1]) | served([Wire.V1BETA1, Wire.V1ALPHA4]),
    when=[EFFECTS, CONFIG],
    needs=[VALID_CONFIG],
    faults=["matches-requests-exactly"],
)
def test_config_reaches_subrequests(world: DraWorld, kubelet: Kubelet, claims: Allocator, effects: Effects) -> None:
    """NodePrepareResources applies a config that names a request to whichever subrequest was chosen for that request.

    dra.config is given for first/fallback, for first, and not at all, and what a container gets is compared.
    """
    parameters = world.table.config or {}
    devices = Comparison(world, kubelet, claims, effects, claims.take(1), "fallback")
    main = REQUESTS[0]

    def edits(request: str) -> str:
        return effects.of(devices.allocate(Config(parameters, (request,))), "for a subrequest")

    expected = edits(f"{main}/fallback")
    devices.contrast(expected)

    got = edits(main)

    if got != expected and edits(f"{main}/fallback") != expected:
        raise Needs(why=UNSTEADY)
    require(
        got == expected,
        f"config for the request {main} was not applied to {main}/fallback",
        expected=f"the container edits that config for {main}/fallback gives",
        got=difference(expected, got),
    )


@rule(
    "dra.prepare.structured-handle",
    level=MUST,
    source=sources.proto("Claim.structured_resource_handle", "dra/v1alpha3", "v0.30.3"),
    matters="With structured parameters the scheduler's choice is in the structured handle alone, so the pod would "
    "get other devices, or none.",
    fix="Use StructuredResourceHandle[0] whenever it is there, and ResourceHandle only if it is not.",
    applies=between(STRUCTURED_HANDLES, SLICES),
    cases=served([Wire.V1ALPHA3, Wire.V1ALPHA2]),
    when=[STRUCTURED_PARAMETERS, CDI],
    needs=[CDI_DIRS],
    faults=["ignores-structured-handles", "plain-handle-wins"],
)
def test_the_structured_handle_wins(claims: Allocator, effects: Effects, declared: DraTable) -> None:
    """If a claim has both a structured_resource_handle and a resource_handle, NodePrepareResources uses the structured
    one.

    This is for a driver that lists named resources, or has dra.named_resources.
    """
    named = claims.named_resources()[-min(2, declared.devices_per_claim) :]
    decoy = Slot(handle=declared.handles[0] if declared.handles else NO_SUCH_DEVICE)

    expected = effects.of(claims.allocate(named), "for a structured handle")
    got = effects.of(claims.allocate([*named, decoy]), "for a structured handle beside a resource_handle")

    if got != expected and effects.baseline(claims.allocate(named)) != expected:
        raise Needs(why=UNSTEADY)
    require(
        got == expected,
        "resource_handle changed what a structured handle gives",
        expected="the container edits of the structured handle alone",
        got=difference(expected, got),
    )
