"""Where the data files are: inside this package in a wheel, beside it in a checkout."""

from pathlib import Path


def fixture(name: str) -> Path:
    package = Path(__file__).resolve().parent
    packaged = package / "_fixtures"
    return (packaged if packaged.is_dir() else package.parent / "fixtures") / name
