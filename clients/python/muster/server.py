"""One HOST:PORT of the client's list. Its name may have several addresses, each a node."""

import socket
import ssl
import threading
import time
from typing import Any
from urllib.parse import urlsplit

from .errors import MusterError, Unavailable, Unknown
from .resp import Connection, frame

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


def _refusal(reply: MusterError) -> Exception:
    """Only a node that is full is worth leaving for another."""
    return ConnectionError(reply) if "max number of clients" in str(reply) else reply


class Server:
    def __init__(self, host: str, port: int, token: str | None, tls: ssl.SSLContext | None) -> None:
        self._host, self._port, self._token, self._tls = host, port, token, tls
        self._name = f"{host}:{port}"
        self._lock = threading.Lock()
        self._idle: list[Connection] = []
        self._failed_at: dict[str, float] = {}  # By address.

    def ask(self, request: bytes, count: int, timeout: float, blocks: float) -> list[Any]:
        """The replies to `count` commands. If any is a refusal, that is raised."""
        try:
            connection = self._take() or self._connect(timeout)
        except OSError as error:
            raise Unavailable(f"UNAVAILABLE cannot reach {self._name}: {error}") from error
        try:
            replies = connection.ask(request, timeout + blocks, count)
        except OSError as error:
            self._give_up(connection)
            raise Unknown(f"UNKNOWN no answer from {self._name}: {error}") from error
        except BaseException:
            connection.close()
            raise
        refusal = next((reply for reply in replies if isinstance(reply, MusterError)), None)
        if refusal and refusal.code in ("UNAVAILABLE", "LEAVING", "UNKNOWN"):
            self._give_up(connection)
            is_in_doubt = refusal.code == "UNKNOWN" or count > 1
            raise (Unknown if is_in_doubt else Unavailable)(*refusal.args)
        self._keep(connection)
        if refusal:
            raise refusal
        return replies

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _connect(self, timeout: float) -> Connection:
        failure = OSError("the name has no address")
        for address in self._look_up():
            try:
                return self._greet(address, timeout)
            except OSError as error:
                self._note_failure(address)
                failure = error
        raise failure

    def _look_up(self) -> list[str]:
        """The addresses that the name has now. The one that failed most recently comes last."""
        found = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM)
        addresses = [socket.getnameinfo(each[4], socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)[0]
                     for each in found]
        with self._lock:
            self._failed_at = {address: self._failed_at.get(address, 0) for address in addresses}
            return sorted(self._failed_at, key=self._failed_at.__getitem__)

    def _greet(self, address: str, timeout: float) -> Connection:
        connection = Connection(self._host, address, self._port, self._tls, timeout)
        try:
            # A frozen node still accepts connections. A greeting finds that out while the
            # command is certainly unsent. And a port that wants TLS refuses a plain PING before
            # the token has crossed the network.
            if not (self._token and self._tls):
                [reply] = connection.ask(frame(["PING"]), timeout)
                if isinstance(reply, MusterError) and not (self._token and reply.code == "NOAUTH"):
                    raise _refusal(reply)
            if self._token:
                [reply] = connection.ask(frame(["AUTH", self._token]), timeout)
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
            has_failed_since = self._failed_at.get(connection.address, 0) > connection.made_at
            if has_failed_since or len(self._idle) >= _MOST_IDLE:
                connection.close()
            else:
                self._idle.append(connection)

    def _give_up(self, connection: Connection) -> None:
        self._note_failure(connection.address)
        connection.close()
        self.close()

    def _note_failure(self, address: str) -> None:
        with self._lock:
            self._failed_at[address] = time.monotonic()
