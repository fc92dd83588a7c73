"""Starting someone's program."""

import sys

import pytest

from conformance.program.program import CLEAN_START, NoStart, Program
from conformance.target.tables import TimeoutsTable


class Marking(Program):
    """It is up once it has made a file, and exits at once if that is there already."""

    def start(self):
        mark = self.log.with_name("up")
        fresh = not mark.exists()
        self._launch_until(self.command, lambda: fresh and mark.exists(), to="come up", did="came up", hint="")


@pytest.mark.parametrize("started_before", [False, True])
def test_only_a_program_that_never_started_is_told_to_check_its_settings(tmp_path, started_before):
    command = [sys.executable, "-c", "import time; open('up', 'x'); time.sleep(60)"]
    settings = {"key": "command", "env": {}, "cwd": tmp_path, "folder": tmp_path}
    program = Marking("it", command, deadlines=TimeoutsTable().deadlines(), **settings)
    if started_before:
        program.start()
    else:
        (tmp_path / "up").touch()

    program.stop()
    with pytest.raises(NoStart) as raised:
        program.start()

    assert (raised.value.problem.hint == CLEAN_START) is not started_before
