"""Where in Karpenter each rule comes from."""

from conformance.core.rule import Source

VERSION = "v1.15.2"


def _at(path: str, symbol: str, version: str = VERSION) -> Source:
    return Source("kubernetes-sigs/karpenter", version, path, symbol)


def interface(symbol: str) -> Source:
    return _at("pkg/cloudprovider/types.go", symbol)


SLICE_TEMPLATE = _at("pkg/cloudprovider/dynamicresources.go", "ResourceSliceTemplate.SharedCounters")
TYPE_DRIFT = _at("pkg/controllers/nodeclaim/disruption/drift.go", "instanceTypeNotFound")
LAUNCH = _at("pkg/controllers/nodeclaim/lifecycle/launch.go", "Launch.launchNodeClaim")
CLAIM_FINALIZER = _at("pkg/controllers/nodeclaim/lifecycle/controller.go", "Controller.finalize")
NODE_FINALIZER = _at("pkg/controllers/node/termination/controller.go", "Controller.finalize")
PROVISIONER = _at("pkg/controllers/provisioning/provisioner.go", "Provisioner.NewScheduler")
FITS = _at("pkg/controllers/provisioning/scheduling/nodeclaim.go", "fits")
COMPATIBLE = _at("pkg/controllers/provisioning/scheduling/nodeclaim.go", "compatible")
RESERVATIONS = _at("pkg/controllers/provisioning/scheduling/reservationmanager.go", "NewReservationManager")
REQUIREMENTS_DRIFT = _at("pkg/controllers/nodeclaim/disruption/drift.go", "areRequirementsDrifted")
DRIFT = _at("pkg/controllers/nodeclaim/disruption/drift.go", "Drift.isDrifted")
NODE_CLASS_WATCH = _at("pkg/controllers/nodeclaim/disruption/controller.go", "Controller.Register", "v0.37.7")
POPULATE = _at("pkg/controllers/nodeclaim/lifecycle/launch.go", "PopulateNodeClaimDetails")
LIFECYCLE = _at("pkg/controllers/nodeclaim/lifecycle/controller.go", "Controller.Reconcile")
REGISTRATION = _at("pkg/controllers/nodeclaim/lifecycle/registration.go", "Registration.Reconcile")
COLLECTOR = _at("pkg/controllers/nodeclaim/garbagecollection/controller.go", "Controller.Reconcile")
READINESS = _at("pkg/controllers/nodepool/readiness/controller.go", "Controller.Reconcile")
REPAIR = _at("pkg/controllers/node/health/policy.go", "newRepairPolicyMatcher")
TO_NODE_CLAIM = _at("pkg/controllers/provisioning/scheduling/nodeclaimtemplate.go", "NodeClaimTemplate.ToNodeClaim")
ALLOCATABLE = _at("pkg/controllers/state/statenode.go", "StateNode.Allocatable")
ORPHAN_SWEEP = Source(
    "aws/karpenter-provider-aws",
    "v1.15.3",
    "pkg/controllers/nodeclaim/garbagecollection/controller.go",
    "Controller.Reconcile",
)
REBOOT = _at("pkg/controllers/nodeclaim/reboot/controller.go", "Controller.issueReboot")
FINALIZE_SCHEDULING = _at("pkg/controllers/provisioning/scheduling/nodeclaim.go", "NodeClaim.FinalizeScheduling")
RELAUNCH = _at("pkg/controllers/nodeclaim/lifecycle/launch.go", "Launch.Reconcile")
SYNCED = _at("pkg/controllers/state/cluster.go", "Cluster.Synced")
INITIALIZATION = _at("pkg/controllers/nodeclaim/lifecycle/initialization.go", "Initialization.Reconcile")
NODE_SHAPE = _at("pkg/controllers/nodeclaim/consistency/nodeshape.go", "NodeShape.Check")
EMPTINESS = _at("pkg/controllers/disruption/emptiness.go", "Emptiness.ComputeCommands")
DRIFT_REPLACEMENT = _at("pkg/controllers/disruption/drift.go", "Drift.ComputeCommands")
CLAIM_WATCH = _at("pkg/controllers/nodeclaim/disruption/controller.go", "Controller.Register")
CLAIMS_OF_A_CLASS = _at("pkg/utils/nodeclaim/nodeclaim.go", "ForNodeClass")
NODE_CLASS_CLEAN_UP = Source(
    "aws/karpenter-provider-aws", "v1.15.3", "pkg/controllers/nodeclass/controller.go", "Controller.finalize"
)
