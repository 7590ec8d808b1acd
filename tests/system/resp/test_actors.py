"""Durable actors, as a client and a worker see them over RESP."""

import json

import pytest

from harness import eventually, fields

ODD_KEY = b"a/b .\x00\xff"


def take(client, *options, queue="q"):
    """The next message: its id, its body and its other fields."""
    [(_, job, body, *rest)] = client.call("GETJOB", "WITHLEASE", "WITHSTATE", *options,
                                          "FROM", queue)
    return fields(rest) | {"id": job, "body": body}


def test_an_ask_gets_the_reply_and_holds_up_its_pipeline(server, client):
    caller = server.client()
    caller.send("ASK", "q", ODD_KEY, "hello")
    caller.send("STATE", "q", ODD_KEY)
    message = take(client)
    assert (message["body"], message["state"]) == (b"hello", None)
    client.call("FINISH", message["lease"], "RESULT", b"\xfe", "STATE", b"\x00\xff")
    assert caller.read() == [message["id"], b"succeeded", b"\xfe"]
    assert caller.read() == b"\x00\xff"

    caller.send("ASK", "q", ODD_KEY, "poison")
    client.call("FAIL", take(client)["lease"], "ERROR", "no", "FATAL")
    assert caller.read()[1:] == [b"dead", b"no"]


def test_an_ask_that_a_stopping_node_cuts_short_is_not_refused(server, client):
    caller = server.connect()
    caller.send("ASK", "q", "k", "hello")
    message = eventually(lambda: client.call("QPEEK", "q", 1))[0][1]
    server.stop()
    assert caller.read() == [message, None]
    caller.close()


def test_a_pipeline_sees_its_own_changes_to_a_new_queue(client):
    keys = [f"k{n}" for n in range(50)]
    replies = client.pipeline([command for key in keys for command in (
        ("ASET", "q", key, "STATE", key), ("STATE", "q", key), ("ADELETE", "q", key),
        ("STATE", "q", key))])
    assert replies == [reply for key in keys for reply in (0, key.encode(), 1, None)]


def test_a_run_is_finished_in_one_pipeline_and_counts_as_leased(client):
    client.pipeline([("TELL", "q", "k", n) for n in range(20)])
    grants = client.call("GETJOB", "WITHLEASE", "WITHSTATE", "RUN", 100, "FROM", "q")
    run = [fields(grant[3:]) for grant in grants]
    assert [each["follows"] for each in run] == [0] + [1] * 19
    following = [("NEXT", grant[1]) for grant in grants[1:]] + [()]
    client.pipeline([("FINISH", each["lease"], "STATE", n, *following[n])
                     for n, each in enumerate(run)])
    assert client.call("STATE", "q", "k") == b"19"
    queue = fields(client.call("QSTAT", "q"))
    assert (queue["succeeded"], queue["jobs-out"], queue["actors"]) == (20, 20, 1)


def test_a_host_can_tell_a_withheld_state_from_none(client):
    state, host = b"x" * 40_000, ("KEEPER", 7, "WORKER", "w")
    client.call("HOST", "q", 7, "WORKER", "w", "IDLE", "1m")
    client.pipeline([("TELL", "q", "k", n) for n in range(3)])
    first = take(client, *host)
    assert first["state"] is None and "withheld" not in first
    client.call("FINISH", first["lease"], "STATE", state)
    second = take(client, *host)
    assert (second["state"], second["withheld"]) == (None, 1)
    client.call("FINISH", second["lease"])
    assert take(client)["state"] == client.call("STATE", "q", "k") == state


def test_a_repair_hands_back_the_message_that_is_running(client):
    client.call("TELL", "q", "k", "b")
    running = take(client)
    client.call("ASET", "q", "k", "STATE", "repaired")
    assert client.refused("FINISH", running["lease"], "STATE", "broken").code == "STALE"
    assert take(client)["state"] == b"repaired"


def test_a_scan_has_each_actor_once_in_pages_of_bounded_size(client):
    keys = sorted(bytes([n]) + ODD_KEY for n in range(0, 250, 5))
    client.pipeline([("ASET", "q", key, "STATE", b"s" * (1 << 20)) for key in keys])
    after, seen = b"", []
    while after or not seen:
        after, page = client.call("ASCAN", "q", "AFTER", after, "COUNT", 10_000, "WITHSTATE")
        assert len(page) <= 17
        seen += [fields(actor)["key"] for actor in page]
    assert seen == keys


@pytest.mark.parametrize("removal", ["cancel", "delete", "retention"])
def test_states_and_timers_outlast_their_jobs(client, removal):
    done, waiting = client.pipeline([("TELL", "q", "k", "b")] * 2)
    client.call("FINISH", take(client)["lease"], "STATE", "s", "TIMER", "t", "1h", "b")
    if removal == "delete":
        assert client.call("DELJOB", done, waiting) == 2
    else:
        client.call("QCONFIG", "q", "retention", "1ms" if removal == "retention" else "1h")
        assert client.call("CANCEL", "QUEUE", "q") == 1
    if removal == "retention":
        eventually(lambda: client.call("SHOW", waiting) is None)
    actor = fields(client.call("ASHOW", "q", "k"))
    assert (actor["state"], actor["timer-count"], actor["mailbox"]) == (b"s", 1, 0)


def test_a_confined_token_learns_no_queue_from_a_cycle_of_asks(new_server):
    tokens = [{"token": "a" * 20, "role": "admin"},
              {"token": "b" * 20, "role": "admin", "queues": ["mine"]}]
    server = new_server("--tokens", json.dumps(tokens))
    admin, confined = server.client(), server.client()
    admin.call("AUTH", "a" * 20)
    confined.call("AUTH", "b" * 20)
    admin.call("TELL", "mine", "k", "b")
    for asker, asked in (("mine", "secret"), ("secret", "mine")):
        token = take(admin, queue=asker)["lease"]
        ask = admin.call("SPAWN", token, "ask", asked, "b", "KEY", "k", "ACTOR")
        admin.pipeline([("JOIN", token, "reply")])
    assert b"secret" in admin.call("WAITJOB", ask, 0)[1]
    assert confined.call("WAITJOB", ask, 0) == [b"dead", b"a cycle of asks"]
    for reply in confined.pipeline([("SHOW", ask), ("HISTORY", ask),
                                    ("JSCAN", "BUSYLOOP", "STATUS", "any", "REPLY", "all")]):
        assert "secret" not in repr(reply)
