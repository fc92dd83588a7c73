"""Decides whether a testbed's programs see a pod's service account, which takes a mount namespace."""

from pathlib import Path

from conformance.core.errors import SetupError
from conformance.program.program import InCluster
from conformance.target.target import Target
from fakecloud.cluster.kubeconfig import Access
from fakecloud.cluster.service_account import ServiceAccount
from fakecloud.host import user_namespaces
from fakecloud.host.jail import Jail

_NAMESPACE = "default"
"""client-go takes this from the account even when it uses the kubeconfig, whose own namespace is the same."""


def service_account(target: Target, access: Access, folder: Path, namespace: str = "") -> ServiceAccount:
    withheld = "cluster.in_cluster_config is false" if target.cluster.in_cluster_config is False else ""
    return ServiceAccount(folder / "serviceaccount", namespace or _NAMESPACE, access, withheld)


def require_if_demanded(target: Target, why_not: str) -> None:
    if why_not and target.cluster.in_cluster_config:
        hint = "Change that, or leave out in_cluster_config and have the implementation use $KUBECONFIG."
        raise SetupError(f"cluster.in_cluster_config is true, but {why_not}", hint=hint)


def as_in_a_pod(target: Target, account: ServiceAccount, folder: Path) -> InCluster:
    """Isolation is turned off for a program that starts through sudo or Docker, which our mounts would not suit."""
    if target.network.isolate is False and target.cluster.in_cluster_config is None:
        return InCluster(why_not="network.isolate is false and cluster.in_cluster_config is not true")
    jail = Jail(folder, account.mounts)
    why_not = account.why_empty
    if not why_not and (problem := jail.why_unavailable()):
        why_not = user_namespaces.explained(f"this machine allows no mount namespace ({problem})")
    require_if_demanded(target, why_not)
    return InCluster(why_not=why_not) if why_not else InCluster(jail, account.env)
