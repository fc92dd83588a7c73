"""`doctor`, through the command: what it finds, what it calls miswired, and whether a run bears out its forecast."""

import json
import os
import re
import signal
import tomllib
from pathlib import Path

import tomlkit

from tests.support.command import (
    ROOT,
    all_gone,
    descendants,
    driver_variant,
    finish,
    reference_target,
    run,
    start,
    variant,
    wait_for,
    write_target,
)
from tests.support.diagnosis import assert_agrees, claims, lacked
from tests.support.in_process import call

FAKE = [str(ROOT / "tests" / "variants" / "own_cloud.py"), "{port:api}", "{scratch}"]
API = "http://127.0.0.1:{port:api}"
DIALECT = "test/conformance/cloud.py"
REGION = {"AWS_REGION": "us-west-2", "AWS_DEFAULT_REGION": "us-west-2"}


def write_suites(folder, suites, **tables):
    target = {}
    for suite, keys in suites.items():
        target |= reference_target(suite=suite, **{suite: keys}, **tables)
    (folder / "conformance.toml").write_text(tomlkit.dumps(target))


def part_about(suite, done):
    return " ".join(re.search(rf"^{suite}: .*?(?=^starting |^\w+: \w+$|\Z)", done.stdout, re.M | re.S)[0].split())


def _counting_parts_as_not_run(forecast):
    """A rule is not run unless all its cases are."""
    parts = r"(\d+) will run in part, (\d+) cannot run"
    return re.sub(parts, lambda found: f"{int(found[1]) + int(found[2])} cannot run", forecast)


def test_a_run_bears_out_the_forecast_and_its_files_are_left_alone(tmp_path):
    ccm = {"bridge_command": None, "env": REGION | {"AWS_ENDPOINT_URL": "{cloud_url}"}}
    suites = {"ccm": ccm, "node": {"ccm_command": None}, "extender": {"modes": "nodes"}}
    write_suites(tmp_path, suites, cloud={"tier": "none"})
    real = call(tmp_path, "run")
    before = {path: path.read_bytes() for path in real.out.rglob("*") if path.is_file()}

    done = call(tmp_path, "doctor")

    assert (real.report["gate"]["reasons"], done.code) == (["no MUST of ccm passed"], 0), real.output + done.output
    assert_agrees(done.output, real.report)
    assert {"Launch", "SetFault", "node.ccm_command"} <= claims(done.output, "NEEDS").keys()
    assert list(claims(done.output, "MORE")) == ["extender.names-mode"]
    for suite in suites:
        outcomes = [each["outcome"] for name, each in real.results.items() if name.startswith(suite)]
        words = {"passed": "will run", "not-run": "cannot run", "not-applicable": "not applicable"}
        tally = ", ".join(f"{outcomes.count(each)} {word}" for each, word in words.items() if each in outcomes)
        assert f"rules {tally}" in _counting_parts_as_not_run(part_about(suite, done))
    assert "policy node_deletion = keep" in part_about("ccm", done)
    assert "Node conformance-node" in part_about("node", done)
    assert "nodes: filter keeps 5 Nodes, prioritize answers" in part_about("extender", done)
    assert {path: path.read_bytes() for path in before} == before
    new = {path for path in real.out.rglob("*") if path.is_file()} - before.keys()
    assert {path.parents[1] for path in new} == {real.out / "doctor" / "logs"}
    assert "logs conformance-out/doctor/logs/" in done.words


def test_with_the_controls_and_keys_of_kwok_it_foresees_what_kwoks_report_needs(tmp_path):
    served = ("Instances", "Terminate", "Reserve", "CancelReservation", "Registration")
    fewer = f"import runpy, sys, fakecloud.clouds.aws.cloud as aws; aws.CONTROLS = {served}; "
    fewer += "runpy.run_path(sys.argv.pop(1))"
    keys = {"env": REGION | {"AWS_ENDPOINT_URL": API}, **dict.fromkeys(["drift_patch", "unavailable_ttl"])}
    without = tomllib.loads((ROOT / "examples" / "karpenter-kwok" / "conformance.toml").read_text())["cloud"]["without"]
    cloud = {"tier": "bridge", "command": ["{python}", "-c", fewer, *FAKE], "without": without}
    write_target(tmp_path, cloud=cloud, karpenter=keys)

    done = call(tmp_path, "doctor")

    assert (done.code, (done.out / "report.json").exists()) == (0, False), done.output
    report = json.loads((ROOT / "reports/karpenter/karpenter-kwok/v1.15.2.json").read_text())
    # The reference has no release binary.
    called = [each for each in report["results"] if not each["id"].startswith("karpenter.lifecycle.")]
    assert claims(done.output, "NEEDS") == lacked(report | {"results": called})
    for said in (
        "provider reference",
        "NodeClass ReferenceNodeClass default, Ready=True",
        "types 12, with 64 offerings",
        "passed the self-check: Instances",
        "gateway not in front of the cloud's API",
        "Serve Launch(",
    ):
        assert said in done.words


def test_one_suites_trouble_hides_no_others(tmp_path):
    node_class = Path(reference_target()["karpenter"]["node_class"]).read_text()
    (tmp_path / "class.yaml").write_text(node_class.replace("discovery: conformance", "discovery: elsewhere"))
    suites = {
        "ccm": {"build": ["sh", "-c", "echo 'main.go:3: undefined: x'; exit 1"]},
        "dra": {"command": driver_variant("PublishesNothing")},
        "karpenter": {"node_class": "class.yaml"},
        "node": {"command": ["sh", "-c", r'printf "\033[31m$API_TOKEN"; exit 7'], "env": {"API_TOKEN": "hunter2-2"}},
        "volumes": {"command": None},
    }
    write_suites(tmp_path, suites, timeouts={"ready": "2s"})

    done = call(tmp_path, "doctor")

    assert done.code == 2
    assert re.search("ERROR the build .*undefined: x.* next step .*ccm.build", part_about("ccm", done))
    assert "undefined: x" in (done.out / "doctor" / "logs" / "build" / "ccm.log").read_text()
    assert " mounts " in part_about("dra", done)
    assert re.search("driver widget.example.com .*ERROR .*published no device.*dra.setup", part_about("dra", done))
    assert re.search("ERROR .*did not become ready.*Ready=False .*karpenter.node_class", part_about("karpenter", done))
    assert re.search(r"ERROR .*exited with code 7.*\\x1b\[31m\[redacted\]", part_about("node", done))
    assert part_about("volumes", done).startswith("volumes: ready")
    assert claims(done.output, "NEEDS") == {
        "volumes.command": {"volumes.topology", "volumes.reclaimed", "volumes.own-disk"}
    }
    assert done.words.endswith("exit 2: ccm and dra and karpenter and node are miswired")
    assert not re.search("hunter2|\x1b", done.published())
    assert "Traceback" not in done.output


def test_a_driver_that_registers_in_another_folder(tmp_path):
    write_target(tmp_path, "socket-beside-the-registry", suite="dra", timeouts={"start": "1s"})

    done = call(tmp_path, "doctor", "dra")

    assert done.code == 2
    assert re.search("no registration socket appeared.*must register in {registry_dir}", done.words), done.output


def test_calls_that_go_round_the_gateway_and_a_wrong_control_are_both_told(tmp_path):
    cloud = {"tier": "bridge", "command": ["{python}", *FAKE, "ignores-SetState"], "api": API}
    ccm = {"env": REGION | {"AWS_ENDPOINT_URL": API, "UNREAD": "{cloud_url}"}, "bridge_command": None}
    write_target(tmp_path, suite="ccm", cloud=cloud, ccm=ccm, timeouts={"terminate": "200ms", "converge": "15s"})

    done = call(tmp_path, "doctor")

    assert done.code == 2
    assert "failed the self-check: SetState" in done.words
    assert done.words.count("the cloud control's SetState left") == 1
    assert re.search("ERROR no call of the implementation's reached the gateway.*{cloud_url}", done.words), done.output


def test_a_refused_host_is_named_as_the_cause(tmp_path):
    provider = {"command": variant("ForgetsItsEndpoint"), "env": {"SCHEME": "https"}}
    write_target(tmp_path, karpenter=provider, timeouts={"converge": "100ms"})

    done = run(tmp_path, "doctor")

    assert done.code == 2
    assert re.search("ERROR .* api.cloud.invalid, which the gateway refused.*allow_hosts", done.words), done.output


def write_dialect(folder, suite, more=""):
    """Points the suite's reference at the dialect that init writes."""
    (folder / "go.mod").write_text("module example.com/provider\n")
    keys = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_MAX_ATTEMPTS": "1"}
    table = {"env": REGION | keys | {"AWS_ENDPOINT_URL": "{cloud_url}"}}
    write_target(folder, suite=suite, cloud={"tier": DIALECT}, timeouts={"ready": "3s"}, **{suite: table})
    assert call(folder, "init", suite, "--cloud-control").code == 0
    with (folder / DIALECT).open("a") as file:
        file.write(more)


def test_a_call_that_a_dialect_lacks_is_named_with_its_decorator(tmp_path):
    write_dialect(tmp_path, "karpenter")

    for command in (["doctor"], ["run", "karpenter.create.provider-id"]):
        done = call(tmp_path, *command)

        assert done.code == 2, done.output
        assert re.search(r'@call\("POST /\?Action=Describe\w+", reads=True\)', done.output), done.output
        assert f"Add each to {DIALECT}" in done.words


def test_a_missing_call_is_named_while_the_doctor_still_waits(tmp_path):
    write_dialect(tmp_path, "karpenter")
    target = tmp_path / "conformance.toml"
    target.write_text(target.read_text().replace('ready = "3s"', 'ready = "10m"'))
    process = start(tmp_path, "doctor")

    line = next(each for each in process.stdout if "missing" in each)
    os.killpg(process.pid, signal.SIGINT)

    assert "the fake cloud does not implement Describe" in line
    assert finish(process, tmp_path, timeout=20).words.endswith("exit 2: interrupted")


def mark_as_guessed(folder, *keys):
    target = folder / "conformance.toml"
    target.write_text(re.sub(rf"(?m)^(?=({'|'.join(keys)}) = )", "# Guessed: from a sample.\n", target.read_text()))


def test_the_guesses_of_a_provider_are_tried(tmp_path):
    (tmp_path / "same.yaml").write_text("spec: {}")
    write_target(tmp_path, karpenter={"not_ready_patch": "same.yaml"})
    mark_as_guessed(tmp_path, "node_class", "drift_patch", "not_ready_patch", "unavailable_ttl")

    done = call(tmp_path, "doctor")

    assert done.code == 0, done.output
    for said in (
        "held: karpenter.node_class (",
        "held: karpenter.drift_patch (IsDrifted then says",
        "wrong: karpenter.not_ready_patch (",
        "not exercised: karpenter.unavailable_ttl (",
    ):
        assert said in done.words, done.output


def test_a_config_that_alone_keeps_a_claim_from_being_prepared_is_wrong(tmp_path):
    write_target(tmp_path, suite="dra", dra={"config": None}, timeouts={"converge": "1s"})
    target = tmp_path / "conformance.toml"
    target.write_text(target.read_text().replace("[dra]\n", '[dra]\nconfig = { kind = "Unheard" }\n'))
    mark_as_guessed(tmp_path, "config", "command")

    done = call(tmp_path, "doctor")

    assert "held: dra.command (it publishes devices) wrong: dra.config (" in done.words, done.output


def test_a_bug_in_a_dialect_is_shown_with_its_line(tmp_path):
    write_dialect(
        tmp_path, "karpenter", '    @call("POST /")\n    def answer(self, request):\n        return self.modle\n'
    )

    done = call(tmp_path, "doctor")

    assert done.code == 2, done.output
    assert re.search(r'cloud.py", line \d+, in answer .* no attribute .modle.', done.words), done.output
    assert f"a fault of {DIALECT}, not of the provider" in done.words


def test_a_provider_that_is_only_wrong_is_not_miswired(tmp_path, screen):
    write_target(tmp_path, karpenter={"command": variant("PanicsInCreate")})

    done = call(tmp_path, "doctor")

    assert done.code == 0, done.output
    assert done.output == screen


def test_ctrl_c_leaves_nothing(tmp_path, marks):
    write_target(
        tmp_path, suite="dra", dra={"command": driver_variant("HangsInUnprepare"), "env": {"MARKS": str(marks)}}
    )
    process = start(tmp_path, "doctor")
    wait_for((marks / "hanging").exists)
    started = descendants(process.pid)
    scratch = {found for each in started.values() for found in re.findall(r"/[^\s=]*/conformance-\w{8}(?=/)", each)}

    os.killpg(process.pid, signal.SIGINT)
    done = finish(process, tmp_path, timeout=20)

    assert (done.code, done.stderr) == (2, "")
    assert done.words.endswith("exit 2: interrupted")
    assert all_gone(started)
    assert scratch
    assert not any(Path(each).exists() for each in scratch)


def test_a_driver_that_dies_for_want_of_a_file_in_sys_is_told_of_the_starters(tmp_path):
    dies = "echo 'open /sys/class/accel: no such file or directory'; exit 1"
    write_target(tmp_path, suite="dra", dra={"command": ["sh", "-c", dies]})

    done = call(tmp_path, "doctor", "dra")

    assert done.code == 2
    assert re.search("next step It reads /sys/class/accel, and dra.mounts .* init dra --hardware", done.words), (
        done.output
    )


def test_a_drivers_nri_plugin_is_named_with_its_events(tmp_path):
    write_target(tmp_path, "hook-works-once", suite="dra")

    done = call(tmp_path, "doctor", "dra")

    assert done.code == 0, done.output
    assert re.search(r"NRI \S+ subscribes to [\w, ]*CreateContainer", done.words), done.output
