"""The Node that an instance would register, going by its own user data. A Node that we made is never judged."""

from conformance.cloud.client import Cloud, Registration
from conformance.core.findings import Needs, require
from conformance.core.release import since
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.core.text import some
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.contract.generation import DEMANDS_TAINT, V1
from conformance.suites.karpenter.core.claims import Claim
from conformance.suites.karpenter.core.launches import Core

_UNREGISTERED = "karpenter.sh/unregistered"


def _registration(core: Core, cloud: Cloud, claim: Claim) -> Registration:
    registration = cloud.registration(core.instance_of(claim))
    if registration is None:
        raise Needs(why="the cloud control's Registration cannot tell the Node from this instance's user data")
    return registration


@rule(
    "karpenter.node.provider-id-matches",
    level=MUST,
    source=sources.REGISTRATION,
    matters="Karpenter finds a claim's Node by the exact text of its provider ID. Without a match it gives up, and "
    "launches again.",
    fix="Return from Create the ID that the kubelet registers with, in the same letter case.",
    when=[features.KUBELET_PROVIDER_ID],
    needs=[features.LAUNCHES, Control.REGISTRATION, Control.INSTANCES],
    faults=["kubelet-spells-the-id-otherwise"],
)
def test_the_node_has_the_claims_provider_id(core: Core, cloud: Cloud) -> None:
    """An instance's Node registers with exactly the provider ID that Create returned."""
    claim = core.launch()

    registered = _registration(core, cloud, claim).provider_id

    if not registered:
        raise features.not_shown(features.KUBELET_PROVIDER_ID, "the user data gives the kubelet no provider ID")
    message = "the Node would register under another provider ID"
    require(registered == claim.id, message, expected=claim.id, got=registered)


@rule(
    "karpenter.node.unregistered-taint",
    level=SHOULD,
    source=sources.REGISTRATION,
    matters="Pods can land on the node before Karpenter has added its pool's taints. Some releases refuse the node.",
    fix="Add karpv1.UnregisteredNoExecuteTaint to the taints that the user data gives the kubelet.",
    applies=since(V1),
    other_level=(MUST, DEMANDS_TAINT),
    needs=[features.LAUNCHES, Control.REGISTRATION, Control.INSTANCES],
    faults=["no-unregistered-taint", "unregistered-taint-is-no-schedule"],
)
def test_the_node_joins_tainted(core: Core, cloud: Cloud) -> None:
    """The Node of an instance that Create launched registers with the taint karpenter.sh/unregistered:NoExecute.

    If Create makes the Node itself, that Node is judged, since a kubelet adds no taint to a Node that exists.
    """
    claim = core.launch()

    made = core.claims.nodes(claim)
    joins = Registration.model_validate(made[0]["spec"]) if made else _registration(core, cloud, claim)

    taints = [f"{each.key}:{each.effect}" for each in joins.taints or ()]
    wanted = f"{_UNREGISTERED}:NoExecute"
    wrong = "with another effect on" if any(each.startswith(f"{_UNREGISTERED}:") for each in taints) else "without"
    message = f"the Node would join {wrong} the taint"
    require(wanted in taints, message, expected=wanted, got=some(taints) or "no taints")
