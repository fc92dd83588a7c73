"""The work that is done once a run, before any world starts."""

import shlex
from collections.abc import Callable
from pathlib import Path

from conformance.world.build import build
from conformance.world.placeholders import Placeholders
from conformance.world.site import SitePlan
from conformance.world.tables import ProgramTable
from conformance.world.target import Target
from fakecloud.cluster.binaries import find_binaries
from fakecloud.cluster.download import Progress


def kubernetes_binaries(target: Target, plan: SitePlan, progress: Progress) -> Path | None:
    if plan.kubeconfig:
        return None
    cluster = target.cluster
    folder = Placeholders(target.folder).path(cluster.binaries) if cluster.binaries else None
    return find_binaries(cluster.version or plan.kubernetes, folder=folder, progress=progress)


def run_build(target: Target, key: str, table: ProgramTable, folder: Path, say: Callable[[str], None]) -> None:
    if table.build:
        say(f"running {shlex.join(table.build)}")
        build(Placeholders(target.folder).command(table.build), target.folder, folder / "build.log", f"{key}.build")
