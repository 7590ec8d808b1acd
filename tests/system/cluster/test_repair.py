"""A member's disk goes bad, or stalls."""

from durability.damage import LARGE, cut_short, flip_a_bit, largest
from durability.disk import Disk
from harness import eventually


def wait_until_replaced(cluster, node, old_id):
    eventually(lambda: old_id not in str(cluster.status(cluster.others(node)[0])), "a new member")
    cluster.settle()


def bodies_without(cluster, gone, queue):
    """What the other two hold, so that each of them must have its part."""
    gone.kill()
    return [body for _, _, body in cluster.leader(queue).call("QPEEK", queue, 1000)]


def test_a_damaged_member_waits_for_a_majority_and_rejoins_as_a_new_one(cluster, muster):
    founder, second, third = cluster
    queue, old_id = cluster.queue_on(0), cluster.id_of(founder)
    third.kill()
    # Only the founder and the second have this, and then the founder forgets it.
    cluster.leader(queue).call("ADDJOB", queue, "answered", 0)
    founder.kill()
    second.kill()
    log = max((founder.data / "log").glob("*.log"))
    cut_short(log)
    damaged = log.read_bytes()

    third.start()
    founder.launch()
    eventually(lambda: "has no majority without this node" in founder.log)
    assert log.read_bytes() == damaged
    second.start()
    wait_until_replaced(cluster, founder, old_id)
    assert (founder.data / "damaged-1/log" / log.name).read_bytes() == damaged
    assert log.name in muster("verify", founder.data / "damaged-1", expect=1).stderr
    assert bodies_without(cluster, second, queue) == [b"answered"]


def test_damage_that_a_running_member_meets_is_repaired(cluster):
    queue = cluster.queue_on(0)
    node = cluster.leader(queue)
    old_id = cluster.id_of(node)
    node.call("ADDJOB", queue, LARGE, 0)
    node.stop()
    flip_a_bit(largest(node.data, "state/*.blob"))
    node.start()

    def read_until_it_is_met():
        [reply] = cluster.others(node)[0].client().pipeline([("QPEEK", queue, 1)])
        if isinstance(reply, list) and reply[0][2] != LARGE:
            raise RuntimeError("it served a damaged body")
        return "repairing from the cluster" in node.log

    eventually(read_until_it_is_met)
    wait_until_replaced(cluster, node, old_id)
    assert bodies_without(cluster, cluster.others(node)[0], queue) == [LARGE]


def test_a_leader_whose_disk_stalls_hands_over(new_cluster, tmp_path):
    cluster = new_cluster(2)
    node = cluster.add(start=False)
    disk = Disk(node, tmp_path)
    node.start()
    cluster.settle()
    queue = eventually(lambda: next((cluster.queue_on(number) for number, shard in
                                     enumerate(cluster.shards()) if shard.leader is node), None))
    client = cluster[0].client()
    with disk.stalled():
        client.insist("ADDJOB", queue, "x", 0)
    cluster.settle()
