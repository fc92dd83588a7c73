"""provider-conformance init"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from conformance.core.errors import SetupError, did_you_mean

if TYPE_CHECKING:
    from conformance.starter.draft import Draft

_DEFAULT = "conformance.toml"


def init(
    suite: Annotated[str, typer.Argument(metavar="SUITE", help="karpenter, ccm, dra, node, volumes or extender.")],
    config: Annotated[
        Path | None,
        typer.Option("-c", "--config", metavar="FILE", help=f"The file to write. Default: {_DEFAULT}, beside go.mod."),
    ] = None,
    main: Annotated[
        Path | None, typer.Option("--main", metavar="FOLDER", help="Your main package, if the guess is wrong.")
    ] = None,
    bridge: Annotated[
        bool, typer.Option("--bridge", help="Also write the bridge and a separate main that serves it.")
    ] = False,
    cloud_control: Annotated[
        bool, typer.Option("--cloud-control", help="Also write the start of a fake of your cloud, in Python.")
    ] = False,
    hardware: Annotated[
        list[str] | None,
        typer.Option("--hardware", metavar="KIND", help="Also write a script that fakes this in /sys: cpu or pci."),
    ] = None,
    print_only: Annotated[bool, typer.Option("--print", help="Print the target file, and write nothing.")] = False,
) -> None:
    """Write a target file from your source, or add to one.

    It reads your Go and your Helm chart or manifests, and changes no line of yours.
    """
    from conformance.cli import init_output
    from conformance.starter.adding import main_in
    from conformance.starter.draft import Draft, Wishes
    from conformance.starter.source_tree import SourceTree
    from conformance.starter.writing import create_all, refuse_existing
    from conformance.target.target import read_toml

    starter = _starter(suite, bridge=bridge, cloud_control=cloud_control, hardware=bool(hardware))
    try:
        named = config and _absolute(config)
        tree = SourceTree.around(named.parent if named else Path.cwd())
        wishes = Wishes(main and _absolute(main, follow=True), bridge, cloud_control, tuple(hardware or ()))
    except OSError as error:
        raise SetupError(f"cannot look for go.mod: {error}", hint="Check -c, and the current folder.") from error
    draft = Draft(suite, tree, named or tree.root / _DEFAULT, wishes)
    exists = not print_only and os.path.isfile(draft.target)  # noqa: PTH113 (Path's raises)
    if not (print_only or exists):
        refuse_existing(draft.target)
    if exists and not main:
        draft.usual_main = main_in(read_toml(draft.target), draft)
    if bridge:
        draft.require_module()
    starter.fill(draft)
    files = draft.files()
    if print_only:
        from conformance.report.publishing import print_text

        print_text(files[draft.target])
        init_output.tell_of_a_preview(draft)
    elif exists:
        _add(draft, files[draft.target])
    else:
        init_output.tell_of_a_new_target(draft, create_all(files))


def _add(draft: "Draft", fresh: str) -> None:
    from conformance.cli import init_output
    from conformance.starter import adding
    from conformance.starter.writing import create_all, rewrite
    from conformance.suites import catalogue
    from conformance.target.files import read_text
    from conformance.target.target import read_toml

    read_toml(draft.target)  # This explains any slip in it.
    text = read_text(draft.target, hint="")
    addition = adding.add_to(text, draft, fresh, catalogue.Tables()[draft.suite])
    files = adding.companions_for(addition, draft)
    changed = [draft.target] if addition.text != text else []
    new = {path: each for path, each in files.items() if not os.path.lexists(path)}
    written = create_all(new, then=lambda: rewrite(draft.target, addition.text) if changed else None)
    init_output.tell_of_an_addition(draft, addition, files, [*changed, *written])


def _absolute(path: Path, *, follow: bool = False) -> Path:
    """The target itself is not followed if it is a link: that is a file that exists."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on an unknown user)
    return Path(os.path.realpath(path)) if follow else Path(os.path.realpath(path.parent), path.name)


def _starter(suite: str, **options: bool) -> Any:
    import importlib
    import pkgutil

    import conformance.suites

    def load(name: str) -> Any:
        return importlib.import_module(f"conformance.suites.{name}.starter")

    names = [each.name for each in pkgutil.iter_modules(conformance.suites.__path__) if each.ispkg]
    if suite not in names:
        hint = f"{did_you_mean(suite.lower(), names)}The suites are {', '.join(names)}."
        raise SetupError(f"there is no suite called {suite!r}", hint=hint)
    for option in (name for name, given in options.items() if given and name not in load(suite).OPTIONS):
        takers = ", ".join(name for name in names if option in load(name).OPTIONS)
        raise SetupError(
            f"{suite} has no use for --{option.replace('_', '-')}", hint=f"Leave it out. It is for {takers}."
        )
    return load(suite)
