"""What an `async def` handler sees of its job."""

import asyncio
import functools
import inspect
import threading
from typing import Any, Awaitable, Callable, Iterable, Sequence, TypeVar, cast, overload

from ..errors import Interrupted
from ..tasks import steps
from ..tasks.branches import Branches
from ..values import Child, Duration, First, Options, Payload, Undo
from ..working.base_job import BaseJob
from ..working.run import Run
from .backend import Loop
from .unawaited import must_be_awaited

T = TypeVar("T")
Backoff = tuple[Duration, Duration] | None


class _Stop(asyncio.Event):
    """A handler that blocks the loop, or a thread of its own, sees it at once too."""

    def __init__(self, flag: threading.Event) -> None:
        super().__init__()
        self._flag = flag

    def is_set(self) -> bool:
        return self._flag.is_set()


class AsyncJob(BaseJob):
    """As `Job`, which describes the calls. The tasks of the handler's loop may share it.

    Actions, visits and turns may be `async def` or plain. A plain one runs on the loop.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        #: Set as `Job.stop` is. The handler's task is cancelled too.
        self.stop: asyncio.Event = _Stop(run.stop)
        run.on_stop = functools.partial(cast(Loop, run.backend).soon, self.stop.set)

    @overload
    async def step(self, name: str, action: Callable[[str], Awaitable[T]], *,
                   attempts: int | None = None, backoff: Backoff = None, undo: Undo | None = None,
                   since: None = None) -> T: ...

    @overload
    async def step(self, name: str, action: Callable[[str], T], *, attempts: int | None = None,
                   backoff: Backoff = None, undo: Undo | None = None, since: None = None) -> T: ...

    @overload
    async def step(self, name: str, action: Callable[[str], Awaitable[T]], *,
                   attempts: int | None = None, backoff: Backoff = None, undo: Undo | None = None,
                   since: int) -> T | None: ...

    @overload
    async def step(self, name: str, action: Callable[[str], T], *, attempts: int | None = None,
                   backoff: Backoff = None, undo: Undo | None = None, since: int) -> T | None: ...

    @must_be_awaited
    async def step(self, name: str, action: Callable[[str], object], *, attempts: int | None = None,
                   backoff: Backoff = None, undo: Undo | None = None,
                   since: int | None = None) -> Any:
        return await self._call(self._step(name, action, attempts, backoff, undo, since))

    @must_be_awaited
    async def undo(self, name: str, queue: str, body: object = b"",
                   options: Options = Options()) -> None:
        await self._call(self._undo(name, queue, body, options))

    @must_be_awaited
    async def version(self, current: int) -> int:
        return await self._call(steps.version(self._task(), current))

    @must_be_awaited
    async def all(self, *branches: Awaitable[T] | Callable[[], Awaitable[T]]) -> list[T]:
        """Takes coroutines, or functions that make them. Each runs in a task of its own."""
        functions: list[Any] = [(lambda work=each: work) if inspect.isawaitable(each) else each
                                for each in branches]
        return await self._call(Branches(self._task(), functions).run())

    @must_be_awaited
    async def sleep(self, name: str, duration: Duration) -> None:
        await self._call(self._sleep(name, duration))

    @must_be_awaited
    async def await_signal(self, name: str, *, signal: str | None = None,
                           within: Duration | None = None) -> Payload | None:
        return await self._call(self._await_signal(name, signal, within))

    @must_be_awaited
    async def first(self, name: str, *, signals: str | Sequence[str] = (), child: bool = False,
                    within: Duration | None = None) -> First:
        return await self._call(self._first(name, signals, child, within))

    @must_be_awaited
    async def loop(self, name: str, state: T,
                   advance: Callable[[T], Awaitable[tuple[T, bool]] | tuple[T, bool]], *,
                   checkpoint_every: int = 1) -> T:
        return cast(T, await self._call(self._loop(name, state, advance, checkpoint_every)))

    @must_be_awaited
    async def for_each(self, name: str, items: Iterable[T], visit: Callable[[T], object], *,
                       checkpoint_every: int = 1) -> None:
        await self._call(self._for_each(name, items, visit, checkpoint_every))

    @must_be_awaited
    async def checkpoint(self, name: str, state: object, *, progress: str | None = None) -> None:
        await self._call(self._checkpoint(name, state, progress))

    @must_be_awaited
    async def resume(self, name: str, start: T) -> T:
        return cast(T, await self._call(self._resume(name, start)))

    @must_be_awaited
    async def spawn(self, name: str, queue: str, body: object = b"", options: Options = Options(),
                    *, fail_fast: bool = False, undoable: bool = False) -> str:
        return await self._call(self._spawn(name, queue, body, options, fail_fast, undoable))

    @must_be_awaited
    async def spawn_many(self, name: str, queue: str, bodies: Iterable[object],
                         options: Options = Options(), *, fail_fast: bool = False,
                         undoable: bool = False) -> None:
        await self._call(self._spawn_many(name, queue, bodies, options, fail_fast, undoable))

    @must_be_awaited
    async def join_all(self, name: str) -> list[Child]:
        return await self._call(self._join(name))

    @must_be_awaited
    async def join_any(self, name: str) -> list[Child]:
        return await self._call(self._join(name, "ANY"))

    @must_be_awaited
    async def map(self, name: str, queue: str, items: Iterable[object],
                  options: Options = Options(), *, parallel: int | None = None,
                  fail_fast: bool = False, undoable: bool = False,
                  **more_options: Any) -> list[Child]:
        return await self._call(
            self._map(name, queue, items, options, parallel, fail_fast, undoable, **more_options))

    @must_be_awaited
    async def ask(self, queue: str, key: str, body: object = b"", options: Options = Options(), *,
                  step: str | None = None) -> Payload:
        return await self._call(self._ask(queue, key, body, options, step))

    async def _call(self, work: Awaitable[T]) -> T:
        """The loop must turn, even for a handler that keeps swallowing `Interrupted`."""
        try:
            return await work
        except Interrupted:
            await asyncio.sleep(self._run().pause_for_swallower())
            raise
