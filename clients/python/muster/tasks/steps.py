"""A step: its action, its own attempts, and the version that it belongs to."""

import contextvars
import time
from dataclasses import dataclass
from typing import Any, Callable

from .. import tracing
from ..errors import Fatal, StepFailed
from ..values import Duration, Undo, named_spans, text
from ..working import endings, handlers
from . import calls, children
from .entries import DONE, FAILED, RETRYING, STEP, Entry, shown
from .requests import Store, Wait
from .task import Task

_VERSION = b"(version)"

#: The run whose step's action is being called.
acting: contextvars.ContextVar[object] = contextvars.ContextVar("muster.acting", default=None)


@dataclass(slots=True)
class Step:
    name: bytes
    action: Callable[[str], object]
    #: The start of its idempotency key.
    key_prefix: str
    attempts: int | None = None
    backoff: tuple[Duration, Duration] | None = None
    undo: Undo | None = None

    async def take(self, task: Task) -> Any:
        claim = calls.Claim(task, self.name, STEP)
        cause = None
        async with claim as entry:
            if self.undo and not (entry and entry.is_answered):
                await children.undo(task, self.name, self.undo, may_repeat=True)
            while not (entry and entry.is_answered):
                if entry and entry.state == RETRYING:
                    retry = Wait(self.name, "retry", due=entry.field(b"due"))
                    entry = await calls.wait(task, retry)
                else:
                    entry, cause = await self._attempt(task)
            claim.is_final = True
        if entry.state == FAILED:
            error = (await calls.whole_value(task, entry)).decode(errors="replace")
            raise StepFailed(text(self.name), error) from cause
        return await calls.load(task, entry)

    async def _attempt(self, task: Task) -> tuple[Entry, Exception | None]:
        with task as strand:
            task.hand_back_if_stopping()
            while held := task.journal.begin_action(strand):
                await task.block(strand, held)
        try:
            store, error = await self._act(task)
        except BaseException:
            with task:
                task.journal.end_action(strand)
            raise
        with task:  # In one go, so that the run never seems to have nothing left to record.
            task.journal.end_action(strand)
            return await task.block(strand, task.journal.store(strand, store)), error

    async def _act(self, task: Task) -> tuple[Store, Exception | None]:
        outer, began = acting.set(task.run), time.monotonic()
        try:
            with tracing.step(self.name):
                value = await handlers.call("the action", self.action,
                                            self.key_prefix + text(self.name),
                                            task.run.backend.is_loop)
        except Exception as error:
            if not self.attempts or isinstance(error, (Fatal, StepFailed)):
                blame = task.run.blame
                if not isinstance(error, StepFailed) and not (blame and blame[0] is error):
                    task.run.blame = error, text(self.name)
                raise
            options = [*endings.delay_of(error), *named_spans("BACKOFF", self.backoff)]
            said = endings.clip(endings.summaries(error))
            return Store("FAILED", self.name, said, self.attempts, options), error
        finally:
            acting.reset(outer)
        took = time.monotonic() - began
        return Store("SET", self.name, calls.dump(task, self.name, value), took=took), None


async def version(task: Task, current: int) -> int:
    """The version with which the task began."""
    if task.version is not None:
        return task.version
    if task.journal.replay.has_begun:
        calls.park(task, "job.version() must be called before any step")
    async with calls.Claim(task, _VERSION, STEP) as entry:
        if entry and entry.state == DONE:
            task.version = int(await calls.load(task, entry))
        elif task.is_new:
            task.version = current
            with task:
                task.journal.store_later(Store("SET", _VERSION, b"%d" % current))
        else:
            task.version = 0
    return task.version


def is_as_new_as(task: Task, name: bytes, since: int) -> bool:
    if task.version is None:
        calls.park(task, f"step {shown(name)} has `since`, so the handler must first call "
                         "job.version()")
    return task.version >= since
