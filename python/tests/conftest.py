import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def command():
    """The installed `kofn`. The arguments are split at spaces."""

    def run(arguments):
        return subprocess.run(
            [Path(sys.executable).with_name("kofn"), *arguments.split()], check=False, capture_output=True, text=True
        )

    return run


@pytest.fixture
def agrees():
    """Within four standard errors."""
    return lambda found, truth: abs(found.value - truth) <= 4 * (found.high - found.low) / 2 / 1.96
