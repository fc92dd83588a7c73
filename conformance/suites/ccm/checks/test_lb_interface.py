"""What only a caller of the LoadBalancer methods can see."""

from conformance.core.findings import require
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, rule
from conformance.suites.ccm import features, sources
from conformance.suites.ccm.features import BACKENDS, LB, THROUGH_THE_BRIDGE
from conformance.suites.ccm.interface.client import ELSEWHERE
from conformance.suites.ccm.interface.load_balancers import InterfaceLoadBalancers
from conformance.suites.ccm.interface.mutation import require_unchanged
from conformance.suites.ccm.objects.services import Services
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
    matters="The contract makes the Service read-only. The controller passes a copy, so a change is lost, or half "
    "remembered.",
    fix="Call service.DeepCopy() before you edit it, and save what must last by patching it through the API.",
    when=[LB],
    needs=[BACKENDS],
    cases=THROUGH_THE_BRIDGE,
    faults=["annotates-the-service"],
)
def test_the_service_is_not_modified(balancers: InterfaceLoadBalancers, services: Services) -> None:
    """No method of cloudprovider.LoadBalancer modifies the Service that it is given."""
    service = services.create()

    for method in _METHODS:
        before = services.read(service) or service
        answer = balancers.call_with(method, before, balancers.backends())

        require_unchanged(before, answer.args[1], answer)
        if method == "EnsureLoadBalancer" and not answer.is_bare(ELSEWHERE):
            balancers.ensure_as_given(service)


@rule(
    "ccm.lb.elsewhere",
    level=MUST,
    source=sources.service("lockedUpdateLoadBalancerHosts"),
    matters="The controller compares the error with ==. Any other error is retried for ever, and a success overwrites "
    "the status that the owner wrote.",
    fix="Return cloudprovider.ImplementedElsewhere itself, from both EnsureLoadBalancer and UpdateLoadBalancer.",
    when=[LB, features.ELSEWHERE],
    needs=[BACKENDS],
    cases=THROUGH_THE_BRIDGE,
    faults=["wraps-elsewhere", "update-forgets-elsewhere"],
)
def test_implemented_elsewhere_is_bare(balancers: InterfaceLoadBalancers, services: Services, world: CcmWorld) -> None:
    """EnsureLoadBalancer and UpdateLoadBalancer return ImplementedElsewhere, unwrapped, for a Service that another
    controller serves.

    That is a Service with ccm.elsewhere_annotations, or any Service if ccm.without has ensure.
    """
    service = services.create(annotations=world.table.elsewhere_annotations)

    answers = [balancers.call(method, service) for method in ("EnsureLoadBalancer", "UpdateLoadBalancer")]

    for answer in answers:
        message = f"{answer.call} {'wraps' if answer.wraps(ELSEWHERE) else 'does not return'} ImplementedElsewhere"
        require(answer.is_bare(ELSEWHERE), message, expected="err == ImplementedElsewhere", got=str(answer))


@rule(
    "ccm.lb.delete-not-elsewhere",
    level=SHOULD,
    source=sources.interface("LoadBalancer"),
    matters="A Service may have changed hands. The controller drops its finalizer, and what you made for it is leaked.",
    fix="In EnsureLoadBalancerDeleted, delete whatever you made for the Service, and return nil if there is nothing.",
    when=[LB],
    needs=[BACKENDS],
    cases=THROUGH_THE_BRIDGE,
    faults=["delete-is-elsewhere"],
    added=RELEASE_0_2,
)
def test_delete_is_never_implemented_elsewhere(
    balancers: InterfaceLoadBalancers, services: Services, world: CcmWorld
) -> None:
    """EnsureLoadBalancerDeleted never returns ImplementedElsewhere, even for a Service that is served elsewhere."""
    service = services.create(annotations=world.table.elsewhere_annotations)

    answer = balancers.call("EnsureLoadBalancerDeleted", service)

    message = "EnsureLoadBalancerDeleted returns ImplementedElsewhere"
    require(not answer.wraps(ELSEWHERE), message, expected="nil", got=str(answer))
