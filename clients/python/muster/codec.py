"""How a step's value is stored.

What JSON can hold is stored as JSON, which every language reads. A value with a tuple, a Decimal or
the like in it is stored as `python:` and then JSON in which those are tagged: `{"$tuple":[1,2]}`.
That is no JSON, so a reader that does not know the tags fails, and never takes one for a dict.
"""

import base64
import enum
import json
import math
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any, Callable
from uuid import UUID
from zoneinfo import ZoneInfo

from .values import Payload, to_json

_TAGGED = b"python:"


class Unsupported(TypeError):
    """A value that would not come back as it was."""


def dump(value: object) -> bytes:
    try:
        return to_json(value) if _is_json(value) else _TAGGED + to_json(_tag(value))
    except RecursionError:
        raise Unsupported("a value that contains itself, or is nested too deeply") from None
    except ValueError as error:
        raise Unsupported(f"a value that JSON refuses ({error})") from None


def dump_state(value: object) -> bytes:
    """An actor's state is never tagged, since handlers in any language share it."""
    stored = dump(value)
    if stored.startswith(_TAGGED):
        raise Unsupported("an actor's state may hold only what JSON can: dicts whose keys are "
                          "strings, lists, strings, finite numbers, booleans and None")
    return stored


def load(stored: bytes) -> Any:
    """Raises ValueError. A step of another language that gave no value is None."""
    if not stored.startswith(_TAGGED):
        return json.loads(stored.decode()) if stored else None
    try:
        return json.loads(stored[len(_TAGGED):], object_hook=_untag)
    except (LookupError, TypeError, ArithmeticError) as error:
        raise ValueError(repr(error)) from error


def _is_json(value: object) -> bool:
    if value is None or type(value) in (str, int, bool):
        return True
    if isinstance(value, enum.Enum):
        return False
    if isinstance(value, dict):
        return all(map(_is_key, value)) and all(map(_is_json, value.values()))
    if isinstance(value, list):
        return all(map(_is_json, value))
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, (str, int))


def _is_key(key: object) -> bool:
    return type(key) is str or (isinstance(key, str) and not isinstance(key, enum.Enum))


def _tag(value: Any) -> object:
    if isinstance(value, list):
        return _tag_each(value)
    if isinstance(value, dict):
        if all(_is_key(key) and not key.startswith("$") for key in value):
            return {key: _tag(each) for key, each in value.items()}
        return {"$dict": [_tag_each(pair) for pair in value.items()]}
    if _is_json(value):
        return value
    if type(value) not in _WRITERS:
        raise Unsupported(f"a value of type {type(value).__qualname__}")
    return {f"${type(value).__name__}": _WRITERS[type(value)](value)}


def _tag_each(values: Any) -> list[object]:
    return [_tag(each) for each in values]


def _untag(tagged: dict[str, Any]) -> Any:
    if len(tagged) == 1 and (tag := next(iter(tagged))).startswith("$"):
        return _READERS[tag[1:]](tagged[tag])
    return tagged


def _write_bytes(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _write_moment(moment: datetime | time) -> list[object]:
    zone = moment.tzinfo
    if isinstance(zone, ZoneInfo) and zone.key:
        return [moment.replace(tzinfo=None).isoformat(), moment.fold, zone.key]
    if zone is None or isinstance(zone, timezone):
        return [moment.isoformat(), moment.fold]
    raise Unsupported(f"a {type(moment).__name__} whose zone is of type {type(zone).__qualname__}")


def _read_moment(kind: type[datetime] | type[time], text: str, fold: int,
                 zone: str | None = None) -> datetime | time:
    moment = kind.fromisoformat(text).replace(fold=fold)
    return moment.replace(tzinfo=ZoneInfo(zone)) if zone else moment


_WRITERS: dict[type, Callable[[Any], object]] = {
    tuple: _tag_each, set: _tag_each, frozenset: _tag_each,
    bytes: _write_bytes, bytearray: _write_bytes, Payload: _write_bytes,
    float: repr, Decimal: str, UUID: str,
    datetime: _write_moment, time: _write_moment, date: date.isoformat,
    timedelta: lambda span: [span.days, span.seconds, span.microseconds],
}

_READERS: dict[str, Callable[[Any], object]] = {
    "dict": dict, "tuple": tuple, "set": set, "frozenset": frozenset,
    "bytes": base64.b64decode,
    "bytearray": lambda text: bytearray(base64.b64decode(text)),
    "Payload": lambda text: Payload(base64.b64decode(text)),
    "float": float, "Decimal": Decimal, "UUID": UUID,
    "datetime": lambda parts: _read_moment(datetime, *parts),
    "time": lambda parts: _read_moment(time, *parts),
    "date": date.fromisoformat,
    "timedelta": lambda parts: timedelta(*parts),
}
