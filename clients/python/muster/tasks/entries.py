"""The entries of a task's record."""

from typing import Any

# The kinds.
STEP = b"step"
CHECKPOINT = b"checkpoint"
SLEEP = b"sleep"
AWAIT = b"await"
FIRST = b"first"
CHILD = b"child"
UNDO = b"undo"
JOIN = b"join"
MAP = b"map"

# The states. An await or a first that is answered has what answered it: a signal, a child, or this.
TIMEOUT = b"timeout"
OPEN = b"open"
DONE = b"done"
RETRYING = b"retrying"
FAILED = b"failed"

LONGEST_NAME = 512
LARGEST_VALUE = 16 << 20


class Entry:
    """`order` grows with each answer that the task records. A large `value` is None."""

    __slots__ = ("name", "kind", "state", "order", "value", "is_answered", "_row")

    def __init__(self, row: list[Any]) -> None:
        self.name: bytes = row[0]
        self.kind: bytes = row[1]
        self.state: bytes = row[2]
        self.order: int = row[3]
        self.value: bytes | None = row[4]
        self.is_answered = self.state not in (OPEN, RETRYING)
        self._row = row

    def field(self, name: bytes) -> Any:
        """One of the fields that only some entries have, or None."""
        return dict(zip(self._row[5::2], self._row[6::2])).get(name)


def shown(name: bytes) -> str:
    """A name, as an error's text has it."""
    return f"'{name.decode(errors='backslashreplace')}'"
