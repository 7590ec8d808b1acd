"""An operator's subcommands: deleting, correcting, finding, and looking after workers."""

import pytest

from harness import eventually, fields
from harness.terminal import Pty


def take(client, queue, worker="w1"):
    [grant] = client.call("GETJOB", "WITHLEASE", "WORKER", worker, "FROM", queue)
    return fields(grant[3:])["lease"]


def add(client, queue, *options):
    job = client.call("ADDJOB", queue, "x", 0, *options)
    return job.decode() if isinstance(job, bytes) else job


@pytest.mark.parametrize("kind, fill, contents, look", [
    ("queue", ["add"], "1 job (1 ready)", "QSTAT"),
    ("topic", ["topic", "add"], "1 record, 0 groups", "TSTAT")])
def test_a_deletion_says_what_would_go_and_asks(server, kind, fill, contents, look):
    name = "a\x1bb"
    server.run(*fill, name, "x")
    refusal = server.run(kind, "delete", name, stdin="y\n", expect=2).stderr
    assert f"{kind} 'a\\x1bb' with {contents}" in refusal and "--yes" in refusal
    for answer, code in (b"\n", 1), (b"y\n", 0):
        assert server.call(look, name)
        asking = Pty(server.spawn, kind, "delete", name)
        eventually(lambda: b"[y/N]" in asking.output, "the question")
        asking.type(answer)
        assert asking.finish()[0] == code
    assert server.call(look, name) is None
    assert f"there is no {kind}" in server.run(kind, "delete", name, "--yes", expect=1).stderr


def test_a_dead_job_is_retried_with_a_new_body(server, client, tmp_path):
    job = add(client, "q")
    assert "it is ready" in server.run("retry", job, "--body", "y", expect=1).stderr
    (tmp_path / "body").write_bytes(b"\xff\0")
    for flags, body in ((["--body", ""], b""), (["--body", "-"], b"piped"),
                        (["--body-file", tmp_path / "body"], b"\xff\0")):
        client.call("FAIL", take(client, "q"), "FATAL")
        assert server.run("retry", job, *flags, stdin="piped").stdout == "retried 1 job\n"
        assert fields(client.call("SHOW", job))["body"] == body


def test_jobs_are_found_and_cancelled_across_queues(server, client):
    acme = [add(client, queue, "TENANT", "acme") for queue in "aabc"]
    named = [add(client, queue, "NAME", "n") for queue in "ab"]
    take(client, "c")

    def listed(*flags):
        return sorted(job["id"] for job in server.run("jobs", "--json", *flags).json())

    assert listed("--tenant", "acme") == sorted(acme)
    assert listed("--name", "n") == sorted(named)
    assert server.run("jobs", "--worker", "w1").stdout.split()[6:9] == [acme[3], "c", "running"]
    server.run("cancel", "--all-queues", "--tenant", "", expect=2)
    cancel = ["cancel", "--all-queues", "--json"]
    assert server.run(*cancel, "--tenant", "acme", "--count", 3).json() == {"cancelled": 3}
    assert server.run(*cancel, "--tenant", "acme").json() == {"cancelled": 1}
    assert server.run(*cancel, "--name", "n").json() == {"cancelled": 2}


def test_a_worker_is_listed_with_its_jobs_and_drained(server, client):
    check_in = ["CHECKIN", "w1", "INSTANCE", 1, "KIND", "go\x1b", "HOST", "h", "PID", 7,
                "SLOTS", 4, "RUNNING", 1, "QUEUE", "q"]
    job = add(client, "q")
    add(client, "q")
    take(client, "q")
    take(client, "q", "w2")
    client.call(*check_in)
    row = server.run("workers").stdout.splitlines()[1]
    assert row.split()[:7] == ["w1", "go\\x1b", "h", "7", "q", "4", "1"] and "busy" in row
    client.call(*check_in)
    assert [each["id"] for each in server.run("workers", "w1", "--json").json()["jobs"]] == [job]
    assert "no worker 'w2'" in server.run("drain", "w2", expect=1).stderr

    client.call(*check_in)
    assert "1 running job" in server.run("drain", "w1", "--wait", "--timeout", 0, expect=1).stderr
    assert client.call(*check_in)[0] == 1


def test_a_drain_waits_for_the_worker_and_not_for_its_successor(server, client):
    client.call("CHECKIN", "w1", "INSTANCE", 1)
    drain = server.spawn("drain", "w1", "--wait")
    eventually(lambda: client.call("CHECKIN", "w1", "INSTANCE", 1)[0] == 1, "the order to drain")
    client.call("CHECKIN", "w1", "INSTANCE", 2)
    assert drain.running
    client.call("CHECKIN", "w1", "INSTANCE", 1, "LEAVE")
    assert (drain.wait(), drain.stdout) == (0, "drained w1\n")
    assert len(client.call("WORKERS")) == 1


def test_times_failures_and_workers_are_shown(server, client):
    failing, _ = add(client, "q"), add(client, "q")
    lease = take(client, "q")
    client.call("STEPS", lease, 1, "SET", "charge", "ok", "TOOK", "1500ms")
    client.call("FAIL", lease, "FATAL")
    client.call("FINISH", take(client, "q"))
    assert ["charge", "1.5s", "ok"] in [
        line.split()[-3:] for line in server.run("show", failing).stdout.splitlines()]

    def counted():
        client.call("CHECKIN", "w1", "SLOTS", 4, "QUEUE", "q")
        queue = server.run("queue", "show", "q", "--json").json()
        return queue["slots"] == 4 and queue["successes"] == 1 and queue

    assert eventually(counted, "the census")["run-p95-ms"] is not None
    assert "50.0% of 2 attempts" in server.run("queue", "show", "q").stdout
    heading, row = server.run("top", "--interval", "100ms").stdout.splitlines()[2:4]
    assert heading.split()[-4:] == ["WORKERS", "FAIL%", "P95", "P50"]
    assert row.split()[-3] == "50"
