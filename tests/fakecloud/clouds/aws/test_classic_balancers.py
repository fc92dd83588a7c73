import re

import pytest

from tests.fakecloud.clouds.aws.support import CATALOGUE, id_of, permission, refused, tags_of
from tests.fakecloud.clouds.balancer_views import outlines, require_a_neighbour, require_an_owners_part

WEB = {"LoadBalancerName": "web"}


def listener(port, backend_port=None, **more):
    return {"Protocol": "tcp", "LoadBalancerPort": port, "InstancePort": backend_port or 30000 + port} | more


def members(*nodes):
    return [{"InstanceId": id_of(each)} for each in nodes]


def described(elb):
    [found] = elb.describe_load_balancers(LoadBalancerNames=["web"])["LoadBalancerDescriptions"]
    return found


@pytest.fixture
def elb(client):
    return client("elb")


@pytest.fixture
def create(elb, subnets):
    defaults = WEB | {"Listeners": [listener(80)], "Subnets": [subnets["a"]]}
    return lambda **params: elb.create_load_balancer(**defaults | params)["DNSName"]


def test_a_new_balancer_has_awss_defaults(aws, elb, create):
    address = create(Tags=[{"Key": "a", "Value": ""}])
    assert re.fullmatch(r"web-\d+\.us-west-2\.elb\.amazonaws\.com", address)
    found = described(elb)
    assert (found["DNSName"], found["VPCId"], found["Scheme"]) == (address, CATALOGUE.vpc, "internet-facing")
    assert found["HealthCheck"] == {
        "Target": "TCP:30080",
        "Interval": 30,
        "Timeout": 5,
        "UnhealthyThreshold": 2,
        "HealthyThreshold": 10,
    }
    assert found["ListenerDescriptions"] == [
        {"Listener": listener(80, Protocol="TCP", InstanceProtocol="TCP"), "PolicyNames": []}
    ]
    assert (found["SourceSecurityGroup"]["GroupName"], found["Instances"]) == ("default", [])
    assert tags_of(elb.describe_tags(LoadBalancerNames=["web"])["TagDescriptions"][0]) == {"a": ""}
    assert aws.control("Parts") == [{"kind": "load balancer", "id": "web"}]


def test_creating_and_deleting_can_be_repeated(elb, create):
    assert create() == create()
    with refused("DuplicateLoadBalancerName"):
        create(Listeners=[listener(81)])
    for _ in range(2):
        elb.delete_load_balancer(**WEB)
    with pytest.raises(elb.exceptions.AccessPointNotFoundException):
        described(elb)
    with refused("LoadBalancerNotFound"):
        elb.describe_load_balancer_attributes(**WEB)


@pytest.mark.parametrize(
    ("params", "code"),
    [
        ({"LoadBalancerName": "x" * 33}, "ValidationError"),
        ({"Subnets": ["subnet-00000000000000000"]}, "SubnetNotFound"),
        ({"SecurityGroups": ["sg-00000000000000000"]}, "InvalidSecurityGroup"),
        ({"Listeners": [listener(53, Protocol="udp")]}, "UnsupportedProtocol"),
        ({"Listeners": [listener(80), listener(80, 1)]}, "DuplicateListener"),
        ({"Tags": [{"Key": "a"}, {"Key": "a"}]}, "DuplicateTagKeys"),
    ],
)
def test_a_bad_balancer_is_refused(aws, create, params, code):
    with refused(code):
        create(**params)
    assert aws.control("LoadBalancers") == []


def test_the_view_follows_listeners_instances_groups_and_the_check(aws, elb, create, launch, group):
    guard = group(permission(443, "192.0.2.0/24"), permission(80, "10.0.0.0/8"), permission(443, "10.1.0.0/16", "udp"))
    address = create(Listeners=[listener(80), listener(81), listener(82)])
    nodes = [launch(variant=each) for each in range(3)]
    elb.apply_security_groups_to_load_balancer(**WEB, SecurityGroups=[guard])
    elb.delete_load_balancer_listeners(**WEB, LoadBalancerPorts=[80, 81])
    elb.create_load_balancer_listeners(**WEB, Listeners=[listener(443), listener(82)])
    assert elb.register_instances_with_load_balancer(**WEB, Instances=members(*nodes, *nodes))["Instances"] == members(
        *nodes
    )
    elb.deregister_instances_from_load_balancer(**WEB, Instances=members(nodes[0]))
    elb.configure_health_check(**WEB, HealthCheck=described(elb)["HealthCheck"] | {"Target": "HTTP:32000/healthz"})
    assert outlines(aws) == [
        {
            "id": "web",
            "address": address,
            "listeners": [{"port": 82, "backendPort": 30082}, {"port": 443, "backendPort": 30443}],
            "backends": nodes[1:],
            "ranges": ["192.0.2.0/24"],
            "probe": {"port": 32000},
        }
    ]


def test_a_forgotten_instance_stays_until_it_is_deregistered(aws, elb, create, launch):
    create()
    node = launch()
    elb.register_instances_with_load_balancer(**WEB, Instances=members(node))
    assert elb.describe_instance_health(**WEB)["InstanceStates"][0]["State"] == "InService"
    aws.control("Forget", node)
    assert aws.control("LoadBalancers")[0]["backends"] == [node]
    assert elb.describe_instance_health(**WEB)["InstanceStates"][0]["State"] == "OutOfService"
    assert elb.deregister_instances_from_load_balancer(**WEB, Instances=members(node))["Instances"] == []
    with refused("InvalidInstance"):
        elb.register_instances_with_load_balancer(**WEB, Instances=members(node))


def test_a_balancer_holds_its_group_until_it_is_deleted(aws, ec2, create, group):
    guard = group()
    create(SecurityGroups=[guard])
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=guard)
    aws.control("DeleteLoadBalancer", "web")
    ec2.delete_security_group(GroupId=guard)


def test_subnets_come_and_go_but_one_stays(elb, create, subnets):
    create()
    elb.attach_load_balancer_to_subnets(**WEB, Subnets=[subnets["b"]])
    elb.detach_load_balancer_from_subnets(**WEB, Subnets=[subnets["a"]])
    assert (described(elb)["Subnets"], described(elb)["AvailabilityZones"]) == ([subnets["b"]], ["us-west-2b"])
    with refused("InvalidConfigurationRequest", 409):
        elb.detach_load_balancer_from_subnets(**WEB, Subnets=[subnets["b"]])


def test_attributes_and_tags_change_one_by_one(elb, create):
    create(Tags=[{"Key": "a", "Value": "1"}, {"Key": "b", "Value": "2"}])
    before = elb.describe_load_balancer_attributes(**WEB)["LoadBalancerAttributes"]
    assert before["ConnectionSettings"] == {"IdleTimeout": 60}
    elb.modify_load_balancer_attributes(**WEB, LoadBalancerAttributes={"ConnectionDraining": {"Enabled": True}})
    after = elb.describe_load_balancer_attributes(**WEB)["LoadBalancerAttributes"]
    assert after == before | {"ConnectionDraining": {"Enabled": True, "Timeout": 300}}
    elb.add_tags(LoadBalancerNames=["web"], Tags=[{"Key": "c", "Value": "3"}])
    elb.remove_tags(LoadBalancerNames=["web"], Tags=[{"Key": "a"}])
    assert tags_of(elb.describe_tags(LoadBalancerNames=["web"])["TagDescriptions"][0]) == {"b": "2", "c": "3"}


def test_policies_are_set_on_listeners_and_backend_ports(elb, create):
    create()
    with refused("PolicyNotFound"):
        elb.describe_load_balancer_policies(**WEB, PolicyNames=["proxy"])
    attributes = [{"AttributeName": "ProxyProtocol", "AttributeValue": "true"}]
    for _ in range(2):
        elb.create_load_balancer_policy(
            **WEB, PolicyName="proxy", PolicyTypeName="ProxyProtocolPolicyType", PolicyAttributes=attributes
        )
    assert (
        elb.describe_load_balancer_policies(**WEB)["PolicyDescriptions"][0]["PolicyAttributeDescriptions"] == attributes
    )
    elb.set_load_balancer_policies_of_listener(**WEB, LoadBalancerPort=80, PolicyNames=["proxy"])
    elb.set_load_balancer_policies_for_backend_server(**WEB, InstancePort=30080, PolicyNames=["proxy"])
    assert described(elb)["ListenerDescriptions"][0]["PolicyNames"] == ["proxy"]
    assert described(elb)["BackendServerDescriptions"] == [{"InstancePort": 30080, "PolicyNames": ["proxy"]}]
    elb.set_load_balancer_policies_for_backend_server(**WEB, InstancePort=30080, PolicyNames=[])
    assert described(elb)["BackendServerDescriptions"] == []


def test_balancers_come_in_pages(elb, create):
    for name in "abc":
        create(LoadBalancerName=name)
    pages = elb.get_paginator("describe_load_balancers").paginate(PaginationConfig={"PageSize": 2})
    assert [len(each["LoadBalancerDescriptions"]) for each in pages] == [2, 1]


def test_a_neighbour_is_described_whole_and_swept_away(aws):
    require_a_neighbour(aws)


def test_an_owners_part_is_listed_and_swept_away(aws):
    require_an_owners_part(aws, "firewall", lacking="address")
