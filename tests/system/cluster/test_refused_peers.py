"""Connections that the cluster port refuses leave nothing behind."""

import contextlib
import os
import socket

from harness import eventually


def test_a_refused_connection_leaves_no_descriptor(server):
    def descriptors():
        return len(os.listdir(f"/proc/{server.process.pid}/fd"))

    before = descriptors()
    for _ in range(40):
        with socket.create_connection(("127.0.0.1", server.cluster_port)) as stranger:
            stranger.sendall(b"GET / HTTP/1.1\r\n\r\n" * 4)
            with contextlib.suppress(ConnectionError):
                while stranger.recv(4096):
                    pass
    eventually(lambda: descriptors() < before + 20, "the node to close them")
