"""What a driver publishes: ResourceSlices from 1.31, and on 1.30 the stream from which the kubelet makes them."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta

from conformance.core.findings import Breach, given, require, require_none
from conformance.core.release import between, since
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.text import count, some
from conformance.core.waiting import eventually
from conformance.suites.dra import sources
from conformance.suites.dra.features import LOCAL_SLICES, PLUGIN, RESOURCE_STREAM, local_slices
from conformance.suites.dra.kubelet.versions import SLICES, STRUCTURED_HANDLES
from conformance.suites.dra.needs import COMMAND, KUBECONFIG
from conformance.suites.dra.node.machine import Machine, register_again
from conformance.suites.dra.scheduler import slices
from conformance.suites.dra.scheduler.slices import Slice
from conformance.suites.dra.world import DraWorld

_AT_ONCE = 0.5


@rule(
    "dra.slice.pool-complete",
    level=MUST,
    source=sources.api("ResourcePool.ResourceSliceCount"),
    matters="The scheduler takes the pool to be in the middle of an update, and may allocate nothing from it.",
    fix="Publish with Helper.PublishResources. By hand, give all of a pool's slices one generation and their number, "
    "and take over the slices of your last process.",
    applies=since(SLICES),
    cases={"started": [], "restarted": [COMMAND]},
    when=[PLUGIN],
    needs=[KUBECONFIG],
    faults=["counts-a-missing-slice", "generations-differ", "publishes-again-on-restart"],
)
def test_each_pool_is_complete(case: str, world: DraWorld, published: list[Slice]) -> None:
    """A pool's newest generation has as many ResourceSlices as its resourceSliceCount says, both at first and after the
    driver restarts.
    """
    if case == "restarted":
        machine = Machine(world)
        # The new process gets as long to publish as the old one took. Timestamps are rounded down to the second.
        newest = max(datetime.fromisoformat(each.manifest["metadata"]["creationTimestamp"]) for each in published)
        took = machine.seconds_until(newest + timedelta(seconds=1))
        machine.have_restarted()
        machine.await_start_up(since_launch=took)

    def complete() -> None:
        found = world.inventory.now()
        require(found, "the driver's slices are gone", expected=count(len(published), "slice"), got="none")
        require_none(slices.incomplete(found), "pool", "with the wrong number of slices", expected="resourceSliceCount")

    eventually(world.deadlines.converge, complete)


@rule(
    "dra.slice.unique-devices",
    level=MUST,
    source=sources.api("ResourceSlice"),
    matters="An allocation names a device by pool and name alone. The scheduler refuses such a pool, or mistakes one "
    "device for the other.",
    fix="Number devices across the pool, and not within each slice: the API server checks only one slice at a time.",
    applies=since(SLICES),
    when=[PLUGIN],
    needs=[KUBECONFIG],
    faults=["device-is-in-two-slices"],
)
def test_device_names_are_unique(published: list[Slice]) -> None:
    """No two devices in the ResourceSlices of a pool's newest generation have the same name."""
    for pool, members in slices.pools(published).items():
        names = Counter(device["name"] for each in members for device in each.devices)
        repeated = {name: f"in {number} slices" for name, number in names.items() if number > 1}
        require_none(repeated, "device name", f"repeated in the pool {pool}", expected="each name once")


@rule(
    "dra.slice.node-owned",
    level=SHOULD,
    source=sources.kep("Publishing node resources"),
    matters="The slices outlive their node, and the scheduler goes on reading them.",
    fix="Give kubeletplugin.NodeName, or set an owner reference with the Node's name and UID.",
    applies=since(SLICES),
    when=[PLUGIN, LOCAL_SLICES],
    needs=[KUBECONFIG],
    faults=["last-slice-has-no-owner", "owner-has-another-uid"],
)
def test_local_slices_belong_to_the_node(world: DraWorld, published: list[Slice], note: Callable[[str], None]) -> None:
    """A ResourceSlice with a nodeName is owned by that Node, or by an object of the controller that publishes it.

    A Node may also own slices without a nodeName, as ReconcilePoolWithName makes them.
    """
    node = world.cluster.node["metadata"]
    owned = [each for each in published if any(owner["kind"] == "Node" for owner in each.owners)]

    orphans = {}
    for each in local_slices(world, published):
        owners = [f"{owner['kind']} {owner['name']} (UID {owner['uid']})" for owner in each.owners]
        if owners and each not in owned:
            note(f"a slice belongs to a {each.owners[0]['kind']}, which must remove it when the node goes")
        elif node["uid"] not in [owner["uid"] for owner in each.owners]:
            orphans[each.name] = some(owners) or "no ownerReferences"
    require_none(orphans, "slice", "that the Node does not own", expected=f"Node {node['name']} (UID {node['uid']})")


@rule(
    "dra.slice.stream",
    level=MUST,
    source=sources.proto("Node.NodeListAndWatchResources", "dra/v1alpha3", "v0.30.3"),
    matters="The kubelet publishes each message as all that the node has, so what a message leaves out cannot be "
    "allocated.",
    fix="Send one message with every resource at the start of each call, or return codes.Unimplemented.",
    applies=between(STRUCTURED_HANDLES, SLICES),
    when=[PLUGIN, RESOURCE_STREAM],
    faults=["stream-is-silent", "streams-only-once", "streams-one-device-at-a-time"],
)
def test_the_stream_starts_with_everything(world: DraWorld) -> None:
    """If NodeListAndWatchResources is implemented, each call starts with the full list of resources.

    It is called twice, and the lists are compared with each other and with dra.named_resources. A message that
    follows at once must not have only other resources.
    """
    known = set(world.table.named_resources)
    world.check.touched = True

    for which, watch in ("first", world.inventory.streamed), ("second", world.inventory.first_list):
        names = watch()
        said = some(names) if isinstance(names, list) else names or "nothing"
        world.check.trace.add("driver", f"NodeListAndWatchResources() -> {said}")
        if not isinstance(names, list):
            expected = f"a message within {world.deadlines.converge}"
            got = str(names or "an open, silent stream")
            raise Breach(f"the {which} watch got no list", expected=expected, got=got)
        missing = dict.fromkeys(sorted(known - {*names}), "missing")
        where = f"not in the first message of the {which} watch"
        require_none(missing, "resource", where, expected=f"all {len(known)}")
        known |= {*names}
    lists = [each for each in world.inventory.first_two_lists(_AT_ONCE * world.target.timeouts.scale) if each]
    require(
        len(lists) < 2 or {*lists[0]} & {*lists[1]},
        "each message of the stream has only some of the resources",
        expected="all of them in every message",
        got=", and then ".join(map(some, lists)),
    )
    world.cover("resource stream")


@rule(
    "dra.slice.republish",
    level=MUST,
    source=sources.WIPE,
    matters="The kubelet deletes a node's slices whenever it starts. Until the driver's pod is restarted too, nothing "
    "is scheduled to these devices.",
    fix="Keep a ResourceSlice controller running. Before v0.37.0, that of k8s.io/dynamic-resource-allocation misses "
    "the deletion of a slice that it has just written: upgrade it.",
    applies=since(SLICES),
    slow=True,
    when=[PLUGIN, LOCAL_SLICES],
    needs=[COMMAND],
    faults=["publishes-once", "republishes-one-slice"],
)
def test_deleted_slices_come_back(world: DraWorld, machine: Machine) -> None:
    """The driver publishes its ResourceSlices again after the kubelet has deleted them.

    The driver is started on an empty node. Its slices are then deleted and it is registered again, as at a restart of
    the kubelet. Upstream's library takes up to a minute.
    """

    def devices(found: list[Slice]) -> set[str]:
        return {f"{each.pool}/{device['name']}" for each, device in slices.devices_on(world.cluster.node, found)}

    # Whether a deletion is seen can depend on when the slices were last updated, and so on the check before this one.
    # A driver that is still starting may also notice it by chance, as it publishes once more.
    machine.start_afresh()
    world.published()
    machine.await_start_up()
    local = local_slices(world, world.published())
    for each in local:
        world.check.trace.add("cluster", str(each))
    world.check.touched = True
    for each in local:
        world.cluster.api.delete(each.manifest)
    world.check.trace.add("kubelet", f"restarts, and deletes the node's {count(len(local), 'slice')}")
    with given("a driver that can be registered again", rule="dra.register.repeat"):
        register_again(world, "when the kubelet restarted")

    def back() -> None:
        world.implementation.require_alive()
        missing = dict.fromkeys(sorted(devices(local) - devices(world.inventory.now())), "in no slice")
        require_none(missing, "device", "did not come back", expected=f"all {len(devices(local))}")

    eventually(world.limits.republish, back)
