"""One connection to one node."""

import selectors
import socket
import ssl
import time
from typing import Any, Sequence

from .errors import MusterError
from .values import Word

_LONGEST_LINE = 64 * 1024


def frame(words: Sequence[Word]) -> bytes:
    parts = [b"*%d\r\n" % len(words)]
    for word in words:
        data = word if isinstance(word, bytes) else str(word).encode(errors="surrogateescape")
        parts += [b"$%d\r\n" % len(data), data, b"\r\n"]
    return b"".join(parts)


class Connection:
    """After an OSError it is of no more use."""

    def __init__(self, host: str, address: str, port: int, tls: ssl.SSLContext | None,
                 timeout: float) -> None:
        self.address = address
        self.made_at = time.monotonic()
        self._socket = socket.create_connection((address, port), timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self._socket = tls.wrap_socket(self._socket, server_hostname=host)
        self._replies = self._socket.makefile("rb")

    def ask(self, request: bytes, timeout: float) -> Any:
        """A refusal is returned as a MusterError, since an array may hold some."""
        self._socket.settimeout(timeout)
        self._socket.sendall(request)
        try:
            return self._read()
        except ValueError as error:
            raise ConnectionError("the answer is not RESP") from error

    def is_stale(self) -> bool:
        """Whether the node hung up while this was idle. Found now, that leaves nothing in doubt."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            return bool(selector.select(0))

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def _read(self) -> Any:
        line = self._replies.readline(_LONGEST_LINE)
        if not line.endswith(b"\r\n"):
            raise ConnectionError("the connection closed")
        kind, rest = line[:1], line[1:-2]
        if kind == b"+":
            return rest
        if kind == b"-":
            return MusterError(rest.decode(errors="replace"))
        number = int(rest)
        if kind == b":":
            return number
        if kind not in (b"$", b"*"):
            raise ValueError(kind)
        if number < 0:
            return None
        if kind == b"*":
            return [self._read() for _ in range(number)]
        data = self._replies.read(number)
        if self._replies.read(2) != b"\r\n":
            raise ConnectionError("the connection closed")
        return data
