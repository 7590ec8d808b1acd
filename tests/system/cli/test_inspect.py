"""`muster show`, `queues`, `jobs`, `retry`, `tree` and `restart`."""

import base64
import time

from harness import eventually, fields

HOSTILE = b"\x1b[2J\xc2\x9b\r\xff"


def add(server, queue="q", body="x"):
    return server.call("ADDJOB", queue, body, 0)


def settle(server, verb, *words, queue="q"):
    """Runs the queue's next job to the given end."""
    job = server.call("GETJOB", "WITHLEASE", "FROM", queue)[0]
    server.call(verb, fields(job[3:])["lease"], *words)


def add_dead(server):
    job = add(server)
    settle(server, "FAIL", "ERROR", "no paper\nin tray 2", "FATAL")
    return job


def rows(table):
    return [line.split() for line in table.stdout.splitlines() if line]


def walk(entry):
    yield entry
    for child in entry["children"]:
        yield from walk(child)


def test_show_describes_a_job(server):
    years = {time.gmtime().tm_year, time.gmtime(time.time() + 600).tm_year}
    job = add_dead(server)
    shown = rows(server.run("show", job))
    for row in (["id", job], ["status", "dead"], ["error", "no", "paper"], ["in", "tray", "2"]):
        assert row in shown
    times = [row[1] for row in shown if row[0] in ("created", "finished")]
    assert len(times) == 2 and {int(each[:4]) for each in times} <= years

    as_json = server.run("show", job, "--json").json()
    assert as_json.items() >= {"id": job, "attempt": 1, "body": "x", "encoding": "text"}.items()


def test_show_fails_for_an_unknown_job(server):
    job = add(server)
    server.call("DELJOB", job)
    assert f"there is no job {job}" in server.run("show", job, expect=1).stderr


def test_users_bytes_reach_neither_the_terminal_nor_json_raw(server):
    job = add(server, HOSTILE, HOSTILE)
    settle(server, "FAIL", "ERROR", HOSTILE, "FATAL", queue=HOSTILE)
    for arguments in (["show", job], ["queues"], ["jobs", HOSTILE]):
        table, as_json = server.run(*arguments), server.run(*arguments, "--json")
        assert "\\x1b[2J\\xc2\\x9b\\r\\xff" in table.stdout
        assert as_json.json()
        assert all(byte == 10 or 32 <= byte < 127 for byte in table.stdout_bytes)
        assert as_json.stdout_bytes.isascii()
    shown = server.run("show", job, "--json").json()
    assert (shown["encoding"], base64.b64decode(shown["body"])) == ("base64", HOSTILE)


def test_queues_counts_jobs_by_status_across_pages(server, client):
    assert server.run("queues", "--json").json() == []
    add_dead(server)
    names = [f"many-{number:04}" for number in range(1100)]
    client.pipeline([["ADDJOB", name, "x", 0] for name in names])
    listed = server.run("queues", "--json").json()
    assert [(queue["name"], queue["ready"], queue["dead"]) for queue in listed] == [
        *((name, 1, 0) for name in names), ("q", 0, 1)]
    header, *_, last = rows(server.run("queues"))
    assert dict(zip(header, last)).items() >= {"QUEUE": "q", "READY": "0", "DEAD": "1"}.items()


def test_jobs_filters_and_limits(server):
    dead, done = add_dead(server), add(server)
    settle(server, "FINISH")
    waiting = [add(server) for _ in range(3)]
    add(server, "other")

    def listed(*flags):
        return [job["id"] for job in server.run("jobs", "q", "--json", *flags).json()]

    assert sorted(listed()) == sorted([dead, done, *waiting])
    assert listed("--status", "ready", "--limit", 2) == waiting[:2]
    assert sorted(listed("--status", "dead", "--status", "succeeded")) == sorted([dead, done])
    assert "--limit" in server.run("jobs", "q", "--limit", 4).stderr
    assert server.run("jobs", "q", "--limit", 5).stderr == ""
    assert rows(server.run("jobs", "q", "--status", "dead"))[1][:2] == [dead, "dead"]
    assert "waiting for a worker" in server.run("jobs", "q", "--status", "ready").stdout


def test_retry_makes_dead_jobs_ready(server):
    dead = [add_dead(server) for _ in range(5)]
    assert server.run("retry", dead[0], dead[1], dead[0]).stdout == "retried 2 jobs\n"
    partly = server.run("retry", dead[0], dead[2], expect=1)
    assert f"{dead[0]} is ready" in partly.stderr and partly.stdout == "retried 1 job\n"
    assert server.run("retry", "--queue", "q", "--count", 1, "--json").json() == {"retried": 1}
    assert server.call("QLEN", "q") == 4
    assert server.run("retry", "--queue", "q").stdout == "retried 1 job\n"


def test_restart_shows_in_the_tree(server):
    def router():
        [node] = server.run("tree", "--json").json()
        return next(entry for entry in walk(node) if entry["path"] == "router")

    assert router()["restarts"] == 0
    server.run("restart", "router")
    eventually(lambda: router().items() >= {"restarts": 1, "state": "running"}.items())
    assert ["router", "worker", "running", "1"] in [row[1:5] for row in rows(server.run("tree"))]
    assert "no/such" in server.run("restart", "no/such", expect=1).stderr


def test_the_gateway_can_be_restarted_through_itself(server):
    assert server.run("restart", "gateways/resp", "--json").json() == {"killed": "gateways/resp"}


def test_a_client_goes_on_to_the_next_server(server, ports):
    job = server.run("add", "q", "x", "--server", f"127.0.0.1:{ports.take()},{server.address}")
    assert server.call("SHOW", job.stdout.strip())
