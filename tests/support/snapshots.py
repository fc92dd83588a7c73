"""Holds the terminal's output to plain text files, in __snapshots__ beside each test."""

import re

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

_UNSTEADY = {
    r"(?m)^ +\d+\.\d\ds  ": "  0.00s  ",
    r"(?m)^(exit \d after) \d+s": r"\1 0s",
    r"(?m)^waiting  .*\n": "",
    r"(?m)^(starting .*), in \d+ workers$": r"\1",
    r"(?m)^.*\(the line above, .*\n": "",
    r"(?m)^(  \| Traceback .*\n)(  \|   .*\n)+": r"\1",
    r"\b\d{4}-\d\d-\d\d\b": "DATE",
    r"\d+( calls passed through)": r"N\1",
    r"(Kubernetes 1\.\d+)\.\d+": r"\1.x",
    r"\bclaim-\d+": "claim-N",
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b": "UID",
}
"""Each pattern finds what differs from one run or machine to the next, and has what stands in its place."""


class Terminal(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT

    def serialize(self, data, **_):
        for pattern, replacement in _UNSTEADY.items():
            data = re.sub(pattern, replacement, data)
        return data


@pytest.fixture
def screen(snapshot):
    """Equals the output that was last recorded for this test."""
    return snapshot.use_extension(Terminal)
