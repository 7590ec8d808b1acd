"""`muster actor`, and actors in exports and backups."""

import json
import os

import pytest

from harness import eventually, fields


def take(client, queue="q"):
    [(_, _, body, *rest)] = client.call("GETJOB", "WITHLEASE", "WITHSTATE", "FROM", queue)
    return fields(rest) | {"body": body}


def actors_of(node, queue="q"):
    """Each one's key, state, and timers with the minutes that are left of them."""
    _, page = node.call("ASCAN", queue, "COUNT", 10_000, "WITHSTATE")
    return [(actor["key"], actor["state"],
             [(name, round(due / 600_000), body) for name, due, body, _ in actor["timers"]])
            for actor in map(fields, page)]


@pytest.fixture
def fleet(server, client):
    """A server with actors of all sorts in the queue q."""
    client.pipeline([("ASET", "q", f"k{n}", "STATE", n) for n in range(1_500)] + [
        ("ASET", "q", b"\xff\n", "STATE", bytes(range(256)), "TIMER", b"\xfe", "1h", b"\x00"),
        ("ASET", "q", "empty", "STATE", ""),
        ("ASET", "q", "timers", "TIMER", "a", "1h", "é", "TIMER", "b", "30d", "")])
    return server


def test_ask_prints_the_reply_or_fails_with_the_error(server, client):
    asking = server.spawn("actor", "ask", "q", "a key", "hello")
    client.call("FINISH", take(client)["lease"], "RESULT", "hi")
    assert (asking.wait(), asking.stdout) == (0, "hi")

    asking = server.spawn("actor", "ask", "q", "a key", "poison")
    client.call("FAIL", take(client)["lease"], "ERROR", "cannot be", "FATAL")
    assert asking.wait() == 1 and "is dead: cannot be" in asking.stderr


def test_an_ask_that_times_out_says_why_and_leaves_its_message(server, client):
    client.call("QCONFIG", "q", "shards", 4)  # Or its part may not be open within the timeout.
    ask = server.spawn("actor", "ask", "q", "ada", "x", "--timeout", "50ms")
    assert ask.wait() == 1 and "stays in the mailbox; it waits for a worker" in ask.stderr
    assert fields(client.call("ASHOW", "q", "ada"))["mailbox"] == 1


def test_an_export_keeps_a_failed_message_first_and_a_delayed_one_outside(
        server, client, new_server, tmp_path):
    for body, *options in (["failed"], ["delayed", "DELAY", "1h"], ["second"]):
        client.call("TELL", "q", "ada", body, *options)
    [[_, _, _, _, token, *_]] = client.call("GETJOB", "WITHLEASE", "FROM", "q")
    client.call("FAIL", token, "DELAY", "1h")
    export = server.spawn("export", "q")
    assert export.wait() == 0
    (tmp_path / "q.jsonl").write_text(export.stdout)
    other = new_server()
    assert other.spawn("import", tmp_path / "q.jsonl").wait() == 0
    run = other.call("GETJOB", "WITHLEASE", "WITHSTATE", "RUN", 9, "FROM", "q")
    assert [job[2] for job in run] == [b"failed", b"second"]


def test_an_export_carries_actors_their_mailboxes_and_their_queue(fleet, new_server, tmp_path):
    fleet.call("QCONFIG", "q", "attempts", 25, "lease", "7s")
    fleet.call("TELL", "q", "k1", "first", "DEDUP", "d")
    fleet.call("TELL", "q", "k2", "other", "DEDUP", "d")
    fleet.call("ASET", "q", "k1", "TIMER", "fired", "0s", "second")
    eventually(lambda: fleet.call("QLEN", "q") == 3)
    lines = fleet.run("export").stdout.splitlines(True)
    (tmp_path / "file").write_text("".join(sorted(lines, key=lambda line: '"kind"' in line)))

    target = new_server()
    assert target.run("import", tmp_path / "file").stdout == "imported 3 jobs and 1503 actors\n"
    assert target.call("QCONFIG", "q") == fleet.call("QCONFIG", "q")
    assert target.call("PAUSE", "q", "state") == "none"
    assert [each for each in actors_of(target) if each[0] != b"k1"] == [
        each for each in actors_of(fleet) if each[0] != b"k1"]

    client, handled = target.client(), []
    for _ in range(3):
        message = take(client)
        handled.append((message["state"], message["body"]))
        client.call("FINISH", message["lease"], "STATE", message["state"] + b"+")
    assert sorted(handled) == [(b"1", b"first"), (b"1+", b"second"), (b"2", b"other")]

    client.call("QCONFIG", "q", "lease", "9s")
    assert target.run("import", tmp_path / "file", "--json").json() == {
        "imported": 0, "skipped": 3, "actors-imported": 0, "actors-skipped": 1503}
    assert client.call("STATE", "q", "k1") == b"1++"
    assert fields(client.call("QCONFIG", "q"))["lease"] == b"9s"


def test_no_message_runs_before_the_last_state_is_in(server, client, tmp_path):
    overdue = {"name": "t", "due": "2020-01-01T00:00:00Z", "body": "go"}
    lines = [{"kind": "actor", "queue": "q", "key": f"k{n}", "state": "s"} for n in range(3_000)]
    lines[0]["timers"] = [overdue]
    (tmp_path / "file").write_text("\n".join(map(json.dumps, lines)))
    client.call("QCONFIG", "q", "actors", "yes")
    importing = server.spawn("import", tmp_path / "file")
    assert take(client)["body"] == b"go"
    assert client.call("STATE", "q", "k2999") == b"s"
    assert importing.wait() == 0


def test_an_import_that_fails_leaves_its_actors_paused(server, client, tmp_path):
    lines = [{"kind": "actor", "queue": "q", "key": "k", "state": "s"},
             {"id": "1", "queue": "shut", "body": "b"}]
    (tmp_path / "file").write_text("\n".join(map(json.dumps, lines)))
    client.call("PAUSE", "shut", "in")
    assert "Queue 'q' stays paused" in server.run("import", tmp_path / "file", expect=1).stderr
    client.call("PAUSE", "shut", "none")
    assert "until `muster resume`" in server.run("import", tmp_path / "file").stderr
    assert client.call("PAUSE", "q", "state") == "out"


@pytest.mark.parametrize("event", ["message", "timer", "timer while paused"])
def test_an_export_says_if_its_actors_did_not_stand_still(server, client, tmp_path, event):
    client.call("ASET", "q", "large", "STATE", "s" * (1 << 20))
    client.call("TELL", "q", "large", "b")
    running = take(client)
    if event == "timer while paused":
        client.call("PAUSE", "q", "all")
    # It cannot get to the jobs until the large state has been read from its pipe.
    reading, writing = os.pipe()
    export = server.spawn("export", stdout=writing)
    os.close(writing)
    with open(reading) as output:
        first = output.readline()
        if event == "message":
            client.call("FINISH", running["lease"], "STATE", "newer")
        else:
            client.call("ASET", "q", "k", "TIMER", "t", "0s", "b")
            client.call("WAITJOB", client.call("ADDJOB", "clock", "b", 0, "TTL", "50ms"), 0)
        if event == "timer":
            eventually(lambda: client.call("QLEN", "q") == 1)
        (tmp_path / "file").write_text(first + output.read())
    if event == "timer while paused":
        assert (export.wait(), export.stderr) == (0, "")
        return
    assert export.wait() == 1 and "queue 'q' were at work" in export.stderr
    assert "--force" in server.run("import", tmp_path / "file", "--to", "r", expect=1).stderr
    assert client.call("QSTAT", "r") is None
    server.run("import", tmp_path / "file", "--to", "r", "--force")
    assert client.call("STATE", "r", "large") is not None


def test_a_cluster_without_actors_exports_as_before_and_refuses_them(new_server, tmp_path):
    old = new_server("--max-level", 2)
    old.call("ADDJOB", "q", "b", 0, "KEY", "k")
    [line] = old.run("export").stdout.splitlines()
    assert "actor" not in line
    (tmp_path / "file").write_text('{"kind":"actor","queue":"r","key":"k","state":"s"}')
    assert "level" in old.run("import", tmp_path / "file", expect=1).stderr
    assert old.call("PAUSE", "r", "state") == "none"


def test_a_backup_keeps_states_and_timers(fleet, new_server, tmp_path):
    fleet.call("PAUSE", "q", "in")
    fleet.call("ASET", "q", "due", "TIMER", "t", "0s", "ring")
    fleet.run("backup", tmp_path / "backup")
    restored = new_server(start=False)
    fleet.run("restore", tmp_path / "backup", "--data", restored.data)
    restored.start()
    assert actors_of(restored) == actors_of(fleet)
    assert restored.call("QCONFIG", "q") == fleet.call("QCONFIG", "q")
    restored.call("PAUSE", "q", "none")
    assert take(restored.client())["body"] == b"ring"
