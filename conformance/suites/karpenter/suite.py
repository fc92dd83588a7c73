"""How the runner builds and starts a provider, and how the demo starts the reference."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from conformance.core.errors import SetupError
from conformance.core.release import Release
from conformance.program.references import reference_command
from conformance.suites.karpenter.contract.generation import NEWEST, OLDEST
from conformance.suites.karpenter.inputs import Inputs
from conformance.suites.karpenter.lifecycle import WAY
from conformance.suites.karpenter.lifecycle.program import release_command
from conformance.suites.karpenter.lifecycle.world import LifecycleWorld
from conformance.suites.karpenter.overlay import build_with_bridge
from conformance.suites.karpenter.target import KarpenterTable
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.target.target import Target
from conformance.world.prepare import run_build
from conformance.world.suite import Suite, Way
from fakecloud.data import fixture


def _prepare(target: Target, folder: Path, say: Callable[[str], None]) -> list[str]:
    table = target.table(KarpenterTable)
    run_build(target, "karpenter", table, folder, say)
    Inputs.of(target)  # A typo should not cost a Go build.
    if table.main:
        say(f"building {table.main} with the bridge")
        return [str(build_with_bridge(target.folder, table.main, folder))]
    return list(table.command or [])


def _demo(fault: str | None, core_version: str | None) -> dict[str, Any]:
    command = reference_command("karpenter", fault)
    if core_version is not None:
        release = Release.find(core_version) if re.fullmatch(r"v?\d+\.\d+(\.\d+)?", core_version) else None
        if not (release and OLDEST <= release.series <= NEWEST):
            hint = f"Give a release from {OLDEST} to {NEWEST}, such as --core-version 1.2."
            raise SetupError(f"the reference cannot be built on Karpenter {core_version!r}", hint=hint)
        command += ["--core-version", core_version]
    return {
        "command": command,
        "crds": [str(fixture("karpenter/crds.yaml"))],
        "node_class": str(fixture("karpenter/node-class.yaml")),
        "not_ready_patch": str(fixture("karpenter/not-ready.yaml")),
        "drift_patch": str(fixture("karpenter/drift.yaml")),
        "unavailable_ttl": "2s",
        "without": [WAY],  # That takes core, which is Go.
    }


SUITE = Suite(
    table=KarpenterTable,
    groups=(
        "meta",
        "instance-types",
        "offerings",
        "create",
        "node",
        "get",
        "list",
        "drift",
        "reboot",
        "delete",
        "sweep",
        "sequence",
        "api",
        WAY,
    ),
    prepare=_prepare,
    world=KarpenterWorld,
    demo=_demo,
    ways={WAY: Way(LifecycleWorld, release_command)},
)
