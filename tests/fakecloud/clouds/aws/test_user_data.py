import base64
import gzip

import pytest

from fakecloud.clouds.aws.boot.user_data import Machine, registration

MACHINE = Machine("i-0abc", "us-west-2b", "ip-10-0-0-9.us-west-2.compute.internal")
OWN_ID = "aws:///us-west-2b/i-0abc"
LABELS = {"team": "a", "empty": ""}
TAINTS = [{"key": "new", "effect": "NoExecute"}, {"key": "gpu", "value": "yes", "effect": "NoSchedule"}]
FLAGS = '--node-labels="team=a,empty=" --register-with-taints="new:NoExecute,gpu=yes:NoSchedule"'


def node_config(spec):
    return f"apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {spec}\n"


def mime(*parts, headers="Content-Type: application/node.eks.aws"):
    body = "".join(f"--//\n{headers}\n\n{part}\n" for part in parts)
    return f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="//"\n\n{body}--//--\n'


def windows(arguments):
    script = '[string]$File = "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1"'
    return f"<powershell>\n{script}\n& $File -EKSClusterName 'c' {arguments}\n</powershell>"


def read(text):
    return registration(text.encode(), MACHINE)


NODEADM = node_config(
    {"kubelet": {"config": {"registerWithTaints": TAINTS}, "flags": ['--node-labels="team=a,empty="']}}
)
BOOTSTRAP = f"#!/bin/bash -xe\nexec > >(tee log) 2>&1\n/etc/eks/bootstrap.sh 'c' \\\n--kubelet-extra-args '{FLAGS}'"
FORMS = {
    "nodeadm": NODEADM,
    "nodeadm-mime": mime("#!/bin/sh\necho it's: {", NODEADM),
    "nodeadm-base64": mime(base64.b64encode(NODEADM.encode()).decode(), headers="Content-Transfer-Encoding: base64"),
    "nodeadm-flags": node_config({"kubelet": {"flags": FLAGS.split()}}),
    "bootstrap": BOOTSTRAP,
    "bootstrap-mime": mime("#!/bin/sh\ntrue", BOOTSTRAP, headers="Content-Type: text/x-shellscript"),
    "windows": windows(f"-KubeletExtraArgs '{FLAGS}'"),
    "windows-escaped": windows('-KubeletExtraArgs "' + FLAGS.replace('"', '`"') + '"'),
    "bottlerocket": """[settings.kubernetes]
        node-labels = { team = "a", empty = "" }
        node-taints = { new = [":NoExecute"], gpu = "yes:NoSchedule" }""",
    "kubelet": f"""#!/bin/sh
        kubelet --provider-id=aws:///$(imds placement/availability-zone)/$(imds instance-id) {FLAGS}""",
    "kubelet-variables": f"""#!/bin/bash
        # It's a comment; kubelet --provider-id=no
        cat > notes <<'END'\nkubelet --provider-id=no\nEND
        ZONE=$(imds placement/availability-zone); export ID="$(imds /latest/meta-data/instance-id)"
        kubelet --version
        exec /usr/bin/kubelet --node-ip "$(hostname -i)" --provider-id "aws:///$ZONE/${{ID}}" \\
            {FLAGS}""",
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_node(form, pack):
    assert registration(pack(FORMS[form].encode()), MACHINE) == {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": MACHINE.hostname, "labels": LABELS},
        "spec": {"providerID": OWN_ID, "taints": TAINTS},
    }


@pytest.mark.parametrize(
    "text", [node_config({}), "#!/bin/sh\n/etc/eks/bootstrap.sh c", windows(""), "[settings.kubernetes]"]
)
def test_no_label_or_taint_is_made_up(text):
    assert read(text)["metadata"]["labels"] == {}
    assert read(text)["spec"] == {"providerID": OWN_ID, "taints": []}


def test_a_kubelet_with_no_provider_id_has_none():
    assert read("#!/bin/sh\nkubelet --v=2")["spec"] == {"taints": []}


def test_single_quotes_stop_substitution():
    assert read("#!/bin/sh\nkubelet '--provider-id=$(imds instance-id)'")["spec"]["providerID"] == "$(imds instance-id)"


@pytest.mark.parametrize(
    "text",
    [
        node_config({"kubelet": {"config": {"providerID": "x://1"}, "flags": ["--hostname-override=Mine"]}}),
        "[settings.kubernetes]\nprovider-id = 'x://1'\nhostname-override = 'mine'",
        "#!/bin/sh\nMORE='--provider-id=x://1 --hostname-override mine'\nkubelet $MORE",
    ],
)
def test_the_user_data_may_choose_the_name_and_the_id(text):
    assert (read(text)["metadata"]["name"], read(text)["spec"]["providerID"]) == ("mine", "x://1")


def test_node_configs_merge_in_order():
    first = {"config": {"registerWithTaints": TAINTS, "providerID": "x://1"}, "flags": ["--node-labels=a=1,b=1"]}
    second = {"config": {"registerWithTaints": TAINTS[:1]}, "flags": ["--node-labels=b=2"]}
    gates = {"featureGates": {"InstanceIdNodeName": True}}
    node = read(mime(node_config({"kubelet": first} | gates), node_config({"kubelet": second})))
    assert node["metadata"] == {"name": MACHINE.id, "labels": {"a": "1", "b": "2"}}
    assert node["spec"] == {"providerID": "x://1", "taints": TAINTS[:1]}


def test_a_flag_beats_the_configuration():
    kubelet = {"config": {"registerWithTaints": TAINTS}, "flags": ["--register-with-taints=only:NoSchedule"]}
    assert read(node_config({"kubelet": kubelet}))["spec"]["taints"] == [{"key": "only", "effect": "NoSchedule"}]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff\xfe\x00",
        b"\x1f\x8bnot gzip",
        gzip.compress(NODEADM.encode())[:-9],
        b"#cloud-config\nruncmd: [kubeadm join]",
        b"#!/bin/sh\nsystemctl start kubelet",
        b"#!/bin/sh\nkubelet --provider-id=$(cat /etc/id)",
        b"#!/bin/sh\nkubelet --provider-id=x $MORE_FLAGS",
        b"#!/bin/sh\nkubelet --provider-id=x --config /etc/kubelet.yaml",
        b"#!/bin/sh\nkubelet --register-with-taints=no-effect",
        b'#!/bin/sh\n/etc/eks/bootstrap.sh c --kubelet-extra-args "$FLAGS"',
        windows("-KubeletExtraArgs $flags").encode(),
        node_config({"kubelet": "text"}).encode(),
        b"[settings.host-containers]",
    ],
)
def test_what_cannot_be_read_gives_no_node(data):
    assert registration(data, MACHINE) is None


KEPT_BACK = {
    "nodeadm": node_config(
        {
            "kubelet": {
                "config": {
                    "maxPods": 8,
                    "kubeReserved": {"cpu": "200m", "memory": "512Mi"},
                    "systemReserved": {"cpu": "50m"},
                    "evictionHard": {"memory.available": "25%"},
                }
            }
        }
    ),
    "bottlerocket": """[settings.kubernetes]
max-pods = 8
kube-reserved = { cpu = "200m", memory = "512Mi" }
system-reserved = { cpu = "50m" }
eviction-hard = { "memory.available" = "25%" }
""",
}


@pytest.mark.parametrize("text", KEPT_BACK.values(), ids=KEPT_BACK)
def test_what_the_kubelet_keeps_back_is_not_allocatable(text):
    node = registration(text.encode(), MACHINE, {"cpu": "2", "memory": "4096Mi"})

    allocatable = {"cpu": "1750m", "memory": str((4096 - 512 - 1024) << 20)}
    assert node["status"] == {"capacity": {"pods": "8"}, "allocatable": allocatable}
