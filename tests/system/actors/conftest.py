import pytest

from harness import eventually, program
from harness.hosts import THIS_HOST


@pytest.fixture
def new_worker(processes):
    """`new_worker(*nodes, host=...)` starts a worker node, and waits until it hosts wallets."""
    def start(*nodes, host=THIS_HOST):
        members = ",".join(node.cluster_address for node in nodes)
        worker = processes.spawn(*host.enter, program("wallet-worker"), members)
        eventually(lambda: worker.stdout or not worker.running, "the worker to start")
        assert worker.stdout, worker.stderr
        return worker

    return start
