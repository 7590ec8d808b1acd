"""The client's face."""

import contextlib
import dataclasses
import inspect
import math
import os
import secrets
import socket
import ssl
import threading
import time
from typing import Any, Callable, Iterator, Mapping, Self, Sequence

from . import codec
from .actors import Actor, scan
from .handlers import check_handler
from .job import Job
from .nodes import Nodes
from .warm import Bounds
from .tasks.entries import CHECKPOINT, FAILED, STEP, TIMEOUT, Entry
from .topics import Consumer, Record, records
from .values import (
    Duration, Options, Outcome, Payload, Word, encode, fields, millis, named, outcome, seconds,
    text,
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

    def add(self, queue: str, body: object = b"", options: Options = Options(), *,
            name: str | None = None) -> str:
        """Returns the job's id once it is stored, or that of the queue's job which has its `name`.

        When in doubt, it is repeated only if it has a `name` or a `dedup`.
        """
        if name is not None:
            options = dataclasses.replace(options, name=name)
        return text(self._nodes.call("ADDJOB", queue, encode(body), 0, *options.words(),
                                     repeatable=bool(options.dedup or options.name)))

    def find(self, queue: str, name: str) -> str | None:
        """The id of the job that was added with this name, for as long as it is kept."""
        found = self._nodes.call("FINDJOB", queue, name, repeatable=True)
        return text(found) if found else None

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

    def signal(self, job: str, name: str, payload: object = b"", *,
               dedup: str | None = None) -> None:
        """A signal whose `dedup` the job has had is dropped. Only with one is it ever repeated."""
        self._nodes.call("SIGNAL", job, name, encode(payload), *named(DEDUP=dedup),
                         repeatable=bool(dedup))

    def follow(self, job: str, stream: str = "log", *, start: int = 0) -> Iterator[Payload]:
        """The items of a job's stream from index `start`, as they come, until the job has ended."""
        while True:
            start, items, has_ended = self._nodes.call(
                "FOLLOW", job, stream, "FROM", start, "TIMEOUT", millis(_LONGEST_POLL),
                repeatable=True, blocks=_LONGEST_POLL)
            yield from map(Payload, items)
            if has_ended and not items:
                return

    def step_value(self, job: str, name: str, default: object = None) -> Any:
        """What a step or a checkpoint has recorded, or `default` if it has no value.

        A signal's payload, a child's id and a shell's text come as a `Payload`.
        """
        row = self._nodes.call("STEPSHOW", job, name, repeatable=True)
        entry = Entry(row) if row else None
        if not entry or not entry.is_answered or entry.state in (FAILED, TIMEOUT):
            return default
        if entry.kind in (STEP, CHECKPOINT):
            with contextlib.suppress(ValueError):
                return codec.load(entry.value or b"")
        return Payload(entry.value or b"")

    def cancel(self, job: str) -> bool:
        """Whether this call ended the job."""
        return bool(self._nodes.call("CANCEL", job, repeatable=True))

    def actor(self, queue: str, key: str) -> Actor:
        return Actor(self, queue, key)

    def actors(self, queue: str, *, prefix: str = "",
               with_state: bool = False) -> Iterator[dict[str, Any]]:
        """Those that have a state or a timer, in their keys' order, as `Actor.show` gives them."""
        return scan(self, queue, prefix, with_state)

    def work(self, queues: str | Sequence[str], handler: Callable[[Job], object], *,
             concurrency: int = 1, lease: Duration = 10, grace: Duration = 30,
             match: bool = False, actors: bool = False, offers: Mapping[str, int] | None = None,
             stop: threading.Event | None = None, max_warm: int = 1000,
             max_warm_bytes: int = 256 << 20, max_warm_idle: Duration = 600) -> None:
        """Runs `handler` on threads until `stop` is set, or Ctrl-C. What it returns is the result.

        With `match` the queues are globs. The jobs that run at one time need no more than `offers`.
        With `actors`, a job is a message to the actor of its key, and has its `state`.
        The `max_warm` options bound the handlers that keep their threads while their tasks wait.

        Once it is stopped, a task is handed back before its next step, and running jobs have
        `grace` to end. After that their own `stop` is set, and each is handed back when its handler
        returns.
        """
        if concurrency < 1 or seconds(lease) <= 0:
            raise ValueError("concurrency and lease must be above 0")
        bounds = Bounds(max_warm, max_warm_bytes, seconds(max_warm_idle))
        if min(bounds.count, bounds.size, bounds.idle) < 0:
            raise ValueError("the max_warm options must not be negative")
        check_handler(handler)
        if stop and inspect.iscoroutinefunction(stop.wait):
            raise TypeError("stop must be a threading.Event, and not one of asyncio's")
        Worker(self._nodes, [queues] if isinstance(queues, str) else queues, handler,
               seconds(lease), stop or threading.Event(), match, actors, offers or {}, bounds,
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
