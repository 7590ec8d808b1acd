"""Bodies, durations and options, and how they are written in a command."""

import json
import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Mapping

Word = bytes | str | int

#: A number is seconds.
Duration = float | timedelta


class Payload(bytes):
    """A body, a result or a signal's payload, as it was stored."""

    @property
    def text(self) -> str:
        return self.decode()

    def json(self) -> Any:
        return json.loads(self)


@dataclass(frozen=True)
class Outcome:
    """How a job ended: `succeeded` with a result, or `dead`, `cancelled` or `expired`."""

    status: str
    result: Payload
    error: str


@dataclass(frozen=True)
class Child(Outcome):
    name: str
    id: str


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those of ADDJOB. What is left out comes from the queue's settings."""

    delay: Duration | None = None
    at: datetime | None = None
    ttl: Duration | None = None
    max_run: Duration | None = None
    attempts: int | None = None
    backoff: tuple[Duration, Duration] | None = None
    priority: int | None = None
    key: str | None = None
    tenant: str | None = None
    needs: Mapping[str, int] = field(default_factory=dict)
    unique: str | None = None
    dedup: str | None = None
    dedup_for: Duration | None = None
    debounce: str | None = None
    traceparent: str | None = None

    def words(self) -> list[Word]:
        words = named(
            DELAY=span(self.delay), AT=self.at.astimezone().isoformat() if self.at else None,
            TTL=span(self.ttl), MAXRUN=span(self.max_run), ATTEMPTS=self.attempts,
            PRIORITY=self.priority, KEY=self.key, TENANT=self.tenant, NEEDS=amounts(self.needs),
            UNIQUE=self.unique, DEDUP=self.dedup, DEDUPFOR=span(self.dedup_for),
            DEBOUNCE=self.debounce, TRACEPARENT=self.traceparent,
        )
        if self.backoff:
            words += ["BACKOFF", *(f"{millis(bound)}ms" for bound in self.backoff)]
        return words


def encode(value: object) -> bytes:
    """Bytes stay as they are, a string is UTF-8, and anything else is JSON."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    return value.encode() if isinstance(value, str) else to_json(value)


def to_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()


def text(data: bytes) -> str:
    """A name may be any bytes, and this way it can be sent back unchanged."""
    return data.decode(errors="surrogateescape")


def outcome(status: bytes, said: bytes) -> tuple[str, Payload, str]:
    if status == b"succeeded":
        return text(status), Payload(said), ""
    return text(status), Payload(), said.decode(errors="replace")


def fields(pairs: list[Any]) -> dict[str, Any]:
    return dict(zip(map(text, pairs[::2]), pairs[1::2]))


def seconds(duration: Duration) -> float:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


def millis(duration: Duration) -> int:
    # Rounded up, since 0 often means for ever.
    return math.ceil(seconds(duration) * 1000)


def span(duration: Duration | None) -> str | None:
    return None if duration is None else f"{millis(duration)}ms"


def amounts(resources: Mapping[str, int]) -> str | None:
    return ",".join(f"{name}={amount}" for name, amount in resources.items()) or None


def read_amounts(listed: str) -> dict[str, int]:
    pairs = (each.split("=") for each in listed.split(",") if each)
    return {name: int(amount) for name, amount in pairs}


def named(**options: Word | None) -> list[Word]:
    """The name and value of each option that is set."""
    words: list[Word] = []
    for name, value in options.items():
        if value is not None:
            words += [name, value]
    return words
