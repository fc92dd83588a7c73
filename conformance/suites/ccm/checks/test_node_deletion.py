"""Our extension: what a CCM owes if it declares that `kubectl delete node` terminates the instance."""

from collections.abc import Sequence

from conformance.cloud.client import Cloud, FaultKind, Instance, Scope
from conformance.core.findings import given, require
from conformance.core.rule import MUST, Control, rule
from conformance.core.waiting import attempts, eventually
from conformance.suites.ccm import sources
from conformance.suites.ccm.blackbox.instances import BlackBoxInstances
from conformance.suites.ccm.features import FROM_OUTSIDE, OF_NODES, TERMINATES
from conformance.suites.ccm.objects.nodes import Nodes
from conformance.suites.ccm.observe.instances import Member, unmet
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import API
from fakecloud.cluster.api import name_of

_BASICS = [Control.LAUNCH, Control.TERMINATE]
_ENDED = ("terminating", "terminated")


def _state(cloud: Cloud, instance: Instance) -> str:
    return found.state if (found := cloud.find(instance.provider_id)) else "terminated"


def _admit(instances: BlackBoxInstances, *launched: Instance) -> list[Member]:
    members = instances.admit(*launched)
    instances.allow_for_finalizers(members, expected=True)
    return members


def _await_end(world: CcmWorld, member: Member, when: str) -> None:
    def ended() -> None:
        state = _state(world.check.cloud, member.instance)
        name = name_of(member.node)
        message = f"a Node was deleted {when}, and its instance was not terminated"
        require(state in _ENDED, message, expected="terminated", got=world.explain(state, name))
        got = world.explain("a finalizer holds it", name)
        require(world.nodes.is_gone(member.node), f"a Node that was deleted {when} stays", expected="it goes", got=got)

    eventually(world.deadlines.terminate, ended)


def _require_spared(world: CcmWorld, instances: BlackBoxInstances, spared: Sequence[tuple[Instance, str]]) -> None:
    """Judges once the CCM has terminated a later Node's instance, and so has looked at these."""
    [witness] = _admit(instances, world.nodes.launch())
    world.nodes.delete(witness.node)
    try:
        with given("a deleted Node's instance to be terminated", rule="ccm.node-deletion.terminates"):
            _await_end(world, witness, "as usual")
    finally:
        for instance, what in spared:
            state = _state(world.check.cloud, instance)
            message = f"it terminated {what}"
            require(state not in _ENDED, message, expected=f"{instance.provider_id} left alone", got=state)


@rule(
    "ccm.node-deletion.terminates",
    level=MUST,
    source=sources.NO_DELETE_METHOD,
    matters="The machine costs money with no Node to show for it, or the Node is stuck terminating.",
    fix="Terminate the instance, then remove your finalizer. Count an instance that is already gone as done.",
    when=[TERMINATES, *OF_NODES],
    needs=_BASICS,
    cases=FROM_OUTSIDE,
    extension=True,
    faults=["reaper-ends-nothing", "reaper-sticks-on-a-gone-instance"],
)
def test_deleting_a_node_ends_its_instance(
    instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud, world: CcmWorld
) -> None:
    """Under node_deletion = "terminate", deleting a Node terminates its instance and the Node goes, even if the
    instance was gone already.
    """
    live, dead = _admit(instances, nodes.launch(), nodes.launch())

    nodes.delete(live.node)
    _await_end(world, live, "as usual")

    cloud.terminate(dead.instance)
    if cloud.offers(Control.FORGET):
        cloud.forget(dead.instance)
    nodes.delete(dead.node)
    _await_end(world, dead, "after its instance")


@rule(
    "ccm.node-deletion.only-its-own",
    level=MUST,
    source=sources.NO_DELETE_METHOD,
    matters="Whoever can create a Node could terminate any machine in the account, by its name or its ID.",
    fix="Terminate only the instance of spec.providerID, and only if it carries this cluster's tag.",
    when=[TERMINATES, *OF_NODES],
    needs=_BASICS,
    cases=FROM_OUTSIDE,
    extension=True,
    faults=["reaper-goes-by-name", "reaper-ignores-ownership"],
)
def test_only_the_nodes_own_instance_ends(instances: BlackBoxInstances, nodes: Nodes, world: CcmWorld) -> None:
    """Under node_deletion = "terminate", deleting a Node terminates only the instance of its provider ID, and only if
    this cluster owns that instance.

    An instance that only has the Node's name must be left alone.
    """
    namesake, named, foreign, own = nodes.launch(), nodes.launch(), nodes.launch(foreign=True), nodes.launch()
    doomed = [
        nodes.register(named.node_name, taints=()),
        nodes.register(foreign.node_name, foreign.provider_id),
        _admit(instances, own.model_copy(update={"node_name": namesake.node_name}))[0].node,
    ]

    for node in doomed:
        nodes.delete(node)

    spared = [
        (namesake, "an instance that only shares its name with the deleted Node"),
        (named, "an instance by its name, for a Node with no provider ID"),
        (foreign, "another cluster's instance"),
    ]
    _require_spared(world, instances, spared)


@rule(
    "ccm.node-deletion.only-on-delete",
    level=MUST,
    source=sources.NO_DELETE_METHOD,
    matters="A network fault or a maintenance stop would destroy the machine and its disks.",
    fix="Act on the Node's deletionTimestamp, and on nothing else.",
    when=[TERMINATES, *OF_NODES, API],
    needs=[*_BASICS, Control.STATE, Control.FAULTS],
    cases=FROM_OUTSIDE,
    extension=True,
    faults=["reaper-ends-not-ready-nodes", "reaper-sweeps-at-start"],
)
def test_nothing_else_ends_an_instance(
    instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud, world: CcmWorld
) -> None:
    """Under node_deletion = "terminate", no instance is terminated just because its Node is not Ready, it is stopped,
    cloud calls fail or the CCM restarts.
    """
    silent, stopped = _admit(instances, nodes.launch(), nodes.launch())
    booting = nodes.launch()

    cloud.set_state(stopped.instance, "stopped")
    outage = cloud.inject(FaultKind.SERVER_ERROR)
    for member in (silent, stopped):
        nodes.set_ready(member.node, False)
    instances.throughout(outage, lambda: None)
    cloud.clear_fault()
    world.implementation.restart()
    instances.throughout_a_pass(lambda: None)

    spared = [
        (silent.instance, "the instance of a Node that was only not Ready"),
        (stopped.instance, "an instance that was only stopped"),
        (booting, "an instance whose kubelet had not registered yet"),
    ]
    _require_spared(world, instances, spared)


@rule(
    "ccm.node-deletion.durable",
    level=MUST,
    source=sources.NO_DELETE_METHOD,
    matters="The Node is gone and the machine runs on, with nothing left to say that it should not.",
    fix="Hold each Node with a finalizer, and remove it only once the cloud has accepted the termination.",
    when=[TERMINATES, *OF_NODES, API],
    needs=[*_BASICS, Control.FAULTS],
    cases=FROM_OUTSIDE,
    extension=True,
    faults=["reaper-has-no-finalizer", "reaper-lets-go-on-error", "reaper-ignores-a-refused-termination"],
)
def test_a_deletion_is_never_lost(instances: BlackBoxInstances, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """Under node_deletion = "terminate", a Node that is deleted while the CCM is down, or while cloud calls fail, has
    its instance terminated afterwards.
    """
    during_downtime, *during_outages = _admit(instances, *(nodes.launch() for _ in range(3)))

    world.implementation.kill()
    nodes.delete(during_downtime.node)
    world.implementation.restart()
    _await_end(world, during_downtime, "while the CCM was down")

    for member, scope in zip(during_outages, (Scope.EVERY_CALL, Scope.WRITES), strict=True):
        outage = cloud.inject(FaultKind.REFUSED, scope)
        nodes.delete(member.node)
        if not any(outage.hits for _ in attempts(world.deadlines.converge)):
            raise unmet(world.deadlines.converge)
        cloud.clear_fault()
        _await_end(world, member, f"while {scope} was refused")
