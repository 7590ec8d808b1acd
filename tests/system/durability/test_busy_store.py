"""Jobs come faster than RocksDB can store them. Adds slow down, and nothing else happens."""

import random

from harness import ReplyError, eventually

from .trouble import Trouble

BODY = random.Random(0).randbytes(1_000_000)
# Far more than a node holds in memory for a store that is stuck.
MOST_ADDS = 300


def add_until_held_back(client, queue):
    """Returns how many were sent. The node has given up waiting to answer the last."""
    for sent in range(1, MOST_ADDS):
        [reply] = client.pipeline([("ADDJOB", queue, BODY, 0)])
        if isinstance(reply, ReplyError):
            assert reply.code == "UNKNOWN"
            return sent
    raise AssertionError("the adds were never held back")


def test_adds_wait_for_a_store_that_is_behind(new_server):
    server = new_server(start=False)
    trouble = Trouble(server)
    client = server.start().client()
    with trouble.slow_state():
        sent = add_until_held_back(client, "q")
    eventually(lambda: server.client().pipeline([("QLEN", "q")]) == [sent])


def test_a_deep_pipeline_over_many_queues_is_all_stored(client):
    for _ in range(20):
        added = client.pipeline([("ADDJOB", f"q{n % 20}", BODY[:10_000], 0) for n in range(1000)])
        assert all(str(job).startswith("D-") for job in added)
    assert [client.call("QLEN", f"q{n}") for n in range(20)] == [1000] * 20
