"""A node starts with a wall clock that is far off."""

import time

import pytest

from chaos.clock import WallClock
from harness import Cluster, eventually, fields

YEAR = 365 * 86_400
IN_1970 = 86_400 - int(time.time())


def fill(call, queues):
    """Returns the ids of jobs that nothing may touch for a month."""
    call("TCONFIG", "log", "partitions", 4, "retention", "7d")
    for number in range(40):
        call("TADD", "log", number, "KEY", number)
    return [call("ADDJOB", queue, "x", 0, *options) for queue in queues
            for options in (("DELAY", "30d"), ("TTL", "30d"))]


def records(call):
    return sum(len(call("TREAD", "log", partition, "EARLIEST")) for partition in range(4))


def statuses(call, jobs):
    return [fields(call("SHOW", job))["status"] for job in jobs]


def touch(node, queues):
    """An entry fires its shard's timers."""
    for queue in queues:
        node.insist("ADDJOB", queue, "x", 0)


@pytest.mark.parametrize("error, word", [(YEAR, "ahead"), (IN_1970, "behind")],
                         ids=["a year ahead", "1970"])
@pytest.mark.parametrize("restarted", ["one", "all"])
def test_one_wrong_clock_of_three_changes_nothing(new_server, tmp_path, error, word, restarted):
    cluster = Cluster(new_server).grow(2)
    wrong = cluster.add(start=False)
    clock = WallClock(wrong, tmp_path / "clock")
    wrong.start()
    cluster.settle()
    queues = [cluster.queue_on(shard) for shard in range(4)]
    jobs = fill(cluster[0].call, queues)

    def restart(seconds):
        with cluster.down(*([wrong] if restarted == "one" else cluster)):
            clock.set_off(seconds)
        eventually(lambda: all(shard.leader for shard in cluster.shards()))

    restart(error)
    eventually(lambda: f"{word}" in cluster[0].run("cluster", "status").stdout)
    eventually(lambda: "this node's clock is" in wrong.log)
    eventually(lambda: all(shard.leader in cluster.others(wrong) for shard in cluster.shards()))
    touch(cluster[0], queues)
    restart(0)
    cluster.settle()
    touch(cluster[0], queues)
    assert records(cluster[0].call) == 40
    assert statuses(cluster[0].call, jobs) == [b"scheduled", b"ready"] * 4
    assert word not in cluster[0].run("cluster", "status").stdout


def test_an_outage_counts_although_one_of_two_starts_in_1970(new_server, tmp_path):
    cluster = Cluster(new_server, shards=1).grow(2)
    job = cluster[0].call("ADDJOB", "mail", "x", 0, "DELAY", "30d")
    with cluster.down(*cluster):
        for node, seconds in zip(cluster, (YEAR, IN_1970)):
            WallClock(node, tmp_path / str(seconds)).set_off(seconds)
    touch(cluster[0], ["mail"])
    assert statuses(cluster[0].call, [job]) == [b"ready"]


def test_a_lone_node_with_a_wrong_clock_deletes_nothing(new_server, tmp_path):
    node = new_server(start=False)
    clock = WallClock(node, tmp_path / "clock")
    node.start()
    node.call("QCONFIG", "mail", "retention", "1ms")
    jobs = fill(node.call, ["mail"])

    def restart(seconds):
        node.stop()
        clock.set_off(seconds)
        node.start()
        touch(node, [f"queue-{number}" for number in range(16)] + ["mail"])

    restart(IN_1970)
    eventually(lambda: "is it right?" in node.log)
    restart(0)
    assert statuses(node.call, jobs) == [b"scheduled", b"ready"]

    restart(YEAR)  # It cannot tell this from a year of being switched off.
    eventually(lambda: "last changed 365d ago" in node.log)
    assert records(node.call) == 40
    assert statuses(node.call, jobs) == [b"ready", b"expired"]
    assert node.call("REDRIVE", jobs[1]) == 1


def test_a_backup_that_is_restored_a_year_later_has_its_records(server, new_server, muster,
                                                                tmp_path):
    fill(server.call, [])
    server.run("backup", tmp_path / "backup")
    restored = new_server(start=False)
    muster("restore", tmp_path / "backup", "--data", restored.data)
    WallClock(restored, tmp_path / "clock").set_off(YEAR)
    restored.start()
    touch(restored, [f"queue-{number}" for number in range(16)])
    assert records(restored.call) == 40
