"""Runs handlers as the tasks of an event loop."""

import asyncio
import contextlib
import contextvars
import threading
from typing import Any, Callable

from ..errors import Interrupted
from ..working.backend import Backend, Condition, Work
from .nodes import LoopNodes

# More turns than it takes for a task's end to reach whoever gathers it or races it.
_TURNS = 12
_JOINS = {"wait", "_wait", "wait_for", "_wait_for_one", "__aexit__", "_aexit", "join", "get"}


class Loop(Backend):
    """Any thread may call it."""

    is_loop = True

    def __init__(self, nodes: LoopNodes, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(nodes)
        self.loop = loop
        self._context = contextvars.copy_context()
        self._tasks: set[asyncio.Task[None]] = set()  # The loop's own references are weak.

    def start_handler(self, work: Callable[[], Work]) -> None:
        self.loop.call_soon_threadsafe(self._create, work, context=self._context.copy())

    def start(self, work: Callable[[], Work]) -> object:
        if self._is_here():
            return self._create(work)
        self.soon(self._create, work)
        return None

    def current(self) -> object:
        return (self._is_here() and asyncio.current_task()) or threading.current_thread()

    def is_joining(self, runner: object) -> bool:
        """It awaits a task, or is in one of asyncio's own ways to wait for some."""
        if not isinstance(runner, asyncio.Task):
            return False
        awaited = getattr(runner, "_fut_waiter", None)
        if isinstance(awaited, asyncio.Task) or hasattr(awaited, "_children"):
            return True
        inner: Any = runner.get_coro()
        while hasattr(getattr(inner, "cr_await", None), "cr_frame"):
            inner = inner.cr_await
        frame = getattr(inner, "cr_frame", None)
        return frame is None or (frame.f_code.co_name in _JOINS and frame.f_globals["__name__"] in (
            "asyncio.tasks", "asyncio.taskgroups", "asyncio.locks", "asyncio.queues"))

    def condition(self, lock: threading.Lock) -> Condition:
        return _LoopCondition(self, lock)

    def cancel(self, runner: object, unless: Callable[[], bool] = bool) -> None:
        if isinstance(runner, asyncio.Task):
            cancel = runner.cancel
            self.soon(lambda: unless() or cancel())

    def after_turns(self, callback: Callable[[], None]) -> None:
        def turn(left: int) -> None:
            if left:
                self.loop.call_soon(turn, left - 1)
            else:
                callback()

        self.soon(turn, _TURNS)

    def soon(self, callback: Callable[..., object], *arguments: object) -> None:
        """At once on the loop's own thread, and never once the loop is closed."""
        if self._is_here():
            callback(*arguments)
        else:
            with contextlib.suppress(RuntimeError):
                self.loop.call_soon_threadsafe(callback, *arguments)

    def _is_here(self) -> bool:
        return asyncio._get_running_loop() is self.loop

    def _create(self, work: Callable[[], Work]) -> "asyncio.Task[None]":
        self._tasks.add(task := self.loop.create_task(work()))
        task.add_done_callback(self._tasks.discard)
        return task


class OwnLoop(Loop):
    """For the async handlers of a threaded client. It has a thread, so a stop needs no turn."""

    def __init__(self, nodes: LoopNodes) -> None:
        super().__init__(nodes, asyncio.new_event_loop())
        self._closed = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="muster loop", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.soon(self._closed.set)
        self._thread.join(1)  # An abandoned handler may never let it end.

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            while not self._closed.is_set():
                # asyncio lets these out of any task that a handler has made.
                with contextlib.suppress(SystemExit, KeyboardInterrupt, asyncio.CancelledError):
                    runner.run(self._closed.wait())


class _LoopCondition:
    def __init__(self, backend: Loop, lock: threading.Lock) -> None:
        self._backend, self._lock = backend, lock
        self._waiters: set[asyncio.Future[None]] = set()

    async def notified(self, timeout: float | None = None) -> None:
        loop = self._backend.loop
        self._waiters.add(waiter := loop.create_future())
        timer = None if timeout is None else loop.call_later(timeout, _wake, waiter)
        self._lock.release()
        try:
            await waiter
        finally:
            self._lock.acquire()
            self._waiters.discard(waiter)
            if timer:
                timer.cancel()

    def notify_all(self) -> None:
        while self._waiters:
            self._backend.soon(_wake, self._waiters.pop())


def _wake(waiter: "asyncio.Future[None]") -> None:
    if not waiter.done():
        waiter.set_result(None)


def hush(task: "asyncio.Task[Any]") -> None:
    """Keeps asyncio from reporting a task that was left to wait when its run ended."""
    if not task.cancelled() and isinstance(getattr(task, "_exception", None), Interrupted):
        task.exception()
