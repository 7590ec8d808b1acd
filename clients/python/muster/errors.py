"""What the client raises, and what a handler may."""

from datetime import timedelta


class MusterError(Exception):
    """A refusal. `code` is its first word, such as NOJOB or TOOBIG."""

    @property
    def code(self) -> str:
        return str(self).partition(" ")[0]


class Unavailable(MusterError):
    """No node could take the command. It was not applied."""


class Unknown(MusterError):
    """The command was sent and not answered. It may have been applied."""


class Fatal(Exception):
    """Raised by a handler: the job is dead, whatever attempts it has left."""


class RetryAfter(Exception):
    """Raised by a handler: the attempt fails, and the next comes after `delay`."""

    def __init__(self, delay: float | timedelta, reason: str = "") -> None:
        super().__init__(reason)
        self.delay = delay


class Interrupted(BaseException):
    """Unwinds a handler whose task waits, or that must stop. `except Exception` lets it pass."""
