"""How the doctor finds the guesses in a target, and what it says of each."""

import pytest

from conformance.core.diagnosis import Tried
from conformance.core.errors import Problem
from conformance.doctor.guesses import guessed_keys, judge

TARGET = """[dra]
# Guessed: port 0.
# Guessed: a long reason, which
# goes on.
command = ["a"]
# Guessed: turned off since.
#config = {}
# Note: no guess.
mounts = {}
[dra.env]
# Guessed: as in the chart.
MODE = "shared"
[cloud]
# Guessed: of two.
tier = "aws"
"""
HELD, WRONG = Tried(held=True, why="it works"), Tried(held=False, why="it is refused")


def test_a_guess_is_a_key_that_is_on_under_such_a_comment():
    assert guessed_keys(TARGET, "dra", uses_cloud=False) == ["dra.command", "dra.env.MODE"]
    assert guessed_keys(TARGET, "ccm", uses_cloud=True) == ["cloud.tier"]


def test_each_guess_held_was_wrong_or_was_not_exercised():
    visits = [{"a.env": HELD, "a.x": HELD, "a.y": HELD, "a.unguessed": WRONG}, {"a.x": WRONG}]

    assert judge(["a.x", "a.y", "a.z", "a.env.B"], visits, []).value.split("\n") == [
        "held: a.y, a.env.B (it works)",
        "wrong: a.x (it is refused)",
        "not exercised: a.z (only a run uses this)",
    ]


@pytest.mark.parametrize(
    ("output", "wrong"),
    [
        ("flag provided but not defined: -pool", "wrong: a.command (the program has no flag -pool)"),
        ("error: MODE must be one of a, b", "wrong: a.env.MODE (the program's error names it)"),
        ("MODE=shared\nerror: no MODEM", None),
    ],
)
def test_a_program_that_dies_is_blamed_on_a_guess_only_if_it_names_it(output, wrong):
    *first, last = judge(["a.command", "a.env.MODE"], [], [Problem("it exited", output)]).value.split("\n")

    assert first == ([wrong] if wrong else [])
    assert last.endswith("(the doctor did not get far enough)")
