"""Space comes back when the jobs have gone, with no further work to bring that about."""

import os
import random

from harness import eventually, fields

from harness.sizes import megabytes

BODY = random.Random(0).randbytes(64_000)


def finish_all(client, queue, keep_every=None):
    """Returns how many it has finished. Those that it keeps stay running."""
    finished = 0
    while jobs := client.call("GETJOB", "NOHANG", "LEASE", "1h", "COUNT", 100, "FROM", queue):
        ids = [job[1] for n, job in enumerate(jobs) if not keep_every or n % keep_every]
        finished += client.call("ACKJOB", *ids)
    return finished


def test_an_idle_node_frees_the_space_of_most_jobs_around_a_few_that_live(server, client):
    client.call("QCONFIG", "q", "retention", 0)
    for _ in range(20):
        client.pipeline([("ADDJOB", "q", BODY, 0)] * 100)
    assert finish_all(client, "q", keep_every=20) == 1900
    eventually(lambda: megabytes(server.data / "state") < 16, "the state to shrink")
    # It keeps eight segments to write over, and the newest.
    eventually(lambda: megabytes(server.data / "log") < 85, "the log to shrink")
    server.kill()
    server.start()
    assert fields(server.call("QSTAT", "q"))["running"] == 100


def test_space_that_a_stopped_node_had_not_freed_is_freed_after_its_start(server, client):
    client.call("QCONFIG", "q", "retention", 0)
    client.pipeline([("ADDJOB", "q", os.urandom(1_000_000), 0)] * 20)
    server.restart()
    assert megabytes(server.data / "state") > 19
    assert finish_all(server.client(), "q") == 20
    server.restart()
    eventually(lambda: megabytes(server.data / "state") < 2, "the state to shrink")
