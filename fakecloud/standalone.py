"""A fake cloud and the embedded cluster, side by side, for someone's own tests."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

from fakecloud.clouds.backend import DIALECT_SUFFIX, BuiltInCloud, cloud_named, cloud_names
from fakecloud.cluster.api import ApiError, Object
from fakecloud.cluster.binaries.components import CONTROLLER_MANAGER, SCHEDULER, find_component
from fakecloud.cluster.binaries.control_plane import given, version_of
from fakecloud.cluster.binaries.download import Progress
from fakecloud.cluster.binaries.source import Say
from fakecloud.cluster.binaries.supply import Supply, checked_version, version_in_environment
from fakecloud.cluster.embedded import EmbeddedCluster
from fakecloud.cluster.kubeconfig import Access
from fakecloud.control import ControlApi, refusal
from fakecloud.environment import CONTROL_VARIABLE, isolating, trusting
from fakecloud.errors import FakeCloudError
from fakecloud.gateway.calls import Request, Response
from fakecloud.gateway.http import Server
from fakecloud.gateway.relay import Relay
from fakecloud.gateway.rest import RestDialect
from fakecloud.gateway.server import Gateway
from fakecloud.host.process import Process
from fakecloud.host.scratch import Scratch
from fakecloud.nodes.controllers import start_controllers
from fakecloud.nodes.fleet import Fleet

DEFAULT_TIER = "aws"

_START_SECONDS = 180
_CRD = "CustomResourceDefinition"


class FakeCloud:
    """It is ready once it is made. Close it, or use it in a `with`. docs/own-tests.md says which names are public."""

    def __init__(
        self,
        *,
        tier: str | Path | None = None,
        cloud: bool = True,
        cluster: bool = True,
        kubernetes: str | None = None,
        progress: Progress = lambda *_: None,
        say: Say = lambda _: None,
        aws: bool = True,
    ) -> None:
        """`aws` is another name for `cloud`."""
        self.tier = DEFAULT_TIER if tier is None else str(tier)
        self._kind = _cloud_named(self.tier)
        self.account_variables = self._kind.account_variables
        binaries = _binaries(kubernetes, Supply(progress=progress, say=say)) if cluster else None
        self._cloud: BuiltInCloud | None = None
        self._control: ControlApi | None = None
        self._cluster: EmbeddedCluster | None = None
        self._binaries = binaries
        self._say = say
        self._progress = progress
        self._node_parts: list[Process | Fleet] = []
        with ExitStack() as stack:
            self.scratch = stack.enter_context(closing(Scratch()))
            self._folder = self.scratch.path / "cloud"
            # What leads to a part that was not started leads to a refusal, and never to a real one.
            self._control_url = self._nowhere = _serve(stack, _not_started)
            self._gateway = stack.enter_context(closing(Gateway(self._folder)))
            self.url = self._gateway.url
            self._gateway.front(_not_started, RestDialect())
            if cloud and aws:
                self._cloud = stack.enter_context(closing(self._kind(self._gateway, self._folder)))
                self._control = ControlApi(self._cloud, self._gateway)
                self._control_url = _serve(stack, self._control.answer)
            if binaries:
                self._cluster = stack.enter_context(closing(EmbeddedCluster(binaries, self.scratch.path / "cluster")))
            self.kubeconfig = self._cluster.kubeconfig if self._cluster else self._kubeconfig_of_nowhere()
            for part in (self._cluster, self._cloud):
                if part:
                    part.wait_ready(_START_SECONDS)
            self._sdk_settings()  # Only once they are asked for is it known whether they lead to HTTPS.
            self._https_settings = self._start_https(stack) if self._gateway.https.in_use else {}
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def environment(self) -> dict[str, str | None]:
        """Returns what to change in this process's environment to use this cloud alone. None removes a variable."""
        settings = {
            CONTROL_VARIABLE: self._control_url,
            "KUBECONFIG": str(self.kubeconfig),
            **self._https_settings,
            **self._kind.guards(self._nowhere),
        }
        return isolating(os.environ, self._sdk_settings() | settings, self.account_variables)

    def control(self, operation: str, *args: Any) -> Any:
        if not self._control:
            raise FakeCloudError(f"{operation} needs the fake cloud, which was not started")
        return self._control.perform(operation, *args)

    def apply(self, objects: Iterable[Object | None]) -> None:
        """Create each, or merge it into the one of its name. CRDs go first, then Namespaces."""
        if not self._cluster:
            raise FakeCloudError("objects need the cluster, which was not started")
        manifests = [_named(each) for each in objects if each is not None]  # None is an empty YAML document.
        self._cluster.api.await_served([self._put(each) for each in manifests if each["kind"] == _CRD])
        for each in sorted(manifests, key=lambda each: each["kind"] != "Namespace"):
            if each["kind"] != _CRD:
                self._put(each)

    def start_nodes(self) -> None:
        """From now on each machine joins the cluster, and pods are scheduled. Apply CRDs before this."""
        if not (self._cluster and self._binaries and self._cloud):
            raise FakeCloudError("Nodes need both the cluster and the fake cloud, and one was not started")
        if self._node_parts:
            return
        manager, scheduler = (
            find_component(name, self._binaries, progress=self._progress, say=self._say)
            for name in (CONTROLLER_MANAGER, SCHEDULER)
        )
        for process in start_controllers(manager, scheduler, self.kubeconfig, self.scratch.path / "cluster"):
            self._stack.callback(process.stop)
            self._node_parts.append(process)
        fleet = Fleet(self.kubeconfig, self._cloud.control, self._cloud.operations, say=self._say)
        self._node_parts.append(self._stack.enter_context(closing(fleet)))

    def require_alive(self) -> None:
        if self._cluster:
            self._cluster.require_alive()
        if self._cloud:
            self._cloud.require_alive()
        for part in self._node_parts:
            part.require_alive()

    def describe(self) -> str:
        parts = [f"the fake cloud {self.tier} at {self.url}"] if self._cloud else []
        parts += [f"Kubernetes {self._cluster.version} at {self._cluster.url}"] if self._cluster else []
        return " and ".join(parts) + (", with a Node for each machine" if self._node_parts else "")

    def _sdk_settings(self) -> dict[str, str]:
        if self._cloud:
            return self._cloud.environment()
        return self._kind.environment_while_off(self._gateway, self._folder)

    def _start_https(self, stack: ExitStack) -> dict[str, str]:
        """Returns variables that add our authority and the cloud's hosts to what the user's programs could reach."""
        gateway = self._gateway
        settings = trusting(os.environ, gateway.trust_environment(real_hosts=True), gateway.ca_file)
        if gateway.https.hosts:
            settings |= stack.enter_context(closing(Relay(gateway.url, gateway.https.hosts, os.environ))).environment()
        return settings

    def _put(self, manifest: Object) -> Object:
        assert self._cluster
        api = self._cluster.api
        strict = manifest["kind"] != _CRD
        # `kubectl get -o yaml` adds these, and another cluster refuses them.
        metadata = {key: value for key, value in manifest["metadata"].items() if key not in ("resourceVersion", "uid")}
        manifest = manifest | {"metadata": metadata}
        try:
            return api.patch(manifest, manifest, strict=strict) or api.create(manifest, strict=strict)
        except ApiError as error:
            self.require_alive()
            raise FakeCloudError(
                f"the API server refused the {manifest['kind']} {metadata['name']}",
                detail=error.message,
                hint="Fix the manifest. If its kind or its namespace is your own, apply that too.",
            ) from error

    def _kubeconfig_of_nowhere(self) -> Path:
        """Given an empty one, clients would try localhost:8080, where `kubectl proxy` may be."""
        Access("none", {"server": self._nowhere}, {}).write(path := self.scratch.path / "kubeconfig")
        return path


def _cloud_named(tier: str) -> type[BuiltInCloud]:
    if not (tier.endswith(DIALECT_SUFFIX) or tier in cloud_names()):
        hint = f"Give one of {', '.join(cloud_names())}, or the path of a dialect, which ends in {DIALECT_SUFFIX}."
        raise FakeCloudError(f"there is no built-in cloud {tier!r}", hint=hint)
    return cloud_named(os.path.expanduser(tier))  # noqa: PTH111 (Path's own raises for ~nobody-of-that-name)


def _serve(stack: ExitStack, answer: Callable[[Request], Response]) -> str:
    return stack.enter_context(closing(Server(answer))).url


def _not_started(_: Request) -> Response:
    return refusal(HTTPStatus.FORBIDDEN, "this part of provider-conformance's fake cloud was not started")


def _named(manifest: Any) -> Object:
    match manifest:
        case {"apiVersion": str(), "kind": str(), "metadata": {"name": str(name)}} if name:
            return dict(manifest)
    raise FakeCloudError(
        f"{manifest!r:.80} is not an object with apiVersion, kind and metadata.name",
        hint="Give a list of dicts, such as yaml.safe_load_all(text).",
    )


def _binaries(wanted: str | None, supply: Supply) -> Path:
    if wanted is None:
        return given() or (supply.release(named) if (named := version_in_environment()) else supply.default()[0])
    version = checked_version(str(wanted))
    folder = given() or supply.release(version)
    found = ".".join(map(str, version_of(folder / "kube-apiserver")))
    if not f"{found}.".startswith(f"{version}."):
        raise FakeCloudError(
            f"Kubernetes {version} was asked for, but {folder} has {found}",
            hint="KUBEBUILDER_ASSETS comes first: unset it, or ask for no version.",
        )
    return folder
