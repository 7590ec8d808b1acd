"""How tasks and scheduling are spelled in RESP. Their rules are in tests/runtime/scenarios."""

import pytest

from harness import fields, lease

TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def bodies(client, *options):
    return [job[2] for job in client.call("GETJOB", "NOHANG", "COUNT", 9, *options) or []]


def test_a_task_uses_every_kind_of_step(client):
    task = client.call("ADDJOB", "q", "task", 0, "TRACEPARENT", TRACE)
    client.call("CLIENT", "SETNAME", "ada")
    token = lease(client)
    assert client.call("STEPGET", token, "a") is None
    assert client.call("STEPSET", token, "a", b"\0one") == b"\0one"
    assert client.call("STEPSET", token, "a", "two") == b"\0one"
    assert client.call("CHECKPOINT", token, "row", 7, "PROGRESS", "7 of 9") == "OK"
    assert client.call("UNDO", token, "a", "undos", "body", "ATTEMPTS", 2) == "OK"
    assert client.refused("SLEEP", token, "a", "1s").code == "CONFLICT"
    assert client.refused("SLEEP", token, "nap", "10ms").code == "SUSPENDED"

    token = lease(client)
    assert client.call("SLEEP", token, "nap", "10ms") == "OK"
    assert client.call("AWAIT", token, "quick", "FOR", "go", "WITHIN", 0) is None
    assert client.call("SIGNAL", task, "go", "yes") == "OK"
    assert client.call("AWAIT", token, "go") == b"yes"
    child = client.call("SPAWN", token, "kid", "sms", "body", "FAILFAST", "PRIORITY", -1)
    shown = fields(client.call("SHOW", child))
    assert [shown["parent"].decode(), shown["traceparent"].decode()] == [task, TRACE]
    assert client.refused("JOIN", token, "all").code == "SUSPENDED"
    assert child.encode() in fields(client.call("SHOW", task))["waiting-for"]
    client.call("FINISH", lease(client, queue="sms"), "RESULT", "r")

    token = lease(client, "WORKER", "bob")
    assert client.call("JOIN", token, "all") == [[b"kid", child.encode(), b"succeeded", b"r"]]
    assert client.call("JOIN", token, "all", "SKIP", 1, "COUNT", 5) == []
    assert client.call("STEPFAIL", token, "last", 1, "ERROR", "boom") == "dead"
    assert client.call("GETJOB", "FROM", "undos")[0][2] == b"body"

    events = [fields(event) for event in client.call("HISTORY", task)]
    assert [e["worker"] for e in events if e["event"] == b"started"] == [b"ada", b"ada", b"bob"]
    assert [events[0]["event"], events[-1]["event"]] == [b"added", b"dead"]
    assert events[-1]["detail"] == b"step 'last': boom"
    assert events[0]["at"] <= events[-1]["at"]


def test_a_parked_task_is_redriven_from_a_step(client):
    task = client.call("ADDJOB", "q", "task", 0)
    token = lease(client)
    client.pipeline([("STEPSET", token, name, name) for name in "ab"])
    assert client.call("FAIL", token, "PARK", "ERROR", "look") == "waiting"
    assert client.call("REDRIVE", task, "FROM", "b") == 1
    [job] = client.call("GETJOB", "WITHLEASE", "WITHDETAILS", "FROM", "q")
    grant = fields(job[3:])
    assert [grant["steps"], grant["round"]] == [1, 1]
    assert client.pipeline([("STEPGET", grant["lease"], name) for name in "ab"]) == [b"a", None]


def test_the_options_of_scheduling(client):
    def add(body, *options):
        return client.call("ADDJOB", "mail.eu", body, 0, *options)

    for claim in ("UNIQUE", "DEDUP", "DEBOUNCE"):
        assert add("first", claim, "n", "KEY", "k") == add("second", claim, "n", "KEY", "k")
    add("later", "AT", "2999-01-01T00:00:00+01:00", "TENANT", "t")
    add("gpu", "NEEDS", "ram=2,gpu=1", "PRIORITY", 2)
    assert bodies(client, "MATCH", "FROM", "mail.*") == [b"first"]
    assert bodies(client, "OFFERS", "gpu=1,ram=4", "FROM", "mail.eu") == [b"gpu"]
    assert len(client.call("JSCAN", "BUSYLOOP", "KEY", "k")[1]) == 3
    assert client.call("CANCEL", "QUEUE", "mail.eu", "TENANT", "t") == 1
    assert client.call("CANCEL", "QUEUE", "mail.eu", "STATUS", "ready", "COUNT", 1) == 1
    assert client.call("QCONFIG", "q", "rate", "100/s", "dead-letter-queue", "dead") == "OK"
    settings = fields(client.call("QCONFIG", "q"))
    assert [settings["rate"], settings["dead-letter-queue"]] == [b"100/1s", b"dead"]


@pytest.mark.parametrize("options, cause", [
    (["PRIORITY", "1.5"], "PRIORITY must be a whole number"),
    (["AT", "tomorrow"], "AT must be a time"),
    (["KEY", ""], "KEY must not be empty"),
    (["TENANT", "t" * 513], "the limit is 512"),
    (["NEEDS", "gpu"], "gpu needs a whole number"),
    (["DEDUPFOR", "1m"], "DEDUPFOR needs DEDUP"),
    (["TRACEPARENT", TRACE.upper()], "W3C"),
])
def test_a_bad_option_is_named(client, options, cause):
    assert cause in str(client.refused("ADDJOB", "q", "body", 0, *options))
    assert client.call("QLEN", "q") == 0
