"""Each case of each lifecycle rule fails on its fault, in a wrapper around the AWS provider, and says what is wrong.

The example's own report shows the same cases passing with no wrapper.
"""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
import tomlkit

from conformance.program.overlay import GoProgram, build_overlay, sources, wrap
from conformance.suites import catalogue
from tests.real.vet import vet
from tests.support.command import ROOT, finish, run, start

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("lifecycle-faults")]

EXAMPLE = ROOT / "examples/karpenter-aws"
WRAPPER = Path(__file__).with_name("faulty_provider") / "faults.go"
GROUP = "karpenter.lifecycle."
RULES = [rule for rule in catalogue.rules("karpenter") if rule.real_faults]
MESSAGES = {
    "pod-runs/plain": "registers under another provider ID",
    "pod-runs/restricted-label": "cannot join the cluster",
    "pod-placed/zone": "whose topology.kubernetes.io/zone it had ruled out",
    # If the kubelet puts the true label back before the pod is bound, no Node suits the pod.
    "pod-placed/architecture": "whose kubernetes.io/arch it had ruled out|go round in a loop|does not get onto",
    "pod-placed/capacity-type": "whose karpenter.sh/capacity-type it had ruled out",
    "pod-placed/spread": "whose topology.kubernetes.io/zone it had ruled out",
    "pod-fits": "has less memory for pods than the provider told core",
    "node-agrees": "between a Node and its claim: node.kubernetes.io/instance-type",
    "node-stays": "is marked as drifted though nothing has changed",
    "deletion/node": "never goes",
    "deletion/claim": "never goes",
    "deletion/pool": "never goes",
    "consolidation": "is never deleted",
    "drift-replaces": "is not marked as drifted",
    "node-class-waits": "the NodeClass has gone, while a NodeClaim refers to it",
    "spares-other-clusters": "has ended another cluster's machine",
    "dead-machine": "never goes",
    "dead-claim-collected": "is never deleted",
    "sold-out": "NodeClaims|is not launched",
    "outage": "is marked as drifted because of an outage",
    "killed-in-launch": "1 machine with no NodeClaim stays in the cloud",
    "orphan-collected": "1 machine with no NodeClaim stays in the cloud",
    "quiet": "goes on writing",
    "nothing-left": "still has what was made for them: volume",
}
# Most of these failures wait out a deadline, so the rules that run alone are shared among further runs.
APART = [
    ["sold-out", "quiet", "outage"],
    ["killed-in-launch", "orphan-collected"],
    ["dead-claim-collected", "nothing-left"],
]


@pytest.fixture(scope="module")
def overlay(tmp_path_factory, go):
    program = GoProgram(EXAMPLE, "github.com/aws/karpenter-provider-aws/cmd/controller", "main")
    source = sources(program.root)["main.go"]
    for module in ("sigs.k8s.io/karpenter", "github.com/aws/karpenter-provider-aws"):
        source = wrap(source, f"{module}/pkg/controllers", "NewControllers")
    return program.write_overlay(program.root, {"main.go": source}, [WRAPPER], tmp_path_factory.mktemp("faulty"))


@pytest.fixture(scope="module")
def target(overlay, binaries):
    """It has only a binary, as one that cannot be built with the bridge would."""
    table = tomllib.loads((EXAMPLE / "conformance.toml").read_text())["karpenter"]
    crds = GoProgram(EXAMPLE, table["main"], "main").package("github.com/aws/karpenter-provider-aws/pkg/apis")["Dir"]
    files = {key: str(EXAMPLE / table[key]) for key in ("node_class", "drift_patch")}
    own = {"binary": [str(build_overlay(EXAMPLE, *overlay, "main"))], "crds": [f"{crds}/crds"], "env": table["env"]}
    return {"karpenter": own | files, "cloud": {"tier": "aws"}}


@pytest.fixture(scope="module")
def results(target, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    (folder / "conformance.toml").write_text(tomlkit.dumps(target))
    rest = [GROUP.rstrip("."), *(f"--skip={GROUP}{name}" for names in APART for name in names)]
    selections = [rest, *([GROUP + name for name in names] for names in APART)]
    runs = [start(folder, "run", *each, "-n1", "--out", folder / str(number)) for number, each in enumerate(selections)]
    found = {}
    for number, process in enumerate(runs):
        done = replace(finish(process, folder, timeout=1200), out=folder / str(number))
        assert done.code in (0, 1), done.output
        cases = (case for result in done.report["results"] for case in result["cases"])
        found |= {case["id"]: case for case in cases if case["reason"] != "deselected"}
    return found


@pytest.mark.parametrize("case", [case.id for rule in RULES for case in rule.cases])
def test_the_case_fails_on_its_fault(case, results):
    result = results[case]

    assert result["outcome"] == "failed", result
    assert re.search(MESSAGES[case.removeprefix(GROUP)], result["message"]), result
    assert all([result["expected"], result["got"], result["trace"]]), result


@pytest.mark.thorough
def test_a_claim_that_never_launches_fails_no_rule_that_ran_beside_it(target, tmp_path):
    stuck = target["karpenter"] | {"env": target["karpenter"]["env"] | {"NEVER_LAUNCHES": "1"}}
    (tmp_path / "conformance.toml").write_text(tomlkit.dumps(target | {"karpenter": stuck}))

    done = run(tmp_path, "run", f"{GROUP}pod-runs/plain", f"{GROUP}consolidation")

    assert done.outcome(f"{GROUP}pod-runs") == "failed", done.output
    assert "is not launched" in done.words
    assert "the image is not in this region" in done.words
    assert done.outcome(f"{GROUP}consolidation") == "passed", done.output


def test_the_wrapper_has_the_faults_that_the_rules_name():
    declared = dict(re.findall(r'^\t"([\w-]+)": +"([\w-]+)",$', WRAPPER.read_text(), re.MULTILINE))

    assert declared == {fault: rule.id.removeprefix(GROUP) for rule in RULES for fault in rule.faults}


def test_the_wrapper_passes_vet(overlay):
    assert vet(EXAMPLE, overlay[1], overlay[0]) == ""
