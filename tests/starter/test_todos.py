"""What `run` and `doctor` make of a TODO that `init` left."""

import pytest

from conformance.cli.doctor import doctor
from conformance.cli.run import run
from conformance.core.errors import SetupError
from conformance.target.todos import require_values
from tests.starter.conftest import load
from tests.starter.modules import BY_SUITE, CCM, DRA, KARPENTER, crd, go, go_mod

NEEDS_A_REGION = CCM | {"nimbus/region.go": go("nimbus", body='var region = os.Getenv("NIMBUS_REGION")')}


def unfilled(target, suite):
    with pytest.raises(SetupError, match="is not finished") as raised:
        require_values(target, [suite])
    return raised.value.problem.detail


@pytest.mark.parametrize("command", [doctor, run])
def test_a_todo_for_a_value_is_refused_by_its_line_before_any_build(init, root, command):
    lines = init("ccm", NEEDS_A_REGION).target.read_text().split("\n")

    with pytest.raises(SetupError, match="TODO still stands for a value on 1 line") as raised:
        command()

    number = lines.index('NIMBUS_REGION = "TODO"') + 1
    assert raised.value.problem.detail == f'conformance.toml:{number}: NIMBUS_REGION has "TODO"'
    assert not (root / "conformance-out").exists()


@pytest.mark.parametrize("suite", ["karpenter", "ccm", "dra", "extender", "volumes"])
def test_each_form_in_which_init_writes_one_is_seen(init, suite):
    target = init(suite, {"go.mod": go_mod()}, cloud_control=suite == "volumes").target
    left = [each for each in target.read_text().split("\n") if "TODO" in each and not each.startswith("#")]

    assert unfilled(target, suite).count("conformance.toml:") == len(left) > 0


def test_one_in_a_file_that_init_wrote_is_seen(init, root):
    schema = crd("NimbusNodeClass", "acme.example", {"required": ["image"]})
    target = init("karpenter", KARPENTER | {"examples/pool.yaml": "", "pkg/apis/crds/class.yaml": schema}).target
    init("dra", DRA, hardware=["pci"])

    assert unfilled(target, "karpenter") == "test/conformance/node-class.yaml:7"
    assert unfilled(target, "dra") == "test/conformance/fake-pci.sh:7\ntest/conformance/fake-pci.sh:8"


def test_a_comment_is_a_notice_until_it_is_deleted(init):
    target = init("ccm", NEEDS_A_REGION).target
    target.write_text(target.read_text().replace('"TODO"', '"north"  # was "TODO"'))

    require_values(target, ["ccm"])
    (notice,) = load(target).notices()
    target.write_text(target.read_text().replace("TODO(init):", "TODO: our own,"))

    assert notice.message == "conformance.toml has 2 open TODOs from init"
    assert notice.detail.endswith("a program that is given no region may ask a metadata address.")
    assert load(target).notices() == []


def test_the_authors_own_words_and_another_suite_stop_nothing(init):
    init("ccm", NEEDS_A_REGION)
    target = init("node", BY_SUITE["node"]).target
    target.write_text(f'{target.read_text()}\n[known_failures]\n"node.a" = "TODO"\n')

    require_values(target, ["node"])

    assert "NIMBUS_REGION" in unfilled(target, "ccm")
