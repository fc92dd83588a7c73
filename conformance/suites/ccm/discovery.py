"""Learns through the bridge which features a provider offers."""

from collections.abc import Callable

from conformance.core.findings import Blocked, Crash
from conformance.core.rule import Control
from conformance.core.waiting import Deadline, attempts
from conformance.suites.ccm.client import Provider
from conformance.suites.ccm.nodes import Nodes
from conformance.suites.ccm.target import OF_INSTANCES, Feature
from conformance.world.cloud import Cloud


def discover(provider: Provider, cloud: Cloud, nodes: Nodes, known: set[Feature], deadline: Deadline) -> set[Feature]:
    """Those that are `known` are not tried. A provider that crashes is taken to offer what it was asked about."""
    accessors = {
        Feature.INSTANCES: ["Instances", "InstancesV2"],
        Feature.LB: ["LoadBalancer"],
        Feature.ROUTES: ["Routes"],
    }
    found = {feature for feature, names in accessors.items() if any(map(provider.offers, names))}
    if Feature.INSTANCES not in found or known >= OF_INSTANCES or not cloud.offers(Control.LAUNCH):
        return found

    # All is arranged before the first lookup, so that no cache can hold an older state.
    stopped, running, nameless = nodes.launch(), nodes.launch(), nodes.launch()
    if cloud.offers(Control.STATE):
        cloud.set_state(stopped, "stopped")
    off, named = nodes.initialized(stopped), nodes.register(nameless.node_name)
    newest = nodes.register(running.node_name, running.provider_id)

    def has_zones() -> bool:
        metadata = next(filter(None, (provider.metadata(newest).value for _ in attempts(deadline))), None)
        return bool(metadata and (metadata.zone or metadata.region))

    trials: dict[Feature, Callable[[], object]] = {
        Feature.ZONES: has_zones,  # First, since it waits until the provider's cache has the new instances.
        Feature.BY_NAME: lambda: (metadata := provider.metadata(named).value) and metadata.provider_id,
        Feature.SHUTDOWN: lambda: provider.is_shutdown(off).value,
    }
    for feature, trial in trials.items():
        try:
            found |= {feature} if trial() else set()
        except Crash:
            return found | {feature}  # It may be dead, and would then seem to offer all the rest.
        except Blocked:
            break
    return found
