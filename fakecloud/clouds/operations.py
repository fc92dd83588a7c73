"""The one table of the cloud control's operations. `make docs` writes the tables of docs/cloud-control.md from it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ControlOperation:
    signature: str
    """This is how a Go author writes the method. Its parameters are all of one type."""
    does: str
    partner: str = ""
    """This operation is of no use without its partner."""

    @property
    def name(self) -> str:
        return self.signature.partition("(")[0]

    @property
    def parameter_types(self) -> list[str]:
        words = self.signature.partition("(")[2].partition(")")[0]
        return [words.split()[-1] for _ in words.split(",")] if words else []


BY_TOPIC = {
    "machines": [
        ControlOperation("Instances() []Instance", "Lists the instances. The state `terminated` counts as gone"),
        ControlOperation("Terminate(providerID string)", "Ends the instance", partner="Instances"),
        ControlOperation(
            "Launch(LaunchRequest) Instance",
            "For a CCM, starts a machine that could join this cluster, or another if `Foreign`. For Karpenter, starts "
            "a twin of the instance `Like` that belongs to another cluster",
        ),
    ],
    "karpenter": [
        ControlOperation("SetSoldOut([]Stock)", "Refuses launches that match any. An empty list restocks"),
        ControlOperation(
            "HoldTermination(bool)", "While true, instances that are told to end stay in `Instances`, as `terminating`"
        ),
        ControlOperation(
            "SetPageSize(int)", "Lists come in pages of that size, or as usual for 0", partner="SplitAnswers"
        ),
        ControlOperation("SplitAnswers() int", "Returns how many answers so far had a next page"),
        ControlOperation(
            "Reserve(Reservation) string",
            "Makes a capacity reservation that the NodeClass selects, and returns its id",
            partner="CancelReservation",
        ),
        ControlOperation("CancelReservation(id string)", "Cancels the reservation"),
        ControlOperation(
            "Registration(providerID string) *corev1.Node",
            "Returns the Node that the instance would register, or nil if it cannot tell. Its name, labels, "
            "`providerID`, `taints`, `capacity` and `allocatable` are read, and each may be left out",
        ),
        ControlOperation(
            "Resources() []Part", "Lists all that a provider could leave behind, such as disks, addresses and templates"
        ),
    ],
    "ccm": [
        ControlOperation(
            "SetState(providerID, state string)", "Holds it as `running`, `stopped`, `stopping` or `pending`"
        ),
        ControlOperation(
            "Forget(providerID string)",
            "Ends it if need be, and makes its ID unknown. Does nothing the second time. Rules about a dead instance "
            "then also try one that the cloud has forgotten",
        ),
        ControlOperation("AddAddress(providerID string) Instance", "Gives it one more internal IP"),
        ControlOperation(
            "ReplaceAddress(providerID string) Instance",
            "Replaces an IP, or one of each type",
        ),
        ControlOperation("LoadBalancers() []LoadBalancer", "Lists them"),
        ControlOperation(
            "Parts() []Part",
            "Lists all that a load balancer could leak: itself, firewalls, rules, addresses. Leave out what is shared "
            "and meant to stay",
        ),
        ControlOperation("DeleteLoadBalancer(id string)", "Removes it, and none of its other parts"),
        ControlOperation(
            "SetProvisioning(bool)", "While true, the API says that every load balancer is not active yet"
        ),
        ControlOperation("Routes() []Route", "Lists them, without the network's own"),
        ControlOperation("AddRoute(Route)", "Adds it, as someone else would", partner="RemoveRoute"),
        ControlOperation("RemoveRoute(cidr string)", "Removes it, and does nothing if there is no such route"),
    ],
    "volumes": [ControlOperation("Disks() []Disk", "Lists those that are not deleted")],
}
OPERATIONS = {each.name: each for topic in BY_TOPIC.values() for each in topic}
"""A cloud may serve any of these."""
REQUIRED = ("Instances", "Terminate")

SET_FAULT = ControlOperation(
    "SetFault",
    "Refuses, throttles or fails calls. It is no method of yours: "
    "[the gateway](target-file.md#your-api-behind-the-gateway) does it, once `[cloud] api` is set",
)
ADD_NEIGHBOUR = "AddNeighbour"
"""Adds the load balancer of another cluster. Only a built-in cloud or a dialect serves it, since they are swept."""
ADD_OWNERS_PART = "AddOwnersPart"
"""Makes a "firewall" or an "address" as a Service's owner would, and returns its name or "". It is served likewise."""
RESET = "Reset"
"""A built-in cloud serves this too, for someone's own tests. It starts the cloud afresh, and no check uses it."""
