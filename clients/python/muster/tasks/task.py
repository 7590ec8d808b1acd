"""The threads or the asyncio tasks round a journal.

A thread that makes a call also sends its exchange, unless one is under way, so a lone step wakes
nobody. What falls due while no caller is there is done by the lease's *driver*. For the first lease
that is started when it is first needed. For a later one it is whoever was started for the grant.

On an event loop the driver sends everything, since a caller may be cancelled half way. The lock is
never held across a suspension.
"""

import asyncio
import functools
import math
import threading
import time
import weakref
from typing import TYPE_CHECKING, Any

from ..aio.backend import hush
from ..errors import LEASE_ENDS, Interrupted, MusterError
from ..working import endings, stops
from ..working.endings import Ending
from ..working.leases import Lease
from .entries import Entry
from .journal import Journal, State
from .requests import Exchange, Pipeline
from .runners import RunnerStrand
from .strands import Call

if TYPE_CHECKING:
    from ..working.run import Run

_SWALLOWED = "it keeps catching muster.Interrupted, which it must let pass"


class Task:
    """`with task as strand:` guards the journal, and gives the caller's strand."""

    def __init__(self, run: "Run", rows: list[Any] | None) -> None:
        """`rows` is None if the record cannot be had whole. Steps are then looked up one by one."""
        self.run = run
        self.has_record = rows is not None
        self.is_new = not (rows or run.lease.steps)
        self.version: int | None = None
        self.undos_of_steps: set[bytes] = set()
        self._lock = threading.Lock()
        self._backend = run.backend
        self._changed = run.backend.condition(self._lock)
        self._main = RunnerStrand(run.backend, self._lock)
        self._main.runner = weakref.ref(run.runner)
        self._others: weakref.WeakKeyDictionary[object, RunnerStrand] = weakref.WeakKeyDictionary()
        self._driven: Lease | None = None  # The lease that has a driver.
        self._alarm = math.inf  # When the driver will next look.
        self.journal = Journal(rows or [], run.lease.written, self._main, time.monotonic)

    def __enter__(self) -> RunnerStrand:
        strand = self.strand()
        self._lock.acquire()
        if strand.is_guest:
            self.journal.strands.note_guest()
        if self.run.stop.is_set():
            self._abort()
        return strand

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is Interrupted:
                self.journal.note_interrupted(self.strand())
            if self._backend.is_loop:
                self._let_settle(self.strand())
            self._stir()
        finally:
            self._lock.release()
        if kind is Interrupted and (pause := self.strand().pause):
            self.run.abandon(_SWALLOWED)
            if not self._backend.is_loop:
                time.sleep(pause)

    def strand(self) -> RunnerStrand:
        runner = self._backend.current()
        if runner is self.run.runner:
            return self._main
        if not (strand := self._others.get(runner)):
            self.become(strand := RunnerStrand(self._backend, self._lock, is_guest=True))
            if isinstance(runner, asyncio.Task):
                runner.add_done_callback(hush)
        return strand

    def recall_at_once(self, name: bytes) -> Entry | None:
        with self._lock:
            return self.journal.recall_at_once(self.strand(), name)

    def make_branch(self, parent: RunnerStrand) -> RunnerStrand:
        return RunnerStrand(self._backend, self._lock, parent=parent)

    def become(self, strand: RunnerStrand) -> None:
        runner = self._backend.current()
        strand.runner, self._others[runner] = weakref.ref(runner), strand

    async def block(self, strand: RunnerStrand, call: Call | None) -> Any:
        """Inside `with`: waits for the call's answer."""
        if call is None:
            return None
        is_loop = self._backend.is_loop
        try:
            while True:
                self.journal.deliver()
                if call.is_done:
                    break
                if is_loop or not await self._send_next():
                    self._stir()
                    if not call.is_done:
                        await strand.woken.notified()
        except asyncio.CancelledError:
            self.journal.give_up(call)
            raise
        if strand.is_guest and not is_loop:
            self.journal.strands.note_awake(strand)
        if call.answer is Interrupted or isinstance(call.answer, MusterError):
            raise call.answer
        return call.answer

    def hand_back_if_stopping(self) -> None:
        """Inside `with`, at a boundary between steps. That would kill an at-most-once job."""
        if self.run.host.is_stopping() and not self.run.lease.at_most_once:
            self.journal.close(endings.RELEASE)

    # What the run and its worker call.

    async def close(self, ending: Ending) -> Ending:
        """Waits until all is stored that must be, and returns the ending that counts."""
        strand = self.strand()
        with self._lock:
            if self.run.stop.is_set():
                self._abort()
            self.journal.close(ending)
            await self.block(strand, self.journal.drain(strand))
            return self.journal.ending or ending

    async def resume(self, lease: Lease) -> bool:
        """Goes on from memory, if this is what `lease` resumes, and drives until that has ended."""
        with self._lock:
            while self.journal.state is State.SUSPENDING:  # The grant has overtaken that reply.
                await self._changed.notified()
            if not self._is_warm() or lease.resumes != self.run.lease.token:
                return False
            self.run.take(lease)
            self._driven = lease
            self.journal.resume(lease.record or [])
        await self._drive(lease)
        return True

    def stop(self, lease: Lease) -> None:
        """That means nothing for a lease that the task has given up."""
        with self._lock:
            has_left = self._is_warm() or (
                lease.stop_reason in stops.LOST and self.journal.state is State.SUSPENDING)
            if lease is self.run.lease and not has_left:
                self.run.stop_handler()
                self._abort()

    def evict(self) -> bool:
        """Unwinds the handler, if it is warm."""
        with self._lock:
            if not self._is_warm():
                return False
            self.run.halt(is_lost=True)
            self._abort()
            return True

    def end(self) -> None:
        with self._lock:
            self._abort()
            self._driven = None
            self._changed.notify_all()

    def _is_warm(self) -> bool:
        return self.journal.state in (State.WARM, State.WAKING)

    def _abort(self) -> None:
        if self._is_warm():
            self.run.host.warm.remove(self.run)
        if self.journal.state is not State.OVER:
            self.journal.abort()
            self._changed.notify_all()

    def _stir(self) -> None:
        """Does what is possible after a change, and has the driver see to the rest."""
        journal = self.journal
        journal.deliver()
        if journal.state is State.WARM and journal.take_wake():
            self._backend.start(functools.partial(self.run.wake, self.run.lease.token))
        if (at := journal.next_at()) < self._alarm:
            self._alarm = at
            if self._driven:
                self._changed.notify_all()
            else:
                self._driven = self.run.lease
                self._backend.start(functools.partial(self._drive, self._driven))

    def _let_settle(self, strand: RunnerStrand) -> None:
        """A guest on a loop has settled once the loop has run all that its answer sets off."""
        def note_settled(deadline: float) -> None:
            with self._lock:
                self.journal.strands.note_settled(strand, deadline)
                self._stir()

        if strand.is_guest and (deadline := self.journal.strands.settle_by(strand)):
            self._backend.after_turns(functools.partial(note_settled, deadline))

    async def _drive(self, lease: Lease) -> None:
        with self._lock:
            try:
                while self._driven is lease:
                    self._alarm = -math.inf
                    self.journal.deliver()
                    if not await self._send_next():
                        self._alarm = at = self.journal.next_at()
                        await self._changed.notified(
                            None if at == math.inf else at - time.monotonic())
            except asyncio.CancelledError:  # The loop is ending, so the job is handed back.
                self.run.halt(is_lost=False)
                self._abort()
            self._stir()

    async def _send_next(self) -> bool:
        journal = self.journal
        request = journal.next_request()
        if request is None:
            return False
        is_suspending = journal.state is State.SUSPENDING
        try:
            journal.receive(await self._unlocked_send(request))
        except Interrupted:
            self._abort()
        except MusterError as refusal:
            if refusal.code not in LEASE_ENDS:
                journal.refuse(refusal)
            elif refusal.code == "STALE" and journal.state is State.SUSPENDING:
                journal.assume_suspended()
            else:
                self.run.halt(is_lost=True)
                self._abort()
        if journal.state is State.WARM:
            self._driven, self._alarm = None, math.inf
            self.run.keep_warm(journal.replay.size)
        if is_suspending or journal.state is State.WARM:
            self._changed.notify_all()
        return True

    async def _unlocked_send(self, request: Exchange | Pipeline) -> Any:
        self._lock.release()
        try:
            return await self.run.send(request)
        finally:
            self._lock.acquire()
