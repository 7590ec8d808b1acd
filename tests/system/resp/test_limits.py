"""Clients that misbehave get a clear answer, and disturb nobody."""

import resource
import socket
import struct

import pytest

from harness import Client, ReplyError, encode, eventually, fields

MIB = 1 << 20


def info(client, name):
    lines = client.call("INFO").decode().split("\r\n")
    return int(dict(line.split(":") for line in lines if ":" in line)[name])


def test_broken_framing_is_answered_after_the_commands_before_it(server, client):
    frames = [b"*x\r\n", b"*1\r\n$-5\r\n", b"*1\r\n:1\r\n", b'PING "a\r\n', b"x" * MIB,
              b"*1\r\n$1\r\nabc\r\n", b"*2000000\r\n", b"*1\r\n$9999999999\r\n"]
    for frame in frames:
        culprit = server.client()
        culprit.send_raw(encode("ADDJOB", "q", "x", 0) + frame + encode("ADDJOB", "q", "x", 0))
        assert culprit.read().startswith("D-")
        assert str(culprit.read()).startswith("ERR Protocol error: ")
        assert culprit.is_closed()
    assert client.call("QLEN", "q") == len(frames)


def test_the_largest_body_fits_and_a_larger_one_costs_only_its_command(client):
    body = bytes(range(256)) * (16 * MIB // 256)
    job, refusal, length = client.pipeline(
        [["ADDJOB", "q", body, 0], ["ADDJOB", "q", body + b"x", 0], ["QLEN", "q"]])
    assert (refusal.code, length) == ("TOOBIG", 1)
    assert str(16 * MIB) in str(refusal)
    assert client.call("GETJOB", "FROM", "q") == [[b"q", job.encode(), body]]


def test_names_and_lists_have_limits(client):
    job = client.call("ADDJOB", "q" * 512, "x", 0)
    assert client.refused("ADDJOB", "q" * 513, "x", 0).code == "TOOBIG"
    assert client.refused("GETJOB", "FROM", *range(1001)).code == "TOOBIG"
    for name in ("ACKJOB", "HEARTBEAT"):
        assert client.refused(name, *[job] * 100_001).code == "TOOBIG"


def test_an_error_quotes_a_users_bytes_on_one_short_line(client):
    forged = b"\r\n+OK\r\n\x1b\xff" + b"x" * 5000
    commands = [[forged], ["SHOW", forged], ["GETJOB", forged, "FROM", "q"], ["RESTART", forged],
                ["ADDJOB", "q", "x", forged], ["QCONFIG", "q", forged], ["CLIENT", forged],
                ["QCONFIG", "q", "lease", forged], ["CLIENT", "SETNAME", forged]]
    *refusals, pong = client.pipeline(commands + [["PING"]])
    assert pong == "PONG"
    for refusal in refusals:
        assert isinstance(refusal, ReplyError)
        assert "\\r\\n+OK" in str(refusal) and len(str(refusal)) < 1100


def test_http_is_dropped_before_its_body_can_run(server, client):
    browser = server.client()
    browser.send_raw(b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\nADDJOB q x 0\r\n")
    assert browser.is_closed()
    assert client.call("QLEN", "q") == 0
    eventually(lambda: "sent HTTP" in server.log)


def test_the_connections_of_all_loops_are_counted_served_and_told_of_a_stop(server, client):
    before = {name: info(client, name) for name in ("total_connections_received",
                                                    "total_commands_processed")}
    crowd = [server.client() for _ in range(40)]
    jobs = {each.call("ADDJOB", "q", "x", 0).encode() for each in crowd}
    assert [info(client, name) - count for name, count in before.items()] == [40, 42]
    assert {each.call("GETJOB", "FROM", "q")[0][1] for each in reversed(crowd)} == jobs

    for each in crowd[::2]:
        each.close()
    eventually(lambda: info(client, "connected_clients") == 21)
    for each in crowd[1::2]:
        each.send("GETJOB", "FROM", "q")
    eventually(lambda: info(client, "blocked_clients") == 20)
    server.stop()
    assert {each.read().code for each in crowd[1::2]} == {"LEAVING"}


def test_a_client_that_closes_its_end_gets_its_replies(client):
    client.send_raw(b"ADDJOB q x 0\n" * 5000 + b"GETJOB NOHANG FROM q\nGETJOB FROM none\nQLEN q\n")
    client.socket.shutdown(socket.SHUT_WR)
    jobs = [client.read() for _ in range(5000)]
    assert client.read() == [[b"q", jobs[0].encode(), b"x"]]
    assert (client.read(), client.read()) == (None, 4999)
    assert client.is_closed()


@pytest.mark.parametrize("reset", [False, True])
def test_a_client_that_leaves_while_blocked_takes_no_job(server, client, reset):
    with Client(server.port) as waiter:
        waiter.send("GETJOB", "FROM", "q")
        eventually(lambda: info(client, "blocked_clients") == 1)
        waiter.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
    eventually(lambda: info(client, "blocked_clients") == 0)
    job = client.call("ADDJOB", "q", "x", 0, "RETRY", 0)
    assert client.call("GETJOB", "NOHANG", "FROM", "q") == [[b"q", job.encode(), b"x"]]


def test_a_job_whose_reply_was_never_sent_is_released(server, client):
    large = client.call("ADDJOB", "large", b"x" * (12 * MIB), 0)
    job = client.call("ADDJOB", "q", "x", 0, "RETRY", 0)

    def job_is(status):
        return fields(client.call("SHOW", job))["status"] == status

    with Client(server.port) as deaf:
        deaf.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.send_raw(encode("SHOW", large) + encode("GETJOB", "FROM", "q"))
        eventually(lambda: job_is(b"running"))
    eventually(lambda: job_is(b"ready"))


def test_a_long_pipeline_may_be_written_before_any_reply_is_read(client):
    jobs = client.pipeline([["ADDJOB", "q", number, 0] for number in range(100_000)])
    assert len(set(jobs)) == client.call("QLEN", "q") == 100_000


def test_a_client_that_never_reads_is_no_longer_served_or_read(server, client):
    job = client.call("ADDJOB", "q", b"x" * MIB, 0)
    deaf = server.client(timeout=1)
    with pytest.raises(TimeoutError):
        for _ in range(200):
            deaf.send_raw(encode("SHOW", job) * (MIB // 64))
    assert info(client, "total_commands_processed") < 100
    assert info(client, "total_net_input_bytes") < 20 * MIB
    assert client.call("QLEN", "q") == 1
    deaf.close()


def test_connections_past_the_limit_are_told_so(new_server, processes):
    server = new_server(start=False)
    process = processes.spawn("prlimit", "--nofile=640", *server.command)
    eventually(lambda: "serving" in process.stderr)
    clients = [server.client()]
    limit = info(clients[0], "maxclients")
    assert 50 < limit < 128
    clients += [server.client() for _ in range(limit - 1)]
    extra = server.client()
    assert "max number of clients reached" in str(extra.read())
    assert extra.is_closed()
    clients[0].close()
    eventually(lambda: info(clients[-1], "connected_clients") == limit - 1)
    assert server.call("PING") == "PONG"
    assert process.stop() == 0


def test_clients_wait_while_descriptors_have_run_out(server, client):
    eventually(lambda: info(client, "connected_clients") == 1)
    usual = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    waiting = server.client()
    eventually(lambda: "cannot accept connections: Too many open files" in server.log)
    assert client.call("PING") == "PONG"
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, usual)
    assert waiting.call("PING") == "PONG"


def test_a_busy_scan_goes_on_until_its_reply_has_64_mib(client):
    client.pipeline([("ADDJOB", "q", b"x" * 10_000, 0)] * 5_000)
    cursor, jobs = client.call("JSCAN", "BUSYLOOP", "QUEUE", "q", "REPLY", "all")
    assert (cursor, len(jobs)) == (b"0", 5_000)
    client.pipeline([("ADDJOB", "q", b"x" * 10_000, 0)] * 3_000)
    cursor, jobs = client.call("JSCAN", "BUSYLOOP", "QUEUE", "q", "REPLY", "all")
    assert cursor != b"0" and 6_000 < len(jobs) < 8_000
