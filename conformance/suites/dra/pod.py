"""What a driver's pod has at fixed paths: the node's folders, and a service account."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from conformance.suites.dra.node import KUBELET_DIR, Layout
from fakecloud.cluster.embedded import EmbeddedCluster

DYNAMIC_CDI = Path("/var/run/cdi")
STATIC_CDI = Path("/etc/cdi")
_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True)
class Pod:
    mounts: dict[Path, Path]
    """From the path that the driver sees to ours."""
    env: dict[str, str]
    """It makes sense only with the mounts."""
    folder: Path
    """Private, and kept when the node is emptied."""

    @classmethod
    def of(cls, layout: Layout, cluster: EmbeddedCluster, namespace: str, folder: Path) -> "Pod":
        (account := folder / "serviceaccount").mkdir()
        (account / "token").write_text(cluster.credentials.token)
        (account / "namespace").write_text(namespace)
        shutil.copy(cluster.credentials.certificate, account / "ca.crt")
        server = urlsplit(cluster.url)
        return cls(
            {KUBELET_DIR: layout.kubelet, DYNAMIC_CDI: layout.cdi, STATIC_CDI: layout.static_cdi, _ACCOUNT: account},
            {"KUBERNETES_SERVICE_HOST": str(server.hostname), "KUBERNETES_SERVICE_PORT": str(server.port)},
            folder,
        )
