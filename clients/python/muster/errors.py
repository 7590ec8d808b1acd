"""What the client raises, and what a handler may."""

import logging
from datetime import timedelta
from typing import Sequence

#: The refusals that say that a lease has ended.
LEASE_ENDS = ("STALE", "CANCELLED", "SUSPENDED", "NOJOB")

#: For the errors that have no caller to be raised to.
log = logging.getLogger("muster")


class MusterError(Exception):
    """A refusal. `code` is its first word, such as NOJOB or TOOBIG."""

    #: From `add_many`: for each job that was sent, its id, or None if it got none.
    added: Sequence[str | None] = ()

    @property
    def code(self) -> str:
        return str(self).partition(" ")[0]


class Unavailable(MusterError):
    """No node could take the command. It was not applied."""


class Unknown(MusterError):
    """The command was sent and not answered. It may have been applied."""


#: After these, another node may do better.
OUTAGES = (Unavailable, Unknown)
_KINDS = {"UNAVAILABLE": Unavailable, "LEAVING": Unavailable, "UNKNOWN": Unknown}


def refusal(message: str) -> MusterError:
    return _KINDS.get(message.partition(" ")[0], MusterError)(message)


class Fatal(Exception):
    """Raised by a handler: the job is dead, whatever attempts it has left."""


class RetryAfter(Exception):
    """Raised by a handler: the attempt fails, and the next comes after `delay`."""

    def __init__(self, delay: float | timedelta, reason: str = "") -> None:
        super().__init__(reason)
        self.delay = delay


class StepFailed(Exception):
    """A step has used up its own attempts. If this leaves the handler, the job is dead.

    The last attempt's exception is its `__cause__`, except in a replay.
    """

    def __init__(self, step: str, error: str) -> None:
        super().__init__(step, error)
        self.step, self.error = step, error

    def __str__(self) -> str:
        return f"step '{self.step}': {self.error}"


class AskFailed(Exception):
    """The message `id` has ended `dead`, `cancelled` or `expired`, with its handler's `error`.

    A handler's ask has recorded that as its `step`. If this leaves the handler, the job is dead.
    """

    def __init__(self, id: str, status: str, error: str, step: str = "") -> None:
        super().__init__(id, status, error, step)
        self.id, self.status, self.error, self.step = id, status, error, step

    def __str__(self) -> str:
        return f"the message is {self.status}: {self.error}"


class Misfit(Exception):
    """What is stored does not fit the code. No retry helps, so the job is parked."""


class Interrupted(BaseException):
    """Unwinds a handler that is evicted, or that must stop. `except Exception` lets it pass."""
