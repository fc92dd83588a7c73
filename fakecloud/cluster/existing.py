"""A cluster that someone else runs, reached through the current context of a kubeconfig."""

from pathlib import Path

import yaml
from lightkube.core.exceptions import ConfigError

from fakecloud.cluster.api import ApiError, Kube
from fakecloud.errors import FakeCloudError


class ExistingCluster:
    def __init__(self, kubeconfig: Path) -> None:
        self.kubeconfig = kubeconfig
        try:
            self.api = Kube(kubeconfig)
        except (ConfigError, yaml.YAMLError, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            hint = "It must be a kubeconfig with a current context."
            raise FakeCloudError(f"cannot use the kubeconfig {kubeconfig}", detail=str(error), hint=hint) from error
        self.url = self.api.url

    @property
    def version(self) -> str:
        try:
            return str(self.api.request("GET", "/version")["gitVersion"]).removeprefix("v")
        except ApiError as error:
            hint = "Check that the cluster is up, and that the file's current context names it."
            raise FakeCloudError(
                f"the cluster of {self.kubeconfig} does not answer", detail=error.message, hint=hint
            ) from error

    def require_alive(self) -> None:
        _ = self.version

    def close(self) -> None:
        self.api.close()
