"""Bodies, durations and options, and how they are written in a command."""

import json
import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Iterable, Iterator, Literal, Mapping

Word = bytes | str | int

#: A number is seconds.
Duration = float | timedelta

#: A count and a period.
Rate = tuple[int, Duration]

# What is enough for one round trip.
_BATCH_COUNT = 1_000
_BATCH_BYTES = 4 << 20

_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False)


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


@dataclass(frozen=True)
class First:
    """What came first: a signal with its `name` and `payload`, a child with its `name` and `id`."""

    kind: Literal["signal", "child", "timeout"]
    name: str = ""
    payload: Payload = Payload()
    id: str = ""


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those of ADDJOB. What is left out comes from the queue's settings."""

    # BEGIN scripts/generate python-options
    #: Do not run it sooner than this
    delay: Duration | None = None
    #: Lease, unless the worker names one; 0 is at most once
    lease: Duration | None = None
    #: Expire it if it is unfinished after this (never)
    ttl: Duration | None = None
    #: Longest time for one attempt (12h)
    max_run: Duration | None = None
    #: Attempts before it is dead (25)
    attempts: int | None = None
    #: Pause after a failure: fixed, or doubling (1s:1h)
    backoff: tuple[Duration, Duration] | None = None
    #: Higher runs first (0)
    priority: int | None = None
    #: Do not run it before this time (RFC 3339)
    at: datetime | None = None
    #: Jobs of one key run one at a time, in order
    key: str | None = None
    #: Tenants take turns
    tenant: str | None = None
    #: Only for a worker that offers this much
    needs: Mapping[str, int] = field(default_factory=dict)
    #: Add none while a job of this name is unfinished
    unique: str | None = None
    #: Add none if a job of this name was added lately
    dedup: str | None = None
    #: How long dedup remembers (10m)
    dedup_for: Duration | None = None
    #: Replace the job of this name that has not started
    debounce: str | None = None
    #: Your own id for it; add none while a job of this name is kept
    name: str | None = None
    #: The W3C trace that it belongs to
    traceparent: str | None = None
    #: It is a message to the durable actor of its key
    actor: bool = False

    def words(self) -> list[Word]:
        return named(
            DELAY=span(self.delay),
            RETRY=span(self.lease),
            TTL=span(self.ttl),
            MAXRUN=span(self.max_run),
            ATTEMPTS=self.attempts,
            PRIORITY=self.priority,
            AT=moment(self.at),
            KEY=self.key,
            TENANT=self.tenant,
            NEEDS=amounts(self.needs),
            UNIQUE=self.unique,
            DEDUP=self.dedup,
            DEDUPFOR=span(self.dedup_for),
            DEBOUNCE=self.debounce,
            NAME=self.name,
            TRACEPARENT=self.traceparent,
        ) + named_spans("BACKOFF", self.backoff) + (["ACTOR"] if self.actor else [])
    # END scripts/generate


@dataclass(frozen=True)
class Undo:
    """A job to run if the task dies, expires or is cancelled."""

    queue: str
    body: object = b""
    options: Options = Options()


@dataclass(frozen=True)
class NewJob:
    """An item of `add_many`. Its options, if it has any, replace those of the call."""

    body: object = b""
    options: Options | None = None


def batches(items: Iterable[bytes]) -> Iterator[tuple[int, list[bytes]]]:
    """Each with the index of its first item."""
    batch: list[bytes] = []
    start = size = 0
    for item in items:
        batch.append(item)
        size += len(item)
        if len(batch) >= _BATCH_COUNT or size >= _BATCH_BYTES:
            yield start, batch
            start, size, batch = start + len(batch), 0, []
    if batch:
        yield start, batch


def encode(value: object) -> bytes:
    """Bytes stay as they are, a string is UTF-8, and anything else is JSON."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    return value.encode() if isinstance(value, str) else to_json(value)


def to_json(value: object) -> bytes:
    return _ENCODER.encode(value).encode()


def text(data: bytes) -> str:
    """A name may be any bytes, and this way it can be sent back unchanged."""
    return data.decode(errors="surrogateescape")


def raw(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def outcome(status: bytes, said: bytes) -> tuple[str, Payload, str]:
    if status == b"succeeded":
        return text(status), Payload(said), ""
    return text(status), Payload(), said.decode(errors="replace")


def fields(pairs: list[Any]) -> dict[str, Any]:
    return dict(zip(map(text, pairs[::2]), pairs[1::2]))


def seconds(duration: Duration) -> float:
    if isinstance(duration, str):
        raise TypeError(f"a duration is a number of seconds or a timedelta, and not {duration!r}")
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


def millis(duration: Duration) -> int:
    # Rounded up, since 0 often means for ever.
    return math.ceil(seconds(duration) * 1000)


def span(duration: Duration | None) -> str | None:
    return None if duration is None else f"{millis(duration)}ms"


def per_period(rate: Rate | None) -> str | None:
    if rate is None:
        return None
    if not isinstance(rate, tuple):
        raise TypeError(f"a rate is a count and a period, such as (100, 60), and not {rate!r}")
    count, period = rate
    return f"{count}/{span(period)}" if count else "0"


def named_spans(name: str, durations: tuple[Duration, ...] | None) -> list[Word]:
    return [name, *(f"{millis(each)}ms" for each in backoff(durations))] if durations else []


def backoff(given: object) -> tuple[Duration, Duration]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise TypeError("a backoff is the shortest and the longest pause, such as (1, 3600), and "
                        f"not {given!r}")
    return given[0], given[1]


def moment(time: datetime | None) -> str | None:
    return time.astimezone().isoformat() if time else None


def amounts(resources: Mapping[str, int]) -> str | None:
    return ",".join(f"{name}={amount}" for name, amount in resources.items()) or None


def read_amounts(listed: bytes) -> dict[str, int]:
    if not listed:
        return {}
    pairs = (each.split("=") for each in text(listed).split(","))
    return {name: int(amount) for name, amount in pairs}


def flags(**options: bool) -> list[Word]:
    return [name for name, is_set in options.items() if is_set]


def named(**options: Word | None) -> list[Word]:
    """The name and value of each option that is set."""
    words: list[Word] = []
    for name, value in options.items():
        if value is not None:
            words += [name, value]
    return words
