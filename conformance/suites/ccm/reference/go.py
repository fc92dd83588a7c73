"""The errors of k8s.io/cloud-provider."""

from typing import Any

from conformance.bridge.values import GoError

Object = dict[str, Any]


class InstanceNotFound(GoError):
    def __init__(self) -> None:
        super().__init__("instance not found")


class ImplementedElsewhere(GoError):
    def __init__(self) -> None:
        super().__init__("implemented elsewhere")


class Unimplemented(GoError):
    def __init__(self) -> None:
        super().__init__("unimplemented")


SENTINELS = {
    "InstanceNotFound": InstanceNotFound,
    "ImplementedElsewhere": ImplementedElsewhere,
    "NotImplemented": Unimplemented,
}
