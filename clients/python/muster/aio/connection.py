"""A connection on an event loop, which many calls may share."""

import asyncio
import selectors
import ssl
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Callable

from ..connection import Connection

_TICKS = 8


class Silence:
    """A timeout that counts only the time in which the loop turns.

    After the loop has been blocked, an answer may be there unread, or the request still unsent.
    """

    def __init__(self, timeout: float, expire: Callable[[], object]) -> None:
        self._tick, self._expire, self._left = timeout / _TICKS, expire, _TICKS
        self._timer = asyncio.get_running_loop().call_later(self._tick, self._count)

    def reset(self) -> None:
        self._left = _TICKS + 1

    def cancel(self) -> None:
        self._timer.cancel()

    def _count(self) -> None:
        self._left -= 1
        if self._left:
            self._timer = asyncio.get_running_loop().call_later(self._tick, self._count)
        else:
            self._expire()


@dataclass(slots=True)
class _Asked:
    """It keeps its place if its caller is cancelled, so the replies stay in step."""

    count: int
    answered: "asyncio.Future[list[Any]]"
    replies: list[Any] = field(default_factory=list)


class LoopConnection(Connection, asyncio.Protocol):
    def __init__(self, address: str) -> None:
        super().__init__(address)
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._asked: deque[_Asked] = deque()
        self._unsent: list[bytes] = []
        self._silence: Silence | None = None
        self._is_retired = False

    async def open(self, host: str, port: int, tls: ssl.SSLContext | None, timeout: float) -> None:
        async with asyncio.timeout(None) as limit:
            silence = Silence(timeout, lambda: limit.reschedule(0))
            try:
                self._transport, _ = await self._loop.create_connection(
                    lambda: self, self.address, port, ssl=tls,
                    server_hostname=host if tls else None)
            finally:
                silence.cancel()
        self._readable.register(self._transport.get_extra_info("socket").fileno(),
                                selectors.EVENT_READ)

    async def ask(self, request: bytes, timeout: float, count: int = 1) -> list[Any]:
        if not self._transport or self._transport.is_closing():
            raise ConnectionError("the connection closed")
        if not self._asked:
            self._silence = Silence(timeout, lambda: self._fail(TimeoutError("timed out")))
            self._transport.write(request)
        else:  # Those of one turn of the loop go in one write.
            if not self._unsent:
                self._loop.call_soon(self._flush)
            self._unsent.append(request)
        self._asked.append(asked := _Asked(count, self._loop.create_future()))
        return await asked.answered

    def is_stale(self) -> bool:
        return not self._transport or (not self._asked and super().is_stale())

    def retire(self) -> None:
        """Closes it once nobody waits for an answer."""
        self._is_retired = True
        if all(asked.answered.done() for asked in self._asked):
            self.close()

    def close(self) -> None:
        self._fail(ConnectionError("the connection closed"))

    def data_received(self, data: bytes) -> None:
        try:
            for reply in self._parser.feed(data):
                if not self._asked:
                    raise ConnectionError(reply)
                asked = self._asked[0]
                asked.replies.append(reply)
                if len(asked.replies) == asked.count and not self._asked.popleft().answered.done():
                    asked.answered.set_result(asked.replies)
        except ConnectionError as error:
            self._fail(error)
        if self._silence:
            (self._silence.reset if self._asked else self._silence.cancel)()
        if self._is_retired:
            self.retire()

    def connection_lost(self, error: Exception | None) -> None:
        self._fail(ConnectionError(error or "the connection closed"))

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        if self._transport:
            self._transport.write(b"".join(unsent))

    def _fail(self, error: OSError) -> None:
        if self._silence:
            self._silence.cancel()
        if self._transport:
            self._transport.abort()
            self._transport = None
        while self._asked:
            if not (answered := self._asked.popleft().answered).done():
                answered.set_exception(error)
