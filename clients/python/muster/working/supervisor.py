"""The source of jobs under `muster work --keep`. See docs/keep.md."""

import contextlib
import socket
import threading
from collections import deque
from typing import Any, Callable

from ..connection import receive
from ..errors import MusterError, log
from ..resp import Parser, frame
from ..values import named, text
from .endings import Ending
from .leases import Lease, Listener

_FETCH, _WATCH = frame(["GETJOB"]), frame(["WATCH"])


class Supervisor:
    def __init__(self, address: str, keeper: int | None, listener: Listener) -> None:
        self._address = address
        self._keeper, self._listener = keeper, listener
        self._jobs, self._news = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        self._lock = threading.Lock()
        #: What takes each reply that is to come.
        self._expected: deque[Callable[[Any], None]] = deque()
        self._early_stop: tuple[bytes, str] = b"", ""
        self._is_closed = False

    def start(self) -> None:
        for each in (self._jobs, self._news):
            try:
                each.connect(self._address)
            except OSError as error:
                raise ConnectionError(f"MUSTER_SOCKET names no supervisor: {error}") from error
        self._expected.append(self._take_job)
        self._jobs.sendall(frame(["GETJOB", *named(KEEPER=self._keeper)]))
        self._news.sendall(_WATCH)
        for reading in [(self._jobs, lambda reply: self._expected.popleft()(reply)),
                        (self._news, self._take_news)]:
            threading.Thread(target=self._read, args=reading, daemon=True).start()

    def end(self, lease: Lease, ending: Ending | None, *, fetches: bool) -> None:
        def take_receipt(reply: Any) -> None:
            # The fetch behind a refused ending has the supervisor fail that attempt.
            if isinstance(reply, MusterError) and reply.code != "STALE":
                log.error("the end of job %s is refused: %s", lease.job, reply,
                          extra=lease.log_fields)
            self._listener.delivered(lease.token, None)

        request = ending.request(lease.token) if ending else frame(["SUSPENDED", lease.token])
        with self._lock, contextlib.suppress(OSError):
            self._expected.append(take_receipt)
            if fetches:
                self._expected.append(self._take_job)
                request += _FETCH
            self._jobs.sendall(request)

    def add_slot(self) -> None:
        """It has one, which is never left empty."""

    def drain(self) -> None:
        """A job that it is given all the same is handed back."""

    def is_drained(self) -> bool:
        return True

    def close(self) -> None:
        self._is_closed = True
        for each in (self._jobs, self._news):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _read(self, source: socket.socket, take: Callable[[Any], None]) -> None:
        parser = Parser()
        try:
            while True:
                for reply in receive(source, parser):
                    take(reply)
        except OSError as error:
            if not self._is_closed:
                self._listener.lost(ConnectionError(f"the supervisor has gone: {error}"))

    def _take_job(self, reply: Any) -> None:
        if not isinstance(reply, list):
            self._is_closed = True  # The supervisor may hang up now.
            self._listener.quit(reply)
            return
        lease = Lease(reply[0])
        self._listener.granted(lease)
        if self._early_stop[0] == lease.token:  # It came by the other connection, and was faster.
            self._listener.stopped(*self._early_stop)

    def _take_news(self, news: Any) -> None:
        if not isinstance(news, list):
            return
        if news[0] == b"stop":
            self._early_stop = news[1], text(news[2])
            self._listener.stopped(*self._early_stop)
        elif news[0] == b"drain":
            self._listener.draining()
        self._news.sendall(_WATCH)
