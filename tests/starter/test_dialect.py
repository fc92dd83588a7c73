"""The dialect that --cloud-control writes."""

import re
import uuid
from contextlib import ExitStack, closing

import httpx2
import pytest

from fakecloud.clouds.backend import cloud_named
from fakecloud.gateway.server import Gateway
from tests.starter.modules import BY_SUITE, CCM, EC2, KARPENTER, go

PATH = "test/conformance/cloud.py"


@pytest.fixture
def serve(root):
    def serve(name=PATH):
        gateway = stack.enter_context(closing(Gateway()))
        cloud = cloud_named(name, root)(gateway, root / "state")
        cloud.wait_ready(1)
        return cloud, stack.enter_context(httpx2.Client(base_url=gateway.url, trust_env=False, verify=False))

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def with_its_examples(init, root, serve):
    def start(suite):
        init(suite, BY_SUITE[suite], cloud_control=True)
        (root / "on.py").write_text(re.sub(r"(?m)^    # (?=@call|def | )", "    ", (root / PATH).read_text()))
        return serve("on.py")

    return start


@pytest.mark.parametrize("suite", ["karpenter", "ccm", "volumes"])
def test_it_loads_and_refuses_every_call_by_name(init, serve, suite):
    started = init(suite, BY_SUITE[suite], cloud_control=True)

    cloud, api = serve(started["cloud"]["tier"])

    refusal = api.get("/v1/servers")
    assert (refusal.status_code, "GET /v1/servers" in refusal.text) == (501, True)
    assert cloud.control("Instances") == []


def test_its_examples_launch_and_delete_a_machine(with_its_examples):
    cloud, api = with_its_examples("karpenter")

    made = api.post("/v1/servers", json={"type": "small", "zone": "north-1", "name": "a"}).json()
    cloud.control("HoldTermination", True)
    api.delete(f"/v1/servers/{made['id']}")

    assert [each["providerID"] for each in cloud.control("Instances")] == [f"mycloud://{made['id']}"]
    assert [each["status"] for each in api.get("/v1/servers").json()["servers"]] == ["terminating"]


def test_its_examples_make_and_delete_a_disk(with_its_examples):
    cloud, api = with_its_examples("volumes")

    made = api.post("/v1/disks", json={"zone": "north-1"}).json()

    assert cloud.control("Disks") == [{"id": made["id"], "zones": ["north-1"]}]
    assert (api.delete(f"/v1/disks/{made['id']}").status_code, cloud.control("Disks")) == (204, [])


def test_it_sets_the_variables_that_the_code_reads_and_spells_its_ids(init, serve):
    body = 'var a, b = os.Getenv("NIMBUS_REGION"), os.Getenv("NIMBUS_ZONE")\nconst api, id = "https://", "nimbus://%d"'
    body += '\nvar cluster = mustGetEnv("NIMBUS_CLUSTER_ID")'
    init("ccm", CCM | {"nimbus/place.go": go("nimbus", body=body)}, cloud_control=True)

    cloud, api = serve()

    machine = cloud.control("Launch", {})
    assert machine["providerID"].startswith("nimbus://")
    assert cloud.environment() == {
        "NIMBUS_ENDPOINT": str(api.base_url),
        "NIMBUS_TOKEN": "not-a-real-secret",
        "NIMBUS_REGION": machine["region"],
        "NIMBUS_CLUSTER_ID": cloud.cluster_name,
        "NIMBUS_ZONE": machine["zone"],
    }


def test_a_cluster_id_is_a_uuid_if_the_code_checks_for_one(init, serve):
    body = 'var a, b = mustGetEnv("NIMBUS_CLUSTER_ID"), errors.New("not a valid UUID")'
    init("ccm", CCM | {"nimbus/id.go": go("nimbus", body=body)}, cloud_control=True)

    assert uuid.UUID(serve()[0].environment()["NIMBUS_CLUSTER_ID"]).version == 4


def test_it_takes_the_place_of_a_built_in_cloud_and_leads_its_sdk(init, serve):
    started = init("ccm", CCM | {"nimbus/sdk.go": go("nimbus", EC2)}, cloud_control=True)

    cloud, api = serve(started["cloud"]["tier"])

    assert cloud.environment()["AWS_ENDPOINT_URL"] == str(api.base_url)


def test_the_command_that_init_advises_works_beside_the_target_that_it_wrote(init, root):
    first = init("karpenter", KARPENTER)
    (root / "test/conformance/node-class.yaml").write_text("edited")

    second = init("karpenter", {}, cloud_control=True)

    assert "`provider-conformance init karpenter --cloud-control`" in " ".join(first.output.split())
    assert second["cloud"] == {"tier": PATH}
    assert (root / "test/conformance/node-class.yaml").read_text() == "edited"
    assert cloud_named(PATH, root).zones
