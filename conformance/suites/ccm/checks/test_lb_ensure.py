"""A Service gets one load balancer, however often it is ensured."""

import ipaddress
import re

from conformance.cloud.client import Cloud, FaultKind
from conformance.core.findings import Blocked, given, require
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.core.text import count, some
from conformance.suites.ccm import sources
from conformance.suites.ccm.features import BACKENDS, BALANCER_LIST, ENSURING, FROM_OUTSIDE, INGRESS, LB, OF_BALANCERS
from conformance.suites.ccm.objects.services import OTHER_NAMESPACE, Services, addresses_in, ingress_of, title
from conformance.suites.ccm.observe.load_balancers import LoadBalancers
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import API
from fakecloud.cluster.api import Object

_BASICS = [BACKENDS, BALANCER_LIST]


def _is_valid(entry: Object) -> bool:
    try:
        if entry.get("ip"):
            ipaddress.ip_address(entry["ip"])
    except ValueError:
        return False
    return bool(addresses_in([entry]) and re.fullmatch(r"[a-z0-9.-]*", entry.get("hostname", "")))


@rule(
    "ccm.lb.ensure-address",
    level=MUST,
    source=sources.SYNC_SERVICE,
    matters="The Service stays pending, or sends its clients to an address that is not its load balancer's.",
    fix="Return the load balancer's IP or host name from EnsureLoadBalancer. Until it has one, return an "
    "api.RetryError.",
    when=[LB],
    needs=_BASICS,
    may_need=[INGRESS],
    cases=ENSURING,
    faults=["nil-status", "no-address", "blank-ingress", "host-name-as-ip", "someone-elses-address"],
)
def test_a_service_gets_an_address(balancers: LoadBalancers, services: Services, world: CcmWorld) -> None:
    """A Service of type LoadBalancer gets a load balancer, and a status with valid ingress entries that name its
    address.

    Errors are retried for timeouts.ready. After a success with an empty status, the ingress has as long again to come,
    unless ccm.without has ingress, which says that another program writes it.
    """
    service = services.create()

    ingress = balancers.ensure(service)

    balancer = balancers.await_new(service, set())
    if not ingress and world.has(INGRESS):
        ingress = balancers.await_ingress(service)
        refused = balancers.refused_statuses()
        require(
            ingress or not refused, "the API server refuses the status", expected="valid ingress", got=some(refused, 1)
        )
        expected = f"an ingress address, within {world.deadlines.ready}"
        got = 'an empty status; if another program writes it, add "ingress" to ccm.without'
        require(ingress, "it reports success, and the Service stays pending", expected=expected, got=got)
    for entry in ingress:
        require(_is_valid(entry), "an ingress entry is not valid", expected="an IP or a host name", got=str(entry))
    real = balancers.current(balancer).address
    message = "the status does not name the load balancer"
    named = addresses_in(ingress)
    require(not (real and named) or real.lower() in named, message, expected=real, got=some(sorted(named)))


@rule(
    "ccm.lb.ensure-idempotent",
    level=MUST,
    source=sources.interface("LoadBalancer.EnsureLoadBalancer"),
    matters="Every Service is ensured again at each start. A second load balancer costs money and has a new address.",
    fix="Find the load balancer in the cloud by a name or tag made from the Service's UID, not in memory.",
    when=[LB],
    needs=_BASICS,
    cases=ENSURING,
    faults=["names-kept-in-memory", "recreates-each-time", "second-status-differs"],
)
def test_ensuring_again_changes_nothing(balancers: LoadBalancers, services: Services, world: CcmWorld) -> None:
    """EnsureLoadBalancer, called again or after a restart, keeps a Service's one load balancer and its address."""
    service, balancer = balancers.establish()
    balancers.require_identity(balancer)
    announced = addresses_in(ingress_of(services.read(service))) or {balancer.address.lower()} - {""}

    for when in ("again", "after a restart"):
        if when != "again":
            world.implementation.restart()
        service = balancers.ensure_again(service)

        found = balancers.balancers()
        message = f"ensured {when}, the Service has {count(len(found), 'load balancer')}"
        require(len(found) == 1, message, expected=balancer.id, got=some(each.id for each in found) or "none")
        was, now = (each.address or each.id for each in (balancer, found[0]))
        message = f"ensured {when}, the Service has another load balancer"
        require(now == was or (found[0].id == balancer.id and not balancer.address), message, expected=was, got=now)
        status = addresses_in(ingress_of(service))
        message = f"ensured {when}, the Service's status has lost its address"
        require(announced <= status or not status, message, expected=some(announced), got=some(status))


@rule(
    "ccm.lb.retry-no-duplicate",
    level=SHOULD,
    source=sources.service("processNextServiceItem"),
    matters="After a time-out the controller tries again. The first load balancer is then paid for, and never found.",
    fix="Choose the name before you create, from the Service's UID, and look for it first.",
    when=[*OF_BALANCERS, API],
    needs=[*_BASICS, Control.FAULTS],
    cases=ENSURING,
    faults=["random-name"],
)
def test_a_lost_reply_leaves_one_load_balancer(balancers: LoadBalancers, services: Services, cloud: Cloud) -> None:
    """If a write of EnsureLoadBalancer is carried out and its reply is lost, the retry ends with one load balancer.

    Each write with which a load balancer is made loses its reply in turn.
    """
    making, _ = balancers.rehearse()
    hits = 0

    for call in making:
        before = {each.id for each in balancers.balancers()}
        outage = cloud.inject(FaultKind.SERVER_ERROR, call=call, lost_reply=True)
        service = services.create()
        balancers.try_ensure(service, outage)
        cloud.clear_fault()
        balancers.ensure(service)

        hits += outage.hits
        made = [each.id for each in balancers.balancers() if each.id not in before]
        message = f"after the reply to {call} was lost, the Service has {count(len(made), 'load balancer')}"
        require(len(made) == 1, message, expected="one", got=some(made) or "none")
    if not hits:
        raise Blocked("this needs the CCM to meet the injected fault", got=f"it did not call {some(making)} again")


@rule(
    "ccm.lb.isolated",
    level=MUST,
    source=sources.interface("LoadBalancer.GetLoadBalancerName"),
    matters="One team's Service takes over another's traffic, and deleting either takes both down.",
    fix="Name the load balancer from the Service's UID, or from its namespace and name together.",
    when=[LB],
    needs=_BASICS,
    cases=ENSURING,
    faults=["balancer-keyed-by-name"],
)
def test_namesakes_keep_their_own(balancers: LoadBalancers, services: Services) -> None:
    """Two Services with the same name in different namespaces each get a load balancer, and deleting one leaves the
    other's alone.
    """
    first, balancer = balancers.establish()
    balancers.require_identity(balancer)

    second = services.create(name=first["metadata"]["name"], namespace=OTHER_NAMESPACE)
    balancers.ensure(second)

    balancers.await_new(second, {balancer.id})
    services.delete(second)
    with given("a deleted Service to be cleaned up", rule="ccm.lb.delete-complete"):
        balancers.release(second)
    left = {each.id: each for each in balancers.balancers()}
    message = f"deleting {title(second)} took the load balancer of {title(first)}"
    require(balancer.id in left, message, expected=balancer.id, got=some(left) or "none")
    if left[balancer.id].listeners is not None:
        balancers.require_ports(first, left[balancer.id])


@rule(
    "ccm.lb.class-ignored",
    level=MUST,
    source=sources.service("wantsLoadBalancer"),
    matters="Two controllers make a load balancer each, and overwrite each other's status.",
    fix="Skip a Service whose spec.loadBalancerClass is set and is not yours.",
    when=[LB],
    needs=_BASICS,
    cases=FROM_OUTSIDE,
    faults=["claims-every-class"],
)
def test_another_class_is_left_alone(balancers: LoadBalancers, services: Services) -> None:
    """A Service with someone else's loadBalancerClass gets no load balancer, status or finalizer."""
    other = services.create(loadBalancerClass="conformance.example.com/someone-else")

    for _ in range(2):  # One later Service shows that this one was taken up, and a second that it was finished.
        balancers.establish()

    now = services.read(other) or other
    signs = [*(now["metadata"].get("finalizers") or []), *addresses_in(ingress_of(now))]
    if len(balancers.balancers()) > 2:
        signs.append("a load balancer")
    require(not signs, "it took on a Service of another class", expected="the Service left alone", got=", ".join(signs))
