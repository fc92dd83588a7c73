"""The kubelets and the CCM that we play, on a real API server."""

import itertools
from contextlib import closing

import pytest

from fakecloud.cluster.api import Kube, reference
from fakecloud.errors import FakeCloudError
from fakecloud.nodes import fleet
from fakecloud.nodes.kubelet import is_ready
from fakecloud.standalone import FakeCloud
from tests.support.command import wait_for

pytestmark = pytest.mark.xdist_group("fleet")

SERIALS = itertools.count()
ASSUMED = {"key": "example.com/assumed", "effect": "NoExecute"}
NOT_READY = "node.kubernetes.io/not-ready"
"""The API server adds this taint, and only a controller manager takes it off."""


class Cloud:
    """One machine, and what its user data says."""

    def __init__(self):
        self.name = f"machine-{next(SERIALS)}"
        self.id = f"acme://{self.name}"
        self.node = reference("v1", "Node", self.name)
        facts = {"type": "small", "zone": "a", "architecture": "arm64", "capacity": {"cpu": "2", "memory": "4Gi"}}
        self.instances = [{"providerID": self.id, "nodeName": self.name.upper(), "state": "running", **facts}]
        self.said = None

    def control(self, operation, *_):
        return self.instances if operation == "Instances" else self.said


@pytest.fixture(scope="module")
def fake(binaries):
    with FakeCloud(tier="hetzner") as started:
        yield started


@pytest.fixture
def api(fake):
    with closing(Kube(fake.kubeconfig)) as client:
        yield client


@pytest.fixture
def cloud():
    return Cloud()


@pytest.fixture
def boot(fake, cloud, monkeypatch, request):
    monkeypatch.setattr(fleet, "BOOT_SECONDS", 0.1)

    def start(**options):
        started = fleet.Fleet(fake.kubeconfig, cloud.control, ["Registration"], assumed_taints=[ASSUMED], **options)
        request.addfinalizer(started.close)
        return started

    return start


def joined(api, cloud):
    def look():
        node = api.get(cloud.node)
        return node and is_ready(node) and node["spec"].get("providerID") and node

    return wait_for(look)


def taints(node):
    return [each["key"] for each in node["spec"].get("taints", []) if each["key"] != NOT_READY]


def pod_on(api, cloud):
    spec = {"nodeName": cloud.name, "containers": [{"name": "app", "image": "app"}]}
    return api.create(reference("v1", "Pod", cloud.name) | {"spec": spec})


def test_a_node_has_what_its_user_data_and_its_cloud_say(api, cloud, boot):
    cloud.said = {
        "metadata": {"labels": {"example.com/team": "a", "kubernetes.io/arch": "amd64"}},
        "spec": {"providerID": "acme://as-the-kubelet-spells-it", "taints": [{"key": "own", "effect": "NoSchedule"}]},
        "status": {"capacity": {"pods": "8"}, "allocatable": {"cpu": "1500m"}},
    }
    boot()

    node = joined(api, cloud)

    assert node["spec"]["providerID"] == "acme://as-the-kubelet-spells-it"
    wait_for(lambda: taints(api.get(cloud.node)) == ["own"])
    labels = api.get(cloud.node)["metadata"]["labels"]
    keys = ("example.com/team", "kubernetes.io/arch", "node.kubernetes.io/instance-type", "topology.kubernetes.io/zone")
    assert [labels[key] for key in keys] == ["a", "arm64", "small", "a"]
    assert [node["status"]["allocatable"][name] for name in ("cpu", "memory", "pods")] == ["1500m", "4Gi", "8"]
    lease = reference("coordination.k8s.io/v1", "Lease", cloud.name)
    lease["metadata"]["namespace"] = "kube-node-lease"
    assert api.get(lease)["spec"]["holderIdentity"] == cloud.name


def test_where_the_user_data_cannot_be_read_the_ccm_gives_the_id(api, cloud, boot):
    boot()

    node = joined(api, cloud)

    assert (node["spec"]["providerID"], taints(node)) == (cloud.id, [ASSUMED["key"]])


@pytest.mark.parametrize(
    ("labels", "why"),
    [({"node-role.kubernetes.io/worker": ""}, "--node-labels may not have"), ({"team": "a b"}, "API server refused")],
)
def test_a_machine_with_a_bad_label_never_joins(labels, why, api, cloud, boot):
    cloud.said = {"metadata": {"labels": labels}}
    told = []

    boot(say=told.append)

    assert why in wait_for(lambda: told)[0]
    assert api.get(cloud.node) is None


def test_a_node_that_someone_else_made_gets_the_default_labels_and_the_size_but_no_taint(api, cloud, boot):
    cloud.node = api.create(reference("v1", "Node", f"own-{cloud.name}") | {"spec": {"providerID": cloud.id}})
    boot()

    node = joined(api, cloud)

    assert (taints(node), node["status"]["allocatable"]["memory"]) == ([], "4Gi")
    defaults = {"hostname": f"own-{cloud.name}", "os": "linux", "arch": "arm64"}
    assert node["metadata"]["labels"] == {f"kubernetes.io/{key}": value for key, value in defaults.items()}
    assert api.get(reference("v1", "Node", cloud.name)) is None


def test_a_pod_runs_and_goes_when_it_is_deleted(api, cloud, boot):
    boot()
    pod = pod_on(api, cloud)

    wait_for(lambda: is_ready(api.get(pod)))
    assert api.get(pod)["status"]["phase"] == "Running"
    api.delete(pod)
    wait_for(lambda: api.get(pod) is None, 10)  # Its grace period is 30 s.


def test_a_stopped_machine_keeps_its_node_and_a_dead_one_loses_it(api, cloud, boot):
    boot()
    joined(api, cloud)
    pod = pod_on(api, cloud)

    cloud.instances = [cloud.instances[0] | {"state": "stopped"}]
    wait_for(lambda: not is_ready(api.get(cloud.node)))
    cloud.instances = [cloud.instances[0] | {"state": "running"}]
    joined(api, cloud)
    cloud.instances = []

    wait_for(lambda: api.get(cloud.node) is None and api.get(pod) is None)


def test_a_control_that_keeps_failing_is_an_error(cloud, boot):
    cloud.instances = [{}]
    started = boot()

    with pytest.raises(FakeCloudError, match="kubelets have stopped"):
        wait_for(started.require_alive)


def test_with_nodes_a_deployment_runs_on_a_machine_of_the_cloud(binaries):
    labels = {"app": "a"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": "app"}]}}
    spec = {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}
    with FakeCloud(tier="hetzner") as fake, closing(Kube(fake.kubeconfig)) as api:
        fake.start_nodes()
        deployment = api.create(reference("apps/v1", "Deployment", "a") | {"spec": spec})

        machine = fake.control("Launch", {})

        wait_for(lambda: api.get(deployment)["status"].get("availableReplicas") == 2)
        assert {pod["spec"]["nodeName"] for pod in api.list(reference("v1", "Pod"))} == {machine["nodeName"]}
