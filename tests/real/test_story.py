"""From a launch to a container with a device, on real parts. Only the cloud and the container runtime are ours."""

from contextlib import ExitStack, closing

import pytest
import yaml

from conformance.core.release import Release
from conformance.program.build import go as run_go
from conformance.program.program import clean_environment
from conformance.report.model import Options
from conformance.runner.plan import Plan, Request
from conformance.runner.worker.worker import Worker
from conformance.suites import catalogue
from conformance.suites.dra.kubelet.client import PREPARE, UNPREPARE, Client
from conformance.suites.dra.kubelet.deadlines import KubeletDeadlines
from conformance.suites.dra.kubelet.registration import Handshake
from conformance.suites.dra.program import RunningDriver
from conformance.suites.dra.scheduler.claims import Claim
from conformance.suites.dra.target import DraTable
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.node.model import Node, Taint
from conformance.world.owner import Artifacts
from fakecloud.cluster.api import reference
from fakecloud.cluster.binaries.components import CONTROLLER_MANAGER, KUBELET, SCHEDULER
from fakecloud.cluster.controllers import start_controller_manager, start_scheduler
from fakecloud.host.jail import Jail
from fakecloud.host.process import Process
from fakecloud.host.scratch import Scratch
from fakecloud.kubelet.jailed import JailedKubelet
from fakecloud.kubelet.machine import KUBELET_DIR, Machine
from fakecloud.kubelet.node import CLOUD_LABELS
from fakecloud.kubelet.settings import Settings
from tests.real.spy import Spy
from tests.support.command import ROOT, wait_for

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("go", "kubelet_jail")]

EXAMPLES = ROOT / "examples"
DRIVER = "gpu.example.com"
RESOURCE = "resource.k8s.io/v1"


class Story:
    """One method a chapter. The parts stay up until `stack` is closed."""

    def __init__(self, stack, out, binaries):
        self._stack, self._scratch = stack, stack.enter_context(Scratch.for_sockets())
        plan = Plan.of(Request(EXAMPLES / "karpenter-aws" / "conformance.toml", out, Options()))
        command = catalogue.suites()["karpenter"].prepare(plan.target, self._folder("build"), print)
        worker = stack.enter_context(
            closing(Worker(plan, {"karpenter": Artifacts(binaries, command)}, self._scratch, ""))
        )
        self.world = worker.begin(plan.cases["karpenter.node.provider-id-matches"])
        self.testbed, self.api = self.world.testbed, self.world.testbed.cluster.api

    def launch(self):
        core = Core(self.world)
        self.claim = core.launch()
        self.instance = core.instance_of(self.claim)

    def boot(self):
        """With what the provider put in the user data, and what the machine's image would add."""
        name, wanted = self.instance.node_name, self.testbed.cloud_side.backend.control("Registration", self.claim.id)
        address = next(each.address for each in self.instance.addresses if each.type == "InternalIP")
        flags = [
            "--node-labels=" + ",".join(f"{key}={value}" for key, value in wanted["metadata"]["labels"].items()),
            "--register-with-taints=" + ",".join(str(Taint.of(each)) for each in wanted["spec"]["taints"]),
            *(f"--provider-id={wanted['spec']['providerID']}", "--cloud-provider=external", f"--node-ip={address}"),
        ]
        version = self.api.request("GET", "/api/v1/nodes")["metadata"]["resourceVersion"]
        binary, machine = self.testbed.component(KUBELET), Machine(name, [address])
        self.kubelet = JailedKubelet(binary, self.testbed.cluster, self._scratch / "k", machine, Settings(flags))
        self.testbed.adopt(self.kubelet.runtime)
        self._run("kubelet", self.kubelet.command)
        self.until(lambda: self.api.get(reference("v1", "Node", name)))
        return Node(self.api.first_change(reference("v1", "Node", name), version))

    def start_ccm(self):
        binary = self._build("ccm-aws", "k8s.io/cloud-provider-aws/cmd/aws-cloud-controller-manager")
        flags = ["--cloud-provider=aws", f"--cloud-config={EXAMPLES / 'ccm-aws' / 'cloud.conf'}"]
        flags += ["--leader-elect=false", "--secure-port=0", "--configure-cloud-routes=false"]
        self._run("ccm", [binary, *flags, f"--kubeconfig={self.testbed.cluster.kubeconfig}"])

    def start_control_plane(self):
        where = self.testbed.cluster.kubeconfig, self._folder("control")
        controllers = ["node-lifecycle-controller"]
        self.testbed.adopt(start_controller_manager(self.testbed.component(CONTROLLER_MANAGER), *where, controllers))
        self.testbed.adopt(start_scheduler(self.testbed.component(SCHEDULER), *where))

    def start_driver(self):
        """It has a kubelet folder of its own, whose sockets the spy repeats in the real one."""
        binary = self._build("dra-example-driver", "sigs.k8s.io/dra-example-driver/cmd/dra-example-kubeletplugin")
        own, self.cdi = self._folder("d"), self._folder("cdi")
        for folder in ("plugins_registry", f"plugins/{DRIVER}"):
            (own / folder).mkdir(parents=True)
        command = Jail(self._folder("driver"), {KUBELET_DIR: own}).wrap([binary])
        self._run("driver", command, NODE_NAME=self.instance.node_name, CDI_ROOT=str(self.cdi))
        self.until(lambda: self.api.list(reference(RESOURCE, "ResourceSlice")) and any(own.glob("plugins_registry/*")))
        self.spy = self._stack.enter_context(closing(Spy(own, self.kubelet.root)))

    def create_pod(self):
        selector = {"cel": {"expression": f'device.driver == "{DRIVER}"'}}
        self.api.create(reference(RESOURCE, "DeviceClass", "gpu") | {"spec": {"selectors": [selector]}})
        request = {"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": 2}}
        claim = self.api.create(
            reference(RESOURCE, "ResourceClaim", "gpus") | {"spec": {"devices": {"requests": [request]}}}
        )
        spec = {
            "nodeSelector": {"topology.kubernetes.io/region": self.instance.region},
            "resourceClaims": [{"name": "gpus", "resourceClaimName": "gpus"}],
            "containers": [
                {"name": "trainer", "image": "none:1", "resources": {"claims": [{"name": "gpus"}]}},
                {"name": "bystander", "image": "none:1"},
            ],
        }
        return self.api.create(reference("v1", "Pod", "job") | {"spec": spec}), claim

    def stand_in(self):
        """The DRA suite's own registration and client, through the same spy."""
        [socket] = self.kubelet.root.glob("plugins_registry/*")
        limits = KubeletDeadlines.of(self.world.target.timeouts, DraTable(socket=str(socket)))
        release = Release.find(self.testbed.cluster.version)
        plugin = Handshake(
            RunningDriver(socket, self._scratch / "log"), release, self.world.deadlines, limits, ""
        ).plugin
        return Client(plugin.chosen, plugin.endpoint, self.instance.node_name, limits.call)

    def node(self):
        return Node(self.api.get(reference("v1", "Node", self.instance.node_name)))

    def until(self, probe):
        return wait_for(lambda: self.testbed.require_alive() or probe(), 90)

    def _folder(self, name):
        (self._scratch / name).mkdir(exist_ok=True)
        return self._scratch / name

    def _build(self, example, package):
        run_go(EXAMPLES / example, "build", "-o", str(binary := self._scratch / "build" / example), package)
        return str(binary)

    def _run(self, name, command, **env):
        env = clean_environment(command[0], self._folder(name)) | self.testbed.environment() | env
        self.testbed.adopt(Process(name, command, env=env, log=self._folder(name) / f"{name}.log"))


def test_from_a_launch_to_a_device_in_a_container(tmp_path, binaries):
    with ExitStack() as stack:
        story = Story(stack, tmp_path, binaries)

        # The AWS provider for Karpenter creates an instance, and the kubelet registers it.
        story.launch()
        created = story.boot()
        assert created.provider_id == story.claim.id
        assert created.uninitialized
        assert "topology.kubernetes.io/region" not in created.labels

        # Karpenter's core would remove its own taint. Nothing can be scheduled yet.
        story.start_control_plane()
        story.start_driver()
        kept = [vars(each) for each in story.node().taints if each.key != "karpenter.sh/unregistered"]
        story.api.patch(created.manifest, {"spec": {"taints": kept}})
        pod, claim = story.create_pod()
        [verdict] = story.until(lambda: story.api.get(pod)["status"].get("conditions"))
        assert (verdict["type"], verdict["reason"]) == ("PodScheduled", "Unschedulable")

        # The AWS CCM labels it, and the scheduler places the pod and allocates its claim.
        story.start_ccm()
        story.until(lambda: story.api.get(pod)["status"]["phase"] == "Running")
        node, instance = story.node(), story.instance
        assert [node.labels[key] for key in CLOUD_LABELS] == [instance.type, instance.zone, instance.region]
        assert not node.uninitialized
        assert story.api.get(pod)["spec"]["nodeName"] == node.name
        allocated = {each["device"] for each in story.api.get(claim)["status"]["allocation"]["devices"]["results"]}
        assert len(allocated) == 2

        # The example driver's CDI IDs reach the runtime, for the container that asked.
        configs = [call["config"] for call in story.kubelet.runtime_calls() if call["method"] == "CreateContainer"]
        given = {
            each["metadata"]["name"]: {device["value"] for device in each.get("cdi_devices", [])} for each in configs
        }
        specs = [yaml.safe_load(path.read_text()) for path in story.cdi.iterdir()]
        defined = {f"{spec['kind']}={device['name']}" for spec in specs for device in spec["devices"]}
        assert given == {"trainer": defined, "bystander": set()}
        assert all(any(each.endswith(device) for each in defined) for device in allocated)

        # Our stand-in for the kubelet makes the same calls, byte for byte, and takes the same IDs from the reply.
        real = story.spy.take()
        client, ours = story.stand_in(), Claim(*(claim["metadata"][key] for key in ("namespace", "name", "uid")))
        assert client.call(PREPARE, [ours])[ours].cdi_ids == given["trainer"]
        imitated = story.spy.take()
        story.api.delete(pod)
        story.until(lambda: not story.api.get(pod))
        real += story.spy.take()
        assert not client.call(UNPREPARE, [ours]).complaint
        assert imitated + story.spy.take() == real
        methods = ["GetInfo", "NotifyRegistrationStatus", "NodePrepareResources", "NodeUnprepareResources"]
        assert [path.rpartition("/")[2] for path, _ in real] == methods
