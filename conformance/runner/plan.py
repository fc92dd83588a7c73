"""What a run will do. The controller and each worker derive the same plan from the same options."""

import os
import random
import shlex
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from conformance.core.errors import Problem, SetupError, did_you_mean
from conformance.core.findings import Needs, NotApplicable
from conformance.core.judging.known import entry_for
from conformance.core.rule import Case, Rule
from conformance.core.selection import select, skipped, suggestion
from conformance.core.text import Scrubber
from conformance.gate import covers, pinning, replay
from conformance.report.model import DEFAULT_BUDGET, Options
from conformance.suites import catalogue
from conformance.target.tables import CloudTable, SuiteTable
from conformance.target.target import Target, load_target
from conformance.target.values import seconds_in
from conformance.world import applicability


def depth(deep: bool, budget: str | None, trial: str | None) -> dict[str, Any]:
    """Returns the options for these three flags. A budget implies --deep."""
    try:
        seconds = DEFAULT_BUDGET if budget is None else seconds_in(budget)
    except ValueError as error:
        raise SetupError(f"--budget {error}, not {budget!r}", hint="Give its unit, as in --budget 20m.") from error
    return {"deep": deep or budget is not None, "budget": seconds, "trial": trial or ""}


def read_target(path: Path) -> Target:
    target = load_target(path, catalogue.Tables())
    tables: dict[str, CloudTable | SuiteTable] = {"cloud": target.cloud, **target.suites}
    for name, table in tables.items():
        if table.without:
            _require_features(path, name, table.without)
    return target


def _require_features(path: Path, table: str, listed: list[str]) -> None:
    names = sorted(each.name for each in catalogue.features().values() if each.table == table and each.waivable)
    if unknown := [name for name in listed if name not in names]:
        choices = f"It can list {', '.join(names)}." if names else "No rule there depends on one, so leave the key out."
        message = f"{path}: {table}.without: {unknown[0]!r} is no feature that [{table}] can be without"
        raise SetupError(message, hint=f"{did_you_mean(unknown[0], names)}{choices}")


def way_of(target: Target, case: Case) -> str:
    """Raises Needs or NotApplicable if the target file shows that the case will not run."""
    applicability.require_by_target(case, target)
    return catalogue.suite(case.rule.partition(".")[0]).world.way_of(target, case)


def world_of(target: Target, case: Case) -> tuple[str, str] | None:
    """Returns its suite and way, or None if the target file shows that the case will not run."""
    suite = case.rule.partition(".")[0]
    try:
        return suite, way_of(target, case)
    except (Needs, NotApplicable):
        return None


def _stretch_of(case: Case, target: Target, options: Options) -> object:
    """Of several workers, each is in one world at a time. One alone takes a suite's ways in turn."""
    return world_of(target, case) if options.workers > 1 else case.rule.partition(".")[0]


def _in_order(cases: list[Case], slow: set[str], target: Target, options: Options) -> list[Case]:
    """Even shuffled, a suite's cases stand together: mixing the suites would keep all their worlds up."""
    if options.shuffle:
        random.Random(options.seed).shuffle(cases)
    stretches: dict[object, list[Case]] = {}
    for case in cases:
        stretches.setdefault(_stretch_of(case, target, options), []).append(case)
    return [case for each in stretches.values() for case in sorted(each, key=lambda case: case.rule in slow)]


def shared_part(target: Target, suites: Collection[str]) -> SetupError | None:
    """Returns why workers cannot be had. Each takes what else it finds in its cluster or cloud for a leak."""
    if lone := [each for each in suites if target.suites[each].already_running]:
        message = f"[{lone[0]}] names an implementation that is already running, which workers cannot share"
        return SetupError(message, hint="Leave out -n, or give a command so that each worker starts its own.")
    if target.cluster.backend == "existing":
        message = "[cluster] names an existing cluster, which workers cannot share"
        return SetupError(message, hint="Leave out -n, or use a back end that starts a cluster for each worker.")
    if target.cloud_outlives_run:
        message = f"{target.cloud_outlives_run}, so the cloud is not one that we start, and workers cannot share it"
        return SetupError(message, hint="Leave out -n, or give cloud.command so that each worker starts its own fake.")
    return None


@dataclass(frozen=True)
class Request:
    """Holds what the user asked for, with paths as they typed them."""

    target: Path
    out: Path
    options: Options
    keep: bool = False
    rerun: str = ""
    """This command, with {} for a case's id, runs the case again if `run` on the same file is not the way."""
    tx: tuple[str, ...] = ()
    """This has xdist's specification of each worker, if they are not all on this machine."""


@dataclass(frozen=True)
class Plan:
    request: Request
    target: Target
    rules: dict[str, Rule]
    """This has every rule of each suite that has a selected case."""
    cases: dict[str, Case]
    """The selected cases are in running order."""
    held_back: tuple[Case, ...] = ()
    """These cases would be selected, but for [gate] release."""
    covered: frozenset[str] = frozenset()
    """[gate] covers names the cases with these ids."""

    @classmethod
    def of(cls, request: Request) -> "Plan":
        target = read_target(request.target)
        offered = catalogue.rules(*target.suites)
        ids = {name for rule in offered for case in rule.cases for name in (rule.id, case.id)}
        if unknown := [entry for entry in target.known_failures if entry not in ids]:
            message = f"{request.target}: the known failure {unknown[0]!r} is not a rule id or ID/case"
            raise SetupError(message, hint=suggestion(unknown[0], offered))
        replay.require_valid(target, offered)
        cases = select(offered, request.options.patterns)
        newer = [] if request.options.unpinned else pinning.held_back(target, cases, request.options.patterns)
        if not (cases := [case for case in cases if case not in newer]):
            problem = pinning.notice(newer)
            raise SetupError(f"{problem.message}, and no other is selected", detail=problem.detail, hint=problem.hint)
        explorers = {rule.id for rule in offered if rule.explores}
        if request.options.trial and not (len(cases) == 1 and cases[0].rule in explorers):
            message = "--trial goes with one case of a sweep or of a sequence rule"
            raise SetupError(message, hint="Copy the whole rerun line of the finding, which names its case.")
        cases = _in_order(cases, {rule.id for rule in offered if rule.slow}, target, request.options)
        touched = {case.rule.partition(".")[0] for case in cases}
        if request.options.workers > 1 and (refusal := shared_part(target, touched)):
            raise refusal
        rules = {rule.id: rule for rule in offered if rule.suite in touched}
        covered = frozenset(covers.covered(target, offered))
        return cls(request, target, rules, {case.id: case for case in cases}, tuple(newer), covered)

    def for_workers(self, workers: int) -> "Plan":
        options = self.request.options.model_copy(update={"workers": workers})
        return self if options == self.request.options else Plan.of(replace(self.request, options=options))

    @property
    def suites(self) -> list[str]:
        return list(dict.fromkeys(rule.suite for rule in self.rules.values()))

    @property
    def notices(self) -> list[Problem]:
        return [*self.target.notices(), *([pinning.notice(self.held_back)] if self.held_back else [])]

    def skips(self, case: Case) -> bool:
        """Says whether --skip or the pin leaves it out, which still makes a run of the whole suite."""
        return case in self.held_back or case in self._skipped

    def watches(self, case: Case) -> bool:
        """Says whether another check may fail this case. It need not be selected, but --skip and the pin do count."""
        pinned_out = not self.request.options.unpinned and pinning.held_back(self.target, [case], ())
        return case.id in self.cases or not (case in self._skipped or pinned_out)

    @cached_property
    def _skipped(self) -> set[Case]:
        return skipped(list(self.rules.values()), self.request.options.patterns)

    def cases_of(self, suite: str, way: str) -> list[Case]:
        """Returns the selected cases that need that world."""
        own = (case for case in self.cases.values() if case.rule.startswith(f"{suite}."))
        return [case for case in own if world_of(self.target, case) == (suite, way)]

    def stretches(self) -> dict[tuple[str, str], range]:
        """Returns the places in the order at which each world is wanted. The first to be wanted comes first."""
        places: dict[object, list[int]] = {}
        worlds = {}
        for place, case in enumerate(self.cases.values()):
            (own := places.setdefault(_stretch_of(case, self.target, self.request.options), [])).append(place)
            if world := world_of(self.target, case):
                worlds[world] = own
        return {world: range(own[0], own[-1] + 1) for world, own in worlds.items()}

    def rerun(self, case: Case, trial: str = "") -> str:
        options = self.request.options
        flags = []
        if trial := trial or options.trial:
            flags = ["--trial", trial]
        elif self.rules[case.rule].explores:
            flags = ["--deep"] if options.deep else []
            if options.seed:
                flags += ["--seed", str(options.seed)]
        if self.request.rerun:
            return f"{self.request.rerun.replace('{}', case.id)} {shlex.join(flags)}".strip()
        return shlex.join(["provider-conformance", "run", case.id, *self._file(), *flags])

    def accept(self) -> str:
        """Returns the command that records this run in the target file, if the target file is the user's."""
        report = [] if self.request.out == Path("conformance-out") else ["--report", str(self.request.out)]
        return "" if self.request.rerun else shlex.join(["provider-conformance", "accept", *self._file(), *report])

    def _file(self) -> list[str]:
        return [] if self.request.target == Path("conformance.toml") else ["-c", str(self.request.target)]

    def known_failure(self, case: Case, blocked_by: str = "") -> str:
        known = self.target.known_failures
        return known.get(entry_for(known, case.id, blocked_by) or "", "")

    def scrubber(self, scratch: Path) -> Scrubber:
        home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises for a user who has none)
        folders = {home: "~", Path.cwd(): ".", scratch: "{scratch}"}
        return Scrubber(
            self.target.secrets(), {str(path): name for path, name in folders.items() if len(path.parts) > 1}
        )
