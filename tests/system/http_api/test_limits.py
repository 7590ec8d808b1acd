"""What the HTTP port refuses, and how it frames what it takes."""

import re
import socket

from harness import PATIENCE, eventually
from harness.web import Web


def connect(server):
    return socket.create_connection(("127.0.0.1", server.http_port), PATIENCE)


def statuses(connection):
    """Of all the responses until the node closes the connection."""
    with connection, connection.makefile("rb") as replies:
        return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", replies.read())]


def exchange(server, data):
    connection = connect(server)
    connection.sendall(data)
    return statuses(connection)


def test_framing(server):
    post = b"POST /v1/queues/q/jobs HTTP/1.1\r\nHost: localhost\r\n"
    last = b"GET /healthz HTTP/1.0\r\n\r\n"
    chunks = b'Transfer-Encoding: chunked\r\n\r\n4\r\n{"bo\r\n6\r\ndy":1}\r\n0\r\n\r\n'
    sized = b'Content-Length: 10\r\n\r\n{"body":1}\r\n'
    assert exchange(server, post + chunks + post + sized + post + b"\r\n" + last) == [
        201, 201, 400, 200]
    assert exchange(server, post + b"Expect: 100-continue\r\n" + sized + last) == [100, 201, 200]
    assert exchange(server, post + b"Content-Length: 10\r\n" + chunks + last) == [400]
    assert exchange(server, b"*1\r\n$4\r\nPING\r\n\r\n") == [400]
    assert exchange(server, post + b"X: " + b"x" * 20_000) == [431]
    assert exchange(server, post + b"Content-Length: 40000000\r\n\r\n") == [413]

    half_closed = connect(server)
    half_closed.sendall(post + sized)
    half_closed.shutdown(socket.SHUT_WR)
    assert statuses(half_closed) == [201]
    assert server.call("QLEN", "q") == 4

    web = Web(server)
    assert web.ask("HEAD /v1/queues/q").status == 200
    assert web.refused("POST /v1/queues/q/jobs", {"body": "x" * (2 << 20), "ttl": "x"})[0] == 400
    assert web("GET /v1/queues/q/length") == {"length": 4}


def test_a_page_elsewhere_cannot_drive_the_node(server):
    web = Web(server)
    add = ("POST /v1/queues/q/jobs", {"body": 1})
    own = f"127.0.0.1:{server.http_port}"
    for headers in ({"Origin": "http://example.test"}, {"Origin": "null"},
                    {"Origin": "http://127.0.0.1:1"}, {"Host": "127.0.0.1.example.test"},
                    {"Host": "example.test", "Origin": "http://example.test"}):
        assert web.refused(*add, headers)[:2] == (403, "NOPERM")
    assert server.call("QLEN", "q") == 0
    for headers in ({"Origin": f"http://{own}"}, {"Host": "localhost:1"}, {"Host": "[::1]:1"}):
        web(*add, headers)


def test_connections_are_limited_and_a_slow_client_loses_its_place(new_server):
    server = new_server(start=False)
    server.process = server._processes.spawn("prlimit", "--nofile=1024", *server.command)
    eventually(lambda: "serving on" in server.process.stderr)
    slow = [connect(server) for _ in range(128)]
    assert statuses(connect(server)) == [503]
    assert server.call("PING") == "PONG"
    for connection in slow:
        connection.sendall(b"GET /healthz HT")
    assert {tuple(statuses(connection)) for connection in slow} == {(408,)}
    eventually(lambda: Web(server).ask("GET /healthz").status == 200)
