import sys

import pytest

from harness import ROOT, program

PACKAGE = ROOT / "clients/python"
sys.path.insert(0, str(PACKAGE))

import muster  # noqa: E402
from muster.pytest_plugin import muster_sandbox  # noqa: E402, F401


@pytest.fixture(autouse=True)
def built_program(monkeypatch):
    monkeypatch.setenv("MUSTER_PROGRAM", str(program("muster")))


@pytest.fixture
def app():
    return muster.App()


@pytest.fixture
def python(processes, tmp_path):
    """`python(*arguments)` starts Python in `tmp_path`, where it finds the package."""
    def spawn(*arguments, env=None):
        return processes.spawn(sys.executable, *arguments, cwd=tmp_path, env={
            "PYTHONPATH": PACKAGE, "MYPYPATH": PACKAGE, "MUSTER_PROGRAM": program("muster"),
        } | (env or {}))

    return spawn
