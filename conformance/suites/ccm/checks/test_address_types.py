"""A Node's addresses are told apart by their types. The types come in no fixed order."""

from conformance.cloud.client import Address, Instance
from conformance.core.findings import Breach, Needs
from conformance.core.rule import RELEASE_0_2, SHOULD, Control, rule
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import ENSURING, OF_BALANCERS
from conformance.suites.ccm.objects.nodes import Nodes
from conformance.suites.ccm.observe.load_balancers import LoadBalancers
from conformance.world.cloud_features import MACHINES


def _listing(instance: Instance, first: str, public: str) -> Instance:
    """Puts that type first, and keeps the order within each. A machine with no ExternalIP gets one, as behind NAT."""
    addresses = list(instance.addresses or [])
    types = {each.type for each in addresses}
    if "InternalIP" not in types:
        raise Needs(why="the cloud control's Launch gives a machine no InternalIP")
    if "ExternalIP" not in types:
        addresses.append(Address(type="ExternalIP", address=public))
    return instance.model_copy(update={"addresses": sorted(addresses, key=lambda each: each.type != first)})


@rule(
    "ccm.lb.address-types",
    level=SHOULD,
    source=sources.node("updateNodeAddressesFromNodeIP"),
    matters="The kubelet's --node-ip moves that address to the front of the list. The Node's traffic then goes to an "
    "address that the load balancer cannot reach, or through the public network.",
    fix="Look through all of a Node's addresses for the type that you want, before you fall back on another.",
    when=[*OF_BALANCERS, MACHINES],
    needs=[Control.LAUNCH, Control.LOAD_BALANCERS],
    cases=ENSURING,
    faults=["backends-by-first-address"],
    added=RELEASE_0_2,
)
def test_any_type_of_address_may_come_first(balancers: LoadBalancers, nodes: Nodes) -> None:
    """A Node that lists its ExternalIP before its InternalIP becomes a load balancer's backend, if one that lists its
    InternalIP first does.
    """
    one, other = balancers.launch(2)
    service, balancer = balancers.establish()
    balancer.needs("backends")
    nodes.initialized(_listing(one, "InternalIP", "203.0.113.21"))
    wanted = [balancers.first_instance, one]
    try:
        balancers.await_backends(service, balancer, wanted, "")
    except Breach as breach:
        raise Needs(why="a Node that lists its InternalIP first does not become a backend either") from breach

    nodes.initialized(_listing(other, "ExternalIP", "203.0.113.22"))

    message = "the backends are wrong for a Node that lists its ExternalIP first"
    balancers.await_backends(service, balancer, [*wanted, other], message)
