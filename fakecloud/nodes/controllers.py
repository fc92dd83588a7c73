"""The real scheduler and controller manager, set up to serve Nodes that we play."""

from pathlib import Path

from fakecloud.cluster.controllers import start_controller_manager, start_scheduler
from fakecloud.cluster.gates import NO_GATES, Gates
from fakecloud.host.process import Process

_CONTROLLERS = ("*", "-attachdetach", "-root-ca-cert-publisher")
"""No kubelet of ours attaches a volume, and the embedded cluster publishes its own CA."""


def start_controllers(
    manager: Path, scheduler: Path, kubeconfig: Path, folder: Path, gates: Gates = NO_GATES
) -> list[Process]:
    """Returns at once. Apply CRDs first: the garbage collector looks for new kinds only twice a minute."""
    return [
        start_controller_manager(manager, kubeconfig, folder, _CONTROLLERS, gates),
        start_scheduler(scheduler, kubeconfig, folder, gates=gates),
    ]
