"""Disque's client protocol: the conformance script, and the corners that it leaves out."""

import socket
import sys
from pathlib import Path

import pytest

from harness import encode, eventually, fields

UNKNOWN_ID = "D-00000000-AAAAAAAAAAAAAAAAAAAAAAAA-05a0"


def add(client, *options, queue="q", body="x"):
    return client.call("ADDJOB", queue, body, 0, *options)


def blocked(client, queue="q"):
    return fields(client.call("QSTAT", queue) or ["blocked", 0])["blocked"]


def wire(server, *commands):
    """The exact bytes of the replies."""
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(b"".join(encode(*words) for words in commands))
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as replies:
            return replies.read()


def test_the_conformance_script_passes(server, processes):
    script = Path(__file__).with_name("disque_conformance.py")
    run = processes.run(sys.executable, script, "--port", server.port, expect=None)
    assert run.stdout.endswith(" passed, 0 failed\n"), run.stdout + run.stderr


def test_names_and_bodies_are_any_bytes_or_none(client):
    for queue, body in [(b"", b""), (b"a\r\n\0\xff", bytes(range(256))), (b"FROM", b"*1\r\n")]:
        job = add(client, queue=queue, body=body).encode()
        assert client.call("QPEEK", queue, 1) == [[queue, job, body]]
        assert client.call("GETJOB", "FROM", queue) == [[queue, job, body]]


def test_a_pipeline_runs_as_if_one_command_at_a_time(client):
    one_round = [["ADDJOB", "q", "x", 0], ["QLEN", "q"], ["ADDJOB", "q", "y", 0], ["QLEN", "q"],
                 ["GETJOB", "COUNT", 9, "FROM", "q"], ["QLEN", "q"]]
    replies = client.pipeline(one_round * 30)
    assert replies[1::2] == [1, 2, 0] * 30
    assert [[job[2] for job in jobs] for jobs in replies[4::6]] == [[b"x", b"y"]] * 30


def test_nothing_runs_behind_a_blocked_fetch(server, client):
    waiter = server.client()
    waiter.send_raw(encode("GETJOB", "FROM", "q") + encode("ADDJOB", "later", "x", 0))
    eventually(lambda: blocked(client) == 1)
    assert client.call("QLEN", "later") == 0
    job = add(client)
    assert waiter.read() == [[b"q", job.encode(), b"x"]]
    assert waiter.read().startswith("D-")


def test_the_longest_waiting_client_is_served_first_with_one_job(server, client):
    waiters = [server.client() for _ in range(3)]
    for count, waiter in enumerate(waiters, 1):
        waiter.send("GETJOB", "COUNT", 5, "FROM", "q")
        eventually(lambda: blocked(client) == count)
    client.call("PAUSE", "q", "out")
    jobs = [add(client).encode() for _ in range(4)]
    client.call("PAUSE", "q", "none")
    assert [waiter.read() for waiter in waiters] == [[[b"q", job, b"x"]] for job in jobs[:3]]


def test_add_options_are_checked_in_disques_order(client):
    def refusal(*options):
        return client.refused("ADDJOB", "q", "x", 0, *options).code

    assert fields(client.call("SHOW", add(client, "RETRY", 5, "RETRY", 7)))["retry"] == 7
    client.call("PAUSE", "q", "in")
    assert refusal("REPLICATE", 65536) == "ERR"
    assert refusal("REPLICATE", 2, "RETRY", 0) == "ERR"
    assert refusal("REPLICATE", 2, "DELAY", 9, "TTL", 9) == "ERR"
    assert refusal("REPLICATE", 2, "ASYNC", "MAXLEN", 1) == "NOREPL"
    assert refusal("MAXLEN", 1, "DELAY", 9) == "MAXLEN"
    assert refusal("DELAY", 9) == "PAUSED"


@pytest.mark.parametrize("name", ["ACKJOB", "FASTACK", "DEQUEUE", "DELJOB"])
def test_commands_on_many_ids(client, name):
    job = add(client)
    assert client.call(name) == 0
    assert client.refused(name, job, "nonsense").code == "BADID"
    assert client.call("QLEN", "q") == 1
    assert client.call(name, job, UNKNOWN_ID, job) == 1


def test_working_takes_hold_of_a_job_that_is_not_running(client):
    for retry, delay in [(30, 0), (30, 1000), (0, 0)]:
        job = add(client, "RETRY", retry, "DELAY", delay)
        assert client.call("WORKING", job) == retry
        assert client.call("QLEN", "q") == 0
    client.call("ACKJOB", job)
    assert client.refused("WORKING", job).code == "NOJOB"


def test_a_workers_disconnection_requeues_nothing(server, client):
    job = add(client)
    assert server.call("GETJOB", "FROM", "q")
    eventually(lambda: b"connected_clients:1\r\n" in client.call("INFO", "clients"))
    assert fields(client.call("SHOW", job))["status"] == b"running"


def test_pause_options_combine_within_a_call_only(client):
    for options, state in [("in out", "all"), ("bcast", "all"), ("OUT bcast", "out"),
                           ("in state", "in"), ("state", "in")]:
        assert client.call("PAUSE", "q", *options.split()) == state


def test_scans_page_by_cursor_or_return_everything(client):
    queues = [b"q%d" % n for n in range(1200)]
    jobs = client.pipeline([["ADDJOB", queue, "x", 0] for queue in queues])
    for name, expected in [("QSCAN", queues), ("JSCAN", jobs)]:
        cursor, everything = client.call(name, "BUSYLOOP", "COUNT", 7)
        assert (cursor, set(everything)) == (b"0", set(expected))
        cursor, found = client.call(name, "COUNT", 500, 0)
        assert cursor != b"0"
        while cursor != b"0":
            cursor, page = client.call(name, "COUNT", 500, cursor)
            found += page
        assert set(found) == set(expected)
    assert client.call("QSCAN", "BUSYLOOP", "IMPORTRATE", 1) == [b"0", []]
    assert client.call("JSCAN", "STATE", "wait-repl") == [b"0", []]


def test_hello_and_cluster_nodes_describe_a_lone_node(server, client):
    version, node, entry = client.call("HELLO")
    assert (version, entry) == (1, [node, b"", b"%d" % server.port, b"1"])
    assert client.call("CLUSTER", "NODES").split()[:3] == [node, server.address.encode(), b"myself"]
    assert client.refused("CLUSTER", "MEET", "127.0.0.1", server.cluster_port).code == "ERR"


def test_hello_with_a_version_is_that_of_redis(server, client):
    hello = fields(client.call("HELLO", 2, "AUTH", "default", "any", "SETNAME", "me"))
    assert list(hello) == ["server", "version", "proto", "id", "mode", "role", "modules"]
    assert client.call("CLIENT", "ID") == hello["id"]
    assert client.call("CLIENT", "GETNAME") == b"me"
    assert client.refused("HELLO", 4).code == "NOPROTO"
    replies = wire(server, ["HELLO", 3], ["SHOW", UNKNOWN_ID], ["GETJOB", "NOHANG", "FROM", "q"])
    assert replies.startswith(b"%7\r\n") and replies.endswith(b"*0\r\n_\r\n_\r\n")


def test_info_has_disques_sections_and_counts_unfinished_jobs(client):
    client.call("ACKJOB", add(client))
    add(client, "DELAY", 100)
    lines = client.call("INFO").decode().split("\r\n")
    sections = "Server Clients Memory Jobs Queues Persistence Stats Replication CPU".split()
    assert [line[2:] for line in lines if line.startswith("#")] == sections
    assert {"registered_jobs:1", "blocked_clients:0", "disque_version:1.0-rc1"} <= set(lines)


def test_nothing_runs_behind_quit(server, client):
    assert wire(server, ["QUIT"], ["ADDJOB", "q", "x", 0]) == b"+OK\r\n"
    assert client.call("QLEN", "q") == 0


def test_a_stopping_node_tells_its_waiting_clients(server, client):
    job = add(client, queue="other")
    fetching, waiting = server.client(), server.client()
    waiting.send_raw(encode("PING") + encode("WAITJOB", job, 0))
    fetching.send("GETJOB", "FROM", "q")
    assert waiting.read() == "PONG"
    eventually(lambda: blocked(client) == 1)
    server.stop()
    assert fetching.read().code == "LEAVING"
    assert waiting.read().code == "UNAVAILABLE"
