"""Routes from each Node's pod range to its instance."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from conformance.cloud.client import Cloud
from conformance.cloud.network import Route
from conformance.core.findings import Blocked, Breach, Crash, Needs, given, require
from conformance.core.release import Release, since
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.core.text import count, excerpt, some
from conformance.core.waiting import Deadline, Deadlines, attempts, eventually
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import (
    BINARY,
    BOTH_WAYS,
    DUAL_STACK_ROUTES,
    FROM_OUTSIDE,
    OF_ROUTES,
    THROUGH_THE_BRIDGE,
)
from conformance.suites.ccm.flags import ROUTE_SECONDS, WATCH_BASED, WATCH_BASED_SECONDS
from conformance.suites.ccm.objects.nodes import Nodes, pod_ranges
from conformance.suites.ccm.observe.routes import EXACT, Routed, Routes
from conformance.suites.ccm.target import BLACK_BOX, INTERFACE
from conformance.suites.ccm.world import CcmWorld
from fakecloud.cluster.api import name_of

_BASICS = [Control.LAUNCH, Control.ROUTES]
_SEVERAL_PASSES = Deadline("", 4 * ROUTE_SECONDS, longest_pause=0.1)
_INFORMER_LAG = Deadline("", 0.05)


@rule(
    "ccm.routes.created",
    level=MUST,
    source=sources.route("reconcile"),
    matters="Pods on a Node with no route cannot be reached, and NetworkUnavailable keeps new ones off it.",
    fix="Create the route to the instance of route.TargetNode, and keep ListRoutes working as routes add up.",
    when=OF_ROUTES,
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["list-fails-from-two-routes", "network-stays-unavailable"],
)
def test_nodes_get_routes(routes: Routes) -> None:
    """Three Nodes that join one after another each get a route, and NetworkUnavailable=False."""
    for routed in [routes.join(beside=count(made, "other") if made else "") for made in range(3)]:
        routes.await_available(routed)


@rule(
    "ccm.routes.list-round-trip",
    level=MUST,
    source=sources.route("getRouteAction"),
    matters="The controller does not recognise the route, and makes it anew on every pass, dropping traffic.",
    fix="List each route with the Node's name as TargetNode, and with the DestinationCIDR that it was created with.",
    when=OF_ROUTES,
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["lists-another-name"],
)
def test_a_route_is_listed_as_it_was_made(case: str, routes: Routes, cloud: Cloud, deadlines: Deadlines) -> None:
    """ListRoutes returns a route with its Node's name and pod range, so that the controller has nothing to write while
    the cluster is unchanged.
    """
    [routed] = routes.establish(1)
    name = name_of(routed.node)
    cidr = routed.route.cidr

    def listed() -> None:
        answer = routes.listed()
        route = next((each for each in answer.value or [] if each["DestinationCIDR"] == cidr), {})
        holds = route.get("TargetNode") == name and not route.get("Blackhole")
        require(holds, "a route is not listed as it was made", expected=f"{cidr} to {name}", got=str(route or answer))
        theirs, ours = (
            sorted(map(str, each or []))
            for each in (route.get("TargetNodeAddresses"), routed.node["status"]["addresses"])
        )
        message = "a route enables TargetNodeAddresses, and lists others than it was given"
        require(
            theirs == ours or not route.get("EnableNodeAddresses"),
            message,
            expected=some(ours),
            got=some(theirs) or "none",
        )

    def at_rest() -> None:
        began = time.monotonic()
        for _ in attempts(_SEVERAL_PASSES):
            writes = cloud.calls(began, writes=True)
            require(not writes, "it keeps writing while nothing changes", expected="no writes", got=some(writes))

    if case == INTERFACE:
        eventually(deadlines.converge, listed)
        return
    if cloud.offers(Control.FAULTS):
        eventually(deadlines.converge, at_rest)
    else:
        routes.require_id(routed.route)
    for _ in range(2):  # Then a whole pass has seen the route, however long its passes take.
        routes.settle()
    routes.require_untouched(routed.route, "a route is made anew while nothing about it changes")


@rule(
    "ccm.routes.deleted",
    level=MUST,
    source=sources.interface("Routes.DeleteRoute"),
    matters="A stale route blocks the range's next Node. A lost one cuts off a live Node's pods.",
    fix="List a route even if its target is no longer a Node. Delete the one that you are given, and no other.",
    when=OF_ROUTES,
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["delete-clears-the-table", "delete-does-nothing", "hides-routes-to-strangers"],
)
def test_a_deleted_nodes_route_goes_alone(routes: Routes, nodes: Nodes) -> None:
    """When a Node is deleted, its route is removed, and no other route is.

    The first Node registers again, with no range yet. The second stays away while its instance runs on.
    """
    leaving, staying = routes.establish(2)

    routes.depart(leaving)

    routes.await_removed(leaving.route, "the route of a deleted Node stays")
    routes.settle()
    routes.require_untouched(staying.route, "deleting one Node's route took another's")

    nodes.delete(staying.node)

    routes.await_removed(staying.route, "the route of a deleted Node stays while its instance runs")
    routes.require_id(staying.route)


@rule(
    "ccm.routes.dead-target",
    level=SHOULD,
    source=sources.interface("Route.Blackhole"),
    matters="The controller deletes only what is listed, so the route stays and blocks the range's next Node.",
    fix="List a route whose target is gone, with Blackhole set.",
    when=OF_ROUTES,
    needs=[*_BASICS, Control.TERMINATE],
    cases=BOTH_WAYS,
    faults=["hides-blackholes"],
)
def test_a_dead_instances_route_goes(routes: Routes, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """ListRoutes lists the route to a terminated instance, so that it is removed."""
    [routed] = routes.establish(1)

    world.implementation.kill()  # Otherwise a pass that had listed the route as alive would remove it.
    cloud.terminate(routed.instance)
    nodes.delete(routed.node)
    world.implementation.restart()

    routes.await_removed(routed.route, "the route to a terminated instance stays")


@rule(
    "ccm.routes.stranger-tolerated",
    level=MUST,
    source=sources.route("reconcileNodeRoutes"),
    matters="One NAT or VPN instance in the route table stops all routing: no new Node gets a pod network.",
    fix="List a route whose target is not a Node with an empty TargetNode, instead of returning an error.",
    when=OF_ROUTES,
    needs=[*_BASICS, Control.ADD_ROUTE],
    cases=BOTH_WAYS,
    faults=["stranger-fails-the-list"],
)
def test_a_route_to_a_stranger_stops_nothing(routes: Routes, nodes: Nodes) -> None:
    """A route to an instance that is not a Node does not keep Nodes from getting their routes."""
    routes.establish_several()

    routes.add_foreign(nodes.launch())

    for _ in range(2):  # A pass that had listed the routes already may serve the first.
        routes.join(beside="a route to an instance that is not a Node")


@rule(
    "ccm.routes.foreign-kept",
    level=MUST,
    source=sources.route("isResponsibleForRoute"),
    matters="The route table is shared. Pruning it cuts a VPN, a peering or another cluster's pods.",
    fix="Delete only routes whose destination is within --cluster-cidr.",
    when=OF_ROUTES,
    needs=[*_BASICS, Control.ADD_ROUTE, Control.TERMINATE],
    cases=FROM_OUTSIDE,
    faults=["prunes-every-route"],
)
def test_routes_outside_the_cluster_survive(routes: Routes, nodes: Nodes, cloud: Cloud) -> None:
    """A route whose destination is outside --cluster-cidr is left alone while the CCM adds and removes its own."""
    [gateway] = routes.establish(1)

    foreign = routes.add_foreign(gateway.instance)

    [witness] = routes.establish(1)
    cloud.terminate(witness.instance)
    nodes.delete(witness.node)
    for _ in range(2):
        routes.settle()
    routes.require_untouched(foreign, "it deleted a route that is outside the cluster's range")


@rule(
    EXACT,
    level=SHOULD,
    source=sources.interface("Routes"),
    matters="The controller sees only what is listed, so it never mends a stray, doubled or half-made route.",
    fix="Make and delete exactly the route that you are given. List one only once all its parts are there.",
    when=OF_ROUTES,
    needs=_BASICS,
    may_need=[Control.ADD_ROUTE],
    cases=BOTH_WAYS,
    faults=["makes-a-second-route", "deletes-by-target"],
    watched=True,
    added=RELEASE_0_2,
)
def test_the_routes_are_the_nodes_and_no_more(routes: Routes, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """Each route that the CCM creates is the only one for a Node's pod range, leads to that Node's machine, and is left
    alone unless that Node changes.

    This is judged after every check and trial of routes. Here one Node leaves, whose name begins another's and whose
    machine has someone else's route too. The other is cordoned, and stops being Ready.
    """
    leaving, staying = routes.establish_together(*nodes.launch_alike())
    if cloud.offers(Control.ADD_ROUTE):
        routes.add_foreign(leaving.instance)
    world.outlast_caches()

    nodes.edit(staying.node, "is cordoned", spec={"unschedulable": True})
    nodes.set_ready(staying.node, False)
    routes.depart(leaving)

    with given("a deleted Node's route to go", rule="ccm.routes.deleted"):
        routes.await_removed(leaving.route, "the route of a deleted Node stays")
    routes.establish(1)
    routes.require_exact()
    routes.require_id(staying.route)


@rule(
    "ccm.routes.range-reused",
    level=MUST,
    source=sources.route("reconcile"),
    matters="Pod ranges are handed out again. The new Node's pods then get no traffic, which goes to the old machine.",
    fix="List a route by where it leads now. In CreateRoute, do not take a route to another machine as done.",
    when=OF_ROUTES,
    needs=[*_BASICS, Control.TERMINATE],
    cases=BOTH_WAYS,
    faults=["lists-the-ranges-holder"],
    added=RELEASE_0_2,
)
def test_a_range_may_pass_to_another_node(routes: Routes, nodes: Nodes, cloud: Cloud) -> None:
    """When a pod range moves to a new Node between two passes of the route controller, its route leads to the new
    Node's instance.

    One range's old instance is terminated. The other's runs on, and its Node comes back with a new range.
    """
    heirs = [nodes.launch(), nodes.launch()]
    dead, alive = routes.establish_together(nodes.launch(), nodes.launch())

    with routes.between_passes():
        cloud.terminate(dead.instance)
        for each in (dead, alive):
            nodes.unregister(each.node)
        arrived = {
            "a Node with a dead Node's range": routes.arrive(heirs[0], dead.route.cidr),
            "a Node with the old range of a running instance": routes.arrive(heirs[1], alive.route.cidr),
            "a Node that came back with a new range": routes.arrive(alive.instance),
        }

    for what, each in arrived.items():
        routes.await_routed(each, what)


@rule(
    "ccm.routes.unfinished-node",
    level=SHOULD,
    source=sources.route("reconcile"),
    matters="The controller passes every Node that has a range. One that is not initialized would stop all routing.",
    fix="In CreateRoute, return an error for a Node with no address or instance. In ListRoutes, pass over it.",
    when=OF_ROUTES,
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["list-needs-every-address"],
    added=RELEASE_0_2,
)
def test_an_unfinished_node_holds_up_nothing(routes: Routes, nodes: Nodes) -> None:
    """A Node with no pod range, address or instance keeps no other Node from getting a route, and gets its own once it
    has what it lacked.

    The Nodes with no instance are one of another cloud, and one with no provider ID.
    """
    rangeless, bare = nodes.launch(), nodes.launch()
    routes.establish_several()
    cidr = routes.new_range()
    addressless = nodes.register(bare.node_name, bare.provider_id, taints=(), spec=pod_ranges(cidr))
    for name, provider_id in (("hybrid-node", "othercloud://rack-7/machine-42"), ("bare-node", "")):
        nodes.register(name, provider_id, taints=(), spec=pod_ranges(routes.new_range()))
    waiting = nodes.initialized(rangeless)

    routes.join(beside="Nodes with no range, address or instance")

    late = routes.allocate(waiting)
    nodes.publish_addresses(addressless, bare)
    routes.await_routed(Routed(rangeless, waiting, Route(cidr=late)), "a Node that got its range late")
    routes.await_routed(Routed(bare, addressless, Route(cidr=cidr)), "a Node that got its addresses late")


@rule(
    "ccm.routes.dual-stack",
    level=SHOULD,
    source=sources.route("reconcile"),
    matters="The Node is called available while one family of its pods' addresses is unreachable, or is cut each pass.",
    fix="Name a route by its range as well as its Node, and list both families. Or return an error for IPv6.",
    when=[*OF_ROUTES, DUAL_STACK_ROUTES],
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["skips-ipv6-routes", "lists-only-ipv4"],
    added=RELEASE_0_2,
)
def test_each_range_gets_a_route_or_an_error(
    routes: Routes, nodes: Nodes, world: CcmWorld, note: Callable[[str], None]
) -> None:
    """A Node with an IPv4 and an IPv6 pod range has a stable route for each until it is deleted, unless the CCM refuses
    the IPv6 route with an error.

    The CCM is restarted with a dual-stack --cluster-cidr. One Node has IPv4 first, and one IPv6.
    """
    machines = [nodes.launch(dual_stack=True) for _ in range(2)]
    _become_dual_stack(routes, world)
    fours, sixes = [], []
    for instance, order in zip(machines, (1, -1), strict=True):
        four, six = routes.new_range(), routes.new_range(ipv6=True)
        node = nodes.initialized(instance, *[four, six][::order])
        fours.append(Routed(instance, node, Route(cidr=four)))
        sixes.append(Routed(instance, node, Route(cidr=six)))

    made = [routes.await_routed(each, "the IPv4 range of a dual-stack Node") for each in fours]
    routes.settle()

    def served_or_refused() -> None:
        for each in sixes:
            if not routes.refusal(each):
                routes.require_routed(each, what="with no error to show for it, the IPv6 range of a dual-stack Node")

    routes.follow(served_or_refused)
    if served := [each for each in sixes if each.route.cidr in routes.all()]:
        made += [routes.await_available(routes.await_routed(each, "an IPv6 range")) for each in served]
    else:
        note(f"it refuses IPv6 routes: {excerpt(routes.refusal(sixes[0]), 300)}")
    routes.require_at_rest(made, "a dual-stack Node")

    routes.depart(fours[0])
    for each in (fours[0], sixes[0]):
        routes.await_removed(each.route, "a route of a deleted dual-stack Node stays")


def _become_dual_stack(routes: Routes, world: CcmWorld) -> None:
    """A CCM that stops working at the flag has refused such a cluster, and leaves nothing to judge."""
    routes.establish_several()
    if world.cluster.dual_stack:
        return
    flag = f"--cluster-cidr={world.cluster.cidr},{world.cluster.cidr_v6}"
    try:
        world.restart_with(flag)
        routes.join()
    except (Blocked, Breach, Crash) as error:
        why = f"with {flag} it makes no routes ({error.message}); if so meant, add dual-stack-routes to ccm.without"
        raise Needs(why=why) from error


@rule(
    "ccm.routes.watch-based",
    level=SHOULD,
    source=sources.route("handleNodeUpdate"),
    matters="With watch-based routes a failed CreateRoute is not tried again until a Node changes, maybe in hours.",
    fix="On a cache miss, ask the cloud, and wait for it within the call. Declare a cache's lifetime as ccm.settle.",
    when=OF_ROUTES,
    needs=_BASICS,
    cases=THROUGH_THE_BRIDGE | {BLACK_BOX: [BINARY, since(Release(0, 35))]},
    faults=["first-try-only-fills-the-cache"],
    added=RELEASE_0_2,
)
def test_one_pass_is_enough(case: str, routes: Routes, nodes: Nodes, world: CcmWorld) -> None:
    """One pass of the route controller is enough to create a new Node's route, and one is enough to remove a deleted
    Node's.

    In the black-box case, the CCM is restarted with the gate CloudControllerManagerWatchBasedRoutesReconciliation.
    """
    what = "in the one pass that it causes, a new Node"
    if case == BLACK_BOX:
        [leaving] = routes.establish(1)
        world.restart_with(f"--feature-gates={WATCH_BASED}=true", meanwhile=partial(routes.depart, leaving))
        routes.allow_for(WATCH_BASED_SECONDS)
        routes.await_removed(leaving.route, "in the pass at its start, the route of a deleted Node stays")
        instance = nodes.launch()
        world.await_caches(WATCH_BASED_SECONDS)
        routes.await_available(routes.await_routed(routes.arrive(instance), what))
        return

    def after_one_pass(lag: Deadline) -> None:
        instance = nodes.launch()
        world.await_caches(WATCH_BASED_SECONDS)
        new = routes.arrive(instance)
        routes.after_one_pass(lag, lambda: routes.require_routed(new, what=what))
        routes.depart(new)
        world.await_caches(WATCH_BASED_SECONDS)
        message = "in the one pass that its deletion causes, a Node's route stays"
        routes.after_one_pass(lag, lambda: routes.require_removed(new.route, message))

    routes.establish_several()
    try:
        after_one_pass(_INFORMER_LAG)
    except Breach:  # Upstream's controller shares the provider's informer, and so is never ahead of it, as we may be.
        after_one_pass(replace(_INFORMER_LAG, seconds=world.deadlines.converge.seconds / 10))
