"""CDI IDs and spec files. A driver that returns no IDs, as those on NRI do, says so in dra.without."""

from collections.abc import Callable

from conformance.core.findings import given, require, require_none
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.text import count, some
from conformance.core.waiting import Deadlines, eventually
from conformance.suites.dra import sources
from conformance.suites.dra.features import CDI, EVERY_WIRE
from conformance.suites.dra.kubelet.calls import Kubelet
from conformance.suites.dra.needs import CDI_DIRS
from conformance.suites.dra.runtime.cdi_spec import is_qualified
from conformance.suites.dra.runtime.containers import Runtime, difference, require_some
from conformance.suites.dra.scheduler.allocator import Allocator


@rule(
    "dra.cdi.qualified",
    level=MUST,
    source=sources.cdi("parser/parser.go", "ParseQualifiedName"),
    matters="The runtime refuses to create the container.",
    fix="Build each ID with parser.QualifiedName(vendor, class, name).",
    cases=EVERY_WIRE,
    when=[CDI],
    faults=["last-id-is-bare", "slash-in-the-device-name"],
)
def test_ids_are_fully_qualified(kubelet: Kubelet, claims: Allocator) -> None:
    """Each CDI ID that NodePrepareResources returns has the form vendor/class=name."""
    replies = kubelet.first_and_repeat(claims.new())
    require_some({each for entry in replies.values() for each in entry.cdi_ids})

    for when, entry in replies.items():
        bad = {repr(each): "not a qualified name" for each in sorted(entry.cdi_ids) if not is_qualified(each)}
        form = (
            "vendor/class=name, such as example.com/gpu=gpu-0: letters and digits, with _ . - (and : in a name) inside"
        )
        require_none(bad, "CDI ID", f"in the wrong form, {when}", expected=form)


@rule(
    "dra.cdi.resolvable",
    level=MUST,
    source=sources.cdi("cdi/cache.go", "Cache.refresh"),
    matters='The runtime fails the container with "unresolvable CDI devices".',
    fix="Write the spec before you return, as a .json or .yaml file directly in $CDI_ROOT. If it goes elsewhere, or "
    "another component writes it, list that folder in dra.cdi_dirs.",
    cases=EVERY_WIRE,
    when=[CDI],
    needs=[CDI_DIRS],
    faults=[
        "spec-is-written-late",
        "last-device-is-not-in-the-spec",
        "defined-twice",
        "spec-ends-in-yml",
        "one-spec-file",
    ],
)
def test_ids_are_defined_on_return(kubelet: Kubelet, claims: Allocator, runtime: Runtime) -> None:
    """When NodePrepareResources returns, each of its CDI IDs is defined, and by only one spec file of a CDI folder.

    Claims for the other devices are then prepared, and the IDs of them all must be defined.
    """
    ids: set[str] = set()

    for claim in [*claims.several(2, least=1), *claims.the_rest()]:
        ids |= kubelet.have_prepared(claim).cdi_ids
        specs = runtime.read_for(ids)
        broken = {each: specs.why_not(each) for each in sorted(ids) if len(specs.defining(each)) != 1}
        when = f"when the prepare of {claim} returned"
        require_none(broken, "CDI ID", f"did not resolve {when}", expected="each in exactly one spec file")


@rule(
    "dra.cdi.spec-valid",
    level=MUST,
    source=sources.cdi("cdi/spec.go", "Spec.validate"),
    matters="The runtime drops the whole file, and fails the container with each ID in it as unresolvable.",
    fix="Write specs with cdi.Cache.WriteSpec, which validates, and take the version from MinimumRequiredVersion.",
    cases=EVERY_WIRE,
    when=[CDI],
    needs=[CDI_DIRS],
    faults=[
        "last-device-has-no-edits",
        "one-later-device-has-no-edits",
        "cdi-version-too-low",
        "unknown-spec-key",
        "truncated-spec",
        "huge-spec",
    ],
)
def test_the_specs_load(kubelet: Kubelet, claims: Allocator, runtime: Runtime, note: Callable[[str], None]) -> None:
    """A container runtime can load each CDI spec file that defines one of a claim's CDI IDs.

    A broken file that no ID depends on passes with a note.
    """
    ids = {each for claim in [claims.new(), *claims.the_rest()] for each in kubelet.have_prepared(claim).cdi_ids}

    specs = runtime.read_for(ids)

    undefined = [each for each in sorted(ids) if not specs.defining(each)]
    needed = {path for each in ids for path in specs.defining(each)}
    needed |= {path for path, spec in specs.files.items() if undefined and not spec.edits}  # It may be in one of these.
    problems = {path: spec.problem for path, spec in specs.files.items() if spec.problem}
    broken = {path.name: problem for path, problem in problems.items() if path in needed}
    require_none(broken, "CDI spec", "that a runtime would not load", expected="a valid spec")
    with given("CDI IDs that resolve", rule="dra.cdi.resolvable"):
        require(not undefined, f"no spec defines {some(undefined)}")
    for path, problem in problems.items():
        note(f"{path.name} does not load, though this claim does not need it: {problem}")


@rule(
    "dra.cdi.cleanup",
    level=SHOULD,
    source=sources.UNPREPARE,
    matters="Spec files pile up with every pod, and the runtime reads them all on each refresh.",
    fix="Remove the claim's spec in unprepare, with cdi.Cache.RemoveSpec and the name that you wrote it under.",
    cases=EVERY_WIRE,
    when=[CDI],
    needs=[CDI_DIRS],
    faults=["specs-pile-up", "empty-specs-pile-up"],
)
def test_specs_of_a_claim_go(kubelet: Kubelet, claims: Allocator, runtime: Runtime, deadlines: Deadlines) -> None:
    """NodeUnprepareResources removes the CDI specs that were written for that claim alone.

    Two claims use the same devices in turn. An ID that both get is static, and may stay.
    """
    kubelet.given_devices_are_released()
    earlier = runtime.baseline(kubelet.have_prepared(first := claims.new()).cdi_ids)
    kubelet.have_unprepared(first)
    files = runtime.read().files.keys()
    later = runtime.baseline(kubelet.have_prepared(second := claims.successor(first)).cdi_ids)

    kubelet.have_unprepared(second)

    def gone() -> None:
        specs = runtime.read()
        own = sorted(earlier.keys() ^ later.keys())
        left = {each: f"in {paths[0].name}" for each in own if (paths := specs.defining(each))}
        require_none(left, "CDI device", "of an unprepared claim still defined", expected="none")
        require(
            len(specs.files) <= len(files),
            "each claim leaves a spec file behind",
            expected=f"{count(len(files), 'file')}, as after the claim before",
            got=f"also {some(sorted(path.name for path in specs.files.keys() - files))}",
        )

    eventually(deadlines.converge, gone)


@rule(
    "dra.cdi.no-reuse",
    level=SHOULD,
    source=sources.PREPARE,
    matters="A runtime reloads specs only when it misses an ID, so a container may get an earlier claim's edits.",
    fix="Put the claim's UID in the name of each CDI device whose edits depend on the claim.",
    cases=EVERY_WIRE,
    when=[CDI],
    needs=[CDI_DIRS],
    faults=["ids-leave-out-the-claim", "common-device-names-the-claim"],
)
def test_an_id_keeps_its_meaning(kubelet: Kubelet, claims: Allocator, runtime: Runtime) -> None:
    """NodePrepareResources never gives a later claim an earlier CDI ID with different container edits.

    Claims follow one another, on the same devices and then on others.
    """
    kubelet.given_devices_are_released()
    first, *others = claims.several(2, least=1)
    seen = runtime.baseline(kubelet.have_prepared(first).cdi_ids)
    kubelet.have_unprepared(first)

    for claim in [claims.successor(first), *others]:
        edits = runtime.baseline(kubelet.have_prepared(claim).cdi_ids)
        changed = {each: difference(seen[each], now) for each, now in edits.items() if seen.get(each, now) != now}
        require_none(changed, "CDI ID", "used again with other edits", expected="a new ID, or the same edits")
        seen |= edits
        kubelet.have_unprepared(claim)
