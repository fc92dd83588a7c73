import pytest

from conformance.world.build import go as run_go
from tests.support import ROOT


@pytest.fixture(scope="session")
def module_folder(go):
    """Where Go keeps the source of a module that an example pins."""

    def find(example, module):
        run_go(ROOT / "examples" / example, "mod", "download", module)
        return run_go(ROOT / "examples" / example, "list", "-m", "-f", "{{.Dir}}", module).strip()

    return find
