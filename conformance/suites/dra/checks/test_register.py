"""Registration, and the services that a driver says it has."""

from conformance.core.findings import Breach, given, require
from conformance.core.rule import MUST, SHOULD, rule
from conformance.core.waiting import Deadlines, attempts, overdue
from conformance.suites.dra import sources
from conformance.suites.dra.features import EVERY_WIRE, PLUGIN, WITH_DEVICES, on
from conformance.suites.dra.kubelet.calls import Kubelet, require_same
from conformance.suites.dra.kubelet.client import Answer
from conformance.suites.dra.kubelet.registration import INFO, NOTIFY, SOCKET, VERSIONS, Handshake
from conformance.suites.dra.kubelet.rpc import Kind
from conformance.suites.dra.kubelet.versions import ENTRIES, Wire
from conformance.suites.dra.needs import KUBECONFIG
from conformance.suites.dra.node.machine import register_again
from conformance.suites.dra.scheduler.allocator import Allocator
from conformance.suites.dra.world import DraWorld


@rule(
    SOCKET,
    level=MUST,
    source=sources.WATCHER,
    matters="The kubelet finds drivers only by watching plugins_registry, so it never learns of this one.",
    fix="Listen in the folder that $KUBELET_REGISTRAR_DIRECTORY_PATH names (kubeletplugin.RegistrarDirectoryPath), "
    "or pass {registry_dir} to your own flag.",
    when=[PLUGIN],
    faults=["hidden-socket", "socket-beside-the-registry"],
)
def test_a_socket_appears(handshake: Handshake) -> None:
    """The driver opens a socket in plugins_registry whose name does not start with a dot."""
    handshake.require(SOCKET)


@rule(
    INFO,
    level=MUST,
    source=sources.REGISTER,
    matters="The kubelet hands a plugin to its DRA manager by the type in GetInfo, and waits one second for the "
    "answer.",
    fix='Return registerapi.DRAPlugin ("DRAPlugin") as Type, and do no work in GetInfo.',
    when=[PLUGIN],
    faults=["wrong-plugin-type", "slow-get-info", "garbage-on-the-socket"],
)
def test_get_info_identifies_a_dra_plugin(handshake: Handshake) -> None:
    """GetInfo answers with the type DRAPlugin within a second."""
    handshake.require(INFO)


@rule(
    VERSIONS,
    level=MUST,
    source=sources.SERVICES,
    matters="The kubelet rejects the driver, and every pod that uses its devices stays pending.",
    fix="List service names, such as drapb.DRAPluginService. For an older kubelet, set dra.api.",
    when=[PLUGIN],
    faults=["lists-a-bare-version"],
)
def test_the_kubelet_knows_a_listed_version(handshake: Handshake) -> None:
    """The supported_versions that GetInfo returns have an entry that the kubelet accepts.

    The kubelet is of the same release as the cluster. Entries that it does not know do no harm.
    """
    handshake.require(VERSIONS)


@rule(
    NOTIFY,
    level=MUST,
    source=sources.NOTIFY,
    matters="The kubelet undoes a registration that it could not confirm.",
    fix="Implement NotifyRegistrationStatus, and return at once.",
    when=[PLUGIN],
    faults=["notify-is-unimplemented"],
)
def test_the_success_notice_is_accepted(handshake: Handshake) -> None:
    """NotifyRegistrationStatus accepts a success notice within five seconds."""
    handshake.require(NOTIFY)


@rule(
    "dra.register.name",
    level=MUST,
    source=sources.BY_NAME,
    matters="The kubelet looks for a plugin under the driver name in a claim's allocation, which the scheduler copies "
    "from a slice. If there is none, the pod never starts.",
    fix="Use one constant for kubeletplugin.DriverName and for your slices.",
    when=[PLUGIN],
    may_need=[KUBECONFIG],
    faults=["names-differ", "name-has-an-underscore"],
)
def test_the_name_is_that_of_the_slices(handshake: Handshake, world: DraWorld) -> None:
    """The name that GetInfo returns is a DNS subdomain of at most 63 characters, and is the driver name in the driver's
    ResourceSlices.
    """
    handshake.plugin.require_valid_name()
    if not handshake.plugin.chosen.has_handles:
        world.inventory.published()


@rule(
    "dra.register.repeat",
    level=MUST,
    source=sources.WATCHER_START,
    matters="A restarted kubelet registers every socket anew. This driver would be lost until its own pod restarts.",
    fix="Keep the registration server running for the life of the process.",
    when=[PLUGIN],
    faults=["registers-only-once", "second-notice-blocks"],
)
def test_it_can_be_registered_again(world: DraWorld) -> None:
    """The driver can be registered again under the same name, as happens when the kubelet restarts."""
    first = world.plugin

    for _ in range(2):
        again = register_again(world, "when the kubelet restarted")
        require(again.name == first.name, "GetInfo gave another name", expected=first.name, got=again.name)


@rule(
    "dra.register.versions-served",
    level=MUST,
    source=sources.BY_NAME,
    matters="A kubelet chooses from supported_versions and never falls back, so no pod with the driver's devices "
    "starts.",
    fix="Register a gRPC service for each entry, on the socket that GetInfo gives as its endpoint.",
    cases=WITH_DEVICES,
    faults=["endpoint-is-elsewhere", "lists-v1-but-serves-beta"],
)
def test_each_listed_service_is_served(kubelet: Kubelet, claims: Allocator, deadlines: Deadlines) -> None:
    """The driver's endpoint serves each DRA service that GetInfo lists in supported_versions."""
    answers = _both_calls(kubelet, claims, deadlines)

    require(
        not all(answer.failed_as(Kind.UNIMPLEMENTED) for answer in answers),
        f"the endpoint does not serve {kubelet.wire}, which a kubelet may choose",
        expected=f"the service {ENTRIES[kubelet.wire]}",
        got=str(answers[0]),
    )


@rule(
    "dra.service.implemented",
    level=MUST,
    source=sources.kep("Managing resources"),
    matters="Without prepare no pod starts, and without unprepare each stays Terminating.",
    fix="Implement both methods, even if one has nothing to do. An embedded Unimplemented server hides a misspelt "
    "method.",
    cases=EVERY_WIRE,
    faults=["unprepare-is-unimplemented", "prepare-is-unimplemented"],
)
def test_both_methods_are_implemented(kubelet: Kubelet, claims: Allocator, deadlines: Deadlines) -> None:
    """Neither NodePrepareResources nor NodeUnprepareResources answers UNIMPLEMENTED."""
    for answer in _both_calls(kubelet, claims, deadlines):
        require(
            not answer.failed_as(Kind.UNIMPLEMENTED),
            f"{answer.method} of {kubelet.wire} is not implemented",
            expected="any other answer",
            got=str(answer),
        )


@rule(
    "dra.register.both-versions",
    level=SHOULD,
    source=sources.kep("Communication between kubelet and kubelet plugin"),
    matters="Kubelets before 1.34 know only v1beta1, and one that is upgraded repeats on v1 what it did on v1beta1.",
    fix="Leave kubeletplugin.NodeV1beta1 on, or wrap one implementation for both services.",
    cases=on([Wire.V1]),
    faults=["serves-only-v1", "versions-disagree"],
)
def test_v1_and_v1beta1_agree(world: DraWorld, kubelet: Kubelet, claims: Allocator) -> None:
    """A driver that serves v1.DRAPlugin also serves v1beta1.DRAPlugin, with the same answers."""
    world.tell(world.handshake)
    require(
        Wire.V1BETA1 in world.plugin.wires,
        "the driver lists v1 and not v1beta1",
        expected=f"{ENTRIES[Wire.V1BETA1]} too",
        got=str(list(world.plugin.entries)),
    )
    claim = claims.new()
    first, *repeats = kubelet.first_and_repeat(claim).values()
    with given("a prepare that can be repeated", rule="dra.prepare.idempotent"):
        require(repeats and repeats[0].facts == first.facts, "a repeat on v1 did not give the same answer")

    older = Kubelet(world, Wire.V1BETA1).until_prepared(claim, when="on v1beta1, for a claim that v1 prepared")

    require_same(first, older[claim], "v1beta1 answers otherwise than v1")


def _both_calls(kubelet: Kubelet, claims: Allocator, deadlines: Deadlines) -> list[Answer]:
    """A driver may register a moment before its endpoint listens."""
    claim = claims.new()
    for _ in attempts(deadlines.converge):
        answer = kubelet.prepare(claim)
        if not answer.failed_as(Kind.UNREACHABLE):
            return [answer, kubelet.unprepare(claim)]
    breach = Breach("the endpoint in GetInfo serves nothing", expected="a gRPC server", got=str(answer))
    raise overdue(breach, deadlines.converge)
