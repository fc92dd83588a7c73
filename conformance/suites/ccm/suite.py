"""How the runner builds and starts a CCM, and how the demo starts the reference."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from conformance.core.errors import SetupError
from conformance.program.references import reference_command
from conformance.suites.ccm.overlay import build_with_bridge
from conformance.suites.ccm.target import CcmTable, Promise
from conformance.suites.ccm.world import CcmWorld
from conformance.target.target import Target
from conformance.world.prepare import prepare_program
from conformance.world.suite import Suite


def _prepare(target: Target, folder: Path, say: Callable[[str], None]) -> list[str]:
    """Returns the command that serves the bridge, if there is one."""
    table = target.table(CcmTable)
    prepare_program("ccm", lambda _: target.manifests("ccm.manifests"), target, folder, say)
    if table.main and table.command:
        say(f"building {table.main} with the bridge")
        return [str(build_with_bridge(target.folder, table.main, folder)), *table.command[1:]]
    return list(table.bridge_command or [])


def _demo(fault: str | None, node_deletion: str | None) -> dict[str, Any]:
    if node_deletion not in (None, "keep", "terminate"):
        raise SetupError(f"there is no policy called {node_deletion!r}", hint="Give --node-deletion keep or terminate.")
    # The faults of that policy's rules are named for the controller that carries it out.
    policy = node_deletion or ("terminate" if fault and fault.startswith("reaper-") else "keep")
    command = reference_command("ccm", fault)
    return {
        "command": [*command, f"--node-deletion={policy}"],
        "bridge_command": [*command, "--bridge"],
        "features": list(map(str, Promise)),
        "node_deletion": policy,
        "settle": "50ms",
        "provider_id_pattern": r"aws:///[a-z0-9-]+/i-[0-9a-f]+",
        "elsewhere_annotations": {"reference.example.com/implemented-elsewhere": "true"},
        "annotation_sets": [{"reference.example.com/proxy-protocol": "true"}],
        "firewall_annotations": ["reference.example.com/firewall"],
    }


SUITE = Suite(
    table=CcmTable,
    groups=("provider", "instances", "metadata", "node", "node-deletion", "lb", "routes", "sweep", "api"),
    prepare=_prepare,
    world=CcmWorld,
    demo=_demo,
    fault_timeouts={"ready": "3s"},
)
