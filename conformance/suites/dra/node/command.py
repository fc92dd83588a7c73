"""Launches a driver as a child process, in a mount namespace where this machine allows one."""

import os
import uuid
from pathlib import Path

from conformance.core.errors import Problem, SetupError
from conformance.program.build import require_program
from conformance.program.program import clean_environment, sha256_of
from conformance.suites.dra.node.folders import BOOT_ID, KUBELET_DIR, Node
from conformance.suites.dra.node.launcher import Child, Invocation
from conformance.suites.dra.node.network import Network
from conformance.suites.dra.node.pod import DYNAMIC_CDI, NRI_SOCKET, STATIC_CDI, Pod
from conformance.suites.dra.node.sysfs import SYS, require_sys_is_safe
from fakecloud.host import user_namespaces
from fakecloud.host.jail import Jail
from fakecloud.host.process import Process

_WAYS_OUT = "Allow user namespaces, or use dra.image."
_OR_VOUCH = f"{_WAYS_OUT} If it takes every path from our variables or placeholders, set dra.private_mounts = false."
_RUNTIMES = ("containerd", "crio", "k3s", "k0s", "cri-dockerd.sock", "dockershim.sock")
_ENGINES = ("docker", "docker.sock", "podman")


class CommandLauncher:
    def __init__(
        self, node: Node, pod: Pod, private_mounts: bool | None, *, needed_by: str = "", engines: bool = False
    ) -> None:
        """It goes without a namespace only if that can do no harm to the machine's devices, or to a real node.

        `needed_by` is a key that cannot do without one. With `engines`, the command can reach Docker and Podman.
        """
        self.notices: list[Problem] = []
        self.private = private_mounts is not False
        self._node = node
        self._pod = pod
        self._mounts = pod.mounts | pod.shown
        self._hidden = [Path("/run", name) for name in (*_RUNTIMES, *(() if engines else _ENGINES))]
        self._jailed = True
        if self.private and (problem := self._jail(pod.mounts).why_unavailable()):
            self._go_without_private_mounts(problem, "dra.private_mounts" if private_mounts else needed_by)
        if not self.private and (problem := self._jail({}).why_unavailable()):
            way_out = "Run as a user who cannot write there, allow mount namespaces, or use dra.image."
            require_sys_is_safe(problem, "the driver", way_out)
            self._jailed = False

    def require_mounts(self, network: Network) -> None:
        if problem := self._jail(self._mounts, network).why_unavailable():
            if problem.startswith("mount sysfs"):
                hint = "A container that masks parts of /sys allows no sysfs of our own. Run it with --privileged."
                raise SetupError(f"dra.links cannot be listed in /sys ({problem})", hint=hint)
            hint = "A folder can replace only a folder, and a file only a file. Nothing new fits in /proc itself."
            raise SetupError(f"dra.mounts cannot be shown to the driver ({problem})", hint=hint)

    def sha256(self, invocation: Invocation) -> str:
        search_path = self._environment(invocation)["PATH"]
        require_program(invocation.command[0], search_path, "dra.command")
        return sha256_of(invocation.command[0], search_path)

    def launch(self, invocation: Invocation) -> Child:
        command = invocation.command
        if self._jailed:
            command = self._jail(self._mounts, invocation.network).wrap(command)
        return Process("the driver", command, env=self._environment(invocation), cwd=invocation.cwd, log=invocation.log)

    def change_boot_id(self) -> bool:
        if self.private:
            self._mounts[BOOT_ID] = self._pod.folder / "boot_id"
            self._mounts[BOOT_ID].write_text(f"{uuid.uuid4()}\n")
        return self.private

    def _jail(self, mounts: dict[Path, Path], network: Network | None = None) -> Jail:
        namespace = network.namespace if network else None
        read_only = [SYS, *_kernel_settings(own_network=bool(namespace))]
        if not self.private:
            return Jail(self._pod.folder, {}, read_only=read_only, network=namespace)
        trees = dict.fromkeys([SYS, *(path for path in self._pod.shown if path.name == SYS.name)])
        return Jail(
            self._pod.folder,
            mounts,
            layers={Path("/run"): self._node.layout.run, Path("/var/lib"): self._node.layout.var_lib},
            hidden=self._hidden,
            read_only=read_only,
            network=namespace,
            links_in=list(trees) if network and network.has_links else [],
        )

    def _go_without_private_mounts(self, problem: str, needed_by: str) -> None:
        message = f"the driver cannot have a mount namespace here ({problem})"
        hint = user_namespaces.hint(_OR_VOUCH if needed_by in ("", "dra.private_mounts") else _WAYS_OUT)
        if needed_by:
            raise SetupError(f"{message}, which {needed_by} asks for", hint=hint)
        of_a_real_node = (KUBELET_DIR, DYNAMIC_CDI, STATIC_CDI, NRI_SOCKET)
        if exposed := [path for path in of_a_real_node if os.access(path, os.W_OK)]:
            raise SetupError(f"{message}, so it could write to this machine's {exposed[0]}", hint=hint)
        self.notices.append(Problem(f"{message}, so it must not hard-code {KUBELET_DIR}", hint=hint))
        self.private = False

    def _environment(self, invocation: Invocation) -> dict[str, str]:
        clean = clean_environment(invocation.command[0], self._node.root)
        return {**clean, **(self._pod.env if self.private else {}), **invocation.env}


def _kernel_settings(*, own_network: bool) -> list[Path]:
    """Returns the folders of /proc/sys in which root could change the machine. A network has settings of its own."""
    folders = sorted(Path("/proc/sys").glob("*")) if os.geteuid() == 0 else []
    return [each for each in folders if each.name != "net" or not own_network]
