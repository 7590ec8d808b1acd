"""Failover: a command goes to the node that answered last, and to the next when that one fails."""

import os
import random
import ssl
import time
from dataclasses import dataclass
from typing import Any, Callable, Sequence

from .errors import OUTAGES, MusterError, Unavailable, Unknown
from .resp import frame
from .server import Server, has_outage, parse_server
from .values import Duration, Word, millis, seconds


@dataclass(frozen=True)
class Cluster:
    """How to reach the nodes."""

    servers: list[tuple[str, int]]
    token: str | None
    tls: ssl.SSLContext | None
    timeout: float
    patience: float

    @staticmethod
    def of(servers: str | Sequence[str] | None, token: str | None, tls: ssl.SSLContext | None,
           timeout: Duration, patience: Duration) -> "Cluster":
        """What is not given comes from the environment."""
        if servers is None:
            servers = os.environ.get("MUSTER_SERVER") or "127.0.0.1"
        if tls is None and (authorities := os.environ.get("MUSTER_TLS_CA")):
            tls = ssl.create_default_context(cafile=authorities)
        names = servers.split(",") if isinstance(servers, str) else servers
        listed = list(map(parse_server, names))
        if not listed:
            raise ValueError("no server is given")
        return Cluster(listed, token or os.environ.get("MUSTER_TOKEN"), tls, seconds(timeout),
                       seconds(patience))


class Nodes:
    """Its coroutines block. Those of `aio.nodes.LoopNodes` suspend."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._current = 0
        self._owned: tuple[int, Sequence[Server]] = 0, []

    async def call(self, *words: Word, repeatable: bool, blocks: float = 0, is_short: bool = True,
                   patience: float | None = None) -> Any:
        """`repeatable` says that applying it twice does no harm; `blocks`, how long it may wait."""
        [reply] = await self.send([frame(words)], repeatable=repeatable, blocks=blocks,
                                  is_short=is_short, patience=patience)
        if isinstance(reply, MusterError):
            raise reply
        return reply

    async def poll(self, command: Callable[[int], Sequence[Word]], wait: float,
                   since: float) -> Any:
        """Sends `command(ms)`, which waits for up to `wait`. There has been no news `since`."""
        return await self.call(*command(millis(wait)), repeatable=True, blocks=wait)

    async def send(self, requests: Sequence[bytes], *, repeatable: bool, blocks: float = 0,
                   is_short: bool = True, patience: float | None = None) -> list[Any]:
        """A reply or an error for each. Those that meet an outage are sent to the next node."""
        deadline = time.monotonic() + (self.cluster.patience if patience is None else patience)
        replies = await self.try_once(requests, blocks=blocks, is_short=is_short)
        worth_repeating: tuple[type, ...] = OUTAGES if repeatable else (Unavailable,)
        tries = 1
        while left := [n for n, reply in enumerate(replies) if isinstance(reply, worth_repeating)]:
            if tries % len(self.cluster.servers) == 0:
                if time.monotonic() >= deadline:
                    break
                await self.sleep(random.uniform(0.05, 0.25))
            tries += 1
            again = await self.try_once([requests[n] for n in left], blocks=blocks,
                                        is_short=is_short)
            for n, reply in zip(left, again):
                if not (isinstance(reply, Unavailable) and isinstance(replies[n], Unknown)):
                    replies[n] = reply
        return replies

    async def try_once(self, requests: Sequence[bytes], *, blocks: float = 0, is_short: bool = True,
                       timeout: float | None = None) -> list[Any]:
        """Asks one node. After an outage the next request goes to another."""
        index = self._current
        replies = await self._servers()[index].ask(
            b"".join(requests), len(requests), timeout or self.cluster.timeout, blocks,
            is_short and not blocks)
        if index == self._current and has_outage(replies):
            self._current = (index + 1) % len(self.cluster.servers)
        return replies

    def move_on(self) -> None:
        """For an outage that is told inside a reply."""
        self._servers()[self._current].avoid()
        self._current = (self._current + 1) % len(self.cluster.servers)

    def stop_waiting(self) -> None:
        """Has the commands that wait at a node answered now."""
        for server in self._servers():
            server.stop_waiting()

    async def sleep(self, duration: float) -> None:
        time.sleep(duration)

    def close(self) -> None:
        for server in self._servers():
            server.close()

    def _servers(self) -> Sequence[Server]:
        """This process's own.

        After a fork, an inherited connection would give it another process's answers, and an
        inherited lock may be held for ever. It asks for its id, since a server that forks in C,
        as uWSGI does, runs none of Python's hooks.
        """
        process, servers = self._owned
        if process != os.getpid():
            cluster = self.cluster
            servers = [Server(*each, cluster.token, cluster.tls) for each in cluster.servers]
            self._owned = os.getpid(), servers
        return servers
