"""provider-conformance demo"""

from pathlib import Path
from typing import Annotated

import typer

from conformance.cli import options


def demo(
    patterns: options.Patterns = None,
    fault: Annotated[
        str | None,
        typer.Option("--fault", metavar="NAME", help="Break the reference. `explain` names each rule's faults."),
    ] = None,
    core_version: Annotated[
        str | None,
        typer.Option("--core-version", metavar="VERSION", help="The Karpenter release that the reference is built on."),
    ] = None,
    dra_api: Annotated[
        str | None,
        typer.Option(
            "--dra-api", metavar="VERSION", help="The newest DRA API that the reference speaks: v1alpha2 to v1."
        ),
    ] = None,
    node_deletion: Annotated[
        str | None,
        typer.Option("--node-deletion", metavar="POLICY", help="The reference CCM's policy: keep or terminate."),
    ] = None,
    skip: options.Skip = None,
    out: options.Out = options.DEFAULT_OUT,
    workers: Annotated[
        int | None,
        typer.Option("-n", metavar="N", min=0, help="Workers, each with its own cluster. Default: 2 for a long demo."),
    ] = None,
    strict: options.Strict = False,
    complete: options.Complete = False,
    shuffle: options.Shuffle = False,
    seed: options.Seed = 0,
    deep: options.Deep = False,
    budget: options.Budget = None,
    trial: options.Trial = None,
    keep: options.Keep = False,
) -> None:
    """See a run, on our reference implementations."""
    import tomlkit

    from conformance.report.model import Options
    from conformance.runner.demo import demo_target, workers_for
    from conformance.runner.plan import Plan, Request, depth
    from fakecloud.host.scratch import Scratch

    flags = {"--fault": fault, "--core-version": core_version, "--dra-api": dra_api, "--node-deletion": node_deletion}
    chosen = options.selection(patterns, skip)
    tables = demo_target(fault, {"karpenter": core_version, "dra": dra_api, "ccm": node_deletion}, chosen)
    asked = Options(
        patterns=chosen,
        strict=strict,
        complete=complete,
        shuffle=shuffle,
        seed=seed,
        workers=workers_for(tables, chosen, shuffle=shuffle) if workers is None else workers,
        **depth(deep, budget, trial),
    )
    rerun = "provider-conformance demo {}" + "".join(f" {flag} {value}" for flag, value in flags.items() if value)
    with Scratch("conformance-demo-") as folder:
        target = Path(folder, "conformance.toml")
        target.write_text(tomlkit.dumps(tables), encoding="utf-8")
        plan = Plan.of(Request(target, out.expanduser(), asked, keep, rerun))
        if any(plan.rules[case.rule].real_faults for case in plan.cases.values()):
            print("The demo needs no Go, so it leaves out karpenter.lifecycle, which runs Karpenter's own core.")
        from conformance.runner.launch import launch  # Bad input has been refused without loading pytest.

        raise typer.Exit(launch(plan))
