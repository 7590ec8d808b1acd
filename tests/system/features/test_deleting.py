"""Deleting queues and topics in a cluster, whose other nodes remember them."""

from harness import eventually, fields


def test_a_deletion_outlasts_its_leader_and_leaves_nothing(cluster):
    queue = cluster.queue_on(1)
    leader = cluster.leader(queue)
    client, deleter = leader.client(), leader.client()
    client.pipeline([["ADDJOB", queue, n, 0, "DEDUP", n] for n in range(30_000)])
    kept = client.call("ADDJOB", cluster.queue_on(1, "other"), "kept", 0)
    deleter.send("QDELETE", queue)
    eventually(lambda: client.call("QLEN", queue) < 30_000, "the deletion to begin")
    with cluster.down(leader):
        client = cluster.awake[0].client()
        eventually(lambda: client.insist("QSTAT", queue) is None, "the deletion to end")
        assert client.insist("JSCAN", "BUSYLOOP", "STATUS", "any")[1] == [kept]
        assert client.call("QDELETE", queue) == 0
        job = client.call("ADDJOB", queue, "again", 0, "DEDUP", 29_999)
        assert fields(client.call("SHOW", job))["body"] == b"again"


def test_a_node_that_remembers_a_deleted_queue_or_topic_loses_nothing(cluster):
    operator, producer = (node.client() for node in cluster.nodes[:2])
    producer.call("QCONFIG", "q", "shards", 4)
    producer.call("TCONFIG", "t", "partitions", 4)
    producer.pipeline([["ADDJOB", "q", "old", 0], ["TADD", "t", "old"]] * 8)
    assert (operator.call("QDELETE", "q"), operator.call("TDELETE", "t")) == (1, 1)
    assert (producer.call("QSCAN", "BUSYLOOP")[1], producer.call("TSTAT", "t")) == ([], None)

    producer.pipeline([["ADDJOB", "q", "new", 0]] * 8)
    assert [job[2] for job in operator.call("QPEEK", "q", 100)] == [b"new"] * 8

    operator.call("TCONFIG", "t", "partitions", 6)
    assert producer.call("TREAD", "t", 5, "EARLIEST") == []
    places = [producer.insist("TADD", "t", "new") for _ in range(6)]
    assert sorted(places) == [[partition, 0] for partition in range(6)]
    assert fields(operator.call("TSTAT", "t"))["records"] == 6

    assert operator.call("TDELETE", "t") == 1
    assert producer.refused("TADD", "t", "late").code == "UNAVAILABLE"
    assert producer.call("TADD", "t", "first") == [0, 0]
