"""What a task sends to the server."""

from dataclasses import dataclass, field
from typing import Sequence

from ..values import Word, named, span

Command = Sequence[Word]


@dataclass(slots=True)
class Store:
    """SET or CHECKPOINT with a value, or FAILED with an error."""

    verb: str
    name: bytes
    value: bytes
    #: Of a failure: the step's attempts, and the options that say when it runs again.
    attempts: int = 0
    options: Command = ()
    #: Of a step's value: the seconds for which its action ran.
    took: float | None = None

    def arguments(self) -> list[Word]:
        if self.verb == "FAILED":
            return [self.name, self.attempts, "ERROR", self.value, *self.options]
        return [self.name, self.value]


@dataclass(slots=True)
class Wait:
    name: bytes
    kind: str
    options: Command = ()
    #: When a sleep or a retry ends, on the shard's clock, once the server has said so.
    due: int | None = None


@dataclass(slots=True)
class Write:
    stream: str
    item: bytes
    #: Its place in the run, by which the server knows a replay's repeat. None inside an action.
    after: tuple[int, int] | None


@dataclass(slots=True)
class Exchange:
    """One STEPS command. The server applies all of it, or none."""

    number: int
    writes: list[Write] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)
    progress: str | None = None
    suspends: bool = False

    def words(self, token: bytes, keeper: int | None) -> list[Word]:
        words: list[Word] = ["STEPS", token, self.number]
        if self.progress is not None:
            words += ["PROGRESS", self.progress]
        if self.suspends:
            words += ["SUSPEND", *named(KEEPER=keeper)]
        for write in self.writes:
            words += ["WRITE", write.stream, write.item]
            if write.after:
                words += ["AFTER", *write.after]
        for store in self.stores:
            words += [store.verb, *store.arguments(), *named(TOOK=span(store.took))]
        for wait in self.waits:
            words += ["WAIT", wait.name, wait.kind, *wait.options]
        return words


@dataclass(slots=True)
class Pipeline:
    """Commands such as SPAWN, which take their turn between exchanges. Each lacks its token."""

    commands: Sequence[Command]
