"""Redis clients work with their default settings."""

import os
import pty
import select

import pytest
import redis

from harness import ROOT, encode, eventually, fields

CLIENTS = ROOT / "tests/system/clients"


@pytest.fixture
def redis_cli(server):
    return ["redis-cli", "-h", "127.0.0.1", "-p", server.port]


@pytest.mark.parametrize("flags", [[], ["-3"]])
def test_redis_cli(redis_cli, processes, flags):
    added = processes.run(*redis_cli, *flags, "ADDJOB", "mail", "hello", 0)
    piped = processes.run(*redis_cli, *flags, stdin="GETJOB FROM mail\nQLEN mail\n")
    assert piped.stdout.split() == ["mail", added.stdout.strip(), "hello", "0"]
    assert added.stderr + piped.stderr == ""


def test_redis_cli_loads_jobs_in_bulk(redis_cli, processes, client):
    run = processes.run(*redis_cli, "--pipe", stdin=encode("ADDJOB", "mail", "x", 0) * 1000)
    assert "errors: 0, replies: 1000" in run.stdout
    assert client.call("QLEN", "mail") == 1000


@pytest.mark.parametrize("flags", [[], ["-3"]])
def test_redis_cli_in_a_terminal_takes_its_help_from_the_server(redis_cli, processes, flags):
    ours, theirs = pty.openpty()
    screen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 4096))
        return text in screen

    # With TERM=dumb it reads plain lines, and asks the terminal no questions.
    processes.spawn("sh", "-c", 'exec "$@" <&1', "sh", *redis_cli, *flags, stdout=theirs,
                    env={"TERM": "dumb", "REDISCLI_HISTFILE": os.devnull})
    os.write(ours, b"help waitjob\nping\n")
    eventually(lambda: shows(b"PONG"))
    assert shows(b"id ms") and shows(b"Wait for a job to finish")
    os.close(ours)
    os.close(theirs)


def test_command_lists_every_command(client):
    arities = {name: arity for name, arity, *_ in client.call("COMMAND")}
    assert (arities[b"qlen"], arities[b"addjob"]) == (2, -4)
    assert len(arities) == client.call("COMMAND", "COUNT")
    assert len(arities) == len(fields(client.call("COMMAND", "DOCS")))
    assert list(fields(client.call("COMMAND", "DOCS", "qlen", "nosuch"))) == ["qlen"]


def test_the_reference_names_every_command(client):
    pages = [ROOT / f"docs/{page}.md" for page in ("protocol", "journal", "topics")]
    reference = "".join(page.read_text() for page in pages)
    for name, *_ in client.call("COMMAND"):
        assert f"`{name.decode().upper()}" in reference


def test_python_redis(server):
    with redis.Redis("127.0.0.1", server.port, client_name="python") as client:
        assert client.ping() and client.client_getname() == "python"
        pipeline = client.pipeline(transaction=False)
        for body in (b"\xff", b"two"):
            pipeline.execute_command("ADDJOB", "mail", body, 0)
        first, _ = pipeline.execute()
        assert client.execute_command("GETJOB", "FROM", "mail") == [[b"mail", first, b"\xff"]]
        assert client.info()["registered_jobs"] == 2
        with pytest.raises(redis.ResponseError, match="BADID"):
            client.execute_command("ACKJOB", "nonsense")


@pytest.mark.parametrize("library", ["ioredis", "redis"])
def test_node_clients(server, processes, library):
    run = processes.run("node", CLIENTS / "lifecycle.js", library, server.port)
    assert run.json() == {"outcome": ["succeeded", "HÉLLO"], "empty": None, "added": 2,
                          "refusal": "BADID"}
