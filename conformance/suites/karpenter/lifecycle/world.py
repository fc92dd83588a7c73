"""The release binary, beside the real scheduler and controller manager, with a Node for each machine."""

import itertools
import json
import os
import re
import shutil
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from conformance.cloud.selfcheck import STOCK
from conformance.core.errors import SetupError
from conformance.core.findings import Basics, Crash, given
from conformance.core.rule import Case
from conformance.core.waiting import attempts
from conformance.program.buildinfo import build_of
from conformance.suites.karpenter.contract import generation
from conformance.suites.karpenter.contract.requirements import NODE_POOL
from conformance.suites.karpenter.installation import Installation
from conformance.suites.karpenter.lifecycle import objects
from conformance.suites.karpenter.lifecycle.program import Controller
from conformance.suites.karpenter.lifecycle.scene import Scene
from conformance.suites.karpenter.node_class import NodeClass
from conformance.suites.karpenter.target import KarpenterTable
from conformance.target.target import Target
from conformance.world.clusters import TestbedPlan
from conformance.world.implementation import Implementation
from conformance.world.world import World
from fakecloud.cluster.api import Object
from fakecloud.cluster.binaries.components import CONTROLLER_MANAGER, SCHEDULER
from fakecloud.host.logfile import read_since
from fakecloud.nodes.controllers import start_controllers

_QUICK = {"BATCH_IDLE_DURATION": "200ms", "BATCH_MAX_DURATION": "1s"}
"""Core lets us set no other timer."""
_SEARCHED_BYTES = 1 << 20
_CORES_OWN = re.compile(r'"Pod":|"controller":"(state\.|provisioner"|disruption")|waiting on cluster sync')
"""These errors come from core's scheduler and its bookkeeping, whatever the provider does."""


class LifecycleWorld(World):
    implementation: Implementation[Controller]
    node_class: NodeClass
    self_checked = STOCK

    @classmethod
    def plan(cls, target: Target) -> TestbedPlan:
        return TestbedPlan(cloud=True, components=(CONTROLLER_MANAGER, SCHEDULER))

    def install(self) -> Controller:
        testbed = self.testbed
        self.played: dict[Case, object] = {}
        """This holds how each story of the company went, until its check asks."""
        self.company_has_played = False
        self.not_offered: set[str] = set()
        """This has the key of each feature that core has found the provider to lack."""
        self.interrupted = False
        self.basics = Basics(tries=1)
        self._serials = itertools.count(1)
        self._turn = threading.Lock()
        self._crash: Crash | None = None
        self._core_is_up = False
        programs = map(testbed.component, (CONTROLLER_MANAGER, SCHEDULER))
        self.installation = Installation(self)
        place = (testbed.cluster.kubeconfig, testbed.scratch / "cluster", self.target.cluster.feature_gates)
        for process in start_controllers(next(programs), next(programs), *place):
            testbed.adopt(process)
        table = self.target.table(KarpenterTable)
        defaults = self.installation.environment | _QUICK
        return testbed.program(Controller, "the provider", "karpenter.binary", table, self.command, defaults)

    @cached_property
    def scene(self) -> Scene:
        """This waits for a case that applies. It watches v1 NodeClaims, which a core before 1.0 does not have."""
        scene = Scene(self.testbed)
        self.testbed.on_close(scene.close)
        return scene

    def identify(self) -> None:
        program = self.implementation.program
        build = build_of(Path(shutil.which(program.command[0], path=os.environ.get("PATH")) or program.command[0]))
        declared = self.target.table(KarpenterTable).core_version
        if not (declared or build.module(generation.CORE_MODULE)):
            what = f"is not built with {generation.CORE_MODULE}" if build.go else "is no Go binary"
            raise SetupError(
                f"cannot tell which Karpenter release the provider is built on: {program.command[0]} {what}",
                hint="Check that karpenter.binary names your controller. If it is a program that starts that, name the "
                f'release too, such as core_version = "{generation.NEWEST}".',
            )
        version = generation.core_version(build.module(generation.CORE_MODULE), declared)
        self.subject = replace(self.subject, contract=f"karpenter {version}", go=build.go)
        self.notices += generation.version_notices(version)
        installed = self.installation
        self.node_class = NodeClass(
            self, program, installed.inputs, installed.node_class, generation.supported(version)
        )

    def await_ready(self, case: Case) -> None:
        # Core writes too, under the same name, and its writes lose races in ways that would look invalid.
        self.check.watches.forget(self.api.valid_rule)
        self._crash = None
        self.scene.fleet.require_alive()  # The first use makes the scene, before any story's thread can.
        if not self._core_is_up:
            self._await_core()
        with given("a ready NodeClass", rule="karpenter.meta.nodeclass-ready"):
            self.node_class.await_ready()

    def end(self) -> None:
        if self.check.needs_restart:
            self.implementation.stop()
            self.scene.clear()
        super().end()
        if not self.implementation.started:
            self._core_is_up = False
            self.node_class.withdraw_ready()

    def name_for(self, case: Case) -> str:
        """Returns a name for a story's objects, such as deletion-3."""
        return f"{case.rule.rpartition('.')[2]}-{next(self._serials)}"

    def copy_node_class(self, name: str) -> Object:
        original = self.installation.inputs.node_class
        manifest = original | {"metadata": original["metadata"] | {"name": name}}
        self.manifests.create(manifest, "a copy of karpenter.node_class")
        self.check.on_end(lambda: self.scene.remove_at_once(manifest))
        return manifest

    def kill(self, story: str) -> None:
        """Any thread may call this."""
        with self._turn:
            self.implementation.stop()
        self.check.trace.add("suite", story)

    def require_running(self) -> None:
        """Any story's thread may call this. Each is told of a crash, though only one can see it."""
        if self.interrupted:
            raise SetupError("the run was interrupted")
        self.testbed.require_alive()
        self.scene.fleet.require_alive()
        with self._turn:
            try:
                self.implementation.require_alive()
            except Crash as crash:
                self._crash = crash
        if self._crash:
            raise self._crash

    def last_error(self, story: str, mark: int) -> str:
        """Returns what the provider has last logged about that story's claims, Nodes or NodeClass, past the mark."""
        named = re.compile(rf"(?<![\w-]){re.escape(story)}(?!\d)")
        for line in reversed(read_since(self.implementation.log, mark, _SEARCHED_BYTES).splitlines()):
            if not _CORES_OWN.search(line) and named.search(line):
                with suppress(ValueError, KeyError, TypeError):
                    return str(json.loads(line)["error"])
        return ""

    def record_cloud_calls(self) -> None:
        """Nothing says which of the stories that ran side by side a call was for."""
        if not self.check.trace.focus:
            super().record_cloud_calls()

    def _await_core(self) -> None:
        """Core's hash controller annotates every NodePool. Nobody else does."""
        api = self.testbed.cluster.api
        pool = self.manifests.create(objects.pool("is-core-up", self.node_class.reference, {}), "our own")
        try:
            for _ in attempts(self.deadlines.start):
                self.implementation.require_alive()
                if f"{NODE_POOL}-hash" in ((api.get(pool) or pool)["metadata"].get("annotations") or {}):
                    self._core_is_up = True
                    return
        finally:
            api.delete(pool)
        raise SetupError(
            f"core's controllers did not start in the provider within {self.deadlines.start}",
            detail=self.implementation.program.tail(10) or "(it printed nothing)",
            hint="This must be the binary that you release, and not one that serves the bridge. If it is only slow, "
            "raise timeouts.start.",
        )
