"""Checkpoints, and the loops that are made of them."""

import contextvars
import itertools
from typing import Any, Awaitable, Callable, Iterable, Sized, TypeVar

from ..working import handlers
from . import calls
from .entries import STEP, Entry
from .requests import Store
from .task import Task

T = TypeVar("T")

Advance = Callable[[T], Awaitable[object]]

#: The run whose loop is taking its turns.
looping: contextvars.ContextVar[object] = contextvars.ContextVar("muster.looping", default=None)


async def checkpoint(task: Task, name: bytes, state: object) -> None:
    """A worker that is stopping hands the task back here."""
    request = Store("CHECKPOINT", name, calls.dump(task, name, state))
    with task as strand:
        task.journal.claim_checkpoint(name)
        await task.block(strand, task.journal.store(strand, request))
        task.hand_back_if_stopping()
        task.journal.check(strand)


async def latest(task: Task, name: bytes, *, may_be_elsewhere: bool) -> Entry | None:
    """One that `may_be_elsewhere` is looked up, unless the record has it."""
    with task as strand:
        journal = task.journal
        journal.check(strand)
        if journal.replay.has_checkpoint(name) and (entry := journal.claim_checkpoint(name)):
            await task.block(strand, journal.recall(strand, entry))
            return entry
        may_be_elsewhere |= not task.has_record or journal.replay.has_checkpointed(name)
    return await calls.look_up(task, name) if may_be_elsewhere else None


async def loop(task: Task, name: bytes, end: bytes, state: T, advance: Advance[T],
               checkpoint_every: int) -> Any:
    if checkpoint_every < 1:
        raise ValueError("checkpoint_every must be at least 1")
    async with calls.Claim(task, end, STEP) as entry:
        if not (entry and entry.is_answered):
            strand = task.strand()
            outer_floor = strand.floor
            if saved := await latest(task, name, may_be_elsewhere=False):
                state = await calls.load(task, saved)
                strand.floor = max(outer_floor, saved.order)
            outer_loop = looping.set(task.run)
            try:
                state = await _take_turns(task, name, state, advance, checkpoint_every)
            finally:
                strand.floor = outer_floor
                looping.reset(outer_loop)
            entry = await calls.store(task, Store("SET", end, calls.dump(task, name, state)))
        return await calls.load(task, entry)


def visiting(items: Iterable[T], visit: Callable[[T], object], report: Callable[[str], None],
             may_await: bool) -> Advance[int]:
    """A loop's `advance`, whose state is the number of items that are done."""
    rest = iter(items)
    total = len(items) if isinstance(items, Sized) else None
    position = 0

    async def advance(done: int) -> tuple[int, bool]:
        nonlocal position
        for item in itertools.islice(rest, done - position, None):
            await handlers.call("visit", visit, item, may_await)
            position = done + 1
            report(str(position) if total is None else f"{position} of {total}")
            return position, position != total
        return done, False

    return advance


async def _take_turns(task: Task, name: bytes, state: T, advance: Advance[T],
                      checkpoint_every: int) -> T:
    calls.dump(task, name, state)  # A state that cannot be kept is found before any work is done.
    for turn in itertools.count(1):
        result: object = await advance(state)
        if not (isinstance(result, tuple) and len(result) == 2):
            calls.park(task, "a loop's advance must return a pair: the next state, and whether "
                             f"to go on. It returned a value of type {type(result).__name__}")
        state, goes_on = result
        if not goes_on:
            break
        if turn % checkpoint_every == 0 or task.run.host.is_stopping():
            await checkpoint(task, name, state)
        else:
            with task as strand:
                task.journal.check(strand)
    return state
