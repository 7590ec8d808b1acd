"""What `Job` and `AsyncJob` share: the calls that never wait, and the logic of those that do."""

import copy
import dataclasses
import functools
import hashlib
import os
from typing import Any, Callable, Iterable, Self, Sequence, TypeVar

from ..actors import reply_of, to_actor
from ..coroutines import complete
from ..errors import MusterError
from ..tasks import calls, children, loops, steps
from ..tasks.entries import AWAIT, CHILD, FIRST, LONGEST_NAME, SLEEP, TIMEOUT, Entry
from ..tasks.requests import Command, Wait
from ..tasks.task import Task
from ..tracing import job_words
from ..values import (
    Child, Duration, First, Options, Payload, Undo, Word, encode, flags, millis, named, raw, text,
)
from . import handlers
from .activation import Activation
from .forked import ForkedRun
from .run import Run

T = TypeVar("T")

_LARGEST_ITEM = 1 << 20
_LONGEST_LOG_LINE = 16 << 10
_LONGEST_ACTOR_IN_NAME = 200


class BaseJob:
    """What is recorded under a name gives the same answer ever after.

    A handler that waits stays warm: it goes on from there if its worker still has it. Otherwise it
    starts from its top, as it does at each attempt.
    """

    def __init__(self, run: Run) -> None:
        lease = run.lease
        self.queue, self.id, self.body, self.needs = lease.queue, lease.job, lease.body, lease.needs
        self.attempt, self.key, self.tenant = lease.attempt, lease.key, lease.tenant
        self.traceparent = lease.traceparent
        self._origin = run
        self._runs = {run.process: run}  # By process. Scopes share it.
        self._key_prefix = f"{self.id}/{lease.round}/"
        self._prefix = ""

    @property
    def is_in_loop(self) -> bool:
        """Whether the caller is inside a turn of `loop` or `for_each`, which a replay may skip."""
        return loops.looping.get() is self._origin

    def idempotency_key(self, step: str) -> str:
        """The same at every attempt, until a redrive has the step done afresh."""
        return f"{self._key_prefix}{self._prefix}{step}"

    def scope(self, prefix: str) -> Self:
        """A view of this job in which the names of steps start with "PREFIX/"."""
        view = copy.copy(self)
        view._prefix = f"{self._prefix}{prefix}/"
        return view

    # Actors. All of this takes effect together with this job's success, or not at all.

    @property
    def state(self) -> Any:
        """The actor's state, or None. Change it in place or assign it; None or `del` forgets it."""
        return self._activation().state

    @state.setter
    def state(self, state: Any) -> None:
        self._check_kept("the state")
        self._activation().state = state

    @state.deleter
    def state(self) -> None:
        self.state = None

    def set_timer(self, name: str, delay: Duration, body: object = b"") -> None:
        """After `delay`, the body joins this actor's mailbox. It replaces the timer of its name."""
        self._check_kept("a timer")
        self._activation().set_timer(raw(name), delay, encode(body))

    def cancel_timer(self, name: str) -> None:
        self._check_kept("a timer")
        self._activation().cancel_timer(raw(name))

    def tell(self, queue: str, key: str, body: object = b"", options: Options = Options()) -> None:
        self.then(queue, body, to_actor(key, options))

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
        self._add_follow_up("THEN", queue, encode(body), *job_words(options))

    def emit(self, topic: str, body: object, *, key: str | None = None) -> None:
        """Appends a record together with this job's success, or not at all."""
        self._add_follow_up("EMIT", topic, encode(body), *named(KEY=key))

    # The calls that wait. `Job` describes them.

    async def _step(self, name: str, action: Callable[[str], object], attempts: int | None,
                    backoff: tuple[Duration, Duration] | None, undo: Undo | None,
                    since: int | None) -> Any:
        if attempts or backoff:
            _check_retries(name, attempts, backoff)
        task, step = self._task(), self._name(name)
        if since is not None and not steps.is_as_new_as(task, step, since):
            return None
        if entry := task.recall_at_once(step):
            return await calls.load(task, entry)
        return await steps.Step(step, action, self._key_prefix, attempts, backoff, undo).take(task)

    async def _undo(self, name: str, queue: str, body: object, options: Options) -> None:
        await children.undo(self._task(), self._name(name), Undo(queue, body, options))

    async def _sleep(self, name: str, duration: Duration) -> None:
        await self._wait(name, SLEEP, _within(duration))

    async def _await_signal(self, name: str, signal: str | None,
                            within: Duration | None) -> Payload | None:
        awaited = _checked(name if signal is None else signal)
        entry = await self._wait(name, AWAIT, ["SIGNAL", awaited, *_within(within)])
        if entry.state == TIMEOUT:
            return None
        return Payload(await calls.whole_value(self._task(), entry))

    async def _first(self, name: str, signals: str | Sequence[str], child: bool,
                     within: Duration | None) -> First:
        options = [*flags(CHILD=child), *_within(within)]
        for signal in [signals] if isinstance(signals, str) else signals:
            options += ["SIGNAL", _checked(signal)]
        if not options:
            raise ValueError(f"first({name!r}) needs signals, child or within")
        entry = await self._wait(name, FIRST, options)
        if entry.state == TIMEOUT:
            return First("timeout")
        winner, value = text(entry.field(b"winner")), await calls.whole_value(self._task(), entry)
        if entry.state == CHILD:
            return First("child", winner, id=text(value))
        return First("signal", winner, Payload(value))

    async def _loop(self, name: str, state: T, advance: Callable[[T], object],
                    checkpoint_every: int) -> Any:
        turn = functools.partial(handlers.call, "advance", advance, may_await=self._may_await())
        return await self._take_turns(name, state, turn, checkpoint_every)

    async def _for_each(self, name: str, items: Iterable[T], visit: Callable[[T], object],
                        checkpoint_every: int) -> None:
        turn = loops.visiting(items, visit, self.progress, self._may_await())
        await self._take_turns(name, 0, turn, checkpoint_every)

    async def _take_turns(self, name: str, state: T, turn: loops.Advance[T],
                          checkpoint_every: int) -> Any:
        return await loops.loop(self._task(), self._name(name), self._name(f"{name}/done"), state,
                                turn, checkpoint_every)

    async def _checkpoint(self, name: str, state: object, progress: str | None) -> None:
        task = self._task()
        if progress is not None:
            self.progress(progress)
        await loops.checkpoint(task, self._name(name), state)

    async def _resume(self, name: str, start: object) -> Any:
        task = self._task()
        entry = await loops.latest(task, self._name(name), may_be_elsewhere=True)
        return await calls.load(task, entry) if entry else start

    async def _spawn(self, name: str, queue: str, body: object, options: Options, fail_fast: bool,
                     undoable: bool) -> str:
        return await children.spawn(self._task(), self._name(name), queue, body,
                                    _child_options(options, fail_fast, undoable))

    async def _spawn_many(self, name: str, queue: str, bodies: Iterable[object], options: Options,
                          fail_fast: bool, undoable: bool) -> None:
        def spawn_all(_: str) -> object:
            work = children.spawn_many(self._task(), self._name(name), queue, bodies, words)
            if self._may_await():
                return work
            return complete(work)

        words = _child_options(options, fail_fast, undoable)
        await self._step(name, spawn_all, None, None, None, None)

    async def _join(self, name: str, *how: Word) -> list[Child]:
        return await children.join(self._task(), self._name(name), *how)

    async def _map(self, name: str, queue: str, items: Iterable[object], options: Options,
                   parallel: int | None = None, fail_fast: bool = False, undoable: bool = False,
                   **more_options: Any) -> list[Child]:
        words = _child_options(dataclasses.replace(options, **more_options), fail_fast, undoable)
        return await children.map_over(self._task(), self._name(name), queue, items,
                                       [*named(PARALLEL=parallel), *words])

    async def _ask(self, queue: str, key: str, body: object, options: Options,
                   step: str | None) -> Payload:
        step = step or _name_of_ask(queue, key)
        [ended] = await self._map(step, queue, [body], to_actor(key, options))
        return reply_of(ended.id, ended, f"{self._prefix}{step}")

    def _may_await(self) -> bool:
        return self._run().backend.is_loop

    def _add_follow_up(self, *words: Word) -> None:
        self._check_kept("then(), tell() and emit()")
        self._origin.follow_ups += words

    def _check_kept(self, what: str) -> None:
        if os.getpid() != self._origin.process:
            raise RuntimeError(f"{what} would be lost in a forked child; "
                               "leave that to the process that runs the handler")
        if not self._origin.is_in_handler:
            raise RuntimeError(f"{what} would be lost, since the job's handler has returned")
        if steps.acting.get() is self._origin:
            raise RuntimeError(f"{what} would be lost in a step's action, which a replay skips; "
                               "do that after the step")

    def _activation(self) -> Activation:
        if not self._origin.activation:
            raise RuntimeError("only an actor has a state and timers: the job needs a key, "
                               "and work() needs actors=True")
        return self._origin.activation

    async def _wait(self, name: str, kind: bytes, options: Command) -> Entry:
        task, step = self._task(), self._name(name)
        async with calls.Claim(task, step, kind) as entry:
            if entry and entry.is_answered:
                return entry
            due = entry.field(b"due") if entry and kind == SLEEP else None
            return await calls.wait(task, Wait(step, kind.decode(), options, due))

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
    return [*flags(FAILFAST=fail_fast, UNDOABLE=undoable), *job_words(options)]
