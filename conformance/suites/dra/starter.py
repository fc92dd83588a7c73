"""What `init dra` looks for."""

import re

from conformance.core.release import Release
from conformance.core.text import some
from conformance.starter.deployed import take_env, take_flags
from conformance.starter.draft import TODO, Draft
from conformance.starter.gosource import Code
from conformance.suites.dra.kubelet.versions import CLUSTERS, Wire
from conformance.suites.dra.signs import hardware, host_paths, samples, surroundings

OPTIONS = ("hardware",)

_HELPER = "k8s.io/dynamic-resource-allocation"
_HELPER_SERVES = 33
"""From this minor release the helper serves its own newest version, whichever types the driver imports."""
_WIRE = r"k8s\.io/kubelet/pkg/apis/dra/\w+"
_SETTINGS = (
    ("KUBECONFIG", r"kube[-_]?config", "{kubeconfig}"),
    ("NODE_NAME", r"node[-_]?name|hostname[-_]override", "{node}"),
    ("CDI_ROOT", r"cdi[-_]?(root|dir|spec[-_]dir|path)", "{cdi_dir}"),
    (
        "KUBELET_REGISTRAR_DIRECTORY_PATH",
        r".*regist(rar|ry|ration)[-_](dir|directory|path)([-_]path)?",
        "{registry_dir}",
    ),
    ("KUBELET_PLUGINS_DIRECTORY_PATH", r"(kubelet[-_])?plugins[-_](dir|directory|path)([-_]path)?", "{plugins_dir}"),
)
"""The variable that we always set, what else such a setting is called, and its value."""
_RATES = {"KUBE_API_QPS": "200", "KUBE_API_BURST": "400"}


def fill(draft: Draft) -> None:
    requires = draft.require_module().requires
    main = draft.choose_main("command", _is_a_plugin, "plugin|driver", "serves the kubelet")
    code = draft.code_of(main)
    _api(draft, code, requires)
    draft.find_container(main, "plugins_registry|REGISTRAR")
    draft.provided += [*(variable for variable, _, _ in _SETTINGS), "POD_UID"]
    flags = [*_settings(draft, code), *surroundings.provide(draft, code), *hardware.furnish(draft, code)]
    host_paths.mount(draft, code)
    take_env(draft, code, node="{node}", namespace="default")
    flags += take_flags(draft, code, flags)
    draft.start(main, *flags, *_required(draft, code, flags))
    draft.env |= {name: value for name, value in _RATES.items() if name in code.variables}
    draft.reasons["KUBE_API_QPS"].append("At client-go's five calls a second, most of a run is spent waiting")
    if "handles" not in draft.values:
        samples.device_class(draft, code)
        samples.config(draft, code)
    samples.crds(draft, code)
    _without(draft, code)


def _uses_helper(code: Code) -> bool:
    """A webhook or a controller may import the helper for its types alone."""
    return bool(code.imports(f"{_HELPER}/kubeletplugin") and code.calls(r"(plugin|helper|dra)\w*\.Start"))


def _is_a_plugin(code: Code) -> bool:
    return bool(_uses_helper(code) or (code.imports(_WIRE) and code.calls(r"\.Register(DRAPlugin|Node)Server\w*")))


def _api(draft: Draft, code: Code, requires: dict[str, str]) -> None:
    module = next((each for each in (_HELPER, "k8s.io/kubelet") if each in requires), None)
    if not module:
        draft.missing("contract", f"go.mod requires neither {_HELPER} nor k8s.io/kubelet. Is this the driver's module?")
        return
    library = Release.find(requires[module])
    named = {path.rpartition("/")[2] for path in code.imports(_WIRE)}
    if _uses_helper(code) and library and library.minor >= _HELPER_SERVES:
        named.clear()
    possible = [each for each in Wire if not library or Release(1, library.minor) in CLUSTERS[each]]
    wire = next((each for each in Wire if each in named), possible[0])
    draft.found("contract", f"{module} {requires[module]}, with the kubelet's API {wire}")
    if wire not in (Wire.V1, Wire.V1BETA1):
        draft.values["api"] = str(wire)
    if wire.has_handles:
        draft.missing("handles", "give two values of resource_handle, as your controller would write them", [TODO])


def _settings(draft: Draft, code: Code) -> list[str]:
    """Returns flags for what it does not read from the variables that we set."""
    given = {}
    for variable, like, value in _SETTINGS:
        if code.in_strings(f'"{variable}"'):
            continue
        if flag := code.flag(like):
            given[flag.name] = value
        elif name := next((each for each in code.variables if re.fullmatch(like, each.lower())), None):
            draft.env[name] = value
    if given:
        draft.guessed("command", f"{some((f'--{each}' for each in given), 5)} take our Node, cluster and folders")
    return [f"--{name}={value}" for name, value in given.items()]


def _required(draft: Draft, code: Code, flags: list[str]) -> list[str]:
    given = {each.partition("=")[0] for each in flags}
    unset = (each for each in code.flags if each.required and not any(map(draft.sets, each.variables)))
    if needed := [f"--{each.name}" for each in unset if f"--{each.name}" not in given]:
        draft.missing("command", f"give a value to {some(needed, 5)}, which it requires")
    return [f"{name}={TODO}" for name in needed]


def _without(draft: Draft, code: Code) -> None:
    """Only an NRI plugin has another way to a container than its reply, so only it is excused an empty one."""
    if not code.mentions(r"PrepareResourceClaims|NodePrepareResources?"):
        return  # A dependency prepares its claims, so what the source lacks says nothing.
    lacks = {}
    if surroundings.uses_nri(code) and not code.mentions(r"(?i:cdiDevice(ID)?s)"):
        lacks["cdi"] = "CDI IDs"
        if _uses_helper(code) and not code.builds(r".*kubeletplugin\.Device"):
            lacks["device-list"] = "devices in a reply"
    if not {"config", "handles"} & {*draft.values} and not code.mentions(r"\w*Opaque\w*"):
        lacks["opaque-config"] = "opaque config"
    if "handles" not in draft.values and not code.mentions(r"\w*AllocatedDeviceStatus\w*"):
        lacks["device-status"] = "device status"
    if lacks:
        draft.guessed("without", f"its source shows no {', no '.join(lacks.values())}", list(lacks))
