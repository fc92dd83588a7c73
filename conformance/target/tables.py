"""The tables of the target file that all suites share."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationInfo,
    field_validator,
    model_validator,
)

from conformance.core.errors import did_you_mean
from conformance.core.text import REDACTED
from conformance.core.waiting import Deadline, Deadlines
from conformance.target import values
from conformance.target.placeholders import variables_in
from fakecloud.clouds.backend import DIALECT_SUFFIX, CloudBackend, cloud_named, cloud_names
from fakecloud.gateway.calls import FaultKind
from fakecloud.gateway.hosts import check_host
from fakecloud.gateway.paths import check_pattern

_OWN_PARTS_SECONDS = 60
_NO_CLOUD = "none"
_BRIDGE = "bridge"
_USUAL_PORTS = {"http": 80, "https": 443}
_PORT = re.compile(r"\{port(:[^{}\s]+)?\}")
_COULD_BE_VARIABLES = {
    *("api", "ca_file", "config", "env", "http_timeout", "image", "kubeconfig", "name", "node", "node_ip", "prefix"),
    *("provider_id", "size", "socket", "tier", "url"),
}
_BELIEVED = "which is never injected: a provider is right to believe it"
_BACKEND_OF_KEY = dict.fromkeys(["kubeconfig", "context", "allow_node_changes"], "existing") | {"node_image": "kind"}
_Account = Annotated[str, values.shaped(r"([a-z0-9-]+/)?[a-z0-9.-]+", '"NAME" or "NAMESPACE/NAME"')]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ProgramTable(Table):
    build: values.Build | None = None
    """Runs once, with the user's environment."""
    command: values.Command | None = None
    """Runs with a clean environment, plus `env`."""
    env: dict[str, values.Text] = {}

    @field_validator("env")
    @classmethod
    def _names(cls, env: dict[str, str]) -> dict[str, str]:
        if bad := [name for name in env if not re.fullmatch(r"[^=\0]+", name)]:
            name = re.sub("(?s)=.+", "=...", bad[0])  # What follows may be a secret.
            raise ValueError(f"{name!r} cannot be the name of an environment variable")
        return env | {"HOME": "~/"} if env.get("HOME") == "~" else env

    @property
    def stray_keys(self) -> list[str]:
        """Returns the names in `env` that were probably meant for this table."""
        return [name for name in self.env if name in type(self).model_fields and name not in _COULD_BE_VARIABLES]


class SuiteTable(ProgramTable):
    uses_cloud: ClassVar[bool] = False
    """Whether the checks have the implementation make things in a cloud."""

    settle: values.Duration = 0.0
    """The implementation's longest cache. It is added to every wait for the right answer."""
    without: values.Texts = []
    """The features that the implementation does not have."""
    rbac: values.Files = []
    """Its roles and their bindings. With these it runs as its own service account."""
    service_account: _Account | None = None

    @model_validator(mode="after")
    def _account_has_roles(self) -> Self:
        if self.service_account and not self.rbac:
            raise ValueError("service_account goes with rbac, the files that have its roles")
        return self

    @property
    def already_running(self) -> bool:
        """An implementation that is already running exists only once, so workers cannot share."""
        return False

    @property
    def has_fixed_folders(self) -> bool:
        """Says whether it writes to a folder of this machine that is the same for every copy of it."""
        return False

    @property
    def in_a_container(self) -> bool:
        """The engine puts a container on this machine's network, and not in a run's own."""
        return False


_USER_INFO = re.compile(r"(?<=://)(?:[^/?#]*|[^/?#:@]*:(?!\d+(?:[/?#]|$))[^@]*)@")
_SECRET_PARAMETER = re.compile(
    r"([?&#][^=&#]*(?:token|key|secret|sig|pass|auth|credential)[^=&#]*=)[^&#]+", re.IGNORECASE
)


class ImplementationTable(Table):
    name: values.Name = ""
    version: values.Name = ""
    url: str = ""

    def published(self) -> dict[str, str]:
        """Returns the keys that are set, for a report. The URL loses its user, its password and secret parameters."""
        keys = self.model_dump(exclude_defaults=True)
        if self.url:
            keys["url"] = _SECRET_PARAMETER.sub(rf"\1{REDACTED}", _USER_INFO.sub("", self.url))
        return keys


class GateTable(Table):
    release: values.Version | None = None
    """A release of provider-conformance. Rules that a later one added are left out."""
    covers: values.Texts = []
    """Patterns of the MUST checks that a run must go on judging. `accept` writes them."""
    replay: Annotated[list[str], values.ONE_OR_MORE] = []
    """Each is a case, a space and a trial that has failed, which every run of that case repeats."""


class NetworkTable(Table):
    isolate: StrictBool | None = None
    """If this is left out, a run is isolated unless another key rules that out, or the machine refuses."""


class ClusterTable(Table):
    backend: Literal["embedded", "kind", "existing"] = "embedded"
    version: values.Version | None = None
    binaries: values.EarlyText | None = None
    node_image: Annotated[str, values.shaped(r"\S+", 'an image such as "kindest/node:v1.34.3"')] | None = None
    kubeconfig: values.EarlyText | None = None
    context: Annotated[str, Field(min_length=1)] | None = None
    allow_node_changes: StrictBool = False
    feature_gates: dict[str, StrictBool] = {}
    """These are laid over the gates that a suite turns on."""
    in_cluster_config: StrictBool | None = None
    """If this is left out, rest.InClusterConfig works wherever it can."""

    @field_validator("feature_gates", mode="before")
    @classmethod
    def _are_gates(cls, gates: Any) -> Any:
        if not (isinstance(gates, dict) and all(re.fullmatch(r"[A-Za-z][A-Za-z0-9]*", name) for name in gates)):
            raise ValueError("should give each gate's name a value, as in { DRADeviceTaints = true }")
        return gates

    @model_validator(mode="after")
    def _keys_suit_the_backend(self) -> Self:
        if self.feature_gates and self.backend == "existing":
            raise ValueError("feature_gates is for a cluster that we start: an existing one keeps its own")
        for key, backend in _BACKEND_OF_KEY.items():
            if key in self.model_fields_set and self.backend != backend:
                raise ValueError(f'{key} goes with backend = "{backend}", not "{self.backend}"')
        if self.backend == "existing" and (missing := [k for k in ("kubeconfig", "context") if not getattr(self, k)]):
            raise ValueError(
                f'backend "existing" needs {" and ".join(missing)}: $KUBECONFIG, ~/.kube/config and the current '
                "context are never used unless you name them"
            )
        if self.node_image and not self.wanted_version:
            raise ValueError(
                "node_image has no tag such as v1.34.3, so give its version: that chooses the feature gates"
            )
        return self

    @property
    def wanted_version(self) -> str | None:
        tagged = re.search(r":v?(\d+\.\d+)\.\d+[^/]*$", self.node_image or "")
        return self.version or (tagged[1] if tagged else None)


def split_api(url: str) -> tuple[str, str, int, str]:
    """Returns the scheme, host, port and base path of cloud.api."""
    example = 'such as "http://127.0.0.1:{port:api}"'
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        port = _USUAL_PORTS.get(parts.scheme) if parts.port is None else parts.port
    except ValueError:
        raise ValueError(f"should be a URL {example}") from None
    if parts.scheme not in _USUAL_PORTS or not (host and port) or re.search(r"[?#\s]", url) or "@" in parts.netloc:
        raise ValueError(f"should be a URL {example}, with no user, query or fragment")
    if not re.fullmatch(r"localhost|::1|127(\.(25[0-5]|2[0-4]\d|1?\d?\d)){3}", host):
        raise ValueError(
            f"should be on loopback, {example}: the gateway would hand the provider's credentials to a host that it "
            "does not verify. For a real account, leave out api and list its host in allow_hosts"
        )
    return parts.scheme, host, port, parts.path.rstrip("/")


class ErrorTable(Table):
    """How the API reports one kind of injected error. What is left out keeps its default."""

    status: Annotated[int, Field(strict=True)] | None = None
    headers: dict[str, Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]] = {}
    body: str | None = None

    @field_validator("status")
    @classmethod
    def _is_an_error(cls, status: int) -> int:
        if status in (404, 410):
            raise ValueError(f'{status} means "not found", {_BELIEVED}. Give another error, such as 403, 429 or 500')
        if not 400 <= status <= 599:
            raise ValueError(f"{status} is not an error. Give a status from 400 to 599")
        return status

    @field_validator("body")
    @classmethod
    def _is_not_an_absence(cls, body: str) -> str:
        if found := re.search(r"not[ _-]?found", body, re.IGNORECASE):
            raise ValueError(f'it says "{found[0]}", {_BELIEVED}. Give the body of another error')
        return body

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not (re.fullmatch(r"[A-Za-z0-9_.-]+", name) and re.fullmatch(r"[ -~]*", value)):
                raise ValueError(f"{name!r} cannot be sent: a header is one line of ASCII, and its name one word")
            if name.lower() in ("content-length", "transfer-encoding"):
                raise ValueError(f"leave out {name}, which the gateway works out")
        return headers


def _our_tiers() -> str:
    return ", ".join(f'"{name}"' for name in cloud_names())


def set_a_tier() -> str:
    """Returns the hint for a target that has no cloud."""
    return (
        f"Set cloud.tier to a fake of ours ({_our_tiers()}), to the path of a dialect of yours (docs/dialects.md), "
        'or to "bridge" with a control of your own (docs/cloud-control.md).'
    )


class CloudTable(ProgramTable):
    tier: str = _NO_CLOUD
    without: values.Texts = []
    """The features that the cloud does not have."""
    hosts: Annotated[list[Annotated[str, AfterValidator(check_host)]], values.ONE_OR_MORE] = []
    """The gateway answers for these, besides the cloud's own."""
    allow_hosts: values.Texts = []
    api: values.Text | None = None
    paths: Annotated[list[Annotated[str, AfterValidator(check_pattern)]], values.ONE_OR_MORE] = []
    reads: Annotated[list[str], values.ONE_OR_MORE] = []
    later_page: Annotated[str, Field(min_length=1), values.COMPILES] | None = None
    errors: dict[str, ErrorTable] = {}
    _folder: Path = Path()

    @property
    def built_in(self) -> bool:
        """Returns whether we run the cloud: it is one of ours, or an author's dialect on our model."""
        return self.tier not in (_NO_CLOUD, _BRIDGE)

    @property
    def own_dialect(self) -> bool:
        """Returns whether the tier is the path of the author's dialect."""
        return self.tier.endswith(DIALECT_SUFFIX)

    @property
    def bridged(self) -> bool:
        """Returns whether a program of the author's serves the control."""
        return self.tier == _BRIDGE

    @property
    def backend(self) -> type[CloudBackend]:
        """Returns what is known of the cloud before it starts, such as its zones and whether it is disposable."""
        return cloud_named(self.tier, self._folder) if self.built_in else CloudBackend

    @property
    def is_ours(self) -> bool:
        """Returns whether the API is surely a fake that the run starts and stops."""
        return self.built_in or bool(self.api and self.command)

    @property
    def in_process(self) -> bool:
        """Returns whether the provider's own process serves the control."""
        return self.bridged and not self.command

    @field_validator("tier", mode="before")
    @classmethod
    def _is_a_tier(cls, tier: object) -> object:
        names = [_NO_CLOUD, *cloud_names(), _BRIDGE]
        if tier in names or (isinstance(tier, str) and tier.endswith(DIALECT_SUFFIX)):
            return tier
        nearest = did_you_mean(tier, names) if isinstance(tier, str) else ""
        choices = f'"{_NO_CLOUD}", "{_BRIDGE}", {_our_tiers()} or your dialect\'s "FILE{DIALECT_SUFFIX}"'
        raise ValueError(f"should be {choices}. {nearest}".strip(". "))

    @field_validator("allow_hosts")
    @classmethod
    def _hosts(cls, hosts: list[str]) -> list[str]:
        if bad := [host for host in hosts if not re.fullmatch(r"\.?[\w-]+(\.[\w-]+)*", host)]:
            raise ValueError(f'{bad[0]!r} should be a bare host name, such as "api.example.com"')
        return hosts

    @field_validator("api")
    @classmethod
    def _is_on_loopback(cls, api: str) -> str:
        if not variables_in(api):  # Otherwise it is checked once they are filled in.
            split_api(_PORT.sub("1", api))
        return api

    @field_validator("reads")
    @classmethod
    def _are_names_of_calls(cls, names: list[str]) -> list[str]:
        if bad := [name for name in names if not re.fullmatch(r"[A-Z]+ /[^\s?]*|\w+", name)]:
            raise ValueError(f'{bad[0]!r} should be a call as the logs name it, such as "POST /v1/servers/search"')
        return names

    @field_validator("errors", mode="before")
    @classmethod
    def _are_kinds(cls, errors: Any) -> Any:
        kinds = [kind.value for kind in FaultKind]
        if isinstance(errors, dict) and (bad := [kind for kind in errors if kind not in kinds]):
            raise ValueError(f"{bad[0]} is no kind of error. {did_you_mean(bad[0], kinds)}There are {', '.join(kinds)}")
        return errors

    @model_validator(mode="after")
    def _keys_suit_the_tier(self, info: ValidationInfo) -> Self:
        self._folder = (info.context or {}).get("folder", self._folder)
        if self.in_process and (self.build or self.env or self.api):
            raise ValueError('with build, env or api, tier "bridge" needs a command that serves the cloud control')
        if self.built_in and self.api:
            raise ValueError(f'api is for a fake of your own, and tier "{self.tier}" is ours. Leave out one of them')
        if not self.bridged and not self.api and (self.command or self.build or self.env):
            raise ValueError('build, command and env go with tier = "bridge", or with api')
        if not self.api and (keys := [key for key in ("paths", "reads", "later_page", "errors") if getattr(self, key)]):
            raise ValueError(f"{keys[0]} describes the API behind the gateway, so give its address as api")
        if self.hosts and not (self.api or self.built_in):
            raise ValueError("hosts are answered by the fake behind the gateway, so give its address as api, or a tier")
        if self.api and not self.command and (self.env or _PORT.search(self.api)):
            raise ValueError("give the command that starts your fake; or if you start it yourself, its port and no env")
        return self


class TimeoutsTable(Table):
    scale: Annotated[float, Field(gt=0, le=1000, strict=True)] = 1.0
    start: Annotated[values.Duration, Field(gt=0)] = 30.0
    ready: values.Duration = 60.0
    call: Annotated[values.Duration, Field(gt=0)] = 60.0
    converge: values.Duration = 15.0
    terminate: values.Duration = 60.0

    def deadlines(self, settle: float = 0.0) -> Deadlines:
        scaled = {name: Deadline(name, seconds * self.scale) for name, seconds in self if name != "scale"}
        for name in ("ready", "converge", "terminate"):
            scaled[name] = scaled[name].plus(settle)
        return Deadlines(**scaled)

    @property
    def own_parts(self) -> float:
        """Returns seconds for the cluster and the fake cloud to start.

        A small scale is meant for the implementation.
        """
        return _OWN_PARTS_SECONDS * max(1.0, self.scale)
