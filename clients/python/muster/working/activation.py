"""A durable actor while it handles one message: its state, and what is to become of it."""

from typing import Any

from .. import codec
from ..errors import Misfit
from ..values import Duration, Payload, Word, millis, to_json
from . import endings


class Activation:
    def __init__(self, stored: bytes | None) -> None:
        try:
            self.state: Any = None if stored is None else Payload(stored).json()
            self._before = self._dump()
        except (ValueError, TypeError, RecursionError) as error:
            raise Misfit(f"the actor's state does not decode as JSON: {error}") from None
        self._timers: dict[bytes, list[Word]] = {}  # The last word on each name counts.

    def set_timer(self, name: bytes, delay: Duration, body: bytes) -> None:
        self._timers[name] = ["TIMER", name, f"{max(0, millis(delay))}ms", body]

    def cancel_timer(self, name: bytes) -> None:
        self._timers[name] = ["UNTIMER", name]

    def success(self, reply: object, follow_ups: list[Word]) -> endings.Ending:
        """Even a string is sent as JSON, which is what a typed caller expects."""
        return endings.success(to_json(reply) if isinstance(reply, str) else reply,
                               [*self._changes(), *follow_ups])

    def _changes(self) -> list[Word]:
        """The state may have been changed in place, so it is compared."""
        words = [word for timer in self._timers.values() for word in timer]
        after = self._dump()
        if after != self._before:
            words += ["FORGET"] if after is None else ["STATE", after]
        return words

    def _dump(self) -> bytes | None:
        return None if self.state is None else codec.dump_state(self.state)
