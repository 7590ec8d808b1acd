"""A loopback TCP proxy that breaks its connections on request."""

import contextlib
import socket
import struct
import threading
import time

from .hosts import THIS_HOST


class Proxy:
    """Passes connections on to a loopback port of `host`. Use it in a `with`.

    While `silent` is set it discards all traffic and closes nothing; `deaf` discards only replies.
    With `reply_limit` it resets a connection once it has passed on that many bytes from the server.
    `requests` and `replies` hold all that each side has sent, and `connections` such a pair for
    each connection. With `rate` it takes only that many bytes a second from a client, as a slow
    link would.
    """

    def __init__(self, port, reply_limit=None, host=THIS_HOST, listen_on=0, rate=None):
        self.silent = self.deaf = False
        self.requests, self.replies = bytearray(), bytearray()
        self.connections = []
        self._host = host
        self._port = port
        self._reply_limit = reply_limit
        self._rate = rate
        self._listener = host.new_socket()
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if rate:
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        self._listener.bind(("127.0.0.1", listen_on))
        self._listener.listen()
        self._sockets = []
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.reset()

    def reset(self):
        """Resets every connection that is open."""
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with contextlib.suppress(OSError):
                each.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                each.shutdown(socket.SHUT_RD)  # Wakes the thread that reads it.
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server = self._host.connect(self._port, None)
                except ConnectionError:
                    client.close()
                    continue
                self._sockets += [client, server]
                asked, answered = bytearray(), bytearray()
                self.connections.append((asked, answered))
                for flow in ((client, server, (self.requests, asked), None, self._rate),
                             (server, client, (self.replies, answered), self._reply_limit)):
                    threading.Thread(target=self._pass_on, args=flow, daemon=True).start()

    def _pass_on(self, source, sink, records, limit, rate=None):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                for record in records:
                    record += data
                if rate:
                    time.sleep(len(data) / rate)
                if not self.silent and not (self.deaf and records[0] is self.replies):
                    sink.sendall(data[:limit])
                if limit is not None and (limit := limit - len(data)) <= 0:
                    return self.reset()
        with contextlib.suppress(OSError):
            if not self.silent:
                sink.shutdown(socket.SHUT_WR)
