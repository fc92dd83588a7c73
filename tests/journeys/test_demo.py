"""The demo, and how a failure reads."""

import json
import re
from xml.etree import ElementTree

import jsonschema

from conformance.suites import catalogue
from tests.support.command import ROOT, run
from tests.support.in_process import call

SOLD_OUT = "karpenter.instance-types.unavailable-still-listed"
SUITES = ["karpenter", "ccm", "dra", "node", "volumes", "extender"]
NOT_APPLICABLE = [
    "karpenter.meta.node-class-gvks",
    "ccm.instances.v1-not-found",
    *(rule.id for rule in catalogue.rules() if rule.id.startswith("ccm.node-deletion.")),
    "dra.prepare.structured-handle",
    "dra.slice.stream",
    "karpenter.sweep.api",
    "dra.prepare.any-class",
    *(f"{suite}.api.permitted" for suite in SUITES),
    "dra.prepare.partitions",
    *(rule.id for rule in catalogue.rules() if rule.id.startswith("karpenter.lifecycle.")),
    *(rule.id for rule in catalogue.rules() if rule.id.startswith("dra.runtime.")),
]


def test_the_reference_is_conformant_in_every_suite_shuffled_and_on_two_workers(tmp_path):
    done = run(tmp_path, "demo", "--strict", "--complete", "--shuffle", "--seed", 7, "-n", 2, timeout=900)

    assert done.code == 0, done.output
    assert done.report["verdicts"] == dict.fromkeys(SUITES, "conformant")
    assert "The demo needs no Go, so it leaves out karpenter.lifecycle" in done.words
    assert list(done.results) == [rule.id for rule in catalogue.rules()]
    others = {rule: each["outcome"] for rule, each in done.results.items() if each["outcome"] != "passed"}
    assert others == dict.fromkeys(NOT_APPLICABLE, "not-applicable")
    extender = [each for rule, each in done.results.items() if rule.startswith("extender.") and rule not in others]
    assert {case["outcome"] for each in extender for case in each["cases"]} == {"passed"}
    dra = done.report["suites"]["dra"]
    assert dra["features"] == ["health v1", "health v1alpha1", "v1", "v1alpha4", "v1beta1"]
    ccm = done.report["suites"]["ccm"]
    assert ccm["features"] == ["by-name", "instances", "lb", "routes", "shutdown", "zones"]
    assert (ccm["contract"], ccm["policies"]) == ("cloud-provider v0.37.0", ["node_deletion = keep"])
    assert (
        "groups conformant: provider, instances, metadata, node, lb, routes, sweep, api not-applicable: node-deletion"
        in done.words
    )
    judged = [rule for rule in done.results if rule not in others]
    assert {done.stdout.count(f" {rule}\n") + done.stdout.count(f" {rule}  ") for rule in judged} == {1}
    together = re.findall(r"^n/a +(?:(\d+) rules)?", done.stdout, re.MULTILINE)
    assert sum(int(number or 1) for number in together) == len(others)
    jsonschema.validate(done.report, json.loads((ROOT / "reports" / "report.schema.json").read_text()))
    suite = ElementTree.parse(done.out / "junit.xml").getroot()
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == (str(len(done.results)), "0", "0")


def test_a_failure_explains_itself(tmp_path, screen):
    done = call(tmp_path, "demo", SOLD_OUT, "--fault", "drops-sold-out-types")

    assert (done.code, done.report["verdicts"]) == (1, {"karpenter": "not-conformant"})
    assert done.output == screen
    log = re.search(r"^  logs +(\S+)$", done.stdout, re.M)[1]
    assert "RunInstances -> HTTP 500" in (tmp_path / log).read_text()


def test_the_order_follows_the_seed(tmp_path):
    def order(seed):
        patterns = ["karpenter.*-defined", "karpenter.*-declared", "karpenter.*.overhead-*"]
        done = call(tmp_path, "demo", *patterns, "--shuffle", "--seed", seed)
        return re.findall(r"^pass +(\S+)", done.stdout, re.M)

    first = order(1)

    assert len(first) == 6
    assert order(1) == first != order(2)
