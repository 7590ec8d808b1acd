import contextlib
import itertools

import pytest

from harness import Cluster, Processes, Server
from harness.bench import Bench
from harness.ports import Ports


@pytest.fixture(scope="package")
def shared_cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared-cluster")
    ports, processes, numbers = Ports(), Processes(folder), itertools.count(1)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(ports.release)
        cleanup.callback(processes.close)

        def new_server(*flags, start):
            server = Server(processes, ports, folder / f"data-{next(numbers)}", flags)
            cleanup.callback(server.close)
            return server.start() if start else server

        yield Cluster(new_server).grow(3)


@pytest.fixture
def cluster(shared_cluster):
    """Three nodes that these tests share. One that a test leaves down is started again."""
    yield shared_cluster
    if down := [node for node in shared_cluster if node.process is None]:
        for node in down:
            node.start()
        shared_cluster.settle()


@pytest.fixture
def bench(cluster, processes, tmp_path):
    """A queue that is this test's own."""
    return Bench(processes, cluster[0], tmp_path, queue=tmp_path.name)
