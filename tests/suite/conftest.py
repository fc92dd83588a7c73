"""One cluster and one cloud, shared by many providers, so that each costs only its own start."""

import importlib
import inspect
import json
import shutil

import pytest

from conformance.core.outcome import RuleResult
from conformance.report.model import Options
from conformance.runner import catalogue
from conformance.runner.bench import Bench
from conformance.runner.plan import Plan, Request
from conformance.runner.selection import select
from conformance.world.world import Materials, make_scratch
from tests.support import write_target

LAUNCHER = (
    "import json, os, sys; words = json.load(open(sys.argv[1])); os.execv(sys.executable, [sys.executable, *words])"
)


class Stack:
    """Runs checks on the product's own bench, with the fixtures of the suite's conftest."""

    def __init__(self, suite, folder, binaries, scratch):
        self._choice = folder / "provider.json"
        command = ["{python}", "-c", LAUNCHER, str(self._choice)]
        target = write_target(folder, timeouts={"converge": "1s", "terminate": "1s"})
        self._plan = Plan.of(Request(target, folder / "out", Options()))
        self._bench = Bench(self._plan, {suite: Materials(binaries, command)}, scratch, "")
        self._fixtures = importlib.import_module(f"conformance.suites.{suite}.checks.conftest")
        self._world = None

    def use(self, command):
        self._choice.write_text(json.dumps(command[1:]))
        if self._world:
            self._world.implementation.stop()

    def check(self, *patterns):
        """Results by rule id."""
        results = {}
        for case in select(list(self._plan.rules.values()), patterns):
            results.setdefault(case.rule, []).append(self._run(case))
        return {rule: RuleResult.of(self._plan.rules[rule], cases) for rule, cases in results.items()}

    def close(self):
        self._bench.close()

    def _run(self, case):
        try:
            self._world = self._bench.begin(case)
            self._call(catalogue.checks()[case.rule], {"world": self._world, "case": case.name})
        except Exception as ending:  # noqa: BLE001
            return self._bench.conclude(case, ending).result
        return self._bench.conclude(case, None).result

    def _call(self, function, known):
        names = inspect.signature(function).parameters
        for name in names:
            if name not in known:
                known[name] = self._call(inspect.unwrap(getattr(self._fixtures, name)), known)
        return function(**{name: known[name] for name in names})


@pytest.fixture(scope="session")
def stack(tmp_path_factory, binaries):
    scratch = make_scratch()
    shared = Stack("karpenter", tmp_path_factory.mktemp("stack"), binaries, scratch)
    yield shared
    shared.close()
    shutil.rmtree(scratch)
