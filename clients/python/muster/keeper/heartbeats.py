"""Renews the leases, and says in time when a handler must stop."""

import math
import threading
import time
from dataclasses import dataclass

from ..coroutines import complete
from ..errors import LEASE_ENDS, MusterError
from ..nodes import Nodes
from ..resp import frame
from ..server import has_outage
from ..working import stops
from .parent import Parent, start

# So that a cancellation is noticed within a second.
_LONGEST_INTERVAL = 0.5
_LONGEST_SILENCE = 2.0
_MOST_TOKENS = 50_000
# A consumer whose handler takes longer over one record loses its partitions, as in C++.
_LONGEST_STALL = 300.0


@dataclass(slots=True)
class _Held:
    stop_at: float = math.inf
    #: What it means if that time comes.
    reason: str = stops.LEASE_LAPSING
    is_told: bool = False


class Heartbeats:
    def __init__(self, nodes: Nodes, lease: float, parent: Parent, membership: bytes) -> None:
        self._nodes, self._lease, self._parent = nodes, lease, parent
        self._membership, self._member_until = membership, 0.0
        self._has_records = False
        self._held: dict[bytes, _Held] = {}
        self._alarm = math.inf
        self._is_earlier = threading.Event()
        #: Held while a membership is renewed, so that none is after the consumer has left.
        self.joining = threading.Lock()

    def start(self) -> None:
        start(self._beat)
        start(self._watch)

    def hold(self, token: bytes, since: float, left: float) -> None:
        self._held[token] = held = _Held()
        self._extend(held, since, left)

    def take_over(self, token: bytes) -> None:
        """The keeper that died had renewed it at most a quarter of a lease ago."""
        self.hold(token, time.monotonic() - self._lease / 3, self._lease)

    def drop(self, token: bytes) -> None:
        self._held.pop(token, None)

    def is_kept(self, token: bytes) -> bool:
        held = self._held.get(token)
        return bool(held and not held.is_told)

    def count_running(self) -> int:
        return len(self._held) + self._has_records

    def keep_membership(self, has_records: bool = False) -> None:
        self._has_records = has_records
        self._member_until = time.monotonic() + _LONGEST_STALL

    def _extend(self, held: _Held, since: float, left: float) -> None:
        """Only its max-run gives a job less than a whole lease."""
        held.reason = stops.MAX_RUN if left < self._lease - 0.001 else stops.LEASE_LAPSING
        held.stop_at = since + 0.9 * left
        if held.stop_at < self._alarm:
            self._is_earlier.set()

    def _tell(self, token: bytes, held: _Held, reason: str) -> None:
        if not held.is_told:
            held.is_told = True
            self._parent.tell("stopped", token, reason)

    def _watch(self) -> None:
        """The timers have a thread that waits for no node."""
        while True:
            self._parent.exit_if_gone()
            now = time.monotonic()
            self._alarm = alarm = now + _LONGEST_INTERVAL
            for token, held in list(self._held.items()):
                if held.stop_at <= now:
                    self._tell(token, held, held.reason)
                else:
                    alarm = min(alarm, held.stop_at)
            self._is_earlier.wait(alarm - now)
            self._is_earlier.clear()

    def _beat(self) -> None:
        interval, failures = min(_LONGEST_INTERVAL, self._lease / 4), 0
        while True:
            began = time.monotonic()
            failures = 0 if self._parent.is_stopped() or self._renew() else failures + 1
            if failures % len(self._nodes.cluster.servers) == 0:  # Else the next node is tried now.
                time.sleep(max(0.0, began + interval - time.monotonic()))

    def _renew(self) -> bool:
        """Returns whether the node has served."""
        timeout = min(self._lease / 4, _LONGEST_SILENCE)
        if time.monotonic() < self._member_until:
            with self.joining:
                [reply] = complete(self._nodes.try_once([self._membership], timeout=timeout))
            return self._has_served(reply)
        leases = list(self._held.items())
        for first in range(0, len(leases), _MOST_TOKENS):
            some, sent = leases[first:first + _MOST_TOKENS], time.monotonic()
            request = frame(["HEARTBEAT", *(token for token, _ in some)])
            [answers] = complete(self._nodes.try_once([request], timeout=timeout))
            if not self._has_served(answers):
                return False
            for (token, held), answer in zip(some, answers):
                if isinstance(answer, int):
                    self._extend(held, sent, answer / 1000)
                elif answer.code in LEASE_ENDS:
                    self._tell(token, held,
                               stops.CANCELLED if answer.code == "CANCELLED" else stops.LEASE_LOST)
            if has_outage(answers):
                self._nodes.move_on()
                return False
        return True

    def _has_served(self, reply: object) -> bool:
        if isinstance(reply, MusterError):
            self._parent.complain("renew leases", reply)
        return not isinstance(reply, MusterError)
