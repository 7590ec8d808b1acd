"""Clients cannot use up the descriptors that the node needs, nor keep its probe out."""

import contextlib
import os
import resource
import socket
from pathlib import Path

import pytest

from harness import PATIENCE, eventually
from harness.web import Web

# The state's files, the connections of 64 members, and the handshakes with strangers.
KEPT_FOR_THE_NODE = 256 + 128 + 64


@pytest.fixture
def crowd():
    """`crowd(port, count, data)` connects so many clients, which send that and nothing more."""
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (usual[1], usual[1]))
    with contextlib.ExitStack() as stack:
        def connect(port, count, data=b""):
            sockets = [stack.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE))
                       for _ in range(count)]
            for each in sockets:
                with contextlib.suppress(ConnectionError):
                    each.sendall(data)
            return sockets

        yield connect
    resource.setrlimit(resource.RLIMIT_NOFILE, usual)


def start(new_server, processes, open_files):
    server = new_server(start=False)
    server.process = processes.spawn("prlimit", f"--nofile={open_files}", *server.command)
    eventually(lambda: "serving on" in server.process.stderr)
    return server


@pytest.mark.parametrize("clients", [128, 1000])
@pytest.mark.parametrize("sent", [
    b"GET /v1/que", b"GET /v1/topics/t/partitions/0/events HTTP/1.1\r\n\r\n",
], ids=["slow", "streaming"])
def test_the_probe_is_answered_while_the_port_is_full(new_server, processes, crowd, clients, sent):
    server = start(new_server, processes, 1024)
    crowd(server.http_port, clients, sent)
    for _ in range(3):
        assert Web(server).ask("GET /healthz").status == 200
    status, _, detail = Web(server).refused("GET /v1/queues")
    assert (status, detail) == (503, "max number of clients reached; the limit is 128")


@pytest.mark.parametrize("open_files", [600, 1024])
def test_clients_leave_the_node_its_descriptors(new_server, processes, crowd, open_files):
    server = start(new_server, processes, open_files)
    client = server.client()
    assert client.call("PING") == "PONG"
    assert b"max number" in crowd(server.port, 600)[-1].recv(100)
    assert b"503" in crowd(server.http_port, 200)[-1].recv(100)

    def target(descriptor):
        with contextlib.suppress(FileNotFoundError):
            return os.readlink(descriptor)

    targets = [target(each) or "" for each in Path(f"/proc/{server.process.pid}/fd").iterdir()]
    assert sum(each.startswith("socket:") for each in targets) <= open_files - KEPT_FOR_THE_NODE
    assert client.call("ADDJOB", "q", "x", 0).startswith("D-")
