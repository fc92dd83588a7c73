"""A cluster with Karpenter's CRDs, the author's NodeClass and a NodePool, and the provider running against it."""

from dataclasses import replace

from conformance.cloud.selfcheck import STOCK
from conformance.core.errors import SetupError
from conformance.core.findings import Needs, given
from conformance.core.release import Release
from conformance.core.rule import Case
from conformance.core.waiting import Deadline
from conformance.program.program import BridgedProgram
from conformance.suites.karpenter.client import Provider
from conformance.suites.karpenter.contract import generation
from conformance.suites.karpenter.contract.requirements import NODE_POOL
from conformance.suites.karpenter.installation import Installation
from conformance.suites.karpenter.lifecycle import WAY
from conformance.suites.karpenter.lifecycle.features import LIFECYCLE, require_a_safe_place
from conformance.suites.karpenter.node_class import NodeClass
from conformance.suites.karpenter.target import KarpenterTable
from conformance.target.target import Target
from conformance.world.clusters import TestbedPlan
from conformance.world.implementation import Implementation
from conformance.world.world import World
from fakecloud.cluster.api import Object, reference

_READINESS = "karpenter.meta.nodeclass-ready"


def _served(release: Release) -> dict[str, list[str]]:
    provider = ["Create", "Delete", "Get", "GetInstanceTypes", "GetSupportedNodeClasses", "IsDrifted", "List", "Name"]
    karpenter = ["WellKnownLabels"]
    if release >= generation.REPAIR_POLICIES:
        provider.append("RepairPolicies")
    if release >= generation.RESERVATIONS:
        karpenter.append("ReservationIDLabel")
    return {"provider": provider, "karpenter": karpenter}


class KarpenterWorld(World):
    implementation: Implementation[BridgedProgram]
    provider: Provider
    node_class: NodeClass
    pool: Object
    given_ids: set[str]
    """The instances that this world's checks have known of. One may show in the cloud only after its check."""
    clean_up_deadline: Deadline
    self_checked = STOCK
    may_hold_its_cloud = True

    @classmethod
    def plan(cls, target: Target) -> TestbedPlan:
        return TestbedPlan(cloud=True)

    @classmethod
    def way_of(cls, target: Target, case: Case) -> str:
        if LIFECYCLE in case.features:
            require_a_safe_place(target)
            return WAY
        if not target.table(KarpenterTable).bridged:
            raise Needs("karpenter.main")
        return ""

    def install(self) -> BridgedProgram:
        table = self.target.table(KarpenterTable)
        self._installed = Installation(self)
        defaults = self._installed.environment
        return self.testbed.program(BridgedProgram, "the provider", "karpenter.command", table, self.command, defaults)

    def start(self) -> None:
        super().start()
        if self.target.cloud.in_process:
            self.testbed.cloud_side.use_control_of(self.implementation.program)
            self.testbed.cloud_side.check_control(self.self_checked, self.notices)

    def identify(self) -> None:
        handshake = self.implementation.program.handshake
        declared = self.target.table(KarpenterTable).core_version
        version = generation.core_version(handshake.build.module(generation.CORE_MODULE), declared)
        release = generation.supported(version)
        for name, methods in _served(release).items():
            if missing := [method for method in methods if method not in handshake.objects.get(name, [])]:
                hint = "docs/karpenter.md lists what the bridge must serve. If it does, check karpenter.core_version."
                raise SetupError(f"the bridge does not serve {name}.{missing[0]}", hint=hint)
        self.subject = replace(self.subject, contract=f"karpenter {version}", go=handshake.build.go)
        self.notices += generation.version_notices(version)
        self.clean_up_deadline = self.deadlines.terminate
        self.provider = Provider(self, self.implementation.program, release)
        installed = self._installed
        self.node_class = NodeClass(self, self.implementation.program, installed.inputs, installed.node_class, release)
        self.pool = self.create_pool("default", self.node_class)
        self.given_ids = set()

    def create_pool(self, name: str, node_class: NodeClass, *, mark: str = "") -> Object:
        """The pool gets the annotations of core's hash controller. We hash it as stored, with its defaults.

        Its claims have any `mark` as the value of a label and of a taint.
        """
        release = self.provider.release
        api_version = "karpenter.sh/v1" if release >= generation.V1 else "karpenter.sh/v1beta1"
        pool = reference(api_version, "NodePool", name)
        template: Object = {"spec": {"nodeClassRef": node_class.reference, "requirements": []}}
        if mark:
            template["metadata"] = {"labels": {"example.com/team": f"{mark}-label"}}
            template["spec"]["taints"] = [{"key": "example.com/team", "value": f"{mark}-taint", "effect": "NoSchedule"}]
        stored = self.manifests.create(pool | {"spec": {"template": template}}, "our own")
        annotations = {
            f"{NODE_POOL}-hash": self.provider.node_pool_hash(stored),
            f"{NODE_POOL}-hash-version": "v3" if release >= generation.V1 else "v2",
        }
        return self.testbed.cluster.api.patch(stored, {"metadata": {"annotations": annotations}}) or stored

    def await_ready(self, case: Case) -> None:
        self.node_class.edited = False
        if case.rule != _READINESS:
            with given("a ready NodeClass", rule=_READINESS):
                self.node_class.await_ready()

    def end(self) -> None:
        super().end()
        if not self.implementation.started:
            self.node_class.withdraw_ready()
