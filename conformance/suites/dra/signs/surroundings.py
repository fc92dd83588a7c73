"""What a driver's source reaches for beyond the kubelet: a container runtime, ports, and a cloud's metadata."""

import re

from conformance.core.text import some
from conformance.starter.cloud import metadata_sign
from conformance.starter.draft import Draft
from conformance.starter.gosource import Code

NRI_STUB = "github.com/containerd/nri/pkg/stub"
_CHOOSES_A_CLOUD = r".*(cloud|metadata|imds).*"
_NO_CLOUD = r"\b(none|disabled)\b"
_SERVER = r"(metrics|health\w*|http|probe)"
_ADDRESS = rf"({_SERVER}[-_])*(bind|listen|{_SERVER})[-_](addr|address|endpoint)"
_PORT = rf"({_SERVER}[-_])+port"
_NOT_LISTENING = ("", '""', "0", "-1", '"0"')


def uses_nri(code: Code) -> bool:
    return bool(code.imports(re.escape(NRI_STUB)))


def provide(draft: Draft, code: Code) -> list[str]:
    """Returns the flags that keep the driver to what the run provides."""
    return [*_runtime(draft, code), *_ports(draft, code), *_metadata(draft, code)]


def _runtime(draft: Draft, code: Code) -> list[str]:
    if not uses_nri(code):
        return []
    flag = code.flag(r"nri[-_]socket([-_]path)?")
    where = f"the socket in --{flag.name}" if flag else "/var/run/nri/nri.sock"
    draft.found("NRI", f"it is an NRI plugin. We play the container runtime, at {where}")
    _plugin_identity(draft)
    if flag:
        return [f"--{flag.name}={{nri_socket}}"]
    draft.values["private_mounts"] = True
    draft.reasons["private_mounts"].append("Without one, it would look for this machine's NRI socket, and not ours")
    return []


def _plugin_identity(draft: Draft) -> None:
    """NRI's library reads these, so the driver's own source never names them."""
    for name in ("NRI_PLUGIN_NAME", "NRI_PLUGIN_IDX"):
        value = str(draft.container.env.get(name, {}).get("value", "")) if draft.container else ""
        if draft.container and re.fullmatch(r"[A-Za-z0-9][\w.-]*", value):
            draft.env[name] = value
            draft.guessed(name, f"{value}, as in {draft.container.file}. NRI's library reads it")


def _ports(draft: Draft, code: Code) -> list[str]:
    """A fixed port would be taken when two releases run at once. Port 0 is a free one at each start."""
    listening = [each for each in code.flags if each.default not in _NOT_LISTENING]
    given = {each.name: "127.0.0.1:0" for each in listening if re.fullmatch(_ADDRESS, each.name)}
    given |= {each.name: "0" for each in listening if re.fullmatch(_PORT, each.name)}
    if given:
        draft.guessed("command", f"port 0, which is any free one, goes to {some((f'--{each}' for each in given), 5)}")
    return [f"--{name}={value}" for name, value in given.items()]


def _metadata(draft: Draft, code: Code) -> list[str]:
    if not (sign := metadata_sign(code)):
        return []
    asks = f"it can ask a cloud's metadata service ({sign})"
    draft.values["network.isolate"] = True
    draft.reasons["network.isolate"].append(asks.capitalize())
    for flag in (each for each in code.flags if re.fullmatch(_CHOOSES_A_CLOUD, each.name)):
        if off := re.search(_NO_CLOUD, flag.help, re.IGNORECASE):
            draft.guessed("command", f"{asks}. By its help, --{flag.name}={off[0]} turns that off")
            return [f"--{flag.name}={off[0]}"]
    draft.missing("command", f"{asks}. A run has no network, so turn that off, or it may wait or fail")
    return []
