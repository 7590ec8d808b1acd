"""Disk and memory follow the jobs that are alive, not those that have passed through."""

import subprocess

import pytest

from harness import SANITIZED, eventually, fields

pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory would be measured")

BATCH = 500


def pass_through(client, batch, body):
    client.pipeline([("ADDJOB", "q", body, 0, "MAXRUN", "12h", "KEY", f"{batch}-{number}")
                     for number in range(BATCH)])
    jobs = client.call("GETJOB", "COUNT", BATCH, "FROM", "q")
    assert client.call("ACKJOB", *(job[1] for job in jobs)) == BATCH


def disk_megabytes(server):
    du = subprocess.run(["du", "-sm", "--exclude=reserve", server.data],
                        capture_output=True, text=True)
    return int(du.stdout.split()[0])


def test_a_few_old_jobs_do_not_pin_the_log(server, client):
    client.call("QCONFIG", "q", "retention", 0)
    body = "x" * 16_000
    for batch in range(40):  # 320 MB
        pass_through(client, batch, body)
        client.call("ADDJOB", "q", body, 0, "DELAY", "365d")
        client.pipeline([("ADDJOB", "q", body, 0)] * 2)
        dead, _ = client.call("GETJOB", "WITHLEASE", "LEASE", "1h", "COUNT", 2, "FROM", "q")
        client.call("FAIL", fields(dead[3:])["lease"], "FATAL")
    eventually(lambda: disk_megabytes(server) < 160, "the disk to be given back")
    server.kill()
    server.start()
    counts = fields(server.call("QSTAT", "q"))
    assert [counts["scheduled"], counts["dead"], counts["running"]] == [40, 40, 40]


def test_scheduled_jobs_stay_on_disk(server, client):
    worker = server.spawn("work", "q", "--", "true")
    eventually(lambda: fields(client.call("QSTAT", "q") or []).get("blocked"), "the worker's fetch")
    before = [process.resident_megabytes() for process in (server.process, worker)]
    for _ in range(100):  # 200 MB
        client.pipeline([("ADDJOB", "q", "x" * 4000, 0, "DELAY", "1d")] * BATCH)
    assert fields(client.call("QSTAT", "q"))["scheduled"] == 100 * BATCH
    assert worker.resident_megabytes() - before[1] < 1
    assert server.process.resident_megabytes() - before[0] < 130


def test_run_limits_and_keys_leave_nothing_behind(server, client):
    client.call("QCONFIG", "q", "retention", 0)
    samples = []
    for batch in range(300):
        pass_through(client, batch, "x" * 500)
        samples.append(server.process.resident_megabytes())
    assert min(samples[200:]) - max(samples[:100]) < 10
