"""What Muster adds to Disque's protocol."""

import json
import time

from harness import encode, eventually, fields, lease, tree_entries


def add(client, *options, queue="q"):
    return client.call("ADDJOB", queue, "body", 0, *options)


def show(client, job, *names):
    shown = fields(client.call("SHOW", job))
    return [shown[name] for name in names]


def test_withlease_appends_the_token_the_attempt_and_the_lease(client):
    job = add(client, "RETRY", "2m").encode()
    add(client, "RETRY", "2m")
    [first] = client.call("GETJOB", "WITHLEASE", "FROM", "q")
    assert first == [b"q", job, b"body", b"lease", first[4], b"attempt", 1, b"lease-ms", 120_000]
    assert first[4].startswith(job + b":")
    [second] = client.call("GETJOB", "WITHLEASE", "LEASE", "90s", "WITHCOUNTERS", "FROM", "q")
    assert second[3::2] == [b"nacks", b"additional-deliveries", b"lease", b"attempt", b"lease-ms"]
    assert second[-1] == 90_000


def test_whatever_a_former_holder_sends_is_stale(server):
    slow, quick = server.client(), server.client()
    job = add(slow)
    old = lease(slow, "LEASE", "50ms")
    new = lease(quick, "LEASE", "1h")  # Blocks until the first lease has lapsed.
    assert int(new.split(b":")[1]) > int(old.split(b":")[1])

    for name in ("FINISH", "FAIL", "RELEASE", "WORKING", "ACKJOB", "NACK"):
        assert slow.refused(name, old).code == "STALE", name
    for name in ("WORKING", "ACKJOB", "NACK"):
        assert slow.refused(name, job).code == "STALE", name
    assert slow.call("HEARTBEAT", old)[0].code == "STALE"

    assert quick.call("FINISH", new, "RESULT", "mine") == "OK"
    assert slow.refused("FINISH", old, "RESULT", "late").code == "STALE"
    assert show(slow, job, "result", "attempt", "lapses") == [b"mine", 2, 1]


def test_heartbeat_answers_each_token_on_its_own(client):
    idle = add(client, queue="other")
    add(client)
    token = lease(client, "LEASE", "1m")
    bad, left, bare = client.call("HEARTBEAT", "nonsense", token, idle)
    assert (bad.code, left, bare.code) == ("BADID", 60_000, "ERR")
    assert show(client, idle, "status") == [b"ready"]


def test_working_changes_the_lease_and_reports_progress(client):
    job = add(client, "MAXRUN", "1h")
    token = lease(client)
    assert client.call("WORKING", token, "LEASE", "90500ms", "PROGRESS", "half") == 91
    assert show(client, job, "progress", "state") == [b"half", b"active"]
    assert 3000 < client.call("WORKING", token, "LEASE", "7d") <= 3600


def test_finish_adds_its_follow_ups_once(client):
    job = add(client)
    finish = ["FINISH", lease(client), "RESULT", b"\0\xff",
              "THEN", "next", "THEN",
              "THEN", "later", "b", "DELAY", "1h", "ATTEMPTS", 3, "TTL", "1d"]
    assert client.pipeline([finish, finish]) == ["OK", "OK"]
    assert client.call("WAITJOB", job, 1) == [b"succeeded", b"\0\xff"]
    eventually(lambda: len(client.call("JSCAN", "BUSYLOOP")[1]) >= 2, "the follow-ups")
    assert [body for _, _, body in client.call("QPEEK", "next", 9)] == [b"THEN"]
    [later] = client.call("JSCAN", "BUSYLOOP", "QUEUE", "later")[1]
    assert show(client, later, "status", "delay", "attempts") == [b"scheduled", 3600, 3]


def test_a_mistake_in_finish_changes_nothing(client):
    job = add(client)
    token = lease(client)
    for mistake in (["THEN", "q"], ["DELAY", 1], ["THEN", "q", "b", "MAXLEN", 1], ["RESULT"]):
        assert client.refused("FINISH", token, *mistake).code == "ERR"
    assert "token" in str(client.refused("FINISH", job))
    assert show(client, job, "status") == [b"running"]


def test_a_failing_job_backs_off_dies_and_is_redriven(client):
    job = add(client, "ATTEMPTS", 3, "BACKOFF", "1h", "2h")
    assert client.call("FAIL", lease(client), "ERROR", "first") == "scheduled"
    assert show(client, job, "next-requeue-within")[0] > 600_000
    client.call("ENQUEUE", job)
    client.call("FAIL", lease(client), "CRASHED", "DELAY", "1ms")
    assert client.call("FAIL", lease(client), "ERROR", "last") == "dead"
    assert client.call("WAITJOB", job, 0) == [b"dead", b"last"]
    assert show(client, job, "failures", "crashes", "state") == [2, 1, b"acked"]
    assert abs(show(client, job, "finished-at")[0] / 1000 - time.time()) < 600

    assert client.call("REDRIVE", job, job) == 1
    assert show(client, job, "status", "attempt", "finished-at") == [b"ready", 0, None]


def test_a_queues_dead_jobs_are_redriven_by_count(client):
    for _ in range(3):
        add(client)
        assert client.call("FAIL", lease(client), "FATAL") == "dead"
    assert client.call("REDRIVE", "QUEUE", "q", "COUNT", 1) == 1
    assert client.call("REDRIVE", "QUEUE", "q") == 2


def test_release_uses_no_attempt(client):
    job = add(client, "ATTEMPTS", 1)
    assert client.call("RELEASE", lease(client)) == "OK"
    assert client.call("RELEASE", lease(client), "DELAY", "1h") == "OK"
    assert show(client, job, "status", "attempt", "releases") == [b"scheduled", 0, 2]

    once = add(client, "RETRY", 0)
    client.call("RELEASE", lease(client), "UNDELIVERED")
    assert show(client, once, "status") == [b"ready"]
    client.call("RELEASE", lease(client))
    assert show(client, once, "status") == [b"dead"]


def test_waitjob_waits_for_the_end(server, client):
    job = add(client)
    assert client.call("WAITJOB", job, 20) is None
    waiter = server.client()
    waiter.send("WAITJOB", job, 0)
    client.call("FINISH", lease(client), "RESULT", "done")
    assert waiter.read() == [b"succeeded", b"done"]
    client.call("DELJOB", job)
    assert client.refused("WAITJOB", job, 0).code == "NOJOB"


def test_qconfig_reads_and_changes_settings(client):
    defaults = fields(client.call("QCONFIG", "q"))
    assert (defaults["lease"], defaults["attempts"]) == (b"5m", b"25")
    assert client.call("QCONFIG", "q", "LEASE", 45, "max-length", 1) == "OK"
    for mistake in (["attempts", 2, "colour", "red"], ["attempts", 2, "lease"], ["lease", "soon"]):
        assert client.refused("QCONFIG", "q", *mistake).code == "ERR"
    assert fields(client.call("QCONFIG", "q")) == defaults | {"lease": b"45s", "max-length": b"1"}
    assert show(client, add(client), "retry") == [45]
    assert client.refused("ADDJOB", "q", "x", 0).code == "MAXLEN"


def test_show_and_qstat_put_their_extras_last(client):
    shown = fields(client.call("SHOW", add(client)))
    assert list(shown)[14:] == (
        "body status attempt result error progress waiting-for attempts failures crashes lapses "
        "releases finished-at priority key tenant needs unique dedup debounce traceparent worker "
        "parent steps children children-finished parked options name streams").split()
    assert shown["ttl"] == -1
    *counts, (last, _) = list(fields(client.call("QSTAT", "q")).items())[10:]
    assert last == "oldest-ready-ms"
    assert counts == [
        ("scheduled", 0), ("ready", 1), ("running", 0), ("waiting", 0),
        ("succeeded", 0), ("dead", 0), ("cancelled", 0), ("expired", 0)]


def test_scans_filter_by_status_and_describe_what_they_find(client):
    def scan(*options):
        return client.call("JSCAN", "BUSYLOOP", *options)[1]

    done = add(client)
    client.call("FINISH", lease(client), "RESULT", "r")
    ready, scheduled = add(client), add(client, "DELAY", "1h")
    assert set(scan()) == {ready, scheduled}
    assert set(scan("STATUS", "any")) == {done, ready, scheduled}
    assert set(scan("STATUS", "succeeded", "STATUS", "ready")) == {done, ready}
    for form, payloads in [("all", (b"body", b"r")), ("brief", (b"", b""))]:
        [job] = map(fields, scan("STATE", "acked", "REPLY", form))
        assert (job["id"].decode(), job["body"], job["result"]) == (done, *payloads)
    assert "succeeded" in str(client.refused("JSCAN", "STATUS", "fine"))
    [queue] = map(fields, client.call("QSCAN", "BUSYLOOP", "REPLY", "all")[1])
    assert (queue["name"], queue["succeeded"]) == (b"q", 1)


def test_tree_is_json(client):
    [node] = json.loads(client.call("TREE"))
    assert node.pop("node").encode() == client.call("HELLO")[1]
    assert node.pop("worker") is False
    for entry in tree_entries([node]):
        assert set(entry) == {"path", "kind", "state", "restarts", "last_exit", "children"}
    assert "'no/such\\n'" in str(client.refused("RESTART", "no/such\n"))


def test_a_restart_of_the_gateway_is_answered_and_refuses_no_connection(server):
    def restarts(path):
        try:
            [node] = json.loads(server.call("TREE"))
        except ConnectionRefusedError:
            raise
        except ConnectionError:  # The old gateway took this connection just before it ended.
            return None
        return next(entry["restarts"] for entry in tree_entries([node]) if entry["path"] == path)

    for path in ("gateways/resp", "gateways"):
        client, waiter = server.client(), server.client()
        waiter.send_raw(encode("PING") + encode("GETJOB", "FROM", "q"))
        assert waiter.read() == "PONG"
        assert client.call("RESTART", path) == "OK"
        assert client.is_closed()
        eventually(lambda: restarts(path) == 1)
        eventually(lambda: b"blocked_clients:0\r\n" in server.call("INFO"))
