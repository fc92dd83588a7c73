"""Where in Karpenter each rule comes from."""

from conformance.core.rule import Source

VERSION = "v1.15.2"


def _at(path: str, symbol: str) -> Source:
    return Source("kubernetes-sigs/karpenter", VERSION, path, symbol)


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
SYNCED = _at("pkg/controllers/state/cluster.go", "Cluster.Synced")
