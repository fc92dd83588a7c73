"""What holds for every suite: the target loads, no file is overwritten, and bad input gets a message."""

import errno
import json
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from conformance.cli.init import init as command
from conformance.core.errors import SetupError
from conformance.gate.pinning import this_release
from conformance.program.gosyntax import GoFile
from conformance.starter.gosource import is_built
from conformance.suites import catalogue
from tests.starter.conftest import load
from tests.starter.modules import BY_SUITE, CCM, DRA, EC2, KARPENTER, STARTS_CORE, crd, go, go_mod

KIND = ("NimbusNodeClass", "acme.example")
VARIANTS = [
    *((suite, {}) for suite in catalogue.suites()),
    *((suite, {"bridge": True, "cloud_control": True}) for suite in ("karpenter", "ccm")),
    ("volumes", {"cloud_control": True}),
]


def contents(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def refusal(*args, **options):
    with pytest.raises(SetupError) as caught:
        command(*args, **options)
    return f"{caught.value.problem.message}. {caught.value.problem.hint}"


def with_every_key(target):
    text, keys = re.subn(r"(?m)^#(?=\S)", "", target.read_text())
    assert keys >= 4
    target.write_text(text)
    return load(target)


@pytest.mark.parametrize(("suite", "options"), VARIANTS, ids=str)
def test_the_target_loads_with_its_commented_keys_too(init, suite, options):
    started = init(suite, BY_SUITE[suite], **options)

    assert started["gate"] == {"release": str(this_release())}
    assert list(with_every_key(started.target).suites) == [suite]


@pytest.mark.parametrize("suite", catalogue.suites())
def test_what_is_not_found_is_marked_in_the_file_and_named_in_the_output(init, suite):
    started = init(suite, {"go.mod": go_mod()}, cloud_control=suite == "volumes")

    assert started.todo
    assert len(re.findall(r"(?m)^# TODO\(init\): ", started.target.read_text())) == len(started.todo)
    assert "see to each TODO above" in started.output
    with_every_key(started.target)


def test_name_and_url_come_from_a_go_mod_however_it_was_saved(init):
    saved = b"\xef\xbb\xbf// module no\r\n" + DRA["go.mod"].replace("\n", " // why\r\n").encode()

    started = init("dra", DRA | {"go.mod": saved})

    assert started["implementation"] == {"name": "nimbus", "url": "https://github.com/acme/nimbus"}
    assert "v0.34.0" in started.output


def test_from_a_subfolder_it_writes_beside_go_mod_and_says_how_to_name_that(init, write, root, monkeypatch):
    write(DRA)
    monkeypatch.chdir(root / "cmd")

    assert init("dra", {}).output.endswith("provider-conformance doctor -c ../conformance.toml\n")


def test_another_target_has_paths_from_its_folder_and_files_of_its_own(init):
    init("karpenter", KARPENTER)

    other = init("karpenter", {}, config=Path("ci/l'été 2.toml"))

    assert other["karpenter"]["main"] == "../cmd/nimbus"
    assert other["karpenter"]["node_class"] == "../test/l-t-2/node-class.yaml"
    assert other.output.endswith("""doctor -c 'ci/l'"'"'été 2.toml'\n""")


def test_one_file_that_exists_stops_them_all(write, root):
    taken = "test/conformance/node-class.yaml"
    write(KARPENTER | {taken: "mine"})
    before = contents(root)

    said = refusal("karpenter")

    assert all(each in said for each in (f"{taken} already exists", "-c OTHER", "--print"))
    assert contents(root) == before


def test_new_go_does_not_join_a_package_of_the_author_s(write):
    write(CCM | {"test/conformance/bridged/mine.go": "package main"})

    assert "bridged/mine.go would share a package" in refusal("ccm", bridge=True)


def test_a_link_to_nothing_is_not_written_through(write, root):
    write(DRA)
    (root / "conformance.toml").symlink_to(root / "elsewhere")

    assert "already exists" in refusal("dra")
    assert not (root / "elsewhere").exists()


def test_a_write_that_fails_takes_back_the_others(write, root, monkeypatch):
    write(KARPENTER)
    before, really = contents(root), Path.open

    def full(path, mode="r", *args, **options):
        if mode == "xb" and path.name == "node-class.yaml":
            raise OSError(errno.ENOSPC, "No space left on device")
        return really(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", full)

    assert "node-class.yaml: No space left on device" in refusal("karpenter", cloud_control=True)
    assert contents(root) == before


def test_its_own_earlier_files_are_kept_and_not_taken_for_the_author_s(init, root):
    first = init("karpenter", KARPENTER, bridge=True).target.read_text()
    (root / "conformance.toml").unlink()

    again = init("karpenter", {}, bridge=True)

    assert again.target.read_text() == first
    assert "kept     test/conformance/node-class.yaml" in again.output


def test_print_gives_the_target_alone_on_stdout_and_writes_nothing(write, root, capsys):
    write(KARPENTER | {"conformance.toml": "mine"})
    before = contents(root)

    command("karpenter", print_only=True)

    printed = capsys.readouterr()
    assert tomllib.loads(printed.out)["karpenter"]["main"] == "./cmd/nimbus"
    assert "network: conformance-net" in printed.err
    assert contents(root) == before


@pytest.mark.parametrize(
    ("suite", "files", "options", "said"),
    [
        ("Karpentr", {}, {}, "Did you mean karpenter?"),
        ("ccm", {}, {}, "there is no go.mod in"),
        ("ccm", {"provider/go.mod": go_mod()}, {}, "run init there: provider."),
        ("ccm", {"go.mod": "go 1.24"}, {}, "go.mod names no module"),
        ("ccm", {"go.mod": b"module \xff"}, {}, "go.mod is not UTF-8"),
        ("dra", DRA, {"bridge": True}, "It is for ccm, karpenter."),
        ("dra", DRA, {"main": Path("cmd/nod")}, "Did you mean cmd/node?"),
        ("dra", DRA, {"config": Path("go.mod/x.toml")}, "cannot write go.mod/x.toml"),
        ("dra", DRA, {"config": Path("x" * 300, "a.toml")}, "too long"),
        ("dra", DRA, {"config": Path("cmd")}, "cmd already exists"),
        ("dra", DRA, {"config": Path()}, "already exists"),
        ("ccm", {"go.mod": go_mod()}, {"bridge": True}, "--bridge needs a package that calls RegisterCloudProvider"),
        ("karpenter", CCM, {"bridge": True}, "Name it with --main"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(write, root, suite, files, options, said):
    write(files)
    before = contents(root)

    assert said in refusal(suite, **options)
    assert contents(root) == before


def test_what_a_build_would_not_take_is_passed_over(init):
    decoys = ["vendor/cmd/controller", "cmd/controller/testdata", "_old", ".git", "{{name}}", "nested/cmd/controller"]
    files = {f"{each}/main.go": STARTS_CORE for each in decoys} | {
        "nested/go.mod": go_mod(),
        "cmd/a/main_test.go": STARTS_CORE,
        "cmd/b/main.go": f"//go:build ignore\n\n{STARTS_CORE}",
        "cmd/c/main.go": b"\xff",
        "examples/odd.yaml": "kind: NimbusNodeClass\napiVersion: acme.example/v1\nspec: [1]\n---\nkind: []",
        "examples/crd.yaml": "kind: CustomResourceDefinition\nspec: 3",
    }

    assert re.search(r"found +main +./cmd/nimbus calls", init("karpenter", KARPENTER | files).output)


WORDS = st.sampled_from(
    ["properties", "required", "enum", "items", "tags", "alias", "role", "subnetTerms", "{x}", "\n"]
)
SHAPES = st.recursive(
    st.none() | st.integers() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS | st.just(1), inner)
)


@settings(max_examples=settings().max_examples // 5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(schema=SHAPES, spec=SHAPES)
def test_samples_of_any_shape_give_a_target(write, capsys, schema, spec):
    write(KARPENTER | {"pkg/cloud/cloud.go": go("cloud", EC2), "pkg/apis/crds/class.yaml": crd(*KIND, schema)})
    write({"examples/pool.yaml": f"{{apiVersion: acme.example/v1, kind: {KIND[0]}, spec: {json.dumps(spec)}}}"})

    command("karpenter", print_only=True)

    assert tomllib.loads(capsys.readouterr().out)["karpenter"]["node_class"] == "test/conformance/node-class.yaml"


@pytest.mark.parametrize(
    ("constraint", "built"),
    [("!ccp", True), ("ccp", False), ("linux && !(a || b)", True), ("a || !(linux && go1.21)", False), ("((", False)],
)
def test_build_constraints(constraint, built):
    assert is_built("main.go", GoFile(f"// Licensed.\n\n//go:build {constraint}\n\npackage main\n")) is built
