"""The worker, as its keeper sees it."""

import math
import os
import pickle
import sys
import threading
import time
from collections import deque
from typing import Callable

_BETWEEN_COMPLAINTS = 2.0


class Parent:
    def __init__(self) -> None:
        self._id = os.getppid()
        self._news: deque[tuple[object, ...]] = deque()
        self._writing = threading.Lock()
        self._has_news = threading.Event()
        self._complained_at = -math.inf
        start(self._tell_for_others)

    def is_stopped(self) -> bool:
        """As by SIGSTOP. Only Linux says."""
        try:
            with open(f"/proc/{self._id}/stat", "rb", buffering=0) as stat:
                return stat.read().rpartition(b") ")[2].startswith(b"T")
        except OSError:
            return False

    def exit_if_gone(self) -> None:
        """A child that it has forked may keep the pipe open."""
        if os.getppid() != self._id:
            os._exit(0)

    def note(self, *news: object) -> None:
        """It is told at the next `flush`."""
        self._news.append(news)

    def tell(self, *news: object) -> None:
        """Never blocks, though a worker without the GIL reads nothing."""
        self._news.append(news)
        self._has_news.set()

    def complain(self, doing: str, outage: Exception) -> None:
        """Not so often that an outage floods the log."""
        if time.monotonic() - self._complained_at > _BETWEEN_COMPLAINTS:
            self._complained_at = time.monotonic()
            self.tell("outage", doing, str(outage))

    def flush(self) -> None:
        with self._writing:
            batch = [self._news.popleft() for _ in range(len(self._news))]
            try:
                sys.stdout.buffer.write(pickle.dumps(batch))
                sys.stdout.buffer.flush()
            except OSError:
                os._exit(0)

    def _tell_for_others(self) -> None:
        while self._has_news.wait():
            self._has_news.clear()
            self.flush()


def start(loop: Callable[[], None]) -> None:
    """A keeper that has lost a thread ends, so that the worker starts a whole one."""
    def run() -> None:
        try:
            loop()
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
            os._exit(1)

    threading.Thread(target=run, daemon=True).start()
