import json
import os
from functools import cache

import pytest

from conformance.program.build import go as run_go
from tests.real.engine import find_engine
from tests.support.command import ROOT

# These groups and files start in this order, longest first, and the short rest fills the end. The first two spend
# minutes waiting, during which the third worker keeps the cores busy.
ORDER = [
    "karpenter-aws",
    "ccm-aws",
    "lifecycle-faults",
    "ccm-openstack",
    "dranet",
    "dra-driver-cpu",
    "dra-example-driver",
]
ORDER += ["karpenter-kwok", "kubelet", "kind"]
ORDER += ["ccm-calls", "checkout", "test_older", "test_init", "test_ccm_overlay", "test_story", "test_claims"]

collect_ignore = [] if os.environ.get("PROVIDER_CONFORMANCE_LIVE_KIND") == "1" else ["test_kind_live.py"]


def pytest_collection_modifyitems(items):
    def turn(item):
        if not item.get_closest_marker("real"):
            return len(ORDER)
        group = item.get_closest_marker("xdist_group")
        name = group.args[0] if group else item.path.stem
        return ORDER.index(name) if name in ORDER else len(ORDER)

    items.sort(key=turn)


@pytest.fixture(scope="session")
def module_folder(go):
    """Finds where Go keeps the source of a module that a go.mod pins. A bare name is a folder of examples/."""

    @cache
    def find(folder, module):
        return json.loads(run_go(ROOT / "examples" / folder, "mod", "download", "-json", module))["Dir"]

    return find


@pytest.fixture(scope="session")
def any_engine():
    with find_engine() as found:
        yield found


@pytest.fixture
def engine(any_engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", any_engine.address)
    return any_engine
