"""Runs the checks through pytest, deaf to the user's pytest.ini, PYTEST_ADDOPTS and plugins."""

import gc
import os
import signal
from pathlib import Path

import pytest

import conformance.suites
from conformance.runner.plan import Plan, Request


def launch(request: Request) -> int:
    """The exit code."""
    plan = Plan.of(request)  # Bad input is told in our words, before pytest starts.
    gc.freeze()  # pytest ends with several full collections, which would go through every module.
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DEBUG"):
        os.environ.pop(name, None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for number in (signal.SIGINT, signal.SIGTERM):  # A cancelled CI job gets a report too.
        signal.signal(number, signal.default_int_handler)
    return min(int(pytest.main(_arguments(plan))), 2)


def _arguments(plan: Plan) -> list[str]:
    request, options = plan.request, plan.request.options
    root = Path(conformance.suites.__file__).parent
    switches = {
        "strict": options.strict,
        "complete": options.complete,
        "unpinned": options.unpinned,
        "shuffle": options.shuffle,
        "keep": request.keep,
        "deep": options.deep,
    }
    workers = min(options.workers, len(plan.cases))
    return [
        *(str(root / suite / "checks") for suite in plan.suites),
        *("-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}"),
        *("--import-mode=importlib", "--assert=plain", "--capture=no"),
        *(f"-pno:{name}" for name in ("terminal", "cacheprovider", "logging", "junitxml")),
        *("-p", "conformance.runner.plugin"),
        # A worker that dies took a world with it, so the run stops instead of guessing what was lost.
        *(["-p", "xdist.plugin", f"-n{workers}", "--max-worker-restart=0"] if workers > 1 else []),
        # One check may wait for minutes, and those that are queued behind it should not.
        *(["--dist=worksteal"] if workers > 1 else []),
        f"--target={request.target}",
        f"--conformance-out={request.out}",
        f"--conformance-seed={options.seed}",
        *([f"--conformance-budget={options.budget:f}s"] if options.deep else []),
        f"--conformance-trial={options.trial}",
        f"--conformance-rerun={request.rerun}",
        *(f"--conformance-rules={pattern}" for pattern in options.patterns),
        *(f"--conformance-{name}" for name, on in switches.items() if on),
    ]
