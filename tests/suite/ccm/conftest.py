import sys
from contextlib import closing
from dataclasses import replace

import pytest

from conformance.runner import catalogue
from conformance.suites.ccm.target import BOTH_WAYS, CcmTable
from tests.suite.stack import Stack
from tests.support import ROOT

SECONDS = {"converge": 2, "ready": 4, "terminate": 3}
SIMPLEST = {"interface": "ccm.metadata.labels-unreserved/interface", "black-box": "ccm.node.label-keys/black-box"}


class CcmStack(Stack):
    """Both of the suite's worlds. Each takes up the chosen CCM when a case next needs it."""

    def __init__(self, folder, binaries):
        demo = catalogue.suites()["ccm"].demo(None, None)
        super().__init__("ccm", folder, binaries, keys=demo, command=demo["bridge_command"])
        self._stale = set()
        for way in BOTH_WAYS:
            assert self.one(SIMPLEST[way]).outcome == "passed"

    def use_fault(self, fault):
        # With no bridge to ask, the black-box world need not start one each time.
        self._choose(catalogue.suites()["ccm"].demo(fault, None), discover=False)

    def use_variant(self, name, *flags, seconds=None, **keys):
        command = ["{python}", str(ROOT / "tests" / "variants" / "ccms.py"), name, *flags]
        commands = {"command": command, "bridge_command": [*command, "--bridge"]}
        table = catalogue.suites()["ccm"].demo(None, None) | commands | keys
        given = {key: value for key, value in table.items() if value is not None}
        self._choose(given, discover="features" not in given, seconds=seconds)

    def cases(self, *patterns):
        return {case.id: case for result in self.check(*patterns).values() for case in result.cases}

    def _choose(self, keys, *, discover, seconds=None):
        self._table, self._discover, self._seconds = CcmTable(**keys), discover, SECONDS | (seconds or {})
        self._stale = set(BOTH_WAYS)

    def _run(self, case):
        if case.name in self._stale:
            self._stale.remove(case.name)
            self._switch(self._bench._worlds["ccm", case.name])
        return super()._run(case)

    def _switch(self, world):
        table, interface = self._table, world.way == "interface"
        world.implementation.stop()
        world.table = table if interface or self._discover else table.model_copy(update={"bridge_command": None})
        world.implementation.command = [sys.executable, *(table.command or [])[1:]]
        world._bridged.command = [sys.executable, *table.bridge_command[1:]]
        waits = {
            name: replace(getattr(world.deadlines, name), seconds=self._seconds[name] + table.settle)
            for name in SECONDS
        }
        world.deadlines = replace(world.deadlines, **waits)
        if interface:
            world.implementation.start()
        world.greet()


@pytest.fixture(scope="package")
def ccm(tmp_path_factory, binaries):
    with closing(CcmStack(tmp_path_factory.mktemp("ccm"), binaries)) as stack:
        yield stack
