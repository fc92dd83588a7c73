"""What a provider lists, and what Create returns, when capacity sells out."""

from dataclasses import replace

from conformance.cloud.client import Cloud
from conformance.core.findings import given, require
from conformance.core.rule import MUST, SHOULD, Control, rule
from conformance.core.text import some
from conformance.core.waiting import Deadlines, eventually
from conformance.suites.karpenter import features, sources
from conformance.suites.karpenter.client import Answer
from conformance.suites.karpenter.cloud.shortage import SOLD_OUT, Shortage
from conformance.suites.karpenter.contract.instance_types import InstanceTypes
from conformance.suites.karpenter.core.choice import Choice
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.target import KarpenterTable
from conformance.suites.karpenter.world import KarpenterWorld
from conformance.world import cloud_features


@rule(
    "karpenter.instance-types.unavailable-still-listed",
    level=MUST,
    source=sources.interface("CloudProvider.GetInstanceTypes"),
    matters="Karpenter marks running nodes of a missing type as drifted, and replaces them while capacity is short.",
    fix="Keep the type and set Available=false on its offerings.",
    when=[cloud_features.SHORTAGES],
    needs=features.SELLING_OUT,
    faults=["drops-sold-out-types"],
)
def test_a_sold_out_type_is_still_listed(core: Core, shortage: Shortage) -> None:
    """GetInstanceTypes still returns a type when none of its offerings is available."""
    menu = core.menu()
    name = menu.cheapest().types[0]
    shortage.begin(*(Choice((name,), capacity_type) for capacity_type in menu.capacity_types(name)))

    after = shortage.discover()

    require(
        not after.error and name in after.value.names,
        f"{name} vanished once it sold out",
        expected=f"{menu.types}, including {name}",
        got=after.in_full if after.error else f"{after}, without {name}",
    )


def _require_listed(choice: Choice, answer: Answer[InstanceTypes]) -> None:
    left = [str(offering) for each, offering in answer.value.offerings() if each.name in choice.types]
    require(
        not answer.error and choice.offerings(answer.value),
        f"the offering {choice} vanished once it sold out",
        expected="the offering, with Available=false",
        got=answer.in_full if answer.error else f"{choice.types[0]} with only {some(left, 6) or 'no offerings'}",
    )


def _require_marked(choice: Choice, answer: Answer[InstanceTypes]) -> None:
    with given("the offering to stay listed", rule="karpenter.offerings.unavailable-still-listed"):
        _require_listed(choice, answer)
    require(
        not any(offering.available for offering in choice.offerings(answer.value)),
        f"the offering {choice} is still available after its launches were refused",
        expected="Available=false",
        got="Available=true",
    )


@rule(
    "karpenter.offerings.unavailable-still-listed",
    level=MUST,
    source=sources.TYPE_DRIFT,
    matters="Karpenter marks running nodes on a missing offering as drifted, and replaces them in mid-shortage.",
    fix="Keep the offering and set Available=false.",
    when=[cloud_features.SHORTAGES],
    needs=features.SELLING_OUT,
    cases=features.BY_CAPACITY_TYPE,
    faults=["drops-sold-out-offerings"],
)
def test_a_sold_out_offering_is_still_listed(case: str, core: Core, shortage: Shortage) -> None:
    """GetInstanceTypes keeps an offering in its type when that offering sells out."""
    choice = core.menu().one_offering(case)
    shortage.begin(choice)

    _require_listed(choice, shortage.discover())


@rule(
    "karpenter.offerings.marked-after-ice",
    level=SHOULD,
    source=sources.LAUNCH,
    matters="Karpenter deletes the refused claim and picks the same offering again, in a loop, while pods wait.",
    fix="Remember refused offerings for a few minutes, and list them with Available=false.",
    when=[cloud_features.SHORTAGES],
    needs=features.SELLING_OUT,
    cases=features.BY_CAPACITY_TYPE,
    faults=["always-available"],
)
def test_a_refused_offering_turns_unavailable(case: str, core: Core, shortage: Shortage) -> None:
    """GetInstanceTypes marks an offering unavailable once its launch was refused for lack of capacity."""
    choice = core.menu().one_offering(case)
    shortage.begin(choice)

    _require_marked(choice, shortage.discover())


@rule(
    "karpenter.offerings.recover",
    level=SHOULD,
    source=sources.FITS,
    matters="Karpenter never tries an unavailable offering, so the capacity is lost until the controller restarts.",
    fix="Let an offering's unavailable mark expire, and make that invalidate any cached instance types.",
    when=[cloud_features.SHORTAGES],
    needs=[*features.SELLING_OUT, features.UNAVAILABLE_TTL],
    faults=["sold-out-for-ever"],
    slow=True,
)
def test_an_offering_comes_back(
    core: Core, cloud: Cloud, shortage: Shortage, world: KarpenterWorld, deadlines: Deadlines
) -> None:
    """Once capacity is back, GetInstanceTypes lists a sold-out offering as available again within
    karpenter.unavailable_ttl.
    """
    choice = core.menu().one_offering()
    ttl = world.target.table(KarpenterTable).unavailable_ttl or 0.0
    shortage.begin(choice)
    with given("the offering to turn unavailable", rule="karpenter.offerings.marked-after-ice"):
        _require_marked(choice, shortage.discover())

    cloud.restock()

    def available() -> None:
        require(
            any(offering.available for offering in choice.offerings(core.types())),
            f"the offering {choice} stayed unavailable for longer than unavailable_ttl ({ttl:g}s)",
            expected="Available=true",
            got="Available=false",
        )

    eventually(deadlines.converge.plus(ttl), available)


@rule(
    "karpenter.create.insufficient-capacity",
    level=MUST,
    source=sources.interface("InsufficientCapacityError"),
    matters="After any error but InsufficientCapacityError, Karpenter retries the same claim for minutes, with no "
    "fallback to other capacity.",
    fix="Return cloudprovider.NewInsufficientCapacityError, and wrap it only with %w.",
    when=[cloud_features.SHORTAGES],
    needs=features.SELLING_OUT,
    cases=features.BY_CAPACITY_TYPE,
    faults=["plain-error-when-sold-out", "plain-error-when-known-sold-out", "launches-something-else"],
)
def test_a_shortage_is_insufficient_capacity(case: str, core: Core, shortage: Shortage) -> None:
    """When all that a NodeClaim permits is sold out, retrying Create ends in InsufficientCapacityError.

    Two claims are made beforehand, so the second meets a provider that already knows of the shortage. A provider that
    launches in the background may succeed and then delete the claim.
    """
    choice = core.menu().cheapest(case, types=2)
    claims = [core.claim(choice), core.claim(choice)]
    shortage.begin(choice)

    for claim in claims:
        shortage.await_refusal(claim, SOLD_OUT)


@rule(
    "karpenter.create.unsatisfiable",
    level=SHOULD,
    source=sources.LAUNCH,
    matters="A claim can outlive the type or zone it names. On a plain error its pods wait for the launch to time out.",
    fix="Return cloudprovider.NewInsufficientCapacityError when no offering is compatible with the claim.",
    needs=[features.LAUNCHES],
    cases={"unknown-type": [], "unknown-zone": [features.ZONES]},
    faults=["plain-error-when-nothing-matches", "falls-back-to-any-zone"],
)
def test_an_impossible_claim_is_insufficient_capacity(case: str, core: Core, cloud: Cloud, shortage: Shortage) -> None:
    """Create returns InsufficientCapacityError, and launches nothing, for a NodeClaim that no offering can meet."""
    choice = core.menu().one_offering()
    choice = (
        replace(choice, zone="no-such-zone") if case == "unknown-zone" else replace(choice, types=("no-such-type",))
    )
    before = cloud.instances() if cloud.offers(Control.INSTANCES) else None

    shortage.await_refusal(core.claim(choice), "no offering meets the claim")

    if before is not None:
        new = {each.provider_id for each in cloud.instances()} - {each.provider_id for each in before}
        require(not new, "Create refused the claim, and still launched", expected="no new instance", got=some(new))
