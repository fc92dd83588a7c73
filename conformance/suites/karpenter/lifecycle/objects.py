"""The NodePools and Deployments that a story makes, and how it reads what comes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fakecloud.cluster.api import Object, reference
from fakecloud.nodes.kubelet import condition

STORY = "example.com/story"
"""This is a label and a taint of a story's nodes, and a label of its pods. So no two stories share a node."""
WORKLOAD = "example.com/workload"
UNREGISTERED = {"key": "karpenter.sh/unregistered", "effect": "NoExecute"}
POOLS, CLAIMS = (reference("karpenter.sh/v1", kind) for kind in ("NodePool", "NodeClaim"))
DEPLOYMENTS = reference("apps/v1", "Deployment")


@dataclass(frozen=True)
class Wish:
    """What a Deployment's pods ask for. Each also asks for a node of its own."""

    replicas: int = 1
    requests: Mapping[str, str] = field(default_factory=lambda: {"cpu": "100m", "memory": "64Mi"})
    selects: Sequence[Object] = ()
    """These are the terms of its node affinity."""
    spreads_over: str = ""
    grace_seconds: int = 30

    def __str__(self) -> str:
        parts = [" and ".join(f"{name} {amount}" for name, amount in self.requests.items())]
        parts += [f"{each['key']} {each['operator']} [{', '.join(each['values'])}]" for each in self.selects]
        return ", ".join([*parts, *([f"spread over {self.spreads_over}"] if self.spreads_over else [])])


def term(key: str, operator: str, *values: str) -> Object:
    return {"key": key, "operator": operator, "values": list(values)}


def taint_of(story: str) -> Object:
    return {"key": STORY, "value": story, "effect": "NoSchedule"}


def pool(story: str, node_class: Mapping[str, str], labels: Mapping[str, str]) -> Object:
    """It permits all that the provider offers, and disrupts a node only for drift."""
    node = {"nodeClassRef": node_class, "requirements": [], "taints": [taint_of(story)], "expireAfter": "Never"}
    spec = {
        "template": {"metadata": {"labels": {STORY: story, **labels}}, "spec": node},
        "disruption": {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "Never", "budgets": [{"nodes": "100%"}]},
    }
    return POOLS | {"metadata": {"name": story}, "spec": spec}


def deployment(story: str, name: str, wish: Wish) -> Object:
    own = {"matchLabels": {WORKLOAD: name}}
    apart = {"labelSelector": {"matchLabels": {STORY: story}}, "topologyKey": "kubernetes.io/hostname"}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    terms = [{"matchExpressions": [term(STORY, "In", story), *wish.selects]}]
    pod = {
        "containers": [{"name": "app", "image": "example.invalid/app", "resources": {"requests": wish.requests}}],
        "tolerations": [taint_of(story)],
        "affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": terms}}, "podAntiAffinity": {required: [apart]}},
        "terminationGracePeriodSeconds": wish.grace_seconds,
    }
    if wish.spreads_over:
        evenly = {"maxSkew": 1, "minDomains": wish.replicas, "whenUnsatisfiable": "DoNotSchedule"}
        pod["topologySpreadConstraints"] = [evenly | {"topologyKey": wish.spreads_over, "labelSelector": own}]
    template = {"metadata": {"labels": {STORY: story, WORKLOAD: name}}, "spec": pod}
    spec = {"replicas": wish.replicas, "selector": own, "template": template}
    return DEPLOYMENTS | {"metadata": {"name": name}, "spec": spec}


def label(found: Object, key: str) -> str:
    return str((found["metadata"].get("labels") or {}).get(key, ""))


def holds(found: Object, kind: str) -> bool:
    return condition(found, kind).get("status") == "True"


def why_not(found: Object, kind: str) -> str:
    said = condition(found, kind)
    return f"{kind}={said.get('status', 'Unknown')} {said.get('message') or said.get('reason', '')}".strip()


def is_deleted(found: Object) -> bool:
    return bool(found["metadata"].get("deletionTimestamp"))


def provider_id(claim: Object) -> str:
    return str((claim.get("status") or {}).get("providerID", ""))
