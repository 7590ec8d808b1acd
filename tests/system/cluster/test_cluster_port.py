"""Who gets in at the cluster port, and when."""

import contextlib
import os
import resource
import shutil

from harness import PATIENCE, Cluster, eventually


def test_idle_connections_are_refused_and_peers_still_get_in(new_server):
    cluster = Cluster(new_server, shards=1)
    founder = cluster.add()
    pid = founder.process.pid
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (1024, 1024))
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    def open_files():
        return len(os.listdir(f"/proc/{pid}/fd"))

    usual = open_files()
    with contextlib.ExitStack() as connections:
        crowd = []
        for number in range(1100):
            crowd.append(connections.enter_context(
                founder.host.connect(founder.cluster_port, PATIENCE)))
            if number % 2:
                crowd[-1].sendall(b"MUSTER\x02\x02\x64\0\0\0half a greeting")
            if number % 50 == 0:
                assert open_files() < usual + 64 + 16
        cluster.grow(2)
        founder.call("ADDJOB", "q", "x", 0)
        for connection in crowd:
            with contextlib.suppress(ConnectionResetError):
                assert connection.recv(1) == b""
    assert "more than 64 handshakes" in founder.log


def test_a_wiped_founder_is_stopped_before_it_serves(network, new_server):
    def on_new_host(*flags, **options):
        return new_server(*flags, host=network.add_host(), **options)

    founder, other = cluster = Cluster(on_new_host, shards=1).grow(2)
    founder.kill()
    shutil.rmtree(founder.data)
    with cluster.frozen(other):
        process = founder.launch().process
        eventually(lambda: "founding a new cluster" in process.stderr)
        # As long as the other may take to dial again.
        with contextlib.suppress(TimeoutError):
            eventually(lambda: "serving on" in process.stderr, timeout=0.6)
    ended = founder.wait_for_exit()
    assert ended.returncode == 1 and "To rejoin" in ended.stderr
    assert "serving on" not in ended.stderr
