"""The cloud control as someone's own tests use it."""

import inspect
import json
import re

import pytest
from botocore.exceptions import ClientError

from fakecloud.clouds.aws.cloud import CONTROLS
from fakecloud.clouds.aws.services.ec2 import EC2
from fakecloud.clouds.aws.services.elb import ELB, ELBv2
from fakecloud.clouds.aws.services.iam import IAM
from fakecloud.clouds.aws.state.account import Account
from fakecloud.clouds.aws.state.balancers import Balancers
from fakecloud.clouds.aws.state.launcher import Launcher
from fakecloud.clouds.aws.state.neighbour import Neighbour
from fakecloud.clouds.aws.state.parts import Parts
from fakecloud.clouds.aws.state.roster import Roster
from fakecloud.clouds.aws.state.routes import Routes
from fakecloud.control import ControlApi
from fakecloud.gateway.calls import Request
from tests.support.command import ROOT


@pytest.fixture
def post(aws, gateway, client):
    def post(operation, body="", method="POST"):
        reply = ControlApi(aws, gateway).answer(Request(method, f"/{operation}", {}, body.encode()))
        return json.loads(reply.body) if reply.status == 200 else (reply.status, reply.body.decode())

    return post


@pytest.mark.parametrize(
    ("operation", "body", "words"),
    [
        ("Terminat", "", "Did you mean Terminate?"),
        ("Terminate", "", "takes 1 argument, not 0"),
        ("Terminate", '"i-1"', "JSON array"),
        ("Terminate", "[i-1]", "JSON array"),
        ("Terminate", "[1]", "argument 1: Input should be a valid string"),
        ("Terminate", '["i-1"]', "'i-1' does not exist"),
        ("SetState", '["i-1", "asleep"]', "one of pending, running"),
        ("SetSoldOut", '[{"type": "m5.large"}]', "should be a valid list"),
        ("SetSoldOut", '[["m5.large"]]', "argument 1[0]: should be an object"),
        ("SetSoldOut", '[[{"typ": "m5.large"}]]', "argument 1[0].typ: no such key"),
        ("SetSoldOut", '[[{"type": "m5.lage"}]]', "no type m5.lage. It has t3.small"),
        ("SetSoldOut", '[[{"zone": "us-east-1a"}]]', "no zone us-east-1a"),
        ("SetSoldOut", '[[{"capacityType": "Spot"}]]', "'spot'"),
        ("SetPageSize", "[-1]", "greater than or equal to 0"),
        ("SetFault", '[{"kind": "slow"}]', "'throttled'"),
    ],
)
def test_a_mistake_is_refused_by_name(post, operation, body, words):
    status, text = post(operation, body)

    assert (status, words in text) == (400, True), text


def test_a_get_changes_nothing(post, launch):
    launch()

    assert post("Reset", method="GET")[0] == 405
    assert len(post("Instances")) == 1


def test_launch_takes_a_name_and_a_second_family(post):
    ended = post("Launch", "[{}]")
    post("Terminate", json.dumps([ended["providerID"]]))

    new = post("Launch", json.dumps([{"nameHint": ended["nodeName"], "dualStack": True}]))

    assert new["nodeName"] == ended["nodeName"]
    assert any(":" in each["address"] for each in new["addresses"])


def test_a_fault_has_a_scope_and_can_lose_a_reply(post, ec2, run):
    post("SetFault", '[{"kind": "refused", "scope": "writes", "lostReply": true}]')

    ec2.describe_vpcs()
    with pytest.raises(ClientError, match="UnauthorizedOperation"):
        run()
    post("ClearFault")
    run()

    assert len(post("Instances")) == 2
    assert post("Calls")[-3:] == [
        {"name": "DescribeVpcs", "status": 200, "writes": False, "faulted": False},
        {"name": "RunInstances", "status": 403, "writes": True, "faulted": True},
        {"name": "RunInstances", "status": 200, "writes": True, "faulted": False},
    ]


def test_an_s3_key_comes_back_as_it_was_put(client, unique):
    s3, key = client("s3"), "a b/é?%41+"
    s3.create_bucket(Bucket=unique, CreateBucketConfiguration={"LocationConstraint": "us-west-2"})

    s3.put_object(Bucket=unique, Key=key, Body=b"x")

    assert [each["Key"] for each in s3.list_objects_v2(Bucket=unique)["Contents"]] == [key]


def test_every_operation_has_its_parameters_and_is_documented(aws, gateway):
    parameters = ControlApi(aws, gateway).parameters
    owners = {"": Account, "roster": Roster, "balancers": Balancers, "parts": Parts}
    owners |= {"launcher": Launcher, "neighbour": Neighbour, "routes": Routes}
    page = (ROOT / "docs" / "own-tests.md").read_text() + (ROOT / "docs" / "fake-aws.md").read_text()

    for operation, path in CONTROLS.items():
        owner, _, method = path.rpartition(".")
        taken = inspect.signature(getattr(owners[owner], method)).parameters
        assert len(parameters[operation]) == len(taken) - 1, operation
    assert [name for name in parameters if not re.search(rf"`{name}[`(]", page)] == []


@pytest.mark.parametrize(("row", "actions"), [("EC2", EC2), ("IAM", IAM), ("ELB", ELB), ("ELBv2", ELBv2)])
def test_the_page_lists_exactly_the_calls_that_are_ours(row, actions):
    ours = [each for each in actions.__mro__ if each.__module__.startswith("fakecloud.")]
    methods = {name for each in ours for name, value in vars(each).items() if inspect.isfunction(value)}
    refusals = {"describe_fleets", "describe_fleet_instances", "delete_fleets"}
    calls = {name.title().replace("_", "") for name in methods - refusals if not name.startswith("_")}
    [listed] = re.findall(
        rf"^\| {row} \| (.*?) \| (?:501|moto's) \|", (ROOT / "docs" / "fake-aws.md").read_text(), re.MULTILINE
    )

    assert set(listed.split(", ")) == calls - {"CallAction", "Serialized"}
