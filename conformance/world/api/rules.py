"""The two rules that every suite has about the API server. A suite gives each a scenario that makes it call that."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from conformance.core.conditions import Feature
from conformance.core.findings import Blocked, Breach, Needs
from conformance.core.rule import MUST, RELEASE_0_2, Check, Source, rule
from conformance.core.text import count, some
from conformance.target.target import Target
from conformance.world.world import World
from fakecloud.cluster.audit import ROUTINE

_status = partial(Source, "kubernetes/apimachinery", "v0.37.0", "pkg/apis/meta/v1/types.go")


def _is_audited(target: Target, suite: str) -> bool:
    table = target.suites[suite]
    elsewhere = table.env.get("KUBECONFIG", "{kubeconfig}") not in ("{kubeconfig}", "")
    return target.cluster.backend == "embedded" and not (table.already_running or elsewhere)


def audited(suite: str) -> Feature:
    return Feature(
        "cluster.api-audit",
        "we start it on the embedded cluster, where its calls to the API server can be seen",
        declared=partial(_is_audited, suite=suite),
        waivable=False,
    )


NO_WRITES = "cluster.api-writes"
"""What a case is missing if its own check saw no write."""
_WRITES = Feature(
    NO_WRITES,
    "it writes something other than Events and Leases to the API server",
    probe=lambda world: any(call.resource not in ROUTINE for call in world.api.writes()),
    waivable=False,
    alternative=True,
)


def _has_rbac(suite: str) -> Feature:
    return Feature(
        f"{suite}.rbac",
        f"{suite}.rbac names its RBAC manifests",
        declared=lambda target: bool(target.suites[suite].rbac),
        waivable=False,
        alternative=True,
    )


def valid_writes(suite: str) -> Callable[..., Callable[[Check], Check]]:
    """Returns `rule` with all filled in but the faults and cases."""
    return partial(
        rule,
        f"{suite}.api.valid-writes",
        level=MUST,
        source=_status("StatusReasonInvalid"),
        matters="The whole write is lost, and each retry is refused too. At best the implementation's log says so.",
        fix="Make what you copy from a cloud or a device fit the field, before you write it. The refusal names the "
        "field.",
        when=[audited(suite)],
        may_need=[_WRITES],
        watched=True,
        added=RELEASE_0_2,
    )


def permitted(suite: str) -> Callable[..., Callable[[Check], Check]]:
    """Returns `rule` with all filled in but the faults and cases."""
    return partial(
        rule,
        f"{suite}.api.permitted",
        level=MUST,
        source=_status("StatusReasonForbidden"),
        matters="It works with an admin's kubeconfig. Installed from these manifests, it hangs or loses its writes.",
        fix="Add the rules that the failure lists to its ClusterRole, or to a Role in the namespace of the call.",
        when=[audited(suite), _has_rbac(suite)],
        watched=True,
        added=RELEASE_0_2,
    )


@contextmanager
def judging_writes(world: World) -> Iterator[None]:
    """What else goes wrong in here is for other rules."""
    with suppress(Breach, Blocked, Needs):
        yield
    writes = world.api.writes()
    kinds = some(sorted({f"{call.verb} {call.kind}" for call in writes}), 10)
    world.check.trace.add("cluster", f"has had {count(len(writes), 'write')} from it{kinds and ': '}{kinds}")
    world.api.require_valid()
    world.require(_WRITES)


@contextmanager
def judging_permissions(world: World) -> Iterator[None]:
    """What else goes wrong in here is for other rules, unless it quotes a forbidden call."""
    permissions = world.api.permissions
    assert permissions
    world.check.trace.add("suite", f"runs it as the service account {permissions.rbac.account}")
    try:
        yield
    except (Breach, Blocked, Needs) as ending:
        world.api.account_for(ending, "")
    if probes := sorted({f"{call.verb} {call.kind}" for call in permissions.done_without}):
        world.check.trace.note(f"it went on without these calls, which are forbidden: {', '.join(probes)}")
    permissions.require_all()
