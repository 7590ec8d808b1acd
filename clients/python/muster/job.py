"""What a plain handler sees of its job."""

from typing import Any, Callable, Iterable, Sequence, TypeVar, cast, overload

from .coroutines import complete
from .tasks import steps
from .tasks.branches import Branches
from .values import Child, Duration, First, Options, Payload, Undo
from .working.base_job import BaseJob
from .working.run import Run

T = TypeVar("T")


class Job(BaseJob):
    """Threads may share a job."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        #: Set when the job is cancelled, or at the end of its lease, its max-run or the grace.
        self.stop = run.stop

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
        value: T = complete(self._step(name, action, attempts, backoff, undo, since))
        return value

    def undo(self, name: str, queue: str, body: object = b"", options: Options = Options()) -> None:
        """Records a job to run if this one dies, expires or is cancelled."""
        complete(self._undo(name, queue, body, options))

    def version(self, current: int) -> int:
        """The version with which this task began: `current` if it is new. Call it before any step.

        It is 0 for a task that began under code which did not call this.
        """
        return complete(steps.version(self._task(), current))

    def all(self, *branches: Callable[[], T]) -> list[T]:
        """Calls each function in a thread of its own, and returns what they return.

        If one raises, the others are interrupted at their waits and their next steps. Its error is
        raised here once they have ended, and their running actions have been recorded.
        """
        return complete(Branches(self._task(), branches).run())

    # Waits. None of them holds a slot or a lease, unless an action runs beside it.

    def sleep(self, name: str, duration: Duration) -> None:
        """Counts from the first time that it is reached."""
        complete(self._sleep(name, duration))

    def await_signal(self, name: str, *, signal: str | None = None,
                     within: Duration | None = None) -> Payload | None:
        """The oldest unused signal, by default of the step's name; None if `within` passes."""
        return complete(self._await_signal(name, signal, within))

    def first(self, name: str, *, signals: str | Sequence[str] = (), child: bool = False,
              within: Duration | None = None) -> First:
        """Waits for one of the signals, the end of a child, or the time. It uses up only that."""
        return complete(self._first(name, signals, child, within))

    # Loops.

    def loop(self, name: str, state: T, advance: Callable[[T], tuple[T, bool]], *,
             checkpoint_every: int = 1) -> T:
        """Calls `advance(state)`, which returns the next state and whether to go on.

        The state is checkpointed between turns, and a later run goes on from there. Returns the
        last one.
        """
        return cast(T, complete(self._loop(name, state, advance, checkpoint_every)))

    def for_each(self, name: str, items: Iterable[T], visit: Callable[[T], object], *,
                 checkpoint_every: int = 1) -> None:
        """A loop that shows "N of M". Only its position is recorded, so `items` must not change."""
        complete(self._for_each(name, items, visit, checkpoint_every))

    def checkpoint(self, name: str, state: object, *, progress: str | None = None) -> None:
        """Records how far a loop has come. Unlike a step, it replaces what was there."""
        complete(self._checkpoint(name, state, progress))

    def resume(self, name: str, start: T) -> T:
        """The latest checkpoint of that name, or else `start`."""
        return cast(T, complete(self._resume(name, start)))

    # Children.

    def spawn(self, name: str, queue: str, body: object = b"", options: Options = Options(), *,
              fail_fast: bool = False, undoable: bool = False) -> str:
        """Starts a child, and returns its id. With `fail_fast` its death cancels its siblings.

        If it is `undoable`, its undos run when this job's would, even if it has succeeded.
        """
        return complete(self._spawn(name, queue, body, options, fail_fast, undoable))

    def spawn_many(self, name: str, queue: str, bodies: Iterable[object],
                   options: Options = Options(), *, fail_fast: bool = False,
                   undoable: bool = False) -> None:
        """Starts the children "NAME/0", "NAME/1" and so on. `bodies` must not change meanwhile."""
        complete(self._spawn_many(name, queue, bodies, options, fail_fast, undoable))

    def join_all(self, name: str) -> list[Child]:
        """The children that no earlier join returned, once all have ended."""
        return complete(self._join(name))

    def join_any(self, name: str) -> list[Child]:
        """Those that have ended, once one has; none if none is left."""
        return complete(self._join(name, "ANY"))

    def map(self, name: str, queue: str, items: Iterable[object], options: Options = Options(), *,
            parallel: int | None = None, fail_fast: bool = False, undoable: bool = False,
            **more_options: Any) -> list[Child]:
        """Runs a child for each item, `parallel` at a time. Returns them in the items' order.

        `more_options` are fields of `Options`, such as `attempts=3`.
        """
        return complete(
            self._map(name, queue, items, options, parallel, fail_fast, undoable, **more_options))

    def ask(self, queue: str, key: str, body: object = b"", options: Options = Options(), *,
            step: str | None = None) -> Payload:
        """Waits for an actor's reply, or raises `AskFailed`. A replay does not ask again.

        The step is named after the actor, so a second ask of the same one needs a `step`.
        """
        return complete(self._ask(queue, key, body, options, step))
