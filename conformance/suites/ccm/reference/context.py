"""What the parts of the reference share: its flags, its cloud clients, and each other."""

import argparse
import os
from collections.abc import Sequence
from typing import Any, TypeVar

from conformance.suites.reference_aws import Ec2, Elb

P = TypeVar("P", bound="Part")


class Context:
    """Makes each part once. A fault is a subclass of a part, which is made in its place."""

    def __init__(self, options: argparse.Namespace, replacements: Sequence[type["Part"]]) -> None:
        self.options = options
        self.region = os.environ["AWS_REGION"]
        self.cluster_tag = f"kubernetes.io/cluster/{options.cluster_name}"
        self.ec2 = Ec2(self.region)
        self.ec2.first_try_seconds = 3
        self.elb = Elb(self.region)
        self._replacements = replacements
        self._parts: dict[type, Any] = {}

    def replaces(self, kind: type) -> bool:
        return any(issubclass(each, kind) for each in self._replacements)

    def __getitem__(self, kind: type[P]) -> P:
        if kind not in self._parts:
            made = next((each for each in self._replacements if issubclass(each, kind)), kind)(self)
            self._parts.setdefault(kind, made)
        part: P = self._parts[kind]
        return part


class Part:
    module_version = "v0.37.0"
    """The version of k8s.io/cloud-provider, as Go's build information would give it. The first replacement's counts."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.ec2 = context.ec2
        self.elb = context.elb
