"""A name in `--join` or `--advertise` may stand for several addresses."""

import socket

from harness import Cluster, eventually
from harness.names import NAME, resolving


def test_a_newcomer_skips_its_own_address_and_tries_each_other(new_server, tmp_path):
    founder = new_server("--shards", 1)
    port = founder.cluster_port
    # Its own, a dead one, one that takes the connection and says nothing, and the member's.
    env = resolving(tmp_path, "127.0.0.2", "127.0.0.3", "127.0.0.4", "127.0.0.1")
    newcomer = new_server("--join", f"{NAME}:{port}", "--bind", "127.0.0.2", start=False, env=env)
    newcomer.cluster_port = port
    with socket.create_server(("127.0.0.4", port)):
        newcomer.launch()
        eventually(lambda: "serving on" in newcomer.log or not newcomer.process.running)
    members = founder.run("cluster", "status", "--json").json()["nodes"]
    assert [member["up"] for member in members] == [True, True]


def test_a_member_is_dialled_at_each_address_of_its_name(new_server, ports, tmp_path):
    first = new_server("--shards", 1, "--advertise", NAME)
    # Nobody can dial the second, so the two meet only if it dials.
    second = new_server("--join", first.cluster_address, "--advertise", f"127.0.0.1:{ports.take()}",
                        env=resolving(tmp_path, "127.0.0.1"))
    cluster = Cluster(new_server, shards=1)
    cluster.nodes = [first, second]
    cluster.settle()

    second.stop()
    second.flags = second.flags[2:]
    second.env = resolving(tmp_path, "127.0.0.4", "127.0.0.1")
    with socket.create_server(("127.0.0.4", first.cluster_port)):
        second.start()
        cluster.settle()


def test_a_node_that_is_told_to_join_itself_says_so(new_server):
    node = new_server(start=False)
    node.flags = ["--join", node.cluster_address]
    node.launch()
    eventually(lambda: "it is this node's own address" in node.log)
