"""A queue on several shards, through a real server."""

import collections

from harness import eventually, fields


def shard_of(job):
    return job[22:24]


def add_jobs(client, count):
    return client.pipeline([["ADDJOB", "q", number, 0] for number in range(count)])


def test_a_wide_queue_spreads_its_jobs_and_gives_each_once(server, client):
    assert client.call("QCONFIG", "q", "shards", 4) == "OK"
    jobs = add_jobs(client, 400)
    assert list(collections.Counter(map(shard_of, jobs)).values()) == [100] * 4
    server.kill()
    server.start()

    client = server.client()
    assert client.call("QLEN", "q") == 400
    assert client.call("QSCAN", "BUSYLOOP")[1] == [b"q"]
    assert b"registered_queues:1\r\n" in client.call("INFO", "queues")
    assert sorted(client.call("JSCAN", "BUSYLOOP", "QUEUE", "q")[1]) == sorted(jobs)
    assert len(client.call("QPEEK", "q", 150)) == 150
    fetched = []
    while batch := client.call("GETJOB", "NOHANG", "COUNT", 30, "FROM", "q"):
        fetched += [job.decode() for _, job, _ in batch]
    assert sorted(fetched, key=shard_of) == sorted(jobs, key=shard_of)  # Each part in order.
    assert fields(client.call("QSTAT", "q"))["running"] == 400


def test_any_part_wakes_a_waiting_worker(server, client):
    client.call("QCONFIG", "q", "shards", 4)
    worker = server.client()
    for _ in range(4):
        worker.send("GETJOB", "FROM", "q")
        eventually(lambda: fields(client.call("QSTAT", "q"))["blocked"] == 1, "the worker to wait")
        job = client.call("ADDJOB", "q", "x", 0, "DELAY", "20ms")
        assert worker.read()[0][1].decode() == job


def test_a_pipeline_takes_effect_in_order_on_every_part(client):
    add = ["ADDJOB", "q", "x", 0]
    replies = client.pipeline(
        [["QCONFIG", "q", "shards", 4], *[add] * 4, ["PAUSE", "q", "all"], *[add] * 4,
         ["GETJOB", "NOHANG", "FROM", "q"], ["QLEN", "q"]])
    assert len({shard_of(job) for job in replies[1:5]}) == 4
    assert [error.code for error in replies[6:10]] == ["PAUSED"] * 4
    assert replies[10:] == [None, 4]


def test_each_refusal_names_its_rule(client):
    assert "at most 4" in str(client.refused("QCONFIG", "q", "shards", 5))
    client.call("QCONFIG", "q", "shards", 2)
    assert "only grow" in str(client.refused("QCONFIG", "q", "shards", 1))
    assert "max-length" in str(client.refused("QCONFIG", "q", "max-length", 9))
    assert "several shards" in str(client.refused("ADDJOB", "q", "x", 0, "MAXLEN", 9))
    add_jobs(client, 2)
    assert "it has 2" in str(client.refused("QCONFIG", "q", "shards", 3))
    assert fields(client.call("QCONFIG", "q"))["shards"] == b"2"
