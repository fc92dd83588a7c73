"""Deleting a load balancer. The controller calls Delete only if Get finds one, then drops the finalizer."""

from conformance.cloud.client import Cloud, FaultKind, Scope
from conformance.cloud.network import Network
from conformance.core.findings import Blocked, given, require
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.core.waiting import Deadlines, attempts, eventually
from conformance.suites.ccm import features, sources
from conformance.suites.ccm.interface.client import ELSEWHERE
from conformance.suites.ccm.interface.load_balancers import InterfaceLoadBalancers
from conformance.suites.ccm.objects.services import Services
from conformance.suites.ccm.observe.instances import unmet
from conformance.suites.ccm.observe.load_balancers import LoadBalancers
from conformance.suites.ccm.target import BLACK_BOX
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import API

_BASICS = [features.BACKENDS, features.BALANCER_LIST]


@rule(
    "ccm.lb.get-absent",
    level=MUST,
    source=sources.SYNC_SERVICE,
    matters="On an error the finalizer stays, so a Service whose load balancer was never made cannot be deleted.",
    fix='Turn the cloud\'s "not found" into (nil, false, nil).',
    when=[features.LB],
    needs=[features.BACKENDS],
    cases=features.THROUGH_THE_BRIDGE,
    faults=["get-absent-is-an-error"],
)
def test_get_of_an_absent_load_balancer(balancers: InterfaceLoadBalancers, services: Services) -> None:
    """GetLoadBalancer returns no error for a Service that has no load balancer.

    It may say that one exists, to force a clean-up, if EnsureLoadBalancerDeleted then succeeds.
    """
    service = services.create()

    found = balancers.call("GetLoadBalancer", service)

    require(not found.error, "an absent load balancer is an error", expected="(nil, false, nil)", got=str(found))
    if found.value:
        deleted = balancers.call("EnsureLoadBalancerDeleted", service)
        message = "an absent load balancer is said to exist, and cannot be deleted"
        require(not deleted.error or deleted.is_bare(ELSEWHERE), message, expected="no error", got=str(deleted))


@rule(
    "ccm.lb.get-present",
    level=MUST,
    source=sources.interface("LoadBalancer.GetLoadBalancer"),
    matters="On exists=false the controller skips the deletion and drops the finalizer, so the load balancer is "
    "leaked.",
    fix="Return exists=true for a load balancer in any state, and not only once it is active.",
    when=[features.LB],
    needs=_BASICS,
    may_need=[features.HELD_PROVISIONING, features.PROVISIONING],
    cases=features.ENSURING | {BLACK_BOX: [features.BINARY, features.CLOUD_BALANCERS]},
    faults=["only-active-balancers-exist"],
)
def test_get_of_a_load_balancer_that_exists(
    balancers: LoadBalancers, services: Services, cloud: Cloud, deadlines: Deadlines, world: CcmWorld
) -> None:
    """GetLoadBalancer returns exists=true for a load balancer that has been created, even while that is still
    provisioning.

    In the black-box case, the Service is deleted at that point, and its load balancer must go. If the cloud has a
    provisioning state and its control has no SetProvisioning, the rule can fail but not pass.
    """
    service, _ = balancers.establish()
    if provisioning := cloud.offers(Control.PROVISIONING):
        Network(cloud).set_provisioning(True)
    what = "a load balancer that is provisioning" if provisioning else "a load balancer"

    if isinstance(balancers, InterfaceLoadBalancers):

        def found() -> None:
            answer = balancers.call("GetLoadBalancer", service)
            require(answer.value, f"{what} is not found", expected="exists is true", got=str(answer))

        world.implementation.restart()  # Both ways restart, since a cache could still have it as active.
        eventually(deadlines.converge, found)
    else:
        with balancers.while_down():
            services.delete(service)
        balancers.try_release(service, None)
        if provisioning:
            Network(cloud).set_provisioning(False)
            services.touch(service)
        with given("a deleted Service to be let go", rule="ccm.lb.delete-complete"):
            balancers.release(service)
        balancers.await_no_balancer(f"{what} was left behind when its Service was deleted")
    world.require(features.HELD_PROVISIONING)


@rule(
    "ccm.lb.error-is-not-gone",
    level=MUST,
    source=sources.SYNC_SERVICE,
    matters="The finalizer is dropped and the Service goes, so nothing ever deletes the load balancer.",
    fix='Return the error from GetLoadBalancer and EnsureLoadBalancerDeleted, unless it is the cloud\'s "not found".',
    when=[*features.OF_BALANCERS, API],
    needs=[*_BASICS, Control.FAULTS],
    cases=features.ENSURING,
    faults=["get-swallows-errors", "delete-swallows-errors"],
)
def test_a_failed_call_does_not_release_the_service(
    balancers: LoadBalancers, services: Services, cloud: Cloud, deadlines: Deadlines
) -> None:
    """A Service that is deleted while cloud calls fail has its load balancer deleted afterwards.

    First every call is refused, then every call fails with a server error, and then only writes fail.
    """
    service, _ = balancers.establish()
    outages = [
        (FaultKind.REFUSED, Scope.EVERY_CALL),
        (FaultKind.SERVER_ERROR, Scope.EVERY_CALL),
        (FaultKind.SERVER_ERROR, Scope.WRITES),
    ]

    for number, (kind, scope) in enumerate(outages):
        outage = cloud.inject(kind, scope)
        if not number:
            services.delete(service)
        balancers.try_release(service, outage)
        released = services.read(service) is None
        if not (number and released) and not any(outage.hits for _ in attempts(deadlines.converge)):
            raise unmet(deadlines.converge)
        if released:
            break
    cloud.clear_fault()

    balancers.release(service)
    balancers.await_no_balancer(f"the load balancer was leaked: its Service was deleted while {scope} failed ({kind})")


@rule(
    "ccm.lb.delete-complete",
    level=MUST,
    source=sources.interface("LoadBalancer.EnsureLoadBalancerDeleted"),
    matters="Leaked parts cost money, use up quotas, leave ports open, and keep the network from being deleted.",
    fix="Delete every part that EnsureLoadBalancer can make, and find the parts from the Service's UID, whatever its "
    "spec says by now.",
    when=[features.LB],
    needs=[*_BASICS, features.PART_LIST],
    cases=features.ENSURING,
    faults=["leaves-the-firewall", "deletes-parts-by-node-port", "parts-kept-in-memory"],
)
def test_deletion_removes_every_part(balancers: LoadBalancers, services: Services) -> None:
    """Every cloud resource of a load balancer is deleted when its Service is deleted, becomes a ClusterIP, or is
    deleted while the CCM is down.
    """
    service, _ = balancers.establish()
    services.delete(service)
    balancers.release(service)
    balancers.await_no_parts("the Service was deleted")

    service, _ = balancers.establish()
    balancers.release(services.edit(service, type="ClusterIP"))
    balancers.await_no_parts("the Service became a ClusterIP")

    service, _ = balancers.establish()
    with balancers.while_down():
        services.delete(service)
    balancers.release(service)
    balancers.await_no_parts("the Service was deleted while the CCM was down")


@rule(
    "ccm.lb.delete-absent",
    level=MUST,
    source=sources.interface("LoadBalancer.EnsureLoadBalancerDeleted"),
    matters="The controller retries for ever, and the Service and its namespace are stuck terminating.",
    fix='Return nil when the cloud says "not found".',
    when=[features.LB],
    needs=_BASICS,
    may_need=[features.ENSURE],
    cases=features.THROUGH_THE_BRIDGE
    | {BLACK_BOX: [features.BINARY, features.CLOUD_BALANCERS, Control.DELETE_LOAD_BALANCER]},
    faults=["delete-absent-is-an-error"],
)
def test_deleting_an_absent_load_balancer_succeeds(
    balancers: LoadBalancers, services: Services, cloud: Cloud, world: CcmWorld
) -> None:
    """EnsureLoadBalancerDeleted succeeds for a load balancer that was never made, or that someone else has deleted.

    The controller takes a bare ImplementedElsewhere for success, so that is left to ccm.lb.delete-not-elsewhere.
    """
    if isinstance(balancers, InterfaceLoadBalancers):
        answer = balancers.call("EnsureLoadBalancerDeleted", services.create())
        succeeded = not answer.error or answer.is_bare(ELSEWHERE)
        require(succeeded, "deleting an absent load balancer fails", expected="nil", got=str(answer))
        if not (cloud.offers(Control.DELETE_LOAD_BALANCER) and world.has(features.ENSURE)):
            return
    service, balancer = balancers.establish()

    balancers.delete_behind_its_back(service, balancer)

    balancers.release(service)


@rule(
    "ccm.lb.partial-cleaned",
    level=SHOULD,
    source=sources.SYNC_SERVICE,
    matters="If GetLoadBalancer looks only for the load balancer itself, the controller skips the deletion, and the "
    "other parts are leaked.",
    fix="Have GetLoadBalancer return exists=true while any part exists, and delete the part that it looks for last.",
    when=[*features.OF_BALANCERS, API],
    needs=[*_BASICS, Control.PARTS, Control.FAULTS],
    cases=features.ENSURING,
    faults=["get-checks-one-part", "firewall-deletion-is-best-effort"],
    watched=True,
)
def test_half_done_work_leaves_no_part(balancers: LoadBalancers, services: Services, cloud: Cloud) -> None:
    """A load balancer that was half created, or half deleted, leaves no cloud resource behind once its Service is gone.

    Each write that creates a load balancer is made to fail in turn, and the Service is deleted. The same is then done
    with each write that deletes one.
    """
    making, deleting = balancers.rehearse()
    with given("a whole load balancer to be deleted whole", rule="ccm.lb.delete-complete"):
        balancers.await_no_parts("the Service was deleted")
    hits = 0

    for call in making:
        outage = cloud.inject(FaultKind.REFUSED, call=call)
        service = services.create()
        balancers.try_ensure(service, outage)
        services.delete(service)
        cloud.clear_fault()
        balancers.release(service)
        balancers.await_no_parts(f"{call} failed and the Service was deleted")
        hits += outage.hits

    for call in deleting:
        service, _ = balancers.establish()
        outage = cloud.inject(FaultKind.REFUSED, call=call)
        services.delete(service)
        balancers.try_release(service, outage)
        cloud.clear_fault()
        balancers.release(service)
        balancers.await_no_parts(f"{call} failed for a while as the Service was deleted")
        hits += outage.hits
    if not hits:
        raise Blocked("this needs the CCM to meet the injected fault", got="it made none of those writes again")
