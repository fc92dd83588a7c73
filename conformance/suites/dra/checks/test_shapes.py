"""Every shape of claim that a cluster sends. Each takes the round trip that other rules take with a plain claim."""

from collections.abc import Callable

from conformance.core.findings import Needs
from conformance.core.release import since
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, rule
from conformance.core.text import count
from conformance.suites.dra import sources
from conformance.suites.dra.features import EFFECTS, PARTIAL_CLAIMS, PREPARE
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.kubelet.versions import SLICES, SUBREQUESTS
from conformance.suites.dra.runtime.containers import Runtime
from conformance.suites.dra.scheduler import selectors, slices
from conformance.suites.dra.scheduler.allocator import MOST_RESULTS, Allocator
from conformance.suites.dra.scheduler.claims import FROM_CLASS, Config, Form, Slot
from conformance.suites.dra.scheduler.features import FURTHER_CLASSES, FURTHER_CONFIGS
from conformance.suites.dra.scheduler.shapes import RoundTrips, ends, kinds
from conformance.suites.dra.world import DraWorld
from fakecloud.cluster.api import name_of

Note = Callable[[str], None]

_MOST_HELD = 64


def _in_claims(slots: list[Slot], size: int) -> list[list[Slot]]:
    slots = ends(slots, _MOST_HELD)
    return [slots[start : start + size] for start in range(0, len(slots), size)]


def _conclude(world: DraWorld, trips: RoundTrips) -> None:
    """Any driver can fail these rules. One that gives a container nothing has not shown that it passes them."""
    trips.require_all_free()
    world.require(EFFECTS)


@rule(
    "dra.prepare.any-device",
    level=MUST,
    source=sources.kep("NodePrepareResource"),
    matters="The scheduler allocates any published device, in any number and order. A pod with such a claim would not "
    "start, would start without its devices, or would stay Terminating.",
    fix="Look for what goes by a device's place in a list, or expects a device to be left over. If fake hardware "
    "cannot stand for some devices, leave them out with dra.devices.",
    applies=since(SLICES),
    when=[PREPARE, PARTIAL_CLAIMS],
    may_need=[EFFECTS],
    faults=["pairs-results-in-sorted-order", "cannot-load-a-full-node", "counts-on-a-count"],
    added=RELEASE_0_2,
)
def test_any_devices(world: DraWorld, claims: Allocator, trips: RoundTrips, note: Note) -> None:
    """NodePrepareResources and NodeUnprepareResources work for any of the published devices, and for all at once.

    The last device of each kind comes alone. Then come devices in reverse order, a request for All, and claims for the
    whole node, with a restart. The driver may refuse a claim that mixes kinds, that is larger than
    dra.devices_per_claim, or that has a share of the default size. Each reply must be as right as a plain claim's.
    """
    offers = claims.offers()
    groups = kinds(offers)
    together = [held for group in groups if (held := [slot for slot in group if slot in claims.slots])]
    size = world.table.devices_per_claim

    for *_, last in groups:
        trips.take(claims.allocate([last]), what=f"a claim with only {last}")
    requests = tuple(f"part-{len(trips.slots) - place}" for place in range(len(trips.slots)))
    trips.take(claims.allocate(trips.slots[::-1], form=Form(requests)), what="devices in reverse order")
    everything = Form(("all",), asks_for_all=True)
    trips.take(claims.allocate(together[0][:size], form=everything), what="a request with allocationMode All")
    full = [claims.allocate(each) for group in together for each in _in_claims(group, size)]
    trips.take(*full, what="claims that hold every device", restart=True)

    most = size if "devices_per_claim" in world.table.model_fields_set else MOST_RESULTS
    largest = ends(max(together, key=len), most)
    mixed = [group[0] for group in together][:most]
    shares = [slices.default_share(group[0], offers[group[0]]) for group in together if group[0].share is not None]
    optional = {
        f"a claim with {count(len(largest), 'device')}": largest if len(largest) > size else [],
        "a claim with devices of several kinds": mixed if len(mixed) > 1 else [],
        "a share of the default size": shares[:1],
    }
    for what, slots in optional.items():
        if slots and not trips.take(claims.allocate(slots), what=what, may_refuse=True):
            note(f"the driver refuses {what}: {trips.refusal}")
    _conclude(world, trips)


@rule(
    "dra.prepare.any-name",
    level=MUST,
    source=sources.proto("Claim"),
    matters="Users choose the names of claims and pods, and every namespace has its own. A pod would not start, or "
    "would get or lose the devices of another tenant's pod.",
    fix="Key your state, files and CDI devices by the claim's UID.",
    applies=since(SLICES),
    when=[PREPARE, PARTIAL_CLAIMS],
    may_need=[EFFECTS],
    faults=["claims-are-kept-by-name", "reads-claims-of-one-namespace"],
    added=RELEASE_0_2,
)
def test_any_names(world: DraWorld, claims: Allocator, trips: RoundTrips) -> None:
    """NodePrepareResources and NodeUnprepareResources work for two claims, and two pods, that have the same name in
    different namespaces.

    The pair is held over a restart.
    """
    namespaces = (world.cluster.namespace, world.cluster.second_namespace())
    slots = ends(claims.slots, 2)
    namesakes = [
        claims.allocate([slot], pod=claims.new_pod(names=["devices"], name="worker-0", namespace=namespace))
        for slot, namespace in zip(slots, namespaces, strict=False)
    ]
    trips.take(*namesakes, what="claims of one name in two namespaces", restart=True)
    _conclude(world, trips)


@rule(
    "dra.prepare.long-names",
    level=SHOULD,
    source=sources.proto("Claim"),
    matters="The API server accepts names this long, and the pod would never start, or never finish terminating.",
    fix="Name your files and CDI devices after the claim's UID. A name may have 253 characters, and dots.",
    applies=since(SLICES),
    when=[PREPARE, PARTIAL_CLAIMS],
    may_need=[EFFECTS],
    faults=["spec-is-named-after-the-claim"],
    added=RELEASE_0_2,
)
def test_long_names(world: DraWorld, claims: Allocator, trips: RoundTrips) -> None:
    """NodePrepareResources and NodeUnprepareResources work for claims, pods and requests with the longest valid names.

    Two such claims differ only at the end, and are held over a restart. It is a SHOULD, since upstream's own library
    fails it when it writes device metadata.
    """
    namespace = world.cluster.second_namespace()
    form = Form(("0-request-".ljust(63, "x"),))
    subrequest = "1-subrequest-".ljust(63, "x") if world.cluster.release >= SUBREQUESTS else ""
    long = []
    for place, slot in enumerate(ends(claims.slots, 2)):
        name = ".".join(["0-long-name-".ljust(62, "x")] * 4) + str(place) * 2
        pod = claims.new_pod(names=[name], name=name, namespace=namespace)
        long.append(claims.allocate([slot], pod=pod, form=form, subrequest=subrequest if place else ""))

    def with_short_names() -> None:
        trips.prepare(claims.allocate(trips.slots, subrequest=subrequest and "fallback"), what="a subrequest")

    with trips.unless_plain_claims_fail("dra.prepare.request-names", with_short_names):
        trips.take(*long, what="claims with the longest names", restart=True)
    _conclude(world, trips)


@rule(
    "dra.prepare.any-pod",
    level=MUST,
    source=sources.MANAGER,
    matters="Most claims come from a template, and any other claim outlives its pods. A pod would not start, or would "
    "get the devices of an earlier allocation.",
    fix="Find a claim's pods in Status.ReservedFor, and all of them. At unprepare, forget its allocation: the same "
    "UID may come back with another. If you cannot share a claim, return an error.",
    applies=since(SLICES),
    when=[PREPARE, PARTIAL_CLAIMS],
    may_need=[EFFECTS],
    faults=["reads-claim-names-from-the-pod-spec", "remembers-an-allocation", "serves-the-first-pod"],
    added=RELEASE_0_2,
)
def test_any_pods(
    world: DraWorld, kubelet: Kubelet, claims: Allocator, runtime: Runtime, trips: RoundTrips, note: Note
) -> None:
    """NodePrepareResources and NodeUnprepareResources work for claims from a template, for a claim that is allocated
    again, and for a claim of two pods unless the driver refuses that one.

    One pod has several claims from a template. A claim is deallocated, and gets another device for another pod. A claim
    is reserved for two pods, which the driver may refuse, and outlasts the first of them.
    """
    slots = ends(claims.slots, 3)
    pod = claims.new_pod(len(slots), generated=True)
    trips.take(*(claims.allocate([slot], pod=pod) for slot in slots), what="a pod's claims from a template")

    claim = claims.allocate(trips.slots[-1:])
    trips.prepare(claim, what="a claim that no pod owns")
    trips.unprepare(claim, what="a claim that no pod owns")
    claims.deallocate(claim)
    trips.take(claims.allocate([claims.like(claim.slots[0])], again=claim), what="a claim that was allocated anew")

    claims.share(shared := claims.allocate(trips.slots))
    if not trips.take(shared, what="a claim of two pods", may_refuse=True):
        note(f"the driver refuses a claim of two pods: {trips.refusal}")
    elif len(slots) > 1:
        pod = claims.new_pod(2)
        shared, own = (claims.allocate([slot], pod=pod) for slot in slots[:2])
        claims.share(shared)
        trips.prepare(shared, own, what="a shared claim and a pod's own")
        edits = runtime.read().edits(kubelet.entries[shared].cdi_ids)
        trips.unprepare(own, what="a pod's own claim, while another pod keeps its shared one")
        runtime.require_resolved(edits, "for a shared claim, once one of its pods had ended")
        trips.unprepare(shared, what="a claim of two pods")
    _conclude(world, trips)


@rule(
    "dra.prepare.any-class",
    level=MUST,
    source=sources.api("DeviceClassSpec"),
    matters="A class may choose another way to hand a device over, such as passthrough. Its pods would not start or "
    "stay Terminating, or the devices would be lost to other classes.",
    fix="Save with each claim how its devices were prepared, and undo that at unprepare. Expect one class to take "
    "every device.",
    applies=since(SLICES),
    when=[FURTHER_CLASSES, PREPARE, PARTIAL_CLAIMS],
    may_need=[EFFECTS],
    faults=["passthrough-needs-a-spare-device", "passthrough-is-never-undone"],
    added=RELEASE_0_2,
)
def test_any_class(world: DraWorld, claims: Allocator, trips: RoundTrips, note: Note) -> None:
    """NodePrepareResources and NodeUnprepareResources work for each DeviceClass in dra.manifests that the driver
    accepts.

    The driver may refuse a class, as on fake hardware. If it accepts one device, with any of the target's configs or
    none, the class must be able to hold all of that kind over a restart. Plain claims must then get them back.
    """
    offers = claims.offers()
    further = [[Config(each, by_name=world.table.name_requests)] for each in world.table.further_configs]
    tried = False
    configs = [claims.config, *([[]] if claims.config else []), *further]
    for each in world.cluster.given_classes():
        form = Form(device_class=name_of(each))
        try:
            chosen = {slot: it for slot, it in offers.items() if selectors.selects(each, claims.driver, it)}
        except selectors.Unreadable as error:
            note(f"the class {form.device_class} has a selector that these checks cannot evaluate: {error}")
            continue
        for group in kinds(chosen):
            what = f"the class {form.device_class}"
            tried = True
            for config in configs:
                if trips.take(claims.allocate(group[:1], config=config, form=form), what=what, may_refuse=True):
                    parts = _in_claims([slot for slot in group if slot in claims.slots], world.table.devices_per_claim)
                    full = [claims.allocate(slots, config=config, form=form) for slots in parts]
                    trips.take(*full, what=f"claims of {what} that hold every device", restart=bool(full))
                    break
            else:
                note(f"the driver refuses {group[0]} for {what}: {trips.refusal}")
    if not tried:
        raise Needs(why="no DeviceClass of dra.manifests is known to select a device of this driver's")
    _conclude(world, trips)


@rule(
    "dra.prepare.any-config",
    level=MUST,
    source=sources.api("DeviceAllocationConfiguration"),
    matters="Each kind of config has code of its own, and its own part of the checkpoint. A pod with the failing "
    "config would not start, or would stay Terminating.",
    fix="Save and undo what each kind of config sets up. List in dra.more_configs only what fake hardware can serve.",
    applies=since(SLICES),
    when=[FURTHER_CONFIGS, PREPARE, PARTIAL_CLAIMS],
    may_need=[EFFECTS],
    faults=["slow-mode-is-not-saved", "slow-mode-is-unknown"],
    added=RELEASE_0_2,
)
def test_any_config(world: DraWorld, claims: Allocator, trips: RoundTrips) -> None:
    """NodePrepareResources and NodeUnprepareResources work with dra.second_config and each of dra.more_configs.

    Some kind of device must accept each, and is then held over a restart. The driver may refuse it from the class, or
    in the claim on top of dra.config from the class.
    """
    groups = kinds(claims.offers())
    size = min(2, world.table.devices_per_claim)
    keys = ["dra.second_config"] * (world.table.second_config is not None)
    keys += [f"dra.more_configs[{place}]" for place in range(len(world.table.more_configs))]
    for key, parameters in zip(keys, world.table.further_configs, strict=True):
        config = Config(parameters, by_name=world.table.name_requests)
        for group in groups:
            slots = [slot for slot in group if slot in claims.slots][:size] or group[:1]
            if trips.take(claims.allocate(slots, config=[config]), what=key, restart=True, may_refuse=True):
                break
        else:  # A refusal may have been for the moment, so the first kind gets a kubelet's patience.
            slots = trips.slots[:size]
            trips.take(claims.allocate(slots, config=[config]), what=f"{key}, on every kind of device", restart=True)
        base = Config(world.table.config or {}, source=FROM_CLASS)
        for layers in [Config(parameters, source=FROM_CLASS)], [base, config]:
            what = f"{key} from the class" if len(layers) == 1 else f"{key} on top of config from the class"
            trips.take(claims.allocate(slots, config=layers), what=what, may_refuse=True)
    _conclude(world, trips)
