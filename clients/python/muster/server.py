"""One HOST:PORT of the client's list. Its name may have several addresses, each a node."""

import socket
import ssl
import threading
import time
from typing import Any
from urllib.parse import urlsplit

from .connection import BlockingConnection, Connection
from .errors import OUTAGES, MusterError, Unavailable, Unknown
from .resp import frame

_DEFAULT_PORT = 7711
_MOST_IDLE = 64


def parse_server(server: str) -> tuple[str, int]:
    try:
        parts = urlsplit("//" + server.strip())
        if parts.hostname and not parts.path:
            return parts.hostname, parts.port or _DEFAULT_PORT
    except ValueError:
        pass
    raise ValueError(f"a server is HOST:PORT, not {server!r}")


def has_outage(replies: list[Any]) -> bool:
    return any(isinstance(reply, OUTAGES) for reply in replies)


def _refusal(reply: MusterError) -> Exception:
    """Only a node that is full is worth leaving for another."""
    return ConnectionError(reply) if "max number of clients" in str(reply) else reply


class Server:
    """Each request has a connection to itself, and blocks its thread."""

    def __init__(self, host: str, port: int, token: str | None, tls: ssl.SSLContext | None) -> None:
        self._host, self._port, self._token, self._tls = host, port, token, tls
        self._name = f"{host}:{port}"
        self._lock = threading.Lock()
        self._idle: list[Connection] = []
        self._busy: set[Connection] = set()
        self._latest_address = ""
        self._failed_at: dict[str, float] = {}  # By address.

    async def ask(self, request: bytes, count: int, timeout: float, blocks: float,
                  is_short: bool) -> list[Any]:
        """A reply or an error for each of `count` commands.

        What `is_short` holds up no pipeline, and so may share a connection.
        """
        try:
            connection = self._take() or await self._connect(timeout)
        except (OSError, MusterError) as error:
            return [self._unreached(error)] * count
        if blocks:
            self._busy.add(connection)
        try:
            replies = await self._exchange(connection, request, count, timeout + blocks)
        except BaseException:
            connection.close()
            raise
        finally:
            self._busy.discard(connection)
        self._keep(connection)
        return replies

    def avoid(self) -> None:
        """The next connection goes to another of the name's addresses."""
        self._note_failure(self._latest_address)
        self.close()

    def stop_waiting(self) -> None:
        for connection in list(self._busy):
            if isinstance(connection, BlockingConnection):
                connection.stop_waiting()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    async def _resolve(self) -> list[Any]:
        return socket.getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM)

    async def _open(self, address: str, timeout: float) -> Connection:
        return BlockingConnection(self._host, address, self._port, self._tls, timeout)

    async def _exchange(self, connection: Connection, request: bytes, count: int,
                        timeout: float) -> list[Any]:
        try:
            replies = await connection.ask(request, timeout, count)
        except OSError as error:
            replies = [Unknown(f"UNKNOWN no answer from {self._name}: {error}")] * count
            connection.close()
        self._latest_address = connection.address
        if has_outage(replies):
            self.avoid()
        return replies

    def _unreached(self, error: Exception) -> MusterError:
        return error if isinstance(error, MusterError) else \
            Unavailable(f"UNAVAILABLE cannot reach {self._name}: {error}")

    async def _connect(self, timeout: float) -> Connection:
        failure = OSError("the name has no address")
        for address in await self._look_up():
            try:
                return await self._greet(await self._open(address, timeout), timeout)
            except OSError as error:
                self._note_failure(address)
                failure = error
        raise failure

    async def _look_up(self) -> list[str]:
        """The addresses that the name has now. The one that failed most recently comes last."""
        addresses = [socket.getnameinfo(each[4], socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)[0]
                     for each in await self._resolve()]
        with self._lock:
            self._failed_at = {address: self._failed_at.get(address, 0) for address in addresses}
            return sorted(self._failed_at, key=self._failed_at.__getitem__)

    async def _greet(self, connection: Connection, timeout: float) -> Connection:
        try:
            # A frozen node still accepts connections. A greeting finds that out while the
            # command is certainly unsent. And a port that wants TLS refuses a plain PING before
            # the token has crossed the network.
            if not (self._token and self._tls):
                [reply] = await connection.ask(frame(["PING"]), timeout)
                if isinstance(reply, MusterError) and not (self._token and reply.code == "NOAUTH"):
                    raise _refusal(reply)
            if self._token:
                [reply] = await connection.ask(frame(["AUTH", self._token]), timeout)
                if isinstance(reply, MusterError):
                    raise _refusal(reply)
        except BaseException:
            connection.close()
            raise
        return connection

    def _take(self) -> Connection | None:
        with self._lock:
            while self._idle:
                connection = self._idle.pop()
                if not connection.is_stale():
                    return connection
                connection.close()
        return None

    def _keep(self, connection: Connection) -> None:
        with self._lock:
            if self._has_failed_since(connection) or len(self._idle) >= _MOST_IDLE:
                connection.close()
            else:
                self._idle.append(connection)

    def _has_failed_since(self, connection: Connection) -> bool:
        return self._failed_at.get(connection.address, 0) >= connection.made_at

    def _note_failure(self, address: str) -> None:
        with self._lock:
            self._failed_at[address] = time.monotonic()
