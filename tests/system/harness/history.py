"""All that clients sent and were told, with the times of both.

A call's `sent` is taken before it is written and its `answered` after the reply is read, on one
monotonic clock. A slow machine so only widens a call, which can hide a fault but never make one.
"""

import itertools
import json
import math
import threading
import time
import zlib
from collections import deque
from dataclasses import dataclass

from .resp import ReplyError, fields

_LONGEST_WORD = 200


@dataclass(slots=True, eq=False)
class Call:
    """Without a reply, `answered` is infinite. An error reply is in `error`."""

    connection: int
    words: list
    sent: float
    answered: float = math.inf
    reply: object = None
    error: str | None = None

    @property
    def ok(self):
        return self.answered != math.inf and self.error is None

    @property
    def code(self):
        return self.error and self.error.split(" ", 1)[0]

    @property
    def uncertain(self):
        """It may have been applied, or may yet be."""
        return self.answered == math.inf or self.code == "UNKNOWN"

    def option(self, name):
        """The word after `name`, or None."""
        return self.words[self.words.index(name) + 1] if name in self.words else None


class History:
    """Thread-safe. Given a file it writes a JSON object a line, and otherwise keeps `calls`."""

    def __init__(self, file=None):
        self.calls = []
        self._file = file
        self._lock = threading.Lock()
        self._connections = itertools.count(1)
        self._began = time.monotonic()

    def now(self):
        return round(time.monotonic() - self._began, 6)

    def connect(self, server):
        return Recorded(server, next(self._connections), self)

    def add(self, call):
        if not self._file:
            return self.calls.append(call)
        line = {"connection": call.connection, "sent": call.sent, "words": call.words}
        if call.answered != math.inf:
            line["answered"] = call.answered
            line |= {"error": call.error} if call.error else {"reply": call.reply}
        self._write(line)

    def note(self, text):
        if self._file:
            self._write({"at": self.now(), "note": text})

    def _write(self, line):
        with self._lock:
            self._file.write(json.dumps(line, separators=(",", ":")) + "\n")


def read_history(path):
    """A saved history's calls, and the time of each note. Any other line raises ValueError."""
    calls, notes = [], {}
    with open(path, encoding="utf-8-sig") as file:
        for number, text in enumerate(file, 1):
            try:
                line = json.loads(text) if text.strip() else None
                if line is not None and "note" in line:
                    notes[line["note"]] = line["at"]
                elif line is not None:
                    calls.append(Call(**line))
            except (ValueError, TypeError, KeyError) as error:
                raise ValueError(f"line {number} of {path} is no call or note: {error}") from None
    return calls, notes


class Recorded:
    """A Client whose calls go into a History. Its replies hold text, and errors are values."""

    def __init__(self, server, connection, history):
        self.server, self.connection = server, connection
        self._client, self._history = server.connect(), history
        self._unanswered = deque()
        history.note(f"connection {connection} is to {server}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.close()
        for call in self._unanswered:
            self._history.add(call)

    def send(self, *words):
        spelt = [_text(str(word).encode()) for word in words]
        self._unanswered.append(Call(self.connection, spelt, self._history.now()))
        self._client.send(*words)

    def read(self):
        reply = self._client.read()
        call = self._unanswered.popleft()
        call.answered = self._history.now()
        if isinstance(reply, ReplyError):
            call.error = str(reply)
        elif reply and call.words[0] == "SHOW":
            # The other forty fields would be most of a history.
            shown = fields(reply)
            call.reply = reply = {name: _text(shown[name]) for name in ("status", "result")}
        else:
            call.reply = reply = _text(reply)
        self._history.add(call)
        return reply


def _text(value):
    """A long string is known by its start and its checksum."""
    if isinstance(value, list):
        return [_text(each) for each in value]
    if isinstance(value, ReplyError):
        return str(value)
    if not isinstance(value, bytes):
        return value
    if len(value) > _LONGEST_WORD:
        value = b"%b... %08x" % (value[:40], zlib.crc32(value))
    return value.decode(errors="backslashreplace")
