"""Whatever shape a Service has, it is served rightly or refused where its owner can see it."""

from functools import partial

from conformance.core.findings import Needs
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import (
    BACKENDS,
    BALANCER_LIST,
    DUAL_STACK_CLUSTER,
    ENSURING,
    IPV6,
    LB,
    OF_BALANCERS,
    ONE_WAY,
)
from conformance.suites.ccm.shapes import catalogue, judges
from conformance.suites.ccm.shapes.lineup import Lineup
from conformance.suites.ccm.watches.load_balancers import IP_MODE
from conformance.suites.ccm.world import CcmWorld

_BASICS = (BACKENDS, Control.LOAD_BALANCERS)
_ENSURE = sources.service("ensureLoadBalancer")


def _require_served(lineup: Lineup, shapes: list[catalogue.Shape]) -> None:
    plain = lineup.look(lineup.plain)
    plain.balancers[0].needs("listeners")
    lineup.require_each(shapes, partial(judges.require_every_port, plain=plain))


@rule(
    "ccm.lb.protocol-kept",
    level=MUST,
    source=_ENSURE,
    matters="The Service looks ready, and its traffic goes nowhere. A port is open that nobody asked for.",
    fix="Give each listener its port's protocol, and return an error for one that the cloud lacks.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ENSURING,
    faults=["udp-gets-tcp"],
    added=RELEASE_0_2,
)
def test_no_port_gets_another_protocol(lineup: Lineup) -> None:
    """If EnsureLoadBalancer succeeds for a Service with UDP, SCTP or mixed ports, each listener has the protocol and
    node port of its port.

    A port that gets no listener is left to ccm.lb.protocol-served.
    """
    plain = lineup.look(lineup.plain)
    plain.balancers[0].needs("listeners")
    if not all(each.protocol for each in plain.listeners):
        lineup.note("the cloud control gives listeners no protocol, so only their ports and node ports are compared")

    lineup.require_each(catalogue.PROTOCOLS, judges.require_no_other_listener, excused=False)


@rule(
    "ccm.lb.protocol-served",
    level=SHOULD,
    source=_ENSURE,
    matters="The Service looks ready while one of its ports is dead, and only the CCM's log could say why.",
    fix="Open each port, and its firewall, for the port's own protocol. If you cannot, return an error, or set the "
    "port's status.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["drops-udp-silently"],
    added=RELEASE_0_2,
)
def test_every_protocol_is_served_or_refused(lineup: Lineup) -> None:
    """Each UDP or SCTP port of a Service gets a listener, backends and an open firewall, or is visibly refused.

    The ports come alone, beside a TCP port, and with the number of a TCP port. A refusal is an error, a warning event,
    a condition, a port's error, or a list of the open ports in the status.
    """
    if not all(each.protocol for each in lineup.look(lineup.plain).listeners):
        raise Needs("protocol in LoadBalancers")

    _require_served(lineup, catalogue.PROTOCOLS)


@rule(
    "ccm.lb.every-port-served",
    level=SHOULD,
    source=sources.interface("LoadBalancer.EnsureLoadBalancer"),
    matters="A port is dead or open to all, or two Services whose names were cut short share a load balancer.",
    fix="Treat every port like the first. Keep names within the cloud's limits, and end them in a hash or the UID.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["firewall-for-the-first-port", "names-cut-short"],
    added=RELEASE_0_2,
)
def test_many_ports_and_long_names_are_served(lineup: Lineup) -> None:
    """Every port of a Service gets a listener with the usual backends, firewall and health check, even if the Service
    has several ports or the longest valid name.

    Two Services have names of 63 characters that differ only in the last.
    """
    _require_served(lineup, [catalogue.THREE_PORTS, catalogue.RICH, *catalogue.LONG_NAMES])


@rule(
    "ccm.lb.no-node-ports",
    level=SHOULD,
    source=sources.interface("LoadBalancer.EnsureLoadBalancer"),
    matters="The Service looks ready, and its load balancer leads nowhere.",
    fix="If your load balancer needs node ports, return an error for a port whose nodePort is 0.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["port-stands-in-for-node-port"],
    added=RELEASE_0_2,
)
def test_a_service_without_node_ports_is_served_or_refused(lineup: Lineup) -> None:
    """A Service with allocateLoadBalancerNodePorts=false gets a load balancer that needs no node ports, or is visibly
    refused.
    """
    _require_served(lineup, [catalogue.NO_NODE_PORTS])


@rule(
    "ccm.lb.session-affinity",
    level=SHOULD,
    source=sources.service("needsUpdate"),
    matters="Each Node keeps its own table of clients, so a client that is sent to another Node reaches another pod.",
    fix="Balance by the client's address, or return an error if the cloud cannot.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["ignores-affinity"],
    added=RELEASE_0_2,
)
def test_affinity_is_kept_or_refused(lineup: Lineup) -> None:
    """A Service with sessionAffinity ClientIP gets a load balancer that keeps a client on one Node, or is visibly
    refused.
    """
    if not any(each.sticky is not None for each in lineup.look(lineup.plain).listeners):
        raise Needs("sticky in LoadBalancers")

    lineup.require_each([catalogue.AFFINITY], judges.require_sticky)


@rule(
    "ccm.lb.ip-families",
    level=SHOULD,
    source=sources.service("needsUpdate"),
    matters="The Service looks ready, and clients of one family cannot reach it. With only IPv6, none can.",
    fix="Give an address for each of spec.ipFamilies, or return an error if you cannot.",
    when=[LB, IPV6],
    needs=[BACKENDS, BALANCER_LIST, DUAL_STACK_CLUSTER],
    cases=ONE_WAY,
    faults=["ignores-ip-families"],
    added=RELEASE_0_2,
)
def test_each_family_is_served_or_refused(lineup: Lineup) -> None:
    """An IPv6 or dual-stack Service gets an address of each family that it requires, or is visibly refused."""
    lineup.require_each(catalogue.FAMILIES, judges.require_families)

    if lineup.unjudged:
        raise Needs(why="the CCM asks for IPv6, which the fake cloud lacks")


@rule(
    IP_MODE,
    level=SHOULD,
    source=sources.interface("LoadBalancer.EnsureLoadBalancer"),
    matters="With VIP, pods reach the Service without the PROXY header that it expects. With Proxy, Nodes drop packets "
    "that are still addressed to the load balancer.",
    fix="Set ipMode to Proxy if the load balancer adds a PROXY header, and to VIP if it passes packets on unchanged.",
    when=OF_BALANCERS,
    needs=_BASICS,
    cases=ONE_WAY,
    faults=["always-vip"],
    watched=True,
    added=RELEASE_0_2,
)
def test_ip_mode_tells_how_traffic_arrives(lineup: Lineup, world: CcmWorld) -> None:
    """The ipMode of a Service's ingress IP is Proxy if its load balancer speaks the PROXY protocol, and VIP if the load
    balancer passes packets on unchanged.

    It is judged on a plain Service, on the sets of annotations that mention a proxy, and on the Services of other
    rules.
    """
    if not any(each.proxy_protocol is not None for each in lineup.look(lineup.plain).listeners):
        raise Needs("proxyProtocol in LoadBalancers")

    for shape in catalogue.annotated(world.target):
        if "proxy" in shape.words.lower():
            lineup.make(shape)
