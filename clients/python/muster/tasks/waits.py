"""The waits that a run is blocked on, and when to ask the server about them again."""

import math
from typing import Callable

from .requests import Wait
from .strands import Call

_SHORTEST_POLL = 0.02
_LONGEST_POLL = 1.0


class Waits:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._waits: dict[bytes, tuple[Wait, Call]] = {}
        self._latest_began = 0.0
        self.asked_at = -math.inf
        #: When to ask again, if the run has not suspended by then.
        self.ask_at = math.inf

    def __bool__(self) -> bool:
        return bool(self._waits)

    def calls(self) -> dict[bytes, Call]:
        return {name: call for name, (_, call) in self._waits.items()}

    def has_guest(self) -> bool:
        return any(call.strand.is_of_guest for _, call in self._waits.values())

    def add(self, wait: Wait, call: Call) -> None:
        self._waits[wait.name] = wait, call
        self._latest_began = self._clock()
        self.ask_at = 0

    def remove(self, name: bytes) -> Call | None:
        """An exchange answers only one wait, so the others are then asked about at once."""
        self.ask_at = 0
        return self._waits.pop(name)[1] if name in self._waits else None

    def withdraw(self, call: Call) -> None:
        if name := next((name for name, (_, each) in self._waits.items() if each is call), None):
            self.remove(name)

    def note_due(self, name: bytes, due: int | None) -> None:
        if name in self._waits:
            self._waits[name][0].due = due

    def ask(self) -> list[Wait]:
        """Those to list in an exchange. Of the timers that have begun, only the first matters."""
        self.asked_at, self.ask_at = self._clock(), math.inf
        waits = [wait for wait, _ in self._waits.values()]
        first = min((wait for wait in waits if wait.due is not None), default=None,
                    key=lambda wait: wait.due or 0)
        return [wait for wait in waits if wait.due is None or wait is first]

    def note_reply(self, due_in_ms: int) -> None:
        now = self._clock()
        pause = min(max((now - self._latest_began) / 4, _SHORTEST_POLL), _LONGEST_POLL)
        if due_in_ms >= 0:
            pause = min(pause, due_in_ms / 1000)
        self.ask_at = min(self.ask_at, now + pause)
