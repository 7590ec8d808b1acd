"""The record that a run starts with, and the names that the run has used."""

from bisect import bisect_right
from typing import Any

from .entries import CHECKPOINT, DONE, STEP, UNDO, Entry, shown

_ADVICE = "give each call a distinct name, or use job.scope() to prefix them"


class Conflict(Exception):
    """The code does not fit the record. No retry would help, so the task is parked."""


class Replay:
    """Gives each entry out once, and from then on keeps only its name."""

    def __init__(self, rows: list[Any]) -> None:
        self._entries: dict[bytes, Entry] = {}
        self._undos: dict[bytes, Entry] = {}
        self._used: set[bytes] = set()
        self._used_by_undos: set[bytes] = set()
        self._checkpoints: set[bytes] = set()
        self._orders: list[int] = []
        #: The bytes of all values that the run has loaded or been given.
        self.size = 0
        for row in rows:
            entry = Entry(row)
            (self._undos if entry.kind == UNDO else self._entries)[entry.name] = entry
            self.size += len(entry.value or b"")
            if entry.is_answered:
                self._orders.append(entry.order)
        self._orders.sort()
        self._last_recorded = self._orders[-1] if self._orders else 0
        self._delivered = 0  # The highest order among the recorded answers that were delivered.
        #: Whether the latest answer is a new one. New code may take a step among recorded ones.
        self.is_at_new_answer = False

    @property
    def has_begun(self) -> bool:
        return bool(self._used or self._used_by_undos or self._checkpoints)

    @property
    def has_caught_up(self) -> bool:
        return self._delivered >= self._last_recorded

    def is_next(self, entry: Entry) -> bool:
        """Whether no recorded answer lies between the latest one delivered and this."""
        following = bisect_right(self._orders, self._delivered)
        return following == len(self._orders) or entry.order <= self._orders[following]

    def note_delivered(self, entry: Entry) -> None:
        self.is_at_new_answer = entry.order > self._last_recorded
        if not self.is_at_new_answer and entry.order > self._delivered:
            self._delivered = entry.order

    def claim(self, name: bytes, kind: bytes, floor: int) -> Entry | None:
        """Takes the name for one call. An answer older than `floor` was an earlier turn's."""
        entries, used = (self._undos, self._used_by_undos) if kind == UNDO else \
            (self._entries, self._used)
        if name in used or (kind != UNDO and name in self._checkpoints):
            raise _repeated(name)
        used.add(name)
        entry = entries.pop(name, None)
        if entry is not None:
            if entry.kind != kind:
                _check_kind(entry, kind)
            if entry.order < floor and entry.is_answered:
                raise _repeated(name)
        return entry

    def claim_done_step(self, name: bytes, floor: int) -> Entry | None:
        """As `claim`, but only for a step that has its value and is not the record's last."""
        entry = self._entries.get(name)
        if entry and entry.kind == STEP and entry.state == DONE and \
                floor <= entry.order < self._last_recorded and name not in self._used:
            self._used.add(name)
            return self._entries.pop(name)
        return None

    def claim_checkpoint(self, name: bytes) -> Entry | None:
        """As `claim`, but a checkpoint's name may repeat."""
        if name in self._used:
            raise _repeated(name)
        self._checkpoints.add(name)
        entry = self._entries.pop(name, None)
        if entry is not None:
            _check_kind(entry, CHECKPOINT)
        return entry

    def has_checkpointed(self, name: bytes) -> bool:
        return name in self._checkpoints

    def has_checkpoint(self, name: bytes) -> bool:
        return name in self._entries and self._entries[name].kind == CHECKPOINT

    def release(self, name: bytes, kind: bytes) -> None:
        """Frees the name of a call that got no answer."""
        (self._used_by_undos if kind == UNDO else self._used).discard(name)

    def keep(self, entry: Entry) -> None:
        """Keeps an answer that came after its call was given up."""
        self._entries[entry.name] = entry


def _repeated(name: bytes) -> Conflict:
    return Conflict(f"the name {shown(name)} is used twice in this task: {_ADVICE}")


def _check_kind(entry: Entry, kind: bytes) -> None:
    if entry.kind != kind and {entry.kind, kind} != {STEP, CHECKPOINT}:
        raise Conflict(f"CONFLICT {shown(entry.name)} is recorded as {_one(entry.kind)}, "
                       f"not as {_one(kind)}")


def _one(kind: bytes) -> str:
    return ("an " if kind[:1] in b"aeiou" else "a ") + kind.decode()
