"""Children and undos: the jobs that a task starts."""

from typing import Any, Iterable, Iterator

from ..tracing import job_words
from ..values import Child, Undo, Word, batches, encode, outcome, text
from . import calls
from .entries import CHILD, JOIN, MAP, UNDO, Entry
from .requests import Command, Wait
from .task import Task


async def spawn(task: Task, name: bytes, queue: str, body: object, options: Command) -> str:
    async with calls.Claim(task, name, CHILD) as entry:
        if entry:
            return text(await calls.whole_value(task, entry))
        return text((await calls.send(task, ["SPAWN", name, queue, encode(body), *options]))[0])


async def spawn_many(task: Task, name: bytes, queue: str, bodies: Iterable[object],
                     options: Command) -> int:
    """Returns how many there are. The server skips those that it has."""
    count = 0
    for start, batch in _batches(bodies):
        names = [b"%b/%d" % (name, start + offset) for offset in range(len(batch))]
        commands: list[Command] = [["SPAWN", child, queue, body, *options]
                                   for child, body in zip(names, batch)]
        await calls.send(task, *commands)
        with task as strand:
            for child in names:
                task.journal.replay.release(child, CHILD)  # The step may be on its second try.
                task.journal.claim(strand, child, CHILD)
        count += len(batch)
    return count


async def undo(task: Task, name: bytes, job: Undo, *, may_repeat: bool = False) -> None:
    """A step's undo `may_repeat`, as the step does if its action raises."""
    if may_repeat and name in task.undos_of_steps:
        return
    async with calls.Claim(task, name, UNDO) as entry:
        if not entry:
            await calls.send(
                task, ["UNDO", name, job.queue, encode(job.body), *job_words(job.options)])
    if may_repeat:
        task.undos_of_steps.add(name)


async def join(task: Task, name: bytes, *flags: Word) -> list[Child]:
    async with calls.Claim(task, name, JOIN) as entry:
        if not (entry and entry.is_answered):
            entry = await calls.wait(task, Wait(name, "join", flags))
        return await _outcomes(task, entry)


async def map_over(task: Task, name: bytes, queue: str, items: Iterable[object],
                   options: Command) -> list[Child]:
    async with calls.Claim(task, name, MAP) as entry:
        if not (entry and entry.is_answered):
            stored: int | None = entry.field(b"total") if entry else None
            for start, batch in _batches(items):
                if stored is None or start + len(batch) > stored:
                    words = (word for body in batch for word in (b"ITEM", body))
                    [stored] = await calls.send(
                        task, ["MAP", name, queue, "FROM", start, *options, *words])
            if stored is None:
                await calls.send(task, ["MAP", name, queue, *options])
            entry = await calls.wait(task, Wait(name, "join"))
        return await _outcomes(task, entry)


def _batches(bodies: Iterable[object]) -> Iterator[tuple[int, list[bytes]]]:
    if isinstance(bodies, (str, bytes)):
        raise TypeError("that would start a child for each character; give a list")
    return batches(map(encode, bodies))


async def _outcomes(task: Task, entry: Entry) -> list[Child]:
    """The entry has them itself only if they are few and small."""
    rows: list[Any] = list(entry.field(b"children") or [])
    while len(rows) != entry.field(b"total") and (
            page := (await calls.send(task, ["JOIN", entry.name, "SKIP", len(rows)]))[0]):
        rows += page
    with task:
        task.journal.replay.size += sum(len(row[3]) for row in rows)
    return [Child(*outcome(status, said), text(name), text(child))
            for name, child, status, said in rows]
