"""What `init` writes for a built-in cloud: the format of fixtures/starter/clouds/TIER/preset.toml."""

import re
import tomllib
from functools import cache
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from conformance.starter.gosource import Code
from conformance.target.values import COMPILES
from fakecloud.data import fixture

Pattern = Annotated[str, COMPILES]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    when: Annotated[list[Pattern], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)] = []
    """The code must show each of these: within a string, an import path or a struct tag, or as a whole identifier."""

    def suits(self, code: Code) -> bool:
        return all(code.in_strings(each) or code.mentions(each) for each in self.when)


class Settings(_Entry):
    """{home}/NAME in a value has the file NAME of the preset's folder written, and stands for its path.

    That file may name others in the same way. If it is stored as NAME.j2, it is a Jinja template, in which
    fields(STRUCT, PATTERN) lists the matching text fields of the code's struct of that name.
    """

    suite: str = ""
    """Without one, the settings are for each of the preset's suites."""
    why: str
    """This becomes a comment in the target. It has no full stop."""
    flags: list[str] = []
    """These are added to a CCM's command."""
    env: dict[str, str] = {}
    keys: dict[str, Any] = {}
    """These are keys of the suite's table, or of another as in "timeouts.converge". Lists and tables add up."""


class FieldValue(_Entry):
    """What becomes of a field of a NodeClass's spec. A value is used only where it fits the CRD's schema."""

    field: Pattern
    """It matches the whole name, in any letter case."""
    value: Any = None
    replace: tuple[Pattern, str] | None = None
    """This is a pattern and its replacement, for each text in the sample's value. It must match one."""
    drop: bool = False
    add: bool = False
    """Whether it is also for a field that only the CRD has."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum([self.value is not None, self.replace is not None, self.drop]) != 1:
            raise ValueError("give one of value, replace and drop")
        return self

    def names(self, name: str) -> bool:
        return bool(re.fullmatch(self.field, name, re.IGNORECASE))


class Patch(FieldValue):
    why: str
    """It ends the sentence "a change of FIELD makes nodes drift, since"."""


class Preset(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    tier: str
    """This is the folder's name."""
    imports: Pattern
    """Code that imports a path which matches this whole uses the cloud's machines."""
    suites: list[str]
    """The fake has what these suites need."""
    variables: Pattern = ""
    """It matches the variables that the fake sets or makes needless, so that none is taken from a chart."""
    own_fake_env: dict[str, str] = {}
    """With --cloud-control, these lead the SDK to the author's own dialect."""
    settings: list[Settings] = []
    node_class: list[FieldValue] = []
    """Each field gets the first that suits it."""
    not_ready: list[Patch] = []
    """The first that suits any field makes the patch."""
    drift: list[Patch] = []


@cache
def presets() -> list[Preset]:
    files = sorted(fixture("starter/clouds").glob("*/preset.toml"))
    return [Preset(tier=file.parent.name, **tomllib.loads(file.read_text(encoding="utf-8"))) for file in files]


def shown_by(code: Code) -> list[Preset]:
    """Returns those whose SDK the code imports. The one that most of its packages import comes first."""

    def users(preset: Preset) -> int:
        return sum(bool(Code([each]).imports(preset.imports)) for each in code.packages)

    return sorted(filter(users, presets()), key=users, reverse=True)
