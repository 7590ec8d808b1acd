"""A job that is yet to be added, and the handle of one that has been."""

import copy
import dataclasses
import math
from dataclasses import dataclass, field
from typing import (
    TYPE_CHECKING, Any, AsyncIterator, Callable, Generic, Iterator, ParamSpec, TypeVar,
)

from ..actors import hold_up
from ..errors import AskFailed, Fatal
from ..values import Duration, Options, Outcome, Payload, text
from .signatures import Signature

if TYPE_CHECKING:
    from .application import App

K = ParamSpec("K")
R = TypeVar("R", covariant=True)
S = TypeVar("S")


class JobFailed(AskFailed):
    """The job `id` has ended `dead`, `cancelled` or `expired`, with its handler's `error`.

    If that of a child leaves its parent's handler, the parent is dead.
    """

    def __str__(self) -> str:
        return f"job {self.id} is {self.status}: {self.error}"


class ChildFailed(JobFailed, Fatal):
    """It names no step, since a redrive would then repeat the children that have succeeded."""


@dataclass(slots=True)
class Call(Generic[R]):
    """A job with its arguments, checked and encoded. Middleware may replace its `options`."""

    queue: str
    body: bytes
    options: Options
    signature: Signature = field(repr=False)


@dataclass(frozen=True)
class JobInfo:
    #: scheduled, ready, running, waiting, succeeded, dead, cancelled or expired
    status: str
    #: How many have begun
    attempt: int
    progress: str
    #: The latest, or empty
    error: str


def _info(shown: dict[str, Any] | None) -> JobInfo | None:
    if not shown:
        return None
    return JobInfo(text(shown["status"]), shown["attempt"], text(shown["progress"]),
                   text(shown["error"]))


@dataclass(frozen=True, slots=True)
class Handle(Generic[R]):
    """A job that is stored. Its `id` is all that another process needs."""

    id: str
    _app: "App" = field(repr=False, compare=False)
    _signature: Signature = field(repr=False, compare=False)

    def result(self, timeout: Duration = math.inf) -> R:
        """Raises `JobFailed`, or `TimeoutError`, after which the job goes on."""
        client = self._app.client
        if ended := client.wait(self.id, timeout):
            return self._result(ended)
        raise self._timed_out(client.show(self.id))

    async def result_async(self, timeout: Duration = math.inf) -> R:
        client = self._app.async_client
        if ended := await client.wait(self.id, timeout):
            return self._result(ended)
        raise self._timed_out(await client.show(self.id))

    def show(self) -> JobInfo | None:
        """How it stands now, or None if it is no longer kept."""
        return _info(self._app.client.show(self.id))

    async def show_async(self) -> JobInfo | None:
        return _info(await self._app.async_client.show(self.id))

    def cancel(self) -> bool:
        """Whether this call ended the job."""
        return self._app.client.cancel(self.id)

    async def cancel_async(self) -> bool:
        return await self._app.async_client.cancel(self.id)

    def signal(self, name: str, payload: object = b"", *, dedup: str | None = None) -> None:
        self._app.client.signal(self.id, name, payload, dedup=dedup)

    async def signal_async(self, name: str, payload: object = b"", *,
                           dedup: str | None = None) -> None:
        await self._app.async_client.signal(self.id, name, payload, dedup=dedup)

    def follow(self, stream: str = "log", *, start: int = 0) -> Iterator[Payload]:
        """The items of one of its streams, as they come, until it has ended."""
        return self._app.client.follow(self.id, stream, start=start)

    def follow_async(self, stream: str = "log", *, start: int = 0) -> AsyncIterator[Payload]:
        return self._app.async_client.follow(self.id, stream, start=start)

    def _timed_out(self, shown: dict[str, Any] | None) -> TimeoutError:
        return TimeoutError(
            f"job {self.id} of {self._signature.name} has not ended yet{hold_up(shown)}")

    def _result(self, ended: Outcome) -> R:
        if ended.status != "succeeded":
            raise JobFailed(self.id, ended.status, ended.error)
        result: R = self._signature.load_result(ended.result)
        return result


class Using(Generic[K]):
    """The method `using(**options)`, which gives a copy of its owner with those `_options` set.

    It is made from `Options`, so that a type checker knows its keywords.
    """

    def __init__(self, _: Callable[K, Options]) -> None:
        pass

    def __get__(self, owner: S, _: object = None) -> Callable[K, S]:
        def using(*_: K.args, **options: K.kwargs) -> S:
            if _:
                raise TypeError("using() takes keywords, as in using(delay=60)")
            return altered(owner, _options=dataclasses.replace(getattr(owner, "_options"),
                                                               **options))

        return using


def altered(original: S, **attributes: object) -> S:
    changed = copy.copy(original)
    vars(changed).update(attributes)
    return changed
