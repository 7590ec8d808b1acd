"""The lines of execution in one run: which are running, and whose turn it is to be answered.

Answers are delivered one at a time, lowest order first. After each, the strand that got it may
*settle*: come to its next call, begin an action or end. So a race has the same winner in every
replay, and writes come in the same order. A strand that takes long to settle is not waited for.

The branches of an `all` begin together. So that their first writes also have one order, each lets
the branches before it settle before it writes.
"""

import heapq
import itertools
import math
from typing import Any, Callable

# The seconds that a strand has to settle. A guest has few, since nothing tells when one has ended.
_TIME_TO_SETTLE = 0.25
_GUEST_TIME_TO_SETTLE = 0.002
# For these seconds after a guest's call, others may be about to turn up.
_TIME_FOR_GUESTS = 0.02


class Strand:
    """The handler itself, a branch of `all`, or a *guest*: a thread or task of the program's."""

    def __init__(self, *, is_guest: bool = False, parent: "Strand | None" = None) -> None:
        self.is_guest = is_guest
        self.parent = parent
        #: Whether it is a guest, or a branch that one has begun.
        self.is_of_guest: bool = is_guest or bool(parent and parent.is_of_guest)
        self.branches: set[Strand] = set()
        #: Its index in each `all` that it is inside, outermost first.
        self.path: tuple[int, ...] = ()
        #: How many steps' actions it is inside.
        self.actions: int = parent.actions if parent else 0
        #: The order of the checkpoint from which the loop round it was restored.
        self.floor: int = parent.floor if parent else 0
        #: Set when another branch of its `all` has failed.
        self.is_cancelled: bool = parent.is_cancelled if parent else False
        self.interruptions: int = min(parent.interruptions, 1) if parent else 0
        self.call: Call | None = None

    def is_joining(self) -> bool:
        """Whether it seems to be blocked on guests."""
        return False

    def wake(self) -> None:
        """Its call is done."""


class Call:
    """What a strand is blocked on. Its answer may be `Interrupted` or a refusal, to be raised."""

    __slots__ = ("strand", "answer", "is_done", "not_before")

    def __init__(self, strand: Strand) -> None:
        self.strand = strand
        self.answer: Any = None
        self.is_done = False
        self.not_before = 0.0


class Strands:
    def __init__(self, main: Strand, clock: Callable[[], float]) -> None:
        self._clock = clock
        #: Those that are not blocked on a call. A guest counts only while it is inside an action.
        self.running = {main}
        #: Until then, more guests may turn up.
        self.guests_until = -math.inf
        self._main = main
        self._settle_by: dict[Strand, float] = {}
        self._answered: list[tuple[int, int, Call]] = []
        self._yielding: list[Call] = []  # Writers that wait for earlier branches.
        self._arrivals = itertools.count()

    def is_alone(self, strand: Strand) -> bool:
        return strand is self._main and self.guests_until == -math.inf

    @property
    def has_answers(self) -> bool:
        return bool(self._answered or self._yielding)

    @property
    def has_running_action(self) -> bool:
        return any(strand.actions for strand in self.running)

    def note_guest(self) -> None:
        """Whoever has started guests will block on them, and never settle."""
        now = self._clock()
        self.guests_until = now + _TIME_FOR_GUESTS
        for strand, deadline in self._settle_by.items():
            if not strand.is_guest:
                self._settle_by[strand] = min(deadline, now + _GUEST_TIME_TO_SETTLE)

    def block(self, strand: Strand) -> Call:
        self.leave(strand)
        strand.call = Call(strand)
        return strand.call

    def leave(self, strand: Strand) -> None:
        self.running.discard(strand)
        self._settle_by.pop(strand, None)

    def run(self, strand: Strand) -> None:
        self.leave(strand)
        if strand.actions or not strand.is_guest:
            self.running.add(strand)
        if not strand.actions:
            self._settle_by[strand] = self._clock() + _TIME_TO_SETTLE

    def note_awake(self, guest: Strand) -> None:
        """A guest's time to settle counts from here, however long it took to be scheduled."""
        self.note_guest()
        if guest in self._settle_by:
            self._settle_by[guest] = self._clock() + _GUEST_TIME_TO_SETTLE

    def settle_by(self, strand: Strand) -> float | None:
        return self._settle_by.get(strand)

    def note_settled(self, strand: Strand, deadline: float) -> None:
        """Unless it has had another answer since it had that deadline."""
        if self._settle_by.get(strand) == deadline:
            del self._settle_by[strand]

    def answer(self, call: Call, order: int, answer: object, *, is_early: bool = False) -> None:
        """Queues an answer. One that `is_early` waits for a guest that may ask for an older one."""
        call.answer = answer
        if is_early:
            call.not_before = self.guests_until
        heapq.heappush(self._answered, (order, next(self._arrivals), call))

    def yield_to_earlier(self, branch: Strand) -> Call | None:
        """A call that is done when the branches before this have settled, unless they have."""
        if not self._yielding and self._settled_before(branch) <= self._clock():
            return None
        self._yielding.append(call := self.block(branch))
        self._yielding.sort(key=lambda each: each.strand.path)
        return call

    def answer_now(self, call: Call, answer: object) -> None:
        if call.is_done:  # Its caller has given up.
            return
        call.answer, call.is_done, call.strand.call = answer, True, None
        self.run(call.strand)
        call.strand.wake()

    def take_next(self, *, at_once: bool) -> Call | None:
        """The queued call whose turn has come."""
        if self.has_answers and (at_once or self.next_turn_at() <= self._clock()):
            return self._yielding.pop(0) if self._yielding else heapq.heappop(self._answered)[2]
        return None

    def next_turn_at(self) -> float:
        if self._yielding:
            return self._settled_before(self._yielding[0].strand)
        if not self._answered:
            return math.inf
        return max(self.settled_at(), self._answered[0][2].not_before)

    def settled_at(self) -> float:
        if self._settle_by:
            now = self._clock()
            self._settle_by = {strand: by for strand, by in self._settle_by.items() if by > now}
        return max(self._settle_by.values(), default=0)

    def _settled_before(self, branch: Strand) -> float:
        return max((by for strand, by in self._settle_by.items()
                    if strand.parent and strand.path < branch.path), default=0)
