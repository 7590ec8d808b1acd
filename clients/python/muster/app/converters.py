"""Turns an annotation into a pair of functions, to and from what JSON can hold.

The annotation is read once, at its declaration. Both functions check what they are given.
"""

import base64
import collections.abc
import dataclasses
import enum
import json
import math
import typing
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Callable, Iterable, Literal, Mapping
from uuid import UUID

Convert = Callable[[Any], Any]


class Invalid(ValueError):
    """A value does not fit its annotation. The text starts with the way to it."""

    def __init__(self, problem: str, path: str = "") -> None:
        super().__init__(problem, path)
        self.problem, self.path = problem, path

    def __str__(self) -> str:
        return f"{self.path}: {self.problem}" if self.path else self.problem

    def under(self, place: str) -> "Invalid":
        joint = "." if self.path and not self.path.startswith("[") else ""
        return Invalid(self.problem, f"{place}{joint}{self.path}")


@dataclass(slots=True)
class Converter:
    dump: Convert
    load: Convert
    #: A record's, by which a union tells its members apart.
    fields: frozenset[str] | None = None


def converter_for(annotation: object) -> Converter:
    """Raises TypeError if its values cannot go through JSON."""
    return _Compiler().compile(annotation)


def hints_of(owner: Any) -> dict[str, Any]:
    own_name = {owner.__name__: owner} if isinstance(owner, type) else None
    try:
        return typing.get_type_hints(owner, localns=own_name, include_extras=True)
    except NameError as error:
        raise TypeError(f"an annotation of {owner.__qualname__} cannot be read: {error}") from None


def convert_fields(values: Mapping[str, Any], converts: Mapping[str, Convert],
                   required: frozenset[str]) -> dict[str, Any]:
    """Leaves out those that have no converter."""
    converted = {}
    try:
        for name, convert in converts.items():
            if name in values:
                converted[name] = convert(values[name])
            elif name in required:
                raise Invalid("it is missing")
    except Invalid as error:
        raise error.under(name) from None
    return converted


def mismatch(expected: str, value: object) -> Invalid:
    """It leaves out the value, which may be a secret."""
    return Invalid(f"expected {expected}, got {'None' if value is None else type(value).__name__}")


class _Compiler:
    def __init__(self) -> None:
        self._begun: dict[Any, Converter] = {}  # So that a type may contain itself.

    def compile(self, annotation: Any) -> Converter:
        origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
        if origin in (typing.Annotated, typing.Required, typing.NotRequired, typing.Final):
            return self.compile(arguments[0])
        if isinstance(annotation, typing.NewType):
            return self.compile(annotation.__supertype__)
        if origin in (typing.Union, UnionType):
            return self._union(arguments)
        if origin is Literal:
            return _choice(arguments)
        if isinstance(origin, collections.abc.Hashable):
            if origin in _SCALARS:
                return _SCALARS[origin]
            if origin is tuple and arguments and arguments[-1] is not ...:
                return _tuple([self.compile(each) for each in arguments], tuple)
            if origin in _COLLECTIONS:
                return _collection(self.compile(arguments[0] if arguments else Any), origin)
            if origin in (dict, collections.abc.Mapping, collections.abc.MutableMapping):
                key, value = arguments or (str, Any)
                return _mapping(self._key(key), self.compile(value))
        if isinstance(annotation, type) or type(annotation).__name__ == "TypeAliasType":
            return self._named(annotation)
        raise _unsupported(annotation)

    def _named(self, kind: Any) -> Converter:
        if kind not in self._begun:
            done: list[Converter] = []
            self._begun[kind] = Converter(lambda value: done[0].dump(value),
                                          lambda data: done[0].load(data))
            done.append(self._class(kind) if isinstance(kind, type) else
                        self.compile(kind.__value__))
            self._begun[kind] = done[0]
        return self._begun[kind]

    def _class(self, kind: Any) -> Converter:
        if issubclass(kind, enum.Flag):
            return _parsed(kind, lambda flags: flags.value, kind, int)
        if issubclass(kind, enum.Enum):
            return _choice(list(kind))
        if dataclasses.is_dataclass(kind):
            return self._dataclass(kind)
        if issubclass(kind, dict) and hasattr(kind, "__required_keys__"):
            return self._typed_dict(kind)
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            hints = dict.fromkeys(getattr(kind, "_fields"), Any) | hints_of(kind)
            return _tuple(list(self._fields(kind, hints).values()), getattr(kind, "_make"))
        if any(base.__module__.startswith("pydantic.") and base.__name__ == "BaseModel"
               for base in kind.__mro__):
            return _model(kind)
        raise _unsupported(kind)

    def _fields(self, kind: type, hints: Mapping[str, Any]) -> dict[str, Converter]:
        converters = {}
        for name, hint in hints.items():
            try:
                converters[name] = self.compile(hint)
            except TypeError as error:
                raise TypeError(f"{kind.__name__}.{name}: {error}") from None
        return converters

    def _record(self, kind: type, hints: Mapping[str, Any], required: Iterable[str]) -> Converter:
        """Between dicts. A tag is loaded first, so that a union soon drops a wrong member."""
        fields, needed = self._fields(kind, hints), frozenset(required)
        dumps = {name: each.dump for name, each in fields.items()}
        loads = {name: fields[name].load for name in
                 sorted(fields, key=lambda name: typing.get_origin(hints[name]) is not Literal)}

        def dump(values: Any) -> Any:
            if not isinstance(values, dict):
                raise mismatch(kind.__name__, values)
            if len(data := convert_fields(values, dumps, needed)) != len(values):
                unknown = next(name for name in values if name not in dumps)
                raise Invalid(f"{kind.__name__} has no such field", str(unknown))
            return data

        def load(data: Any) -> Any:
            if not isinstance(data, dict):
                raise mismatch(kind.__name__, data)
            return convert_fields(data, loads, needed)

        return Converter(dump, load, frozenset(fields))

    def _typed_dict(self, kind: Any) -> Converter:
        # `__required_keys__` does not see into annotations that are strings.
        hints = hints_of(kind)
        marks = {name: typing.get_origin(hint) for name, hint in hints.items()}
        return self._record(kind, hints, (
            name for name, mark in marks.items() if mark is typing.Required
            or (name in kind.__required_keys__ and mark is not typing.NotRequired)))

    def _dataclass(self, kind: Any) -> Converter:
        hints, fields = hints_of(kind), dataclasses.fields(kind)
        if any(isinstance(hint, dataclasses.InitVar) for hint in hints.values()):
            raise TypeError(f"{kind.__name__} has an InitVar, whose value it does not keep")
        names = [each.name for each in fields]
        later = [each.name for each in fields if not each.init]
        record = self._record(kind, {name: hints[name] for name in names}, (
            each.name for each in fields
            if each.init and each.default is each.default_factory is dataclasses.MISSING))

        def dump(value: Any) -> Any:
            if type(value) is not kind:  # A subclass would lose what it adds.
                raise mismatch(kind.__name__, value)
            return record.dump({name: getattr(value, name) for name in names})

        def load(data: Any) -> Any:
            values = record.load(data)
            rest = [(name, values.pop(name)) for name in later if name in values]
            value = _validated(kind, **values)
            for name, each in rest:
                object.__setattr__(value, name, each)
            return value

        return Converter(dump, load, record.fields)

    def _union(self, annotations: tuple[Any, ...]) -> Converter:
        # A float would also take the ints.
        members = {getattr(each, "__name__", str(each)) if isinstance(each, type) else str(each):
                   self.compile(each) for each in sorted(annotations, key=lambda it: it is float)
                   if each is not NoneType}
        some = _one_of(members) if len(members) > 1 else next(iter(members.values()))
        if NoneType not in annotations:
            return some
        return Converter(lambda value: None if value is None else some.dump(value),
                         lambda data: None if data is None else some.load(data))

    def _key(self, annotation: Any) -> Converter:
        """JSON's keys are strings, so a number is written as one."""
        if annotation in (str, Any):
            return _SCALARS[str]
        key = self.compile(annotation)
        while isinstance(annotation, typing.NewType):
            annotation = annotation.__supertype__
        is_enum = isinstance(annotation, enum.EnumType)
        choices = list(annotation) if is_enum else \
            typing.get_args(annotation) if typing.get_origin(annotation) is Literal else ()
        kinds = {type(key.dump(each)) for each in choices}
        if annotation is int or kinds == {int}:
            return Converter(lambda value: str(key.dump(value)),
                             lambda text: key.load(_validated(int, text)))
        if annotation in (str, UUID, Decimal, date, datetime, time, Path) or kinds == {str}:
            return key
        raise TypeError(f"{annotation!r} cannot be the key of a JSON object")


def _unsupported(annotation: object) -> TypeError:
    return TypeError(f"{annotation!r} cannot be sent as JSON; use plain values, collections, "
                     "dataclasses, TypedDicts or pydantic models")


def _validated(make: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Calls a constructor, whose refusal is that of the value."""
    try:
        return make(*arguments, **keywords)
    except (ValueError, TypeError, ArithmeticError) as error:
        if not callable(errors := getattr(error, "errors", None)):
            raise Invalid(str(error)) from None
        first = errors()[0]  # pydantic's
        raise Invalid(first["msg"], ".".join(map(str, first["loc"]))) from None


def _plain(kind: type) -> Converter:
    def check(value: Any) -> Any:
        if type(value) is kind or (isinstance(value, kind) and not isinstance(value, bool)):
            return value
        raise mismatch("None" if kind is NoneType else kind.__name__, value)

    return Converter(check, check)


def _float(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, (float, int)):
        raise mismatch("float", value)
    if not math.isfinite(number := value if type(value) is float else _validated(float, value)):
        raise Invalid(f"JSON cannot hold {number}")
    return number


def _json(value: Any) -> Any:
    """For what has no annotation."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return _float(value)
    if isinstance(value, (list, tuple)):
        return _each(_json, value)
    if isinstance(value, dict):
        return _JSON_OBJECT.dump(value)
    raise mismatch("what JSON can hold, since it has no annotation", value)


def _parsed(kind: type, write: Convert, parse: Convert, *written_as: type) -> Converter:
    def dump(value: Any) -> Any:
        if not isinstance(value, kind) or (kind is date and isinstance(value, datetime)):
            raise mismatch(kind.__name__, value)
        return write(value)

    def load(data: Any) -> Any:
        if type(data) not in (written_as or (str,)):
            raise mismatch(kind.__name__, data)
        try:
            return parse(data)
        except (ValueError, ArithmeticError):
            raise Invalid(f"it is no valid {kind.__name__}") from None

    return Converter(dump, load)


def _choice(choices: Iterable[Any]) -> Converter:
    """The type is part of each key, since 1 == True."""
    written = {(type(each), each): each.value if isinstance(each, enum.Enum) else each
               for each in choices}
    if not all(data is None or type(data) in (str, int, bool, float) for data in written.values()):
        raise TypeError(f"one of {list(written.values())} is no string or number")
    read = {(type(data), data): each for (_, each), data in written.items()}
    read |= {(int, data): each for (kind, data), each in read.items() if kind is float}

    def by(table: Mapping[tuple[type, Any], Any]) -> Convert:
        def convert(value: Any) -> Any:
            try:
                return table[type(value), value]
            except (KeyError, TypeError):
                listed = ", ".join(repr(each) for _, each in table)
                raise Invalid(f"expected one of {listed:.200}") from None

        return convert

    return Converter(by(written), by(read))


def _each(convert: Convert, values: Iterable[Any]) -> list[Any]:
    converted: list[Any] = []
    try:
        for value in values:
            converted.append(convert(value))
    except Invalid as error:
        raise error.under(f"[{len(converted)}]") from None
    return converted


def _collection(item: Converter, kind: Any) -> Converter:
    make = _COLLECTIONS[kind]

    def dump(values: Any) -> Any:
        if not isinstance(values, kind) or isinstance(values, (str, bytes)):
            raise mismatch(kind.__name__, values)
        return _each(item.dump, values)

    def load(data: Any) -> Any:
        if not isinstance(data, list):
            raise mismatch("list", data)
        return _validated(make, _each(item.load, data))

    return Converter(dump, load)


def _tuple(items: list[Converter], make: Convert) -> Converter:
    def convert(converts: list[Convert], kind: type[Any], values: Any) -> list[Any]:
        if not isinstance(values, kind) or len(values) != len(items):
            raise mismatch(f"a {kind.__name__} of {len(items)} items", values)
        return _each(lambda pair: pair[0](pair[1]), zip(converts, values))

    dumps, loads = [each.dump for each in items], [each.load for each in items]
    return Converter(lambda values: convert(dumps, tuple, values),
                     lambda data: make(convert(loads, list, data)))


def _mapping(key: Converter, value: Converter) -> Converter:
    def by(convert_key: Convert, convert_value: Convert) -> Convert:
        def convert(values: Any) -> Any:
            if not isinstance(values, collections.abc.Mapping):
                raise mismatch("dict", values)
            converted = {}
            try:
                for name, each in values.items():
                    converted[convert_key(name)] = convert_value(each)
            except Invalid as error:
                raise error.under(f"[{name!r:.60}]") from None
            return converted

        return convert

    return Converter(by(key.dump, value.dump), by(key.load, value.load))


def _one_of(members: dict[str, Converter]) -> Converter:
    """JSON does not say which member it was. So what would be read as another is refused."""
    def first(candidates: Iterable[tuple[str, Convert]], value: Any) -> Any:
        problems = []
        for name, convert in candidates:
            try:
                return convert(value)
            except Invalid as error:
                problems.append(f"{name} ({error!s:.200})")
        raise Invalid(f"it is no {' and no '.join(problems)}")

    def load(data: Any) -> Any:
        keys = data.keys() if isinstance(data, dict) else ()
        exact_first = sorted(members.items(), key=lambda member: member[1].fields != keys)
        return first(((name, each.load) for name, each in exact_first), data)

    def dump(value: Any) -> Any:
        data = first(((name, each.dump) for name, each in members.items()), value)
        if type(back := load(data)) is not type(value) and back != value:
            raise Invalid(f"this {type(value).__name__} would arrive as a {type(back).__name__}; "
                          "tell the members of the union apart, as by a Literal field")
        return data

    return Converter(dump, load)


def _model(kind: Any) -> Converter:
    """pydantic 1 or 2, which is not imported: the model brings its own methods."""
    is_v2 = hasattr(kind, "model_validate_json")
    fields = kind.model_fields if is_v2 else kind.__fields__

    def load(data: Any) -> Any:
        return _validated(kind.model_validate_json, json.dumps(data)) if is_v2 else \
            _validated(kind.parse_obj, data)

    def dump(value: Any) -> Any:
        if type(value) is not kind:
            raise mismatch(kind.__name__, value)
        data = _json(json.loads(
            _validated(value.model_dump_json, by_alias=True, round_trip=True) if is_v2 else
            _validated(value.json, by_alias=True)))
        back = load(data)
        for name in fields:
            if getattr(back, name) != getattr(value, name):  # A SecretStr is written as stars.
                raise Invalid("the model does not read it back from its JSON as it was", name)
        return data

    return Converter(dump, load, frozenset(each.alias or name for name, each in fields.items()))


_COLLECTIONS: dict[Any, type] = {
    list: list, tuple: tuple, set: set, frozenset: frozenset, collections.abc.Sequence: list,
    collections.abc.Set: frozenset,
}

_SCALARS: dict[Any, Converter] = {
    **{kind: _plain(kind) for kind in (str, int, bool, NoneType)},
    **dict.fromkeys((Any, object), Converter(_json, lambda data: data)),
    None: _plain(NoneType),
    float: Converter(_float, _float),
    bytes: _parsed(bytes, lambda data: base64.b64encode(data).decode(),
                   lambda text: base64.b64decode(text, validate=True)),
    Decimal: _parsed(Decimal, str, lambda data: Decimal(str(data)), str, int, float),
    UUID: _parsed(UUID, str, UUID),
    Path: _parsed(Path, str, Path),
    datetime: _parsed(datetime, datetime.isoformat, datetime.fromisoformat),
    date: _parsed(date, date.isoformat, date.fromisoformat),
    time: _parsed(time, time.isoformat, time.fromisoformat),
    timedelta: _parsed(timedelta, timedelta.total_seconds, lambda data: timedelta(seconds=data),
                       int, float),
}

_JSON_OBJECT = _mapping(_SCALARS[str], _SCALARS[Any])
