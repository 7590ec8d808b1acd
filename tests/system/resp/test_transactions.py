"""MULTI and EXEC. tests/system/golden/resp/connection.txt has their replies word for word."""

import signal

import pytest
import redis

from harness import ReplyError, encode, eventually

MIB = 1 << 20


def transact(client, commands):
    """The replies to the commands as they were queued, and that to EXEC."""
    opened, *queued, outcome = client.pipeline([["MULTI"], *commands, ["EXEC"]])
    assert opened == "OK"
    return queued, outcome


def test_the_default_pipeline_of_redis_py_adds_its_jobs_once(server):
    with redis.Redis("127.0.0.1", server.port) as client:
        pipeline = client.pipeline()
        for body in ("a", "b", "c"):
            pipeline.execute_command("ADDJOB", "mail", body, 0)
        *ids, length = pipeline.execute_command("QLEN", "mail").execute()
        assert length == 3

        pipeline.execute_command("ADDJOB", "mail", "d", 0).execute_command("ADDJOB", "mail")
        with pytest.raises(redis.ResponseError, match="Command # 2"):
            pipeline.execute()
        jobs = client.execute_command("GETJOB", "COUNT", 10, "FROM", "mail")
        assert [job[1:] for job in jobs] == [list(each) for each in zip(ids, (b"a", b"b", b"c"))]


def test_more_commands_than_can_be_in_flight_run_in_order(client):
    _, ids = transact(client, [["ADDJOB", f"q{n % 7}", n, 0] for n in range(20_000)])
    jobs = client.call("GETJOB", "COUNT", 10_000, "FROM", "q3")
    assert [(int(body), job.decode()) for _, job, body in jobs] == list(enumerate(ids))[3::7]


@pytest.mark.parametrize("sizes", [[17 * MIB], [15 * MIB] * 5], ids=["one", "together"])
def test_too_much_is_refused_and_nothing_runs(client, sizes):
    queued, outcome = transact(client, [["ADDJOB", "q", b"x" * size, 0] for size in (1, *sizes, 1)])
    assert [reply.code for reply in queued if isinstance(reply, ReplyError)] == ["TOOBIG"]
    assert (outcome.code, client.call("QLEN", "q")) == ("EXECABORT", 0)


@pytest.mark.parametrize("mistake", [
    ["TSUBSCRIBE", "t", "q", "FILTER", "nonsense"], ["ADDJOB", "q" * 513, "x", 0],
    ["ADDJOB", "q", "x", 0, "UNIQUE", "a", "DEDUP", "b"], ["QCONFIG", "q", "attempts", "many"]])
def test_any_mistake_is_found_before_a_command_runs(client, mistake):
    (_, refusal), outcome = transact(client, [["ADDJOB", "q", "x", 0], mistake])
    assert isinstance(refusal, ReplyError)
    assert (outcome.code, client.call("QLEN", "q")) == ("EXECABORT", 0)


def test_nothing_runs_without_exec(server, client):
    with server.connect() as other:
        assert other.pipeline([["MULTI"], ["ADDJOB", "q", "x", 0]]) == ["OK", "QUEUED"]
        assert client.call("QLEN", "q") == 0
        assert other.call("QUIT") == "OK"
        assert other.is_closed()
    assert client.call("QLEN", "q") == 0


def test_a_node_that_stops_first_ends_what_exec_began(server, client):
    count = 500  # Each QCONFIG holds up the next command, so the signal falls among them.
    commands = [command for n in range(count) for command in (
        ["ADDJOB", "q", n, 0], ["QCONFIG", "q", "attempts", n + 1])]
    with server.connect() as other:
        assert set(other.pipeline([["MULTI"], *commands])) == {"OK", "QUEUED"}
        other.send_raw(encode("EXEC"))
        eventually(lambda: client.call("QLEN", "q"))
        server.process.signal(signal.SIGTERM)
        replies = other.read()
    assert server.wait_for_exit().returncode == 0
    assert len(replies) == 2 * count
    assert not any(isinstance(reply, ReplyError) for reply in replies)
