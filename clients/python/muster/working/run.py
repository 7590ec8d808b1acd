"""One run of a handler, from its top to its end. A task's run may span many leases."""

import asyncio
import contextlib
import os
import threading
import time
from typing import Any, Awaitable, Callable, Protocol

from ..coroutines import complete
from ..errors import LEASE_ENDS, OUTAGES, Interrupted, Misfit, MusterError
from ..nodes import Nodes
from ..resp import frame
from ..tasks.requests import Command, Exchange, Pipeline
from ..tasks.task import Task
from ..values import Word
from . import endings, stops
from .activation import Activation
from .backend import Backend
from .endings import Ending
from .leases import Lease
from .warm import WarmRuns

RETRY_PAUSE = 0.2


class Host(Protocol):
    """What a run needs of its worker."""

    warm: WarmRuns

    def is_stopping(self) -> bool: ...

    def end(self, lease: Lease, ending: Ending | None) -> None: ...

    def keep_warm(self, run: "Run", size: int) -> None: ...

    def abandon(self, run: "Run", ending: Ending | None, why: str) -> None: ...


class Run:
    def __init__(self, host: Host, backend: Backend, lease: Lease) -> None:
        self.host, self.backend, self.lease, self.id = host, backend, lease, lease.job
        self.process, self.runner = os.getpid(), backend.current()
        self.stop = threading.Event()
        #: Is called when `stop` is set.
        self.on_stop: Callable[[], None] | None = None
        self.is_alive = True
        self.follow_ups: list[Word] = []
        self.activation: Activation | None = None
        #: The latest error that came out of a step's action, and that step's name.
        self.blame: tuple[BaseException, str] | None = None
        self._lock = threading.Lock()
        self._task: Task | None = None  # A job that takes no step has none.
        self._is_held = True
        self.is_in_handler = self._is_cancelled = self._is_concluded = False

    async def execute(self, handler: Callable[[], Awaitable[object]], is_for_actor: bool) -> None:
        """Runs the handler, and reports its end."""
        try:
            await self._conclude(await self._ending_of(handler, is_for_actor))
        finally:
            # Frees them now, and not at a full collection.
            self._task = self.blame = self.on_stop = None
            self.is_alive = False

    def task(self) -> Task:
        if task := self._task:
            return task
        with self._lock:
            if self._is_concluded:
                raise Interrupted
            self._task = self._task or Task(self, [])
            return self._task

    def report(self, progress: str) -> None:
        if self._task or self.backend.is_loop:
            with (task := self.task()) as strand:
                task.journal.set_progress(strand, progress)
        else:
            complete(self.ask("WORKING", "PROGRESS", progress))

    def write(self, stream: str, item: bytes) -> None:
        """A thread waits for its turn and for room. On a loop nothing may block."""
        with (task := self.task()) as strand:
            if not self.backend.is_loop and (turn := task.journal.begin_write(strand)):
                complete(task.block(strand, turn))
            task.journal.write(strand, stream, item)
            if not self.backend.is_loop and (room := task.journal.wait_for_room(strand)):
                complete(task.block(strand, room))

    def pause_for_swallower(self) -> float:
        return task.strand().pause if (task := self._task) else 0

    # Talking to the server.

    async def ask(self, command: str, *words: Word) -> Any:
        """Sends a command under the lease. Raises `Interrupted` if that has ended."""
        try:
            return (await self.persist([command, self.lease.token, *words]))[0]
        except MusterError as error:
            if error.code not in LEASE_ENDS:
                raise
        self.halt(is_lost=True)
        raise Interrupted

    async def persist(self, *commands: Command) -> list[Any]:
        """Asks until there is an answer. The worker sets `stop` if the lease runs out meanwhile."""
        requests = list(map(frame, commands))
        is_short = all(command[0] not in ("MAP", "SPAWN") for command in commands)
        while not self.stop.is_set():
            replies = await self.backend.nodes.send(requests, repeatable=True, is_short=is_short,
                                                    patience=0)
            refusal = next((each for each in replies if isinstance(each, MusterError)), None)
            if not refusal:
                return replies
            if not isinstance(refusal, OUTAGES):
                raise refusal
            await self.backend.nodes.sleep(RETRY_PAUSE)
        raise Interrupted

    async def send(self, request: Exchange | Pipeline) -> Any:
        token = self.lease.token
        if isinstance(request, Pipeline):
            return await self.persist(*([each[0], token, *each[1:]] for each in request.commands))
        keeper = None if self.host.is_stopping() else self.host.warm.keeper
        sent = time.monotonic()
        *reply, pause = (await self.persist(request.words(token, keeper)))[0]
        if pause:  # A very short sleep has been answered ahead of its time.
            await self.backend.nodes.sleep(max(0.0, sent + pause / 1000 - time.monotonic()))
        return reply

    async def wake(self, token: bytes) -> None:
        """A refusal means that the task has been leased again, or has ended."""
        with contextlib.suppress(MusterError, Interrupted):
            await self.persist(["WAKE", token])

    # Leases.

    def keep_warm(self, size: int) -> None:
        self.host.keep_warm(self, len(self.lease.body) + len(self.lease.state or b"") + size)

    async def resume(self, lease: Lease) -> bool:
        """See `Task.resume`."""
        task = self._task
        return bool(task and await task.resume(lease))

    def take(self, lease: Lease) -> None:
        self.host.warm.remove(self)
        self.lease = lease
        lease.watch(self.interrupt)

    def interrupt(self, lease: Lease) -> None:
        with self._lock:
            task = self._task
            if not task:
                self.stop_handler()
        if task:
            task.stop(lease)

    def stop_handler(self) -> None:
        """For its lease's reason. A handler that is a task of asyncio's is cancelled, once."""
        self.halt(is_lost=self.lease.stop_reason in stops.LOST)
        if not self._is_cancelled:
            self._is_cancelled = True
            self.backend.cancel(self.runner, unless=lambda: not self.is_in_handler)

    def halt(self, *, is_lost: bool) -> None:
        if is_lost:
            self._is_held = False
        self.stop.set()
        if on_stop := self.on_stop:
            on_stop()

    def evict(self) -> bool:
        task = self._task
        return bool(task and task.evict())

    async def join(self, nodes: Nodes, timeout: float) -> None:
        """`nodes` says how the caller sleeps."""
        deadline = time.monotonic() + timeout
        while self.is_alive and time.monotonic() < deadline:
            await nodes.sleep(0.001)

    def abandon(self, why: str) -> None:
        """Ends the run without waiting for a handler that will not leave."""
        task = self._task
        ending = self._counting((task and task.journal.ending) or endings.park(why))
        self.host.abandon(self, ending, why)
        self.halt(is_lost=True)
        if task:
            task.end()

    # The start and the end.

    async def _ending_of(self, handler: Callable[[], Awaitable[object]],
                         is_for_actor: bool) -> Ending:
        try:
            self.lease.watch(self.interrupt)
            if self.lease.steps or self.lease.record is not None:
                self._task = Task(self, await self._load_record())
            if self.lease.stop_reason:
                self.halt(is_lost=self.lease.stop_reason in stops.LOST)
                raise Interrupted
            if is_for_actor:
                self.activation = Activation(self.lease.state)
            self.is_in_handler = True
            result = await handler()
            if self.activation:
                return self.activation.success(result, self.follow_ups)
            return endings.success(result, self.follow_ups)
        except Interrupted:
            return endings.RELEASE
        except Misfit as misfit:
            return endings.park(str(misfit))
        except BaseException as error:
            if await self._is_loop_ending(error):
                return endings.RELEASE
            step = self.blame[1] if self.blame and self.blame[0] is error else None
            failed_steps = self._task.journal.failed_steps if self._task else []
            return endings.failure(error, step, failed_steps)
        finally:
            self.is_in_handler = False

    async def _is_loop_ending(self, error: BaseException) -> bool:
        """`asyncio.run` ends by cancelling every task, `work` among them. No job is to blame."""
        if not (isinstance(error, asyncio.CancelledError) and not self.stop.is_set()
                and isinstance(self.runner, asyncio.Task) and self.runner.cancelling()):
            return False
        await asyncio.sleep(0)  # They are cancelled in any order.
        return self.host.is_stopping()

    async def _load_record(self) -> list[Any] | None:
        """None from a cluster that is part of the way through an upgrade."""
        lease = self.lease
        rows, start = lease.record, lease.record_next
        lease.record = None
        if rows is None or lease.resumes:
            rows, start = [], 0
        elif not start:
            return rows
        while page := await self.ask("RECORD", "FROM", start):
            start, more = page
            rows += more
            if not start:
                return rows
        return None

    async def _conclude(self, ending: Ending) -> None:
        with self._lock:
            self._is_concluded, task = True, self._task
        try:
            ending = await task.close(ending) if task else ending
        except Interrupted:
            ending = endings.RELEASE
        finally:
            if task:
                task.end()
        self.host.end(self.lease, self._counting(ending))

    def _counting(self, ending: Ending) -> Ending | None:
        if not self.stop.is_set():
            return ending
        return endings.after_stop(self.lease.stop_reason) if self._is_held else None
