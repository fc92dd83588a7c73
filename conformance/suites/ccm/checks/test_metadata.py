"""What a CCM says about an instance: its ID, type, zone and labels."""

import re
import time

from conformance.cloud.client import Cloud, FaultKind
from conformance.core.findings import Blocked, Breach, Needs, given, require
from conformance.core.rule import MUST, RELEASE_0_2, SHOULD, Control, rule
from conformance.suites.ccm import features, sources
from conformance.suites.ccm.interface.client import Metadata, Provider
from conformance.suites.ccm.objects.nodes import STABLE_LABELS, Nodes, addresses_of
from conformance.suites.ccm.observe.instances import Instances, Member
from conformance.suites.ccm.target import BLACK_BOX, INTERFACE
from conformance.suites.ccm.watches.nodes import OWN_FACTS, require_own_facts
from conformance.suites.ccm.world import CcmWorld
from conformance.world.cloud_features import API

_NAME = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_DOMAIN = r"(?=[^/]{1,253}/)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*"
_RESERVED = re.compile(r"(^|\.)(kubernetes|k8s)\.io/")


def _id_of(member: Member) -> str:
    return member.metadata.provider_id or str(member.node["spec"].get("providerID", ""))


@rule(
    "ccm.metadata.provider-id",
    level=MUST,
    source=sources.node("getInstanceMetadata"),
    matters="A Node's provider ID can be set only once, and every later lookup of the Node depends on it.",
    fix="Derive the ID from the instance alone, and parse it with the inverse of the function that formats it.",
    when=features.OF_NODES,
    needs=[Control.LAUNCH, Control.TERMINATE],
    may_need=[features.BY_NAME],
    cases=features.INITIALIZING,
    faults=["one-id-for-all", "cannot-parse-its-own-id", "id-changes"],
)
def test_the_id_is_unique_stable_and_resolves(
    case: str, instances: Instances, nodes: Nodes, cloud: Cloud, world: CcmWorld
) -> None:
    """A Node gets a provider ID that no other instance has, that is the same each time, and that leads back to its
    instance.

    With the feature by-name, Nodes register without an ID. Otherwise they have the one that the cloud control gives.
    """
    launched = [nodes.launch(), nodes.launch()]
    first, second = (instances.await_initialized(instances.register(each, by_name=True), each) for each in launched)
    hint = "none; if InstanceID is NotImplemented, leave by-name out of ccm.features"
    require(_id_of(first) and _id_of(second), "a Node got no provider ID", expected="an ID", got=hint)
    require(_id_of(first) != _id_of(second), "two instances got one ID", expected="one each", got=_id_of(first))

    if case == INTERFACE or world.table.node_deletion == "keep":  # Otherwise the instance would go with its Node.
        nodes.unregister(second.node)
        again = instances.await_initialized(instances.register(second.instance, by_name=True), second.instance)
        require(_id_of(again) == _id_of(second), "an instance's ID changed", expected=_id_of(second), got=_id_of(again))

    instances.require_kept([first.node], f"the Node with its own ID {_id_of(first)}")
    cloud.terminate(first.instance)
    instances.require_gone(first.node, f"with its instance terminated, the Node with the ID {_id_of(first)}")


@rule(
    "ccm.metadata.provider-id-format",
    level=SHOULD,
    source=sources.interface("InstanceMetadata.ProviderID"),
    matters="Cluster API, autoscalers and CSI drivers match Nodes to machines by parsing the ID.",
    fix="Use <provider-name>://<instance-id>, and keep the form that existing Nodes have.",
    when=[*features.OF_NODES, features.BY_NAME],
    needs=[Control.LAUNCH],
    cases=features.INITIALIZING,
    faults=["id-without-a-scheme", "id-in-a-new-form"],
)
def test_the_id_has_a_scheme(instances: Instances, nodes: Nodes, world: CcmWorld) -> None:
    """A Node's provider ID has the form scheme://rest, and matches ccm.provider_id_pattern if the target gives one."""
    instance = nodes.launch()
    with given("a Node to be initialized by its name", rule="ccm.metadata.provider-id"):
        found = _id_of(instances.await_initialized(instances.register(instance, by_name=True), instance))
        require(found, "it got no provider ID")

    require(re.fullmatch(r"[A-Za-z][\w+.-]*://\S+", found), "the ID has no scheme", expected="scheme://rest", got=found)
    if pattern := world.table.provider_id_pattern:
        require(re.fullmatch(pattern, found), "the ID is not of the declared form", expected=pattern, got=found)


@rule(
    "ccm.metadata.matches-cloud",
    level=MUST,
    source=sources.interface("InstanceMetadata"),
    matters="The scheduler trusts a Node's labels, so pods land in a zone where their volumes cannot follow.",
    fix="Read type, zone and region from the instance that is asked about, not from the machine that the CCM runs on.",
    when=[*features.OF_NODES, features.LABELS],
    needs=[Control.LAUNCH],
    may_need=[features.ZONES],
    cases=features.INITIALIZING,
    faults=["own-zone-for-all", "declared-zones-missing"],
)
def test_type_zone_and_region_are_the_instances(instances: Instances, world: CcmWorld) -> None:
    """A Node's instance type, zone and region are those of its instance or are empty, and with the feature zones it has
    a zone or a region.

    If the CCM gives no zone or region, the target must say whether it should.
    """
    members = instances.admit_new(3)
    compared = False
    for member in members:
        said = member.metadata
        subject = member.instance.provider_id
        if world.has(features.ZONES):
            world.cover(features.ZONES.name)
            message = "zones is declared, but missing"
            require(said.zone or said.region, message, expected="a zone or region", got=str(said))
        for fact in STABLE_LABELS:
            if (ours := getattr(member.instance, fact)) and (theirs := getattr(said, fact)):
                compared = True
                require(theirs == ours, f"{subject} is given the wrong {fact}", expected=ours, got=theirs)
    if world.has(features.ZONES) is None and not all(each.metadata.zone or each.metadata.region for each in members):
        world.require(features.ZONES)
    if not compared:
        raise Needs(
            why=f"the CCM and the cloud control give no type, zone or region to compare; {features.OR_NO_LABELS}"
        )


@rule(
    "ccm.metadata.labels-valid",
    level=MUST,
    source=sources.SYNC_NODE,
    matters="The API server refuses the whole update, so the Node keeps the cloud taint for ever.",
    fix="Turn names into label values: at most 63 letters, digits, dashes, underscores and dots.",
    when=[*features.OF_NODES, features.LABELS],
    needs=[Control.LAUNCH],
    cases=features.INITIALIZING,
    faults=["space-in-a-type", "invalid-extra-label"],
)
def test_labels_have_valid_syntax(case: str, instances: Instances, nodes: Nodes, world: CcmWorld) -> None:
    """A Node's type, zone, region and additional labels are valid as Kubernetes labels.

    In the black-box case, a breach shows as an update of the Node that the API server refuses as invalid.
    """
    try:
        members = instances.admit_new(3)
    except Blocked:
        refused = [
            call.message for call in world.api_calls() if call.status == 422 and "metadata.labels" in call.message
        ]
        if case == BLACK_BOX and refused:
            raise Breach("the API server refuses a Node's labels", expected="valid labels", got=refused[-1]) from None
        raise

    for said in (member.metadata for member in members):
        extra = {key: value for key, value in (said.labels or {}).items() if not _RESERVED.search(key)}
        for key, value in ({label: getattr(said, fact) for fact, label in STABLE_LABELS.items()} | extra).items():
            valid = re.fullmatch(rf"({_DOMAIN}/)?{_NAME}", key, re.A) and re.fullmatch(f"({_NAME})?", value, re.A)
            require(valid, "a label is not valid", expected="a valid key and value", got=f"{key}={value!r}")
    if not any(said.type or said.zone or said.region or said.labels for said in (each.metadata for each in members)):
        raise Needs(why=f"it gave the Nodes no label to judge; {features.OR_NO_LABELS}")


@rule(
    "ccm.metadata.labels-unreserved",
    level=SHOULD,
    source=sources.node("getNodeModifiersFromCloudProvider"),
    matters="The node controller drops a label in those domains, with only a line in its log.",
    fix="Put AdditionalLabels under a domain of your own.",
    when=[*features.OF_NODES, features.V2],
    needs=[Control.LAUNCH],
    cases=features.THROUGH_THE_BRIDGE,
    faults=["reserved-label"],
)
def test_extra_labels_avoid_reserved_domains(instances: Instances) -> None:
    """The AdditionalLabels that InstanceMetadata returns have no key under kubernetes.io or k8s.io."""
    for member in instances.admit_new(3):
        reserved = [key for key in member.metadata.labels or {} if _RESERVED.search(key)]
        message = "a label is in a reserved domain"
        require(not reserved, message, expected="a domain of your own", got=", ".join(reserved))


@rule(
    "ccm.metadata.never-nil-nil",
    level=MUST,
    source=sources.node("UpdateNodeStatus"),
    matters="The address loop reads the result without a check, so the CCM panics, and again after each restart.",
    fix="Return an error, such as cloudprovider.InstanceNotFound, whenever there is no metadata.",
    when=[*features.OF_NODES, features.V2],
    needs=[Control.LAUNCH, Control.TERMINATE],
    cases=features.THROUGH_THE_BRIDGE,
    faults=["nil-for-a-gone-instance", "nil-for-another-cloud"],
)
def test_metadata_is_never_nil_without_an_error(
    provider: Provider, instances: Instances, nodes: Nodes, cloud: Cloud
) -> None:
    """InstanceMetadata never returns (nil, nil) for a Node that does not have the cloud taint.

    It is asked about a terminated instance, and about Nodes of another cloud and of none.
    """
    [member] = instances.admit_new()
    cloud.terminate(member.instance)
    with given("a dead instance to be noticed", rule="ccm.instances.gone-not-exists"):
        instances.require_gone(member.node, "a Node whose instance is terminated")

    for what, node in {
        "a terminated instance": member.node,
        "another cloud's Node": nodes.register("hybrid-node", "othercloud://rack-7/machine-42", taints=()),
        "a Node with no instance": nodes.register("bare-node", taints=()),
    }.items():
        answer = provider.metadata(node)
        message = f"(nil, nil) for {what}"
        require(answer.value or answer.error, message, expected="metadata or an error", got=str(answer))


@rule(
    "ccm.metadata.error-not-partial",
    level=MUST,
    source=sources.SYNC_NODE,
    matters="The ID, type, zone and region are set once, as the cloud taint goes. A blank from one failed call stays "
    "for the life of the Node.",
    fix="Return the error of any call that the ID, type or zone depends on.",
    when=[*features.OF_NODES, API],
    needs=[Control.LAUNCH, Control.FAULTS],
    may_need=[features.BY_NAME],
    cases=features.INITIALIZING,
    faults=["blank-zone-on-error"],
)
def test_a_failed_call_blanks_nothing(instances: Instances, nodes: Nodes, cloud: Cloud, world: CcmWorld) -> None:
    """When a cloud call fails, a Node either stays uninitialized or gets all of its provider ID, instance type, zone
    and region.

    Each call that a freshly started CCM makes to initialize a Node is failed in turn.
    """

    world.implementation.restart()
    began = time.monotonic()
    model = nodes.launch(variant=0)
    with given("a Node to be initialized", rule=instances.blocker):
        healthy = instances.await_initialized(instances.register(model, by_name=True), model)
    if not (calls := cloud.calls(began)):
        raise Blocked("this needs the CCM's calls to pass through the gateway", got="it saw none")

    hits = 0
    for call in calls:
        nodes.clean_up()
        world.implementation.restart()  # What it has cached, it would not ask again.
        outage = cloud.inject(FaultKind.SERVER_ERROR, call=call)
        instance = nodes.launch(variant=0)
        member = instances.initialized_despite(outage, instances.register(instance, by_name=True), instance)
        cloud.clear_fault()
        hits += outage.hits
        if member and (lost := healthy.metadata.facts() - member.metadata.facts()):
            message = f"with {call} failing, a Node is initialized with no {' or '.join(sorted(lost))}"
            raise Breach(message, expected="an error, or everything", got=str(member.metadata))
    if not hits:
        raise Blocked("this needs the CCM to meet the injected fault", got=f"it did not call {', '.join(calls)} again")


@rule(
    OWN_FACTS,
    level=MUST,
    source=sources.interface("InstanceMetadata"),
    matters="The API server dials another machine for logs and exec, and the Node lives and dies with that machine.",
    fix="Match names and IDs in full, and share no slice, map or result between calls: they run side by side.",
    when=features.OF_NODES,
    needs=[Control.LAUNCH],
    may_need=[features.BY_NAME, features.ADDRESSES],
    cases=features.INITIALIZING,
    faults=["shares-one-result"],
    watched=True,
    added=RELEASE_0_2,
)
def test_a_node_gets_nothing_of_anothers(instances: Instances, nodes: Nodes, world: CcmWorld) -> None:
    """A Node never has the provider ID, an IP address, the type, the zone or the region of another machine.

    This is judged after every check and trial. Here four Nodes join at once, and one's name begins another's.
    """
    launched = [*reversed(nodes.launch_alike()), nodes.launch(), nodes.launch()]
    registered = [(instances.register(each, by_name=each is not launched[-1]), each) for each in launched]

    with given("a Node to be initialized", rule=instances.blocker):
        members = [instances.await_initialized(node, instance) for node, instance in registered]

    for member in members:
        instances.require_own(member, "one of several Nodes that joined at once")
    require_own_facts(world)


@rule(
    "ccm.metadata.odd-id",
    level=SHOULD,
    source=sources.interface("InstancesV2.InstanceMetadata"),
    matters="Anyone can set a Node's provider ID with a kubelet flag. One slip then panics the CCM, or gives the Node "
    "some other machine.",
    fix="Check an ID's whole form before you index its parts, and never send the cloud an empty ID or filter.",
    when=features.OF_NODES,
    needs=[Control.LAUNCH],
    cases=features.INITIALIZING,
    faults=["empty-id-matches-any"],
    added=RELEASE_0_2,
)
def test_a_malformed_id_is_no_machines(case: str, instances: Instances, nodes: Nodes, world: CcmWorld) -> None:
    """A Node whose provider ID has the cloud's scheme but names no instance is not given any instance's addresses.

    The IDs are the scheme alone, that with one more slash, and a real ID without its last segment.
    """
    [member] = instances.admit_new()
    real = member.instance.provider_id
    scheme = real.partition(":")[0]
    odd = dict.fromkeys([f"{scheme}://", f"{scheme}:///", f"{real.rpartition('/')[0]}/"])

    registered = [nodes.register(f"odd-node-{number}", each) for number, each in enumerate(odd)]

    if case == BLACK_BOX:
        for _ in range(2):  # One later Node shows that these were taken up, and a second that they were finished.
            instances.admit_new()
    for node in registered:
        if case == INTERFACE:
            world.provider.monitor(node)
            said = world.provider.metadata(node).value or Metadata()
        else:
            said = Metadata(NodeAddresses=addresses_of(nodes.read(node) or node))
        given_ips = {each.address for each in said.addresses or [] if each.type.endswith("IP")}
        for machine in nodes.machines:
            wrong = sorted(given_ips & {each.address for each in machine.addresses or []})
            message = f"a Node with the ID {node['spec']['providerID']!r} got a machine's addresses"
            require(not wrong, message, expected="an error", got=f"{', '.join(wrong)}, of {machine.provider_id}")
