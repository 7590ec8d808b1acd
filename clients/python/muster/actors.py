"""A durable actor, as it is seen from outside its mailbox."""

import dataclasses
import math
from typing import Any

from . import codec, commands
from .coroutines import complete
from .errors import AskFailed
from .nodes import Nodes
from .values import Duration, Options, Outcome, Payload, Word, fields, flags, text


@dataclasses.dataclass(frozen=True)
class AsyncActor:
    """A key of a queue. It exists once it is spoken to."""

    _nodes: Nodes = dataclasses.field(repr=False)
    queue: str
    key: str

    async def tell(self, body: object = b"", options: Options = Options()) -> str:
        """Returns the message's id once it is stored. It is repeated as `Client.add` is."""
        return await commands.add(self._nodes, self.queue, body, to_actor(self.key, options))

    async def ask(self, body: object = b"", options: Options = Options(), *,
                  timeout: Duration = math.inf) -> Payload:
        """The reply. Raises `AskFailed`, or `TimeoutError`, after which the message still waits."""
        message = await self.tell(body, options)
        if ended := await commands.wait(self._nodes, message, timeout):
            return reply_of(message, ended)
        raise TimeoutError(f"message {message} to {self.key!r} is not answered yet"
                           + hold_up(await commands.show(self._nodes, message)))

    async def state(self) -> Any:
        """The committed state, or None. It does not wait for the mailbox."""
        stored = await self._nodes.call("STATE", self.queue, self.key, repeatable=True)
        return None if stored is None else Payload(stored).json()

    async def show(self) -> dict[str, Any] | None:
        """The fields of ASHOW, or None if it has no state, timer or message."""
        shown = await self._nodes.call("ASHOW", self.queue, self.key, repeatable=True)
        return fields(shown) if shown else None

    async def set(self, state: object, *, if_new: bool = False) -> bool:
        """Replaces the state; None forgets it. Returns whether it had a state or a timer.

        With `if_new`, one that had is left as it is.
        """
        change: list[Word] = ["FORGET"] if state is None else ["STATE", codec.dump_state(state)]
        return bool(await self._nodes.call("ASET", self.queue, self.key, *change,
                                           *flags(IFNEW=if_new), repeatable=False))

    async def delete(self) -> bool:
        """Drops its state and timers, but not its mailbox. Returns whether it had any."""
        return bool(await self._nodes.call("ADELETE", self.queue, self.key, repeatable=False))


@dataclasses.dataclass(frozen=True)
class Actor:
    """As `AsyncActor`, for threads."""

    _nodes: Nodes = dataclasses.field(repr=False)
    queue: str
    key: str

    def tell(self, body: object = b"", options: Options = Options()) -> str:
        return complete(self._calls().tell(body, options))

    def ask(self, body: object = b"", options: Options = Options(), *,
            timeout: Duration = math.inf) -> Payload:
        return complete(self._calls().ask(body, options, timeout=timeout))

    def state(self) -> Any:
        return complete(self._calls().state())

    def show(self) -> dict[str, Any] | None:
        return complete(self._calls().show())

    def set(self, state: object, *, if_new: bool = False) -> bool:
        return complete(self._calls().set(state, if_new=if_new))

    def delete(self) -> bool:
        return complete(self._calls().delete())

    def _calls(self) -> AsyncActor:
        return AsyncActor(self._nodes, self.queue, self.key)


def to_actor(key: str, options: Options) -> Options:
    return dataclasses.replace(options, key=key, actor=True)


def reply_of(message: str, ended: Outcome, step: str = "") -> Payload:
    if ended.status != "succeeded":
        raise AskFailed(message, ended.status, ended.error, step)
    return ended.result


def hold_up(shown: dict[str, Any] | None) -> str:
    """Why a job has not ended, to go behind a sentence."""
    if not shown:
        return ""
    parts = {": it is": shown["status"], ", and waits for": shown["waiting-for"],
             "; its last error:": shown["error"].partition(b"\n")[0]}
    return "".join(f"{words} {text(value)}" for words, value in parts.items() if value)
