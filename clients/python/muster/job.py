"""One attempt at a job: what its handler sees, and how its end is reported."""

import contextlib
import json
import logging
import os
import threading
import traceback
from typing import Any, Callable, TypeVar, cast

from .errors import Fatal, Interrupted, MusterError, RetryAfter, Unavailable, Unknown
from .handlers import call
from .nodes import Nodes
from .values import (
    Child, Duration, Options, Payload, Word, encode, fields, millis, named, outcome, read_amounts,
    span, text, to_json,
)

T = TypeVar("T")

#: The refusals that say that a lease has ended.
LEASE_ENDS = ("STALE", "CANCELLED", "SUSPENDED", "NOJOB")

log = logging.getLogger("muster")


class Job:
    """The handler starts from its top at each attempt and after each wait.

    What is recorded under a name gives the same answer ever after.
    """

    def __init__(self, nodes: Nodes, grant: list[Any]) -> None:
        details = fields(grant[3:])
        self.queue = text(grant[0])
        self.id = text(grant[1])
        self.body = Payload(grant[2])
        self.attempt: int = details["attempt"]
        self.key = text(details["key"])
        self.tenant = text(details["tenant"])
        self.needs = read_amounts(text(details["needs"]))
        self.traceparent = text(details["traceparent"])
        #: Set when the job is cancelled, its lease is lost, or the worker's grace is over.
        self.stop = threading.Event()
        self._nodes = nodes
        self._token: bytes = details["lease"]
        self._round: int = details["round"]
        self._held = True
        self._process = os.getpid()
        self._follow_ups: list[Word] = []
        self._failed_step: tuple[Exception, str, int | None] | None = None

    def step(self, name: str, action: Callable[[str], T], *, attempts: int | None = None) -> T:
        """Calls `action` with the step's idempotency key, unless its value is recorded.

        The value is stored as JSON, and read back from that the first time too. With `attempts`,
        the step's failures use those and none of the job's.
        """
        stored = self._ask("STEPGET", name)
        if stored is None:
            try:
                value = to_json(call("the action", action, self.idempotency_key(name)))
            except Exception as error:
                self._failed_step = error, name, attempts
                raise
            stored = self._ask("STEPSET", name, value)
        return cast(T, json.loads(stored))

    def checkpoint(self, name: str, state: object, *, progress: str | None = None) -> None:
        """Records how far a loop has come, as JSON. Unlike a step, it replaces what was there."""
        self._ask("CHECKPOINT", name, to_json(state), *named(PROGRESS=progress))

    def resume(self, name: str, start: T) -> T:
        """The latest checkpoint of that name, or else `start`."""
        stored = self._ask("STEPGET", name)
        return start if stored is None else cast(T, json.loads(stored))

    def idempotency_key(self, step: str) -> str:
        """The same at every attempt, until a redrive has the step done afresh."""
        return f"{self.id}/{self._round}/{step}"

    def sleep(self, name: str, duration: Duration) -> None:
        """Sleeps without holding a worker."""
        self._ask("SLEEP", name, f"{millis(duration)}ms")

    def await_signal(self, name: str, *, signal: str | None = None,
                     within: Duration | None = None) -> Payload | None:
        """The oldest unused signal, by default of the step's name; None if `within` passes."""
        payload = self._ask("AWAIT", name, *named(FOR=signal, WITHIN=span(within)))
        return None if payload is None else Payload(payload)

    def spawn(self, name: str, queue: str, body: object = b"", options: Options = Options(), *,
              fail_fast: bool = False) -> str:
        """Starts a child, and returns its id. With `fail_fast` its death cancels its siblings."""
        flags = ["FAILFAST"] if fail_fast else []
        return text(self._ask("SPAWN", name, queue, encode(body), *flags, *options.words()))

    def join_all(self, name: str) -> list[Child]:
        """The children that no earlier join returned, once all have ended."""
        return self._join(name)

    def join_any(self, name: str) -> list[Child]:
        """Those that have ended, once one has; none if none is left."""
        return self._join(name, "ANY")

    def undo(self, name: str, queue: str, body: object = b"", options: Options = Options()) -> None:
        """Records a job to run if this one dies, expires or is cancelled."""
        self._ask("UNDO", name, queue, encode(body), *options.words())

    def then(self, queue: str, body: object = b"", options: Options = Options()) -> None:
        """Adds a job together with this one's success, or not at all."""
        self._add_follow_up("THEN", queue, encode(body), *options.words())

    def emit(self, topic: str, body: object, *, key: str | None = None) -> None:
        """Appends a record together with this job's success, or not at all."""
        self._add_follow_up("EMIT", topic, encode(body), *named(KEY=key))

    def progress(self, report: str) -> None:
        self._ask("WORKING", "PROGRESS", report)

    def _add_follow_up(self, *words: Word) -> None:
        if os.getpid() != self._process:
            raise RuntimeError("then() and emit() would be lost in a forked child; "
                               "call them in the process that runs the handler")
        self._follow_ups += words

    def _join(self, *words: Word) -> list[Child]:
        children: list[Child] = []
        while page := self._ask("JOIN", *words, "SKIP", len(children)):
            children += [Child(*outcome(status, said), text(name), text(child))
                         for name, child, status, said in page]
        return children

    def _ask(self, command: str, *words: Word) -> Any:
        """Asks until there is an answer. The worker sets `stop` if the lease runs out meanwhile."""
        while not self.stop.is_set():
            try:
                return self._nodes.call(command, self._token, *words, repeatable=True, patience=0)
            except (Unavailable, Unknown):
                self.stop.wait(0.2)
            except MusterError as error:
                if error.code not in LEASE_ENDS:
                    raise
                self._lose()
        raise Interrupted

    def _lose(self) -> None:
        self._held = False
        self.stop.set()

    def _run(self, handler: Callable[["Job"], object]) -> None:
        try:
            try:
                result = call("the handler", handler, self)
                self._ask("FINISH", "RESULT", b"" if result is None else encode(result),
                          *self._follow_ups)
            except (Exception, SystemExit) as error:
                self._fail(error)
        except Interrupted:
            # What it did after the stop may have been cut short, so none of it counts.
            if self._held:
                with contextlib.suppress(MusterError):
                    self._nodes.call("RELEASE", self._token, repeatable=True, patience=0)
        except MusterError as error:
            log.warning("job %s is left to lapse: %s", self.id, error)

    def _fail(self, error: BaseException) -> None:
        reason = f"{type(error).__name__}: {error}"
        command: list[Word] = []
        if self._failed_step and self._failed_step[0] is error:
            _, step, attempts = self._failed_step
            reason = f"step {step}: {reason}"
            command = [step, attempts] if attempts else []
        # The first two frames are this client's.
        trace = "".join(traceback.format_tb(error.__traceback__)[2:])
        said = named(ERROR=f"{reason}\n{trace}"[:8192].rstrip().encode(errors="replace"))
        if isinstance(error, Fatal):
            self._ask("FAIL", *said, "FATAL")
        elif isinstance(error, MusterError) and error.code == "CONFLICT":
            self._ask("FAIL", *said, "PARK")
        else:
            delay = span(error.delay) if isinstance(error, RetryAfter) else None
            self._ask("STEPFAIL" if command else "FAIL", *command, *said, *named(DELAY=delay))
