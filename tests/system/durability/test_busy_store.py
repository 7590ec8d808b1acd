"""Jobs come faster than RocksDB can store them. Adds slow down, and nothing else happens."""

import random
import select

from harness import eventually

from .trouble import Trouble

BODY = random.Random(0).randbytes(1_000_000)
# Far more than a node holds in memory for a store that is stuck.
MOST_ADDS = 300


def add_until_held_back(client, queue):
    """Returns how many were sent. The last has had no answer for a second."""
    for sent in range(1, MOST_ADDS):
        client.send("ADDJOB", queue, BODY, 0)
        # The first few dozen fit in memory, so a late answer to one is only a busy machine.
        if sent > 40 and not select.select([client.socket], [], [], 1)[0]:
            return sent
        assert client.read().startswith("D-")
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
