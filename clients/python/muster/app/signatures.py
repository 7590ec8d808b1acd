"""A function's parameters as a body, and what it returns as a result."""

import inspect
import json
from typing import Any, Callable, Mapping, Sequence

from ..errors import Fatal
from ..values import to_json
from .converters import (
    Convert, Converter, Invalid, convert_fields, converter_for, hints_of, mismatch,
)

Arguments = tuple[list[Any], dict[str, Any]]

_EMPTY = object()  # A body of no bytes, which has no arguments.


class Signature:
    """That of the job or message `name`, without the first `skipped` parameters."""

    def __init__(self, name: str, function: Callable[..., Any], skipped: int) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{name} is a generator; to stream items, use job.write")
        hints = hints_of(function)
        parameters = list(inspect.signature(function).parameters.values())[skipped:]
        for each in parameters:
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                raise TypeError(f"{name} has {each}, but each argument needs a name; "
                                "take a list or a dict")
        converters = {each.name: _converter(f"parameter {each.name!r} of {name}",
                                            hints.get(each.name, Any)) for each in parameters}
        self.name = name
        self.names = list(converters)
        self._result = _converter(f"the result of {name}", hints.get("return", Any))
        self._dumps = {name: each.dump for name, each in converters.items()}
        self._loads = {name: each.load for name, each in converters.items()}
        self._required = frozenset(each.name for each in parameters if each.default is each.empty)
        self._positional = [each.name for each in parameters if each.kind != each.KEYWORD_ONLY]
        self._unnamed = {each.name: each.default for each in parameters
                         if each.kind == each.POSITIONAL_ONLY}
        self._sole = self.names[0] if len(parameters) == len(self._unnamed) == 1 else None

    def dump(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        """The body, for JSON. An argument that is left out is left to the handler's default."""
        if len(arguments) > len(self._positional):
            raise TypeError(f"{self.name} takes {len(self._positional)} positional arguments, "
                            f"and got {len(arguments)}")
        values = dict(zip(self._positional, arguments))
        for name, value in keywords.items():
            if name in values:
                raise TypeError(f"{self.name} got {name!r} twice")
            if name not in self._dumps:
                raise TypeError(f"{self.name} has no parameter {name!r}")
            values[name] = value
        if self._sole and not values and not self._required:
            values = self._unnamed
        body = checked(self.name, lambda it: convert_fields(it, self._dumps, self._required),
                       values)
        return body[self._sole] if self._sole else body

    def load(self, body: Any) -> Arguments:
        """Raises Fatal, since no retry would mend it."""
        try:
            values = checked(f"the body of {self.name}", self._load, body)
        except Invalid as error:
            raise Fatal(str(error)) from None
        return [values.pop(name, default) for name, default in self._unnamed.items()], values

    def _load(self, body: Any) -> dict[str, Any]:
        if self._sole:
            body = {self._sole: body} if body is not _EMPTY else dict.fromkeys(self._required)
        elif body is None or body is _EMPTY:
            body = {}
        elif not isinstance(body, dict):
            raise mismatch("an object of the arguments by name", body)
        values = convert_fields(body, self._loads, self._required)
        if len(values) != len(body):
            raise Invalid("there is no such parameter", min(body.keys() - values.keys())[:100])
        return values

    def dump_result(self, result: object) -> bytes:
        """Raises Fatal, since a retry would only do the work again."""
        try:
            data = checked(f"the result of {self.name}", self._result.dump, result)
        except Invalid as error:
            raise Fatal(str(error)) from None
        return b"" if data is None else to_json(data)

    def load_result(self, stored: bytes) -> Any:
        return checked(f"the result of {self.name}", lambda it: self._result.load(parse(it)),
                       stored)


def read_body(name: str, body: bytes) -> Any:
    try:
        return parse(body) if body else _EMPTY
    except Invalid as error:
        raise Fatal(f"the body of {name}: {error}") from None


def parse(stored: bytes) -> Any:
    try:
        return json.loads(stored.decode()) if stored else None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"it is not JSON ({error})") from None


def checked(subject: str, convert: Convert, value: object) -> Any:
    try:
        return convert(value)
    except Invalid as error:
        raise Invalid(f"{subject}: {error}") from None
    except RecursionError:
        raise Invalid(f"{subject}: it contains itself, or is nested too deeply") from None


def _converter(subject: str, annotation: object) -> Converter:
    try:
        return converter_for(annotation)
    except TypeError as error:
        raise TypeError(f"{subject}: {error}") from None
