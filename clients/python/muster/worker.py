"""A thread for each job that may run at once, and one that keeps all their leases."""

import contextlib
import os
import socket
import threading
import time
from typing import Callable, Mapping, Sequence

from .errors import MusterError, Unavailable, Unknown
from .job import LEASE_ENDS, Job, log
from .nodes import Nodes
from .values import Word, amounts, millis, named

# Seconds in which an idle thread notices a stop, and a running job its cancellation.
_TURN = 1.0


class Worker:
    def __init__(self, nodes: Nodes, queues: Sequence[str], handler: Callable[[Job], object],
                 lease: float, stop: threading.Event, match: bool,
                 offers: Mapping[str, int]) -> None:
        self._nodes, self._handler, self._lease, self._stop = nodes, handler, lease, stop
        self._fetch: list[Word] = [
            "WITHLEASE", "WITHDETAILS", "LEASE", f"{millis(lease)}ms",
            "WORKER", f"{socket.gethostname()}:{os.getpid()}", "TIMEOUT", millis(_TURN),
            *named(CAPACITY=amounts(offers)), *(["MATCH"] if match else []), "FROM", *queues,
        ]
        self._offers = offers
        # Two fetches at once would offer the same resources twice.
        self._fetching: contextlib.AbstractContextManager[object] = contextlib.nullcontext()
        if offers:
            self._fetching = threading.Lock()
        self._lock = threading.Lock()
        self._lapses: dict[Job, float] = {}  # When each running job's lease ends unless renewed.
        self._failure: BaseException | None = None

    def run(self, concurrency: int, grace: float) -> None:
        done = threading.Event()
        slots = [threading.Thread(target=self._serve, daemon=True) for _ in range(concurrency)]
        heart = threading.Thread(target=self._beat, args=[done], daemon=True)
        for thread in [*slots, heart]:
            thread.start()
        try:
            self._stop.wait()
        finally:
            self._stop.set()
            deadline = time.monotonic() + grace
            for slot in slots:
                slot.join(max(0, deadline - time.monotonic()))
            for job in self._running():
                job.stop.set()
            for slot in slots:
                slot.join()
            done.set()
            heart.join()
        if self._failure:
            raise self._failure

    def _serve(self) -> None:
        try:
            while not self._stop.is_set():
                if job := self._take():
                    self._work(job)
        except BaseException as error:
            self._failure = error
            self._stop.set()

    def _take(self) -> Job | None:
        with self._fetching:
            if self._stop.is_set():
                return None
            try:
                grants = self._nodes.call("GETJOB", *named(OFFERS=amounts(self._free())),
                                          *self._fetch, repeatable=True, blocks=_TURN,
                                          patience=_TURN)
            except (Unavailable, Unknown) as error:
                log.warning("cannot fetch jobs: %s", error)
                return None
            if not grants:
                return None
            job = Job(self._nodes, grants[0])
            with self._lock:
                self._lapses[job] = time.monotonic() + self._lease
            return job

    def _free(self) -> dict[str, int]:
        running = self._running()
        return {name: amount - sum(job.needs.get(name, 0) for job in running)
                for name, amount in self._offers.items()}

    def _work(self, job: Job) -> None:
        try:
            if not self._stop.is_set():
                job._run(self._handler)
            else:
                self._nodes.call("RELEASE", job._token, "UNDELIVERED", repeatable=True, patience=0)
        except MusterError as error:
            log.warning("job %s is left to lapse: %s", job.id, error)
        finally:
            with self._lock:
                del self._lapses[job]

    def _running(self) -> list[Job]:
        with self._lock:
            return list(self._lapses)

    def _beat(self, done: threading.Event) -> None:
        while not done.wait(min(_TURN, self._lease / 4)):
            if jobs := self._running():
                self._renew(jobs)

    def _renew(self, jobs: list[Job]) -> None:
        sent = time.monotonic()
        try:
            answers = self._nodes.call("HEARTBEAT", *(job._token for job in jobs),
                                       repeatable=True, timeout=self._lease / 4, patience=0)
        except MusterError as error:
            answers = [error] * len(jobs)
        with self._lock:
            for job, answer in zip(jobs, answers):
                if job not in self._lapses:
                    continue
                if isinstance(answer, int):
                    self._lapses[job] = sent + answer / 1000
                elif answer.code in LEASE_ENDS:
                    job._lose()
                elif time.monotonic() >= self._lapses[job]:
                    job.stop.set()  # Another worker may have it by now.
