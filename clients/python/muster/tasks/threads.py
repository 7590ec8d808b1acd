"""A strand that is a thread."""

import sys
import threading
import time

from ..errors import log
from .strands import Strand

# How often a thread is interrupted before it is taken to be swallowing that in a loop. A guest may
# be a pool's, and meet it once in each of many functions.
_MOST_INTERRUPTIONS = 10
_MOST_GUEST_INTERRUPTIONS = 10_000
_LONGEST_PAUSE = 60.0


class ThreadStrand(Strand):
    def __init__(self, lock: threading.Lock, thread: int = 0, *, is_guest: bool = False,
                 parent: Strand | None = None) -> None:
        super().__init__(is_guest=is_guest, parent=parent)
        self.thread = thread
        self.woken = threading.Condition(lock)

    def wake(self) -> None:
        self.woken.notify()

    def is_joining(self) -> bool:
        """Whether it is blocked in a join, a future, a queue or an event loop.

        A thread that is at work keeps its lease, since nothing else would bring the task back if
        its worker died.
        """
        frame = sys._current_frames().get(self.thread)
        return frame is None or frame.f_globals.get("__name__") in ("threading", "selectors")

    @property
    def is_stuck(self) -> bool:
        return self._excess() > 0

    def slow_down(self, job: str) -> None:
        """A thread cannot be killed, but it can be kept from spinning."""
        if self._excess() == 1:
            log.warning("the handler of job %s keeps catching muster.Interrupted", job)
        time.sleep(min(0.01 * 2 ** min(self._excess(), 16), _LONGEST_PAUSE))

    def _excess(self) -> int:
        most = _MOST_GUEST_INTERRUPTIONS if self.is_guest else _MOST_INTERRUPTIONS
        return self.interruptions - most
