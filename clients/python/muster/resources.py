"""What a worker offers, shared out among its running jobs and its fetches."""

import threading
from typing import Mapping


class Resources:
    """A fetch takes all that is free, so that nothing is offered twice.

    One fetch is therefore enough, until a job gives something back. That is offered at once by a
    second, so that a task which has slept need not wait for the first to time out.
    """

    def __init__(self, capacity: Mapping[str, int]) -> None:
        self._free = dict(capacity)
        self._changed = threading.Condition()
        self._fetches = 0
        self._has_more = False

    def begin_fetch(self) -> dict[str, int]:
        """Waits until a fetch is of use, and returns what it may offer."""
        if not self._free:
            return {}
        with self._changed:
            self._changed.wait_for(lambda: self._has_more or not self._fetches)
            offer, self._free = self._free, dict.fromkeys(self._free, 0)
            self._fetches += 1
            self._has_more = False
            return offer

    def end_fetch(self, offer: Mapping[str, int], taken: Mapping[str, int]) -> None:
        if not offer:
            return
        with self._changed:
            for name, amount in offer.items():
                self._free[name] += amount - taken.get(name, 0)
            self._fetches -= 1
            self._has_more |= bool(taken)
            self._changed.notify()

    def give_back(self, needs: Mapping[str, int]) -> None:
        if not needs:
            return
        with self._changed:
            for name in needs.keys() & self._free.keys():
                self._free[name] += needs[name]
            self._has_more = True
            self._changed.notify()
