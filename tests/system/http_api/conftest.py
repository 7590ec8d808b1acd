import pytest

from harness.openapi import CheckedWeb


@pytest.fixture
def web(server):
    return CheckedWeb(server)
