"""Runs the jobs that its source grants, and sees to the handlers that must stop."""

import contextlib
import functools
import math
import os
import threading
import time
from typing import Any

from .. import tracing
from ..aio.job import AsyncJob
from ..aio.unawaited import with_all_awaited
from ..coroutines import complete
from ..current import running
from ..errors import OUTAGES, MusterError, log
from ..job import Job
from ..keeper.link import Keeper
from . import endings, handlers, stops
from .backend import Backend
from .endings import Ending
from .hosting import Backends
from .leases import Lease, Source
from .run import RETRY_PAUSE, Run
from .supervisor import Supervisor
from .warm import WarmRuns
from .work_settings import Route, WorkSettings

# Seconds between looks at the handlers that were told to stop, and at those that are warm.
_TICK = 0.1
# Seconds that an evicted handler has for its clean-ups, before the worker goes on without it.
_TIME_TO_UNWIND = 1.0
_MOST_ABANDONED = 64


class Worker:
    def __init__(self, settings: WorkSettings, backends: Backends, stop: threading.Event) -> None:
        self.stop, self.warm = stop, WarmRuns(settings.bounds)
        self._settings, self._backends = settings, backends
        backends.threads.most_idle = settings.concurrency
        self._lock = threading.Lock()
        self._leases: dict[bytes, Lease] = {}  # Until their endings are delivered.
        self._runs: dict[str, Run] = {}  # By job, running or warm.
        self._abandoned: set[Run] = set()
        self._empty_slots = 0
        self._is_draining = self._stops_when_idle = self._is_lost = self._is_over = False
        self._grace, self._stop_timeout = settings.grace, settings.stop_timeout
        self._nudge = threading.Event()
        self._failure: BaseException | None = None
        self._source: Source
        if address := os.environ.get("MUSTER_SOCKET"):
            self._source = Supervisor(address, self.warm.keeper, self)
            self._grace = self._stop_timeout = math.inf  # The supervisor has its own, and kills.
        else:
            self._source = Keeper.of_jobs(backends.nodes.cluster, settings, self.warm.keeper, self)

    def run(self) -> None:
        with contextlib.closing(self._backends), contextlib.closing(self._source):
            self._source.start()
            try:
                threading.Thread(target=self._tend, name="muster tender", daemon=True).start()
                self.stop.wait()
            finally:
                self.stop.set()
                try:
                    self._wind_down()
                except KeyboardInterrupt:
                    self.end_grace()
                    self._wind_down()
                    raise
                finally:
                    self._is_over = True
                    self._nudge.set()
        if self._failure:
            raise self._failure

    def end_grace(self) -> None:
        self._grace = 0

    # What the source tells.

    def granted(self, lease: Lease) -> None:
        self._leases[lease.token] = lease
        if self.stop.is_set():
            self.end(lease, endings.UNDELIVERED)
            return
        route = self._settings.route(lease.queue)
        try:
            backend = self._backends.choose(route.is_async)
            backend.start_handler(functools.partial(self._work, lease, route, backend))
        except RuntimeError as error:  # The system allows no more threads, or the loop is closed.
            self.quit(error)
            self.end(lease, endings.UNDELIVERED)

    def stopped(self, token: bytes, reason: str) -> None:
        if (lease := self._leases.get(token)) and not lease.is_ended:
            lease.stop(reason)

    def delivered(self, token: bytes, refusal: MusterError | None) -> None:
        if not (lease := self._leases.get(token)):
            return
        if refusal and lease.is_finishing and not isinstance(refusal, OUTAGES):
            lease.is_finishing = False
            self._report(lease, endings.failure(refusal), fetches=False)
            return
        if refusal:
            log.warning("job %s is left to lapse: %s", lease.job, refusal, extra=lease.log_fields)
            self._source.end(lease, None, fetches=False)
        del self._leases[token]

    def draining(self) -> None:
        self._is_draining = True

    def asked_to_drain(self) -> None:
        """No grace runs until `stop` is set, and the tender sets that once no job is left."""
        self._source.drain()
        self._is_draining = self._stops_when_idle = True

    def quit(self, failure: BaseException | None) -> None:
        self._failure = self._failure or failure
        self.stop.set()

    def lost(self, failure: BaseException) -> None:
        self._is_lost, self._stop_timeout = True, self._settings.stop_timeout
        for lease in list(self._leases.values()):
            lease.stop(stops.LEASE_LOST)
            if lease.is_ended:
                self._leases.pop(lease.token, None)
        self.quit(failure)

    # What a run asks.

    def is_stopping(self) -> bool:
        return self._is_draining or self.stop.is_set()

    def end(self, lease: Lease, ending: Ending | None, *, keeps_slot: bool = False) -> None:
        """Only the first counts."""
        with self._lock:
            if lease.is_ended:
                return
            lease.is_ended, lease.is_finishing = True, bool(ending and ending.is_success)
            self._empty_slots += keeps_slot
        lease.watch(None)
        self._report(lease, ending, fetches=not (keeps_slot or self.stop.is_set()))

    def keep_warm(self, run: Run, size: int) -> None:
        self.warm.add(run, size)
        self.end(run.lease, None)
        if self.warm.has_too_many():
            self._nudge.set()

    def abandon(self, run: Run, ending: Ending | None, why: str) -> None:
        with self._lock:
            if run in self._abandoned or not run.is_alive:
                return
            self._abandoned.add(run)
            is_too_many = len(self._abandoned) > _MOST_ABANDONED
        log.error("the handler of job %s is abandoned: %s", run.id, why, extra=run.lease.log_fields)
        self.end(run.lease, ending, keeps_slot=is_too_many)

    # Running a job.

    async def _work(self, lease: Lease, route: Route, backend: Backend) -> None:
        try:
            is_for_actor = route.is_for_actors and bool(lease.key)
            if is_for_actor and not lease.has_state:
                await _load_state(lease, backend)
            if earlier := self._runs.get(lease.job):
                # If its actor's state was changed from outside meanwhile, it starts again on that.
                if lease.resumes and lease.state == earlier.lease.state and \
                        await earlier.resume(lease):
                    return
                if earlier.evict():
                    await earlier.join(backend.nodes, _TIME_TO_UNWIND)
            await self._start(Run(self, backend, lease), route, is_for_actor)
        except BaseException as error:
            self.end(lease, endings.failure(error))

    async def _start(self, run: Run, route: Route, is_for_actor: bool) -> None:
        self._runs[run.id] = run
        try:
            await run.execute(functools.partial(_handle, run, route), is_for_actor)
        finally:
            with self._lock:
                if self._runs.get(run.id) is run:
                    del self._runs[run.id]
                frees_slot = run in self._abandoned and self._empty_slots > 0
                self._abandoned.discard(run)
                self._empty_slots -= frees_slot
            if frees_slot:
                self._source.add_slot()

    def _report(self, lease: Lease, ending: Ending | None, *, fetches: bool) -> None:
        if ending and ending.command == "FAIL":
            endings.log_failure(ending, lease.log_fields)
        if not ending or self._is_lost:
            self._leases.pop(lease.token, None)
        self._source.end(lease, ending, fetches=fetches)

    # Stopping.

    def _tend(self) -> None:
        while not self._is_over:
            self._nudge.wait(_TICK if self._leases or self._runs else 5 * _TICK)
            self._nudge.clear()
            self.warm.trim()
            if self._stops_when_idle and not self._leases:
                self.stop.set()
            for lease in list(self._leases.values()):
                if lease.stop_reason and not lease.is_ended:
                    self._insist(lease)

    def _insist(self, lease: Lease) -> None:
        lease.stop(lease.stop_reason)  # A task that was suspending has let it pass.
        if time.monotonic() - lease.stopped_at < self._stop_timeout:
            return
        if (run := self._runs.get(lease.job)) and run.lease is lease:
            run.abandon(f"it was told to stop ({lease.stop_reason}) {self._stop_timeout:g} s ago")
        self.end(lease, endings.after_stop(lease.stop_reason))

    def _wind_down(self) -> None:
        began = time.monotonic()
        self._source.drain()
        evicted = self.warm.clear()
        # In this order, since a job may be granted until the source is drained.
        while not (self._is_lost or self._source.is_drained()) or self._leases:
            if time.monotonic() - began >= self._grace:
                for token in list(self._leases):
                    self.stopped(token, stops.GRACE_OVER)
            time.sleep(0.01)
        deadline = time.monotonic() + _TIME_TO_UNWIND
        for run in evicted + self.warm.clear():
            complete(run.join(self._backends.nodes, deadline - time.monotonic()))


async def _handle(run: Run, route: Route) -> Any:
    job: AsyncJob | Job = AsyncJob(run) if route.is_async else Job(run)
    token = running.set(job)
    try:
        with tracing.attempt(run.lease):
            handler = handlers.call("the handler", route.handler, job, route.is_async)
            return await (with_all_awaited(handler) if route.is_async else handler)
    finally:
        running.reset(token)


async def _load_state(lease: Lease, backend: Backend) -> None:
    """Nothing changes it meanwhile, since the job holds its key."""
    while not lease.stop_reason:
        try:
            lease.state = await backend.nodes.call("STATE", lease.queue, lease.key,
                                                   repeatable=True, patience=0)
            return
        except OUTAGES:
            await backend.nodes.sleep(RETRY_PAUSE)
