"""What `init ccm` looks for."""

import re
from pathlib import Path

from conformance.core.errors import SetupError
from conformance.starter.bridged import add_bridge, copy_with_glue, folder_for
from conformance.starter.cloud import choose_cloud
from conformance.starter.deployed import take_flags
from conformance.starter.draft import TODO, Draft, render
from conformance.starter.gosource import Code, Package
from conformance.suites.ccm.features import ELSEWHERE
from conformance.suites.ccm.flags import standard
from conformance.suites.ccm.overlay import CONTROLLERS, GLUE, redirect
from conformance.suites.ccm.target import OF_INSTANCES, Promise

OPTIONS = ("bridge", "cloud_control")

_CONTRACT = "k8s.io/cloud-provider"
_APP = f"{_CONTRACT}/app"
_REGISTERS = r"\bRegisterCloudProvider"
_ACCESSORS = {Promise.INSTANCES: "Instances(?:V2)?", Promise.LB: "LoadBalancer", Promise.ROUTES: "Routes"}


def fill(draft: Draft) -> None:
    if version := draft.require_module().requires.get(_CONTRACT):
        draft.found("contract", f"{_CONTRACT} {version}")
    else:
        draft.missing("contract", f"go.mod does not require {_CONTRACT}. Is this the CCM's module?")
    main = draft.choose_main("command", _is_a_ccm, "controller-manager|ccm", "runs a cloud provider")
    code = draft.code_of(main)
    draft.find_container(main, "cloud-provider=|cloud-controller-manager")
    name = _provider_name(draft, code)
    choose_cloud(draft, code)
    if not any(each.startswith("--cloud-config") for each in draft.flags):
        _cloud_config(draft, code)
    flags = [f"--cloud-provider={name}", *draft.flags]
    flags += take_flags(draft, code, flags)
    tagged = any(answers == {"true"} for _, answers in code.answers(r"HasClusterID\(\) bool"))
    untagged = [] if tagged else ["--allow-untagged-cloud"]
    draft.start(main, *flags, *untagged)
    if draft.wishes.bridge:
        folder, further = _separate_main(draft, main, code, untagged)
        draft.values["build"] = draft.build(*([main.folder] if main else []), folder)
        draft.values["bridge_command"] = [draft.binary(folder), *flags, *further]
    elif main and code.imports(rf"{re.escape(_APP)}|{re.escape(CONTROLLERS)}/\w+"):
        draft.values["main"] = draft.package(main.folder)
    elif main:
        way = "`init ccm -c OTHER.toml --bridge`" if _registrars(code) else "A main of yours (docs/ccm.md)"
        draft.advise("command", f"it does not use {_APP}, so only the binary is checked. {way} adds the interface")
    _features(draft, code)
    _without(draft, code)


def _is_a_ccm(code: Code) -> bool:
    """One with an `app` package of its own still takes upstream's options or controllers."""
    upstream = rf"{re.escape(_CONTRACT)}/(app|options|controllers/\w+)"
    gets_a_provider = code.imports(re.escape(_CONTRACT)) and code.calls(r"\b(Init|Get)CloudProvider")
    return bool(code.imports(upstream) or gets_a_provider)


def _provider_name(draft: Draft, code: Code) -> str:
    registered = [code.string(arguments[0], home) for home, arguments in code.calls(_REGISTERS) if arguments]
    names_given = code.answers(r"ProviderName\(\) string")
    returned = [code.string(min(answers), home) for home, answers in names_given if len(answers) == 1]
    deployed = draft.container.flags.get("cloud-provider", "") if draft.container else ""
    for values, how in ((registered, "is the name that it registers"), (returned, "is what ProviderName returns")):
        if names := list(dict.fromkeys(each for each in values if re.fullmatch(r"[\w./-]+", each))):
            names = [deployed] if deployed in names else names
            note = draft.guessed if names[1:] else draft.found
            note("command", f"--cloud-provider={names[0]} {how}" + "".join(f". So is {each}" for each in names[1:]))
            return names[0]
    if draft.container and re.fullmatch(r"[a-z][\w./-]*", deployed) and deployed != "external":
        draft.guessed("command", f"--cloud-provider={deployed}, as in {draft.container.file}")
        return deployed
    draft.missing("command", "give --cloud-provider the name that you register")
    return TODO


def _cloud_config(draft: Draft, code: Code) -> None:
    """Its container shows whether it needs the file. Failing that, a factory that names its reader may."""
    flag = f"--cloud-config={{file:{draft.path(draft.home / 'cloud.conf')}}}"
    write = "Write one, which can hold {cloud_url}, and"
    factories = (each for _, arguments in code.calls(_REGISTERS) for each in arguments[1:])
    if draft.container and "cloud-config" in draft.container.flags:
        draft.flags.append(f"--cloud-config={TODO}")
        draft.missing("command", f"{draft.container.file} gives it a config file. {write} name it: {flag}")
    elif any(re.match(r"func\(\s*[A-Za-z]\w* +io\.Reader", each) for each in factories):
        if draft.container:
            draft.advise("command", f"no --cloud-config, since {draft.container.file} passes none")
        else:
            draft.missing("command", f"its factory takes a config file. {write} add {flag}")


def _offers(code: Code, feature: Promise) -> list[set[str]]:
    """Returns, for each accessor of the feature, the expressions by which it says whether it is supported."""
    return [answers for _, answers in code.answers(rf"{_ACCESSORS[feature]}\(\) \([^,]+, (\w+ )?bool\)")]


def _features(draft: Draft, code: Code) -> None:
    """Declares only what is offered whatever the settings, since a feature that is declared and missing fails."""
    offered = [
        str(feature)
        for feature in _ACCESSORS
        if {"true"} in (offers := _offers(code, feature)) and all(len(each) == 1 for each in offers)
    ]
    if draft.wishes.cloud_control:  # A new fake has machines long before it has a network.
        offered = [each for each in offered if each == Promise.INSTANCES]
    if "features" in draft.values:
        never = {str(feature) for feature in _ACCESSORS if set().union(*_offers(code, feature)) == {"false"}}
        never |= OF_INSTANCES if Promise.INSTANCES in never else set()
        wanted = {*offered, *draft.values.pop("features")} - never
        if promised := [str(each) for each in Promise if each in wanted]:
            draft.guessed("features", f"{', '.join(promised)}, which it should offer on this cloud", promised)
    elif offered:
        draft.found("features", f"{', '.join(offered)}, which it offers whatever its settings", offered)


def _without(draft: Draft, code: Code) -> None:
    """Lists only what no bridge will find out, since a list in the target would outlive a change in the code."""
    if "main" in draft.values or "bridge_command" in draft.values:
        is_here = _offers(code, Promise.LB)  # Otherwise the provider is in a dependency, which is not read.
        absent = [ELSEWHERE.name] if is_here and not code.mentions("ImplementedElsewhere") else []
    else:
        absent = [str(feature) for feature in (Promise.LB, Promise.ROUTES) if {"false"} in _offers(code, feature)]
    if absent:
        draft.found("without", f"{', '.join(absent)}, which its code does not have")
        draft.extend("without", absent)


def _registrars(code: Code) -> list[str]:
    """Returns the packages that register a provider, and that another main could import."""
    return sorted({home.import_path for home, _ in code.calls(_REGISTERS) if home.name != "main"})


def _separate_main(draft: Draft, main: Package | None, code: Code, untagged: list[str]) -> tuple[Path, list[str]]:
    """Returns its folder, and the flags that it needs besides those of the provider."""
    if homes := _registrars(code):
        folder = folder_for(draft, homes)
        draft.companions[folder / "main.go"] = render("ccm-main.go", providers=homes, bridge=add_bridge(draft))
        return folder, []
    if main and code.imports(re.escape(_APP)):
        return copy_with_glue(draft, main, main, redirect, [GLUE]), [*untagged, *standard([], "{kubeconfig}")]
    raise SetupError(
        f"--bridge needs a package that calls RegisterCloudProvider, or a main package that uses {_APP}",
        hint="Leave it out to check the binary alone; or serve the bridge yourself, as docs/ccm.md shows.",
    )
