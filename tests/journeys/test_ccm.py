"""The CCM suite through the command: the demo, each way alone, another cloud, and binaries that do not start."""

import re

import pytest

from conformance.suites import catalogue
from conformance.suites.ccm.features import ONLY_FROM_OUTSIDE
from tests.support.command import ROOT, run, write_target
from tests.support.in_process import call

REFERENCE = ["{python}", "-m", "conformance.suites.ccm.reference"]
DELETION = [f"ccm.node-deletion.{name}" for name in ("terminates", "only-its-own", "only-on-delete", "durable")]


def target(folder, cloud=None, timeouts=None, **keys):
    write_target(folder, suite="ccm", ccm=keys, cloud=cloud or {}, timeouts={"converge": "15s"} | (timeouts or {}))


@pytest.mark.thorough
def test_the_reference_is_conformant_when_it_terminates_instances(tmp_path):
    """The policy makes no difference to the bridge, so those cases are not run twice."""
    done = run(tmp_path, "demo", "ccm.*/black-box", "--node-deletion", "terminate", "--strict")

    cases = {case["id"]: case["outcome"] for result in done.results.values() for case in result["cases"]}
    assert done.code == 0, done.output
    others = {name: outcome for name, outcome in cases.items() if name.endswith("/black-box") and outcome != "passed"}
    by_the_bridge = [
        case.id for rule in catalogue.rules("ccm") for case in rule.cases if ONLY_FROM_OUTSIDE in case.features
    ]
    assert others == dict.fromkeys(
        ["ccm.node.delete-keeps-instance/black-box", "ccm.api.permitted/black-box", *by_the_bridge], "not-applicable"
    )
    assert [rule for rule, each in done.results.items() if each["extension"]] == [
        "ccm.node.delete-keeps-instance",
        *DELETION,
    ]
    assert "pass ccm.node-deletion.durable our extension" in done.words
    assert "policies node_deletion = terminate" in done.words


def test_a_failure_from_outside_explains_itself(tmp_path):
    case = "ccm.instances.gone-not-exists/black-box"

    done = call(tmp_path, "demo", case, "--fault", "gone-is-an-error")

    assert (done.code, done.report["groups"]["ccm.instances"]) == (1, "not-conformant")
    assert done.report["groups"]["ccm.lb"] == "not-run"
    story = [
        f"FAIL {case} (MUST) a Node whose instance is terminated was not deleted",
        "expected the Node deleted, within 2.05s (timeouts.converge)",
        "it logged:",
        "instance not found",
        "controllers/nodelifecycle/node_lifecycle_controller.go, MonitorNodes",
        "kubelet Node ip-",
        "ccm patch nodes/ip-",
        "terminated behind the provider's back",
        f"rerun provider-conformance demo {case} --fault gone-is-an-error",
    ]
    assert re.search(".*".join(map(re.escape, story)), done.words), done.output


def test_a_command_alone_is_enough_and_its_own_flags_win(tmp_path):
    (tmp_path / "secret.yaml").write_text(
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hunter22}}"
    )
    script = 'echo "$@" > flags; echo hunter22; exec "$@"'
    command = ["sh", "-c", script, "-", *REFERENCE, "--node-monitor-period", "0.1s"]
    target(tmp_path, command=command, bridge_command=None, features=None, manifests="secret.yaml")

    done = call(tmp_path, "run", "*.running-exists", "*.accessors", "*.gone-by-name", "*.ensure-address")

    assert done.code == 0, done.output
    assert [each["outcome"] for each in done.results["ccm.instances.running-exists"]["cases"]] == [
        "not-run",
        "passed",
    ]
    unsaid = ["ccm.provider.accessors", "ccm.instances.gone-by-name", "ccm.lb.ensure-address"]
    assert [done.results[rule]["cases"][-1]["missing"] for rule in unsaid] == [
        ["ccm.interface"],
        ["ccm.by-name"],
        ["ccm.lb"],
    ]
    assert done.report["verdicts"] == {"ccm": "partial"}
    flags = (tmp_path / "flags").read_text().split()
    assert {"--leader-elect=false", "--secure-port=0", "--cluster-name=conformance"} <= set(flags)
    assert sum(flag.startswith("--node-monitor-period") for flag in flags) == 1
    assert "hunter22" not in done.published()
    assert not (done.out / "logs" / "ccm-interface").exists()


def on_another_cloud(tmp_path):
    control = ["{python}", str(ROOT / "tests" / "variants" / "ccm_cloud.py"), "{scratch}/address"]
    command = ["sh", "-c", 'AWS_ENDPOINT_URL=$(cat "$0") exec "$@"', "{scratch}/address", *REFERENCE]
    cloud, env = {"tier": "bridge", "command": control}, {"AWS_REGION": "us-west-2"}
    target(tmp_path, cloud, command=command, bridge_command=None, without=["interface"], env=env)


def test_routes_that_were_there_before_are_not_put_at_risk(tmp_path):
    on_another_cloud(tmp_path)

    done = call(tmp_path, "run", "ccm.routes")

    assert done.code == 2
    assert "the cloud already has routes that these checks would delete: 10.244.7.0/24" in done.words


def test_a_cloud_of_ones_own_unlocks_what_it_serves_and_is_left_clean(tmp_path):
    on_another_cloud(tmp_path)
    rules = [
        "stopped-still-exists",
        "gone-not-exists",
        "ports-converge",
        "backends-converge",
        "delete-complete",
        "ensure-idempotent",
    ]

    done = call(tmp_path, "run", *(f"ccm.*.{rule}" for rule in rules))

    ran = {rule.rpartition(".")[2]: each for rule, each in done.results.items() if each["reason"] != "deselected"}
    assert (done.code, done.report["verdicts"], done.report["notices"]) == (0, {"ccm": "partial"}, []), done.output
    assert {rule: each["message"] or each["outcome"] for rule, each in ran.items()} == {
        "stopped-still-exists": "needs SetState",
        "gone-not-exists": "passed",
        "ports-converge": "needs listeners in LoadBalancers",
        "ensure-idempotent": "needs listeners in LoadBalancers",
        "backends-converge": "passed",
        "delete-complete": "passed",
    }


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo Error: unknown flag: $1; exit 1", ["exited with code 1", "set ccm.standard_flags = false"]),
        ("sleep 60", ["did not list or watch Nodes or Services within 1s", "It must use $KUBECONFIG"]),
    ],
    ids=["exits", "never-looks"],
)
def test_a_binary_that_does_not_start_is_an_error(tmp_path, script, said):
    target(tmp_path, {"tier": "none"}, {"start": "1s"}, command=["sh", "-c", script, "-"], bridge_command=None)

    done = call(tmp_path, "run")

    assert done.code == 2
    assert all(words in done.words for words in said), done.output
    assert not {"passed", "failed"} & {each["outcome"] for each in done.results.values()}
