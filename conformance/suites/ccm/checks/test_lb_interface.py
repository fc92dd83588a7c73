"""What only a caller of the LoadBalancer methods can see."""

from conformance.core.findings import NotApplicable, require
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.suites.ccm import sources
from conformance.suites.ccm.calling import Calling
from conformance.suites.ccm.client import ELSEWHERE
from conformance.suites.ccm.mutation import require_unchanged
from conformance.suites.ccm.services import Services
from conformance.suites.ccm.target import INTERFACE
from conformance.suites.ccm.world import CcmWorld

_METHODS = (
    "GetLoadBalancerName",
    "EnsureLoadBalancer",
    "GetLoadBalancer",
    "UpdateLoadBalancer",
    "EnsureLoadBalancerDeleted",
)


@rule(
    "ccm.lb.service-unchanged",
    level=SHOULD,
    source=sources.interface("LoadBalancer"),
    matters="The contract makes it read-only. The controller passes a copy, so the change is lost, or half remembered.",
    fix="Call service.DeepCopy() before you edit it, and save what must last by patching it through the API.",
    needs=[Control.LAUNCH],
    cases=[INTERFACE],
    faults=["annotates-the-service"],
)
def test_the_service_is_not_modified(balancing: Calling, services: Services) -> None:
    """No LoadBalancer method modifies the Service that it is given."""
    service = services.create()

    for method in _METHODS:
        before = services.read(service) or service
        answer = balancing.call_with(method, before, balancing.backends())

        require_unchanged(before, answer.args[1], answer)
        if method == "EnsureLoadBalancer" and not answer.is_bare(ELSEWHERE):
            balancing.ensure_as_given(service)


@rule(
    "ccm.lb.elsewhere",
    level=MUST,
    source=sources.service("lockedUpdateLoadBalancerHosts"),
    matters="The controller compares with ==. Anything else is retried for ever, or overwrites the owner's status.",
    fix="Return cloudprovider.ImplementedElsewhere itself, from both EnsureLoadBalancer and UpdateLoadBalancer.",
    needs=[Control.LAUNCH],
    cases=[INTERFACE],
    faults=["wraps-elsewhere", "update-forgets-elsewhere"],
)
def test_implemented_elsewhere_is_bare(balancing: Calling, services: Services, world: CcmWorld) -> None:
    """For a Service that another controller serves, Ensure and Update return ImplementedElsewhere, unwrapped.

    That is one with ccm.elsewhere_annotations, or else any Service for which either method returns that error.
    """
    service = services.create(annotations=world.table.elsewhere_annotations)

    answers = [balancing.call(method, service) for method in ("EnsureLoadBalancer", "UpdateLoadBalancer")]

    if not (world.table.elsewhere_annotations or any(answer.wraps(ELSEWHERE) for answer in answers)):
        raise NotApplicable("no Service is known to be implemented elsewhere; ccm.elsewhere_annotations names one")
    for answer in answers:
        message = f"{answer.call} {'wraps' if answer.wraps(ELSEWHERE) else 'does not return'} ImplementedElsewhere"
        require(answer.is_bare(ELSEWHERE), message, expected="err == ImplementedElsewhere", got=str(answer))
