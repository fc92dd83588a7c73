"""A Node's addresses, by which the API server reaches its kubelet."""

import ipaddress
from collections.abc import Sequence

from conformance.cloud.client import Address, Cloud
from conformance.core.findings import Needs, require
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.core.waiting import Deadlines, eventually
from conformance.suites.ccm import sources
from conformance.suites.ccm.blackbox.instances import BlackBoxInstances
from conformance.suites.ccm.features import ADDRESSES, INITIALIZING, INITIALIZING_FROM_OUTSIDE, OF_NODES
from conformance.suites.ccm.objects.nodes import CLOUD_TAINT, PROVIDED_IP, Nodes, addresses_of, has_taint
from conformance.suites.ccm.observe.instances import Instances, Member
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import SECOND_ADDRESS

_TYPES = ("Hostname", "InternalIP", "ExternalIP", "InternalDNS", "ExternalDNS")
_NOBODYS_IP = "203.0.113.7"
_ROUNDS = 10
"""Go starts a small map's iteration at a random place, which often gives the same order twice."""


def _ip(text: str) -> str:
    """Returns the canonical form of an IP address, or "" if the text is not one."""
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        return ""


def _ips(addresses: Sequence[Address] | None) -> list[Address]:
    return [each for each in addresses or [] if each.type.endswith("IP")]


def _by_type(addresses: Sequence[Address]) -> list[Address]:
    """Only the order within a type means anything."""
    return sorted(addresses, key=lambda each: each.type)


def _listed(addresses: Sequence[Address]) -> str:
    return ", ".join(map(str, addresses)) or "none"


@rule(
    "ccm.metadata.addresses-valid",
    level=MUST,
    source=sources.interface("InstanceMetadata.NodeAddresses"),
    matters="The API server dials a Node's addresses for logs and exec, and pods on the host's network get them as "
    "their own.",
    fix="Use the v1.NodeAddressType constants, and bare IP addresses of this instance. Leave out empty addresses.",
    when=[*OF_NODES, ADDRESSES],
    needs=[Control.LAUNCH],
    cases=INITIALIZING,
    faults=["address-with-a-prefix", "unknown-address-type", "addresses-pile-up"],
)
def test_addresses_are_well_formed_and_the_instances(instances: Instances) -> None:
    """Each of a Node's addresses has a known type, and each IP address parses and belongs to its instance.

    The CCM need not report all that the instance has.
    """
    for member in instances.admit_new(2):
        reported = instances.addresses(member)
        real = member.instance.addresses
        if not reported:
            raise Needs(why='it reports no address; if it never does, add "addresses" to ccm.without')
        for each in reported:
            require(each.type in _TYPES, "an address has an unknown type", expected=", ".join(_TYPES), got=str(each))
        for each in _ips(reported):
            message = "an address does not parse"
            require(_ip(each.address), message, expected="a bare IP address", got=repr(each.address))
            owned = real is None or _ip(each.address) in {_ip(own.address) for own in real}
            require(owned, "an address is not the instance's", expected=f"some of {_listed(_ips(real))}", got=str(each))


@rule(
    "ccm.metadata.address-order",
    level=MUST,
    source=sources.node("updateNodeAddress"),
    matters="The first address of a type is the Node's IP. If the order varies, that IP flaps between interfaces.",
    fix="Sort by interface index, or by anything stable, instead of ranging over a map.",
    when=[*OF_NODES, ADDRESSES, SECOND_ADDRESS],
    needs=[Control.LAUNCH, Control.ADD_ADDRESS],
    cases=INITIALIZING,
    faults=["addresses-in-map-order"],
)
def test_the_order_of_addresses_repeats(instances: Instances, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """A Node's addresses of one type come in the same order each time that the CCM reports them."""
    instance = nodes.launch()
    for _ in range(3):
        instance = cloud.change_address(instance, Control.ADD_ADDRESS)
    [member] = instances.admit(instance)

    def order() -> list[Address]:
        return _by_type(instances.addresses(member))

    first = order()
    if len({each.type for each in first}) == len(first):
        raise Needs(
            why='it reports one address of each type; if it never has more, add "second-address" to cloud.without'
        )
    for _ in range(_ROUNDS):
        world.outlast_caches()
        member = instances.ask_again(member)
        now = order()
        if set(now) != set(first):  # A cache had not yet seen them all.
            first = now
        require(now == first, "the order of addresses changed", expected=_listed(_ips(first)), got=_listed(_ips(now)))


@rule(
    "ccm.node.provided-ip",
    level=MUST,
    source=sources.node("updateNodeAddressesFromNodeIP"),
    matters="The kubelet's --node-ip is ignored, so cluster traffic takes the wrong interface.",
    fix="Use the default node controller, or pass addresses through helpers.GetNodeAddressesFromNodeIP.",
    when=[*OF_NODES, ADDRESSES],
    needs=[Control.LAUNCH],
    cases=INITIALIZING_FROM_OUTSIDE,
    faults=["provided-ip-not-first", "any-provided-ip-will-do"],
)
def test_the_kubelets_ip_is_honoured(
    instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud, deadlines: Deadlines
) -> None:
    """The IP in a Node's provided-node-ip annotation comes first among the Node's addresses of that type, and an IP
    that the instance lacks keeps the Node uninitialized.
    """
    instance = nodes.launch()
    if cloud.offers(Control.ADD_ADDRESS):
        instance = cloud.change_address(instance, Control.ADD_ADDRESS)
    [member] = instances.admit(instance)
    if not (reported := _ips(instances.addresses(member))):
        raise Needs(why="it reports no IP address that a kubelet could provide")
    chosen = max(reversed(reported), key=lambda each: sum(other.type == each.type for other in reported))

    nodes.edit(member.node, f"provides {chosen.address}", metadata={"annotations": {PROVIDED_IP: chosen.address}})
    member = instances.ask_again(member)

    def first() -> None:
        alike = [each for each in addresses_of(instances.current(member.node)) if each.type == chosen.type]
        require(alike[:1] == [chosen], "the provided IP is not first", expected=str(chosen), got=_listed(alike))

    eventually(deadlines.converge, first)

    other = nodes.launch()
    node = nodes.register(other.node_name, other.provider_id, metadata={"annotations": {PROVIDED_IP: _NOBODYS_IP}})
    for _ in range(2):  # One later Node shows that this one was taken up, and a second that it was finished.
        instances.admit_new()
    message = f"a Node that provides {_NOBODYS_IP}, which its instance lacks, was initialized"
    require(has_taint(instances.current(node), CLOUD_TAINT), message, expected="the cloud taint kept", got="no taint")


@rule(
    "ccm.node.addresses-follow",
    level=SHOULD,
    source=sources.node("UpdateNodeStatus"),
    matters="The Node advertises an IP that may by now belong to someone else.",
    fix="Let cached instances expire, and declare the cache's lifetime as ccm.settle.",
    when=[*OF_NODES, ADDRESSES],
    needs=[Control.LAUNCH, Control.REPLACE_ADDRESS],
    cases=INITIALIZING_FROM_OUTSIDE,
    faults=["addresses-cached-for-ever"],
)
def test_a_replaced_address_reaches_the_node(instances: BlackBoxInstances, cloud: Cloud, deadlines: Deadlines) -> None:
    """When one of an instance's addresses is replaced, the Node gets the new one and loses the old."""
    [member] = instances.admit_new()
    reported = {each.address for each in instances.addresses(member)}

    changed = cloud.change_address(member.instance, Control.REPLACE_ADDRESS)

    before, after = ({each.address for each in _ips(state.addresses)} for state in (member.instance, changed))
    if not (old := (before - after) & reported):
        raise Needs(why="it does not report the address that the cloud control's ReplaceAddress replaced")

    def followed() -> None:
        now = _ips(addresses_of(instances.current(member.node)))
        found = {each.address for each in now}
        expected = f"{', '.join(after - before)} in place of {', '.join(old)}"
        require(
            found & (after - before) and not found & old,
            "the Node has a stale address",
            expected=expected,
            got=_listed(now),
        )

    eventually(deadlines.converge, followed)


@rule(
    "ccm.node.edits-followed",
    level=SHOULD,
    source=sources.node("updateNodeAddress"),
    matters="After a change of the kubelet's --node-ip, the Node keeps an address that nothing listens on.",
    fix="On each pass, work the addresses out from the instance and the annotation alone, and write any difference.",
    when=[*OF_NODES, ADDRESSES],
    needs=[Control.LAUNCH],
    may_need=[Control.ADD_ADDRESS],
    cases=INITIALIZING_FROM_OUTSIDE,
    faults=["provided-ip-is-sticky"],
    added=RELEASE_0_2,
)
def test_addresses_follow_edits_of_the_node(
    instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud, deadlines: Deadlines
) -> None:
    """A Node's addresses follow when its provided-node-ip annotation is set or removed, and are restored if someone
    overwrites them.

    One Node provides the last of its IPs. One provides an IPv6 and an IPv4 address, if the CCM reports both.
    """
    launched = [nodes.launch(), nodes.launch(dual_stack=True)]
    if cloud.offers(Control.ADD_ADDRESS):
        launched[0] = cloud.change_address(launched[0], Control.ADD_ADDRESS)
    members = instances.admit(*launched)
    plain = [_by_type(instances.addresses(each)) for each in members]
    if not all(map(_ips, plain)):
        raise Needs(why="it reports no IP address that a kubelet could provide")
    families = {":" in each.address: each for each in _ips(plain[1])}
    provided = [_ips(plain[0])[-1:], [families[six] for six in (True, False) if six in families]]

    def await_addresses(member: Member, wanted: Sequence[Address], after: str) -> None:
        """Within each of their types, those that are wanted must come first."""

        def followed() -> None:
            now = addresses_of(instances.current(member.node))
            kinds = {each.type: [other for other in wanted if other.type == each.type] for each in wanted}
            holds = all(
                [each for each in now if each.type == kind][: len(first)] == first for kind, first in kinds.items()
            )
            require(holds, f"the Node's addresses are wrong after {after}", expected=_listed(wanted), got=_listed(now))

        eventually(deadlines.converge, followed)

    for member, chosen in zip(members, provided, strict=True):
        ips = ",".join(each.address for each in chosen)
        nodes.edit(member.node, f"provides {ips}", metadata={"annotations": {PROVIDED_IP: ips}})
    for member, chosen in zip(members, provided, strict=True):
        await_addresses(member, chosen, "provided-node-ip was set")
    for member in members:
        nodes.edit(member.node, "provides no IP", metadata={"annotations": {PROVIDED_IP: None}})
    stale = [Address(type=each.type, address=_NOBODYS_IP).model_dump() for each in provided[1][:1]]
    nodes.edit(members[1].node, f"is given {_NOBODYS_IP} by someone else", status={"addresses": stale})
    for member, before, after in zip(
        members, plain, ("provided-node-ip was removed", "they were overwritten"), strict=True
    ):
        await_addresses(member, _ips(before), after)
