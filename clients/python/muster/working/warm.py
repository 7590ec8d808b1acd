"""The handlers that a worker keeps in memory while their tasks wait."""

import secrets
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .run import Run


@dataclass(frozen=True)
class Bounds:
    count: int
    #: The bytes of the jobs' bodies, and of the values that the handlers have been given.
    size: int
    #: The seconds for which one is kept.
    idle: float


class WarmRuns:
    """Past a bound, the one that has waited longest is evicted. Its task later starts afresh.

    The latest is never evicted for its size. A large task would otherwise be replayed at each wait.
    """

    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        #: The number by which the server knows whom to offer a waking task first.
        self.keeper = 1 + secrets.randbelow(2 ** 53 - 1) if bounds.count else None
        self._lock = threading.Lock()
        self._runs: OrderedDict[Run, tuple[float, int]] = OrderedDict()  # Since when; its bytes.
        self._size = 0

    def add(self, run: "Run", size: int) -> None:
        with self._lock:
            self._runs[run] = time.monotonic(), size
            self._size += size

    def remove(self, run: "Run") -> None:
        with self._lock:
            self._size -= self._runs.pop(run, (0, 0))[1]

    def has_too_many(self) -> bool:
        return self._first_too_many() is not None

    def trim(self) -> None:
        while self._runs and (run := self._first_too_many()):
            run.evict()

    def clear(self) -> list["Run"]:
        with self._lock:
            runs = list(self._runs)
        return [run for run in runs if run.evict()]

    def _first_too_many(self) -> "Run | None":
        bounds = self._bounds
        with self._lock:
            for run, (since, _) in self._runs.items():
                is_over = len(self._runs) > bounds.count or \
                    (self._size > bounds.size and len(self._runs) > 1) or \
                    time.monotonic() - since >= bounds.idle
                return run if is_over else None
        return None
