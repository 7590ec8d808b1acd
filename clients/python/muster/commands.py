"""The client's calls, written once for `Client` and `AsyncClient`, which describe them."""

import contextlib
import dataclasses
import time
from typing import Any, Iterable

from . import codec
from .errors import MusterError
from .nodes import Nodes
from .resp import frame
from .tasks.entries import CHECKPOINT, FAILED, STEP, TIMEOUT, Entry
from .topics import Record, records
from .tracing import job_words
from .values import (
    Duration, NewJob, Options, Outcome, Payload, batches, encode, fields, flags, named, outcome,
    seconds, text,
)

# A long wait is asked in pieces of these many seconds, so that a silent node is noticed.
_LONGEST_POLL = 10.0


async def add(nodes: Nodes, queue: str, body: object, options: Options,
              name: str | None = None) -> str:
    if name is not None:
        options = dataclasses.replace(options, name=name)
    return text(await nodes.call("ADDJOB", queue, encode(body), 0, *job_words(options),
                                 repeatable=_is_repeatable(options)))


async def add_many(nodes: Nodes, queue: str, bodies: Iterable[object],
                   options: Options) -> list[str]:
    if isinstance(bodies, (str, bytes)):
        raise TypeError("that would add a job for each character; give a list")
    common, is_repeatable = job_words(options), True

    def request(item: object) -> bytes:
        nonlocal is_repeatable
        body, own = (item.body, item.options) if isinstance(item, NewJob) else (item, None)
        is_repeatable &= _is_repeatable(own or options)
        return frame(["ADDJOB", queue, encode(body), 0, *(job_words(own) if own else common)])

    added: list[Any] = []
    # All are encoded first, so that a bad body adds none.
    for _, batch in batches(list(map(request, bodies))):
        replies = await nodes.send(batch, repeatable=is_repeatable)
        added += (text(reply) if isinstance(reply, bytes) else None for reply in replies)
        if refusal := next((each for each in replies if isinstance(each, MusterError)), None):
            error = type(refusal)(*refusal.args)
            error.added = added
            raise error
    return added


async def find(nodes: Nodes, queue: str, name: str) -> str | None:
    found = await nodes.call("FINDJOB", queue, name, repeatable=True)
    return text(found) if found else None


async def wait(nodes: Nodes, job: str, timeout: Duration) -> Outcome | None:
    began = time.monotonic()
    deadline = began + seconds(timeout)
    while True:
        piece = max(0.001, min(_LONGEST_POLL, deadline - time.monotonic()))
        ended = await nodes.poll(lambda ms: ["WAITJOB", job, ms], piece, began)
        if ended or time.monotonic() >= deadline:
            return Outcome(*outcome(*ended)) if ended else None


async def show(nodes: Nodes, job: str) -> dict[str, Any] | None:
    shown = await nodes.call("SHOW", job, repeatable=True)
    return fields(shown) if shown else None


async def signal(nodes: Nodes, job: str, name: str, payload: object, dedup: str | None) -> None:
    await nodes.call("SIGNAL", job, name, encode(payload), *named(DEDUP=dedup),
                     repeatable=bool(dedup))


async def follow(nodes: Nodes, job: str, stream: str, start: int) -> tuple[int, list[Payload]]:
    """Waits for items, and gives where to go on. There are none once the job has ended."""
    began = time.monotonic()
    while True:
        start, items, has_ended = await nodes.poll(
            lambda ms: ["FOLLOW", job, stream, "FROM", start, "TIMEOUT", ms], _LONGEST_POLL, began)
        if items or has_ended:
            return start, list(map(Payload, items))


async def step_value(nodes: Nodes, job: str, name: str, default: object) -> Any:
    row = await nodes.call("STEPSHOW", job, name, repeatable=True)
    entry = Entry(row) if row else None
    if not entry or not entry.is_answered or entry.state in (FAILED, TIMEOUT):
        return default
    if entry.kind in (STEP, CHECKPOINT):
        with contextlib.suppress(ValueError):
            return codec.load(entry.value or b"")
    return Payload(entry.value or b"")


async def cancel(nodes: Nodes, job: str) -> bool:
    return bool(await nodes.call("CANCEL", job, repeatable=True))


async def scan_actors(nodes: Nodes, queue: str, prefix: str, with_state: bool,
                      after: bytes | None) -> tuple[bytes, list[dict[str, Any]]]:
    """A page, and where to go on. That is empty after the last."""
    following, actors = await nodes.call(
        "ASCAN", queue, *named(PREFIX=prefix or None, AFTER=after), *flags(WITHSTATE=with_state),
        repeatable=True)
    return following, list(map(fields, actors))


async def publish(nodes: Nodes, topic: str, body: object, key: str | None,
                  dedup: str | None) -> tuple[int, int]:
    partition, offset = await nodes.call(
        "TADD", topic, encode(body), *named(KEY=key, DEDUP=dedup), repeatable=bool(dedup))
    return partition, offset


async def read(nodes: Nodes, topic: str, partition: int, offset: int, count: int) -> list[Record]:
    return records(
        await nodes.call("TREAD", topic, partition, offset, "COUNT", count, repeatable=True))


def _is_repeatable(options: Options) -> bool:
    return bool(options.dedup or options.name)
