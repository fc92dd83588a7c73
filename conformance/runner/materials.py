"""Builds and fetches what a plan's worlds need: once a run, on each machine."""

from collections.abc import Callable
from pathlib import Path

from conformance.runner import catalogue
from conformance.runner.plan import Plan
from conformance.world.prepare import kubernetes_binaries, run_build
from conformance.world.world import Materials
from fakecloud.cluster.download import Progress


def prepare(plan: Plan, scratch: Path, say: Callable[[str], None], download: Progress) -> dict[str, Materials]:
    """By suite."""
    target = plan.target
    sites = {suite: catalogue.suites()[suite].world.plan(target) for suite in plan.suites}
    if any(site.cloud for site in sites.values()):
        run_build(target, "cloud", target.cloud, scratch, say)
    commands = {}
    for suite in plan.suites:
        (folder := scratch / f"build-{suite}").mkdir()
        commands[suite] = catalogue.suites()[suite].prepare(target, folder, say)
    return {
        suite: Materials(kubernetes_binaries(target, sites[suite], download), command)
        for suite, command in commands.items()
    }
