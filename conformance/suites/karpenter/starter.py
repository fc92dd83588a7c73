"""What `init karpenter` looks for."""

import re

from conformance.core.errors import SetupError
from conformance.core.release import Release
from conformance.program.gosyntax import GoFile
from conformance.starter.bridged import copy_with_glue
from conformance.starter.cloud import choose_cloud
from conformance.starter.deployed import demand, is_a_mounted_file
from conformance.starter.draft import TODO, Draft
from conformance.starter.gosource import Code, Package
from conformance.suites.karpenter.contract import generation
from conformance.suites.karpenter.contract.generation import CORE_MODULE, NEWEST, OLDEST
from conformance.suites.karpenter.overlay import GLUE, redirect
from conformance.suites.karpenter.starter_samples import add_samples

OPTIONS = ("bridge", "cloud_control")

_OLD_CORE = "github.com/aws/karpenter-core"
_OURS = "CLUSTER_(NAME|ENDPOINT)|SYSTEM_NAMESPACE|DISABLE_(LEADER_ELECTION|WEBHOOK)"
_TTL = re.compile(r"\w*([Uu]navailable|NotAvailable)\w*TTL")
_DURATION = re.compile(r"(?:(\d+)\s*\*\s*)?time\.(Second|Minute|Hour)(?:\s*\*\s*(\d+))?")


def fill(draft: Draft) -> None:
    release = _core(draft)
    main = draft.choose_main("main", _callers, "controller|karpenter", "calls core's NewControllers")
    code = draft.code_of(main)
    draft.find_container(main, "(?i)karpenter")
    draft.provided += [_OURS]
    if draft.wishes.bridge:
        _separate_main(draft, main, release)
    else:
        draft.values["main"] = draft.package(main.folder) if main else f"./{TODO}"
    add_samples(draft, code, choose_cloud(draft, code))
    _flags_as_variables(draft, code)
    _unavailable_ttl(draft, code)


def _flags_as_variables(draft: Draft, code: Code) -> None:
    """`main` gets no arguments, so a file that its container names in a flag goes in that flag's variable."""
    container = draft.container
    for flag in (each for each in code.flags if each.variables and not any(map(draft.sets, each.variables))):
        if (
            container
            and "kubeconfig" not in flag.name
            and is_a_mounted_file(container, container.flags.get(flag.name, ""))
        ):
            demand(draft, flag.variables[0], f'{container.file} mounts a file for it. Name yours as "{{file:PATH}}"')


def _unavailable_ttl(draft: Draft, code: Code) -> None:
    """Of several we cannot tell which a shortage gets, and one that is too short would accuse the provider."""
    names: dict[str, str] = {}
    for name, expression in (each for package in code.packages for each in package.constants.items()):
        if _TTL.fullmatch(name) and (ttl := _DURATION.fullmatch(expression)):
            names.setdefault(f"{int(ttl[1] or 1) * int(ttl[3] or 1)}{ttl[2][0].lower()}", name)
    if len(names) == 1:
        [(value, name)] = names.items()
        draft.guessed("unavailable_ttl", f"{value}, the value of {name}", value)


def _core(draft: Draft) -> Release:
    module = draft.require_module()
    version = module.requires.get(CORE_MODULE) or module.requires.get(_OLD_CORE, "")
    release = Release.find(version)
    if module.path == CORE_MODULE:
        draft.guessed("core_version", f"{NEWEST}, the newest that we know: this is core's own tree", str(NEWEST))
    elif not version:
        draft.missing("contract", f"go.mod does not require {CORE_MODULE}. Is this the provider's module?")
    elif release and release < OLDEST:
        draft.missing("contract", f"upgrade Karpenter {version}: these checks know {OLDEST} and later")
    elif CORE_MODULE in module.forks or not release:
        series = str((release or NEWEST).series)
        built_on = module.forks.get(CORE_MODULE, version)
        draft.guessed("core_version", f"{series}: core is {built_on}, which does not tell its release", series)
    else:
        draft.found("contract", f"{CORE_MODULE} {version}")
    return release or NEWEST


def _callers(code: Code) -> list[Package]:
    return [each for each in code.packages if any(map(_calls_core, each.files.values()))]


def _calls_core(file: GoFile) -> bool:
    return file.mentions("NewControllers") and redirect(file.text) is not None


def _separate_main(draft: Draft, main: Package | None, release: Release) -> None:
    callers = _callers(draft.tree.reach(main)) if main else []
    if not main or len(callers) != 1:
        raise SetupError(
            "--bridge copies the main package that leads to one call of core's NewControllers, and there is none",
            hint="Name it with --main; or serve the bridge yourself, as docs/karpenter.md shows.",
        )
    glue = ["glue.go", "v1.go" if release >= generation.V1 else "v1beta1.go"]
    if release >= generation.RESERVATIONS:
        glue.append("reservations.go")
    if release.series == Release(0, 36):
        glue.append("builder.go")
    folder = copy_with_glue(draft, main, callers[0], redirect, [GLUE / name for name in glue])
    draft.values |= {"build": draft.build(folder), "command": [draft.binary(folder)]}
