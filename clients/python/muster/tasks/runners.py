"""A strand that is a thread, or a task of asyncio's."""

import threading
import weakref

from ..working.backend import Backend
from .strands import Strand

# How often one is interrupted before it is taken to be swallowing that in a loop. A guest may be a
# pool's, and meet it once in each of many functions.
_MOST_INTERRUPTIONS = 10
_MOST_GUEST_INTERRUPTIONS = 10_000
_LONGEST_PAUSE = 60.0


class RunnerStrand(Strand):
    def __init__(self, backend: Backend, lock: threading.Lock, *, is_guest: bool = False,
                 parent: Strand | None = None) -> None:
        super().__init__(is_guest=is_guest, parent=parent)
        self.woken = backend.condition(lock)
        self.runner: weakref.ref[object] | None = None
        self._backend = backend

    def wake(self) -> None:
        self.woken.notify_all()

    def is_joining(self) -> bool:
        """One that is at work keeps its lease: nothing else brings the task back if it dies."""
        runner = self.runner and self.runner()
        return runner is not None and self._backend.is_joining(runner)

    @property
    def pause(self) -> float:
        """A handler that swallows `Interrupted` cannot be killed, but need not spin."""
        most = _MOST_GUEST_INTERRUPTIONS if self.is_guest else _MOST_INTERRUPTIONS
        excess = self.interruptions - most
        return min(0.01 * 2.0 ** min(excess, 16), _LONGEST_PAUSE) if excess > 0 else 0
