"""What init writes for a built-in cloud: our own presets, and the format on made-up ones."""

import re

import pytest

from conformance.starter import presets
from conformance.starter.presets import Preset, Settings
from fakecloud.clouds.aws.catalogue import Catalogue
from fakecloud.clouds.backend import cloud_names
from fakecloud.data import fixture
from tests.starter.modules import BY_SUITE, CCM, KARPENTER, crd, go, node_class

OURS = presets.presets()
SDK = "example.com/sdk/compute"
USES_THE_SDK = {
    "nimbus/sdk.go": go("nimbus", SDK),
    "pkg/cloud/sdk.go": go("cloud", SDK),
    "cmd/x/sdk.go": go("main", SDK),
}


@pytest.fixture
def offer(monkeypatch):
    """Makes this the only preset. It borrows a real tier, so that the target loads."""

    def offer(**keys):
        preset = Preset(**{"tier": "aws", "imports": SDK, "suites": ["ccm", "karpenter"]} | keys)
        monkeypatch.setattr(presets, "presets", lambda: [preset])

    return offer


@pytest.mark.parametrize("preset", OURS, ids=lambda each: each.tier)
def test_each_setting_of_a_preset_gives_a_target_that_loads_and_each_file_is_used(init, offer, root, preset):
    settings = [each.model_dump() | {"when": []} for each in preset.settings]
    offer(**preset.model_dump() | {"imports": SDK, "settings": settings})

    for suite in preset.suites:
        files = BY_SUITE[suite] | USES_THE_SDK
        started = init(suite, {f"{suite}/{name}": text for name, text in files.items()}, config=root / suite / "a.toml")
        assert started["cloud"]["tier"] == preset.tier

    stored = {each.name.removesuffix(".j2") for each in fixture(f"starter/clouds/{preset.tier}").iterdir()}
    assert stored - {each.name for each in root.glob("*/test/a/*")} == {"preset.toml"}
    assert preset.tier in cloud_names()
    assert {each.suite for each in preset.settings} <= {"", *preset.suites}
    assert all(each.suite == "ccm" for each in preset.settings if each.flags)


@pytest.mark.parametrize(
    "path",
    [
        "github.com/aws/aws-sdk-go-v2/service/s3",
        "github.com/Azure/azure-sdk-for-go/sdk/azidentity",
        "github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets",
        "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/keyvault/armkeyvault",
        "github.com/gophercloud/gophercloud/v2/openstack",
        "github.com/gophercloud/gophercloud/v2/openstack/objectstorage/v1/objects",
    ],
)
def test_an_sdk_that_is_used_for_something_else_shows_no_cloud(init, path):
    assert init("ccm", CCM | {"nimbus/sdk.go": go("nimbus", path)})["cloud"] == {}


def test_the_preset_for_aws_names_what_the_fake_holds():
    catalogue = Catalogue.load()
    text = "".join(each.read_text() for each in fixture("starter/clouds/aws").iterdir())

    facts = [catalogue.region, catalogue.vpc, next(iter(catalogue.subnets.values())), catalogue.eks["node_role"]]

    assert [each for each in facts if f'"{each}"' not in text] == []
    assert all(f'"{key}" = "{value}"' in text for key, value in catalogue.discovery_tags.items())


def test_a_cloud_that_does_not_serve_the_suite_is_named_and_not_chosen(init, offer):
    offer(suites=["karpenter"])

    started = init("ccm", CCM | USES_THE_SDK)

    assert started["cloud"] == {}
    assert "our fake aws does not serve this suite" in " ".join(started.output.split())


def test_of_two_clouds_the_one_that_more_packages_use_is_guessed(init, monkeypatch):
    two = [Preset(tier="other", imports="other/sdk", suites=["ccm"]), Preset(tier="aws", imports=SDK, suites=["ccm"])]
    monkeypatch.setattr(presets, "presets", lambda: two)

    started = init("ccm", CCM | USES_THE_SDK | {"names/sdk.go": go("names", SDK, "other/sdk")})

    assert re.search(r'guessed cloud.tier "aws".* It also uses other', " ".join(started.output.split()))


def test_settings_reach_the_target_if_the_code_shows_what_they_ask(init, offer):
    keys = {"without": ["labels"], "load_balancer_class": "a", "timeouts.converge": "30s", "cloud.without": ["pages"]}
    offer(
        settings=[
            Settings(why="It is told", when=["NIMBUS_TOKEN", "endpointVariable"], env={"A": "{cloud_url}"}),
            Settings(why="It is slow", suite="ccm", keys=keys | {"service_annotations": {"a": "1"}}),
            Settings(why="It has a mode", flags=["--mode=x"], keys={"service_annotations": {"b": "2"}}),
            Settings(why="Not this code", when=["NIMBUS_TOKEN", "NIMBUS_NETWORK"], env={"B": "1"}),
            Settings(why="Not this suite", suite="karpenter", env={"C": "1"}),
        ]
    )

    started = init("ccm", CCM | USES_THE_SDK)

    table = started["ccm"]
    assert (table["env"].keys(), table["command"][2]) == ({"METRICS_ADDR", "A"}, "--mode=x")
    assert (table["without"], table["load_balancer_class"]) == (["labels", "elsewhere"], "a")
    assert table["service_annotations"] == {"a": "1", "b": "2"}
    assert (started["timeouts"], started["cloud"]["without"], started.todo) == ({"converge": "30s"}, ["pages"], [])
    assert '# It is told.\nA = "{cloud_url}"' in started.target.read_text()


def test_a_feature_that_the_code_never_offers_is_not_promised(init, offer):
    offer(settings=[Settings(why="It can", keys={"features": ["routes", "lb", "zones"]})])

    assert init("ccm", CCM | USES_THE_SDK)["ccm"]["features"] == ["instances", "zones", "routes"]


def test_a_field_gets_the_first_value_that_the_crd_allows(init, offer):
    by_id = {"type": "array", "items": {"properties": {"id": {"type": "integer"}}}}
    fields = {"networkID": {"type": "integer"}, "subnets": by_id, "family": {"enum": ["b", "c"]}, "zone": {}, "key": {}}
    offer(
        node_class=[
            {"field": "networkid", "value": "1"},
            {"field": "network.*", "value": 1},
            {"field": "subnets", "value": [{"name": "a"}]},
            {"field": "subnets", "value": [{"id": 2}]},
            {"field": "family", "value": "a"},
            {"field": "firewalls", "drop": True},
            {"field": "zone|undeclared", "value": "north", "add": True},
            {"field": "key", "value": "not in the sample"},
        ],
        not_ready=[{"field": "networkID", "value": 9, "why": "there is no such network"}],
        drift=[{"field": "family", "value": each, "why": "it is hashed"} for each in "abc"],
    )
    files = {
        "pkg/apis/crds/class.yaml": crd("NimbusNodeClass", "acme.example", {"properties": fields}),
        "examples/pool.yaml": node_class(networkID=123, subnets=[{"id": 7}], family="b", firewalls=[5]),
    }

    started = init("karpenter", KARPENTER | USES_THE_SDK | files)

    specs = [
        started.file(started["karpenter"][key])["spec"] for key in ("node_class", "not_ready_patch", "drift_patch")
    ]
    assert specs == [
        {"networkID": 1, "subnets": [{"id": 2}], "family": "b", "zone": "north"},
        {"networkID": 9},
        {"family": "c"},
    ]
