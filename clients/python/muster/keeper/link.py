"""The worker's side of its keeper. It starts another if that one dies."""

import contextlib
import dataclasses
import os
import pickle
import socket
import ssl
import subprocess
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, Callable

from ..errors import log, refusal
from ..nodes import Cluster
from ..values import raw
from ..working.endings import Ending
from ..working.leases import Lease, Listener
from .orders import Orders, Trust
from .presence import worker_name

if TYPE_CHECKING:
    from ..working.work_settings import WorkSettings

# The package's own __init__ is passed over, since it imports much that the keeper has no use for.
_PROGRAM = ("import sys; sys.modules['muster'] = package = type(sys)('muster'); "
            "package.__path__ = sys.argv[1:]; from muster.keeper.process import main; main()")
_MOST_FALSE_STARTS = 3


class Keeper:
    def __init__(self, cluster: Cluster, lease: float, on_drain: Callable[[], None],
                 listener: Listener | None = None, **orders: Any) -> None:
        self._cluster, self._on_drain, self._listener = cluster, on_drain, listener
        #: Kept up to date, for the next keeper.
        self._orders = Orders(dataclasses.replace(cluster, tls=None),
                              Trust.of(cluster.tls) if cluster.tls else None, lease, **orders)
        self._undelivered: dict[bytes, bytes] = {}
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._reader = threading.Thread(target=self._listen, name="muster keeper", daemon=True)
        self._is_draining = self._is_drained = self._is_closed = False

    @staticmethod
    def of_jobs(cluster: Cluster, settings: "WorkSettings", number: int | None,
                listener: Listener) -> "Keeper":
        fetch = [word if isinstance(word, bytes) else raw(str(word))
                 for word in settings.fetch(number)]
        return Keeper(cluster, settings.lease, listener.asked_to_drain, listener,
                      check_in=settings.check_in(), fetch=fetch, offers=settings.offers,
                      queues=[raw(queue) for queue in settings.queues],
                      free_slots=settings.concurrency)

    def start(self) -> None:
        self._spawn()
        self._reader.start()

    def end(self, lease: Lease, ending: Ending | None, *, fetches: bool) -> None:
        request = ending.request(lease.token) if ending else b""
        with self._lock:
            self._orders.free_slots += fetches
            self._orders.held.pop(lease.token, None)
            if request:
                self._undelivered[lease.token] = request
            self._send("end", lease.token, request, fetches)

    def add_slot(self) -> None:
        with self._lock:
            self._orders.free_slots += 1
            self._send("add_slot")

    def keep_membership(self, *, has_records: bool) -> None:
        """The consumer has got on, so it is not stuck."""
        with self._lock:
            self._send("keep_membership", has_records)

    def drain(self) -> None:
        with self._lock:
            self._is_draining = True
            self._send("drain")

    def is_drained(self) -> bool:
        return self._is_drained

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._send("close")
        if self._process and self._reader.ident:
            self._reader.join(self._cluster.timeout)
            self._process.kill()

    def _spawn(self) -> None:
        package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        with self._lock:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _PROGRAM, package],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
            self._send("orders", self._orders, self._is_draining)
            for token, request in self._undelivered.items():
                self._send("end", token, request, False)
            if self._is_closed:
                self._send("close")

    def _send(self, *message: object) -> None:
        """What a dead keeper has missed is in the next one's orders."""
        if self._process and self._process.stdin:
            try:
                self._process.stdin.write(pickle.dumps(message))
                self._process.stdin.flush()
            except (OSError, ValueError):
                pass

    def _listen(self) -> None:
        false_starts = 0
        try:
            while True:
                false_starts = 0 if self._hear_out() else false_starts + 1
                if self._is_closed:
                    return
                if false_starts == _MOST_FALSE_STARTS:
                    raise OSError(f"{sys.executable} cannot run the process that keeps the leases")
                log.warning("the process that keeps the leases has died, and is started again")
                time.sleep(0.1 * false_starts)
                self._spawn()
        except BaseException as error:
            if not self._listener:
                raise
            self._listener.lost(error)

    def _hear_out(self) -> bool:
        """Until the keeper ends. Returns whether it had started."""
        assert self._process and self._process.stdout
        has_started, news = False, self._process.stdout
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                for kind, *arguments in pickle.load(news):
                    self._take(kind, *arguments)
                has_started = True
        with self._lock, contextlib.suppress(OSError), self._process:
            self._process.kill()
        return has_started

    def _take(self, kind: str, subject: Any = None, detail: Any = None) -> None:
        listener = self._listener
        if kind == "outage":
            if not ("CERTIFICATE_VERIFY_FAILED" in detail and self._vouch()):
                log.warning("cannot %s: %s", subject, detail)
        elif kind == "unlisted":
            log.warning("worker %s works on, but cannot be listed or drained: %s", worker_name(),
                        subject)
        elif kind == "asked_to_drain":
            log.info("worker %s is asked to drain", worker_name())
            self._on_drain()
        elif not listener:
            return
        elif kind == "granted":
            lease = Lease(subject)
            with self._lock:
                self._orders.free_slots -= 1
                self._orders.held[lease.token] = lease.needs
            listener.granted(lease)
        elif kind == "delivered":
            self._undelivered.pop(subject, None)
            listener.delivered(subject, refusal(detail) if detail else None)
        elif kind == "stopped":
            listener.stopped(subject, detail)
        elif kind == "drained":
            self._is_drained = True
        elif kind == "refused":
            listener.quit(refusal(subject))

    def _vouch(self) -> bool:
        """Has the keeper trust the nodes that the program's own context does.

        A context lists neither a pinned certificate nor what it finds in a folder of authorities.
        Returns whether there were any new ones.
        """
        tls, trust = self._cluster.tls, self._orders.trust
        assert tls and trust
        seen = {each for server in self._cluster.servers for each in _certificates(tls, *server)}
        if not (new := seen - set(trust.certificates)):
            return False
        with self._lock:
            trust.certificates += new
            self._send("trust", b"".join(new))
        return True


def _certificates(tls: ssl.SSLContext, host: str, port: int) -> list[bytes]:
    found = []
    with contextlib.suppress(OSError):
        for *_, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
            with contextlib.suppress(OSError), socket.create_connection(address[:2], 1) as plain, \
                    tls.wrap_socket(plain, server_hostname=host) as secured:
                found.append(secured.getpeercert(binary_form=True) or b"")
    return found
