"""A durable actor, as it is seen from outside its mailbox."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any, Iterator

from . import codec
from .errors import AskFailed
from .values import Duration, Options, Outcome, Payload, Word, fields, flags, named

if TYPE_CHECKING:
    from .client import Client


@dataclasses.dataclass(frozen=True)
class Actor:
    """A key of a queue. It exists once it is spoken to."""

    _client: "Client" = dataclasses.field(repr=False)
    queue: str
    key: str

    def tell(self, body: object = b"", options: Options = Options()) -> str:
        """Returns the message's id once it is stored. It is repeated as `Client.add` is."""
        return self._client.add(self.queue, body, to_actor(self.key, options))

    def ask(self, body: object = b"", options: Options = Options(), *,
            timeout: Duration = math.inf) -> Payload:
        """The reply. Raises `AskFailed`, or `TimeoutError`, after which the message still waits."""
        message = self.tell(body, options)
        if ended := self._client.wait(message, timeout):
            return reply_of(message, ended)
        raise TimeoutError(f"message {message} to {self.key!r} is not answered yet")

    def state(self) -> Any:
        """The committed state, or None. It does not wait for the mailbox."""
        stored = self._client.call("STATE", self.queue, self.key, repeatable=True)
        return None if stored is None else Payload(stored).json()

    def show(self) -> dict[str, Any] | None:
        """The fields of ASHOW, or None if it has no state, timer or message."""
        shown = self._client.call("ASHOW", self.queue, self.key, repeatable=True)
        return fields(shown) if shown else None

    def set(self, state: object, *, if_new: bool = False) -> bool:
        """Replaces the state; None forgets it. Returns whether it had a state or a timer.

        With `if_new`, one that had is left as it is.
        """
        change: list[Word] = ["FORGET"] if state is None else ["STATE", codec.dump_state(state)]
        return bool(self._client.call("ASET", self.queue, self.key, *change, *flags(IFNEW=if_new)))

    def delete(self) -> bool:
        """Drops its state and timers, but not its mailbox. Returns whether it had any."""
        return bool(self._client.call("ADELETE", self.queue, self.key))


def scan(client: "Client", queue: str, prefix: str, with_state: bool) -> Iterator[dict[str, Any]]:
    after = None
    while True:
        after, actors = client.call(
            "ASCAN", queue, *named(PREFIX=prefix or None, AFTER=after),
            *flags(WITHSTATE=with_state), repeatable=True)
        yield from map(fields, actors)
        if not after:
            return


def to_actor(key: str, options: Options) -> Options:
    return dataclasses.replace(options, key=key, actor=True)


def reply_of(message: str, ended: Outcome, step: str = "") -> Payload:
    if ended.status != "succeeded":
        raise AskFailed(message, ended.status, ended.error, step)
    return ended.result
