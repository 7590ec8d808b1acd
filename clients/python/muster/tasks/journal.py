"""Decides, for one run of a handler, what to send, what to deliver, and when the run is quiet.

It starts no thread and does no I/O. A method that cannot answer at once returns a `Call`, on which
its strand must block until that is done. After each change, the shell calls `deliver`, and sends
what `next_request` gives it; `next_at` says when to do so again if nothing else happens.
"""

import enum
import math
from collections import deque
from typing import Any, Callable, NoReturn

from ..errors import Interrupted, MusterError
from ..working import endings
from ..working.endings import Ending
from .entries import CHILD, FAILED, OPEN, SLEEP, STEP, UNDO, Entry
from .outbox import Outbox
from .replay import Conflict, Replay
from .requests import Exchange, Pipeline, Store, Wait
from .strands import Call, Strand, Strands
from .waits import Waits


class State(enum.Enum):
    LEASED = enum.auto()
    SUSPENDING = enum.auto()
    WARM = enum.auto()  # The task waits, without a lease.
    WAKING = enum.auto()  # The same, after a WAKE.
    OVER = enum.auto()


class Journal:
    def __init__(self, rows: list[Any], written: int, main: Strand,
                 clock: Callable[[], float]) -> None:
        self.replay = Replay(rows)
        self.strands = Strands(main, clock)
        self.state = State.LEASED
        #: Once this is set, nothing new begins, and the actions that are running are recorded.
        self.ending: Ending | None = None
        #: The steps with no attempts left that were delivered since the latest call.
        self.failed_steps: list[bytes] = []
        self._clock = clock
        self._outbox = Outbox(written, clock)
        self._waits = Waits(clock)
        self._pipelines: deque[tuple[Pipeline, Call]] = deque()
        self._held: list[Call] = []  # Actions that wait for a lease.
        self._writers: list[Call] = []  # They wait for room in the outbox.
        self._closer: Call | None = None
        self._sent: Exchange | Pipeline | None = None
        self._callers: dict[bytes, Call | None] = {}  # Of the stores that were sent.
        self._exchanges = 0
        self._sent_pipeline_last = False
        self._newest = 0  # The highest order among the answers that were queued.
        self._progress_is_new = False
        self._needs_lease = False
        self._guest_was_interrupted = False

    # The handler's calls.

    def check(self, strand: Strand) -> None:
        if self.ending or strand.is_cancelled or self.state is State.OVER:
            raise Interrupted

    def claim(self, strand: Strand, name: bytes, kind: bytes) -> Entry | None:
        """Takes a name for a call, and gives what is recorded under it."""
        self.check(strand)
        if self.failed_steps:
            self.failed_steps = []
        try:
            return self.replay.claim(name, kind, strand.floor)
        except Conflict as conflict:
            self.park(str(conflict))

    def claim_checkpoint(self, name: bytes) -> Entry | None:
        try:
            return self.replay.claim_checkpoint(name)
        except Conflict as conflict:
            self.park(str(conflict))

    def recall(self, strand: Strand, entry: Entry) -> Call | None:
        """Has a recorded answer take its turn."""
        if self.strands.is_alone(strand):
            self._note_delivered(strand, entry)
            return None
        call = self._block(strand)
        self._answer(call, entry, is_early=strand.is_guest and not self.replay.is_next(entry))
        return call

    def recall_at_once(self, strand: Strand, name: bytes) -> Entry | None:
        """A short cut for most of a long replay. It leaves nothing to deliver or to send."""
        if self.ending or self.failed_steps or not self.strands.is_alone(strand):
            return None
        if entry := self.replay.claim_done_step(name, strand.floor):
            self._note_delivered(strand, entry)
        return entry

    def begin_action(self, strand: Strand) -> Call | None:
        """Returns a call if there is no lease. Once that is done, ask again."""
        self.check(strand)
        if self.state is not State.LEASED:
            self._held.append(self._block(strand))
            return self._held[-1]
        strand.actions += 1
        self.strands.run(strand)
        return None

    def end_action(self, strand: Strand) -> None:
        strand.actions -= 1
        self.strands.run(strand)

    def store(self, strand: Strand, store: Store) -> Call:
        """Refuses what may have been cut short by an `Interrupted` that someone swallowed."""
        if self.state is State.OVER or strand.interruptions or \
                (self._guest_was_interrupted and not strand.is_guest):
            raise Interrupted
        call = self._block(strand)
        self._outbox.stores.append((store, call))
        self.replay.size += len(store.value) if store.verb == "SET" else 0
        return call

    def store_later(self, store: Store) -> None:
        """It goes with the next exchange, and before any other command."""
        self._outbox.stores.append((store, None))

    def wait(self, strand: Strand, wait: Wait) -> Call:
        self.check(strand)
        call = self._block(strand)
        self._waits.add(wait, call)
        return call

    def send(self, strand: Strand, pipeline: Pipeline) -> Call:
        self.check(strand)
        self._pipelines.append((pipeline, self._block(strand)))
        return self._pipelines[-1][1]

    def begin_write(self, strand: Strand) -> Call | None:
        """Returns a call if it is another branch's turn to write."""
        if strand.parent and not self._check_output(strand) and self.state is State.LEASED:
            return self.strands.yield_to_earlier(strand)
        return None

    def write(self, strand: Strand, stream: str, item: bytes) -> None:
        is_in_action = self._check_output(strand)
        self._outbox.write(stream, item, may_be_replayed=not is_in_action)

    def wait_for_room(self, strand: Strand) -> Call | None:
        """Returns a call if the writer is too far ahead."""
        if not self._outbox.is_full:
            return None
        self._writers.append(self._block(strand))
        return self._writers[-1]

    def set_progress(self, strand: Strand, text: str) -> None:
        self._check_output(strand)
        self._outbox.set_progress(text)
        self._progress_is_new = self.replay.is_at_new_answer

    def give_up(self, call: Call) -> None:
        """Its caller was cancelled, and goes on. A wait that is given up uses up no signal."""
        self._needs_lease = True
        if call.is_done and isinstance(call.answer, Entry):
            self.replay.keep(call.answer)
        self._waits.withdraw(call)
        self.strands.answer_now(call, call.answer)

    def note_interrupted(self, strand: Strand) -> None:
        strand.interruptions += 1
        self._guest_was_interrupted |= strand.is_guest

    # Branches.

    def fork(self, parent: Strand, branches: list[Strand]) -> Call:
        """The call is done when the last branch has left."""
        call = self.strands.block(parent)
        parent.branches = set(branches)
        for index, branch in enumerate(branches):
            branch.path = (*parent.path, index)
            self.strands.run(branch)
        return call

    def leave(self, parent: Strand, branch: Strand) -> None:
        self.strands.leave(branch)
        if branch in parent.branches:
            parent.branches.remove(branch)
            if not parent.branches and parent.call:
                self.strands.answer_now(parent.call, None)

    def settle(self, strand: Strand) -> Call:
        """The call is done when the other strands have settled."""
        self.check(strand)
        call = self._block(strand)
        self.strands.answer(call, 0, None)
        return call

    def cancel_branches(self, parent: Strand) -> None:
        """Their waits are given up, and so are their later calls. Running actions are recorded."""
        descendants = list(parent.branches)
        for strand in descendants:
            strand.is_cancelled = True
            descendants += strand.branches
        for name, call in self._waits.calls().items():
            if call.strand.is_cancelled:
                self._waits.remove(name)
                self._interrupt(call)

    # The end of the run.

    def close(self, ending: Ending) -> None:
        """The first ending counts."""
        if self.ending:
            return
        self.ending, self._needs_lease = ending, True
        waiting = self._waits.calls()
        for name in waiting:
            self._waits.remove(name)
        unsent = [call for _, call in self._pipelines]
        held, self._held, self._pipelines = self._held, [], deque()
        for call in [*waiting.values(), *unsent, *held]:
            self._interrupt(call)

    def park(self, reason: str) -> NoReturn:
        self.close(endings.park(reason))
        raise Interrupted

    def drain(self, strand: Strand) -> Call:
        """The call is done when the ending may be sent."""
        if self.state is State.OVER:
            raise Interrupted
        self._closer = self._block(strand)
        return self._closer

    def abort(self) -> None:
        """Interrupts every call. Nothing more is sent."""
        self.close(endings.RELEASE)
        self.state = State.OVER
        calls = [*self._writers, *self._callers.values(), self._closer,
                 *(call for _, call in self._outbox.stores)]
        while queued := self.strands.take_next(at_once=True):
            calls.append(queued)
        for call in calls:
            if call and not call.is_done:
                self._interrupt(call)

    # The shell's side.

    def deliver(self) -> None:
        """Completes the calls whose turn has come."""
        if self.state is not State.LEASED:
            return
        while self._held:
            self.strands.answer_now(self._held.pop(), None)
        while self._writers and not self._outbox.is_full:
            self.strands.answer_now(self._writers.pop(), None)
        while call := self.strands.take_next(at_once=self.ending is not None):
            if isinstance(call.answer, Entry) and call.is_done:
                self.replay.keep(call.answer)
            elif isinstance(call.answer, Entry):
                self._note_delivered(call.strand, call.answer)
            self.strands.answer_now(call, call.answer)
        if self._closer and self._is_drained():
            self.strands.answer_now(self._closer, None)
            self.abort()

    def next_at(self) -> float:
        if self.state is not State.LEASED:
            return math.inf
        if self._sent:
            return self.strands.next_turn_at()
        return 0 if self._pipelines else min(self.strands.next_turn_at(), self._exchange_at())

    def next_request(self) -> Exchange | Pipeline | None:
        """Its outcome must be given to `receive` or `refuse` before there is another."""
        if self._sent or self.state is not State.LEASED:
            return None
        is_due = self._exchange_at() <= self._clock()
        if self._pipelines and not self._outbox.stores and \
                not (is_due and self._sent_pipeline_last):
            self._sent, self._callers[b""] = self._pipelines.popleft()
        elif is_due or self._pipelines:
            self._sent = self._make_exchange()
        self._sent_pipeline_last = isinstance(self._sent, Pipeline)
        return self._sent

    def receive(self, reply: Any) -> None:
        if self.state is State.OVER:
            return
        if isinstance(self._sent, Exchange) and reply[0] and not self._sent.suspends:
            # So it is in the middle of an upgrade, where a step's failure ends the lease.
            raise MusterError("SUSPENDED the lease has ended before the run was quiet")
        sent, callers = self._take_sent()
        if isinstance(sent, Pipeline):
            self._answer_pipeline(callers, reply)
            return
        has_suspended, due_in, rows = reply
        self._waits.note_reply(due_in)
        values = {store.name: store.value for store in sent.stores}
        for entry in map(Entry, rows):
            if entry.name not in callers:
                self._receive_wait(entry)
            elif call := callers[entry.name]:
                entry.value = values[entry.name] if entry.value is None else entry.value
                self._answer(call, entry)
        if has_suspended:
            self.state = State.WARM

    def refuse(self, refusal: MusterError) -> None:
        """The server has refused the request, though the lease holds."""
        if self.state is State.OVER:
            return
        sent, callers = self._take_sent()
        if isinstance(sent, Pipeline) and refusal.code != "CONFLICT":
            self._answer_pipeline(callers, refusal)
            return
        if self.ending and self.ending.is_success:  # Its last writes were refused.
            self.ending = None
        is_permanent = refusal.code in ("CONFLICT", "TOOBIG")
        self.close(endings.park(str(refusal)) if is_permanent else endings.failure(refusal))
        if isinstance(sent, Exchange) and (sent.writes or sent.waits):
            # The fault may be theirs, so the actions that have run get another chance.
            self._outbox.stores.extendleft((each, callers[each.name]) for each in sent.stores)
            return
        for call in filter(None, callers.values()):
            self._interrupt(call)

    def assume_suspended(self) -> None:
        """An exchange that suspends got STALE, as it does when it is repeated."""
        self._take_sent()
        self.state = State.WARM

    def take_wake(self) -> bool:
        """Whether to send WAKE now, since a warm handler has turned out to have work."""
        if self.state is State.WARM and (
                self._needs_lease or self._outbox.due_at(with_progress=True) < math.inf):
            self.state = State.WAKING
            return True
        return False

    def resume(self, rows: list[Any]) -> None:
        """Goes on under a new lease, whose grant may have the answer to a wait."""
        self.state, self._exchanges = State.LEASED, 0
        self._waits.ask_at = 0
        for row in rows:
            self._receive_wait(Entry(row))

    def _block(self, strand: Strand) -> Call:
        self._needs_lease = True
        return self.strands.block(strand)

    def _interrupt(self, call: Call) -> None:
        self.strands.answer_now(call, Interrupted)

    def _answer(self, call: Call, entry: Entry, *, is_early: bool = False) -> None:
        self._newest = max(self._newest, entry.order)
        self.strands.answer(call, entry.order, entry, is_early=is_early)

    def _answer_pipeline(self, callers: dict[bytes, Call | None], answer: object) -> None:
        for call in filter(None, callers.values()):
            self.strands.answer(call, self._newest, answer)

    def _receive_wait(self, entry: Entry) -> None:
        self.replay.size += len(entry.value or b"")
        is_due_retry = entry.kind == STEP and entry.state == OPEN
        if not entry.is_answered and not is_due_retry:
            if entry.kind in (SLEEP, STEP):
                self._waits.note_due(entry.name, entry.field(b"due"))
        elif call := self._waits.remove(entry.name):
            self._answer(call, entry)
        else:
            self.replay.keep(entry)

    def _note_delivered(self, strand: Strand, entry: Entry) -> None:
        if not entry.is_answered:
            return
        self.replay.note_delivered(entry)
        if not strand.actions and entry.kind not in (CHILD, UNDO):
            self._outbox.note_delivered(entry.order)
        if entry.state == FAILED:
            self.failed_steps.append(entry.name)

    def _check_output(self, strand: Strand) -> bool:
        """Returns whether it comes from an action. A guest is taken to help any that is running."""
        is_in_action = strand.actions > 0 or (strand.is_guest and any(
            each.actions and not each.is_guest for each in self.strands.running))
        if self.state is State.OVER or (self.ending and not is_in_action):
            raise Interrupted
        return is_in_action

    def _take_sent(self) -> tuple[Exchange | Pipeline, dict[bytes, Call | None]]:
        sent, callers = self._sent, self._callers
        assert sent
        self._sent, self._callers, self.state = None, {}, State.LEASED
        return sent, callers

    def _make_exchange(self) -> Exchange:
        self._exchanges += 1
        exchange = Exchange(self._exchanges, waits=self._waits.ask() if self._waits else [])
        is_quiet = bool(exchange.waits) and self._is_quiet()
        self._callers = self._outbox.fill(exchange, with_progress=is_quiet or self._may_report())
        if is_quiet and not any(self._callers.values()) and not self._outbox.stores and \
                self._outbox.due_at(with_progress=False) == math.inf:
            exchange.suspends, self.state, self._needs_lease = True, State.SUSPENDING, False
        return exchange

    def _may_report(self) -> bool:
        """A replay must not move the progress backwards."""
        return self._progress_is_new or self.replay.has_caught_up or \
            bool(self.ending and self.ending.is_success)

    def _exchange_at(self) -> float:
        at = self._outbox.due_at(with_progress=self._may_report())
        if self.ending:
            return at if at == math.inf else 0
        if at == 0 or not self._waits or self.strands.has_answers:
            return at
        ask_at, guests_until = self._waits.ask_at, self.strands.guests_until
        if not self.strands.running or guests_until > self._waits.asked_at:
            ask_at = min(ask_at, guests_until)  # By then it may be quiet.
        return min(at, max(ask_at, self.strands.settled_at()))

    def _is_quiet(self) -> bool:
        """Whether nothing is left but waits. A strand that is blocked on a guest waits with it."""
        strands, now = self.strands, self._clock()
        if self._pipelines or self._writers or strands.has_answers or \
                now < max(strands.guests_until, strands.settled_at()):
            return False
        return not strands.running or (self._waits.has_guest() and all(
            not strand.actions and strand.is_joining() for strand in strands.running))

    def _is_drained(self) -> bool:
        assert self.ending
        return not (self._sent or self._writers or self._exchange_at() < math.inf) and (
            self.ending.is_success or not self.strands.has_running_action)
