"""A cluster with one node, the driver on that node, and its registration with our kubelet."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.core.errors import SetupError
from conformance.core.findings import Blocked, Crash, given
from conformance.core.release import Release
from conformance.core.rule import Case
from conformance.core.trace import Trace
from conformance.core.waiting import Deadline, attempts, eventually
from conformance.suites.dra.cluster import DEFAULT_NODE, Cluster
from conformance.suites.dra.kubelet import versions
from conformance.suites.dra.kubelet.deadlines import KubeletDeadlines
from conformance.suites.dra.kubelet.registration import DUTIES, SOCKET, VERSIONS, Handshake, Plugin
from conformance.suites.dra.kubelet.versions import CLUSTERS, KUBERNETES, Wire
from conformance.suites.dra.needs import KUBECONFIG
from conformance.suites.dra.node.folders import KUBELET_DIR
from conformance.suites.dra.node.site import Site
from conformance.suites.dra.plan import plan_for
from conformance.suites.dra.program import Driver, LaunchedDriver, RunningDriver
from conformance.suites.dra.runtime.nri.objects import Changes
from conformance.suites.dra.runtime.workloads import Workloads
from conformance.suites.dra.scheduler.inventory import Inventory
from conformance.suites.dra.scheduler.slices import Slice
from conformance.suites.dra.state.ledger import Ledger
from conformance.suites.dra.state.publishing import SAME_AGAIN, Order
from conformance.suites.dra.state.rest import AT_REST, Rest
from conformance.suites.dra.target import DraTable
from conformance.target.placeholders import Placeholders
from conformance.target.target import Target
from conformance.world.clusters import TestbedPlan
from conformance.world.implementation import Implementation
from conformance.world.world import World
from fakecloud.cluster.api import ApiError, reference

_NRI_SECONDS = 3


@dataclass
class FirstClaim:
    """What came of one plain claim on one wire version. Each Blocked is for the rules that build on that step."""

    served: bool = True
    prepare: Blocked | None = None
    unprepare: Blocked | None = None
    release: Blocked | None = None
    unprepare_hangs: bool = False
    ids: bool = False
    """Whether the reply had CDI IDs."""
    devices: bool = False
    """Whether the reply had devices."""
    removes_specs: bool = False
    """Whether a CDI ID stopped resolving at unprepare."""
    refuses: bool = False
    """Whether a held device was refused to another claim. That is tried only if nothing else showed a release."""
    with_nri: bool = False
    """Whether the driver was known to have an NRI plugin as it was tried."""
    gifts: Changes = field(default_factory=dict)
    """What its pod got through NRI."""
    forgets_pods: bool = False
    """Whether its pod would no longer get that after unprepare. That is tried only if no spec was removed."""
    changes_plain_pods: bool = False
    """Whether a pod with no claim got something through NRI."""
    writes: bool = False
    """Whether the prepare wrote a file on the node."""


class DraWorld(World):
    implementation: Implementation[Driver]
    table: DraTable
    cluster: Cluster
    limits: KubeletDeadlines
    cdi_folders: list[Path]
    first_claims: dict[Wire, FirstClaim]
    handshake: Handshake
    manifest_hint = "Fix the manifest, or check dra.api: it chooses the release of Kubernetes."
    workloads: Workloads
    ledger: Ledger
    order: Order
    sighted: set[str]
    """The rules that a watch has failed. Each is then left alone, since a breach takes time to confirm."""
    stirred = 0.0
    """When the driver was last called or registered."""
    uses_nri: bool | None = None
    most_slots: float = math.inf
    every_check_touches = False

    @classmethod
    def plan(cls, target: Target) -> TestbedPlan:
        return plan_for(target)

    def install(self) -> Driver:
        table = self.table = self.target.table(DraTable)
        self.limits = KubeletDeadlines.of(self.target.timeouts, table)
        self.first_claims = {}
        self.ledger = Ledger()
        self.order = Order()
        self.sighted = set()
        self._registered = 0
        self._inventory: Inventory | None = None
        self._before_restart: set[tuple[str, str]] = set()
        """The devices that an earlier process published on this node. Pods of the check at hand may hold some."""
        self._due: set[tuple[str, str]] = set()
        """Those devices, once that check has ended. The next check waits for them, or it would have fewer to try."""
        self._prepare_cluster()
        (folder := self.testbed.scratch / "driver").mkdir()
        (log := folder / "driver.log").touch()
        driver: Driver
        if table.socket is not None:
            placeholders = Placeholders(self.target.folder)
            self.cdi_folders = [placeholders.path(each) for each in table.cdi_dirs]
            driver = RunningDriver(placeholders.path(table.socket), log)
        else:
            site = Site(self.target, self.testbed, self.cluster, folder)
            self.notices += site.launcher.notices
            self.cdi_folders = site.cdi_folders
            driver = LaunchedDriver(site, lambda: self.table, self._provision)
            self.testbed.on_close(driver.stop)
        self.workloads = Workloads(
            driver,
            self.cdi_folders,
            lambda text: self.check.trace.add("runtime", text),
            lambda: self.limits.call.seconds,
        )
        self.testbed.on_close(self.workloads.close)
        return driver

    def identify(self) -> None:
        self.subject = replace(self.subject, contract=f"kubelet v{self.cluster.release.series}")
        self._register_once()

    def await_ready(self, case: Case) -> None:
        self._register_once()
        self._due |= self._before_restart
        self._before_restart = set()
        if audit := self.testbed.audit:
            rest = Rest(audit)
            self.check.watch(AT_REST, lambda: rest.require_if_long(self.stirred, self.target.timeouts.scale))
        if self.uses_nri:  # A claim that was tried before the plugin connected shows nothing of it.
            self.first_claims = {wire: each for wire, each in self.first_claims.items() if each.with_nri}
        handshake = self.handshake
        if self.has_plugin and (case.rule not in DUTIES or DUTIES.index(case.rule) > DUTIES.index(handshake.duty)):
            with given("a registered driver", rule=handshake.duty):
                handshake.require(handshake.duty)

    @property
    def plugin(self) -> Plugin:
        return self.handshake.plugin

    @property
    def has_plugin(self) -> bool:
        """A driver has no plugin if it opens no socket, and every slice says that none is needed."""
        silent = self.handshake.breach and self.handshake.duty == SOCKET
        found = [Slice(each) for each in self.cluster.slices()] if silent else []
        return not (found and all(each.needs_no_plugin for each in found))

    def await_nri(self) -> bool:
        """Returns whether the driver has an NRI plugin, once that is connected. Many connect a second late.

        Only the first start tells whether to wait, and the last release need not be like this one.
        """
        driver = self.implementation.program
        if not isinstance(driver, LaunchedDriver):
            return False
        if self.uses_nri is None or driver.is_previous:
            patience = _NRI_SECONDS * self.target.timeouts.scale if driver.may_use_nri() else 0
            for _ in attempts(Deadline("", patience, longest_pause=0.05)):
                if self.workloads.was_dialled:
                    break
        if driver.is_previous:
            expected = self.workloads.was_dialled
        elif self.uses_nri is None:
            expected = self.uses_nri = self.workloads.was_dialled
        else:
            expected = self.uses_nri = self.uses_nri or bool(self.workloads.plugins)
        if expected:
            eventually(replace(self.deadlines.converge, longest_pause=0.05), self.workloads.require_plugin)
        return expected

    def published(self) -> list[Slice]:
        with given("slices under the driver's name", rule="dra.register.name"):
            found = self.inventory.published()
        if self.ledger.is_judged and (breach := self.order.note(self.implementation.program.starts, found)):
            self.check.saw(SAME_AGAIN, breach)
        return found

    @property
    def inventory(self) -> Inventory:
        self.require(KUBECONFIG)
        if self._inventory is None:
            driver = self.implementation.program
            self._inventory = Inventory(self.cluster, driver, self.plugin, self.deadlines.converge, self.register)
        self._inventory.known |= self._due
        self._due = set()
        return self._inventory

    def register(self) -> Handshake:
        """Registers the driver, as a kubelet does when it starts or sees a new socket."""
        driver = self.implementation.program
        return Handshake(driver, self.cluster.release, self.deadlines, self.limits, self.table.name)

    def tell(self, handshake: Handshake) -> None:
        """The first registration is over before any check begins, so its lines all come at the start."""
        for at, line in handshake.story:
            self.check.trace.add("kubelet", line, at=max(at, self.check.trace.began))

    def adopt(self, handshake: Handshake) -> None:
        """Take this as the registration of the process that runs now."""
        self.handshake = handshake
        self._registered = self.implementation.program.starts
        self._before_restart |= self._inventory.known if self._inventory else set()
        self._inventory = None
        self.stirred = time.monotonic()

    def renew(self) -> None:
        """Start again on an empty node."""
        self.implementation.program.start()
        self._register_once()
        with given("a registered driver", rule=self.handshake.duty):
            self.handshake.require(self.handshake.duty)

    @contextmanager
    def off_the_record(self) -> Iterator[None]:
        """Keeps calls that are no part of the check's story out of its trace."""
        story, self.check.trace = self.check.trace, Trace()
        try:
            yield
        finally:
            self.check.trace = story

    def run_hook(self, key: str, command: list[str] | None, **env: str) -> None:
        """Runs one of the table's commands, if it is given, on this machine and with the driver's variables."""
        if command:
            self.implementation.program.ours().site.run_hook(key, command, self.deadlines.ready, **env)

    def _register_once(self) -> None:
        if self._registered == self.implementation.program.starts:
            return
        try:
            self.adopt(self.register())
        except Crash as crash:
            hint = "It gets a clean environment: give what it needs in dra.env, dra.setup or dra.manifests. "
            hint += "If it expects its folder in {plugins_dir} to exist, set dra.name. "
            hint += "One that is written for Kubernetes before 1.34 may need dra.api."
            message = f"{crash.message} before it had registered"
            raise SetupError(message, detail=crash.detail or "(it printed nothing)", hint=hint) from crash
        self._rule_out_the_machines_folder()
        entries = self.handshake.entries
        pinned = self.table.api or self.target.cluster.version or self.testbed.shared
        alpha = versions.has_version_number(entries) or Wire.V1ALPHA4 in versions.listed(entries)
        if self.handshake.duty == VERSIONS and alpha and not pinned:
            raise SetupError(
                f"the driver lists {list(entries)}, so it speaks an alpha API, and nothing on the wire says which",
                hint='Set dra.api to "v1alpha4", "v1alpha3" or "v1alpha2": the k8s.io/kubelet/pkg/apis/dra package '
                "that it imports. That starts the right Kubernetes.",
            )

    def _rule_out_the_machines_folder(self) -> None:
        driver = self.implementation.program
        silent = self.handshake.breach and self.handshake.duty == SOCKET
        if silent and isinstance(driver, LaunchedDriver) and not driver.launcher.private and KUBELET_DIR.exists():
            raise SetupError(
                f"the driver opened no socket in our folder, and may be using this machine's {KUBELET_DIR}",
                detail=driver.tail(),
                hint="Pass it {registry_dir} and {plugins_dir}, or let it have dra.private_mounts.",
            )

    def _prepare_cluster(self) -> None:
        release = Release.find(self.subject.kubernetes) or Release(0, 0)
        if (api := self.table.api) and release not in CLUSTERS[api]:
            raise SetupError(
                f"dra.api is {api}, which Kubernetes {release.series} does not speak",
                hint=f"Use Kubernetes {KUBERNETES[api]}. It is what we start, unless [cluster], KUBEBUILDER_ASSETS or "
                "dra.kubeconfig says otherwise.",
            )
        self.cluster = Cluster(self.testbed.cluster.api, release)
        manifests = self.target.manifests("dra.manifests")
        if self.testbed.shared and self.table.already_running:
            self.cluster.find_node(self.table.node)
        else:
            node = self.table.node or DEFAULT_NODE
            if self.testbed.shared:
                self.testbed.require_node_changes()
                self.cluster.require_no_rival(self.table.name)
                self.manifests.require_absent([reference("v1", "Node", node), *manifests])
                self.testbed.on_close(self._remove_slices)
            self.cluster.add_node(self.testbed.node(node))
        self.cluster.add_namespace()
        manifests = list(map(self.cluster.placed, manifests))
        self.cluster.keep(self.manifests.apply(manifests, "dra.manifests", strict=False))

    def _remove_slices(self) -> None:
        """Cleans a shared cluster once the driver has ended. A slice that is tied to no Node of ours is only named."""
        with suppress(ApiError):  # The cluster may have gone first.
            self.cluster.forget_driver()
            name = self.table.name or (self.plugin.name if self._registered and not self.handshake.breach else "")
            for each in self.cluster.slices():
                if each["spec"]["driver"] == name and not self.cluster.api.owns(each):
                    self.testbed.left.append(f"ResourceSlice {each['metadata']['name']}: published by the driver")

    def _provision(self) -> None:
        self._inventory = None
        self._before_restart = set()
        self._due = set()
        self.cluster.forget_driver()
        self.implementation.program.ours().site.provision(self.deadlines.ready)
        self.workloads.boot()
        self.ledger = Ledger(is_judged=True, foreign={path for each in self.cdi_folders for path in each.glob("*")})
