"""What a check can ask for by name. The runner supplies `world`, begun for this check, and `case`."""

import pytest

from conformance.suites.karpenter.client import Provider
from conformance.suites.karpenter.cloud.outage import Outages
from conformance.suites.karpenter.cloud.shortage import Shortage
from conformance.suites.karpenter.contract.instance_types import InstanceTypes
from conformance.suites.karpenter.core.launches import Core
from conformance.suites.karpenter.core.lookups import Lookups
from conformance.suites.karpenter.core.termination import Termination
from conformance.suites.karpenter.judges.inspection import Inspection
from conformance.suites.karpenter.lifecycle.story import Story
from conformance.suites.karpenter.lifecycle.world import LifecycleWorld
from conformance.suites.karpenter.node_class import NodeClass
from conformance.suites.karpenter.world import KarpenterWorld


@pytest.fixture
def provider(world: KarpenterWorld) -> Provider:
    return world.provider


@pytest.fixture
def core(world: KarpenterWorld) -> Core:
    return Core(world)


@pytest.fixture
def types(core: Core) -> InstanceTypes:
    return core.types()


@pytest.fixture
def lookups(world: KarpenterWorld, core: Core) -> Lookups:
    return Lookups(world, core)


@pytest.fixture
def termination(world: KarpenterWorld, core: Core) -> Termination:
    return Termination(world, core)


@pytest.fixture
def inspection(world: KarpenterWorld, core: Core) -> Inspection:
    return Inspection(world, core)


@pytest.fixture
def shortage(world: KarpenterWorld, core: Core) -> Shortage:
    return Shortage(world, core)


@pytest.fixture
def outages(world: KarpenterWorld) -> Outages:
    return Outages(world)


@pytest.fixture
def node_class(world: KarpenterWorld) -> NodeClass:
    return world.node_class


@pytest.fixture
def story(world: LifecycleWorld) -> Story:
    assert world.check.case
    return Story(world, world.check.case, world.check.trace)


@pytest.fixture
def other_story(story: Story) -> Story:
    """It has a NodePool of its own."""
    assert story.world.check.case
    return Story(story.world, story.world.check.case, story.trace)
