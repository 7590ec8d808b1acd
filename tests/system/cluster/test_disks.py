"""The members' disks are slow, cannot be read, or hold a shard that has moved."""

import contextlib
import os

import pytest

from durability.damage import LARGE, largest
from durability.disk import waive_the_mark
from durability.test_busy_store import add_until_held_back
from durability.trouble import Trouble
from harness import Cluster, eventually
from harness.sizes import megabytes

from .test_repair import bodies_without, wait_until_replaced


@pytest.fixture
def cluster_and_troubles(new_server):
    troubles = {}

    def troubled(*flags, start):
        node = new_server(*flags, start=False)
        troubles[node] = Trouble(node)
        return node.start() if start else node

    return Cluster(troubled).grow(3), troubles


def elections(cluster):
    return sum(node.log.count("this node leads shard 0") for node in cluster)


def test_a_leader_whose_store_is_behind_keeps_its_shard(cluster_and_troubles):
    cluster, troubles = cluster_and_troubles
    queue, other = cluster.queue_on(0), cluster.queue_on(1)
    leader, before = cluster.leader(queue), elections(cluster)
    client = leader.client()
    with contextlib.ExitStack() as stalls:
        for trouble in troubles.values():
            stalls.enter_context(trouble.slow_state())
        sent = add_until_held_back(client, queue)  # That takes several election timeouts.
        assert leader.call("ADDJOB", other, "a shard with little to write goes on", 0)
        assert elections(cluster) == before
    eventually(lambda: client.pipeline([("QLEN", queue)]) == [sent])


@pytest.mark.parametrize("pattern", ["log/*.log", "state/*.blob"])
def test_a_file_that_cannot_be_read_is_repaired(cluster_and_troubles, pattern):
    cluster, troubles = cluster_and_troubles
    queue = cluster.queue_on(0)
    node = cluster.leader(queue)
    old_id = cluster.id_of(node)
    node.call("ADDJOB", queue, LARGE, 0)
    node.stop()
    troubles[node].make_unreadable(largest(node.data, pattern))
    node.launch()

    def read_until_it_is_met():
        cluster.others(node)[0].client().pipeline([("QPEEK", queue, 1)])
        return "repairing from the cluster" in node.log or not node.process.running

    eventually(read_until_it_is_met)
    assert node.process.running and "Input/output error" in node.log
    wait_until_replaced(cluster, node, old_id)
    assert bodies_without(cluster, cluster.others(node)[0], queue) == [LARGE]


def test_a_member_whose_log_may_lack_its_end_rejoins_as_a_new_one(cluster):
    node = cluster[1]
    old_id = cluster.id_of(node)
    node.kill()
    waive_the_mark(node)
    node.start()
    assert "cannot go on as a member" in node.log
    wait_until_replaced(cluster, node, old_id)


def test_the_copy_of_a_shard_that_has_moved_away_is_dropped_and_can_come_back(cluster):
    body = os.urandom(1_000_000)
    # One shard has them all, since a file that is mostly another's may rightly be kept.
    queue = cluster.queue_on(0)
    cluster[0].client().pipeline([("ADDJOB", queue, body, 0)] * 8)
    eventually(lambda: all(megabytes(node.data / "state") > 7 for node in cluster))
    cluster.grow(4)
    [giver] = eventually(lambda: [node for node in cluster if "shard 0 has moved away" in node.log])
    eventually(lambda: megabytes(giver.data / "state") < 2)
    giver.kill()
    giver.start()

    newcomer = cluster[3]
    cluster.remove(newcomer)
    newcomer.wait_for_exit()
    cluster.settle()
    eventually(lambda: megabytes(giver.data / "state") > 7)
    assert [job[2] for job in giver.call("QPEEK", queue, 100)] == [body] * 8
