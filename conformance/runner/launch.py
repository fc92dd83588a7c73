"""Runs the checks through pytest, deaf to the user's pytest.ini, PYTEST_ADDOPTS and plugins."""

import gc

import pytest

from conformance.report import folder
from conformance.runner.interrupts import SIGNALS
from conformance.runner.isolation import Isolation, require_if_demanded
from conformance.runner.plan import Plan
from conformance.runner.remote import expand, is_remote, isolate_pytest, location_arguments
from fakecloud.host.signals import held, interrupter

_UNUSED_PLUGINS = ("terminal", "cacheprovider", "logging", "junitxml", "tmpdir", "unittest", "doctest", "debugging")


def launch(plan: Plan) -> int:
    """Returns the exit code."""
    request = plan.request
    with folder.claimed(request.out):  # This refuses a folder that cannot be had. The controller then keeps it.
        pass
    gc.freeze()  # Each later collection would go through every module.
    remote = any(map(is_remote, expand(request.tx)))
    ruled_out = "--tx names a worker elsewhere" if remote else ""
    require_if_demanded(plan.target, plan.suites, ruled_out)
    isolation = Isolation(plan.target, request.out, ruled_out, advise=not request.rerun)
    location = location_arguments(plan.suites)
    isolate_pytest(location if remote else ())
    arguments = _arguments(plan) if remote else [*location, *_arguments(plan)]
    plugins: list[object] = [isolation]
    if request.options.workers > 1 or request.tx:
        from conformance.runner.schedule import Scheduling  # A run with no workers need not load xdist.

        plugins.append(Scheduling(plan))
    with interrupter.listening(SIGNALS), held():
        return min(int(pytest.main(arguments, plugins)), 2)


def _arguments(plan: Plan) -> list[str]:
    request = plan.request
    options = request.options
    switches = [name for name, value in [*options, ("keep", request.keep)] if value is True]
    local = min(options.workers, len(plan.cases))
    workers = [f"--tx={spec}" for spec in request.tx] or ([f"-n{local}"] if local > 1 else [])
    return [
        *("--import-mode=importlib", "--assert=plain", "--capture=no"),
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
        "-pno:unraisableexception",  # It would keep a dropped interrupt alive, which then is not raised again.
        "-pconformance.runner.plugin",
        "-pconformance.runner.interrupts",
        # A worker that dies took a world with it, so the run stops instead of guessing what was lost.
        *(["-pxdist.plugin", *workers, "--max-worker-restart=0"] if workers else []),
        *(["--dist=load"] if workers else []),  # Any mode will do, since the scheduler is ours.
        f"--conformance-target={request.target}",
        f"--conformance-out={request.out}",
        f"--conformance-seed={options.seed}",
        *([f"--conformance-budget={options.budget:f}s"] if options.deep else []),
        f"--conformance-trial={options.trial}",
        f"--conformance-rerun={request.rerun}",
        *(f"--conformance-rules={pattern}" for pattern in options.patterns),
        *(f"--conformance-{name}" for name in switches),
    ]
