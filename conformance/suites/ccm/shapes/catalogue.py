"""The shapes that a Service's owner can give it. Each differs from the plain one in as little as it can."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from conformance.suites.ccm.target import CcmTable
from conformance.target.target import Target
from fakecloud.cluster.api import Object
from fakecloud.data import fixture

_OFFICE, _PARTNER = "192.0.2.0/25", "198.51.100.0/24"
_RANGES_ANNOTATION = "service.beta.kubernetes.io/load-balancer-source-ranges"


@dataclass(frozen=True)
class Shape:
    words: str
    """Completes "a Service with ..."."""
    spec: Mapping[str, Any] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    name: str = ""
    namespace: str = "default"
    ordinary: bool = False
    """No cloud lacks anything for it, so a call that the cloud rejects is the provider's mistake and no refusal."""

    @property
    def keys(self) -> set[str]:
        return {*self.spec, *self.annotations}


def _port(name: str, number: int, protocol: str = "TCP", **more: Any) -> Object:
    """A port that keeps its name through an edit keeps its node port."""
    return {"name": name, "port": number, "protocol": protocol, **more}


_WEB = _port("web", 80)
_THREE = [_port("secure", 443), _port("admin", 8443), _WEB]

USUAL: Object = {"ports": [_WEB], "ipFamilyPolicy": "SingleStack"}
"""Any other field goes back to its default when it is removed."""
PLAIN = Shape("one TCP port", ordinary=True)
THREE_PORTS = Shape("three TCP ports", {"ports": _THREE}, ordinary=True)
RICH = Shape(
    "three ports, source ranges and externalTrafficPolicy Local",
    {"ports": _THREE, "externalTrafficPolicy": "Local", "loadBalancerSourceRanges": [_OFFICE, _PARTNER]},
)
UDP = Shape("a UDP port", {"ports": [_port("web", 80, "UDP")]})
MIXED = Shape("a TCP and a UDP port", {"ports": [_WEB, _port("dns", 53, "UDP")]})
SAME_NUMBER = Shape("one port number for TCP and UDP", {"ports": [_WEB, _port("quic", 80, "UDP")]})
PROTOCOLS = [UDP, Shape("an SCTP port", {"ports": [_port("web", 80, "SCTP")]}), MIXED, SAME_NUMBER]
AFFINITY = Shape(
    "sessionAffinity ClientIP",
    {"sessionAffinity": "ClientIP", "sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 600}}},
)
NO_NODE_PORTS = Shape("allocateLoadBalancerNodePorts false", {"allocateLoadBalancerNodePorts": False})
PREFERS_DUAL_STACK = Shape("ipFamilyPolicy PreferDualStack", {"ipFamilyPolicy": "PreferDualStack"})
FAMILIES = [
    PREFERS_DUAL_STACK,
    Shape("ipFamilyPolicy RequireDualStack", {"ipFamilyPolicy": "RequireDualStack"}),
    Shape("only IPv6", {"ipFamilies": ["IPv6"]}),
]
LONG_NAMES = [
    Shape(f"a name of 63 characters that ends in {end}", name="w" * 62 + end, namespace="n" * 63, ordinary=True)
    for end in "12"
]
RANGES_BY_ANNOTATION = Shape("source ranges in an annotation", annotations={_RANGES_ANNOTATION: _OFFICE})

EDITS = [
    THREE_PORTS,
    Shape("its node port behind another port", {"ports": [_port("web", 8080)]}),
    Shape(
        "another node port, targetPort and appProtocol, and externalIPs",
        {"ports": [_port("moved", 80, targetPort=8080, appProtocol="http")], "externalIPs": ["203.0.113.7"]},
    ),
    UDP,
    SAME_NUMBER,
    Shape("externalTrafficPolicy Local", {"externalTrafficPolicy": "Local"}),
    Shape("source ranges", {"loadBalancerSourceRanges": [_OFFICE, _PARTNER]}),
    AFFINITY,
    Shape("a loadBalancerIP", {"loadBalancerIP": "198.19.255.10"}),
    PREFERS_DUAL_STACK,
]
"""Between them they change each field that needsUpdate compares, but for the type, the UID and the annotations.

The last may lead to a call that a fake cloud lacks, after which a failure would not be believed.
"""


def annotated(target: Target) -> list[Shape]:
    """Returns a shape for each set of annotations that the target lists, or else that its built-in cloud has."""
    sets = target.table(CcmTable).annotation_sets
    if sets is None:
        sets = _known(target.cloud.tier).get("annotation_sets", [])
    return [with_annotations(each) for each in sets]


def with_annotations(annotations: Mapping[str, str]) -> Shape:
    return Shape(", ".join(f"{key}={value}" for key, value in annotations.items()), annotations=annotations)


def naming_a_part(target: Target) -> list[tuple[str, Callable[[str], Shape]]]:
    """Returns each way to name a part that the owner has made: the part's kind, and the shape for a name."""
    keys = target.table(CcmTable).firewall_annotations
    if keys is None:
        keys = _known(target.cloud.tier).get("firewall_annotations", [])

    def by_annotation(key: str, name: str) -> Shape:
        return Shape(f"its owner's firewall in {key}", annotations={key: name})

    def by_field(address: str) -> Shape:
        return Shape("its owner's address in loadBalancerIP", {"loadBalancerIP": address})

    return [("address", by_field), *(("firewall", partial(by_annotation, key)) for key in keys)]


def is_editable(shape: Shape, target: Target) -> bool:
    table = target.table(CcmTable)
    known = _known(target.cloud.tier).get("fixed_at_creation", []) if table.annotation_sets is None else []
    return shape.keys.isdisjoint([*table.fixed_at_creation, *known])


@cache
def _known(tier: str) -> Object:
    return dict(tomllib.loads(fixture("ccm/annotations.toml").read_text(encoding="utf-8")).get(tier, {}))
