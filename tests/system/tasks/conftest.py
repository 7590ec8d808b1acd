import pytest

from harness import ROOT, program

pytest.register_assert_rewrite("tasks.stage")

from .sites import Clients  # noqa: E402


@pytest.fixture(scope="session")
def clients(tmp_path_factory):
    return Clients(ROOT, program("muster"), tmp_path_factory.mktemp("clients"))
