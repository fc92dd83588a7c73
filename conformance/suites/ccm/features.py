"""What a CCM may or may not do, and what its rules need. Probes read what the bridge showed at the world's start."""

from functools import partial
from typing import Any

from conformance.core.conditions import Feature, Need
from conformance.core.rule import Control
from conformance.suites.ccm import flags
from conformance.suites.ccm.target import BLACK_BOX, INTERFACE, CcmTable, Promise
from conformance.target.target import Target
from conformance.world import applicability
from conformance.world.cloud_features import API, MACHINES, PAGES

# The two ways in.

BRIDGE = Feature(
    f"ccm.{INTERFACE}",
    "its cloudprovider.Interface can be called",
    "Name your main package as ccm.main, to have it built with the bridge, or give ccm.bridge_command (docs/ccm.md).",
    declared=lambda target: target.table(CcmTable).bridged or None,
)
BINARY = Feature(
    f"ccm.{BLACK_BOX}",
    "its binary can be watched",
    "Give the binary that you release as ccm.command, and leave out [cluster]: only the embedded one can watch it.",
    declared=lambda target: bool(target.table(CcmTable).command and target.cluster.backend == "embedded") or None,
)
THROUGH_THE_BRIDGE = {INTERFACE: [BRIDGE]}
FROM_OUTSIDE = {BLACK_BOX: [BINARY]}
BOTH_WAYS = THROUGH_THE_BRIDGE | FROM_OUTSIDE

# What ccm.features can promise.


def _promised(name: Promise, meaning: str) -> Feature:
    def declared(target: Target) -> bool | None:
        table = target.table(CcmTable)
        if name in table.declared:
            return True
        return False if name in flags.turned_off(table.command or []) else None

    remedy = f'Add "{name}" to ccm.features.'
    return Feature(f"ccm.{name}", meaning, remedy, declared=declared, probe=lambda world: world.found.get(name))


INSTANCES = _promised(Promise.INSTANCES, "it initializes and deletes Nodes")
BY_NAME = _promised(Promise.BY_NAME, "it finds the instance of a Node that has only a name")
SHUTDOWN = _promised(Promise.SHUTDOWN, "it reports stopped instances")
ZONES = _promised(Promise.ZONES, "it gives Nodes a zone or region")
LB = _promised(Promise.LB, "it makes load balancers")
ROUTES = _promised(Promise.ROUTES, "it makes routes")
PROMISED = (INSTANCES, BY_NAME, SHUTDOWN, ZONES, LB, ROUTES)
DUTIES = (INSTANCES, LB, ROUTES)

# What a CCM is taken to do, unless ccm.without lists it.


ADDRESSES = Feature.usual("ccm.addresses", "it gives Nodes their addresses")
LABELS = Feature.usual("ccm.labels", "it gives Nodes a type, zone or region")
OR_NO_LABELS = 'if it never gives any, add "labels" to ccm.without'
ANY_NAME = Feature.usual("ccm.any-name", "a Node with a provider ID need not have its machine's name")
DUAL_STACK_ROUTES = Feature.usual("ccm.dual-stack-routes", "it makes routes in a dual-stack cluster")
INGRESS = Feature.usual("ccm.ingress", "the CCM itself gives a Service its ingress address")
INITIALIZATION = Feature.usual("ccm.initialization", "the CCM's own binary initializes Nodes")
ENSURE = Feature.usual("ccm.ensure", "EnsureLoadBalancer itself serves an ordinary Service")
IPV6 = Feature.usual("ccm.ipv6", "it is meant for clusters with IPv6")

# What another key, or the interface alone, decides.

ELSEWHERE = Feature(
    "ccm.elsewhere",
    "it leaves some Services to another controller",
    "Give the annotations for which it returns ImplementedElsewhere as ccm.elsewhere_annotations.",
    declared=lambda target: (
        bool(target.table(CcmTable).elsewhere_annotations or ENSURE.name in target.table(CcmTable).without) or None
    ),
    probe=lambda world: False if world.has(LB) is False else None,
)


_alternative = partial(Feature, waivable=False, alternative=True)


def _policy(name: str) -> Feature:
    return _alternative(
        f"ccm.{name}-on-delete",
        f'node_deletion is "{name}"',
        declared=lambda target: target.table(CcmTable).node_deletion == name,
    )


KEEPS, TERMINATES = _policy("keep"), _policy("terminate")
V2 = _alternative("ccm.instances-v2", "it offers InstancesV2", probe=lambda world: world.provider.offers("InstancesV2"))
V1 = _alternative(
    "ccm.instances-v1",
    "it does not offer InstancesV2, so that Instances is called",
    probe=lambda world: not world.provider.offers("InstancesV2"),
)
CACHED_NODES = _alternative(
    "ccm.cached-nodes",
    "it has LoadBalancer, or InstancesV2 before cloud-provider v0.37, which get Nodes from the shared cache",
    probe=lambda world: bool(world.has(LB) or (world.has(INSTANCES) and world.provider.monitors_cached_nodes)),
)


# The cloud.


def _has_balancers(world: Any) -> bool:
    return bool(world.has(API) or world.check.cloud.offers(Control.LOAD_BALANCERS))


CLOUD_BALANCERS = Feature("cloud.load-balancers", "the cloud has load balancers", probe=_has_balancers)
PROVISIONING = Feature(
    "cloud.provisioning", "a load balancer takes time to become active", probe=lambda world: world.has(CLOUD_BALANCERS)
)


def _if_it_has(feature: Feature, control: Control) -> Need:
    """Needs the operation, unless the cloud is without the feature."""
    remedy = f'Unless {feature.meaning}, add "{feature.name}" to cloud.without.'
    return Need(control, remedy, lambda world: world.check.cloud.offers(control) or not world.has(feature))


BACKENDS = _if_it_has(MACHINES, Control.LAUNCH)
BALANCER_LIST = _if_it_has(CLOUD_BALANCERS, Control.LOAD_BALANCERS)
PART_LIST = _if_it_has(CLOUD_BALANCERS, Control.PARTS)
SMALL_PAGES = Need(
    Control.PAGE_SIZE,
    'If the cloud\'s lists never come in pages, add "pages" to cloud.without.',
    lambda world: world.check.cloud.offers(Control.PAGE_SIZE) or not (world.has(PAGES) and world.has(API)),
)
HELD_PROVISIONING = _if_it_has(PROVISIONING, Control.PROVISIONING)

OWN_ANNOTATIONS = Need(
    "ccm.annotation_sets",
    "List the annotations that you document in ccm.annotation_sets. A built-in cloud's may be another provider's.",
    lambda world: bool(world.table.annotation_sets),
)

A_DUTY = Need(
    "a supported interface",
    "It supports none of InstancesV2, Instances, LoadBalancer and Routes. Check the settings that turn them on, or "
    'if that is right, add "instances", "lb" and "routes" to ccm.without.',
    lambda world: (
        any(map(world.has, DUTIES)) or all(applicability.declared(each, world.target) is False for each in DUTIES)
    ),
)

# What the rules of a group have in common.

OF_NODES = [INSTANCES, MACHINES]
OF_ROUTES = [ROUTES, MACHINES]
OF_BALANCERS = [LB, CLOUD_BALANCERS]
ENSURING = {INTERFACE: [BRIDGE, ENSURE]} | FROM_OUTSIDE
"""The cases of a rule that needs a Service to be served, in both ways."""
ONLY_FROM_OUTSIDE = _alternative(
    "ccm.no-bridge",
    "no Service can be served through the bridge, which is the faster way",
    declared=lambda target: not all(applicability.declared(each, target) for each in (BRIDGE, ENSURE)),
)
ONE_WAY = ENSURING | {BLACK_BOX: [BINARY, ONLY_FROM_OUTSIDE]}
"""The cases of a rule with many Services, of which a second way would show nothing more."""
DUAL_STACK_CLUSTER = Need(
    "a dual-stack cluster",
    "Leave out [cluster]: only the embedded one gives Services both families.",
    lambda world: world.target.cluster.backend == "embedded",
)
INITIALIZING_FROM_OUTSIDE = {BLACK_BOX: [BINARY, INITIALIZATION]}
INITIALIZING = THROUGH_THE_BRIDGE | INITIALIZING_FROM_OUTSIDE
"""The cases of a rule about what a Node is initialized with. Another program may do that through the same interface."""
