"""The Nodes and pods that the checks offer. They are in the cluster too, since extenders look them up there."""

import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from conformance.core.errors import SetupError
from conformance.core.findings import Needs
from conformance.core.waiting import Deadline, attempts
from conformance.suites.extender.inputs import Inputs, as_registered, plain_pod
from conformance.world.testbed import Testbed
from fakecloud.cluster.api import ApiError, Object, name_of, reference

_NOT_READY = "node.kubernetes.io/not-ready"
_OURS = "the suite's own"
_LONGEST_STEM = 40
_CLASS_KNOWN = Deadline("", 10)
_ACCOUNT_MADE = Deadline("", 10)
_MANIFESTS_KNOWN = Deadline("", 2)


class Stage:
    def __init__(self, testbed: Testbed, inputs: Inputs, run: str, create: Callable[[Object, str], Object]) -> None:
        """`run` is unique, and names the namespace. What outlasts a check goes when the cluster is closed."""
        self.run = run
        self.templates = inputs.pods
        self._testbed = testbed
        self._api = testbed.cluster.api
        self._create = create
        self._serials = itertools.count(1)
        self._origins: dict[str, Object] = {}
        self._low_priority = ""
        # Only a taint keeps other people's pods off Nodes that would never run them.
        self._fence = [] if testbed.bare else [{"key": "provider-conformance", "value": run, "effect": "NoSchedule"}]
        create(reference("v1", "Namespace", run), _OURS)
        self._await_service_account()
        nodes = [as_registered(each, testbed.cluster.version) for each in inputs.nodes]
        try:
            testbed.require_node_changes()
        except Needs as needs:
            self.missing = needs.missing
            """The keys that would let the Nodes be real."""
            self.nodes = [each | {"metadata": each["metadata"] | {"uid": str(uuid.uuid4())}} for each in nodes]
        else:
            self.missing = ()
            self.nodes = list(map(self._add_node, nodes))

    def at_home(self, manifest: Object) -> Object:
        """Puts it in the run's namespace, unless it names one. The API server ignores that of a cluster-wide object."""
        namespace = manifest["metadata"].get("namespace") or self.run
        return manifest | {"metadata": manifest["metadata"] | {"namespace": namespace}}

    def require_valid_pods(self) -> None:
        """Runs once, and not in each check. The API server may take a moment to know what a pod refers to."""
        for _ in attempts(_MANIFESTS_KNOWN):
            try:
                for template in self.templates:
                    with self.pod(template):
                        pass
            except SetupError as error:
                refused = error
            else:
                return
        raise refused

    @contextmanager
    def pod(self, template: Object, **spec: Any) -> Iterator[Object]:
        """Makes a copy under a new name. Unless `spec` says otherwise it is pending, and no scheduler will take it."""
        given = template.get("spec") or {}
        name = f"{name_of(template)[:_LONGEST_STEM].rstrip('.-')}-{self.run[-4:]}{next(self._serials)}"
        kept = {key: template["metadata"].get(key) for key in ("namespace", "labels", "annotations")}
        nobody = f"{self.run}-nobody"
        ours: Object = {"schedulerName": nobody, "nodeName": None, "priority": None, "schedulingGates": None}
        if self._fence:
            ours["tolerations"] = [*(given.get("tolerations") or []), *self._fence]
        manifest = reference("v1", "Pod") | {"metadata": kept | {"name": name}, "spec": given | ours | spec}
        pod = self._create(self.at_home(manifest), "extender.pods")
        self._origins[name] = template
        try:
            yield pod
        finally:
            with suppress(ApiError):  # It may be gone already. With a grace period it would wait for a kubelet.
                path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{name}"
                self._api.request("DELETE", path, {"gracePeriodSeconds": 0})

    @contextmanager
    def victims(self) -> Iterator[dict[str, list[Object]]]:
        """Makes two pods on each Node, like those that are offered but at a lower priority."""
        if not self._low_priority:
            lowest = reference("scheduling.k8s.io/v1", "PriorityClass", self.run) | {"value": -1_000_000}
            self._low_priority = name_of(self._create(lowest, _OURS))
            self._await_priority()
        templates = itertools.cycle(self.templates)
        low = {"priorityClassName": self._low_priority, "preemptionPolicy": None}
        with ExitStack() as made:
            yield {
                node: [made.enter_context(self.pod(next(templates), nodeName=node, **low)) for _ in range(2)]
                for node in map(name_of, self.nodes)
            }

    def now(self, pod: Object) -> Object | None:
        return self._api.get(pod)

    def node_of(self, pod: Object) -> str:
        return str((self.now(pod) or pod)["spec"].get("nodeName", ""))

    def template_of(self, pod: Object) -> Object:
        return self._origins[name_of(pod)]

    def uids_on(self, node: str) -> set[str]:
        pods = self._api.request("GET", f"/api/v1/pods?fieldSelector=spec.nodeName={node}")["items"]
        return {pod["metadata"]["uid"] for pod in pods}

    def _await_service_account(self) -> None:
        """Admission refuses pods in a new namespace until it has one. If it never comes, that refusal explains."""
        for _ in attempts(_ACCOUNT_MADE):
            if self._api.get(self.at_home(reference("v1", "ServiceAccount", "default"))):
                return

    def _await_priority(self) -> None:
        """The API server admits pods by a cache of the classes."""
        pod = plain_pod("probe")
        pod["spec"]["priorityClassName"] = self.run
        for _ in attempts(_CLASS_KNOWN):
            with suppress(ApiError):
                self._api.request("POST", f"/api/v1/namespaces/{self.run}/pods?dryRun=All", pod)
                return

    def _add_node(self, manifest: Object) -> Object:
        spec = manifest["spec"] | {"taints": [*(manifest["spec"].get("taints") or []), *self._fence]}
        status = manifest["status"]
        if self._testbed.shared:  # A copy of a real Node must not pass for its machine, which could be deleted with it.
            spec = spec | dict.fromkeys(("providerID", "podCIDR", "podCIDRs"))
            status = status | {"addresses": None}
        node = self._create(manifest | {"spec": spec, "status": status}, "extender.nodes")
        # The API server taints each new Node, for a controller to undo once it is Ready.
        ready = [taint for taint in node["spec"].get("taints", []) if taint["key"] != _NOT_READY]
        return self._api.patch(node, {"spec": {"taints": ready or None}}) or node


def node_sets(nodes: Sequence[Object]) -> list[list[Object]]:
    """Returns all the Nodes, one half, the other half, all in reverse, and each end alone."""
    half = len(nodes) // 2
    return [list(each) for each in (nodes, nodes[:half], nodes[half:], nodes[::-1], nodes[:1], nodes[-1:])]
