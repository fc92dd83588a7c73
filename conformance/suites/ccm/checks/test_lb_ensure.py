"""Making a load balancer, once."""

import ipaddress
import re
from contextlib import suppress

from conformance.core.findings import Blocked, Breach, given, require
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.core.text import count, some
from conformance.core.waiting import Deadlines, eventually
from conformance.suites.ccm import sources
from conformance.suites.ccm.balancing import Balancing
from conformance.suites.ccm.services import OTHER_NAMESPACE, Services, ingress_of, title
from conformance.suites.ccm.target import BLACK_BOX, BOTH_WAYS
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud import Cloud, FaultKind
from fakecloud.cluster.api import Object

_BASICS = [Control.LAUNCH, Control.LOAD_BALANCERS]


def _addresses(ingress: list[Object]) -> set[str]:
    return {entry[key] for entry in ingress for key in ("ip", "hostname") if entry.get(key)}


def _is_valid(entry: Object) -> bool:
    try:
        if entry.get("ip"):
            ipaddress.ip_address(entry["ip"])
    except ValueError:
        return False
    return bool(_addresses([entry]) and re.fullmatch(r"[a-z0-9.-]*", entry.get("hostname", "")))


@rule(
    "ccm.lb.ensure-address",
    level=MUST,
    source=sources.SYNC_SERVICE,
    matters="The Service stays pending, or sends its clients to an address that is not its load balancer's.",
    fix="Return the load balancer's IP or host name. Until it has one, return an api.RetryError.",
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["nil-status", "blank-ingress", "host-name-as-ip", "someone-elses-address"],
)
def test_a_service_gets_an_address(
    case: str, balancing: Balancing, services: Services, deadlines: Deadlines, world: CcmWorld
) -> None:
    """A Service gets a load balancer, and a status whose ingress entries are valid and lead to it.

    Errors are retried for timeouts.ready. A status that is empty but not nil passes with a note.
    """
    service = services.create()

    ingress = balancing.ensure(service)

    balancer = balancing.await_new(service, set())
    if case == BLACK_BOX and not ingress:
        with suppress(Breach):
            eventually(deadlines.converge, lambda: require(ingress_of(services.read(service)), "no ingress"))
        ingress = ingress_of(services.read(service))
    if not ingress:
        refused = [call.message for call in world.api_calls() if call.status == 422 and call.resource == "services"]
        require(not refused, "the API server refuses the status", expected="valid ingress", got=some(refused, 1))
        world.trace.note("it reports success with no ingress, so the Service shows as pending")
        return
    for entry in ingress:
        require(_is_valid(entry), "an ingress entry is not valid", expected="an IP or a host name", got=str(entry))
    real = balancing.current(balancer).address
    message = "the status does not name the load balancer"
    require(
        not real or real.lower() in _addresses(ingress), message, expected=real, got=some(sorted(_addresses(ingress)))
    )


@rule(
    "ccm.lb.ensure-idempotent",
    level=MUST,
    source=sources.interface("LoadBalancer.EnsureLoadBalancer"),
    matters="Every Service is ensured again at each start. A second load balancer costs money and has a new address.",
    fix="Find the load balancer in the cloud by a name or tag made from the Service's UID, not in memory.",
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["names-kept-in-memory", "recreates-each-time", "second-status-differs"],
)
def test_ensuring_again_changes_nothing(balancing: Balancing, services: Services, world: CcmWorld) -> None:
    """Ensuring a Service again, also after a restart, keeps its one load balancer and its address."""
    service, balancer = balancing.establish()
    announced = _addresses(ingress_of(services.read(service))) or {balancer.address.lower()} - {""}

    for when in ("again", "after a restart"):
        if when != "again":
            world.restart()
        service = balancing.ensure_again(service)

        found = balancing.balancers()
        message = f"ensured {when}, the Service has {count(len(found), 'load balancer')}"
        require(len(found) == 1, message, expected=balancer.id, got=some(each.id for each in found) or "none")
        was, now = (each.address or each.id for each in (balancer, found[0]))
        message = f"ensured {when}, the Service has another load balancer"
        require(now == was or (found[0].id == balancer.id and not balancer.address), message, expected=was, got=now)
        status = _addresses(ingress_of(service))
        message = f"ensured {when}, the Service's status has lost its address"
        require(announced <= status or not status, message, expected=some(announced), got=some(status))


@rule(
    "ccm.lb.retry-no-duplicate",
    level=SHOULD,
    source=sources.service("processNextServiceItem"),
    matters="After a time-out the controller tries again. The first load balancer is then paid for, and never found.",
    fix="Choose the name before you create, from the Service's UID, and look for it first.",
    needs=[*_BASICS, Control.FAULTS],
    cases=BOTH_WAYS,
    faults=["random-name"],
)
def test_a_lost_reply_leaves_one_load_balancer(balancing: Balancing, services: Services, cloud: Cloud) -> None:
    """If a write is carried out and its reply is lost, the retry ends with one load balancer.

    Each write with which a load balancer is made loses its reply in turn.
    """
    making, _ = balancing.rehearse()
    hits = 0

    for call in making:
        before = {each.id for each in balancing.balancers()}
        outage = cloud.inject(FaultKind.SERVER_ERROR, call=call, lost_reply=True)
        service = services.create()
        balancing.try_ensure(service, outage)
        cloud.clear_fault()
        balancing.ensure(service)

        hits += outage.hits
        made = [each.id for each in balancing.balancers() if each.id not in before]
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
    needs=_BASICS,
    cases=BOTH_WAYS,
    faults=["balancer-keyed-by-name"],
)
def test_namesakes_keep_their_own(balancing: Balancing, services: Services) -> None:
    """A Service of the same name in another namespace gets a load balancer of its own, and deletes only that."""
    first, balancer = balancing.establish()

    second = services.create(name=first["metadata"]["name"], namespace=OTHER_NAMESPACE)
    balancing.ensure(second)

    balancing.await_new(second, {balancer.id})
    services.delete(second)
    with given("a deleted Service to be cleaned up", rule="ccm.lb.delete-complete"):
        balancing.release(second)
    left = {each.id: each for each in balancing.balancers()}
    message = f"deleting {title(second)} took the load balancer of {title(first)}"
    require(balancer.id in left, message, expected=balancer.id, got=some(left) or "none")
    if left[balancer.id].listeners is not None:
        balancing.require_ports(first, left[balancer.id])


@rule(
    "ccm.lb.class-ignored",
    level=MUST,
    source=sources.service("wantsLoadBalancer"),
    matters="Two controllers make a load balancer each, and overwrite each other's status.",
    fix="Skip a Service whose spec.loadBalancerClass is set and is not yours.",
    needs=_BASICS,
    cases=[BLACK_BOX],
    faults=["claims-every-class"],
)
def test_another_class_is_left_alone(balancing: Balancing, services: Services) -> None:
    """A Service with someone else's loadBalancerClass gets no load balancer, status or finalizer."""
    other = services.create(loadBalancerClass="conformance.example.com/someone-else")

    for _ in range(2):  # Once a later Service is done it has been taken up, and once another is, it has been finished.
        balancing.establish()

    now = services.read(other) or other
    signs = [*(now["metadata"].get("finalizers") or []), *_addresses(ingress_of(now))]
    signs += ["a load balancer"] * (len(balancing.balancers()) > 2)
    require(not signs, "it took on a Service of another class", expected="the Service left alone", got=", ".join(signs))
