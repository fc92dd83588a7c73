"""Faults in what a provider says about itself."""

import time
from typing import Any

from conformance.suites.karpenter.faults.base import Fault
from conformance.suites.karpenter.reference import shapes
from conformance.suites.karpenter.reference.go import Object, Objects


class NoReadyCondition(Fault):
    def resolve(self, node_class: Object) -> Object:
        return super().resolve(node_class) | {"conditions": None}


class NoName(Fault):
    def name(self) -> str:
        return ""


class NameChanges(Fault):
    def name(self) -> str:
        return f"reference-{time.monotonic_ns()}"


class SupportsNoNodeClass(Fault):
    def get_supported_node_classes(self) -> Objects:
        return []


class SupportsANilNodeClass(Fault):
    def get_supported_node_classes(self) -> list[Any]:
        return [*super().get_supported_node_classes(), None]


class WrongNodeClassVersion(Fault):
    core_version = "v0.37.7"

    def get_supported_node_classes(self) -> Objects:
        return [{"Group": "reference.example", "Version": "v1beta1", "Kind": "ReferenceNodeClass"}]


class UnservedNodeClass(Fault):
    core_version = "v0.37.7"

    def get_supported_node_classes(self) -> Objects:
        return [
            *super().get_supported_node_classes(),
            {"Group": "retired.example", "Version": "v1", "Kind": "Template"},
        ]


class RepairsReadyNodes(Fault):
    def repair_policies(self) -> Objects:
        return [*super().repair_policies(), shapes.repair_policy("Ready", "True", ".*")]


class RepairsAtOnce(Fault):
    core_version = "v1.14.1"

    def repair_policies(self) -> Objects:
        return [
            *super().repair_policies(),
            shapes.repair_policy("DiskPressure", "True", "") | {"TolerationDuration": 0},
        ]


class TwoFallbackPolicies(Fault):
    def repair_policies(self) -> Objects:
        return [*super().repair_policies(), shapes.repair_policy("DiskPressure", "True", "")]
