"""cloudprovider.Interface itself."""

from conformance.core.findings import require
from conformance.core.rule import MUST, Control, rule
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import A_DUTY, BACKENDS, CACHED_NODES, LB, THROUGH_THE_BRIDGE
from conformance.suites.ccm.interface.client import ACCESSORS, ELSEWHERE, Provider
from conformance.suites.ccm.interface.discovery import SERVED_BY
from conformance.suites.ccm.interface.load_balancers import InterfaceLoadBalancers
from conformance.suites.ccm.interface.mutation import require_unchanged
from conformance.suites.ccm.objects.nodes import Nodes
from conformance.suites.ccm.objects.services import Services
from conformance.suites.ccm.observe.instances import Instances
from conformance.suites.ccm.world import CcmWorld
from fakecloud.cluster.api import name_of


@rule(
    "ccm.provider.accessors",
    level=MUST,
    source=sources.node("NewCloudNodeController"),
    matters="A controller that gets (nil, true) panics on its first call. A controller that gets false does not start.",
    fix="Return (nil, false) for what you do not implement, and leave it out of ccm.features.",
    needs=[A_DUTY],
    cases=THROUGH_THE_BRIDGE,
    faults=["nil-accessor", "declared-but-unsupported"],
)
def test_accessors_tell_the_truth(provider: Provider, world: CcmWorld) -> None:
    """Each accessor of cloudprovider.Interface that returns true also returns an implementation, and each feature in
    ccm.features has an accessor that returns true.
    """
    answers = {name: provider.at_start.get(name) or provider.accessor(name) for name in ACCESSORS}
    for name, offer in answers.items():
        handle = offer.handle
        supported = offer.supported
        kind = handle["type"] if handle else "nil"
        world.check.trace.add("provider", f"{name}() -> ({kind}, {str(supported).lower()})")
        require(handle or not supported, f"{name}() supports nil", expected="an implementation", got="(nil, true)")
        if supported and handle and handle.get("nil"):
            world.check.trace.note(
                f"{name}() returns a nil *{handle['type']}, which is right only if its methods never read it"
            )

    for feature in sorted(world.table.declared & SERVED_BY.keys()):
        names = SERVED_BY[feature]
        got = " and ".join(f"{name}()" for name in names) + " said false"
        require(
            any(answers[name].supported for name in names),
            f"{feature} is declared, but missing",
            expected="true",
            got=got,
        )


@rule(
    "ccm.provider.inputs-unchanged",
    level=MUST,
    source=sources.interface("LoadBalancer"),
    matters="Controllers hand over Nodes from the shared informer cache, so every other controller sees the change.",
    fix="Call node.DeepCopy() before you sort or edit anything in it.",
    when=[CACHED_NODES],
    needs=[BACKENDS],
    may_need=[LB],
    cases=THROUGH_THE_BRIDGE,
    faults=["exists-sorts-addresses", "ensure-labels-nodes"],
)
def test_nodes_are_not_modified(
    provider: Provider, nodes: Nodes, instances: Instances, services: Services, world: CcmWorld
) -> None:
    """EnsureLoadBalancer and UpdateLoadBalancer do not modify the Nodes that they are given.

    Before cloud-provider v0.37, neither do InstanceExists and InstanceShutdown. From then on those get a copy.
    """
    if provider.monitors_cached_nodes and world.check.cloud.offers(Control.LAUNCH):
        [member] = instances.admit_new()
        # Whichever way it might sort them, they are out of order.
        jumbled = [
            {"type": kind, "address": f"10.9.9.{n}"}
            for kind, n in (("InternalIP", 5), ("ExternalIP", 1), ("InternalIP", 9))
        ]
        node = nodes.set_ready(nodes.edit(member.node, "", status={"addresses": jumbled}), False)
        seen = provider.monitor(node)
        for asked in (seen.exists, seen.shutdown):
            if asked and asked.args:
                require_unchanged(node, asked.args[0], asked)
        nodes.clean_up()

    if world.has(LB):
        balancers = InterfaceLoadBalancers(world, services)
        nodes.initialized(balancers.launch(1)[0])
        service = services.create()
        given = {name_of(node): node for node in balancers.backends()}
        for method in ("EnsureLoadBalancer", "UpdateLoadBalancer"):
            answer = balancers.call_with(method, services.read(service) or service, list(given.values()))
            for node in filter(None, answer.args[2]):  # The slice is its own to reorder.
                require_unchanged(given.get(name_of(node), {"kind": "Node"}), node, answer)
            if not answer.is_bare(ELSEWHERE):
                balancers.ensure_as_given(service)
