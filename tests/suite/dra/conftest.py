from contextlib import closing
from dataclasses import replace

import pytest

from conformance.runner import catalogue
from fakecloud.cluster.binaries import find_binaries
from tests.suite.dra.forking import ForkedChild
from tests.suite.stack import Stack

BRIEF = {"converge": 0.2, "terminate": 0.5}


class DraStack(Stack):
    def __init__(self, folder, binaries, api):
        super().__init__("dra", folder, binaries, version=api)
        self.api = api
        self.use_fault(None)
        assert self.check("dra.register.socket")["dra.register.socket"].outcome == "passed"
        self.world = self._world
        self.world.implementation.launcher.launch = lambda invocation: ForkedChild(self._words, invocation)
        self._usual = (self.world.table, self.world.deadlines, self.world.limits)

    def use_fault(self, fault, **options):
        self.use(catalogue.suites()["dra"].demo(fault, self.api)["command"], **options)

    def use(self, command, *, keys=None, seconds=None):
        """`keys` change the [dra] table, and `seconds` any deadline, until the next driver."""
        super().use(command)
        self._words = command[1:]
        if self._world:
            table, waits, limits = self._usual
            seconds = BRIEF | (seconds or {})
            self._bench._broken.clear()  # A driver that did not start must not fail the tests of the next.
            self.world.trials.clear()
            self.world.table = table.model_copy(update=keys)
            self.world.deadlines, self.world.limits = (
                replace(each, **{k: replace(v, seconds=seconds[k]) for k, v in vars(each).items() if k in seconds})
                for each in (waits, limits)
            )


@pytest.fixture(scope="package")
def new(tmp_path_factory, binaries):
    """Kubernetes 1.34, with the reference on v1, v1beta1 and v1alpha4."""
    with closing(DraStack(tmp_path_factory.mktemp("dra"), binaries, "v1")) as stack:
        yield stack


@pytest.fixture(scope="package")
def old(tmp_path_factory):
    """Kubernetes 1.30, with the reference on v1alpha3 and v1alpha2."""
    with closing(DraStack(tmp_path_factory.mktemp("dra"), find_binaries("1.30"), "v1alpha3")) as stack:
        yield stack
