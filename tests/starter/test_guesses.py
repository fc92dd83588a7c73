"""What each suite makes of a tree."""

from pathlib import Path

import pytest

from conformance.core.errors import SetupError
from conformance.suites import catalogue
from conformance.suites.karpenter.contract.generation import NEWEST
from tests.starter.modules import (
    CCM,
    DRA,
    EC2,
    EXTENDER,
    HELPER,
    KARPENTER,
    MODULE,
    NODE,
    SELECTORS,
    STARTS_CORE,
    TERMS,
    VOLUMES,
    crd,
    go,
    go_mod,
    node_class,
)

CORE = "sigs.k8s.io/karpenter"
OURS = [{"tags": {"karpenter.sh/discovery": "conformance"}}]


def spec_of(started):
    return started.file(started["karpenter"]["node_class"])["spec"]


def test_karpenter_off_aws(init):
    started = init("karpenter", KARPENTER | {"pkg/store/s3.go": go("store", EC2)})  # No main leads to it.

    assert started["karpenter"] == {
        "main": "./cmd/nimbus",
        "crds": [f"{{package:{CORE}/pkg/apis}}/crds", "pkg/apis/crds"],
        "node_class": "test/conformance/node-class.yaml",
        "unavailable_ttl": "90s",
        "env": {},
    }
    assert (spec_of(started), started["cloud"], started.todo) == ({"network": "conformance-net"}, {}, [])


def test_of_two_times_for_a_shortage_none_is_guessed(init):
    longer = go("cloud", body="const SizeNotAvailableTTL = 23 * time.Hour")

    assert "unavailable_ttl" not in init("karpenter", KARPENTER | {"pkg/cloud/errors.go": longer})["karpenter"]


def test_on_aws_the_node_class_selects_what_the_fake_holds(init):
    sample = node_class(
        role="Node-$TEAM",
        subnetSelectorTerms=[{"id": "subnet-123"}],
        securityGroupSelectorTerms=[{"name": "mine"}],
        amiSelectorTerms=[{"alias": "al2023@${ALIAS_VERSION}"}],
    )
    body = 'type Spec struct{ UserData string `json:"userData,omitempty"` }\nconst UnavailableTTL = 3 * time.Minute\n'
    cloud = go("cloud", EC2, "github.com/x/hashstructure/v2", body=body)
    schema = {"properties": dict.fromkeys(SELECTORS, TERMS) | {"userData": {"type": "string"}}}
    files = {"pkg/cloud/cloud.go": cloud, "pkg/apis/crds/class.yaml": crd("NimbusNodeClass", "acme.example", schema)}

    started = init("karpenter", KARPENTER | files | {"examples/pool.yaml": sample})

    assert (started["cloud"], started.todo) == ({"tier": "aws"}, [])
    assert spec_of(started) == {
        "role": "conformance-node",
        "amiSelectorTerms": [{"alias": "al2023@latest"}],
        **{f"{each}SelectorTerms": OURS for each in ("subnet", "securityGroup", "capacityReservation")},
    }
    assert "nowhere" in str(started.file(started["karpenter"]["not_ready_patch"])["spec"]["securityGroupSelectorTerms"])
    assert list(started.file(started["karpenter"]["drift_patch"])["spec"]) == ["userData"]
    # The fault matrix runs on the demo's target, which must not declare more than init does.
    assert (
        catalogue.suites()["karpenter"].demo(None, None).keys() - {"command", "without"} <= started["karpenter"].keys()
    )
    assert "without" not in started["karpenter"]


def test_the_sample_that_can_become_ready_wins(init):
    samples = {
        "examples/a.yaml": node_class(image="<your image>"),
        "examples/b.yaml": node_class("v1beta1", image="old"),
        "examples/c.yaml": node_class(image="windows"),
        "examples/pool.yaml": node_class(image="plain", disk=20),
    }

    assert spec_of(init("karpenter", KARPENTER | samples))["image"] == "plain"


def test_a_sample_in_the_docs_will_do_and_its_blanks_are_named(init):
    sample = node_class(project="${PROJECT}", script="a\necho ${HOME}")
    readme = f"```yaml\n{sample}```\n"

    started = init("karpenter", KARPENTER | {"examples/pool.yaml": "", "README.md": readme})

    assert started.todo == ["node_class"]
    assert "fill in spec.project in" in started.output


def test_with_no_sample_the_crd_gives_the_required_fields(init):
    schema = {"required": ["image", "tier"], "properties": {"tier": {"enum": ["gold"]}, "disk": {}}}
    files = {"examples/pool.yaml": "", "pkg/apis/crds/class.yaml": crd("NimbusNodeClass", "acme.example", schema)}

    started = init("karpenter", KARPENTER | files | {"pkg/apis/crds/values.yaml": "not: a CRD"})

    assert (spec_of(started), started.todo) == ({"image": "TODO", "tier": "gold"}, ["node_class"])
    assert started["karpenter"]["crds"][1] == "pkg/apis/crds/class.yaml"


@pytest.mark.parametrize(
    ("version", "more", "declared", "todo"),
    [
        ("v1.5.2", f"replace {CORE} => ../karpenter", "1.5", []),
        ("v1.5.2", f"replace (\n{CORE} v1.5.2 => example.com/fork v9.0.0\n)", "1.5", []),
        ("v0.0.0-20250101000000-0123456789ab", "", str(NEWEST), []),
        ("v1.5.2", f"replace {CORE} => {CORE} v0.35.0", None, ["contract"]),
    ],
)
def test_the_release_of_core(init, version, more, declared, todo):
    started = init("karpenter", KARPENTER | {"go.mod": go_mod(f"{CORE} {version}", more=more)})

    assert (started["karpenter"].get("core_version"), started.todo) == (declared, todo)


def test_a_second_main_is_named_and_can_be_chosen(init):
    files = KARPENTER | {"hack/controller/main.go": STARTS_CORE}

    assert "So does ./hack/controller" in " ".join(init("karpenter", files).output.split())
    chosen = init("karpenter", {}, main=Path("hack/controller"), config=Path("other.toml"))
    assert chosen["karpenter"]["main"] == "./hack/controller"


@pytest.mark.parametrize(
    ("version", "glue"),
    [("v0.36.2", "builder glue v1beta1"), ("v1.2.0", "glue v1"), ("v1.3.0", "glue reservations v1")],
)
def test_a_separate_main_copies_the_packages_that_lead_to_core(init, root, version, glue):
    started = init("karpenter", KARPENTER | {"go.mod": go_mod(f"{CORE} {version}")}, bridge=True)

    copy = root / started["karpenter"]["build"][-1]
    main = (copy / "main.go").read_text()
    assert f'"{MODULE}/test/conformance/bridged/pkg/start"' in main
    assert f'"{MODULE}/pkg/cloud"' in main
    assert "conformanceInPlaceOf(core.NewControllers)()" in (copy / "pkg/start/start.go").read_text()
    assert sorted(each.stem for each in copy.glob("pkg/start/conf*")) == [
        f"conformance_{each}" for each in glue.split()
    ]


def test_a_separate_main_goes_where_it_may_import_from(init):
    main = STARTS_CORE.replace("import (", f'import (\n"{MODULE}/cmd/nimbus/internal/x"')
    files = {"cmd/nimbus/main.go": main, "cmd/nimbus/internal/x/x.go": go("x"), "test/go.mod": go_mod()}

    started = init("karpenter", KARPENTER | files, bridge=True)

    assert started["karpenter"]["build"][-1] == "./cmd/nimbus/conformance/bridged"
    assert "wrote    hack/conformance/bridge/bridge.go" in started.output


def test_a_main_that_embeds_files_is_not_copied(init):
    with pytest.raises(SetupError, match="embeds files"):
        init("karpenter", KARPENTER | {"cmd/nimbus/main.go": f"{STARTS_CORE}//go:embed a.txt\n"}, bridge=True)


def test_a_ccm_and_the_start_of_its_cloud(init):
    started = init("ccm", CCM, cloud_control=True)

    assert started["ccm"] == {
        "build": ["go", "build", "-o", "bin/conformance/", "."],
        "command": ["bin/conformance/nimbus", "--cloud-provider=nimbus", "--allow-untagged-cloud"],
        "main": ".",
        "features": ["instances"],
        "without": ["elsewhere"],
        "env": {"METRICS_ADDR": "127.0.0.1:{port:metrics_addr}"},
    }
    assert (started["cloud"], started.todo) == ({"tier": "test/conformance/cloud.py"}, ["cloud.tier"])


def test_a_ccm_promises_only_what_it_always_offers_and_is_told_to_find_a_cloud(init):
    started = init("ccm", CCM)

    assert (started["ccm"]["features"], started.todo) == (["instances"], ["env"])
    assert "NIMBUS_ENDPOINT may be its endpoint" in " ".join(started.output.split())
    # An isolated run reaches a fake on the host's loopback only through cloud.api.
    assert '#NIMBUS_ENDPOINT = "{cloud_url}"' in started.target.read_text()
    assert '#api = "http://127.0.0.1:8900"' in started.target.read_text()


def test_a_ccm_with_no_bridge_is_said_to_lack_only_what_its_code_never_offers(init):
    main = go(
        "main",
        f'_ "{MODULE}/nimbus"',
        "k8s.io/cloud-provider",
        body='func main() { cloudprovider.InitCloudProvider("nimbus", "") }',
    )

    assert init("ccm", CCM | {"main.go": main})["ccm"]["without"] == ["lb"]


def test_a_ccm_with_an_app_package_of_its_own_is_found_and_a_namesake_is_not(init):
    files = {
        "main.go": go("main", f"{MODULE}/app", f'_ "{MODULE}/nimbus"'),
        "app/app.go": go("app", "k8s.io/cloud-provider/options"),
        "cmd/ccm-healer/main.go": go("main", body="func main() { healer.GetCloudProvider(name) }"),
    }

    started = init("ccm", CCM | files)

    assert started["ccm"]["command"][0] == "bin/conformance/nimbus"
    assert "main" not in started["ccm"]
    assert "healer" not in started.output


def test_a_ccm_whose_own_app_builds_upstreams_controllers_gets_the_bridge(init):
    files = {
        "main.go": go("main", f"{MODULE}/app", f'_ "{MODULE}/nimbus"'),
        "app/app.go": go("app", "k8s.io/cloud-provider/controllers/service"),
    }

    assert init("ccm", CCM | files)["ccm"]["main"] == "."


@pytest.mark.parametrize("sdk", ["fmt", EC2], ids=["no cloud", "a cloud that has no file for it"])
def test_a_ccm_that_reads_a_config_file_is_told_to_write_one(init, sdk):
    reads = CCM["nimbus/cloud.go"].replace("func(io.Reader)", "func(config io.Reader)")

    started = init("ccm", CCM | {"nimbus/cloud.go": reads, "nimbus/sdk.go": go("nimbus", sdk)})

    assert "command" in started.todo
    assert "--cloud-config={file:test/conformance/cloud.conf}" in started.output


def test_a_region_is_never_left_unset(init):
    started = init("ccm", CCM | {"nimbus/region.go": go("nimbus", body='var region = os.Getenv("NIMBUS_REGION")')})

    assert started["ccm"]["env"]["NIMBUS_REGION"] == "TODO"
    assert "NIMBUS_REGION" in started.todo


@pytest.mark.parametrize(
    ("error", "value"),
    [
        ('fmt.Errorf("%s is required", project)', "TODO"),
        ('errors.New("NIMBUS_PROJECT must be set")', "TODO"),
        ('fmt.Errorf("%s is required when routes are on", project)', None),
        ('errors.New("NIMBUS_PROJECT or NIMBUS_TEAM is required")', None),
    ],
)
def test_an_error_shows_that_a_variable_is_required_unless_it_has_a_condition(init, error, value):
    body = f'const project = "NIMBUS_PROJECT"\nvar a, b = os.Getenv(project), {error}'

    assert init("ccm", CCM | {"nimbus/more.go": go("nimbus", body=body)})["ccm"]["env"].get("NIMBUS_PROJECT") == value


def test_a_function_that_is_only_named_like_getenv_gives_no_variable(init):
    body = """func kubeEnvValue(key string) string { return table[key] }
func envOr(key string) string { return plainEnv(key) }
func plainEnv(key string) string { return os.Getenv(key) }
var a, b = kubeEnvValue("BOOT_TOKEN"), envOr("OWN_TOKEN")"""

    text = init("ccm", CCM | {"nimbus/more.go": go("nimbus", body=body)}).target.read_text()

    assert ("BOOT_TOKEN" in text, "OWN_TOKEN" in text) == (False, True)


@pytest.mark.parametrize(("replace", "name"), [(f"replace {MODULE}/nimbus => ./nimbus", "nimbus"), ("", "TODO")])
def test_a_nested_module_is_read_only_if_the_build_takes_it_from_there(init, replace, name):
    files = {"go.mod": go_mod("k8s.io/cloud-provider v0.33.1", more=replace), "nimbus/go.mod": go_mod()}

    table = init("ccm", CCM | files)["ccm"]

    assert (table["command"][1], "without" in table) == (f"--cloud-provider={name}", bool(replace))


def test_a_variable_that_it_requires_is_left_to_do_and_an_optional_one_is_not(init):
    body = 'var a, b, c = getRequiredEnv("NIMBUS_PROJECT"), mustEnv("NIMBUS_TOKEN"), os.Getenv("NIMBUS_PREFIX")'

    started = init("ccm", CCM | {"nimbus/more.go": go("nimbus", body=body)})

    assert [name for name, value in started["ccm"]["env"].items() if value == "TODO"] == ["NIMBUS_PROJECT"]
    assert ("NIMBUS_PROJECT" in started.todo, started["ccm"]["env"]["NIMBUS_TOKEN"]) == (True, "not-a-real-secret")


@pytest.mark.parametrize("registers", [True, False])
def test_the_bridge_is_advised_only_where_init_can_write_it(init, registers):
    main = go("main", "k8s.io/cloud-provider/options", *[f'_ "{MODULE}/nimbus"'] * registers)

    assert ("--bridge" in init("ccm", CCM | {"main.go": main}).output) is registers


def test_a_ccm_on_aws_is_told_of_the_fake_s_network(init, root):
    config = "type Config struct {\n\tGlobal struct {\n\t\tRegion string\n\t\tVPCID string\n\t\tRole string\n\t}\n}"

    started = init("ccm", CCM | {"nimbus/config.go": go("nimbus", EC2, "gopkg.in/gcfg.v1", body=config)})

    assert "--cloud-config=test/conformance/cloud.conf" in started["ccm"]["command"]
    assert (root / "test/conformance/cloud.conf").read_text().splitlines()[1:] == [
        "[Global]",
        "Region = us-west-2",
        "VPCID = vpc-0000000000000c0de",
    ]


def test_a_dra_driver_is_its_plugin_with_flags_for_what_it_does_not_read(init):
    started = init("dra", DRA)

    assert started["dra"]["command"] == ["bin/conformance/node", "--cdi-dir={cdi_dir}"]
    assert started["dra"]["config"] == {"kind": "TuneConfig", "a.b": [1, {}], "note": 'é "x"'}
    assert started.todo == []


def test_a_flag_that_a_driver_requires_is_left_to_do(init):
    flag = go("main", body='var more = &cli.StringFlag{\nName: "image",\nRequired: true,\n}')

    started = init("dra", DRA | {"cmd/node/flags.go": flag})

    assert (started["dra"]["command"][-1], started.todo) == ("--image=TODO", ["command"])


@pytest.mark.parametrize(("minor", "api"), [(27, "v1alpha2"), (30, "v1alpha3"), (31, "v1alpha4"), (32, None)])
def test_an_alpha_driver_gets_its_api(init, minor, api):
    started = init("dra", DRA | {"go.mod": go_mod(f"{HELPER} v0.{minor}.1")})

    assert (started["dra"].get("api"), "handles" in started.todo) == (api, minor < 31)


def test_an_extender_s_port_and_routes(init):
    table = init("extender", EXTENDER)["extender"]

    assert table["command"] == ["bin/conformance/x", "--port={port}"]
    assert table["verbs"] == {"filter": "api/predicates", "bind": "bind"}


def test_an_extender_s_scheduler_configuration_and_its_own(init):
    scheduler = (
        "data: |\n  extenders:\n  - urlPrefix: http://x:80/ext\n    filterVerb: 'fit' # why\n    nodeCacheCapable: true"
    )
    body = 'type config struct{ Listen string `json:"listen"` }\nflags.StringVar(&file, "config", "", "")'
    main = go("main", body=f"var args v1.ExtenderArgs\n{body}")

    table = init("extender", EXTENDER | {"deploy/map.yaml": scheduler, "cmd/x/main.go": main})["extender"]

    assert (table["verbs"], table["prefix"], table["modes"]) == ({"filter": "fit"}, "/ext", ["names"])
    assert table["command"][2] == (
        """echo '{ "listen": "127.0.0.1:{port}" }' > "$CONFIG" && exec bin/conformance/x --config="$CONFIG\""""
    )


def test_a_provisioner_gets_its_own_class(init):
    started = init("volumes", VOLUMES)

    assert started["volumes"]["command"] == ["bin/conformance/x"]
    assert started.file(started["volumes"]["storage_class"])["provisioner"] == "acme.example"


def test_a_csi_driver_starts_beside_its_sidecar(init, root):
    main = go("main", body='csi.RegisterControllerServer(s, d)\nflag.String("endpoint", "", "")')

    started = init("volumes", VOLUMES | {"cmd/x/main.go": main})

    assert 'bin/conformance/x --endpoint="unix://$1" &' in (root / started["volumes"]["command"][1]).read_text()
    assert "put it on PATH" in " ".join(started.output.split())


def test_a_kubelet_s_settings_need_no_go_mod(init):
    started = init("node", NODE)

    assert started["node"] == {
        "kubelet_flags": ["--node-ip={node_ip}", "--max-pods=58"],
        "kubelet_config": "boot/kubelet.yaml",
    }
    assert "add --node-labels, which that file computes" in started.output


def test_a_virtual_kubelet_is_a_command(init):
    main = go("main", "github.com/virtual-kubelet/virtual-kubelet/node", body='flags.StringVar(&n, "nodename", "", "")')

    started = init("node", NODE | {"go.mod": go_mod(), "cmd/x/main.go": main})

    assert started["node"]["command"] == ["bin/conformance/x", "--nodename={node}"]


def test_go_that_is_only_quoted_is_not_read_as_code(init):
    quoted = """const usage = `
import "github.com/aws/aws-sdk-go-v2/service/ec2"
cloudprovider.RegisterCloudProvider("sample", nil)
os.Getenv("SAMPLE_TOKEN") ImplementedElsewhere
`"""

    plain = init("ccm", CCM, config=Path("plain.toml"))
    started = init("ccm", {"nimbus/a_usage.go": go("nimbus", body=quoted)})

    assert (started["ccm"], started["cloud"]) == (plain["ccm"], plain["cloud"])
    assert "SAMPLE_TOKEN" not in started.target.read_text()


def test_a_flag_is_found_however_its_call_is_laid_out(init):
    body = """const first, name = 1, `cdi-dir`
func init() {
	flags.StringVar(at(options, "a, b"), /* Where specs go. */ name,
		filepath.Join(root,
			"cdi"), "")
}
func main() { kubeletplugin.Start(ctx) }"""

    started = init("dra", DRA | {"cmd/node/main.go": go("main", f"{HELPER}/kubeletplugin", body=body)})

    assert started["dra"]["command"] == ["bin/conformance/node", "--cdi-dir={cdi_dir}"]


def test_an_accessor_is_judged_by_its_own_return_statements(init):
    body = """func (c *cloud) Routes() (routes cloudprovider.Routes, supported bool) {
	if c.verbose { c.each(func() bool { return false }) }
	return c, true
}
func (c *cloud) LoadBalancer() (cloudprovider.LoadBalancer, bool) {
	switch c.mode { case "off": return nil, false }
	return c, true
}"""

    assert init("ccm", CCM | {"nimbus/cloud.go": go("nimbus", body=body)})["ccm"]["features"] == ["routes"]
