"""One run of a handler, from its top to its end. A task's run may span many leases."""

import contextlib
import os
import threading
import time
from dataclasses import dataclass
from typing import Any, Callable

from . import endings
from .activation import Activation
from .endings import Ending
from .errors import LEASE_ENDS, Interrupted, Misfit, MusterError, Unavailable, Unknown, log
from .leases import Lease, Leases
from .nodes import Nodes
from .warm import WarmRuns
from .tasks.requests import Command, Exchange, Pipeline
from .tasks.task import Task
from .values import Word

_RETRY_PAUSE = 0.2


@dataclass(frozen=True)
class Host:
    """What a run needs of its worker."""

    nodes: Nodes
    leases: Leases
    warm: WarmRuns
    stopping: threading.Event
    #: Starts a thread that takes over the slot of one that stays with its handler.
    replace_slot: Callable[[], None]


class Run:
    def __init__(self, host: Host, lease: Lease) -> None:
        self.host, self.lease, self.id = host, lease, lease.job
        self.process, self.thread = os.getpid(), threading.get_ident()
        self.stop = threading.Event()
        self.follow_ups: list[Word] = []
        self.activation: Activation | None = None
        #: The latest error that came out of a step's action, and that step's name.
        self.blame: tuple[BaseException, str] | None = None
        self._lock = threading.Lock()
        self._task: Task | None = None  # A job that takes no step has none.
        self._is_held = self._has_slot = True
        self._is_concluded = False
        self._alive = threading.Lock()  # Held until the handler has left.
        self._alive.acquire()

    def execute(self, handler: Callable[[], object]) -> bool:
        """Runs the handler, and reports its end. Returns whether this thread still has its slot."""
        try:
            self._conclude(self._ending_of(handler))
        finally:
            self._task = self.blame = None  # Frees them now, and not at a full collection.
            self._alive.release()
        return self._take_slot()

    def task(self) -> Task:
        if task := self._task:
            return task
        with self._lock:
            if self._is_concluded:
                raise Interrupted
            self._task = self._task or Task(self, [])
            return self._task

    def report(self, progress: str) -> None:
        if task := self._task:
            with task as strand:
                task.journal.set_progress(strand, progress)
        else:
            self.ask("WORKING", "PROGRESS", progress)

    def write(self, stream: str, item: bytes) -> None:
        task = self.task()
        with task as strand:
            task.block(strand, task.journal.begin_write(strand))
            task.block(strand, task.journal.write(strand, stream, item))

    # Talking to the server.

    def ask(self, command: str, *words: Word) -> Any:
        """Sends a command under the lease. Raises `Interrupted` if that has ended."""
        try:
            return self.persist([command, self.lease.token, *words])[0]
        except MusterError as error:
            if error.code not in LEASE_ENDS:
                raise
        self.halt(is_lost=True)
        raise Interrupted

    def persist(self, *commands: Command) -> list[Any]:
        """Asks until there is an answer. The worker sets `stop` if the lease runs out meanwhile."""
        while not self.stop.is_set():
            try:
                return self.host.nodes.pipeline(commands, repeatable=True, patience=0)
            except (Unavailable, Unknown):
                self.stop.wait(_RETRY_PAUSE)
        raise Interrupted

    def send(self, request: Exchange | Pipeline) -> Any:
        token = self.lease.token
        if isinstance(request, Pipeline):
            return self.persist(*([each[0], token, *each[1:]] for each in request.commands))
        keeper = None if self.host.stopping.is_set() else self.host.warm.keeper
        sent = time.monotonic()
        *reply, pause = self.persist(request.words(token, keeper))[0]
        if pause:  # A very short sleep has been answered ahead of its time.
            time.sleep(max(0.0, sent + pause / 1000 - time.monotonic()))
        return reply

    def wake(self, token: bytes) -> None:
        """A refusal means that the task has been leased again, or has ended."""
        with contextlib.suppress(MusterError, Interrupted):
            self.persist(["WAKE", token])

    # Leases and slots.

    def keep_warm(self, size: int) -> None:
        self.host.leases.remove(self.lease)
        self.host.warm.add(self, len(self.lease.body) + len(self.lease.state or b"") + size)
        self._give_up_slot()

    def resume(self, lease: Lease) -> bool:
        """See `Task.resume`."""
        task = self._task
        return bool(task and task.resume(lease))

    def take(self, lease: Lease) -> None:
        self.host.warm.remove(self)
        self.lease = lease
        lease.watch(self.interrupt)

    def interrupt(self, lease: Lease, is_lost: bool) -> None:
        with self._lock:
            task = self._task
            if not task:
                self.halt(is_lost=is_lost)
        if task:
            task.stop(lease, is_lost=is_lost)

    def halt(self, *, is_lost: bool) -> None:
        if is_lost:
            self._is_held = False
        self.stop.set()

    def evict(self) -> bool:
        task = self._task
        return bool(task and task.evict())

    def join(self, timeout: float) -> None:
        if self._alive.acquire(timeout=max(0, timeout)):
            self._alive.release()

    def abandon(self, ending: Ending) -> None:
        """Ends the run without waiting for a handler that will not leave."""
        self._conclude(ending)
        self.host.leases.remove(self.lease)
        self._give_up_slot()

    def _take_slot(self) -> bool:
        with self._lock:
            had_slot, self._has_slot = self._has_slot, False
            return had_slot

    def _give_up_slot(self) -> None:
        if self._take_slot():
            self.host.replace_slot()

    # The start and the end.

    def _ending_of(self, handler: Callable[[], object]) -> Ending:
        try:
            self.lease.watch(self.interrupt)
            if self.lease.steps or self.lease.record is not None:
                self._task = Task(self, self._load_record())
            if self.lease.is_for_actor:
                self.activation = Activation(self.lease.state)
            result = handler()
            if self.activation:
                return self.activation.success(result, self.follow_ups)
            return endings.success(result, self.follow_ups)
        except Interrupted:
            return endings.RELEASE
        except Misfit as misfit:
            return endings.park(str(misfit))
        except BaseException as error:
            step = self.blame[1] if self.blame and self.blame[0] is error else None
            failed_steps = self._task.journal.failed_steps if self._task else []
            return endings.failure(error, step, failed_steps)

    def _load_record(self) -> list[Any] | None:
        """None from a cluster that is part of the way through an upgrade."""
        lease = self.lease
        rows, start = lease.record, lease.record_next
        lease.record = None
        if rows is None or lease.resumes:
            rows, start = [], 0
        elif not start:
            return rows
        while page := self.ask("RECORD", "FROM", start):
            start, more = page
            rows += more
            if not start:
                return rows
        return None

    def _conclude(self, ending: Ending) -> None:
        with self._lock:
            if self._is_concluded:
                return
            self._is_concluded, task = True, self._task
        try:
            self._send_ending(task.close(ending) if task else ending)
        except Interrupted:
            # What it did after the stop may have been cut short, so none of it counts.
            if self._is_held:
                with contextlib.suppress(MusterError):
                    self.host.nodes.call("RELEASE", self.lease.token, repeatable=True, patience=0)
        except MusterError as error:
            log.warning("job %s is left to lapse: %s", self.id, error)
        finally:
            if task:
                task.end()

    def _send_ending(self, ending: Ending) -> None:
        try:
            self.ask(ending.command, *ending.words)
        except MusterError as refusal:
            if not ending.is_success:
                raise
            self._send_ending(endings.failure(refusal))
