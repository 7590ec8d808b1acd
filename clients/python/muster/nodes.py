"""Failover: a command goes to the node that answered last, and to the next when that one fails."""

import random
import ssl
import threading
import time
from typing import Any, Sequence
from urllib.parse import urlsplit

from .errors import MusterError, Unavailable, Unknown
from .resp import Connection, frame
from .values import Word

_DEFAULT_PORT = 7711
_MOST_IDLE = 64


def _parse(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit("//" + address.strip())
        if parts.hostname and not parts.path:
            return parts.hostname, parts.port or _DEFAULT_PORT
    except ValueError:
        pass
    raise ValueError(f"a server is HOST:PORT, not {address!r}")


class Nodes:
    def __init__(self, addresses: Sequence[str], token: str | None, tls: ssl.SSLContext | None,
                 timeout: float, patience: float) -> None:
        self._addresses = [_parse(address) for address in addresses]
        if not self._addresses:
            raise ValueError("no server is given")
        self._token, self._tls = token, tls
        self._timeout, self._patience = timeout, patience
        self._lock = threading.Lock()
        self._current = 0
        self._idle: list[Connection] = []  # All of them lead to the current node.

    def call(self, *words: Word, repeatable: bool, blocks: float = 0,
             timeout: float | None = None, patience: float | None = None) -> Any:
        """`repeatable` says that applying it twice does no harm; `blocks`, how long it may wait."""
        request = frame(words)
        timeout = self._timeout if timeout is None else timeout
        deadline = time.monotonic() + (self._patience if patience is None else patience)
        doubt: Unknown | None = None
        tries = 0
        while True:
            node = self._current
            try:
                return self._ask(node, request, timeout, blocks)
            except (Unavailable, Unknown) as failure:
                self._leave(node)
                if isinstance(failure, Unknown):
                    doubt = failure
                tries += 1
                if doubt and not repeatable:
                    raise
                if tries % len(self._addresses) == 0:
                    if time.monotonic() >= deadline:
                        raise doubt or failure
                    time.sleep(random.uniform(0.05, 0.25))

    def close(self) -> None:
        with self._lock:
            self._close_idle()

    def _ask(self, node: int, request: bytes, timeout: float, blocks: float) -> Any:
        name = "%s:%d" % self._addresses[node]
        try:
            connection = self._take(node) or self._connect(node, timeout)
        except OSError as error:
            raise Unavailable(f"UNAVAILABLE cannot reach {name}: {error}") from error
        try:
            reply = connection.ask(request, timeout + blocks)
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError):
                raise Unknown(f"UNKNOWN no answer from {name}: {error}") from error
            raise
        self._keep(node, connection)
        if not isinstance(reply, MusterError):
            return reply
        if reply.code in ("UNAVAILABLE", "LEAVING"):
            raise Unavailable(*reply.args)
        raise Unknown(*reply.args) if reply.code == "UNKNOWN" else reply

    def _connect(self, node: int, timeout: float) -> Connection:
        host, port = self._addresses[node]
        connection = Connection(host, port, self._tls, timeout)
        try:
            # A frozen node still accepts connections. A greeting finds that out while the
            # command is certainly unsent.
            greeting = ["AUTH", self._token] if self._token else ["PING"]
            if isinstance(reply := connection.ask(frame(greeting), timeout), MusterError):
                raise ConnectionError(reply) if "max number of clients" in str(reply) else reply
        except BaseException:
            connection.close()
            raise
        return connection

    def _take(self, node: int) -> Connection | None:
        with self._lock:
            while self._idle and node == self._current:
                connection = self._idle.pop()
                if not connection.is_stale():
                    return connection
                connection.close()
        return None

    def _keep(self, node: int, connection: Connection) -> None:
        with self._lock:
            if node == self._current and len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
            else:
                connection.close()

    def _leave(self, node: int) -> None:
        with self._lock:
            if node == self._current:
                self._current = (node + 1) % len(self._addresses)
                self._close_idle()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()
