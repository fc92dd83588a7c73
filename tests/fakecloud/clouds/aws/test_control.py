import base64
import gzip

import pytest

from fakecloud.errors import FakeCloudError
from tests.fakecloud.clouds.aws.support import describe, provider_id, tagging, tags_of

SCRIPT = b"#!/bin/sh\nkubelet --provider-id=aws:///$(imds placement/availability-zone)/$(imds instance-id)"


def test_instances_shows_what_was_launched(aws, run):
    given = {
        "UserData": "#!/bin/sh",
        "TagSpecifications": [{"ResourceType": "instance", "Tags": [{"Key": "team", "Value": "a"}]}],
    }
    instance = run("b", InstanceType="c5.large", InstanceMarketOptions={"MarketType": "spot"}, **given)
    assert aws.control("Instances") == [
        {
            "providerID": f"aws:///us-west-2b/{instance['InstanceId']}",
            "nodeName": instance["PrivateDnsName"],
            "state": "running",
            "type": "c5.large",
            "zone": "us-west-2b",
            "region": "us-west-2",
            "capacityType": "spot",
            "architecture": "amd64",
            "capacity": {"cpu": "2", "memory": "4096Mi"},
            "addresses": [
                {"type": "InternalIP", "address": instance["PrivateIpAddress"]},
                {"type": "InternalDNS", "address": instance["PrivateDnsName"]},
            ],
            "tags": {"team": "a"},
            "userData": "#!/bin/sh",
        }
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_registration_reads_the_instances_user_data(aws, run, pack):
    instance = run("c", UserData=pack(SCRIPT))
    node = aws.control("Registration", provider_id(instance))
    assert (node["metadata"]["name"], node["spec"]["providerID"]) == (instance["PrivateDnsName"], provider_id(instance))


def test_registration_falls_back_on_the_launch_template(aws, ec2, run, unique):
    data = {"UserData": base64.b64encode(SCRIPT + b" --node-labels=from=template").decode()}
    ec2.create_launch_template(LaunchTemplateName=unique, LaunchTemplateData=data)
    inherits = run(LaunchTemplate={"LaunchTemplateName": unique})
    overrides = run(LaunchTemplate={"LaunchTemplateName": unique}, UserData=SCRIPT)
    assert aws.control("Registration", provider_id(inherits))["metadata"]["labels"] == {"from": "template"}
    assert aws.control("Registration", provider_id(overrides))["metadata"]["labels"] == {}


def test_without_user_data_there_is_no_registration(aws, run):
    assert aws.control("Registration", provider_id(run())) is None


@pytest.mark.parametrize("operation", ["Registration", "Terminate"])
def test_an_unknown_instance_is_an_error(aws, operation):
    with pytest.raises(FakeCloudError, match=operation):
        aws.control(operation, "aws:///us-west-2a/i-00000000000000000")


def test_a_foreign_twin_differs_only_in_its_cluster(aws, ec2, run):
    kept = {"karpenter.sh/nodepool": "conformance", "Name": "conformance-x1", "team": "a"}
    ours = {"kubernetes.io/cluster/conformance": "owned", "eks:eks-cluster-name": "conformance"}
    theirs = {"kubernetes.io/cluster/neighbour": "owned", "eks:eks-cluster-name": "neighbour"}
    model = run("b", InstanceType="r5.large", TagSpecifications=tagging(kept | ours))
    launched = aws.control("Launch", {"like": provider_id(model), "foreign": True})
    twin = describe(ec2, launched["providerID"])
    assert launched in aws.control("Instances")
    assert tags_of(twin) == kept | theirs
    assert twin["InstanceId"] != model["InstanceId"]
    assert all(twin[key] == model[key] for key in ("InstanceType", "SubnetId", "ImageId"))


@pytest.mark.parametrize(("wanted", "cluster"), [({}, "conformance"), ({"foreign": True}, "neighbour")])
def test_a_plain_launch_belongs_to_a_cluster(aws, ec2, wanted, cluster):
    instance = describe(ec2, aws.control("Launch", wanted)["providerID"])
    assert (instance["State"]["Name"], tags_of(instance)) == ("running", {f"kubernetes.io/cluster/{cluster}": "owned"})


def test_an_instance_takes_its_disk_and_interface_along_but_not_its_address_to_the_next(aws, run):
    before = aws.control("Resources")
    first = run("a")
    made = [each["kind"] for each in aws.control("Resources") if each not in before]

    aws.control("Terminate", provider_id(first))

    assert (made, aws.control("Resources")) == (["instance", "volume", "network interface"], before)
    assert run("a")["PrivateDnsName"] != first["PrivateDnsName"]
