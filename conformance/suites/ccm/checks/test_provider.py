"""cloudprovider.Interface itself."""

from conformance.core.findings import NotApplicable, require
from conformance.core.rule import MUST, Control, rule
from conformance.suites.ccm import sources
from conformance.suites.ccm.calling import Calling
from conformance.suites.ccm.client import ACCESSORS, ELSEWHERE, Provider
from conformance.suites.ccm.lookups import Lookups
from conformance.suites.ccm.mutation import require_unchanged
from conformance.suites.ccm.nodes import Nodes, name_of
from conformance.suites.ccm.services import Services
from conformance.suites.ccm.target import INTERFACE, Feature
from conformance.suites.ccm.world import CcmWorld

_SERVED_BY = {Feature.INSTANCES: ["InstancesV2", "Instances"], Feature.LB: ["LoadBalancer"], Feature.ROUTES: ["Routes"]}


@rule(
    "ccm.provider.accessors",
    level=MUST,
    source=sources.node("NewCloudNodeController"),
    matters="A controller that is told (nil, true) panics on its first call. One that is told false does not start.",
    fix="Return (nil, false) for what you do not implement, and leave it out of ccm.features.",
    cases=[INTERFACE],
    faults=["nil-accessor", "declared-but-unsupported"],
)
def test_accessors_tell_the_truth(provider: Provider, world: CcmWorld) -> None:
    """An accessor that says "supported" returns an implementation, and each declared feature is supported."""
    answers = {name: provider.accessor(name) for name in ACCESSORS}
    for name, (handle, supported) in answers.items():
        world.trace.add("provider", f"{name}() -> ({handle['type'] if handle else 'nil'}, {str(supported).lower()})")
        require(handle or not supported, f"{name}() supports nil", expected="an implementation", got="(nil, true)")
        if supported and handle and handle.get("nil"):
            world.trace.note(f"{name}() returns a nil *{handle['type']}, on which most methods would panic")

    for feature in sorted(world.table.declared & _SERVED_BY.keys()):
        names = _SERVED_BY[feature]
        got = " and ".join(f"{name}()" for name in names) + " said false"
        require(
            any(answers[name][1] for name in names), f"{feature} is declared, but missing", expected="true", got=got
        )


@rule(
    "ccm.provider.inputs-unchanged",
    level=MUST,
    source=sources.interface("LoadBalancer"),
    matters="Controllers hand over Nodes from the shared informer cache, so every other controller sees the change.",
    fix="Call node.DeepCopy() before you sort or edit anything in it.",
    needs=[Control.LAUNCH],
    cases=[INTERFACE],
    faults=["exists-sorts-addresses", "ensure-labels-nodes"],
)
def test_nodes_are_not_modified(
    provider: Provider, nodes: Nodes, lookups: Lookups, services: Services, world: CcmWorld
) -> None:
    """Nodes that are passed to InstanceExists, InstanceShutdown and the load balancer methods are not modified."""
    has_v2 = provider.offers("InstancesV2")
    if not (has_v2 or Feature.LB in world.features):
        raise NotApplicable("it offers neither InstancesV2 nor LoadBalancer, whose methods take Nodes")

    if has_v2:
        [member] = lookups.admit_new()
        # Whichever way it might sort them, they are out of order.
        jumbled = [
            {"type": kind, "address": f"10.9.9.{n}"}
            for kind, n in (("InternalIP", 5), ("ExternalIP", 1), ("InternalIP", 9))
        ]
        node = nodes.edit(member.node, "", status={"addresses": jumbled})
        for answer in (provider.exists(node), provider.is_shutdown(node)):
            require_unchanged(node, answer.args[0], answer)
        nodes.clean_up()

    if Feature.LB in world.features:
        balancing = Calling(world, services)
        nodes.initialized(nodes.launch())
        service = services.create()
        given = {name_of(node): node for node in balancing.backends()}
        for method in ("EnsureLoadBalancer", "UpdateLoadBalancer"):
            answer = balancing.call_with(method, services.read(service) or service, list(given.values()))
            for node in filter(None, answer.args[2]):  # The slice is its own to reorder.
                require_unchanged(given.get(name_of(node), {"kind": "Node"}), node, answer)
            if not answer.is_bare(ELSEWHERE):
                balancing.ensure_as_given(service)
