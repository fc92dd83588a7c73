"""A load balancer follows its Service and the cluster's Nodes."""

import ipaddress
from collections.abc import Callable, Sequence

from conformance.cloud.client import Instance
from conformance.cloud.network import LoadBalancer
from conformance.core.findings import Breach, require
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.core.text import some
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import BACKENDS, ENSURING, OF_BALANCERS
from conformance.suites.ccm.objects.nodes import CLOUD_TAINT, EXCLUDE_LABEL, Nodes
from conformance.suites.ccm.objects.services import Services
from conformance.suites.ccm.observe.load_balancers import LoadBalancers
from conformance.world.cloud_features import MACHINES
from fakecloud.cluster.api import Object

_BASICS = (BACKENDS, Control.LOAD_BALANCERS)
_OFFICE, _PARTNER, _STRANGER = "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24"


def _await_backends(
    balancers: LoadBalancers, service: Object, balancer: LoadBalancer, wanted: Sequence[Instance], after: str
) -> None:
    def converged() -> None:
        found = sorted(balancers.current(balancer).backends or [])
        ids = sorted(each.provider_id for each in wanted)
        require(found == ids, f"the backends are wrong {after}", expected=some(ids), got=some(found, 4) or "none")

    balancers.follow(service, converged, nodes_only=True)


@rule(
    "ccm.lb.ports-converge",
    level=MUST,
    source=sources.interface("LoadBalancer.EnsureLoadBalancer"),
    matters="A new port is dead, or a removed one stays open and leads to a node port that another Service may get.",
    fix="In EnsureLoadBalancer, compare the listeners with spec.ports, then add, change and remove.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ENSURING,
    faults=["listeners-only-added", "node-port-not-followed"],
)
def test_listeners_follow_the_ports(balancers: LoadBalancers, services: Services) -> None:
    """A load balancer's listeners match its Service's ports after a port is added, a port is removed, or a node port
    changes.
    """
    service, balancer = balancers.establish()
    balancer.needs("listeners")

    def follow(edited: Object, after: str) -> Object:
        balancers.follow(edited, lambda: balancers.require_ports(edited, balancers.current(balancer), after))
        return edited

    service = follow(services.set_ports(service, [80, 8443]), "a port was added")
    service = follow(services.set_ports(service, [8443]), "a port was removed")
    follow(services.set_ports(service, [8443], keep_node_ports=False), "a node port changed")


@rule(
    "ccm.lb.backends-converge",
    level=MUST,
    source=sources.interface("LoadBalancer.UpdateLoadBalancer"),
    matters="New Nodes get no traffic, and traffic for Nodes that have left is dropped.",
    fix="In UpdateLoadBalancer, make the backends exactly the Nodes that you are given.",
    when=[*OF_BALANCERS, MACHINES],
    needs=_BASICS,
    cases=ENSURING,
    faults=["update-does-nothing", "backends-only-added"],
)
def test_backends_follow_the_nodes(balancers: LoadBalancers, nodes: Nodes) -> None:
    """A load balancer's backends match the cluster's Nodes after a Node joins, gets the
    exclude-from-external-load-balancers label, or is deleted.
    """
    first = balancers.first_instance
    second, third = balancers.launch(2)
    service, balancer = balancers.establish()
    balancer.needs("backends")

    excluded = nodes.initialized(second)
    nodes.initialized(third)
    _await_backends(balancers, service, balancer, [first, second, third], "after two Nodes joined")

    nodes.edit(excluded, "is excluded from load balancers", metadata={"labels": {EXCLUDE_LABEL: "true"}})
    _await_backends(balancers, service, balancer, [first, third], "after a Node was excluded")

    nodes.delete(balancers.first_node)
    _await_backends(balancers, service, balancer, [third], "after a Node was deleted")


@rule(
    "ccm.lb.odd-node-tolerated",
    level=SHOULD,
    source=sources.service("stableNodeSetPredicates"),
    matters="The controller passes Nodes before they are initialized. A Node that is never initialized would freeze "
    "every load balancer.",
    fix="Skip a Node whose instance you cannot find, and go on with the others.",
    when=[*OF_BALANCERS, MACHINES],
    needs=_BASICS,
    cases=ENSURING,
    faults=["aborts-on-an-odd-node"],
)
def test_a_node_without_an_id_blocks_no_other(balancers: LoadBalancers, nodes: Nodes) -> None:
    """A Node with no provider ID and no instance does not keep another Node from becoming a load balancer's backend."""
    [later] = balancers.launch(1)
    service, balancer = balancers.establish()
    balancer.needs("backends")

    nodes.register("bare-node", taints=[CLOUD_TAINT])
    nodes.initialized(later)

    wanted = [balancers.first_instance, later]
    _await_backends(balancers, service, balancer, wanted, "beside a Node with no provider ID")


@rule(
    "ccm.lb.source-ranges",
    level=SHOULD,
    source=sources.service("needsUpdate"),
    matters="A Service that its owner has restricted is open to the whole internet, and nothing says so.",
    fix="Apply servicehelpers.GetLoadBalancerSourceRanges to the firewall, or return an error if you cannot.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ENSURING,
    faults=["ignores-source-ranges", "source-ranges-only-added"],
)
def test_source_ranges_are_enforced_or_refused(
    balancers: LoadBalancers, services: Services, note: Callable[[str], None]
) -> None:
    """A load balancer enforces its Service's loadBalancerSourceRanges, both at creation and after an edit, or the CCM
    refuses the Service with an error.
    """
    _, plain = balancers.establish()
    plain.needs("ranges")

    def admitted() -> set[str]:
        ranges = [cidr for each in balancers.balancers() if each.id != plain.id for cidr in each.ranges or []]
        networks = [ipaddress.ip_network(cidr, strict=False) for cidr in ranges]
        clients = (_OFFICE, _PARTNER, _STRANGER)
        return {each for each in clients if any(ipaddress.ip_network(each)[1] in network for network in networks)}

    def only(cidr: str, when: str) -> None:
        got = f"of {_OFFICE}, {_PARTNER} and {_STRANGER}, it admits {some(sorted(admitted())) or 'none'}"
        require(admitted() == {cidr}, f"the source ranges are not enforced {when}", expected=f"only {cidr}", got=got)

    service = services.create(loadBalancerSourceRanges=[_OFFICE])
    try:
        balancers.follow(service, lambda: only(_OFFICE, "from the start"))
    except Breach:
        if admitted() or not (refusal := balancers.refusal(service)):
            raise
        note(f"it refuses source ranges: {refusal}")
        return
    edited = services.edit(service, loadBalancerSourceRanges=[_PARTNER])
    balancers.follow(edited, lambda: only(_PARTNER, "after an edit"))


@rule(
    "ccm.lb.local-health-check",
    level=SHOULD,
    source=sources.service("needsUpdate"),
    matters="Only healthCheckNodePort tells which Nodes have a pod of the Service. The other Nodes drop the traffic "
    "that they are sent.",
    fix="Probe the port that servicehelpers.GetServiceHealthCheckPathPort returns, and update the probe on edits.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ENSURING,
    faults=["fixed-probe", "probe-set-only-at-creation"],
)
def test_policy_local_is_probed_on_its_port(balancers: LoadBalancers, services: Services) -> None:
    """A load balancer's health check uses healthCheckNodePort if its Service has externalTrafficPolicy Local, from the
    start or after an edit.
    """
    edited, first = balancers.establish()
    first.needs("probe")
    born_local = services.create(externalTrafficPolicy="Local")
    balancers.ensure(born_local)
    second = balancers.await_new(born_local, {first.id})

    def probed(service: Object, balancer: LoadBalancer, when: str) -> None:
        probe = balancers.current(balancer).probe
        port = service["spec"]["healthCheckNodePort"]
        got = f"port {probe.port}" if probe else "no health check"
        message = f"Local {when}, it probes the wrong port"
        require(probe and probe.port == port, message, expected=f"port {port}", got=got)

    balancers.follow(born_local, lambda: probed(born_local, second, "from the start"))
    edited = services.edit(edited, externalTrafficPolicy="Local")
    balancers.follow(edited, lambda: probed(edited, first, "after an edit"))
