"""provider-conformance run"""

from typing import Annotated

import typer

from conformance.cli import options


def run(
    patterns: options.Patterns = None,
    target: options.TargetFile = options.DEFAULT_TARGET,
    skip: options.Skip = None,
    out: options.Out = options.DEFAULT_OUT,
    workers: options.Workers = None,
    tx: Annotated[
        list[str] | None,
        typer.Option("--tx", metavar="SPEC", help="A worker elsewhere, such as ssh=HOST//chdir=FOLDER. Repeat it."),
    ] = None,
    strict: options.Strict = False,
    complete: options.Complete = False,
    unpinned: Annotated[
        bool, typer.Option("--unpinned", help="Also run the checks that are newer than the target's gate.release.")
    ] = False,
    shuffle: options.Shuffle = False,
    seed: options.Seed = 0,
    deep: options.Deep = False,
    budget: options.Budget = None,
    trial: options.Trial = None,
    keep: options.Keep = False,
) -> None:
    """Check the implementation that a target file names.

    Exits with 0 if the gate holds, 1 if the implementation fails it, and 2 if there is no answer.
    """
    from conformance.report.model import Options
    from conformance.runner.plan import Plan, Request, depth
    from conformance.target.todos import require_values

    specs = []
    if tx:
        from conformance.runner.remote import expand

        specs = expand([*tx, f"{workers}*popen"] if workers and workers > 1 else tx)
    asked = Options(
        patterns=options.selection(patterns, skip),
        strict=strict,
        complete=complete,
        unpinned=unpinned,
        shuffle=shuffle,
        seed=seed,
        workers=len(specs) or (1 if workers is None else workers),
        **depth(deep, budget, trial),
    )
    plan = Plan.of(Request(target.expanduser(), out.expanduser(), asked, keep, tx=tuple(map(str, specs))))
    require_values(plan.target.path, plan.suites)
    from conformance.runner.crew import default_workers
    from conformance.runner.launch import launch  # Bad input has been refused without loading pytest.

    if workers is None and not tx:
        plan = plan.for_workers(default_workers(plan))
    raise typer.Exit(launch(plan))
