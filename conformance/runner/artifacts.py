"""Builds and fetches what a plan's worlds need: once a run, on each machine."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from conformance.core.errors import Problem
from conformance.runner.plan import Plan
from conformance.suites import catalogue
from conformance.target.placeholders import Placeholders, packages_in
from conformance.target.target import Target
from conformance.world.kubernetes import kubernetes_binaries
from conformance.world.owner import Artifacts
from conformance.world.prepare import run_build
from fakecloud.cluster.binaries.download import Progress


def prepare(plan: Plan, scratch: Path, say: Callable[[str], None], download: Progress) -> dict[str, Artifacts]:
    """Returns each suite's artifacts."""
    target = plan.target
    testbeds = {suite: catalogue.suite(suite).world.plan(target) for suite in plan.suites}
    tables = list(plan.suites)
    if any(testbed.cloud for testbed in testbeds.values()):
        tables.append("cloud")
        run_build(target, "cloud", target.cloud, scratch, say)
    commands = {}
    own_commands: dict[str, dict[str, list[str]]] = {suite: {} for suite in plan.suites}
    for suite in plan.suites:
        (folder := scratch / f"build-{suite}").mkdir()
        commands[suite] = catalogue.suite(suite).prepare(target, folder, say)
        for name, way in catalogue.suite(suite).ways.items():
            if plan.cases_of(suite, name):
                own_commands[suite][name] = way.prepare(target, folder, say)
                components = (*testbeds[suite].components, *way.world.plan(target).components)
                testbeds[suite] = replace(testbeds[suite], components=components)
    _download_packages(target, tables)
    artifacts = {}
    for suite, command in commands.items():
        notices: list[Problem] = []
        binaries = kubernetes_binaries(target, testbeds[suite], download, say, notices)
        artifacts[suite] = Artifacts(binaries, command, tuple(notices), own_commands[suite])
    return artifacts


def _download_packages(target: Target, tables: list[str]) -> None:
    """Go may have to fetch the module of a {package:NAME}, which a world could not do once the run is isolated."""
    placeholders = Placeholders(target.folder)
    for key, text in (each for table in tables for each in target.texts(table)):
        if not key.endswith((".build", ".crds")):  # These have been read already.
            for package in packages_in(text):
                placeholders.fill(package)
