"""One connection to one node."""

import abc
import contextlib
import selectors
import socket
import ssl
import time
from typing import Any

from .resp import Parser

# For one socket, poll costs a system call where epoll costs four. Windows has only select.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Connection(abc.ABC):
    """After an OSError it is of no more use."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.made_at = time.monotonic()
        self._parser = Parser()
        self._readable = _Selector()

    @abc.abstractmethod
    async def ask(self, request: bytes, timeout: float, count: int = 1) -> list[Any]:
        """The replies to `count` commands."""

    @abc.abstractmethod
    def close(self) -> None: ...

    def is_stale(self) -> bool:
        """Whether the node hung up while this was idle. Found now, that leaves nothing in doubt."""
        return bool(self._readable.select(0))


class BlockingConnection(Connection):
    def __init__(self, host: str, address: str, port: int, tls: ssl.SSLContext | None,
                 timeout: float) -> None:
        super().__init__(address)
        self._socket = socket.create_connection((address, port), timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self._socket = tls.wrap_socket(self._socket, server_hostname=host)
        self._readable.register(self._socket, selectors.EVENT_READ)
        self._is_half_closed = False

    async def ask(self, request: bytes, timeout: float, count: int = 1) -> list[Any]:
        if timeout != self._socket.gettimeout():
            self._socket.settimeout(timeout)
        self._socket.sendall(request)
        replies: list[Any] = []
        while len(replies) < count:
            replies += receive(self._socket, self._parser)
        return replies

    def stop_waiting(self) -> None:
        """The node answers at once when the sending side is closed. TLS is left as it is."""
        self._is_half_closed = True
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_WR)

    def is_stale(self) -> bool:
        return self._is_half_closed or super().is_stale()

    def close(self) -> None:
        self._readable.close()
        self._socket.close()


def receive(source: socket.socket, parser: Parser) -> list[Any]:
    if data := source.recv(64 << 10):
        return parser.feed(data)
    raise ConnectionError("the connection closed")
