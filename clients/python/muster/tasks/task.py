"""The threads round a journal.

A thread that makes a call also sends its exchange, unless one is under way, so a lone step wakes
nobody. What falls due while no caller is there is done by the lease's *driver*. For the first lease
that is a thread of its own, started when it is first needed. For a later one it is the slot that
has fetched the job.
"""

import math
import threading
import time
from typing import TYPE_CHECKING, Any

from .. import endings
from ..endings import Ending
from ..errors import LEASE_ENDS, Interrupted, MusterError
from ..leases import Lease
from .entries import Entry
from .journal import Journal, State
from .requests import Exchange, Pipeline
from .strands import Call
from .threads import ThreadStrand

if TYPE_CHECKING:
    from ..run import Run

_SWALLOWED = "the handler keeps catching muster.Interrupted, which it must let pass"


class Task:
    """`with task as strand:` guards the journal, and gives the calling thread's strand."""

    def __init__(self, run: "Run", rows: list[Any] | None) -> None:
        """`rows` is None if the record cannot be had whole. Steps are then looked up one by one."""
        self.run = run
        self.has_record = rows is not None
        self.is_new = not (rows or run.lease.steps)
        self.version: int | None = None
        self.undos_of_steps: set[bytes] = set()
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._main = ThreadStrand(self._lock, run.thread)
        self._local = threading.local()
        self._driven: Lease | None = None  # The lease that has a driver.
        self._alarm = math.inf  # When the driver will next look.
        self.journal = Journal(rows or [], run.lease.written, self._main, time.monotonic)

    def __enter__(self) -> ThreadStrand:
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
            self._stir()
        finally:
            self._lock.release()
        if kind is Interrupted and self.strand().is_stuck:
            self.run.abandon(endings.park(_SWALLOWED))
            self.strand().slow_down(self.run.id)

    def strand(self) -> ThreadStrand:
        strand: ThreadStrand | None = getattr(self._local, "strand", None)
        if strand is None:
            thread = threading.get_ident()
            strand = self._local.strand = self._main if thread == self._main.thread else \
                ThreadStrand(self._lock, thread, is_guest=True)
        return strand

    def recall_at_once(self, name: bytes) -> Entry | None:
        with self._lock:
            return self.journal.recall_at_once(self.strand(), name)

    def make_branch(self, parent: ThreadStrand) -> ThreadStrand:
        return ThreadStrand(self._lock, parent=parent)

    def become(self, branch: ThreadStrand) -> None:
        branch.thread, self._local.strand = threading.get_ident(), branch

    def block(self, strand: ThreadStrand, call: Call | None) -> Any:
        """Inside `with`: waits for the call's answer."""
        if call is None:
            return None
        while True:
            self.journal.deliver()
            if call.is_done:
                break
            if not self._send_next():
                self._stir()
                if not call.is_done:
                    strand.woken.wait()
        if strand.is_guest:
            self.journal.strands.note_awake(strand)
        if call.answer is Interrupted or isinstance(call.answer, MusterError):
            raise call.answer
        return call.answer

    def hand_back_if_stopping(self) -> None:
        """Inside `with`, at a boundary between steps. That would kill an at-most-once job."""
        if self.run.host.stopping.is_set() and not self.run.lease.at_most_once:
            self.journal.close(endings.RELEASE)

    # What the run and its worker call.

    def close(self, ending: Ending) -> Ending:
        """Waits until all is stored that must be, and returns the ending that counts."""
        strand = self.strand()
        with self._lock:
            if self.run.stop.is_set():
                self._abort()
            self.journal.close(ending)
            self.block(strand, self.journal.drain(strand))
            return self.journal.ending or ending

    def resume(self, lease: Lease) -> bool:
        """Goes on from memory, if this is what `lease` resumes, and drives until that has ended."""
        with self._lock:
            while self.journal.state is State.SUSPENDING:  # The grant has overtaken that reply.
                self._changed.wait()
            if not self._is_warm() or lease.resumes != self.run.lease.token:
                return False
            self.run.take(lease)
            self._driven = lease
            self.journal.resume(lease.record or [])
        self._drive(lease)
        return True

    def stop(self, lease: Lease, *, is_lost: bool) -> None:
        """Heartbeats have failed. That means nothing for a lease that the task has given up."""
        with self._lock:
            has_left = self._is_warm() or (is_lost and self.journal.state is State.SUSPENDING)
            if lease is self.run.lease and not has_left:
                self.run.halt(is_lost=is_lost)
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
            self._unlocked_wake()
        if (at := journal.next_at()) < self._alarm:
            self._alarm = at
            if self._driven:
                self._changed.notify_all()
            else:
                self._driven = self.run.lease
                threading.Thread(target=self._drive, args=[self._driven], daemon=True).start()

    def _drive(self, lease: Lease) -> None:
        with self._lock:
            while self._driven is lease:
                self._alarm = -math.inf
                self.journal.deliver()
                if not self._send_next():
                    self._alarm = at = self.journal.next_at()
                    self._changed.wait(None if at == math.inf else at - time.monotonic())
            self._stir()

    def _send_next(self) -> bool:
        journal = self.journal
        request = journal.next_request()
        if request is None:
            return False
        is_suspending = journal.state is State.SUSPENDING
        try:
            journal.receive(self._unlocked_send(request))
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

    def _unlocked_send(self, request: Exchange | Pipeline) -> Any:
        self._lock.release()
        try:
            return self.run.send(request)
        finally:
            self._lock.acquire()

    def _unlocked_wake(self) -> None:
        token = self.run.lease.token
        self._lock.release()
        try:
            self.run.wake(token)
        finally:
            self._lock.acquire()
