import base64

import pytest

from tests.fakecloud.clouds.aws.support import CATALOGUE, describe, filters, refused, tagging, tags_of


def place(entry):
    override = entry["LaunchTemplateAndOverrides"]["Overrides"]
    return override["InstanceType"], override["AvailabilityZone"][-1]


def launched(answer):
    return [(*place(each), len(each["InstanceIds"])) for each in answer["Instances"]]


def errors(answer):
    return [(*place(each), each["ErrorCode"]) for each in answer["Errors"]]


def only(ec2, answer):
    [[instance_id]] = [each["InstanceIds"] for each in answer["Instances"]]
    return describe(ec2, instance_id)


def test_on_demand_takes_the_cheapest_override(fleet):
    answer = fleet(("m5.xlarge", "a"), ("t3.medium", "c"), ("m5.large", "b"))
    assert (launched(answer), errors(answer)) == ([("t3.medium", "c", 1)], [])


@pytest.mark.parametrize("strategy", ["lowest-price", "price-capacity-optimized"])
def test_spot_takes_the_cheapest_zone(ec2, fleet, strategy):
    answer = fleet(*[("m5.large", zone) for zone in "abc"], market="spot", SpotOptions={"AllocationStrategy": strategy})
    assert (launched(answer), answer["Instances"][0]["Lifecycle"]) == ([("m5.large", "b", 1)], "spot")
    instance = only(ec2, answer)
    assert (instance["InstanceLifecycle"], instance["SpotInstanceRequestId"][:4]) == ("spot", "sir-")


def test_on_demand_has_no_mark_of_spot(ec2, fleet):
    assert not {"InstanceLifecycle", "SpotInstanceRequestId"} & only(ec2, fleet(("m5.large", "a"))).keys()


@pytest.mark.parametrize(
    "params",
    [
        {"OnDemandOptions": {"AllocationStrategy": "prioritized"}},
        {"market": "spot", "SpotOptions": {"AllocationStrategy": "capacity-optimized-prioritized"}},
    ],
)
def test_priority_beats_price_when_asked_to(fleet, params):
    pools = [("t3.small", "a"), ("m5.large", "a", {"Priority": 2}), ("m5.xlarge", "a", {"Priority": 1})]
    assert launched(fleet(*pools, **params)) == [("m5.xlarge", "a", 1)]


def test_a_sell_out_is_a_success_with_an_error_for_each_override(aws, fleet, subnets):
    aws.control("SetSoldOut", [{"capacityType": "spot"}])
    answer = fleet(("c5.large", "a"), ("m5.large", "c"), market="spot")
    assert (answer["ResponseMetadata"]["HTTPStatusCode"], launched(answer)) == (200, [])
    assert errors(answer) == [
        (*pool, "InsufficientInstanceCapacity") for pool in (("c5.large", "a"), ("m5.large", "c"))
    ]
    assert answer["Errors"][1]["LaunchTemplateAndOverrides"]["Overrides"]["SubnetId"] == subnets["c"]
    assert aws.control("Instances") == []


def test_a_fleet_falls_back_on_the_next_cheapest(aws, fleet):
    aws.control("SetSoldOut", [{"type": "t3.small"}])
    answer = fleet(("m5.xlarge", "a"), ("m5.large", "a"), ("t3.small", "a"))
    assert launched(answer) == [("m5.large", "a", 1)]
    assert errors(answer) == [("t3.small", "a", "InsufficientInstanceCapacity")]


def test_an_override_that_cannot_start_is_passed_over(fleet):
    answer = fleet(("g5.xlarge", "b"), ("m6g.large", "b"), ("m5.metal", "b"))
    assert errors(answer) == [("m6g.large", "b", "InvalidParameterValue"), ("g5.xlarge", "b", "Unsupported")]
    assert launched(answer) == [("m5.metal", "b", 1)]


def test_spot_is_not_sold_below_its_price(fleet):
    answer = fleet(("m5.large", "a", {"MaxPrice": "0.01"}), market="spot")
    assert errors(answer) == [("m5.large", "a", "SpotMaxPriceTooLow")]


def test_the_target_capacity_is_met_in_each_market(aws, fleet):
    target = {"TotalTargetCapacity": 3, "OnDemandTargetCapacity": 1, "DefaultTargetCapacityType": "spot"}
    answer = fleet(("m5.large", "a"), TargetCapacitySpecification=target)
    assert {each["Lifecycle"]: len(each["InstanceIds"]) for each in answer["Instances"]} == {"on-demand": 1, "spot": 2}
    assert sorted(each["capacityType"] for each in aws.control("Instances")) == ["on-demand", "spot", "spot"]


def test_a_template_needs_no_override(fleet, subnets):
    data = {"InstanceType": "c5.large", "NetworkInterfaces": [{"DeviceIndex": 0, "SubnetId": subnets["c"]}]}
    assert launched(fleet(data=data)) == [("c5.large", "c", 1)]


@pytest.mark.parametrize("on_interface", [False, True])
def test_the_instance_is_what_the_template_says(ec2, fleet, subnets, on_interface):
    [group] = ec2.describe_security_groups(Filters=filters(("group-name", "nodes")))["SecurityGroups"]
    groups, user_data = [group["GroupId"]], base64.b64encode(b"#!/bin/sh").decode()
    data = {
        "IamInstanceProfile": {"Name": "conformance-node"},
        "UserData": user_data,
        "MetadataOptions": {"HttpTokens": "required"},
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 20, "VolumeType": "gp3"}}],
    } | (
        {"NetworkInterfaces": [{"DeviceIndex": 0, "Groups": groups}]} if on_interface else {"SecurityGroupIds": groups}
    )
    instance = only(ec2, fleet(("m5.large", "b"), data=data))
    assert [each["GroupId"] for each in instance["SecurityGroups"]] == groups
    assert instance["IamInstanceProfile"]["Arn"].endswith("instance-profile/conformance-node")
    assert (instance["SubnetId"], instance["MetadataOptions"]["HttpTokens"]) == (subnets["b"], "required")
    assert instance["Placement"]["AvailabilityZoneId"] == "usw2-az1"
    stored = ec2.describe_instance_attribute(InstanceId=instance["InstanceId"], Attribute="userData")
    assert stored["UserData"]["Value"] == user_data
    [volume] = ec2.describe_volumes(VolumeIds=[instance["BlockDeviceMappings"][0]["Ebs"]["VolumeId"]])["Volumes"]
    assert (volume["Size"], volume["VolumeType"]) == (20, "gp3")


def test_an_override_may_change_the_image(ec2, fleet):
    image = CATALOGUE.images["arm64"]["id"]
    answer = fleet(("m6g.large", "a", {"ImageId": image}))
    assert only(ec2, answer)["ImageId"] == image
    assert answer["Instances"][0]["LaunchTemplateAndOverrides"]["Overrides"]["ImageId"] == image


def test_the_fleets_tags_join_the_templates(ec2, fleet):
    tags = tagging({"from": "fleet"}) + tagging({"only": "fleet"}, "fleet")
    answer = fleet(("m5.large", "a"), data={"TagSpecifications": tagging({"also": "template"})}, TagSpecifications=tags)
    found = tags_of(only(ec2, answer))
    assert {key: value for key, value in found.items() if "launchtemplate" not in key} == {
        "from": "fleet",
        "also": "template",
        "aws:ec2:fleet-id": answer["FleetId"],
    }


def test_a_client_token_launches_once(aws, fleet, template, unique):
    configs = [{"LaunchTemplateSpecification": template(InstanceType="m5.large")}]
    first, again = (fleet(LaunchTemplateConfigs=configs, ClientToken=unique) for _ in range(2))
    assert (first["Instances"], len(aws.control("Instances"))) == (again["Instances"], 1)


def test_a_fleet_of_nothing_is_refused(fleet):
    with refused("InvalidTargetCapacitySpecification"):
        fleet(("m5.large", "a"), count=0)


def test_a_dry_run_needs_no_template_that_exists(ec2):
    named = {"LaunchTemplateId": "lt-00000000000000001", "Version": "1"}
    target = {"TotalTargetCapacity": 1, "DefaultTargetCapacityType": "on-demand"}

    with refused("DryRunOperation", 412):
        ec2.create_fleet(
            DryRun=True,
            Type="instant",
            LaunchTemplateConfigs=[{"LaunchTemplateSpecification": named}],
            TargetCapacitySpecification=target,
        )
