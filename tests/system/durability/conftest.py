import pytest

from .disk import Disk


@pytest.fixture
def server_and_disk(new_server, tmp_path):
    """A running Server, and the Disk under it."""
    server = new_server(start=False)
    disk = Disk(server, tmp_path)
    return server.start(), disk
