"""The network between the nodes fails, while each node's clients can still reach it."""

from harness import eventually

from .minority import Writes


def hosts(*nodes):
    return [node.host for node in nodes]


def test_a_leader_that_is_cut_off_refuses_writes_and_nothing_is_lost(network, spread_cluster):
    cluster = spread_cluster
    with cluster.load() as load:
        load.wait_for_progress(200)
        leader = cluster.leader("q")
        majority = cluster.others(leader)
        writes = Writes(leader, "q")
        with network.cut(hosts(leader), hosts(*majority)):
            writes.assert_refused_in_time(leader)  # It still thinks that it leads.
            load.wait_for_progress(200, through=majority)
            writes.assert_refused_in_time(leader)  # It knows better.
            assert leader not in [shard.leader for shard in cluster.shards(leader)]
        load.wait_for_progress(200)
        cluster.settle()
        writes.assert_unavailable_was_not_applied(leader)
        assert load.audit() == {}


def test_links_that_work_one_way_lose_nothing(network, spread_cluster):
    cluster = spread_cluster

    def deposed(leader):
        return eventually(lambda: cluster.leader("q", cluster.others(leader)[0]) is not leader)

    with cluster.load() as load:
        for is_deaf in (True, False):
            load.wait_for_progress(200)
            leader = cluster.leader("q")
            others = cluster.others(leader)
            ends = hosts(*others), hosts(leader)
            with network.one_way(*ends if is_deaf else reversed(ends)):
                deposed(leader)
                load.wait_for_progress(200, through=others)

        # Only one link fails, so the third node is in touch with a majority all along.
        load.wait_for_progress(200)
        leader = cluster.leader("q")
        follower, third = cluster.others(leader)
        with network.one_way(hosts(leader), hosts(follower)):
            eventually(lambda: not all(node["up"] for node in cluster.status(follower)["nodes"]))
            load.wait_for_progress(200, through=[third])

        load.wait_for_progress(200)
        cluster.settle()
        assert load.audit() == {}


def test_a_node_exits_with_bytes_unsent_to_a_peer_that_has_gone(network, spread_cluster):
    leader = spread_cluster.leader("q")
    gone, _ = spread_cluster.others(leader)
    with network.one_way(hosts(leader), hosts(gone)):
        leader.call("ADDJOB", "q", b"x" * (1 << 20), 0)
        gone.kill()
        eventually(lambda: "lost touch" in leader.log)
        leader.stop()
