"""What a handler sees of its job."""

import copy
import dataclasses
import hashlib
import os
from typing import Any, Callable, Iterable, Sequence, TypeVar, cast, overload

from .activation import Activation
from .actors import reply_of, to_actor
from .errors import MusterError
from .forked import ForkedRun
from .run import Run
from .tasks import calls, children, loops, steps
from .tasks.branches import Branches
from .tasks.entries import AWAIT, CHILD, FIRST, LONGEST_NAME, SLEEP, TIMEOUT, Entry
from .tasks.requests import Command, Wait
from .tasks.task import Task
from .values import (
    Child, Duration, First, Options, Payload, Undo, Word, encode, flags, millis, named, raw, text,
)

T = TypeVar("T")

_LARGEST_ITEM = 1 << 20
_LONGEST_LOG_LINE = 16 << 10
_LONGEST_ACTOR_IN_NAME = 200


class Job:
    """What is recorded under a name gives the same answer ever after.

    A handler that waits stays warm: it goes on from there if its worker still has it. Otherwise it
    starts from its top, as it does at each attempt. Threads may share a job.
    """

    def __init__(self, run: Run) -> None:
        lease, details = run.lease, run.lease.details
        self.queue, self.id, self.body, self.needs = lease.queue, lease.job, lease.body, lease.needs
        self.attempt: int = details["attempt"]
        self.key = text(details["key"])
        self.tenant = text(details["tenant"])
        self.traceparent = text(details["traceparent"])
        #: Set when the job is cancelled, its lease is lost, or the worker's grace is over.
        self.stop = run.stop
        self._origin = run
        self._runs = {run.process: run}  # By process. Scopes share it.
        self._key_prefix = f"{self.id}/{details['round']}/"
        self._prefix = ""

    # Steps.

    @overload
    def step(self, name: str, action: Callable[[str], T], *, attempts: int | None = None,
             backoff: tuple[Duration, Duration] | None = None, undo: Undo | None = None,
             since: None = None) -> T: ...

    @overload
    def step(self, name: str, action: Callable[[str], T], *, attempts: int | None = None,
             backoff: tuple[Duration, Duration] | None = None, undo: Undo | None = None,
             since: int) -> T | None: ...

    def step(self, name: str, action: Callable[[str], T], *, attempts: int | None = None,
             backoff: tuple[Duration, Duration] | None = None, undo: Undo | None = None,
             since: int | None = None) -> T | None:
        """Calls `action` with the step's idempotency key, unless its value is recorded.

        The value is read back from the record the first time too. With `attempts`, the step's
        failures use those and none of the job's, and after the last it raises `StepFailed`. `undo`
        is recorded before the action starts. A task whose version is below `since` gets None.
        """
        if attempts or backoff:
            _check_retries(name, attempts, backoff)
        task, step = self._task(), self._name(name)
        if since is not None and not steps.is_as_new_as(task, step, since):
            return None
        entry = task.recall_at_once(step)
        value: T = calls.load(task, entry) if entry else \
            steps.Step(step, action, self._key_prefix, attempts, backoff, undo).take(task)
        return value

    def idempotency_key(self, step: str) -> str:
        """The same at every attempt, until a redrive has the step done afresh."""
        return f"{self._key_prefix}{self._prefix}{step}"

    def undo(self, name: str, queue: str, body: object = b"", options: Options = Options()) -> None:
        """Records a job to run if this one dies, expires or is cancelled."""
        children.undo(self._task(), self._name(name), Undo(queue, body, options))

    def version(self, current: int) -> int:
        """The version with which this task began: `current` if it is new. Call it before any step.

        It is 0 for a task that began under code which did not call this.
        """
        return steps.version(self._task(), current)

    def scope(self, prefix: str) -> "Job":
        """A view of this job in which the names of steps start with "PREFIX/"."""
        view = copy.copy(self)
        view._prefix = f"{self._prefix}{prefix}/"
        return view

    def all(self, *branches: Callable[[], T]) -> list[T]:
        """Calls each function in a thread of its own, and returns what they return.

        If one raises, the others are interrupted at their waits and their next steps. Its error is
        raised here once they have ended, and their running actions have been recorded.
        """
        return Branches(self._task(), branches).run()

    # Waits. None of them holds a slot or a lease, unless an action runs beside it.

    def sleep(self, name: str, duration: Duration) -> None:
        """Counts from the first time that it is reached."""
        self._wait(name, SLEEP, _within(duration))

    def await_signal(self, name: str, *, signal: str | None = None,
                     within: Duration | None = None) -> Payload | None:
        """The oldest unused signal, by default of the step's name; None if `within` passes."""
        awaited = _checked(name if signal is None else signal)
        entry = self._wait(name, AWAIT, ["SIGNAL", awaited, *_within(within)])
        return None if entry.state == TIMEOUT else Payload(calls.whole_value(self._task(), entry))

    def first(self, name: str, *, signals: str | Sequence[str] = (), child: bool = False,
              within: Duration | None = None) -> First:
        """Waits for one of the signals, the end of a child, or the time. It uses up only that."""
        options = [*flags(CHILD=child), *_within(within)]
        for signal in [signals] if isinstance(signals, str) else signals:
            options += ["SIGNAL", _checked(signal)]
        if not options:
            raise ValueError(f"first({name!r}) needs signals, child or within")
        entry = self._wait(name, FIRST, options)
        if entry.state == TIMEOUT:
            return First("timeout")
        winner, value = text(entry.field(b"winner")), calls.whole_value(self._task(), entry)
        if entry.state == CHILD:
            return First("child", winner, id=text(value))
        return First("signal", winner, Payload(value))

    # Loops.

    def loop(self, name: str, state: T, advance: Callable[[T], tuple[T, bool]], *,
             checkpoint_every: int = 1) -> T:
        """Calls `advance(state)`, which returns the next state and whether to go on.

        The state is checkpointed between turns, and a later run goes on from there. Returns the
        last one.
        """
        return cast(T, loops.loop(self._task(), self._name(name), self._name(f"{name}/done"),
                                  state, advance, checkpoint_every))

    def for_each(self, name: str, items: Iterable[T], visit: Callable[[T], object], *,
                 checkpoint_every: int = 1) -> None:
        """A loop that shows "N of M". Only its position is recorded, so `items` must not change."""
        self.loop(name, 0, loops.visiting(items, visit, self.progress),
                  checkpoint_every=checkpoint_every)

    def checkpoint(self, name: str, state: object, *, progress: str | None = None) -> None:
        """Records how far a loop has come. Unlike a step, it replaces what was there."""
        task = self._task()
        if progress is not None:
            self.progress(progress)
        loops.checkpoint(task, self._name(name), state)

    def resume(self, name: str, start: T) -> T:
        """The latest checkpoint of that name, or else `start`."""
        task = self._task()
        entry = loops.latest(task, self._name(name), may_be_elsewhere=True)
        return cast(T, calls.load(task, entry)) if entry else start

    # Children.

    def spawn(self, name: str, queue: str, body: object = b"", options: Options = Options(), *,
              fail_fast: bool = False, undoable: bool = False) -> str:
        """Starts a child, and returns its id. With `fail_fast` its death cancels its siblings.

        If it is `undoable`, its undos run when this job's would, even if it has succeeded.
        """
        return children.spawn(self._task(), self._name(name), queue, body,
                              _child_options(options, fail_fast, undoable))

    def spawn_many(self, name: str, queue: str, bodies: Iterable[object],
                   options: Options = Options(), *, fail_fast: bool = False,
                   undoable: bool = False) -> None:
        """Starts the children "NAME/0", "NAME/1" and so on. `bodies` must not change meanwhile."""
        words = _child_options(options, fail_fast, undoable)
        self.step(name, lambda _: children.spawn_many(
            self._task(), self._name(name), queue, bodies, words))

    def join_all(self, name: str) -> list[Child]:
        """The children that no earlier join returned, once all have ended."""
        return children.join(self._task(), self._name(name))

    def join_any(self, name: str) -> list[Child]:
        """Those that have ended, once one has; none if none is left."""
        return children.join(self._task(), self._name(name), "ANY")

    def map(self, name: str, queue: str, items: Iterable[object], options: Options = Options(), *,
            parallel: int | None = None, fail_fast: bool = False, undoable: bool = False,
            **more_options: Any) -> list[Child]:
        """Runs a child for each item, `parallel` at a time. Returns them in the items' order.

        `more_options` are fields of `Options`, such as `attempts=3`.
        """
        words = _child_options(dataclasses.replace(options, **more_options), fail_fast, undoable)
        return children.map_over(self._task(), self._name(name), queue, items,
                                 [*named(PARALLEL=parallel), *words])

    # Actors. All but an ask takes effect together with this job's success, or not at all.

    @property
    def state(self) -> Any:
        """The actor's state, or None. Change it in place or assign it; None or `del` forgets it."""
        return self._activation().state

    @state.setter
    def state(self, state: Any) -> None:
        self._check_process("the state")
        self._activation().state = state

    @state.deleter
    def state(self) -> None:
        self.state = None

    def set_timer(self, name: str, delay: Duration, body: object = b"") -> None:
        """After `delay`, the body joins this actor's mailbox. It replaces the timer of its name."""
        self._check_process("a timer")
        self._activation().set_timer(raw(name), delay, encode(body))

    def cancel_timer(self, name: str) -> None:
        self._check_process("a timer")
        self._activation().cancel_timer(raw(name))

    def tell(self, queue: str, key: str, body: object = b"", options: Options = Options()) -> None:
        self.then(queue, body, to_actor(key, options))

    def ask(self, queue: str, key: str, body: object = b"", options: Options = Options(), *,
            step: str | None = None) -> Payload:
        """Waits for an actor's reply, or raises `AskFailed`. A replay does not ask again.

        The step is named after the actor, so a second ask of the same one needs a `step`.
        """
        step = step or _name_of_ask(queue, key)
        [ended] = self.map(step, queue, [body], to_actor(key, options))
        return reply_of(ended.id, ended, f"{self._prefix}{step}")

    # Output.

    def progress(self, report: str) -> None:
        self._run().report(report)

    def write(self, stream: str, item: object) -> None:
        """Appends to one of the job's streams, within milliseconds. A replay adds nothing twice."""
        data = encode(item)
        if stream == "log":
            data = data[:_LONGEST_LOG_LINE]
        elif len(data) > _LARGEST_ITEM:
            raise MusterError(f"TOOBIG an item may have 1 MiB, and this has {len(data)} bytes")
        _checked(stream)
        self._run().write(stream, data)

    def log(self, message: object, *arguments: object) -> None:
        """Writes a line to the stream `log`. With `arguments` it is `message % arguments`."""
        line = str(message) % arguments if arguments else str(message)
        self.write("log", line.encode(errors="backslashreplace"))

    def then(self, queue: str, body: object = b"", options: Options = Options()) -> None:
        """Adds a job together with this one's success, or not at all."""
        self._add_follow_up("THEN", queue, encode(body), *options.words())

    def emit(self, topic: str, body: object, *, key: str | None = None) -> None:
        """Appends a record together with this job's success, or not at all."""
        self._add_follow_up("EMIT", topic, encode(body), *named(KEY=key))

    def _add_follow_up(self, *words: Word) -> None:
        self._check_process("then(), tell() and emit()")
        self._origin.follow_ups += words

    def _check_process(self, what: str) -> None:
        if os.getpid() != self._origin.process:
            raise RuntimeError(f"{what} would be lost in a forked child; "
                               "leave that to the process that runs the handler")

    def _activation(self) -> Activation:
        if not self._origin.activation:
            raise RuntimeError("only an actor has a state and timers: the job needs a key, "
                               "and work() needs actors=True")
        return self._origin.activation

    def _wait(self, name: str, kind: bytes, options: Command) -> Entry:
        task, step = self._task(), self._name(name)
        with calls.Claim(task, step, kind) as entry:
            if entry and entry.is_answered:
                return entry
            due = entry.field(b"due") if entry and kind == SLEEP else None
            return calls.wait(task, Wait(step, kind.decode(), options, due))

    def _name(self, name: str) -> bytes:
        return _checked(f"{self._prefix}{name}")

    def _run(self) -> Run:
        process = os.getpid()
        return self._runs.get(process) or self._runs.setdefault(process, ForkedRun(self._origin))

    def _task(self) -> Task:
        return self._run().task()


def _checked(name: str) -> bytes:
    """A name that the server would refuse is refused here, before any action has run."""
    data = raw(str(name))
    if not data:
        raise MusterError("ERR the name of a step, a signal or a stream must not be empty")
    if len(data) > LONGEST_NAME:
        raise MusterError(f"TOOBIG a name may have {LONGEST_NAME} bytes, and {name!r:.40}... has "
                          f"{len(data)}")
    return data


def _name_of_ask(queue: str, key: str) -> str:
    actor = f"{queue}/{key}"
    is_short = len(raw(actor)) <= _LONGEST_ACTOR_IN_NAME
    return f"ask {actor if is_short else hashlib.sha256(raw(actor)).hexdigest()}"


def _check_retries(step: str, attempts: int | None,
                   backoff: tuple[Duration, Duration] | None) -> None:
    """The server would refuse them only once the action had failed."""
    if not isinstance(attempts, int) or not 0 < attempts < 2 ** 32:
        raise ValueError(f"step {step!r} needs a whole number of attempts, and has {attempts}")
    if backoff and not 0 <= millis(backoff[0]) <= millis(backoff[1]):
        raise ValueError(f"the backoff of step {step!r} must be (shortest, longest)")


def _within(duration: Duration | None) -> list[Word]:
    """One that is computed from a time that has passed is over."""
    return [] if duration is None else ["WITHIN", f"{max(0, millis(duration))}ms"]


def _child_options(options: Options, fail_fast: bool, undoable: bool) -> list[Word]:
    return [*flags(FAILFAST=fail_fast, UNDOABLE=undoable), *options.words()]
