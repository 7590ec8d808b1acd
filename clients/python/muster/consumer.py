"""A member of a consumer group. A keeper renews its membership while the handler runs."""

import contextlib
import itertools
import secrets
import socket
import threading
import time
from typing import Any, Callable, Iterator

from .coroutines import complete
from .errors import OUTAGES, MusterError, log
from .keeper.link import Keeper
from .keeper.presence import check_in
from .nodes import Nodes
from .resp import frame
from .topics import Record, records
from .values import Word, millis
from .working import handlers
from .working.hosting import Backends

RecordHandler = Callable[[Record], object]

# Seconds that a poll waits, and after which a slow batch is committed and the rest polled anew.
_TURN = 1.0


class Consumer:
    def __init__(self, topic: str, group: str, handler: RecordHandler, lease: float,
                 stop_timeout: float, backends: Backends, stop: threading.Event) -> None:
        handlers.check_handler(handler)
        if lease <= 0 or stop_timeout < 0:
            raise ValueError("lease must be above 0, and stop_timeout must not be negative")
        self.stop, self._stop_timeout = stop, stop_timeout
        self._handler, self._backends = handler, backends
        self._member = topic, group, f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._lease = "LEASE", f"{millis(lease)}ms"
        self._keeper = Keeper(backends.nodes.cluster, lease, stop.set,
                              check_in=check_in(topics=[topic]),
                              membership=frame(["TJOIN", *self._member, *self._lease]))
        self._generation = 0
        self._reached: dict[int, int] = {}  # By partition, and not yet committed.
        self._served: dict[int, float] = {}  # When each partition last had a turn.
        self._handling: Record | None = None
        self._is_leaving = False
        self._ended = threading.Event()
        self._failure: BaseException | None = None

    def run(self) -> None:
        backend = self._backends.choose(handlers.is_async(self._handler))
        runner = None

        async def consume() -> None:
            nonlocal runner
            runner = backend.current()
            await self._consume(backend.nodes, backend.is_loop)

        with contextlib.closing(self._backends):
            self._keeper.start()
            try:
                backend.start(consume)
                while not (self._ended.wait(0.05) or self.stop.is_set()):
                    pass
            finally:
                self._wait_for_handler()
                backend.cancel(runner)
                self._leave()
        if self._failure:
            raise self._failure

    def end_grace(self) -> None:
        self._stop_timeout = 0

    def _wait_for_handler(self) -> None:
        self._is_leaving, began = True, time.monotonic()
        self._keeper.drain()
        while not self._ended.wait(0.01):
            waited = time.monotonic() - began
            if (record := self._handling) and waited >= self._stop_timeout:
                log.error("the handler of %r is abandoned at offset %d of partition %d: it was to "
                          "stop %g s ago", self._member[0], record.offset, record.partition,
                          self._stop_timeout)
                return
            if waited >= self._stop_timeout + 2 * _TURN:  # No node answers, or the loop is blocked.
                return

    def _leave(self) -> None:
        nodes = self._backends.nodes
        self._keeper.close()
        with contextlib.suppress(MusterError):
            complete(self._commit(nodes, patience=0))
            complete(nodes.call("TLEAVE", *self._member, repeatable=True, patience=0))

    async def _consume(self, nodes: Nodes, is_async: bool) -> None:
        try:
            while not self._is_over():
                await self._turn(nodes, is_async)
        except BaseException as error:
            if not (self._is_leaving and not isinstance(error, Exception)):
                self._failure = error
        finally:
            self._ended.set()

    async def _turn(self, nodes: Nodes, is_async: bool) -> None:
        self._keeper.keep_membership(has_records=False)
        # REWIND reads from what is committed, so it is all one which connection a poll takes.
        polled = await self._call(nodes, "TPOLL", "REWIND", "TIMEOUT", millis(_TURN), *self._lease)
        if polled is None:
            return
        self._generation, rows = polled
        if rows:
            self._keeper.keep_membership(has_records=True)
        began = time.monotonic()
        for record in self._in_turns(records(rows)):
            if self._is_over() or time.monotonic() - began > _TURN:
                break
            self._handling = record
            await handlers.call("the handler", self._handler, record, is_async)
            self._handling = None
            self._reached[record.partition] = record.offset + 1
            self._served[record.partition] = time.monotonic()
        if not self._is_over():
            await self._commit(nodes)

    def _in_turns(self, batch: list[Record]) -> Iterator[Record]:
        """One of each partition at a time, starting with that which has waited longest."""
        lines: dict[int, list[Record]] = {}
        for record in sorted(batch, key=lambda each: self._served.get(each.partition, 0)):
            lines.setdefault(record.partition, []).append(record)
        return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*lines.values())))

    async def _commit(self, nodes: Nodes, patience: float | None = None) -> None:
        for partition, offset in list(self._reached.items()):
            await self._call(nodes, "TCOMMIT", self._generation, partition, offset,
                             patience=patience)
            self._reached.pop(partition, None)

    async def _call(self, nodes: Nodes, command: str, *words: Word,
                    patience: float | None = None) -> Any:
        """None after a failure that the next poll gets over."""
        try:
            return await nodes.call(command, *self._member, *words, repeatable=True, blocks=_TURN,
                                    patience=patience)
        except MusterError as error:
            if not isinstance(error, OUTAGES) and error.code not in ("STALE", "OUTOFRANGE"):
                raise
            log.warning("%s of %r: %s", command, self._member[0], error)
            return None

    def _is_over(self) -> bool:
        return self._is_leaving or self.stop.is_set()
