"""F, the unit of the benchmark: how soon a plain etcd, kube-apiserver and stock moto answer, started together."""

import ssl
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx2

from fakecloud.cluster.binaries.control_plane import given
from fakecloud.cluster.binaries.supply import Supply, version_in_environment
from fakecloud.cluster.credentials import Credentials
from fakecloud.host.process import Process, free_ports, python_environment

_PATIENCE = 120
_SIGNED = {"Authorization": "AWS4-HMAC-SHA256 Credential=key/20200101/us-west-2/ec2/aws4_request, Signature=0"}


def floor() -> float:
    """Returns the median of three, after one that brings the programs into the page cache."""
    version = version_in_environment()
    binaries = given() or (Supply().release(version) if version else Supply().default()[0])
    return median([_once(binaries) for _ in range(4)][1:])


def _once(binaries: Path) -> float:
    """The flags are fixed here, so that tuning our own cluster does not move F."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="floor-")))
        keys = Credentials(folder)
        client, peer, secure, moto = free_ports(4)
        trust = ssl.create_default_context(cafile=keys.certificate)
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        http = stack.enter_context(httpx2.Client(verify=trust, trust_env=False, timeout=_PATIENCE))
        store = f"http://127.0.0.1:{client}"

        def start(program: object, flags: str, **env: str) -> Process:
            name = Path(str(program)).name
            process = Process(name, [str(program), *flags.split()], env=env, log=folder / f"{name}.log")
            stack.callback(process.stop)
            return process

        began = time.monotonic()
        start(
            binaries / "etcd",
            f"--data-dir=etcd --listen-client-urls={store} --advertise-client-urls={store} --unsafe-no-fsync "
            f"--listen-peer-urls=http://127.0.0.1:{peer} --heartbeat-interval=2 --election-timeout=20",
        )
        server = start(
            binaries / "kube-apiserver",
            f"--etcd-servers={store} --bind-address=127.0.0.1 --secure-port={secure} --advertise-address=127.0.0.1 "
            f"--endpoint-reconciler-type=none --token-auth-file={keys.token_file.name} --profiling=false "
            f"--tls-cert-file={keys.certificate.name} --tls-private-key-file={keys.key.name} "
            f"--service-account-key-file={keys.key.name} --service-account-signing-key-file={keys.key.name} "
            "--service-account-issuer=https://kubernetes.default.svc --service-cluster-ip-range=10.96.0.0/24 "
            "--disable-admission-plugins=ServiceAccount --enable-priority-and-fairness=false",
            GOGC="400",
        )
        env = python_environment() | {"HOME": str(folder), "AWS_EC2_METADATA_DISABLED": "true"}
        cloud = start(sys.executable, f"-m moto.server --host=127.0.0.1 --port={moto}", **env)
        call = {"Action": "DescribeVpcs", "Version": "2016-11-15"}
        _await(cloud, lambda: http.post(f"http://127.0.0.1:{moto}", data=call, headers=_SIGNED))
        admin = {"Authorization": f"Bearer {keys.token}"}
        _await(server, lambda: http.get(f"https://127.0.0.1:{secure}/readyz", headers=admin))
        return time.monotonic() - began


def _await(process: Process, ask: Callable[[], httpx2.Response]) -> None:
    def answers() -> bool:
        with suppress(httpx2.TransportError):
            return ask().is_success
        return False

    process.require_ready(answers, _PATIENCE)
