"""Cloud control for Cluster API, whose instances are Machines in the cluster. It also plays their controllers.

As in Cluster API 1.10, a MachineDeployment gets as many Machines as it has replicas, and a Machine gets its provider ID
some time after it is made. There are no MachineSets, infrastructure objects or Nodes.
"""

import json
import os
import secrets
import threading
import time
from pathlib import Path

from conformance.bridge.server import BridgeServer
from fakecloud.cluster.api import Kube, Object, name_of, reference

API = "cluster.x-k8s.io/v1beta1"
CLUSTER = "cluster.x-k8s.io/cluster-name"
DEPLOYMENT = "cluster.x-k8s.io/deployment-name"
DELETE_FIRST = "cluster.x-k8s.io/delete-machine"
FINALIZER = "machine.cluster.x-k8s.io"
CAPACITY = "capacity.cluster-autoscaler.kubernetes.io"
NODE_LABELS = f"{CAPACITY}/labels"
FACTS = {
    "type": "node.kubernetes.io/instance-type",
    "zone": "topology.kubernetes.io/zone",
    "capacityType": "karpenter.sh/capacity-type",
}
PASS_SECONDS = 0.25
SCALE_SECONDS = 0.5
"""A change of replicas takes this long to reach the Machines. In Cluster API it passes through two controllers."""
BOOT_SECONDS = 1.0

kube = Kube(Path(os.environ["KUBECONFIG"]))


def every(kind: str) -> list[Object]:
    """The control starts before the CRDs are installed."""
    return kube.list(reference(API, kind)) if kube.serves(reference(API, kind)) else []


def machines_of(deployment: Object, machines: list[Object]) -> list[Object]:
    return [each for each in machines if each["metadata"]["labels"][DEPLOYMENT] == name_of(deployment)]


def facts_of(deployment: Object) -> dict[str, str]:
    labels = dict(pair.split("=") for pair in deployment["metadata"]["annotations"][NODE_LABELS].split(","))
    return {fact: labels[key] for fact, key in FACTS.items()}


def id_of(machine: Object) -> str:
    return f"example://{name_of(machine)}"


def is_deleting(machine: Object) -> bool:
    return "deletionTimestamp" in machine["metadata"]


def has_failed(machine: Object) -> bool:
    return "failureReason" in machine.get("status", {})


def deletion_order(machine: Object) -> tuple[bool, bool, str]:
    """This is the default delete policy, for Machines that are equally healthy."""
    return not is_deleting(machine), DELETE_FIRST not in machine["metadata"].get("annotations", {}), name_of(machine)


def release(machine: Object) -> None:
    kube.patch(machine, {"metadata": {"finalizers": None}})


class Controllers:
    """Hold `lock` to call any method but `run`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.sold_out: list[dict[str, str]] = []
        self.holds_termination = False
        self._off_scale_since: dict[str, float] = {}
        self._made_at: dict[str, float] = {}

    def run(self) -> None:
        while True:
            with self.lock:
                deployments, machines = every("MachineDeployment"), every("Machine")
                for deployment in deployments:
                    self._reconcile(deployment, machines_of(deployment, machines))
            time.sleep(PASS_SECONDS)

    def scale(self, deployment: Object) -> None:
        """A Machine that is being deleted still counts, and is the first to be chosen again."""
        self._off_scale_since.pop(name_of(deployment), None)
        machines = sorted(machines_of(deployment, every("Machine")), key=deletion_order)
        surplus = len(machines) - deployment["spec"]["replicas"]
        for machine in machines[: max(surplus, 0)]:
            kube.delete(machine)
        for _ in range(-surplus):
            self.add_machine(deployment, deployment["spec"]["template"]["metadata"]["labels"])

    def add_machine(self, deployment: Object, labels: dict[str, str]) -> Object:
        name = f"{name_of(deployment)}-{secrets.token_hex(3)}"
        self._made_at[name] = time.monotonic()
        metadata = {"name": name, "labels": labels | {DEPLOYMENT: name_of(deployment)}, "finalizers": [FINALIZER]}
        spec = deployment["spec"]["template"]["spec"]
        return kube.create(reference(API, "Machine") | {"metadata": metadata, "spec": spec})

    def remove(self, machine: Object) -> None:
        """Lowers the replicas too, or another Machine would take its place."""
        deployment = kube.get(reference(API, "MachineDeployment", machine["metadata"]["labels"][DEPLOYMENT]))
        assert deployment
        self.scale(deployment)  # The provider may have lowered them for this Machine already.
        if (current := kube.get(machine)) and not is_deleting(current):
            kube.patch(deployment, {"spec": {"replicas": deployment["spec"]["replicas"] - 1}})
        kube.delete(machine)
        release(machine)

    def _reconcile(self, deployment: Object, machines: list[Object]) -> None:
        now = time.monotonic()
        if sum(not is_deleting(each) for each in machines) == deployment["spec"]["replicas"]:
            self._off_scale_since.pop(name_of(deployment), None)
        elif now - self._off_scale_since.setdefault(name_of(deployment), now) >= SCALE_SECONDS:
            self.scale(deployment)
        for machine in machines:
            if is_deleting(machine):
                if not self.holds_termination:
                    release(machine)
            elif "providerID" not in machine["spec"] and now - self._made_at[name_of(machine)] >= BOOT_SECONDS:
                self._provision(machine, facts_of(deployment))

    def _provision(self, machine: Object, facts: dict[str, str]) -> None:
        if has_failed(machine):
            return
        if any(all(stock.get(key) in (None, "", value) for key, value in facts.items()) for stock in self.sold_out):
            failure = {"phase": "Failed", "failureReason": "InsufficientResources", "failureMessage": "sold out"}
            kube.patch(machine, {"status": failure}, status=True)
        else:
            kube.patch(machine, {"spec": {"providerID": id_of(machine)}})


class Cloud:
    def __init__(self, controllers: Controllers) -> None:
        self._controllers = controllers

    def instances(self) -> list[Object]:
        machines = [each for each in every("Machine") if not has_failed(each)]
        return [
            _instance(machine, deployment)
            for deployment in every("MachineDeployment")
            for machine in machines_of(deployment, machines)
        ]

    def launch(self, wanted: Object) -> Object:
        """One management cluster serves many clusters, so the twin has a MachineDeployment of another."""
        with self._controllers.lock:
            [like] = [each for each in every("Machine") if id_of(each) == wanted["like"]]
            [model] = [each for each in every("MachineDeployment") if machines_of(each, [like])]
            ours, theirs = model["spec"]["clusterName"], f"neighbour-{secrets.token_hex(3)}"
            twin = json.loads(json.dumps(model).replace(ours, theirs))
            twin["metadata"] = {key: twin["metadata"][key] for key in ("name", "labels", "annotations")}
            twin["spec"]["replicas"] = 1
            machine = self._controllers.add_machine(kube.create(twin), like["metadata"]["labels"] | {CLUSTER: theirs})
            return _instance(kube.patch(machine, {"spec": {"providerID": id_of(machine)}}) or machine, twin)

    def terminate(self, provider_id: str) -> None:
        with self._controllers.lock:
            for machine in every("Machine"):
                if id_of(machine) == provider_id:
                    self._controllers.remove(machine)

    def hold_termination(self, hold: bool) -> None:
        self._controllers.holds_termination = hold

    def set_sold_out(self, stocks: list[dict[str, str]]) -> None:
        """A Machine that has failed never recovers, so restocking clears those away for the next check."""
        with self._controllers.lock:
            self._controllers.sold_out = stocks
            for machine in every("Machine"):
                if has_failed(machine) and not stocks:
                    self._controllers.remove(machine)


def _instance(machine: Object, deployment: Object) -> Object:
    state = "terminating" if is_deleting(machine) else "running" if "providerID" in machine["spec"] else "pending"
    capacity = {name: deployment["metadata"]["annotations"][f"{CAPACITY}/{name}"] for name in ("cpu", "memory")}
    return {"providerID": id_of(machine), "state": state, "capacity": capacity} | facts_of(deployment)


controllers = Controllers()
threading.Thread(target=BridgeServer({"cloud": Cloud(controllers)}).serve_forever, daemon=True).start()
controllers.run()  # An error here ends the program, so that the run blames the control and not the provider.
