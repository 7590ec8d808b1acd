"""Nodes are killed, frozen and restarted while clients are busy on all of them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ReplyError, eventually, fields

from .minority import Writes


def test_killed_and_frozen_nodes_lose_nothing(new_cluster):
    # With two shards, one of the three nodes leads none.
    cluster = new_cluster(3, shards=2)
    queue = cluster.queue_on(0)

    def leader():
        return cluster.leader(queue)

    def follower():
        return cluster.others(*(shard.leader for shard in cluster.shards()))[0]

    with cluster.load() as load:
        for fault, choose in [(cluster.down, follower), (cluster.down, leader),
                              (cluster.frozen, leader), (cluster.down, leader)]:
            load.wait_for_progress(200)
            victim = choose()
            with fault(victim):
                load.wait_for_progress(200, through=cluster.others(victim))

        for _ in range(2):
            load.wait_for_progress(200)
            with cluster.down(*cluster):
                pass

        load.wait_for_progress(200)
        cluster.settle()
        assert load.audit() == {}


def test_a_rolling_restart_fails_no_request_on_the_other_nodes(cluster):
    with cluster.load() as load:
        for node in cluster:
            load.wait_for_progress(200)
            load.take_failures()
            node.stop()
            load.wait_for_progress(200, through=cluster.others(node))
            node.start()
            cluster.settle()
            load.wait_for_progress(200)
            assert [failure for failure in load.take_failures() if failure[0] is not node] == []
        assert load.audit() == {}


def test_the_last_node_standing_refuses_every_write_in_time(cluster):
    survivor = cluster.leader("q")
    writes = Writes(survivor, "q")
    with cluster.down(*cluster.others(survivor)):
        writes.assert_refused_in_time(survivor)  # It still thinks that it leads.
        writes.assert_refused_in_time(survivor)  # It knows better.
    cluster.settle()
    writes.assert_unavailable_was_not_applied(survivor)


@pytest.mark.parametrize("fault", ["down", "frozen"])
def test_a_heartbeating_job_stays_with_its_holder_through_a_failover(new_cluster, fault):
    cluster = new_cluster(3, shards=1)
    leader = cluster.leader("q")
    holder, rival = (node.client() for node in cluster.others(leader))
    held = holder.call("ADDJOB", "q", "held", 0)
    [job] = holder.call("GETJOB", "WITHLEASE", "LEASE", "3s", "FROM", "q")
    token = fields(job[3:])["lease"]
    done = threading.Event()

    def heartbeat():
        while not done.wait(0.2):
            [reply] = holder.pipeline([("HEARTBEAT", token)])
            left = reply[0] if isinstance(reply, list) else reply
            assert not isinstance(left, ReplyError) or left.code in ("UNAVAILABLE", "UNKNOWN")

    with ThreadPoolExecutor() as pool, getattr(cluster, fault)(leader):
        beating = pool.submit(heartbeat)
        try:
            # Leased later and left alone, it comes back after the held job would have.
            eventually(lambda: rival.pipeline([("QLEN", "q")]) == [0], "a new leader")
            decoy = rival.call("ADDJOB", "q", "decoy", 0).encode()
            for _ in range(2):
                fetched = rival.call("GETJOB", "LEASE", "3s", "COUNT", 2, "FROM", "q")
                assert fetched == [[b"q", decoy, b"decoy"]]
        finally:
            done.set()
        beating.result()
        assert holder.call("FINISH", token, "RESULT", "done") == "OK"

    shown = fields(rival.call("SHOW", held))
    assert (shown["status"], shown["attempt"], shown["lapses"]) == (b"succeeded", 1, 0)
