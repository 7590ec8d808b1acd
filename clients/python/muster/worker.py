"""A slot for each job that may run at once, and a thread that keeps all their leases.

A slot is a thread that fetches a job and runs its handler. If the task waits, the thread stays with
its handler, which is then *warm*, and a new one takes over the slot.
"""

import os
import socket
import threading
import time
from typing import Callable, Mapping, Sequence

from .errors import MusterError, Unavailable, Unknown, log
from .handlers import call
from .job import Job
from .leases import Lease, Leases
from .nodes import Nodes
from .warm import Bounds, WarmRuns
from .resources import Resources
from .run import Host, Run
from .values import Word, amounts, flags, millis, named

# Seconds in which an idle thread notices a stop, and a running job its cancellation.
_TURN = 1.0
# Seconds that an evicted handler has for its clean-ups, before the worker goes on without it.
_TIME_TO_UNWIND = 1.0


class Worker:
    def __init__(self, nodes: Nodes, queues: Sequence[str], handler: Callable[[Job], object],
                 lease: float, stop: threading.Event, match: bool, actors: bool,
                 offers: Mapping[str, int], bounds: Bounds) -> None:
        self._nodes, self._handler, self._lease, self._stop = nodes, handler, lease, stop
        self._resources = Resources(offers)
        self._leases = Leases(nodes, lease, self._resources)
        self._warm = WarmRuns(bounds)
        self._host = Host(nodes, self._leases, self._warm, stop, self._start_slot)
        self._fetch: list[Word] = [
            "WITHLEASE", "WITHDETAILS", "WITHRECORD", *named(KEEPER=self._warm.keeper),
            "LEASE", f"{millis(lease)}ms", "WORKER", f"{socket.gethostname()}:{os.getpid()}",
            "TIMEOUT", millis(_TURN), *named(CAPACITY=amounts(offers)),
            *flags(MATCH=match, WITHSTATE=actors), "FROM", *queues,
        ]
        self._changed = threading.Condition()
        self._slots = 0
        self._runs: dict[str, Run] = {}  # By job, running or warm.
        self._failure: BaseException | None = None

    def run(self, concurrency: int, grace: float) -> None:
        done = threading.Event()
        heart = threading.Thread(target=self._beat, args=[done], daemon=True)
        heart.start()
        self._slots = concurrency
        for _ in range(concurrency):
            self._start_slot()
        try:
            self._stop.wait()
        finally:
            self._stop.set()
            self._wind_down(grace)
            done.set()
            heart.join()
        if self._failure:
            raise self._failure

    def _wind_down(self, grace: float) -> None:
        evicted = self._warm.clear()
        while not self._wait_for_slots(grace):
            for lease in self._leases.held():
                lease.stop(is_lost=False)
            grace = _TURN
        deadline = time.monotonic() + _TIME_TO_UNWIND
        for run in evicted + self._warm.clear():
            run.join(deadline - time.monotonic())

    def _wait_for_slots(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._slots,
                                          min(timeout, threading.TIMEOUT_MAX))

    def _start_slot(self) -> None:
        try:
            threading.Thread(target=self._serve, daemon=True).start()
        except RuntimeError as error:  # The system allows no more threads.
            self._end_slot(error)

    def _end_slot(self, failure: BaseException | None = None) -> None:
        if failure:
            self._failure = failure
            self._stop.set()
        with self._changed:
            self._slots -= 1
            self._changed.notify_all()

    def _serve(self) -> None:
        try:
            while not self._stop.is_set():
                self._warm.trim()
                if (lease := self._take()) and not self._work(lease):
                    return
        except BaseException as error:
            self._end_slot(error)
        else:
            self._end_slot()

    def _take(self) -> Lease | None:
        lease = None
        offer = self._resources.begin_fetch()
        try:
            if not self._stop.is_set() and (grants := self._nodes.call(
                    "GETJOB", *named(OFFERS=amounts(offer)), *self._fetch, repeatable=True,
                    blocks=_TURN, patience=_TURN)):
                lease = Lease(grants[0], self._lease)
                self._leases.add(lease)
        except (Unavailable, Unknown) as error:
            log.warning("cannot fetch jobs: %s", error)
        finally:
            self._resources.end_fetch(offer, lease.needs if lease else {})
        return lease

    def _work(self, lease: Lease) -> bool:
        """Returns whether this thread still has its slot."""
        try:
            if self._stop.is_set():
                self._hand_back(lease)
                return True
            if earlier := self._runs.get(lease.job):
                # If its actor's state was changed from outside meanwhile, it starts again on that.
                if lease.resumes and lease.state == earlier.lease.state and earlier.resume(lease):
                    return True
                if earlier.evict():
                    earlier.join(_TIME_TO_UNWIND)
            return self._start(lease)
        finally:
            self._leases.remove(lease)

    def _start(self, lease: Lease) -> bool:
        run = Run(self._host, lease)
        with self._changed:
            self._runs[run.id] = run
        try:
            return run.execute(lambda: call("the handler", self._handler, Job(run)))
        finally:
            with self._changed:
                if self._runs.get(run.id) is run:
                    del self._runs[run.id]

    def _hand_back(self, lease: Lease) -> None:
        try:
            self._nodes.call("RELEASE", lease.token, "UNDELIVERED", repeatable=True, patience=0)
        except MusterError as error:
            log.warning("job %s is left to lapse: %s", lease.job, error)

    def _beat(self, done: threading.Event) -> None:
        while not done.wait(min(_TURN, self._lease / 4)):
            self._leases.renew()
            self._warm.trim()
