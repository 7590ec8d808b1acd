"""One connection to one node."""

import selectors
import socket
import ssl
import time
from typing import Any, Sequence

from .errors import MusterError
from .values import Word

_LONGEST_LINE = 64 * 1024
_BULK, _INTEGER, _ARRAY, _SIMPLE, _ERROR = b"$:*+-"
# For one socket, poll costs a system call where epoll costs four. Windows has only select.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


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
        self._replies = self._socket.makefile("rb", _LONGEST_LINE)
        self._readable = _Selector()
        self._readable.register(self._socket, selectors.EVENT_READ)

    def ask(self, request: bytes, timeout: float, count: int = 1) -> list[Any]:
        """The replies to `count` commands. A refusal is returned as a MusterError."""
        if timeout != self._socket.gettimeout():
            self._socket.settimeout(timeout)
        self._socket.sendall(request)
        try:
            return self._read(count)
        except ValueError as error:
            raise ConnectionError("the answer is not RESP") from error

    def is_stale(self) -> bool:
        """Whether the node hung up while this was idle. Found now, that leaves nothing in doubt."""
        return bool(self._readable.select(0))

    def close(self) -> None:
        self._readable.close()
        self._replies.close()
        self._socket.close()

    def _read(self, count: int) -> list[Any]:
        """One loop reads all of an array, since a task's record has many small values."""
        read_line, read = self._replies.readline, self._replies.read
        values: list[Any] = []
        for _ in range(count):
            line = read_line(_LONGEST_LINE)
            if line[-2:] != b"\r\n":
                raise ConnectionError("the connection closed")
            kind = line[0]
            if kind == _BULK:
                if (size := int(line[1:])) < 0:
                    values.append(None)
                    continue
                values.append(read(size))
                if read(2) != b"\r\n":
                    raise ConnectionError("the connection closed")
            elif kind == _INTEGER:
                values.append(int(line[1:]))
            elif kind == _ARRAY:
                values.append(None if (size := int(line[1:])) < 0 else self._read(size))
            elif kind == _SIMPLE:
                values.append(line[1:-2])
            elif kind == _ERROR:
                values.append(MusterError(line[1:-2].decode(errors="replace")))
            else:
                raise ValueError(kind)
        return values
