"""A job that a worker holds, and the source that it holds it from."""

import time
from typing import Any, Callable, Protocol

from ..errors import MusterError
from ..values import Payload, read_amounts, text
from .endings import Ending


class Lease:
    """One job of GETJOB's reply."""

    def __init__(self, grant: list[Any]) -> None:
        self.queue, self.job, self.body = text(grant[0]), text(grant[1]), Payload(grant[2])
        details: dict[bytes, Any] = dict(zip(grant[3::2], grant[4::2]))
        self.token: bytes = details[b"lease"]
        self.attempt: int = details[b"attempt"]
        self.round: int = details[b"round"]
        self.key, self.tenant = text(details[b"key"]), text(details[b"tenant"])
        self.traceparent = text(details[b"traceparent"])
        self.needs = read_amounts(details[b"needs"])
        self.steps: int = details[b"steps"]
        self.at_most_once = bool(details.get(b"at-most-once"))
        #: The token under which this worker suspended the task, if it was the last to have it.
        self.resumes: bytes | None = details.get(b"resumes")
        self.record: list[Any] | None = details.get(b"record")
        self.record_next: int = details.get(b"record-next", 0)
        self.written: int = details.get(b"written", 0)
        self.has_state = b"state" in details
        self.state: bytes | None = details.get(b"state")
        #: Why its handler was first told to stop, as one of `stops`, and when.
        self.stop_reason, self.stopped_at = "", 0.0
        #: Whether the worker is done with it, and has freed its slot.
        self.is_ended = False
        self.is_finishing = False
        self._watcher: Callable[[Lease], None] | None = None

    @property
    def log_fields(self) -> dict[str, object]:
        return {"job_id": self.job, "queue": self.queue, "attempt": self.attempt}

    def watch(self, watcher: Callable[["Lease"], None] | None) -> None:
        self._watcher = watcher

    def stop(self, reason: str) -> None:
        if not self.stop_reason:
            self.stopped_at, self.stop_reason = time.monotonic(), reason
        if watcher := self._watcher:
            watcher(self)


class Source(Protocol):
    """Fetches jobs, keeps their leases and delivers their endings, in another process.

    It is the worker's own keeper, or the supervisor of `muster work --keep`.
    """

    def start(self) -> None: ...

    def end(self, lease: Lease, ending: Ending | None, *, fetches: bool) -> None:
        """Without an ending there is nothing to report. If it `fetches`, the slot is filled."""

    def add_slot(self) -> None: ...

    def drain(self) -> None:
        """No more jobs are wanted."""

    def is_drained(self) -> bool:
        """Whether it has told of the last job that it had fetched before that."""

    def close(self) -> None: ...


class Listener(Protocol):
    """What a source tells its worker, from a thread of its own."""

    def granted(self, lease: Lease) -> None: ...

    def stopped(self, token: bytes, reason: str) -> None: ...

    def delivered(self, token: bytes, refusal: MusterError | None) -> None:
        """After a refusal, the job must be ended again."""

    def draining(self) -> None:
        """Tasks should be handed back."""

    def asked_to_drain(self) -> None:
        """The worker should stop once its running jobs have ended."""

    def quit(self, failure: BaseException | None) -> None:
        """There will be no more jobs."""

    def lost(self, failure: BaseException) -> None:
        """The source has gone, and with it the leases."""
