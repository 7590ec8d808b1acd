"""The values, writes and progress that wait for the next exchange."""

import math
from collections import deque
from typing import Callable

from ..errors import MusterError
from .requests import Exchange, Store, Write
from .strands import Call

# The seconds that they wait for an exchange, before one is sent for their sake.
_WRITE_DELAY = 0.002
_PROGRESS_DELAY = 0.05
# A writer that is this far ahead of the server waits.
_MOST_BYTES_AHEAD = 4 << 20
_MOST_WRITES_AHEAD = 5_000
# One that cannot wait, on an event loop, is refused here.
_MOST_BYTES_UNSENT = 256 << 20
# An exchange takes no more once it has this much, and so stays within the server's limits.
_FULL_BYTES = 32 << 20
_FULL_COUNT = 10_000


class Outbox:
    def __init__(self, written: int, clock: Callable[[], float]) -> None:
        """The server has all writes that came before the answer whose order is `written`."""
        self._written, self._clock = written, clock
        self._order = self._index = 0
        self._writes: deque[Write] = deque()
        self._write_bytes = 0
        self._writes_at = math.inf
        self._progress: str | None = None
        self._progress_at = math.inf
        self.stores: deque[tuple[Store, Call | None]] = deque()

    @property
    def is_full(self) -> bool:
        return self._write_bytes > _MOST_BYTES_AHEAD or len(self._writes) > _MOST_WRITES_AHEAD

    def due_at(self, *, with_progress: bool) -> float:
        """When to send what is here. A store that no call waits for goes with something else."""
        if self.stores and any(call for _, call in self.stores):
            return 0
        return min(self._writes_at, self._progress_at) if with_progress else self._writes_at

    def note_delivered(self, order: int) -> None:
        """An answer has been delivered outside any action. Writes are counted from the latest."""
        if order > self._order:
            self._order, self._index = order, 0

    def write(self, stream: str, item: bytes, *, may_be_replayed: bool) -> None:
        if self._write_bytes + 32 * len(self._writes) > _MOST_BYTES_UNSENT:
            raise MusterError("TOOBIG 256 MiB of writes are unsent; await something between them")
        after = None
        if may_be_replayed:
            if self._order < self._written:
                return
            after = self._order, self._index
            self._index += 1
        if not self._writes:
            self._writes_at = self._clock() + _WRITE_DELAY
        self._writes.append(Write(stream, item, after))
        self._write_bytes += len(item)

    def set_progress(self, text: str) -> None:
        if self._progress is None:
            self._progress_at = self._clock() + _PROGRESS_DELAY
        self._progress = text

    def fill(self, exchange: Exchange, *, with_progress: bool) -> dict[bytes, Call | None]:
        """Returns who waits for each store. No store overtakes a write, which a replay may skip."""
        if with_progress:
            exchange.progress, self._progress, self._progress_at = self._progress, None, math.inf
        size = 0
        while self._writes and size < _FULL_BYTES and len(exchange.writes) < _FULL_COUNT:
            exchange.writes.append(self._writes.popleft())
            size += len(exchange.writes[-1].item)
        self._write_bytes -= size
        callers: dict[bytes, Call | None] = {}
        if self._writes:
            return callers
        self._writes_at = math.inf
        while self.stores and size < _FULL_BYTES and len(callers) < _FULL_COUNT:
            if self.stores[0][0].name in callers:
                break
            store, call = self.stores.popleft()
            callers[store.name] = call
            exchange.stores.append(store)
            size += len(store.value)
        return callers
