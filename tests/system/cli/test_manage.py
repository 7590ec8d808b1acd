"""Scheduling from the command line: the options of `add`, filters, bulk changes and queues."""

import re

from harness import fields


def add(server, *flags):
    return server.run("add", "q", "x", *flags).stdout.strip()


def show(server, job):
    return server.run("show", job, "--json").json()


def add_dead(client, error, *options):
    job = client.call("ADDJOB", "q", "x", 0, *options)
    [grant] = client.call("GETJOB", "WITHLEASE", "WORKER", "w1", "FROM", "q")
    client.call("FAIL", fields(grant[3:])["lease"], "ERROR", error, "FATAL")
    return job


def test_add_takes_the_options_of_scheduling(server):
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    job = add(server, "--priority", -5, "--key", "k", "--tenant", "t", "--needs", "ram=8,gpu=1",
              "--unique", "u", "--at", "2999-01-01T01:00:00+01:00", "--traceparent", trace)
    assert show(server, job).items() >= {
        "priority": -5, "key": "k", "tenant": "t", "needs": "gpu=1,ram=8", "traceparent": trace,
        "waiting-for": "its time, 2999-01-01T00:00:00Z"}.items()
    assert add(server, "--unique", "u") == job
    assert add(server, "--dedup", "d", "--dedup-for", "1h") == add(server, "--dedup", "d") != job
    debounced = add(server, "--debounce", "b", "--delay", "1h")
    server.run("add", "q", "newer", "--debounce", "b")
    assert show(server, debounced)["body"] == "newer"


def test_show_has_the_timeline_and_says_why_a_job_is_not_running(server, client):
    dead = add_dead(client, "no paper")
    timeline = server.run("show", dead).stdout.split("\n\n")[1].splitlines()
    assert timeline[1].split()[1:] == ["added"]
    assert timeline[2].split()[1:] == ["1", "started", "on", "w1"]
    assert timeline[-1].split()[1:] == ["1", "dead", "no", "paper"]
    assert show(server, dead)["history"][-1]["event"] == "dead"

    first, second = add(server, "--key", "k"), add(server, "--key", "k")
    assert f"key 'k', which job {first} holds" in server.run("show", second).stdout


def test_jobs_and_retry_take_filters(server, client):
    paper = add_dead(client, "no paper", "TENANT", "ada")
    ink = add_dead(client, "no ink", "TENANT", "ada", "KEY", "k")
    other = add_dead(client, "no paper", "TENANT", "bob")

    def listed(*flags):
        return [job["id"] for job in server.run("jobs", "q", "--json", *flags).json()]

    assert listed("--tenant", "ada") == [paper, ink]
    assert listed("--key", "k") == [ink]
    assert listed("--error", "paper", "--since", "2020-01-01T00:00:00Z") == [paper, other]
    assert listed("--until", "2020-01-01T00:00:00Z") == []
    retried = server.run("retry", "--queue", "q", "--tenant", "ada", "--error", "paper")
    assert retried.stdout == "retried 1 job\n"
    assert listed("--status", "ready") == [paper]


def test_cancel_takes_ids_or_filters(server):
    first, second = add(server), add(server)
    flood = [add(server, "--tenant", "bob") for _ in range(3)]
    assert server.run("cancel", first).stdout == "cancelled 1 job\n"
    assert f"{first} is cancelled" in server.run("cancel", first, expect=1).stderr
    bulk = ["cancel", "--queue", "q", "--tenant", "bob", "--json"]
    assert server.run(*bulk, "--count", 1).json() == {"cancelled": 1}
    assert server.run(*bulk).json() == {"cancelled": 2}
    assert [show(server, job)["status"] for job in (second, flood[2])] == ["ready", "cancelled"]
    assert "TOOLATE" in server.run("signal", first, "go", expect=1).stderr


def test_thousands_of_ids_are_cancelled_and_retried_and_the_exceptions_named(server, client):
    jobs = client.pipeline([["ADDJOB", f"q{n % 5}", "", 0, "ATTEMPTS", 1] for n in range(2500)])
    dead = [row[1].decode() for row in client.call("GETJOB", "COUNT", 500, "FROM", "q0")]
    client.call("NACK", *dead)
    cancelled = server.run("cancel", *jobs, jobs[1], expect=1)
    assert cancelled.stdout == "cancelled 2000 jobs\n"
    assert re.findall(r"(D-\S+) is dead", cancelled.stderr) == dead
    retried = server.run("retry", *jobs[:1500], expect=1)
    assert (retried.stdout, retried.stderr.count("is cancelled")) == ("retried 300 jobs\n", 1200)
    assert client.call("QLEN", "q0") == 300


def test_a_queue_is_paused_and_resumed(server):
    server.run("pause", "q")
    add(server)
    assert server.call("GETJOB", "NOHANG", "FROM", "q") is None
    assert server.run("pause", "q", "--in", "--out", "--json").json()["pause"] == "all"
    assert "PAUSED" in server.run("add", "q", "x", expect=1).stderr
    server.run("resume", "q")
    assert server.call("GETJOB", "NOHANG", "FROM", "q")


def test_configure_changes_all_settings_or_none(server):
    changed = server.run("configure", "q", "concurrency=8", "rate=100/1s", "--json").json()
    assert changed.items() >= {"concurrency": "8", "rate": "100/1s", "attempts": "25"}.items()
    server.run("configure", "q", "concurrency=9", "dead-letter-queue=q", expect=1)
    table = server.run("configure", "q").stdout
    assert ["concurrency", "8"] in [line.split() for line in table.splitlines()]
