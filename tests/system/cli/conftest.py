import pytest

from harness.bench import Bench


@pytest.fixture
def bench(processes, server, tmp_path):
    return Bench(processes, server, tmp_path)
