"""Keeps the worker in the cluster's list, and hears when it is to drain."""

import os
import secrets
import socket
import threading
from typing import Callable, Sequence

from ..coroutines import complete
from ..errors import OUTAGES, MusterError
from ..nodes import Nodes
from ..resp import frame
from ..values import Word, flags
from .parent import Parent, start

# Seconds between check-ins, until the cluster has said.
_PERIOD = 2.0
_LONGEST_SILENCE = 5.0
# The cluster forgets a silent worker anyway, so an exit waits no longer for it.
_TIME_FOR_FAREWELL = 1.0


def worker_name() -> str:
    """All the workers and consumers of a process have it, and so are drained together."""
    return f"{socket.gethostname()}:{os.getpid()}"


def check_in(*, slots: int = 1, queues: Sequence[str] = (), match: bool = False,
             topics: Sequence[str] = ()) -> list[Word]:
    """The words of CHECKIN that never change. The worker makes them, since they describe it."""
    return ["CHECKIN", worker_name(), "INSTANCE", secrets.randbits(52) + 1, "KIND", "python",
            "HOST", socket.gethostname(), "PID", os.getpid(), "SLOTS", slots, *flags(MATCH=match),
            *(word for queue in queues for word in ("QUEUE", queue)),
            *(word for topic in topics for word in ("TOPIC", topic))]


class Presence:
    """Its `nodes` are its own: it needs shard 0, whose outage must not make fetches move."""

    def __init__(self, nodes: Nodes, words: list[Word], parent: Parent,
                 count_running: Callable[[], int], on_drain: Callable[[], None]) -> None:
        self._nodes, self._words, self._parent = nodes, words, parent
        self._count_running, self._on_drain = count_running, on_drain
        self._period = _PERIOD
        self._is_draining = self._is_leaving = False
        self._refusals = 0
        self._has_news, self._has_left = threading.Event(), threading.Event()

    def start(self) -> None:
        start(self._keep_checking_in)

    def drain(self) -> None:
        """The worker has begun to stop."""
        if not self._is_draining:
            self._is_draining = True
            self._has_news.set()

    def leave(self) -> None:
        self._is_draining = self._is_leaving = True
        self._has_news.set()
        self._has_left.wait(_TIME_FOR_FAREWELL)

    def _keep_checking_in(self) -> None:
        while not self._is_leaving:
            if not self._parent.is_stopped():
                self._check_in(is_last=False)
            self._has_news.wait(self._period)
            self._has_news.clear()
        self._check_in(is_last=True)
        self._has_left.set()

    def _check_in(self, *, is_last: bool) -> None:
        request = frame([*self._words, "RUNNING", self._count_running(),
                         *flags(DRAINING=self._is_draining, LEAVE=is_last)])
        for _ in self._nodes.cluster.servers:
            [reply] = complete(self._nodes.try_once([request], timeout=_LONGEST_SILENCE))
            if not isinstance(reply, OUTAGES):
                break
        else:
            return  # The fetches tell of an outage that matters.
        if isinstance(reply, MusterError):
            self._refusals += not self._is_draining
            if self._refusals == 2 and not self._is_draining:  # A first may end the worker too.
                self._parent.tell("unlisted", str(reply))
            return
        self._period = reply[1] / 1000
        if reply[0] and not self._is_draining:
            self._is_draining = True
            self._parent.tell("asked_to_drain")
            self._on_drain()
