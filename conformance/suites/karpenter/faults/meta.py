"""Faults in what a provider says about itself."""

import time
from typing import Any

from conformance.suites.karpenter.faults.base import fault
from conformance.suites.karpenter.reference import shapes
from conformance.suites.karpenter.reference.go import Object, Objects
from conformance.suites.karpenter.reference.provider import Provider


@fault
class NoReadyCondition(Provider):
    def resolve(self, node_class: Object) -> Object:
        return super().resolve(node_class) | {"conditions": None}


@fault
class StaysReady(Provider):
    def resolve(self, node_class: Object) -> Object:
        status = super().resolve(node_class)
        status["conditions"][0]["status"] = "True"
        return status


@fault
class NoName(Provider):
    def name(self) -> str:
        return ""


@fault
class NameChanges(Provider):
    def name(self) -> str:
        return f"reference-{time.monotonic_ns()}"


@fault
class SupportsNoNodeClass(Provider):
    def get_supported_node_classes(self) -> Objects:
        return []


@fault
class SupportsANilNodeClass(Provider):
    def get_supported_node_classes(self) -> list[Any]:
        return [*super().get_supported_node_classes(), None]


@fault
class WrongNodeClassVersion(Provider):
    core_version = "v0.37.7"

    def get_supported_node_classes(self) -> Objects:
        return [{"Group": "reference.example", "Version": "v1beta1", "Kind": "ReferenceNodeClass"}]


@fault
class UnservedNodeClass(Provider):
    core_version = "v0.37.7"

    def get_supported_node_classes(self) -> Objects:
        return [
            *super().get_supported_node_classes(),
            {"Group": "retired.example", "Version": "v1", "Kind": "Template"},
        ]


@fault
class RepairsReadyNodes(Provider):
    def repair_policies(self) -> Objects:
        return [*super().repair_policies(), shapes.repair_policy("Ready", "True", ".*")]


@fault
class RepairsAtOnce(Provider):
    core_version = "v1.14.1"

    def repair_policies(self) -> Objects:
        return [
            *super().repair_policies(),
            shapes.repair_policy("DiskPressure", "True", "") | {"TolerationDuration": 0},
        ]


@fault
class TwoFallbackPolicies(Provider):
    def repair_policies(self) -> Objects:
        return [*super().repair_policies(), shapes.repair_policy("DiskPressure", "True", "")]
