import pytest

from conformance.world.build import go as run_go
from tests.real.engine import find_engine
from tests.support import ROOT


@pytest.fixture(scope="session")
def module_folder(go):
    """Where Go keeps the source of a module that an example pins."""

    def find(example, module):
        run_go(ROOT / "examples" / example, "mod", "download", module)
        return run_go(ROOT / "examples" / example, "list", "-m", "-f", "{{.Dir}}", module).strip()

    return find


@pytest.fixture(scope="session")
def any_engine():
    with find_engine() as found:
        yield found


@pytest.fixture
def engine(any_engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", any_engine.address)
    return any_engine
