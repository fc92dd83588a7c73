"""Where a driver that we launch runs: its node, how it is launched there, and what its commands are told."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from conformance.core.waiting import Deadline
from conformance.program.program import clean_environment
from conformance.suites.dra.cluster import Cluster
from conformance.suites.dra.node.command import CommandLauncher
from conformance.suites.dra.node.folders import Node
from conformance.suites.dra.node.hooks import Hooks
from conformance.suites.dra.node.image import ImageLauncher
from conformance.suites.dra.node.launcher import Invocation, Launcher
from conformance.suites.dra.node.mounts import Mounts
from conformance.suites.dra.node.network import network_for
from conformance.suites.dra.node.pod import NRI_SOCKET, SANDBOXES, STATIC_CDI, Pod
from conformance.suites.dra.target import SUBDOMAIN, DraTable
from conformance.target.placeholders import Placeholders
from conformance.target.target import Target
from conformance.world import in_cluster
from conformance.world.testbed import Testbed
from fakecloud.host.scratch import Scratch


class Site:
    def __init__(self, target: Target, testbed: Testbed, cluster: Cluster, folder: Path) -> None:
        """`folder` is private, and is kept when the node is emptied."""
        self._target = target
        self._testbed = testbed
        self._cluster = cluster
        self._folder = folder
        self.pod_uid = str(uuid.uuid4())
        """This is the driver's own pod. An upgrade gives it another."""
        self.node = Node()
        testbed.on_close(self.node.close)
        runtime = Scratch.for_sockets()
        testbed.on_close(runtime.close)
        pod = self._pod(runtime.path)
        sandboxes = pod.mounts[SANDBOXES]
        self.nri_socket = pod.mounts[NRI_SOCKET.parent] / NRI_SOCKET.name
        """The driver finds this at NRI's usual path. Its folder is kept when the node is emptied or reboots."""
        for each in (sandboxes, self.nri_socket.parent):
            each.mkdir()
        layout = self.node.layout
        names = {layout.kubelet: "{kubelet_dir}", layout.cdi: "{cdi_dir}", layout.scratch: "{scratch}"}
        names |= {layout.static_cdi: str(STATIC_CDI), layout.run: "/run", layout.var_lib: "/var/lib"}
        names |= {self.nri_socket: "{nri_socket}", sandboxes: str(SANDBOXES)}
        testbed.scrubber.add_folders({str(path): name for path, name in names.items()})
        sources = {Path(path): self._placeholders().path(source) for path, source in self._table.mounts.items()}
        self._mounts = Mounts(sources, self.node, [*pod.mounts, self.node.root, folder, target.folder])
        self._mounts_tried = False
        self.network = network_for(target, sandboxes, [*testbed.identity.urls, testbed.gateway.url])
        testbed.on_close(self.network.close)
        self._hooks = Hooks(folder, self._mounts)
        self.launcher = self._launcher(replace(pod, shown=self._mounts.shown))
        declared = map(self._placeholders().path, self._table.cdi_dirs)
        self.cdi_folders = [*dict.fromkeys([*declared, layout.static_cdi, layout.cdi])]

    def provision(self, deadline: Deadline) -> None:
        """Leaves the node as if no driver had ever run here, and ready for one."""
        self.node.wipe()
        self.network.wipe()
        if re.fullmatch(SUBDOMAIN, self._table.name):  # Upstream's library expects it, as from a hostPath volume.
            (self.node.layout.plugins / self._table.name).mkdir(exist_ok=True)
        self._mounts.copy()
        self.run_hook("setup", self._table.setup, deadline)
        self._mounts.require_present()
        self.network.remember()
        if (self._mounts.shown or self.network.has_links) and not self._mounts_tried:
            self.launcher.require_mounts(self.network)
            self._mounts_tried = True

    def reboot(self) -> None:
        """Loses what a node keeps in memory, but for its CDI folder. The driver must not be running."""
        self.node.lose_run()
        self.network.reboot()

    def invocation(
        self, command: list[str], name: str, more: Mapping[str, str] | None = None, *, ours: bool = False
    ) -> Invocation:
        """`name` is that of its log. `more` are variables, which the table's `env` overrides."""
        layout = self.node.layout
        placeholders = self._placeholders(ours=ours)
        env = {
            **self._testbed.environment(ours=ours),
            "NODE_NAME": self._cluster.node_name,
            "CDI_ROOT": str(layout.cdi),
            "KUBELET_REGISTRAR_DIRECTORY_PATH": str(layout.registry),
            "KUBELET_PLUGINS_DIRECTORY_PATH": str(layout.plugins),
            **(more or {}),
            **{name: placeholders.fill(value) for name, value in self._table.env.items()},
        }
        words = placeholders.command(command) if command else []
        return Invocation(words, env, self._target.folder, self._folder / f"{name}.log", self.network)

    def run_hook(self, key: str, command: list[str] | None, deadline: Deadline, **env: str) -> None:
        """Runs one of the table's commands, if it is given, with the driver's variables and our own kubeconfig."""
        if command:
            invocation = self.invocation(command, key, ours=True)
            env = {**clean_environment(invocation.command[0], self.node.root), **invocation.env, **env}
            self._hooks.run(f"dra.{key}", replace(invocation, env=env), deadline)

    @property
    def _table(self) -> DraTable:
        return self._target.table(DraTable)

    def _pod(self, runtime: Path) -> Pod:
        self._testbed.identity.assume(self._cluster.node_name)
        account = self._testbed.service_account(self._folder, self._cluster.namespace)
        in_cluster.require_if_demanded(self._target, account.why_empty)
        return Pod.of(self.node.layout, account, runtime, self._folder)

    def _launcher(self, pod: Pod) -> Launcher:
        target = self._target
        testbed = self._testbed
        access = testbed.identity.access
        if self._table.image:
            files = [testbed.identity.kubeconfig, *map(Path, filter(None, [access.user.get("tokenFile")]))]
            files.append(testbed.copies)
            return ImageLauncher(Placeholders(target.folder).fill(self._table.image), self.node, pod, files)
        needed_by = next((f"dra.{key}" for key in ("mounts", "links") if getattr(self._table, key)), "")
        engines = target.network.isolate is False  # The command may be `docker run`.
        launcher = CommandLauncher(self.node, pod, self._table.private_mounts, needed_by=needed_by, engines=engines)
        in_cluster.require_if_demanded(target, "" if launcher.private else "the driver has no private mounts")
        return launcher

    def _placeholders(self, *, ours: bool = False) -> Placeholders:
        layout = self.node.layout
        folders = {"kubelet_dir": layout.kubelet, "registry_dir": layout.registry, "plugins_dir": layout.plugins}
        values = {"node": self._cluster.node_name, "cdi_dir": layout.cdi, "scratch": layout.scratch, **folders}
        return self._testbed.placeholders(values | {"nri_socket": self.nri_socket, "pod_uid": self.pod_uid}, ours=ours)
