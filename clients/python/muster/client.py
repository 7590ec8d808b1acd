"""The client's face."""

import inspect
import math
import os
import secrets
import socket
import ssl
import threading
import time
from typing import Any, Callable, Mapping, Self, Sequence

from .handlers import check_handler
from .job import Job
from .nodes import Nodes
from .topics import Consumer, Record, records
from .values import (
    Duration, Options, Outcome, Word, encode, fields, millis, named, outcome, seconds, text,
)
from .worker import Worker

# A long wait is asked in pieces of these many seconds, so that a silent node is noticed.
_LONGEST_POLL = 10.0


class Client:
    """Threads may share one, and it may be used on both sides of a fork. It connects when needed.

    A node has `timeout` to answer, and a command goes round the nodes for `patience`.
    """

    def __init__(self, servers: str | Sequence[str] | None = None, *, token: str | None = None,
                 tls: ssl.SSLContext | None = None, timeout: Duration = 10,
                 patience: Duration = 30) -> None:
        if servers is None:
            servers = os.environ.get("MUSTER_SERVER") or "127.0.0.1"
        if tls is None and (authorities := os.environ.get("MUSTER_TLS_CA")):
            tls = ssl.create_default_context(cafile=authorities)
        self._nodes = Nodes(servers.split(",") if isinstance(servers, str) else servers,
                            token or os.environ.get("MUSTER_TOKEN"), tls,
                            seconds(timeout), seconds(patience))

    def add(self, queue: str, body: object = b"", options: Options = Options()) -> str:
        """Returns the job's id once it is stored. When in doubt, only `dedup` repeats it."""
        return text(self._nodes.call("ADDJOB", queue, encode(body), 0, *options.words(),
                                     repeatable=bool(options.dedup)))

    def wait(self, job: str, timeout: Duration = math.inf) -> Outcome | None:
        """How the job ended, or None if it has not by then."""
        deadline = time.monotonic() + seconds(timeout)
        while True:
            piece = max(0.001, min(_LONGEST_POLL, deadline - time.monotonic()))
            ended = self._nodes.call("WAITJOB", job, millis(piece), repeatable=True, blocks=piece)
            if ended or time.monotonic() >= deadline:
                return Outcome(*outcome(*ended)) if ended else None

    def show(self, job: str) -> dict[str, Any] | None:
        """The fields of SHOW. Text comes as bytes."""
        shown = self._nodes.call("SHOW", job, repeatable=True)
        return fields(shown) if shown else None

    def signal(self, job: str, name: str, payload: object = b"") -> None:
        self._nodes.call("SIGNAL", job, name, encode(payload), repeatable=False)

    def cancel(self, job: str) -> bool:
        """Whether this call ended the job."""
        return bool(self._nodes.call("CANCEL", job, repeatable=True))

    def work(self, queues: str | Sequence[str], handler: Callable[[Job], object], *,
             concurrency: int = 1, lease: Duration = 10, grace: Duration = 30,
             match: bool = False, offers: Mapping[str, int] | None = None,
             stop: threading.Event | None = None) -> None:
        """Runs `handler` on threads until `stop` is set, or Ctrl-C. What it returns is the result.

        With `match` the queues are globs. The jobs that run at one time need no more than `offers`.

        Once it is stopped, running jobs have `grace` to end. After that their own `stop` is set,
        and each is handed back when its handler returns.
        """
        if concurrency < 1 or seconds(lease) <= 0:
            raise ValueError("concurrency and lease must be above 0")
        check_handler(handler)
        if stop and inspect.iscoroutinefunction(stop.wait):
            raise TypeError("stop must be a threading.Event, and not one of asyncio's")
        Worker(self._nodes, [queues] if isinstance(queues, str) else queues, handler,
               seconds(lease), stop or threading.Event(), match, offers or {},
               ).run(concurrency, seconds(grace))

    def publish(self, topic: str, body: object, *, key: str | None = None,
                dedup: str | None = None) -> tuple[int, int]:
        """Returns the record's partition and offset. It is repeated as `add` is."""
        partition, offset = self._nodes.call(
            "TADD", topic, encode(body), *named(KEY=key, DEDUP=dedup), repeatable=bool(dedup))
        return partition, offset

    def read(self, topic: str, partition: int = 0, offset: int = 0, *,
             count: int = 100) -> list[Record]:
        return records(
            self._nodes.call("TREAD", topic, partition, offset, "COUNT", count, repeatable=True))

    def consume(self, topic: str, group: str, handler: Callable[[Record], object], *,
                lease: Duration = 30, stop: threading.Event | None = None) -> None:
        """Gives `handler` this member's share of the records, at least once each, until `stop`.

        What it raises ends the call, and the group goes on at that record. It should take less
        than half of `lease` over one.
        """
        check_handler(handler)
        member = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        Consumer(self._nodes, topic, group, member, seconds(lease)).run(
            handler, stop or threading.Event())

    def call(self, *words: Word, repeatable: bool = False) -> Any:
        """Any other command that does not wait."""
        return self._nodes.call(*words, repeatable=repeatable)

    def close(self) -> None:
        self._nodes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
