"""`init` on a target that exists: it only inserts lines, and a second time it inserts none."""

import codecs
import errno
from pathlib import Path

import pytest

from conformance.cli.init import init as command
from conformance.core.errors import SetupError
from tests.starter.modules import BY_SUITE, CCM, DRA, EC2, KARPENTER, go

RATES = {"cmd/node/rates.go": go("main", body='var a = os.Getenv("KUBE_API_QPS")')}
MINE = '''# Ours, by hand.
[dra]   # the driver
command = [
  "bin/mine",  # built by make
]
setup = ["sh", "-c", """
[cloud]
"""]

# Filed upstream.
[known_failures]
"dra.restart.reboot" = "see the tracker"'''


def words(started):
    return " ".join(started.output.split())


def is_within(before, after):
    lines = iter(after.split("\n"))
    return all(line in lines for line in before.split("\n"))


@pytest.mark.parametrize("suite", BY_SUITE)
def test_a_second_init_changes_nothing(init, root, suite):
    init(suite, BY_SUITE[suite])
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in root.rglob("*") if path.is_file()}

    again = init(suite, {})

    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in root.rglob("*") if path.is_file()} == before
    assert words(again) == "kept conformance.toml next provider-conformance doctor"


def test_missing_keys_and_tables_are_added_and_every_line_stays(init):
    started = init("dra", DRA | RATES | {"conformance.toml": MINE})
    text = started.target.read_text()

    assert is_within(MINE, text)
    assert "\n\n# Filed upstream.\n[known_failures]" in text
    assert {*started["dra"]} == {"command", "setup", "config", "env"}
    assert (started["dra"]["command"], started["dra"]["env"]) == (["bin/mine"], {"KUBE_API_QPS": "200"})
    assert "[gate]" not in text
    assert "dra.build not added, since your target already says how it starts" in words(started)
    assert init("dra", {}).target.read_text() == text


def test_a_second_suite_gets_its_whole_table_and_its_files(init, root):
    started = init("karpenter", KARPENTER | {"conformance.toml": MINE})

    assert started.target.read_text().startswith(f"{MINE}\n\n[karpenter]\n")
    assert (root / started["karpenter"]["node_class"]).is_file()
    assert "#settle" in started.target.read_text()


def test_the_settings_of_another_program_of_the_module_are_not_added(init):
    other = {"cmd/another/main.go": DRA["cmd/node/main.go"]}
    init("dra", DRA | RATES | other, main=Path("cmd/another"))

    assert init("dra", {})["dra"]["env"] == {}
    assert init("dra", {}, main=Path("cmd/node"))["dra"]["env"] == {"KUBE_API_QPS": "200"}


def test_a_new_dialect_names_the_variables_that_it_takes_over(init):
    init("ccm", CCM | {"nimbus/a.go": go("nimbus", body='var a, b = os.Getenv("REGION"), mustGetEnv("PROJECT")')})

    assert "delete REGION from the target" in words(init("ccm", {}, cloud_control=True))


def test_a_file_is_written_only_for_a_key_that_is_added(init, root):
    mine = '[karpenter]\nmain = "."\ncrds = "crds"\nnode_class = "mine.yaml"\n'

    started = init("karpenter", KARPENTER | {"conformance.toml": mine})

    assert started["karpenter"]["unavailable_ttl"] == "90s"
    assert not (root / "test").exists()


@pytest.mark.parametrize(
    ("suite", "files", "mine", "key", "why"),
    [
        ("ccm", CCM, '[ccm]\ncommand = ["a"]', "ccm.without", "it would turn rules off"),
        (
            "dra",
            DRA | RATES,
            '[dra]\ncommand = ["a"]\nenv = { A = "1" }',
            "dra.env.KUBE_API_QPS",
            "[dra.env] is written",
        ),
        ("dra", DRA | RATES, '[dra]\nsocket = "a.sock"', "dra.env.KUBE_API_QPS", "it does not go with your other keys"),
        ("dra", DRA | RATES, '[dra]\nimage = "a"\n# KUBE_API_QPS = "200"', "dra.env.KUBE_API_QPS", "you have it comm"),
        (
            "ccm",
            CCM | {"nimbus/a.go": go("nimbus", body='var a = mustGetEnv("PROJECT")')},
            '[ccm]\ncommand = ["a"]',
            "ccm.env.PROJECT",
            "its value is not known",
        ),
        (
            "ccm",
            CCM | {"nimbus/a.go": go("nimbus", EC2)},
            '[ccm]\ncommand = ["a"]\n[cloud]\ntier = "hetzner"',
            "ccm.env.AWS_MAX_ATTEMPTS",
            "your target has another cloud",
        ),
    ],
)
def test_what_could_break_or_weaken_a_target_is_told_and_not_added(init, suite, files, mine, key, why):
    started = init(suite, files | {"conformance.toml": mine})

    *tables, name = key.split(".")
    table = started[suite].get("env", {}) if "env" in tables else started[suite]
    assert name not in table
    assert f"{key} not added, since {why}" in words(started)


def test_its_line_endings_mode_and_link_are_kept(init, write, root):
    saved = codecs.BOM_UTF8 + MINE.replace("\n", "\r\n").encode()
    write(DRA | {"ci/real.toml": saved})
    (real := root / "ci/real.toml").chmod(0o640)
    (root / "conformance.toml").symlink_to(real)

    command("dra")

    data = real.read_bytes()
    assert (data[:10], b"\nconfig = " in data, data.count(b"\n")) == (saved[:10], True, data.count(b"\r\n"))
    assert ((root / "conformance.toml").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


def test_a_target_that_does_not_parse_is_explained_and_left(write, root):
    write(KARPENTER | {"conformance.toml": "mine"})

    with pytest.raises(SetupError, match="is not valid TOML"):
        command("karpenter")

    assert ((root / "conformance.toml").read_text(), (root / "test").exists()) == ("mine", False)


def test_if_the_target_cannot_be_written_its_new_files_are_taken_back(write, root, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write(KARPENTER | {"conformance.toml": MINE})
    before = {*root.rglob("*")}
    monkeypatch.setattr(Path, "write_bytes", full)

    with pytest.raises(SetupError, match="No space left"):
        command("karpenter")

    assert ({*root.rglob("*")}, (root / "conformance.toml").read_text()) == (before, MINE)
