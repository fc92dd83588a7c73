"""How a run under pytest ends if it cannot begin."""

from pathlib import Path
from typing import NoReturn

import pytest

from conformance.core.errors import SetupError
from conformance.report import folder
from conformance.report.text import describe_problem, plain


def refuse(error: SetupError, out: Path) -> NoReturn:
    folder.withdraw(out)
    pytest.exit(plain(describe_problem(error.problem)), returncode=2)
