import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.core.outcome import CaseResult, Outcome
from conformance.core.text import Scrubber, count, printable, some
from conformance.core.trace import Event


def test_a_secret_is_hidden_wherever_it_appears():
    assert Scrubber(["hunter22"]).redact("a=hunter22&b=xhunter22x") == "a=[redacted]&b=x[redacted]x"


def test_a_secret_that_holds_another_is_hidden_whole():
    assert Scrubber(["hunter22", "hunter22-and-more"]).redact("hunter22-and-more") == "[redacted]"


@pytest.mark.parametrize("before", [193, 1593], ids=["first-cut", "second-cut"])
def test_a_long_line_keeps_both_ends_and_no_half_of_a_secret(before):
    line = f"start{'.' * (before - 5)}QQQQQQQQQQQQQQ{'.' * (1983 - before)}end"

    first, second = Scrubber(["QQQQQQQQQQQQQQ"]).scrub(f"{line}\nnext").splitlines()

    assert (first[:5], first[-3:], len(first), second) == ("start", "end", 605, "next")
    assert "Q" not in first


def test_one_line_of_a_secret_is_hidden_alone():
    assert Scrubber(["first-line\r\nsecond-line\n"]).redact("got second-line") == "got [redacted]"


@pytest.mark.parametrize(
    ("secret", "logged"),
    [('pa"ss\\word', r"pa\"ss\\word"), ("pass&word<", r"pass\u0026word\u003c"), ("pässword", r"p\u00e4ssword")],
)
def test_a_secret_is_hidden_in_a_json_log(secret, logged):
    line = f'{{"password":"{logged}"}}'
    assert json.loads(line) == {"password": secret}
    assert Scrubber([secret]).redact(line) == '{"password":"[redacted]"}'


def test_a_value_too_short_to_be_a_secret_does_not_shred_the_text():
    assert Scrubber(["", "1", "true", " " * 9]).redact("1 true story") == "1 true story"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Authorization: Bearer abc.DEF-123456", "Authorization: Bearer [redacted]"),
        ('"authorization": "Basic dXNlcjpwYXNz"', '"authorization": "Basic [redacted]"'),
        ("https://user:word@cloud.invalid/x", "https://user:[redacted]@cloud.invalid/x"),
        ("key AKIA" + "X" * 16 + ".", "key [redacted]."),
        ("a -----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY----- b", "a [redacted] b"),
        ("a -----BEGIN PRIVATE KEY-----\ncut short", "a [redacted]"),
    ],
)
def test_what_looks_like_a_credential_is_hidden_unasked(text, expected):
    assert Scrubber().redact(text) == expected


@pytest.mark.parametrize(
    "text", ["aws:///zone-a/i-0123", "http://127.0.0.1:8080/a@b", "a basic requirement", "é\t日\n"]
)
def test_ordinary_text_is_left_alone(text):
    assert Scrubber().redact(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/users/me/repo/main.go:3", "./main.go:3"),
        ("--cache=/users/me/.cache", "--cache=~/.cache"),
        ("It is in /users/me.", "It is in ~."),
        ("/users/meg /users/me.old /mnt/users/me", "/users/meg /users/me.old /mnt/users/me"),
    ],
)
def test_local_folders_get_short_names(text, expected):
    assert Scrubber(folders={"/users/me": "~", "/users/me/repo": "."}).scrub(text) == expected


def test_scrubbing_reaches_nested_values_and_keeps_their_types():
    scrubber = Scrubber()
    scrubber.add(["hunter22", "failed"])
    found = scrubber.scrub(CaseResult("id", Outcome.FAILED, notes=("hunter22",), trace=(Event(1, "api", "hunter22"),)))
    assert found == CaseResult("id", Outcome.FAILED, notes=("[redacted]",), trace=(Event(1, "api", "[redacted]"),))
    assert found.outcome is Outcome.FAILED


def test_text_cannot_steer_the_terminal():
    assert printable("\x1b[2Jok\rno\u202e\r\n") == "\\x1b[2Jok\\rno\\u202e\n"


@given(st.text(st.characters(exclude_categories=())))
def test_printable_text_can_be_saved_and_does_not_change_again(text):
    once = printable(text)
    assert printable(once.encode().decode()) == once


def test_lists_are_cut_short_and_nouns_agree():
    assert [some("abc"), some("abcde")] == ["a, b, c", "a, b, c, and 2 more"]
    assert [count(n, "rule") for n in (0, 1, 2)] == ["0 rules", "1 rule", "2 rules"]
