"""Children and undos: the jobs that a task starts."""

from typing import Any, Iterable, Iterator

from ..values import Child, Undo, Word, encode, outcome, text
from . import calls
from .entries import CHILD, JOIN, MAP, UNDO, Entry
from .requests import Command, Wait
from .task import Task

# What is enough for one round trip.
_BATCH_COUNT = 1_000
_BATCH_BYTES = 4 << 20


def spawn(task: Task, name: bytes, queue: str, body: object, options: Command) -> str:
    with calls.Claim(task, name, CHILD) as entry:
        if entry:
            return text(calls.whole_value(task, entry))
        return text(calls.send(task, ["SPAWN", name, queue, encode(body), *options])[0])


def spawn_many(task: Task, name: bytes, queue: str, bodies: Iterable[object],
               options: Command) -> int:
    """Returns how many there are. The server skips those that it has."""
    count = 0
    for start, batch in _batches(bodies):
        names = [b"%b/%d" % (name, start + offset) for offset in range(len(batch))]
        commands: list[Command] = [["SPAWN", child, queue, body, *options]
                                   for child, body in zip(names, batch)]
        calls.send(task, *commands)
        with task as strand:
            for child in names:
                task.journal.replay.release(child, CHILD)  # The step may be on its second try.
                task.journal.claim(strand, child, CHILD)
        count += len(batch)
    return count


def undo(task: Task, name: bytes, job: Undo, *, may_repeat: bool = False) -> None:
    """A step's undo `may_repeat`, as the step does if its action raises."""
    if may_repeat and name in task.undos_of_steps:
        return
    with calls.Claim(task, name, UNDO) as entry:
        if not entry:
            calls.send(task, ["UNDO", name, job.queue, encode(job.body), *job.options.words()])
    if may_repeat:
        task.undos_of_steps.add(name)


def join(task: Task, name: bytes, *flags: Word) -> list[Child]:
    with calls.Claim(task, name, JOIN) as entry:
        if not (entry and entry.is_answered):
            entry = calls.wait(task, Wait(name, "join", flags))
        return _outcomes(task, entry)


def map_over(task: Task, name: bytes, queue: str, items: Iterable[object],
             options: Command) -> list[Child]:
    with calls.Claim(task, name, MAP) as entry:
        if not (entry and entry.is_answered):
            stored: int | None = entry.field(b"total") if entry else None
            for start, batch in _batches(items):
                if stored is None or start + len(batch) > stored:
                    words = (word for body in batch for word in (b"ITEM", body))
                    [stored] = calls.send(
                        task, ["MAP", name, queue, "FROM", start, *options, *words])
            if stored is None:
                calls.send(task, ["MAP", name, queue, *options])
            entry = calls.wait(task, Wait(name, "join"))
        return _outcomes(task, entry)


def _batches(bodies: Iterable[object]) -> Iterator[tuple[int, list[bytes]]]:
    """Each with the index of its first body."""
    if isinstance(bodies, (str, bytes)):
        raise TypeError("that would start a child for each character; give a list")
    batch: list[bytes] = []
    start = size = 0
    for body in bodies:
        batch.append(encode(body))
        size += len(batch[-1])
        if len(batch) >= _BATCH_COUNT or size >= _BATCH_BYTES:
            yield start, batch
            start, size, batch = start + len(batch), 0, []
    if batch:
        yield start, batch


def _outcomes(task: Task, entry: Entry) -> list[Child]:
    """The entry has them itself only if they are few and small."""
    rows: list[Any] = list(entry.field(b"children") or [])
    while len(rows) != entry.field(b"total") and (
            page := calls.send(task, ["JOIN", entry.name, "SKIP", len(rows)])[0]):
        rows += page
    with task:
        task.journal.replay.size += sum(len(row[3]) for row in rows)
    return [Child(*outcome(status, said), text(name), text(child))
            for name, child, status, said in rows]
