"""What all kinds of step have in common. Each function may block, and may raise `Interrupted`."""

import asyncio
from typing import Any, NoReturn

from .. import codec
from ..errors import Interrupted, MusterError
from .entries import CHECKPOINT, DONE, LARGEST_VALUE, STEP, Entry, shown
from .requests import Command, Pipeline, Store, Wait
from .task import Task


class Claim:
    """`async with Claim(…) as entry:` takes a name for a call, and gives what is recorded.

    If that is an answer, it is delivered in its turn. If the call raises, the name is free again.
    """

    __slots__ = ("_task", "_name", "_kind", "is_final")

    def __init__(self, task: Task, name: bytes, kind: bytes) -> None:
        self._task, self._name, self._kind = task, name, kind
        #: Set once the call has its answer, so that the name stays taken whatever is raised.
        self.is_final = False

    async def __aenter__(self) -> Entry | None:
        task = self._task
        with task as strand:
            entry = task.journal.claim(strand, self._name, self._kind)
            if entry and entry.is_answered:
                self.is_final = True
                try:
                    await task.block(strand, task.journal.recall(strand, entry))
                except asyncio.CancelledError:
                    task.journal.replay.release(self._name, self._kind)
                    task.journal.replay.keep(entry)
                    raise
        if not task.has_record and self._kind == STEP:
            return await look_up(task, self._name)
        return entry

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and not self.is_final:
            with self._task:
                self._task.journal.replay.release(self._name, self._kind)


async def look_up(task: Task, name: bytes) -> Entry | None:
    """Asks the server for a step or a checkpoint."""
    [value] = await send(task, ["STEPGET", name])
    return None if value is None else Entry([name, CHECKPOINT, DONE, 0, value])


async def send(task: Task, *commands: Command) -> list[Any]:
    with task as strand:
        replies: list[Any] = await task.block(
            strand, task.journal.send(strand, Pipeline(commands)))
        return replies


async def store(task: Task, request: Store) -> Entry:
    with task as strand:
        entry: Entry = await task.block(strand, task.journal.store(strand, request))
        return entry


async def wait(task: Task, request: Wait) -> Entry:
    with task as strand:
        entry: Entry = await task.block(strand, task.journal.wait(strand, request))
        return entry


def park(task: Task, reason: str) -> NoReturn:
    with task:
        task.journal.park(reason)
    raise Interrupted


async def whole_value(task: Task, entry: Entry) -> bytes:
    """A large value is left out of the record, and fetched only if it is asked for."""
    if entry.value is not None:
        return entry.value
    try:
        [row] = await task.run.persist(["STEPSHOW", task.run.id, entry.name])
    except MusterError as error:
        if error.code != "NOJOB":
            raise
        row = None
    with task:
        if row is None:  # The job was deleted, or redriven from an earlier step.
            task.run.halt(is_lost=False)
            raise Interrupted
        value = Entry(row).value or b""
        task.journal.replay.size += len(value)
        return value


def dump(task: Task, name: bytes, value: object) -> bytes:
    """Parks the task if the value cannot be kept: a retry would only repeat the work."""
    try:
        stored = codec.dump(value)
    except codec.Unsupported as error:
        park(task, f"step {shown(name)} gave {error}, which cannot be recorded; "
                   "convert it to dicts, lists and plain values")
    if len(stored) > LARGEST_VALUE:
        park(task, f"step {shown(name)} gave {len(stored)} bytes, and at most 16 MiB are recorded")
    return stored


async def load(task: Task, entry: Entry) -> Any:
    try:
        return codec.load(entry.value or await whole_value(task, entry))
    except ValueError as error:
        park(task, f"what is recorded for {shown(entry.name)} does not decode: {error}")
