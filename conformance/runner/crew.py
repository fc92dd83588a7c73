"""How many workers a run gets when -n does not say."""

from conformance.runner.isolation import why_not
from conformance.runner.plan import Plan, shared_part, world_of
from fakecloud.host import capacity

_CASES_A_WORKER = 20
"""A worker's own cluster costs about as much time as this many short cases."""
_WORKERS_A_CORE = 3
"""A check mostly waits for the implementation."""
_BYTES_A_WORKER = 1 << 30
_MOST = 8


def default_workers(plan: Plan) -> int:
    """`plan` is for one worker. A shuffled run keeps that, so that its seed fixes the whole order."""
    target = plan.target
    rules = [plan.rules[case.rule] for case in plan.cases.values() if world_of(target, case)]
    waiting = sum(rule.slow for rule in rules)
    exploring = sum(rule.explores and not rule.slow for rule in rules)
    working = -(-(len(rules) - waiting - exploring) // _CASES_A_WORKER) + exploring
    wanted = min(working, _WORKERS_A_CORE * capacity.cores()) + waiting
    if wanted < 2 or plan.request.options.shuffle or _would_meet(plan):
        return 1
    return max(1, min(wanted, _MOST, capacity.free_memory() // _BYTES_A_WORKER))


def _would_meet(plan: Plan) -> bool:
    """Says whether two copies of the implementation could share a cloud, a folder or a port."""
    folders = any(plan.target.suites[suite].has_fixed_folders for suite in plan.suites)
    return bool(folders or shared_part(plan.target, plan.suites) or why_not(plan.target, plan.suites, ""))
