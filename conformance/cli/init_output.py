"""What `init` prints: how sure it is of each setting, which files it wrote, and what to do next."""

import os
import shlex
import textwrap
from collections.abc import Iterable
from pathlib import Path

from rich.text import Text

from conformance.core.text import printable, some
from conformance.report.text import WIDTH
from conformance.runner.progress import make_console
from conformance.starter.adding import Addition, Setting, is_asked_for
from conformance.starter.draft import Basis, Draft, Note

_STYLES = {"found": "green", "guessed": "yellow", "TODO": "bold red"}
_LABEL = 9
_WIDEST_SUBJECT = 22


class _Output:
    def __init__(self, *, stderr: bool = False) -> None:
        self._console = make_console(stderr=stderr)

    def say(self, label: str = "", text: str = "") -> None:
        line = Text.assemble((label.ljust(_LABEL), _STYLES.get(label, "bold")), printable(text))
        self._console.print(line if label else "")

    def rows(self, rows: list[tuple[str, str, str]]) -> None:
        """Each has a label, a subject and a text. A long subject pushes its own text along, and no other."""
        width = min(max((len(subject) for _, subject, _ in rows), default=0), _WIDEST_SUBJECT) + 2
        for label, subject, text in rows:
            lines = textwrap.wrap(
                text,
                WIDTH - _LABEL,
                initial_indent=f"{subject}  ".ljust(width),
                subsequent_indent=" " * width,
                break_long_words=False,
                break_on_hyphens=False,
            )
            self.say(label, f"\n{' ' * _LABEL}".join(lines))
        if rows:
            self.say()

    def files(self, paths: Iterable[Path], written: list[Path]) -> None:
        for path in paths:
            self.say("wrote" if path in written else "kept", os.path.relpath(path))
        self.say()

    def next(self, draft: Draft, notes: list[Note]) -> None:
        target = os.path.relpath(draft.target)
        command = "provider-conformance doctor" + ("" if target == "conformance.toml" else f" -c {shlex.quote(target)}")
        unfinished = any(each.basis is Basis.MISSING for each in notes)
        self.say("next", f"see to each TODO above, then: {command}" if unfinished else command)


def _rows(notes: list[Note]) -> list[tuple[str, str, str]]:
    return [(each.basis, each.subject, each.text) for each in sorted(notes, key=lambda it: list(Basis).index(it.basis))]


def tell_of_a_preview(draft: Draft) -> None:
    """The target file is on stdout, so this goes to stderr."""
    output = _Output(stderr=True)
    output.rows(_rows(draft.notes))
    for path, text in draft.companions.items():
        shown = "" if path.suffix == ".go" else f"\n{textwrap.indent(text, '  | ')}"
        output.say("needs", os.path.relpath(path) + shown)
    output.say("next", "nothing was written. To write it, leave out --print")


def tell_of_a_new_target(draft: Draft, written: list[Path]) -> None:
    output = _Output()
    output.rows(_rows(draft.notes))
    output.files([draft.target, *draft.companions], written)
    output.next(draft, draft.notes)


def tell_of_an_addition(draft: Draft, addition: Addition, companions: Iterable[Path], written: list[Path]) -> None:
    """Tells only of what is new, since the rest is the author's by now."""
    subjects = {name for each in addition.added for name in (each.key, each.name)}
    notes = [each for each in draft.notes if addition.is_a_new_suite or each.subject in subjects]
    skipped = [*addition.left_out, *((each, "yours has another value") for each in addition.differing)]
    notes += [_by_hand(each, why) for each, why in skipped if is_asked_for(each, draft)]
    if draft.wishes.cloud_control and addition.overriding:
        names = some(addition.overriding, 8)
        notes.append(
            Note(Basis.MISSING, "env", f"delete {names} from the target, so that the dialect's values are used")
        )
    output = _Output()
    rows = [("added", "keys", some((each.name for each in addition.added), 20))] if addition.added else []
    rows += [("left", each.name, f"not added, since {why}") for each, why in addition.left_out]
    if yours := [each.name for each in addition.differing if not is_asked_for(each, draft)]:
        rows.append(("yours", "keys", f"{some(yours, 8)}: init would write something else, which --print shows"))
    output.rows([*rows, *_rows(notes)])
    output.files([draft.target, *companions], written)
    output.next(draft, notes)


def _by_hand(setting: Setting, why: str) -> Note:
    return Note(
        Basis.MISSING, setting.name, f"{why}, so set this yourself under [{setting.table}]: {setting.lines[-1]}"
    )
