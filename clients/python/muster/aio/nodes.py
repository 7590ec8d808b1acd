"""The nodes, as event loops reach them. However many calls there are, the sockets are few."""

import asyncio
import contextlib
import os
import socket
import ssl
import time
from typing import Any, AsyncGenerator, Callable, Sequence

from ..connection import Connection
from ..errors import MusterError
from ..nodes import Cluster, Nodes
from ..server import Server
from ..values import Word
from .connection import LoopConnection

# Requests under way on the shared connection.
_MOST_SHARED = 512
# Waits that each have a connection for as long as they last. Any more ask now and then.
_MOST_WAITS = 128
# Connections for those that ask, and for other commands that would hold up a pipeline.
_MOST_BRIEF = 32
_ASKS_PER_SECOND = 2000
_BRIEF = 0.001


class LoopServer(Server):
    def __init__(self, host: str, port: int, token: str | None, tls: ssl.SSLContext | None) -> None:
        super().__init__(host, port, token, tls)
        self._shared: LoopConnection | None = None
        self._connecting: asyncio.Task[MusterError | None] | None = None
        self._shares = asyncio.Semaphore(_MOST_SHARED)
        self._brief = asyncio.Semaphore(_MOST_BRIEF)

    async def ask(self, request: bytes, count: int, timeout: float, blocks: float,
                  is_short: bool) -> list[Any]:
        if blocks > _BRIEF:
            return await super().ask(request, count, timeout, blocks, is_short)
        began = time.monotonic()
        async with self._shares if is_short else self._brief:
            # Those in line would otherwise find out about a silent node a few at a time.
            if self._failed_at and min(self._failed_at.values()) > began:
                return [self._unreached(OSError("it has just failed"))] * count
            if not is_short:
                return await super().ask(request, count, timeout, blocks, is_short)
            while not (shared := self._shared) or shared.is_stale():
                if not self._connecting or self._connecting.done():
                    self._retire()
                    self._connecting = asyncio.create_task(self._share(timeout))
                if failure := await asyncio.shield(self._connecting):
                    return [failure] * count
            return await self._exchange(shared, request, count, timeout)

    def close(self) -> None:
        super().close()
        self._retire()

    def _retire(self) -> None:
        if shared := self._shared:
            self._shared = None
            shared.retire()

    async def _share(self, timeout: float) -> MusterError | None:
        try:
            connection = await self._connect(timeout)
        except (OSError, MusterError) as error:
            return self._unreached(error)
        assert isinstance(connection, LoopConnection)
        self._shared = connection
        return None

    async def _resolve(self) -> list[Any]:
        """Only a name needs the loop's thread for look-ups."""
        try:
            return socket.getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM,
                                      flags=socket.AI_NUMERICHOST)
        except socket.gaierror:
            return await asyncio.get_running_loop().getaddrinfo(
                self._host, self._port, type=socket.SOCK_STREAM)

    async def _open(self, address: str, timeout: float) -> Connection:
        connection = LoopConnection(address)
        await connection.open(self._host, self._port, self._tls, timeout)
        return connection


class _Pool:
    """The connections of one loop in one process."""

    def __init__(self, cluster: Cluster) -> None:
        self.servers = [LoopServer(*each, cluster.token, cluster.tls) for each in cluster.servers]
        self.waits = self.askers = 0
        # A loop that ends closes the generators that have begun. It has no other hook for that.
        self._closer = self._close_with_loop()
        with contextlib.suppress(StopIteration):
            self._closer.asend(None).__await__().send(None)

    async def _close_with_loop(self) -> AsyncGenerator[None, None]:
        process = os.getpid()
        try:
            yield
        finally:
            for server in self.servers if process == os.getpid() else []:
                server.close()


class LoopNodes(Nodes):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._pools: dict[tuple[int, asyncio.AbstractEventLoop], _Pool] = {}

    async def poll(self, command: Callable[[int], Sequence[Word]], wait: float,
                   since: float) -> Any:
        pool = self._pool()
        if pool.waits < _MOST_WAITS:
            pool.waits += 1
            try:
                return await super().poll(command, wait, since)
            finally:
                pool.waits -= 1
        pool.askers += 1
        try:
            longest = max(0.02, pool.askers / _ASKS_PER_SECOND)
            await asyncio.sleep(min((time.monotonic() - since) / 2, longest, wait))
            return await super().poll(command, _BRIEF, since)
        finally:
            pool.askers -= 1

    async def sleep(self, duration: float) -> None:
        await asyncio.sleep(duration)

    def _servers(self) -> Sequence[Server]:
        return self._pool().servers

    def _pool(self) -> _Pool:
        owner = os.getpid(), asyncio.get_running_loop()
        if pool := self._pools.get(owner):
            return pool
        for other in list(self._pools):
            if other[1].is_closed():
                self._pools.pop(other, None)
        return self._pools.setdefault(owner, _Pool(self.cluster))
