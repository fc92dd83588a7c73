"""What we read from a kubelet's settings, and what the [node] table accepts."""

from decimal import Decimal

import pytest

from conformance.core.errors import SetupError
from conformance.suites import catalogue
from conformance.suites.node import kubelet
from conformance.suites.node.intent import declared, of_kubelet
from conformance.suites.node.model import Taint
from conformance.suites.node.target import NodeTable
from conformance.target.target import load_target
from fakecloud.kubelet.node import is_forbidden
from fakecloud.kubelet.settings import Settings

MI = 1 << 20


def intent(*flags, **config):
    return of_kubelet(Settings(flags, config), "host", 1000 * MI)


def prepare(folder, text):
    (path := folder / "conformance.toml").write_text(text)
    return catalogue.suites()["node"].prepare(load_target(path, {"node": NodeTable}), folder, print)


def test_flags_are_read_in_every_spelling_and_labels_add_up():
    found = intent(
        "--node_labels", "a=1, b=", "--node-labels=c=3", "--hostname-override= Upper ", "--node-ip", "::,10.0.0.1"
    )

    assert (found.labels, found.name, found.node_ips) == ({"a": "1", "b": "", "c": "3"}, "upper", ("10.0.0.1",))


def test_a_flag_beats_the_configuration_and_the_last_flag_wins():
    config = {"providerID": "x://file", "registerWithTaints": [{"key": "file", "effect": "NoExecute"}]}
    flags = [
        "--register-with-taints=first:NoSchedule",
        "--register-with-taints=last=1:NoSchedule",
        "--provider-id=x://flag",
    ]

    assert (intent(**config).provider_id, intent(**config).taints) == ("x://file", (Taint("file", "", "NoExecute"),))
    assert (intent(*flags, **config).provider_id, intent(*flags, **config).taints) == (
        "x://flag",
        (Taint("last", "1", "NoSchedule"),),
    )
    assert not intent(enableControllerAttachDetach=False).attach_detach
    assert intent("--enable-controller-attach-detach", enableControllerAttachDetach=False).attach_detach


@pytest.mark.parametrize(
    ("flags", "config", "cpu", "mebibytes"),
    [
        ([], {}, 0, 100),
        (
            ["--kube-reserved=cpu=250m,memory=1Mi"],
            {"systemReserved": {"cpu": 1}, "kubeReserved": {"cpu": "9"}},
            "1.25",
            101,
        ),
        (["--reserved-cpus=0-2,5"], {"kubeReserved": {"cpu": "1"}}, 4, 100),
        (["--eviction-hard=memory.available<5%"], {}, 0, 50),
        ([], {"evictionHard": {"nodefs.available": "5%"}}, 0, 0),
        ([], {"evictionHard": {"nodefs.available": "5%"}, "mergeDefaultEvictionSettings": True}, 0, 100),
        (["--experimental-allocatable-ignore-eviction"], {}, 0, 0),
    ],
)
def test_what_is_reserved(flags, config, cpu, mebibytes):
    assert intent(*flags, **config).reserved == {"cpu": Decimal(cpu), "memory": mebibytes * MI}


def test_only_a_reservation_finer_than_a_millicore_may_be_rounded():
    assert intent("--kube-reserved=cpu=0.125", "--system-reserved=cpu=80m").cpu_rounding == 0
    assert intent("--kube-reserved=cpu=0.0624", "--system-reserved=cpu=62.5m").cpu_rounding == Decimal("0.002")


def test_a_reservation_that_the_machine_cannot_hold_is_refused():
    flag = "--kube-reserved=memory=70Gi"

    with pytest.raises(SetupError, match=r"reserve 71780Mi memory, and the kubelet's machine here has 65536Mi memory"):
        kubelet.machine_for(intent(flag), Settings([flag]))


def test_paths_cgroups_and_static_pods_are_never_passed_on():
    flags = ["--root-dir", "/etc", "--pod-manifest-path=/etc", "--cgroups-per-qos", "--max-pods", "9", "-v", "2"]
    settings = Settings(flags, {"kind": "KubeletConfiguration", "staticPodPath": "/etc", "maxPods": 8, 1: 2})

    assert (list(map(str, settings.used_flags)), settings.used_config) == (["--max-pods=9", "--v=2"], {"maxPods": 8})
    assert settings.unused == ["--root-dir", "--pod-manifest-path", "--cgroups-per-qos", "staticPodPath", "1"]


def test_which_labels_a_node_may_not_give_itself():
    forbidden = [
        "kubernetes.io/role",
        "node-role.kubernetes.io/a",
        "k8s.io/a",
        "topology.k8s.io/a",
        "xnode.kubernetes.io/a",
    ]
    allowed = ["plain", "kubernetes.io", "notkubernetes.io/a", "topology.k8s.aws/zone-id", "a.node.kubernetes.io/b"]

    assert list(filter(is_forbidden, [*forbidden, *allowed, "topology.kubernetes.io/zone"])) == forbidden


@pytest.mark.parametrize("program", ["/usr/bin/kubelet", "kubelet.exe", ""])
@pytest.mark.parametrize("gap", [" ", " \\\n  ", " \\\n", " \\ \r\n"])
def test_a_whole_command_line_can_be_pasted(program, gap):
    table = NodeTable(kubelet_flags=gap.join([program, "--root-dir=/kubelet", "--node-labels 'a=b'"]))

    assert table.kubelet_flags == ["--root-dir=/kubelet", "--node-labels", "a=b"]


def test_the_trial_of_the_flags_cannot_be_turned_into_a_start():
    assert Settings(["--help=false", "--v", "2", "-h=false", "--hairpin-mode"]).words_to_parse == [
        "--v",
        "2",
        "--hairpin-mode",
    ]


def test_a_node_ip_that_is_no_address_is_refused():
    with pytest.raises(SetupError, match=r"'\$IPV6' in --node-ip is not an IP address"):
        intent("--node-ip=10.0.0.1,$IPV6")
    with pytest.raises(SetupError, match=r"'eth0' in node.node_ip is not an IP address"):
        declared(NodeTable(command="a", node_ip="eth0"), str)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "names nothing that registers a Node"),
        ('kubelet_flags = ""\ncommand = "a"', "give either kubelet_flags"),
        ('kubelet_flags = ""\nnode_ip = "10.0.0.1"', "node_ip goes with command"),
        ('kubelet_flags = "--v=2 $KUBELET_EXTRA_ARGS"', "'$KUBELET_EXTRA_ARGS' is not a flag"),
        ("kubelet_flags = '--node-labels=\"a=b'", "has a quote that is not closed"),
        ('kubelet_config = "missing.yaml"', "cannot read"),
        ('kubelet_config = "other.yaml"', "holds 0 kubelet configurations"),
        ('command = "a"\ntaints = "dedicated=yes"', "should be key=value:Effect"),
        ('command = "a"\nreserved = { memory = "1GB" }', "node.reserved.memory: should be a quantity"),
        ('command = "a"\nselector = "a=b"', "selector chooses among the Nodes of a cluster"),
        ("external_cloud = true", "external_cloud needs a command"),
        ('kubelet_flags = []\n[cluster]\nbackend = "kind"', "the real kubelet joins only the embedded cluster"),
        ('command = "a"\nccm_command = "b"\n[cluster]\nbackend = "kind"', "node.ccm_command joins only the embedded"),
    ],
)
def test_a_bad_table_is_named(tmp_path, text, said):
    (tmp_path / "other.yaml").write_text("kind: NodeConfig\n")

    with pytest.raises(SetupError) as raised:
        prepare(tmp_path, f"[node]\n{text}\n")

    assert said in raised.value.problem.message
    assert raised.value.problem.hint


def test_without_namespaces_one_line_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(kubelet, "why_unavailable", lambda _: "unshare: Operation not permitted")

    with pytest.raises(
        SetupError, match=r"^the real kubelet runs only in a jail.*\(unshare: Operation not permitted\)$"
    ):
        prepare(tmp_path, "[node]\nkubelet_flags = []\n")
