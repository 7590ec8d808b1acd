"""The leases that a worker holds, and their heartbeats."""

import threading
import time
from typing import Any, Callable

from .errors import LEASE_ENDS, MusterError
from .nodes import Nodes
from .resources import Resources
from .values import Payload, fields, read_amounts, text

#: Is told that a lease's work must stop, and whether that is because the lease is lost.
Watcher = Callable[["Lease", bool], None]


class Lease:
    """One job of GETJOB's reply."""

    def __init__(self, grant: list[Any], duration: float) -> None:
        self.queue, self.job, self.body = text(grant[0]), text(grant[1]), Payload(grant[2])
        self.details = details = fields(grant[3:])
        self.token: bytes = details["lease"]
        self.needs = read_amounts(text(details["needs"]))
        self.steps: int = details["steps"]
        self.at_most_once = bool(details.get("at-most-once"))
        #: The token under which this worker suspended the task, if it was the last to have it.
        self.resumes: bytes | None = details.get("resumes")
        self.record: list[Any] | None = details.pop("record", None)
        self.record_next: int = details.get("record-next", 0)
        self.written: int = details.get("written", 0)
        self.is_for_actor = "state" in details and bool(details["key"])
        self.state: bytes | None = details.get("state")
        #: When it ends unless it is renewed.
        self.lapses_at = time.monotonic() + duration
        self._watcher: Watcher | None = None

    def watch(self, watcher: Watcher | None) -> None:
        self._watcher = watcher

    def stop(self, *, is_lost: bool) -> None:
        if watcher := self._watcher:
            watcher(self, is_lost)


class Leases:
    def __init__(self, nodes: Nodes, duration: float, resources: Resources) -> None:
        self._nodes, self._duration, self._resources = nodes, duration, resources
        self._lock = threading.Lock()
        self._held: set[Lease] = set()

    def add(self, lease: Lease) -> None:
        with self._lock:
            self._held.add(lease)

    def remove(self, lease: Lease) -> None:
        with self._lock:
            if lease not in self._held:
                return
            self._held.remove(lease)
        lease.watch(None)
        self._resources.give_back(lease.needs)

    def held(self) -> list[Lease]:
        with self._lock:
            return list(self._held)

    def renew(self) -> None:
        leases, sent = self.held(), time.monotonic()
        if not leases:
            return
        try:
            answers = self._nodes.call("HEARTBEAT", *(lease.token for lease in leases),
                                       repeatable=True, timeout=self._duration / 4, patience=0)
        except MusterError as error:
            answers = [error] * len(leases)
        for lease, answer in zip(leases, answers):
            if isinstance(answer, int):
                lease.lapses_at = sent + answer / 1000
            elif answer.code in LEASE_ENDS:
                lease.stop(is_lost=True)
            elif time.monotonic() >= lease.lapses_at:
                lease.stop(is_lost=False)  # Another worker may have it by now.
