"""A node falls further behind than the others keep their logs."""

import random

from harness import SANITIZED, eventually

MEGABYTE = 1 << 20


def body(number):
    """A quarter of a megabyte that does not compress."""
    return random.Random(number).randbytes(MEGABYTE // 4)


def add_megabytes(client, queue, count):
    return [client.call("ADDJOB", queue, body(number), 0) for number in range(4 * count)]


def test_a_node_that_was_away_past_the_logs_tail_catches_up_by_snapshot(new_cluster):
    cluster = new_cluster(3, shards=1)
    away = cluster.leader("big")
    others = cluster.others(away)
    with cluster.load(*others) as load:
        load.wait_for_progress()
        with cluster.down(away):
            load.wait_for_progress()
            ids = add_megabytes(others[0].client(), "big", 150)
            load.take_failures()

        # It is the preferred leader, so from then on every answer comes from its copy.
        eventually(lambda: cluster.leader("big") is away, "it to lead again")
        eventually(lambda: "caught up on shard 0 from a snapshot" in away.log)
        load.wait_for_progress()
        assert load.take_failures() == []
        assert load.audit() == {}

    client = away.client()
    for number, job in enumerate(ids):
        assert client.call("GETJOB", "NOHANG", "FROM", "big") == [
            [b"big", job.encode(), body(number)]
        ]
    assert client.call("QLEN", "big") == 0
    assert cluster.leader("big") is away


def test_a_frozen_peer_does_not_grow_the_leaders_memory(new_cluster):
    cluster = new_cluster(3, shards=1)
    leader, laggard = cluster.leader("big"), cluster.follower("big")
    client = leader.client()

    def pass_through(megabytes):
        """Returns the most memory that the leader used meanwhile."""
        samples = []
        for _ in range(megabytes // 8):
            client.call("DELJOB", *add_megabytes(client, "big", 8))
            samples.append(leader.process.resident_megabytes())
        return max(samples)

    with cluster.frozen(laggard):
        if SANITIZED:
            # The memory would be ASan's to show. This much fills the link, and outruns the log.
            pass_through(96)
        else:
            once_caches_are_full = pass_through(256)
            # A leader that kept what it could not send would grow by all of this.
            assert pass_through(384) - once_caches_are_full < 384 / 2

    # With the third node gone, a write needs the laggard.
    [third] = cluster.others(leader, laggard)
    with cluster.down(third):
        eventually(lambda: client.pipeline([("QCONFIG", "big", "attempts", 3)]) == ["OK"])
