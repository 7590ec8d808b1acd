"""The records of a topic."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from .values import Payload, text


@dataclass(frozen=True)
class Record:
    partition: int
    offset: int
    key: str | None
    body: Payload
    time: datetime


def records(rows: list[Any]) -> list[Record]:
    return [
        Record(partition, offset, text(key) if key else None, Payload(body),
               datetime.fromtimestamp(at / 1000, timezone.utc))
        for partition, offset, key, body, at in rows
    ]
