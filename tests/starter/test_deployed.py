"""What `init` takes from a project's chart or manifests, and what it leaves there."""

import json

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from conformance.cli.init import init as command
from tests.starter.modules import CCM, DRA, EC2, KARPENTER, go

NRI = "github.com/containerd/nri/pkg/stub"
CHART = {
    "chart/Chart.yaml": "name: nimbus",
    "chart/values.yaml": "index: 42\nmode: shared\ndebug: false\nimage: {name: node}",
    "chart/templates/plugin.yaml": """kind: DaemonSet
spec:
  template:
    spec:
      containers:
      - name: sidecar
        command: [driver-webhook]
        env: [{name: MODE, value: sidecar}]
      - image: {{ .Values.image.name }}:{{ .Values.image.tag | default .Chart.AppVersion }}
        args: [--pool=$(MY_NODE), --speed=9, --v=4]
        env:
        - {name: MY_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: UNREAD, value: "1"}
        - {name: TUNED, value: "9"}
        - {name: CDI_ROOT, value: /var/run/cdi}
        - name: MODE
          value: {{ .Values.mode }}
        - name: NRI_PLUGIN_IDX
          value: {{ .Values.index | quote }}
        - name: FABRIC
          value: {{ required "Name the fabric." .Values.fabric }}
        {{- if .Values.debug }}
        - {name: DEBUG, value: "1"}
        {{- end }}
""",
}


def workload(volumes=(), **container):
    pod = {"containers": [container], "volumes": list(volumes)}
    return yaml.dump({"kind": "Deployment", "spec": {"template": {"spec": pod}}})


def from_secret(name, **more):
    return {"name": name, "valueFrom": {"secretKeyRef": {"name": "cloud", "key": "a", **more}}}


def on_the_node(body, paths, **container):
    """`paths` maps each path in the container to that on its node."""
    volumes = [{"name": at, "hostPath": {"path": path}} for at, path in paths.items()]
    mounts = [{"name": at, "mountPath": at} for at in paths]
    manifest = workload(volumes, command=["/bin/node"], volumeMounts=mounts, **container)
    return DRA | {"cmd/node/more.go": go("main", body=body), "deploy/plugin.yaml": manifest}


def test_a_chart_gives_what_the_code_has_no_default_for(init):
    body = """var a = []string{os.Getenv("MY_NODE"), os.Getenv("MODE"), os.Getenv("DEBUG"), getEnvOr("TUNED", "3")}
var b, c = flag.String("pool", "", ""), flag.Int("speed", 3, "")"""

    started = init("dra", DRA | CHART | {"cmd/node/more.go": go("main", NRI, body=body)})

    assert started["dra"]["env"] == {"NRI_PLUGIN_IDX": "42", "MY_NODE": "{node}", "MODE": "shared", "FABRIC": "TODO"}
    assert (started["dra"]["command"][2:], started.todo) == (["--pool={node}"], ["FABRIC"])
    assert '# Guessed: shared, as in chart/templates/plugin.yaml.\nMODE = "shared"' in started.target.read_text()


def test_a_sys_that_is_mounted_elsewhere_gets_the_fake_there(init):
    started = init("dra", on_the_node('const caps = "/host-sys/devices/accel/caps"', {"/host-sys": "/sys/"}))

    assert (started["dra"]["mounts"], started.todo) == ({"/host-sys": "{scratch}/sys"}, ["setup"])
    assert "{scratch}/sys/devices/accel/caps" in started.output


def test_a_fake_that_init_writes_is_shown_at_both_places(init):
    started = init("dra", on_the_node('const cpus = "/host/sys/devices/system/cpu"', {"/host": "/", "/unused": "/sys"}))

    assert (started["dra"]["mounts"], started.todo) == (dict.fromkeys(["/sys", "/host/sys"], "{scratch}/sys"), [])


@pytest.mark.parametrize(
    ("default", "env", "paths", "survives"),
    [
        ("/etc/cdi", [], {"/etc/cdi": "/etc/cdi"}, True),
        ("/etc/cdi", [], {"/etc/cdi": "/var/run/cdi"}, None),
        ("/etc/cdi", [{"name": "CDI_ROOT", "value": "/var/run/cdi"}], {"/etc": "/etc", "/var": "/var"}, None),
        ("/var/run/cdi", [{"name": "CDI_ROOT", "value": "/specs"}], {"/specs": "/etc/cdi"}, True),
    ],
)
def test_cdi_specs_survive_a_reboot_only_in_the_nodes_etc(init, default, env, paths, survives):
    files = on_the_node("", paths, env=env)
    files["cmd/node/main.go"] = files["cmd/node/main.go"].replace("/var/run/cdi", default)

    assert init("dra", files)["dra"].get("cdi_survives_reboot") is survives


def test_what_a_ccm_takes_from_secrets_is_required_unless_optional(init):
    env = [from_secret("NIMBUS_TOKEN"), from_secret("SDK_PROJECT"), from_secret("SDK_TEAM", optional=True)]
    env.append({"name": "NIMBUS_ENDPOINT", "value": "https://api.nimbus.invalid"})
    secret = "kind: Secret\nmetadata: {name: more}\nstringData: {SDK_ZONE: real-value}"
    manifest = workload(image="acme/nimbus:v1", env=env, envFrom=[{"secretRef": {"name": "more"}}])

    started = init("ccm", CCM | {"deploy/ccm.yaml": manifest, "deploy/secret.yaml": secret})

    del (taken := started["ccm"]["env"])["METRICS_ADDR"]
    assert taken == {"NIMBUS_TOKEN": "not-a-real-secret", "SDK_PROJECT": "TODO", "SDK_ZONE": "TODO"}


def test_a_variable_that_our_fake_sets_is_not_overridden(init):
    manifest = workload(image="nimbus", env=[from_secret("AWS_SECRET_ACCESS_KEY"), from_secret("OWN_TOKEN")])

    env = init("ccm", CCM | {"deploy/ccm.yaml": manifest, "nimbus/sdk.go": go("nimbus", EC2)})["ccm"]["env"]

    assert ("AWS_SECRET_ACCESS_KEY" in env, "OWN_TOKEN" in env) == (False, True)


@pytest.mark.parametrize(
    ("file", "args", "wanted"),
    [("deploy/a.yaml", ["--cloud-config", "/etc/a"], True), ("deploy/a.yaml", [], False), ("e2e/a.yaml", [], True)],
)
def test_the_manifest_shows_whether_a_ccm_needs_its_config_file(init, file, args, wanted):
    reads = CCM["nimbus/cloud.go"].replace("func(io.Reader)", "func(config io.Reader)")

    started = init("ccm", CCM | {"nimbus/cloud.go": reads, file: workload(args=["--cloud-provider=nimbus", *args])})

    assert ("command" in started.todo, "--cloud-config=TODO" in started["ccm"]["command"]) == (wanted, bool(args))


def test_a_file_that_a_provider_gets_by_a_flag_is_asked_for_in_its_variable(init):
    body = 'var _ = fs.String("cloud-config", env.WithDefaultString("CLOUD_CONFIG", ""), "")'
    mount = {"volumeMounts": [{"name": "a", "mountPath": "/etc/nimbus"}], "args": ["-cloud-config=/etc/nimbus/a.yaml"]}
    manifest = workload([{"name": "a", "secret": {"secretName": "a"}}], image="karpenter", **mount)

    started = init("karpenter", KARPENTER | {"pkg/cloud/flags.go": go("cloud", body=body), "deploy/a.yaml": manifest})

    assert (started["karpenter"]["env"], started.todo) == ({"CLOUD_CONFIG": "TODO"}, ["CLOUD_CONFIG"])


WORDS = st.sampled_from(["name", "value", "valueFrom", "secretKeyRef", "secretRef", "mountPath", "hostPath", "path"])
SHAPES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["NODE_NAME", "MODE", "/sys", "{x}", "\n", "--a=$(B)"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)


@settings(max_examples=settings().max_examples // 3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.fixed_dictionaries(dict.fromkeys(["env", "envFrom", "args", "volumeMounts"], SHAPES)), SHAPES)
def test_a_container_of_any_shape_gives_a_target(write, capsys, container, volumes):
    pod = {"containers": [container | {"command": ["node"]}], "volumes": volumes}
    spec = json.dumps({"template": {"spec": pod}})
    write(DRA | {"deploy/a.yaml": f"kind: DaemonSet\n# containers:\nspec: {spec}"})

    command("dra", print_only=True)

    assert 'command = ["bin/conformance/node"' in capsys.readouterr().out
