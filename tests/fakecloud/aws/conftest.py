import uuid
from functools import cache

import boto3
import pytest
from botocore.config import Config

from fakecloud.aws.cloud import FakeAws
from fakecloud.gateway.server import Gateway
from tests.fakecloud.aws.support import IMAGE


@pytest.fixture(scope="session")
def gateway():
    gateway = Gateway()
    yield gateway
    gateway.close()


@pytest.fixture(scope="session")
def aws(gateway, tmp_path_factory):
    aws = FakeAws(gateway, tmp_path_factory.mktemp("aws"))
    try:
        aws.wait_ready()
        yield aws
    finally:
        aws.close()


@pytest.fixture(scope="session")
def connect(aws):
    env = aws.environment()
    session = boto3.Session(env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"], region_name=env["AWS_REGION"])
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    return cache(lambda service: session.client(service, endpoint_url=env["AWS_ENDPOINT_URL"], config=config))


@pytest.fixture
def client(aws, gateway, connect):
    """Makes a service's client. Whatever the test did to the cloud is undone afterwards."""
    yield connect
    gateway.fault = None
    aws.control("SetSoldOut", [])
    aws.control("HoldTermination", False)
    aws.control("SetPageSize", 0)
    for each in aws.control("Instances"):
        aws.control("Terminate", each["providerID"])


@pytest.fixture
def ec2(client):
    return client("ec2")


@pytest.fixture(scope="session")
def subnets(connect):
    """By the zone's letter."""
    found = connect("ec2").describe_subnets(Filters=[{"Name": "tag-key", "Values": ["karpenter.sh/discovery"]}])
    return {each["AvailabilityZone"][-1]: each["SubnetId"] for each in found["Subnets"]}


@pytest.fixture
def unique():
    """A name that no other test has used."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def run(ec2, subnets):
    def run(zone="a", **params):
        defaults = {"ImageId": IMAGE, "InstanceType": "m5.large", "MinCount": 1, "MaxCount": 1}
        return ec2.run_instances(**defaults | {"SubnetId": subnets[zone]} | params)["Instances"][0]

    return run
