"""The wire format."""

from typing import Any, Sequence

from .errors import refusal
from .values import Word

_LONGEST_LINE = 64 * 1024
_BULK, _INTEGER, _ARRAY, _SIMPLE, _ERROR = b"$:*+-"


def frame(words: Sequence[Word]) -> bytes:
    parts = [b"*%d\r\n" % len(words)]
    for word in words:
        data = word if isinstance(word, bytes) else str(word).encode(errors="surrogateescape")
        parts.append(b"$%d\r\n%b\r\n" % (len(data), data))
    return b"".join(parts)


class Parser:
    """Takes bytes as they come, and reads none of them twice."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self._missing = 0  # Of a long string.
        #: The arrays that have begun, outermost first, each with the length that it will have.
        self._open: list[tuple[list[Any], int]] = []

    def feed(self, data: bytes) -> list[Any]:
        """The replies that are now whole. A refusal is given as a MusterError."""
        self._chunks.append(data)
        self._missing -= len(data)
        if self._missing > 0:
            return []
        try:
            return self._parse(b"".join(self._chunks))
        except ValueError as error:
            raise ConnectionError("the answer is not RESP") from error

    def _parse(self, data: bytes) -> list[Any]:
        """One loop reads all, since a task's record has many small values."""
        replies: list[Any] = []
        outer, find, at, self._missing = self._open, data.find, 0, 0
        values, length = outer.pop() if outer else (replies, -1)
        value: Any
        while (end := find(b"\r\n", at)) >= 0:
            kind, following = data[at], end + 2
            if kind == _BULK:
                if (size := int(data[at + 1:end])) < 0:
                    value = None
                elif (following := following + size + 2) > len(data):
                    self._missing = following - len(data)
                    break
                else:
                    value = data[end + 2:following - 2]
            elif kind == _INTEGER:
                value = int(data[at + 1:end])
            elif kind == _ARRAY:
                if (size := int(data[at + 1:end])) > 0:
                    if values is not replies:
                        outer.append((values, length))
                    values, length, at = [], size, following
                    continue
                value = None if size else []
            elif kind == _SIMPLE:
                value = data[at + 1:end]
            elif kind == _ERROR:
                value = refusal(data[at + 1:end].decode(errors="replace"))
            else:
                raise ValueError(kind)
            at = following
            values.append(value)
            while len(values) == length:
                value = values
                values, length = outer.pop() if outer else (replies, -1)
                values.append(value)
        if not self._missing and len(data) - at > _LONGEST_LINE:
            raise ValueError("the line has no end")
        if values is not replies:
            outer.append((values, length))
        self._chunks = [data[at:]] if at < len(data) else []
        return replies
