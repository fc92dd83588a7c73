"""Karpenter's Go types and errors, as the bridge would show them."""

from typing import Any

from conformance.bridge.server import GoError

Object = dict[str, Any]
Objects = list[Object]

VERSION = "v1.15.2"
REGION = "topology.kubernetes.io/region"
WINDOWS_BUILD = "node.kubernetes.io/windows-build"


class CoreError(GoError):
    package = "sigs.k8s.io/karpenter/pkg/cloudprovider"


class NodeClaimNotFound(CoreError):
    type_name = "NodeClaimNotFoundError"


class InsufficientCapacity(CoreError):
    type_name = "InsufficientCapacityError"


class NodeClassNotReady(CoreError):
    type_name = "NodeClassNotReadyError"


def requirements(values_by_key: dict[str, list[str]]) -> Object:
    """In for each key. With no values, that is DoesNotExist."""
    return {
        key: {"Key": key, "complement": False, "values": {value: {} for value in values}}
        for key, values in values_by_key.items()
    }


def value_of(holder: Object, key: str) -> str:
    """The first value of a type's or an offering's requirement."""
    return next(iter(holder["Requirements"].get(key, {}).get("values", ())), "")
