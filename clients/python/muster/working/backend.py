"""What a handler runs on: threads, or in `aio.backend` an event loop."""

import abc
import contextvars
import queue
import sys
import threading
from typing import Any, Callable, Coroutine, Protocol

from ..coroutines import complete
from ..nodes import Nodes

Work = Coroutine[Any, Any, None]


class Condition(Protocol):
    """As `threading.Condition`. Any thread may notify it."""

    async def notified(self, timeout: float | None = None) -> None: ...

    def notify_all(self) -> None: ...


class Backend(abc.ABC):
    #: Whether calls suspend, and may be cancelled, where they would otherwise block.
    is_loop: bool

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes

    @abc.abstractmethod
    def start_handler(self, work: Callable[[], Work]) -> None: ...

    @abc.abstractmethod
    def start(self, work: Callable[[], Work]) -> object:
        """Runs it beside the caller, in a copy of its context. Returns what `cancel` takes."""

    @abc.abstractmethod
    def current(self) -> object:
        """The thread or the task that is calling."""

    @abc.abstractmethod
    def is_joining(self, runner: object) -> bool:
        """Whether that thread or task seems only to wait for others."""

    @abc.abstractmethod
    def condition(self, lock: threading.Lock) -> Condition: ...

    def cancel(self, runner: object, unless: Callable[[], bool] = bool) -> None:
        """Only a task can be cancelled."""

    def after_turns(self, callback: Callable[[], None]) -> None:
        """Calls back once the loop has run what the present task sets off."""

    def close(self) -> None:
        """No more handlers will be started."""


class _ThreadCondition(threading.Condition):
    async def notified(self, timeout: float | None = None) -> None:
        self.wait(timeout)


class Threads(Backend):
    is_loop = False

    def __init__(self, nodes: Nodes) -> None:
        super().__init__(nodes)
        self.most_idle = self._idle = 0
        self._lock = threading.Lock()
        self._handed: queue.SimpleQueue[Callable[[], Work] | None] = queue.SimpleQueue()

    def start_handler(self, work: Callable[[], Work]) -> None:
        """Threads are used again, along with what handlers keep in them, such as a connection."""
        with self._lock:
            has_idle = self._idle > 0
            self._idle -= has_idle
        if not has_idle:
            threading.Thread(target=self._serve, name="muster handler", daemon=True).start()
        self._handed.put(work)

    def start(self, work: Callable[[], Work]) -> object:
        thread = threading.Thread(target=contextvars.copy_context().run,
                                  args=[lambda: complete(work())], daemon=True)
        thread.start()
        return thread

    def current(self) -> object:
        return threading.current_thread()

    def is_joining(self, runner: object) -> bool:
        """In a join, a future, a queue or an event loop."""
        assert isinstance(runner, threading.Thread)
        frame = sys._current_frames().get(runner.ident or 0)
        return frame is None or frame.f_globals.get("__name__") in ("threading", "selectors")

    def condition(self, lock: threading.Lock) -> Condition:
        return _ThreadCondition(lock)

    def close(self) -> None:
        with self._lock:
            for _ in range(self._idle):
                self._handed.put(None)
            self.most_idle = self._idle = 0

    def _serve(self) -> None:
        while work := self._handed.get():
            complete(work())
            del work
            with self._lock:
                if self._idle >= self.most_idle:
                    return
                self._idle += 1
