"""Many large jobs that end at once must not be in memory at once."""

import re
from pathlib import Path

import pytest

from harness import SANITIZED, eventually, fields

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer keeps the memory that is freed")

# Their copies alone are more than a node may take.
JOBS = 320
BODY = b"x" * 1_000_000
MOST_MEGABYTES = 300


def peak_megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def count(server, queue, status):
    stat = server.call("QSTAT", queue)
    return fields(stat)[status] if stat else 0


@pytest.mark.parametrize("dead_letters", ["audit", "sms"], ids=["same shard", "another shard"])
def test_large_jobs_lapse_together_into_a_dead_letter_queue(new_server, dead_letters):
    server = new_server("--shards", 4)
    client = server.client()
    client.call("QCONFIG", "mail", "attempts", 1, "dead-letter-queue", dead_letters)
    jobs = [client.call("ADDJOB", "mail", BODY, 0) for _ in range(JOBS)]
    client.call("QCONFIG", "mail", "lease", "100ms")
    assert client.call("DEQUEUE", *jobs) == JOBS

    eventually(lambda: count(server, "mail", "dead") == JOBS, "the jobs to lapse")
    assert peak_megabytes(server) < MOST_MEGABYTES

    server.kill()
    server.start()
    eventually(lambda: count(server, dead_letters, "ready") == JOBS, "the dead letters", 120)
    assert server.call("QPEEK", dead_letters, -1)[0][2] == BODY
    assert peak_megabytes(server) < MOST_MEGABYTES
