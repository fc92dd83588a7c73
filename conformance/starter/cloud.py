"""Which cloud the implementation gets: a built-in one, the start of a dialect of the author's, or none."""

import re
from typing import Any

from conformance.core.text import some
from conformance.starter.deployed import SECRET, STAND_IN, demand, take_env, take_required
from conformance.starter.draft import Draft, render, toml
from conformance.starter.gosource import Code
from conformance.starter.presets import Preset, shown_by
from fakecloud.data import fixture

DIALECT = "cloud.py"

_ENDPOINT = r"(?!.*(CLUSTER|KUBE|METRIC|HEALTH|OTEL|PROXY|CSI|WEBHOOK|METADATA|IMDS|PRIC))(.*_)?(ENDPOINT|URL)"
_LISTENS = r"(.*_)?(METRICS|HEALTH)\w*_ADDR(ESS)?"
_PLACE = r"([A-Z]+_)?(DEFAULT_)?(REGION|LOCATION|ZONE)"
_SCHEME = r'^"((?!(https?|unix|tcp|file|dns|s3|oci):)[a-z][a-z0-9-]*://)(%[sdv])?"$'
_OWN_FILE = re.compile(r"\{home\}/([\w.-]+)")
_UUID = "00000000-0000-4000-8000-00000000c0de"
_CLOUD_URL = "{cloud_url}"
_METADATA_ADDRESS = r"169\.254\.169\.254|100\.100\.100\.200|metadata\.google\.internal"
_METADATA_CLIENT = r"cloud\.google\.com/go/compute/metadata|github\.com/aws/.*/(ec2/imds|ec2metadata)"


def metadata_sign(code: Code) -> str:
    """Returns the metadata address or client that the code names. An SDK may have one of its own, unseen."""
    address = code.in_strings(_METADATA_ADDRESS)
    return address[0] if address else next(iter(code.imports(_METADATA_CLIENT)), "")


def choose_cloud(draft: Draft, code: Code) -> Preset | None:
    """Also sets the variables that the program needs. Returns the preset, if it is a built-in cloud."""
    preset = _choose(draft, code)
    take_env(draft, code)
    take_required(draft, code)
    places = _variables(code, _PLACE)
    if places and not (draft.has_a_fake or any(map(draft.sets, places)) or any(map(code.has_default, places))):
        widest = min(places, key=lambda name: "REGION" not in name)
        demand(draft, widest, "it reads this, and a program that is given no region may ask a metadata address")
    return preset


def _choose(draft: Draft, code: Code) -> Preset | None:
    draft.env |= {name: f"127.0.0.1:{{port:{name.lower()}}}" for name in _variables(code, _LISTENS)}
    shown = shown_by(code)
    if draft.wishes.cloud_control:
        _add_dialect(draft, code, shown[0].own_fake_env if shown else {})
        return None
    if not (usable := [each for each in shown if draft.suite in each.suites]):
        _no_cloud(draft, code, shown)
        return None
    preset, *others = usable
    why = f'"{preset.tier}", our fake: the code imports {code.imports(preset.imports)[0]}'
    if others:
        draft.guessed("cloud.tier", f"{why}. It also uses {some(each.tier for each in others)}", preset.tier)
    else:
        draft.found("cloud.tier", why, preset.tier)
    draft.provided.append(preset.variables)
    _apply(draft, code, preset)
    return preset


def _variables(code: Code, pattern: str) -> list[str]:
    return [name for name in code.variables if re.fullmatch(pattern, name)]


def _apply(draft: Draft, code: Code, preset: Preset) -> None:
    for each in preset.settings:
        if each.suite in ("", draft.suite) and each.suits(code):
            flags, env, keys = _with_files([each.flags, each.env, each.keys], draft, code, preset.tier)
            draft.flags += flags
            draft.env |= env
            for key, value in keys.items():
                draft.extend(key, value)
            if flags:
                draft.guessed("command", each.why)
            elif first := next(iter(env | keys), None):
                draft.reasons[first].append(each.why)


def _with_files(value: Any, draft: Draft, code: Code, tier: str) -> Any:
    """Adds each file that the value names to the draft, and returns the value with their paths."""

    def fields(struct: str, pattern: str) -> list[str]:
        plain = (each for each in code.fields() if each.struct == struct and each.type == "string" and not each.tag)
        return list(dict.fromkeys(each.name for each in plain if re.fullmatch(pattern, each.name, re.IGNORECASE)))

    def add(named: re.Match[str]) -> str:
        stored = fixture("starter") / (source := f"clouds/{tier}/{named[1]}")
        text = stored.read_text(encoding="utf-8") if stored.is_file() else render(source, fields=fields)
        return draft.add(named[1], _with_files(text, draft, code, tier))

    if isinstance(value, dict):
        return {key: _with_files(each, draft, code, tier) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_files(each, draft, code, tier) for each in value]
    return _OWN_FILE.sub(add, value) if isinstance(value, str) else value


def _no_cloud(draft: Draft, code: Code, shown: list[Preset]) -> None:
    """The tier is left out, which means "none", so that --cloud-control can add one later."""
    endpoints = _variables(code, _ENDPOINT)
    draft.offered_env |= _stand_ins(code) | dict.fromkeys(endpoints, _CLOUD_URL)
    why = f"our fake {shown[0].tier} does not serve this suite" if shown else "the code uses no cloud that we fake"
    start = f"`provider-conformance init {draft.suite} --cloud-control` starts one"
    draft.guessed("cloud.tier", f'"none": {why}. Rules that act on the cloud need a fake of yours, and {start}')
    if endpoints:
        draft.missing("env", f"lead it to a fake or a test account. By name, {some(endpoints)} may be its endpoint")
    if sign := metadata_sign(code):
        draft.advise("env", f"its code names a metadata service ({sign}). If it asks there, no run will answer")


def _stand_ins(code: Code) -> dict[str, str]:
    return dict.fromkeys(_variables(code, SECRET), STAND_IN)


def _add_dialect(draft: Draft, code: Code, sdk_env: dict[str, str]) -> None:
    """The dialect sets the variables, so that a target which exists needs only its tier changed."""
    values = _stand_ins(code) | (sdk_env or dict.fromkeys(_variables(code, _ENDPOINT), _CLOUD_URL))
    places = {name: "self.zones[0]" if "ZONE" in name else "self.region" for name in _variables(code, _PLACE)}
    env = places | {name: "gateway.url" if value == _CLOUD_URL else toml(value) for name, value in values.items()}
    env |= {name: "self.cluster_name" for name in code.required_variables if re.search("CLUSTER_(ID|NAME)$", name)}
    if code.in_strings(r"(?i)valid UUID"):
        env |= {name: toml(_UUID) for name in env if name.endswith("CLUSTER_ID")}
    draft.provided += env
    leads = [name for name, value in values.items() if value == _CLOUD_URL]
    scheme = code.in_strings(_SCHEME)
    text = render("dialect.py", suite=draft.suite, env=env, leads=leads, scheme=scheme and scheme[1])
    path = draft.add(DIALECT, text)
    if leads:
        draft.guessed("env", f"{some(leads)} leads it to your fake, and {path} sets that")
    draft.missing(
        "cloud.tier", f"see to each TODO in {path}. It answers no call yet, and doctor names those that it lacks", path
    )
