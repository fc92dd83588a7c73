"""Takes from a program's own chart or manifests the variables and flags that it cannot start without.

A setting for which the code has a default is left out, so that the target does not go stale when that changes.
"""

import re

from conformance.core.text import some
from conformance.starter.draft import TODO, Draft
from conformance.starter.gosource import Code
from conformance.starter.source_tree import dig
from conformance.starter.templates import REQUIRED, UNKNOWN, as_text
from conformance.starter.workloads import Container

SECRET = r".*(TOKEN|SECRET|PASSWORD|API_?KEY|ACCESS_KEY|SECRET_KEY)"
STAND_IN = "not-a-real-secret"

_OF_THE_RUN = (
    r"(?i)(.*[-_])?(log\w*|v|verbosity|port|metrics|health\w*|pprof|leader|bind|kube-?config|memory_limit)([-_].*)?"
)
"""A run decides these for itself, or is better off with the program's defaults."""
_ELSEWHERE = r"(?i).*(https?://|endpoint|url|address).*"
_OFF = ("", "0", "false")
_NODE = "control-plane"


def take_env(draft: Draft, code: Code, *, node: str = _NODE, namespace: str = "kube-system") -> None:
    """`node` and `namespace` are what the downward API would give the program."""
    if not (container := draft.container):
        return
    fields = {
        "spec.nodeName": node,
        "spec.serviceAccountName": "default",
        "metadata.namespace": namespace,
        "metadata.name": "conformance",
        **dict.fromkeys(("status.podIP", "status.hostIP"), "127.0.0.1"),
    }
    for name in container.env:
        if not (draft.sets(name) or re.fullmatch(_OF_THE_RUN, name)):
            _take_variable(draft, code, container, name, fields)
    empty = (name for name, each in container.env.items() if not (as_text(each.get("value")) or "valueFrom" in each))
    unset = (name for name in empty if not draft.sets(name))
    if blank := [name for name in unset if _has_no_default(code, name) and name not in code.required_variables]:
        draft.offered_env |= {name: "" for name in blank if name not in draft.offered_env}
        draft.advise("env", f"{container.file} leaves {some(blank, 8)} empty. Set any that it cannot do without")
    for secret in container.secrets:
        _take_secret(draft, container, secret)


def _take_variable(draft: Draft, code: Code, container: Container, name: str, fields: dict[str, str]) -> None:
    source = container.env[name].get("valueFrom")
    secret = dig(source, "secretKeyRef")
    value = as_text(container.env[name].get("value"))
    if isinstance(secret, dict) and not (secret.get("optional") or code.has_default(name)):
        demand(draft, name, f"{container.file} takes it from a Secret")
    elif REQUIRED in value:
        demand(draft, name, f"{container.file} requires it")
    elif (path := str(dig(source, "fieldRef", "fieldPath"))) in fields and code.names(name):
        draft.env[name] = fields[path]
        draft.guessed(name, f"{container.file} gives it the pod's {path}")
    elif is_a_mounted_file(container, value) and f"$({name})" not in " ".join(container.words):
        draft.env[name] = TODO
        draft.missing(name, f'{container.file} mounts a file for it. Write one, and name it here as "{{file:PATH}}"')
    elif _has_no_default(code, name) and _says_something(name, value) and _is_plain(value):
        draft.env[name] = value
        draft.guessed(name, f"{value}, as in {container.file}")


def _has_no_default(code: Code, name: str) -> bool:
    return code.names(name) and not code.has_default(name)


def _says_something(name: str, value: str) -> bool:
    """An address is left out too: it is that of a real service."""
    return value not in _OFF and not re.fullmatch(_ELSEWHERE, f"{name} {value}")


def take_required(draft: Draft, code: Code) -> None:
    """An error may call a variable required in only one mode. A chart that starts without it shows that."""
    container = draft.container
    for name in (each for each in code.required_variables if not draft.sets(each)):
        if container and container.from_a_chart and not container.secrets and name not in container.env:
            draft.offered_env.setdefault(name, "")
        else:
            demand(draft, name, "its code calls it required")


def demand(draft: Draft, name: str, why: str) -> None:
    """Marks a variable as required. No fake checks a secret, so any will do for one."""
    if re.fullmatch(SECRET, name):
        draft.env[name] = STAND_IN
        draft.guessed(name, f"{why}. This made-up value will do for a fake")
    else:
        draft.env[name] = TODO
        draft.missing(name, f"give {name} a value: {why}")


def _take_secret(draft: Draft, container: Container, name: str) -> None:
    samples = (each.body for each in draft.tree.of_kind("Secret") if dig(each.body, "metadata", "name") == name)
    tables = (table for body in samples for key in ("stringData", "data") if isinstance(table := body.get(key), dict))
    if keys := [key for key in map(str, next(tables, ())) if re.fullmatch(r"[A-Z][A-Z0-9_]*", key)]:
        for key in (each for each in keys if not draft.sets(each)):
            demand(draft, key, f"{container.file} takes it from the Secret {name}")
    elif not draft.has_a_fake:
        draft.missing("env", f"{container.file} gives it every key of a Secret as a variable. Add those here")


def take_flags(draft: Draft, code: Code, given: list[str]) -> list[str]:
    """Returns the flags of its own that its container passes, that have no default, and that are not `given`."""
    if not (container := draft.container):
        return []
    taken = {each.partition("=")[0].lstrip("-") for each in given}
    flags = []
    for flag in code.flags:
        value = _expanded(container.flags.get(flag.name, ""), container, draft)
        settled = flag.name in taken or any(map(draft.sets, flag.variables)) or re.fullmatch(_OF_THE_RUN, flag.name)
        if settled or flag.has_default or not _says_something(flag.name, value):
            continue
        if is_a_mounted_file(container, value) or REQUIRED in value:
            flags.append(f"--{flag.name}={TODO}")
            what = "a value" if REQUIRED in value else "a file of yours, as {file:PATH}"
            draft.missing("command", f"give --{flag.name} {what}: {container.file} passes one")
        elif _is_plain(value) or value == "{node}":
            flags.append(f"--{flag.name}={value}")
            draft.guessed("command", f"{flags[-1]}, as in {container.file}")
    return flags


def is_a_mounted_file(container: Container, path: str) -> bool:
    """Returns whether the path is in a Secret or a ConfigMap that the pod cannot start without."""
    volumes = (volume for at, volume in container.volumes.items() if f"{path}/".startswith(f"{at}/"))
    stored = (each.get("secret") or each.get("configMap") or each.get("projected") for each in volumes)
    return any(isinstance(each, dict) and not each.get("optional") for each in stored)


def _expanded(value: str, container: Container, draft: Draft) -> str:
    """Kubernetes fills in $(NAME) from the container's variables."""

    def fill(named: re.Match[str]) -> str:
        entry = container.env.get(named[1], {})
        if dig(entry, "valueFrom", "fieldRef", "fieldPath") == "spec.nodeName":
            return "{node}" if draft.suite == "dra" else _NODE
        return draft.env.get(named[1]) or as_text(entry.get("value")) or UNKNOWN

    return re.sub(r"\$\((\w+)\)", fill, value)


def _is_plain(value: str) -> bool:
    """A path is one in the image, and braces or a dollar sign would be filled in by someone else."""
    return UNKNOWN not in value and value.isprintable() and not re.search(r"^[/~]|[{}$<]", value)
