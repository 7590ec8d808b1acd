"""Fetches jobs for the free slots, and delivers their endings.

Endings go in one pipeline with a fetch that does not wait, so that all share a sync. Slots that
stay free go to a fetch that does wait. A fetch takes all the slots and resources that are free, so
that nothing is offered twice.
"""

import math
import threading
import time
from dataclasses import dataclass
from typing import Any

from ..coroutines import complete
from ..errors import LEASE_ENDS, OUTAGES, MusterError
from ..nodes import Nodes
from ..resp import frame
from ..values import Word, amounts, millis, named, read_amounts
from .heartbeats import Heartbeats
from .orders import Orders
from .parent import Parent, start

_LONGEST_WAIT = 1.0
_RETRY_PAUSE = 0.2
_MOST_IN_FETCH = 10_000
# Resources that come back are offered at once by another fetch, while the first still waits.
_MOST_WAITING_FETCHES = 4


@dataclass(slots=True)
class _Ending:
    token: bytes
    request: bytes
    frees_slot: bool


@dataclass(slots=True)
class _Offer:
    slots: int
    resources: dict[str, int]


def _behind(queues: list[bytes], giver: bytes) -> list[bytes]:
    """A fetch prefers its first queue, so the one that gave last goes last. Globs take turns."""
    after = queues.index(giver) + 1 if giver in queues else 1
    return queues[after:] + queues[:after]


class Jobs:
    def __init__(self, nodes: Nodes, orders: Orders, heartbeats: Heartbeats,
                 parent: Parent) -> None:
        self._nodes, self._heartbeats, self._parent = nodes, heartbeats, parent
        self._fetch, self._slots = orders.fetch, orders.free_slots
        self._queues = orders.queues
        self._resources, self._needs = orders.offers, orders.held
        for token, needs in orders.held.items():
            heartbeats.take_over(token)
            self._count(needs, -1)
        lock = threading.Lock()
        self._has_endings, self._may_fetch, self._has_retries = (
            threading.Condition(lock) for _ in range(3))
        self._endings: list[_Ending] = []
        self._retries: list[_Ending] = []
        self._fetches = self._waiting_fetches = 0
        self._has_new_resources = False
        self._give_up_at = math.inf  # It is set once no more jobs are wanted.

    def start(self) -> None:
        start(self._deliver)
        start(self._deliver_again)
        for _ in range(_MOST_WAITING_FETCHES if self._resources else 1):
            start(self._wait_for_jobs)

    def end(self, token: bytes, request: bytes, frees_slot: bool) -> None:
        with self._has_endings:
            if request:
                self._endings.append(_Ending(token, request, frees_slot))
                self._has_endings.notify()
            else:
                self._heartbeats.drop(token)
                self._free(token, frees_slot)
                self._may_fetch.notify()

    def add_slot(self) -> None:
        self.end(b"", b"", True)

    def drain(self) -> None:
        with self._may_fetch:
            if self._give_up_at < math.inf:
                return
            self._give_up_at = time.monotonic() + self._nodes.cluster.patience
        start(self._end_fetches)

    def _end_fetches(self) -> None:
        """The last may yet bring jobs, which this process or the worker must hand back."""
        deadline = time.monotonic() + 2 * _LONGEST_WAIT
        while self._fetches and time.monotonic() < deadline:
            self._nodes.stop_waiting()
            time.sleep(0.002)
        self._parent.tell("drained")

    def _deliver(self) -> None:
        while True:
            with self._has_endings:
                self._has_endings.wait_for(lambda: self._endings)
                endings, self._endings = self._endings, []
                for ending in endings:
                    self._free(ending.token, ending.frees_slot)
                offer = self._take_offer() if self._wants_jobs() else None
            requests = [ending.request for ending in endings]
            if offer:
                requests.append(self._request(offer, "NOHANG"))
            sent = time.monotonic()
            replies = complete(self._nodes.try_once(requests))
            self._note_replies(endings, replies)
            if offer:
                self._take_grants(offer, replies[-1], sent)
            self._parent.flush()

    def _deliver_again(self) -> None:
        """Apart from the others, so that a shard without a leader holds up only its own."""
        while True:
            with self._has_retries:
                self._has_retries.wait_for(lambda: self._retries)
                endings, self._retries = self._retries, []
            self._note_replies(endings, complete(self._nodes.send(
                [ending.request for ending in endings], repeatable=True, patience=0)))
            self._parent.flush()
            if self._retries:
                time.sleep(_RETRY_PAUSE)

    def _note_replies(self, endings: list[_Ending], replies: list[Any]) -> None:
        for ending, reply in zip(endings, replies):
            if not isinstance(reply, MusterError) or reply.code in LEASE_ENDS:
                self._heartbeats.drop(ending.token)
                self._parent.note("delivered", ending.token)
            elif isinstance(reply, OUTAGES) and self._is_worth_retrying(ending):
                with self._has_retries:
                    self._retries.append(ending)
                    self._has_retries.notify()
            else:
                self._parent.note("delivered", ending.token, str(reply))

    def _is_worth_retrying(self, ending: _Ending) -> bool:
        """A lease does not run out while its shard has no leader, so only a stop ends the tries."""
        return self._give_up_at == math.inf or (
            time.monotonic() < self._give_up_at and self._heartbeats.is_kept(ending.token))

    def _wait_for_jobs(self) -> None:
        while True:
            while self._parent.is_stopped():
                time.sleep(_RETRY_PAUSE)
            with self._may_fetch:
                self._may_fetch.wait_for(lambda: self._wants_jobs() and (
                    self._has_new_resources or not self._waiting_fetches))
                offer, self._has_new_resources = self._take_offer(), False
                self._waiting_fetches += 1
            request = self._request(offer, "TIMEOUT", millis(_LONGEST_WAIT))
            [reply] = complete(self._nodes.try_once([request], blocks=_LONGEST_WAIT))
            with self._may_fetch:
                self._waiting_fetches -= 1
            if isinstance(reply, list) and self._parent.is_stopped():
                self._hand_back(reply)
                reply = None
            self._take_grants(offer, reply, time.monotonic())
            if reply:
                self._parent.flush()
            if isinstance(reply, MusterError):
                time.sleep(_RETRY_PAUSE / len(self._nodes.cluster.servers))

    def _take_grants(self, offer: _Offer, reply: Any, since: float) -> None:
        grants: list[Any] = reply if isinstance(reply, list) else []
        if self._give_up_at < math.inf:  # A fetch that the stop has cut short may be refused.
            if grants:
                self._hand_back(grants)
            grants = []
        elif isinstance(reply, OUTAGES):
            self._parent.complain("fetch jobs", reply)
        elif isinstance(reply, MusterError):
            self._parent.note("refused", str(reply))
            self.drain()
        with self._may_fetch:
            for grant in grants:
                token, left, needs = _terms(grant)
                self._parent.note("granted", grant)
                self._heartbeats.hold(token, since, left)
                if needs:
                    self._needs[token] = needs
                    self._count(needs, -1)
                    self._has_new_resources = True
            if grants:
                self._queues = _behind(self._queues, grants[-1][0])
            self._count(offer.resources, 1)
            self._slots += offer.slots - len(grants)
            self._fetches -= 1
            if self._slots:
                self._may_fetch.notify()

    def _hand_back(self, grants: list[Any]) -> None:
        complete(self._nodes.send(
            [frame(["RELEASE", _terms(grant)[0], "UNDELIVERED"]) for grant in grants],
            repeatable=True, patience=0))

    def _wants_jobs(self) -> bool:
        return self._slots > 0 and self._give_up_at == math.inf

    def _take_offer(self) -> _Offer:
        offer = _Offer(min(self._slots, _MOST_IN_FETCH), self._resources)
        self._slots -= offer.slots
        self._resources = dict.fromkeys(self._resources, 0)
        self._fetches += 1
        return offer

    def _request(self, offer: _Offer, *waiting: Word) -> bytes:
        return frame(["GETJOB", *waiting, "COUNT", offer.slots,
                      *named(OFFERS=amounts(offer.resources)), *self._fetch, "FROM",
                      *self._queues])

    def _free(self, token: bytes, frees_slot: bool) -> None:
        self._slots += frees_slot
        if needs := self._needs.pop(token, None):
            self._count(needs, 1)
            self._has_new_resources = True

    def _count(self, needs: dict[str, int], sign: int) -> None:
        for name in needs.keys() & self._resources.keys():
            self._resources[name] += sign * needs[name]


def _terms(grant: list[Any]) -> tuple[bytes, float, dict[str, int]]:
    """Its token, the seconds that its lease has, and what it needs."""
    details = dict(zip(grant[3::2], grant[4::2]))
    return details[b"lease"], details[b"lease-ms"] / 1000, read_amounts(details[b"needs"])
