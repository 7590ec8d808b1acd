"""`job.all`: functions that run side by side, each in a strand that the journal knows."""

import asyncio
import contextlib
import functools
from typing import Any, Callable, Sequence

from ..errors import Interrupted
from ..working import handlers
from .runners import RunnerStrand
from .task import Task

MOST_BRANCHES = 1_000


class Branches:
    def __init__(self, task: Task, functions: Sequence[Callable[[], object]]) -> None:
        if len(functions) > MOST_BRANCHES:
            raise ValueError(f"job.all() takes at most {MOST_BRANCHES} functions; "
                             "for more, use job.map()")
        for function in functions:
            if not callable(function):
                raise TypeError("job.all() takes functions, such as `lambda: job.step(...)`, "
                                f"and not a value of type {type(function).__name__}")
        self._task, self._functions, self._parent = task, functions, task.strand()
        self._results: list[Any] = [None] * len(functions)
        self._errors: list[BaseException] = []
        self._was_interrupted = False

    async def run(self) -> list[Any]:
        task, parent = self._task, self._parent
        if not self._functions:
            return []
        with task:
            task.journal.check(parent)
            branches = [task.make_branch(parent) for _ in self._functions]
            joined = task.journal.fork(parent, [*branches])
        runners = [self._start(index, branch) for index, branch in enumerate(branches)]
        with task:
            try:
                await task.block(parent, joined)
            except asyncio.CancelledError:
                for runner in runners:
                    task.run.backend.cancel(runner)
                task.journal.cancel_branches(parent)
                parent.branches = set()
                raise
            if self._was_interrupted and (task.journal.ending or not self._errors):
                raise Interrupted
        if self._errors:
            raise self._errors[0]
        return self._results

    def _start(self, index: int, branch: RunnerStrand) -> object:
        try:
            return self._task.run.backend.start(functools.partial(self._run_branch, index, branch))
        except RuntimeError as error:  # The system allows no more threads.
            with self._task:
                self._errors.append(error)
                self._task.journal.cancel_branches(self._parent)
                self._task.journal.leave(self._parent, branch)
            return None

    async def _run_branch(self, index: int, branch: RunnerStrand) -> None:
        task = self._task
        task.become(branch)
        try:
            self._results[index] = await handlers.call(
                "a branch", _invoke, self._functions[index], task.run.backend.is_loop)
            self._was_interrupted |= branch.interruptions > 0
        except Interrupted:
            self._was_interrupted = True
        except BaseException as error:
            await self._fail(branch, error)
        finally:
            with task:
                task.journal.leave(self._parent, branch)

    async def _fail(self, branch: RunnerStrand, error: BaseException) -> None:
        """The others first come to their next call, so that it is no race which of them begin."""
        task = self._task
        self._errors.append(error)
        with contextlib.suppress(Interrupted), task:
            await task.block(branch, task.journal.settle(branch))
            task.journal.cancel_branches(self._parent)


def _invoke(function: Callable[[], object]) -> object:
    return function()
