"""A name is no identity: a Node may have any, and a machine may take over another's, or change its address."""

import secrets

from conformance.cloud.client import Cloud, Instance
from conformance.core.findings import Breach, Needs, given
from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.suites.ccm import features, sources
from conformance.suites.ccm.features import ANY_NAME, BOTH_WAYS, BY_NAME, ENSURING, OF_BALANCERS, OF_NODES, OF_ROUTES
from conformance.suites.ccm.objects.nodes import Nodes, renamed
from conformance.suites.ccm.observe.instances import Instances, Member
from conformance.suites.ccm.observe.load_balancers import LoadBalancers
from conformance.suites.ccm.observe.routes import Routes
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import MACHINES
from fakecloud.cluster.api import Object

_OR_DECLARE = "If you document that a Node must have its machine's name, add any-name to ccm.without."
_UNLIKE = "a Node that is named unlike its machine"
_NAMESAKE = "a Node that has another machine's name"


def _misnamed(unlike: Instance, first: Instance, second: Instance) -> list[tuple[Instance, str]]:
    """The first gets a name that no machine has. The other two swap theirs."""
    return [
        (renamed(unlike, f"worker-{secrets.token_hex(4)}.rack-7.example.com"), _UNLIKE),
        (renamed(first, second.node_name), _NAMESAKE),
        (renamed(second, first.node_name), _NAMESAKE),
    ]


def _replace(world: CcmWorld, old: Instance, node: Object) -> Instance:
    """Ends the machine, removes its Node, and launches one whose Node is to have the same name."""
    world.check.cloud.terminate(old)
    world.nodes.unregister(node)
    new = world.nodes.launch(name=old.node_name)
    if new.node_name != old.node_name and not world.has(ANY_NAME):
        raise Needs(why="the cloud control's Launch does not give a machine the name of one that has ended")
    return new


def _readdress(cloud: Cloud, instance: Instance) -> Instance:
    return (
        cloud.change_address(instance, Control.REPLACE_ADDRESS) if cloud.offers(Control.REPLACE_ADDRESS) else instance
    )


def _initialized(instances: Instances, node: Object, instance: Instance, what: str) -> Member:
    try:
        member = instances.await_initialized(node, instance)
    except Breach as breach:
        raise Breach(f"{what} is not initialized", expected=breach.expected, got=breach.got) from breach
    instances.require_own(member, what)
    return member


@rule(
    "ccm.instances.any-name",
    level=SHOULD,
    source=sources.interface("InstancesV2.InstanceMetadata"),
    matters="With --hostname-override or a DHCP domain, a Node is never initialized, or is deleted while it runs.",
    fix=f"In every method, use node.Spec.ProviderID whenever it is set. {_OR_DECLARE}",
    when=[*OF_NODES, ANY_NAME],
    needs=[Control.LAUNCH, Control.TERMINATE],
    may_need=[features.ADDRESSES, features.SHUTDOWN, Control.STATE],
    cases=BOTH_WAYS,
    faults=["metadata-goes-by-name", "shutdown-goes-by-name"],
    added=RELEASE_0_2,
)
def test_a_node_may_have_any_name(instances: Instances, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """InstanceMetadata, InstanceExists and InstanceShutdown go by a Node's provider ID, whatever the Node is called.

    One Node has a name that no machine has, and two have the names of each other's machines.
    """
    misnamed = _misnamed(nodes.launch(), nodes.launch(), nodes.launch())
    [plain] = instances.admit_new()
    registered = [(instances.register(instance), instance, what) for instance, what in misnamed]
    unlike, stopped, running = (_initialized(instances, *each) for each in registered)

    instances.require_kept([unlike.node, stopped.node, running.node], "a running instance's Node of another name")

    cloud.terminate(plain.instance)
    cloud.terminate(unlike.instance)
    with given("a dead instance to be noticed", rule="ccm.instances.gone-not-exists"):
        instances.require_gone(plain.node, "a Node whose instance is terminated")
    instances.require_gone(unlike.node, f"with its instance terminated, {_UNLIKE}")

    if world.has(features.SHUTDOWN) and cloud.offers(Control.STATE):
        [plain] = instances.admit_new()
        for member in (plain, stopped):
            cloud.set_state(member.instance, "stopped")
        with given("a stopped instance to be noticed", rule="ccm.instances.stopped-is-shutdown"):
            instances.require_shutdown(plain.node)
        instances.require_not_shutdown(running.node, "a running instance, whose Node has a stopped one's name,")
        instances.require_shutdown(stopped.node)


@rule(
    "ccm.instances.name-reused",
    level=SHOULD,
    source=sources.node("getInstanceMetadata"),
    matters="Pools reuse names. The new Node gets the dead machine's ID for good, and is deleted with its pods.",
    fix="Keep nothing under a Node's name for longer than ccm.settle, and pass over terminated instances of that name.",
    when=OF_NODES,
    needs=[Control.LAUNCH, Control.TERMINATE],
    may_need=[BY_NAME, ANY_NAME, features.ADDRESSES],
    cases=BOTH_WAYS,
    faults=["remembers-ids-by-name"],
    added=RELEASE_0_2,
)
def test_a_new_machine_may_take_an_old_name(instances: Instances, nodes: Nodes, world: CcmWorld) -> None:
    """When a machine is replaced under the same name, the new Node gets nothing of the old machine, and is kept."""
    instance = nodes.launch()
    with given("a Node to be initialized", rule=instances.blocker):
        old = instances.await_initialized(instances.register(instance, by_name=True), instance)

    new = _replace(world, instance, old.node)
    world.outlast_caches()
    successor = renamed(new, instance.node_name)
    node = instances.register(successor, by_name=new.node_name == instance.node_name)

    what = "the Node of a machine that took over a name"
    member = _initialized(instances, node, successor, what)
    instances.require_kept([member.node], what)


@rule(
    "ccm.routes.any-name",
    level=SHOULD,
    source=sources.interface("Route.TargetNode"),
    matters="The Node's pods cannot be reached, their traffic goes to another machine, or it is cut on every pass.",
    fix=f"Go between TargetNode and the instance by the Node's provider ID or addresses, both ways. {_OR_DECLARE}",
    when=[*OF_ROUTES, ANY_NAME],
    needs=[Control.LAUNCH, Control.ROUTES],
    cases=BOTH_WAYS,
    faults=["routes-go-by-name", "lists-the-machines-name"],
    added=RELEASE_0_2,
)
def test_a_node_of_any_name_gets_its_route(routes: Routes, nodes: Nodes) -> None:
    """A Node with a provider ID gets a route to its own instance whatever it is called, and ListRoutes names the Node.

    One Node has a name that no machine has, and two have the names of each other's machines.
    """
    misnamed = _misnamed(nodes.launch(), nodes.launch(), nodes.launch())
    routes.establish_several()

    arrived = [(routes.arrive(instance), what) for instance, what in misnamed]

    routed = [routes.await_available(routes.await_routed(each, what)) for each, what in arrived]
    routes.require_at_rest(routed, _UNLIKE)


@rule(
    "ccm.routes.follow-machine",
    level=SHOULD,
    source=sources.interface("Route.EnableNodeAddresses"),
    matters="The route looks right to the controller and leads to a dead address, so the Node's pods stay cut off.",
    fix="List a route by where it leads: as a Blackhole if that is gone, or with EnableNodeAddresses and its next hop.",
    when=OF_ROUTES,
    needs=[Control.LAUNCH, Control.ROUTES, Control.TERMINATE],
    may_need=[ANY_NAME, Control.REPLACE_ADDRESS],
    cases=BOTH_WAYS,
    faults=["trusts-a-routes-label"],
    added=RELEASE_0_2,
)
def test_a_route_follows_its_machine(routes: Routes, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """A Node's route is updated when its machine gets another address, or is replaced under the same name and pod
    range.
    """
    moving, replaced = routes.establish_together(nodes.launch(), nodes.launch())

    with routes.between_passes():
        nodes.publish_addresses(moving.node, _readdress(cloud, moving.instance))
        new = renamed(_replace(world, replaced.instance, replaced.node), replaced.instance.node_name)
        successor = routes.arrive(new, replaced.route.cidr)

    routes.await_routed(successor, "the Node of a machine that took over a name and a range")
    routes.await_routed(moving, "a Node whose address changed")


@rule(
    "ccm.lb.any-name",
    level=SHOULD,
    source=sources.interface("LoadBalancer.UpdateLoadBalancer"),
    matters="The Node gets no traffic, or its share goes to a machine that is not in the cluster.",
    fix=f"Find a backend by the Node's provider ID or addresses. {_OR_DECLARE}",
    when=[*OF_BALANCERS, MACHINES, ANY_NAME],
    needs=[Control.LAUNCH, Control.LOAD_BALANCERS],
    cases=ENSURING,
    faults=["backends-go-by-name"],
    added=RELEASE_0_2,
)
def test_a_node_of_any_name_is_a_backend(balancers: LoadBalancers, nodes: Nodes) -> None:
    """A Node's backend in a load balancer is the instance of its provider ID, whatever the Node is called.

    One Node has a name that no machine has, and one has that of a machine which is no Node.
    """
    plain, *launched = balancers.launch(4)
    service, balancer = balancers.establish()
    balancer.needs("backends")
    nodes.initialized(plain)
    wanted = [balancers.first_instance, plain]
    with given("a new Node to become a backend", rule="ccm.lb.backends-converge"):
        balancers.await_backends(service, balancer, wanted, "the backends are wrong after a Node joined")

    for instance, _ in _misnamed(*launched)[:2]:
        nodes.initialized(instance)
        wanted.append(instance)

    balancers.await_backends(service, balancer, wanted, "the backends are wrong for Nodes named unlike their machines")


@rule(
    "ccm.lb.follow-machine",
    level=SHOULD,
    source=sources.service("nodesSufficientlyEqual"),
    matters="A share of the traffic goes to a dead machine or address, and a live Node gets none.",
    fix="Compare backends by what the cloud sends traffic to, an ID or an address, and never by the Nodes' names.",
    when=[*OF_BALANCERS, MACHINES],
    needs=[Control.LAUNCH, Control.TERMINATE, Control.LOAD_BALANCERS],
    may_need=[ANY_NAME, Control.REPLACE_ADDRESS],
    cases=ENSURING,
    faults=["backends-are-kept-by-name"],
    added=RELEASE_0_2,
)
def test_backends_follow_their_machines(balancers: LoadBalancers, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """A load balancer's backends are updated when a machine gets another address, or is replaced under the same name.

    The controller makes no call for a new address, so one more Node joins afterwards.
    """
    replaced, later = balancers.launch(2)
    node = nodes.initialized(replaced)
    service, balancer = balancers.establish()
    balancer.needs("backends")
    moving = balancers.first_instance
    with given("Nodes to become backends", rule="ccm.lb.backends-converge"):
        balancers.await_backends(service, balancer, [moving, replaced], "the backends are wrong")

    nodes.publish_addresses(balancers.first_node, _readdress(cloud, moving))
    successor = renamed(_replace(world, replaced, node), replaced.node_name)
    world.outlast_caches()
    nodes.initialized(successor)
    nodes.initialized(later)

    message = "the backends are wrong after one machine got a new address and another was replaced"
    balancers.await_backends(service, balancer, [moving, successor, later], message)
