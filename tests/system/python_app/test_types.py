"""What an annotation lets through, and how it is written."""

import dataclasses
import enum
import json
import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import (
    Annotated, Any, Callable, Literal, NamedTuple, NewType, NotRequired, Optional, Sequence,
    TypedDict,
)
from uuid import UUID

import pydantic
import pytest

import muster

ID = UUID(int=7)
UserId = NewType("UserId", int)


class Colour(enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    LOW = 1


@dataclass
class Tree:
    value: int
    branches: list["Tree"] = dataclasses.field(default_factory=list)


@dataclass
class Leaf(Tree):
    colour: str = ""


@dataclass(frozen=True)
class Small:
    a: int


@dataclass
class Large:
    a: int
    b: int = 0


@dataclass
class Twin:
    a: int


@dataclass
class Positive:
    n: int
    seen: int = dataclasses.field(init=False, default=0)

    def __post_init__(self):
        if self.n < 0:
            raise ValueError("n is negative")


class Film(TypedDict):
    title: str
    seen: "NotRequired[date]"


class Point(NamedTuple):
    x: int
    y: float


class User(pydantic.BaseModel):
    id: UUID
    age: int = pydantic.Field(default=1, gt=0, alias="Age")


class Login(pydantic.BaseModel):
    password: pydantic.SecretStr


@dataclass
class Broken:
    call: Callable[[], int]


def job_of(annotation):
    def echo(value, /):
        return value

    echo.__annotations__ = {"value": annotation, "return": annotation}
    return muster.App().job(echo)


def counted():
    value = Positive(1)
    value.seen = 3
    return value


@pytest.mark.parametrize("annotation, value, written", [
    (str, "é\n", "é\n"), (int, 2 ** 70, 2 ** 70), (float, 1.5, 1.5), (bool, True, True),
    (None, None, None), (bytes, b"\xff", "/w=="), (Decimal, Decimal("1.10"), "1.10"),
    (UUID, ID, str(ID)), (date, date(2027, 1, 2), "2027-01-02"),
    (datetime, datetime(2027, 1, 2, tzinfo=timezone.utc), "2027-01-02T00:00:00+00:00"),
    (timedelta, timedelta(minutes=1, microseconds=1), 60.000001),
    (Colour, Colour.RED, "red"), (Level, Level.LOW, 1), (Literal["a", 1], 1, 1),
    (UserId, 3, 3), (Annotated[int, "note"], 3, 3), (Optional[UUID], None, None),
    (UUID | None, ID, str(ID)), (float | int, 1, 1), (int | str, "1", "1"),
    (Small | Large, Large(1), {"a": 1, "b": 0}), (Large | Small, Small(1), {"a": 1}),
    (list[Colour], [Colour.RED], ["red"]), (Sequence[int], [1], [1]), (set[Small], {Small(1)},
                                                                       [{"a": 1}]),
    (tuple[int, ...], (1, 2), [1, 2]), (tuple[int, Colour], (1, Colour.RED), [1, "red"]),
    (Point, Point(1, 2.5), [1, 2.5]), (dict[UserId, date], {1: date.min}, {"1": "0001-01-01"}),
    (dict[Level, int], {Level.LOW: 2}, {"1": 2}), (dict[UUID, int], {ID: 1}, {str(ID): 1}),
    (dict, {"a": [None]}, {"a": [None]}), (Any, {"a": [1.5]}, {"a": [1.5]}),
    (Tree, Tree(1, [Tree(2)]), {"value": 1, "branches": [{"value": 2, "branches": []}]}),
    (Positive, counted(), {"n": 1, "seen": 3}), (Film, {"title": "M"}, {"title": "M"}),
    (list[User], [User(id=ID, Age=3)], [{"id": str(ID), "Age": 3}]),
])
def test_a_value_comes_back_as_it_was(annotation, value, written):
    call = job_of(annotation).prepare(value)
    assert json.loads(call.body) == written
    back = call.signature.load_result(call.body)
    assert (back, type(back)) == (value, type(value))


def looped():
    tree = Tree(1)
    tree.branches.append(tree)
    return tree


@pytest.mark.parametrize("annotation, value, error", [
    (int, True, "value: expected int, got bool"), (int, 1.0, "expected int, got float"),
    (str, None, "expected str, got None"), (float, float("nan"), "JSON cannot hold nan"),
    (date, datetime.min, "expected date, got datetime"), (Colour, "red", "expected one of"),
    (Literal[1], True, "expected one of 1"), (Sequence[str], "abc", "expected Sequence, got str"),
    (Tree, Tree(1, [Tree(2), Tree("3")]), "value.branches[1].value: expected int, got str"),
    (Tree, Leaf(1), "expected Tree, got Leaf"), (Tree, looped(), "contains itself"),
    (Film, {}, "value.title: it is missing"),
    (Film, {"title": "M", "year": 1931}, "value.year: Film has no such field"),
    (tuple[int, int], (1,), "a tuple of 2 items"), (Any, {1: 2}, "value[1]: expected str"),
    (Any, [ID], "value[0]: expected what JSON can hold"), (int | str, 1.5, "it is no int"),
    (Small | Twin, Twin(1), "this Twin would arrive as a Small"),
    (str | UUID, ID, "this UUID would arrive as a str"),
    (Login, Login(password="hunter2"), "value.password: the model does not read it back"),
])
def test_a_value_that_does_not_fit_is_refused_at_the_caller(annotation, value, error):
    with pytest.raises(muster.Invalid, match=re.escape(error)):
        job_of(annotation).prepare(value)


@pytest.mark.parametrize("annotation, stored, error", [
    (UUID, b'"7"', "it is no valid UUID"), (Decimal, b'"x"', "it is no valid Decimal"),
    (timedelta, b"1e300", "it is no valid timedelta"), (int, b"\xff", "it is not JSON"),
    (Any, b"[" * 100_000, "it is not JSON"), (Positive, b'{"n":-1}', "n is negative"),
    (dict[int, int], b'{"x":1}', "['x']: invalid literal"), (Colour, b"[]", "expected one of"),
    (User, json.dumps({"id": str(ID), "Age": 0}).encode(), "Age: "),
], ids=lambda each: str(each)[:20])
def test_stored_text_that_does_not_fit_is_refused(annotation, stored, error):
    with pytest.raises(muster.Invalid, match=re.escape(error)):
        job_of(annotation | None if annotation is not Any else Any).prepare(
            None).signature.load_result(stored)


@pytest.mark.parametrize("annotation, error", [
    (complex, "parameter 'value' of echo: <class 'complex'> cannot be sent as JSON"),
    (list[Broken], "Broken.call: typing.Callable"), ("Nowhere", "name 'Nowhere' is not defined"),
    (dict[Small, int], "cannot be the key"), (type[int], "cannot be sent"),
])
def test_an_unsupported_annotation_is_refused_where_it_is_declared(annotation, error):
    with pytest.raises(TypeError, match=re.escape(error)):
        job_of(annotation)


def test_a_body_has_the_given_arguments_by_name(app):
    @app.job
    def mail(job: muster.Job, to: str, /, self: int = 0, *, copy: bool = False): ...

    assert mail.prepare("ada").body == b'{"to":"ada"}'
    assert mail.prepare("ada", self=1, copy=True).body == b'{"to":"ada","self":1,"copy":true}'
    for arguments, keywords, error in [(["a", 1, True], {}, "takes 2 positional"),
                                       (["a", 1], {"self": 2}, "'self' twice"),
                                       (["a"], {"cc": 1}, "no parameter 'cc'"),
                                       ([], {}, "mail: to: it is missing")]:
        with pytest.raises((TypeError, muster.Invalid), match=error):
            mail.prepare(*arguments, **keywords)


def test_a_wrong_declaration_says_what_to_do(app):
    def gathers(*names): ...

    def yields():
        yield

    async def mixed(job: muster.Job): ...

    def one(a): ...

    def other(b): ...

    outside = app.job(external=True)(one)
    for declare, error in [(lambda: app.job(gathers), "each argument needs a name"),
                           (lambda: app.job(yields), "is a generator"),
                           (lambda: app.job(mixed), "takes a muster.AsyncJob"),
                           (lambda: app.job("mail"), r"@app.job\(name=...\)"),
                           (lambda: app.job(atempts=3), "atempts"),
                           (lambda: app.job(name="")(other), "1 to 512 bytes"),
                           (lambda: app.job(rate="9/s")(other), "a count and a period"),
                           (lambda: app.job(name="one")(other), r"\.one and .*\.other are both"),
                           (lambda: outside.handler(other), r"\['a'\], and its handler has"),
                           (lambda: app.around_jobs(one), "must be a generator"),
                           (lambda: app.schedule("@daily", outside), "prepare")]:
        with pytest.raises((TypeError, ValueError), match=error):
            declare()
