"""Records, and a member of a consumer group."""

import contextlib
import threading
import time
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Callable

from .errors import MusterError, Unavailable, Unknown, log
from .handlers import call
from .nodes import Nodes
from .values import Payload, millis, text


@dataclass(frozen=True)
class Record:
    partition: int
    offset: int
    key: str | None
    body: Payload
    time: datetime


def records(rows: list[Any]) -> list[Record]:
    return [
        Record(partition, offset, text(key) if key else None, Payload(body),
               datetime.fromtimestamp(at / 1000, timezone.utc))
        for partition, offset, key, body, at in rows
    ]


class Consumer:
    def __init__(self, nodes: Nodes, topic: str, group: str, member: str, lease: float) -> None:
        self._nodes, self._member, self._lease = nodes, (topic, group, member), lease

    def run(self, handler: Callable[[Record], object], stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                self._turn(handler, stop)
        finally:
            with contextlib.suppress(MusterError):
                self._nodes.call("TLEAVE", *self._member, repeatable=True, patience=0)

    def _turn(self, handler: Callable[[Record], object], stop: threading.Event) -> None:
        # REWIND reads from what is committed, so it is all one which connection a poll takes.
        polled = self._call("TPOLL", "REWIND", "TIMEOUT", 1000, "LEASE", f"{millis(self._lease)}ms")
        if polled is None:
            return
        generation, rows = polled
        renew_at = time.monotonic() + self._lease / 3
        reached: dict[int, int] = {}
        try:
            for record in records(rows):
                call("the handler", handler, record)
                reached[record.partition] = record.offset + 1
                if stop.is_set() or time.monotonic() > renew_at:
                    break
        finally:
            for partition, offset in reached.items():
                self._call("TCOMMIT", generation, partition, offset)

    def _call(self, command: str, *words: str | int) -> Any:
        """None after a failure that the next poll gets over."""
        try:
            return self._nodes.call(command, *self._member, *words, repeatable=True, blocks=1)
        except MusterError as error:
            if not isinstance(error, (Unavailable, Unknown)) and \
                    error.code not in ("STALE", "OUTOFRANGE"):
                raise
            log.warning("%s of %r: %s", command, self._member[0], error)
            return None
