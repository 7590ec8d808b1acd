"""A typed job: a function whose calls are stored, and made by a worker."""

import dataclasses
import functools
import inspect
from typing import (
    TYPE_CHECKING, Any, Awaitable, Callable, Concatenate, Coroutine, Generic, Iterable, ParamSpec,
    Self, TypeVar, overload,
)

from ..aio.job import AsyncJob
from ..aio.unawaited import must_be_awaited
from ..job import Job
from ..values import Child, Options, to_json
from .calls import Call, ChildFailed, Handle, JobFailed, Using
from .converters import hints_of
from .running import async_job, outside_loops, plain_job, running_job
from .settings import Settings
from .signatures import Signature, read_body

if TYPE_CHECKING:
    from .application import App

K = ParamSpec("K")
P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])
G = TypeVar("G", bound=Callable[..., Any])


class JobType(Generic[P, R, F]):
    """What `@app.job` makes of the function `F`. Callers give it `P`, and get `R`."""

    using = Using(Options)

    def __init__(self, app: "App", function: F, settings: Settings) -> None:
        functools.update_wrapper(self, function, updated=())
        self.name = settings.queue(function.__name__)
        self._app, self._function, self._options = app, function, Options()
        self._signature = _signature_of(self.name, function)
        app.registry.declare(self.name, settings, function)
        if not settings.external:
            self.handler(function)

    @property
    def __call__(self) -> F:
        """The function itself, which runs here and now."""
        return self._function

    def handler(self, function: G) -> G:
        """Gives a job that is declared `external` its handler."""
        signature = _signature_of(self.name, function)
        if signature.names != self._signature.names:
            raise TypeError(f"{self.name} is declared with the parameters "
                            f"{self._signature.names}, and its handler has {signature.names}")
        self._app.registry.handle(self.name, _handler(signature, function))
        return function

    # From anywhere.

    def prepare(self, /, *args: P.args, **kwargs: P.kwargs) -> Call[R]:
        """A call for `add_many`, `map` or `schedule`. It sends nothing."""
        body = to_json(self._signature.dump(args, kwargs))
        return Call(self.name, body, self._options, self._signature)

    def add(self, /, *args: P.args, **kwargs: P.kwargs) -> Handle[R]:
        """Returns once the job is stored."""
        with self._app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            return self.get(self._app.client.add(call.queue, call.body, call.options))

    async def add_async(self, /, *args: P.args, **kwargs: P.kwargs) -> Handle[R]:
        with self._app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            return self.get(await self._app.async_client.add(call.queue, call.body, call.options))

    def get(self, job: str) -> Handle[R]:
        """The handle for a job's id. It sends nothing."""
        return Handle(job, self._app, self._signature)

    def find(self, name: str) -> Handle[R] | None:
        """The job that was added `using(name=...)`, for as long as it is kept."""
        found = self._app.client.find(self.name, name)
        return self.get(found) if found else None

    async def find_async(self, name: str) -> Handle[R] | None:
        found = await self._app.async_client.find(self.name, name)
        return self.get(found) if found else None

    # From a handler.

    def then(self, /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Adds the job together with the running one's success, or not at all."""
        job = outside_loops(running_job(f"{self.name}.then"), "then")
        with self._app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            job.then(call.queue, call.body, call.options)

    def call(self, step: str, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Runs it as a child, and waits for its result. Raises `JobFailed`."""
        plain_job(f"{self.name}.call")
        return self.map(step, [self.prepare(*args, **kwargs)])[0]

    @must_be_awaited
    async def call_async(self, step: str, /, *args: P.args, **kwargs: P.kwargs) -> R:
        async_job(f"{self.name}.call")
        return (await self.map_async(step, [self.prepare(*args, **kwargs)]))[0]

    def map(self, step: str, calls: Iterable[Call[R]], *, parallel: int | None = None,
            fail_fast: bool = False) -> list[R]:
        """Runs a child for each call, and gives their results in order. Raises `JobFailed`."""
        job = plain_job(f"{self.name}.map")
        with self._app.middleware.adding(list(calls)) as sent:
            children = job.map(step, self.name, [call.body for call in sent], self._shared(sent),
                               parallel=parallel, fail_fast=fail_fast)
        return self._results(children, step)

    @must_be_awaited
    async def map_async(self, step: str, calls: Iterable[Call[R]], *, parallel: int | None = None,
                        fail_fast: bool = False) -> list[R]:
        job = async_job(f"{self.name}.map")
        with self._app.middleware.adding(list(calls)) as sent:
            children = await job.map(step, self.name, [call.body for call in sent],
                                     self._shared(sent), parallel=parallel, fail_fast=fail_fast)
        return self._results(children, step)

    def spawn(self, step: str, /, *args: P.args, **kwargs: P.kwargs) -> Handle[R]:
        """Starts a child, which `job.join_all` or `job.join_any` gives when it has ended."""
        job = plain_job(f"{self.name}.spawn")
        with self._app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            return self.get(job.spawn(step, call.queue, call.body, call.options))

    @must_be_awaited
    async def spawn_async(self, step: str, /, *args: P.args, **kwargs: P.kwargs) -> Handle[R]:
        job = async_job(f"{self.name}.spawn")
        with self._app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            return self.get(await job.spawn(step, call.queue, call.body, call.options))

    def result_of(self, child: Child) -> R:
        """That of a child which a join has given. Raises `JobFailed`."""
        return self._results([child])[0]

    def undo(self, step: str, /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Records the job, to run if the running one dies, expires or is cancelled."""
        job = plain_job(f"{self.name}.undo")
        with self._app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            job.undo(step, call.queue, call.body, call.options)

    @must_be_awaited
    async def undo_async(self, step: str, /, *args: P.args, **kwargs: P.kwargs) -> None:
        job = async_job(f"{self.name}.undo")
        with self._app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            await job.undo(step, call.queue, call.body, call.options)

    def _shared(self, calls: list[Call[R]]) -> Options:
        options = calls[0].options if calls else self._options
        if any(call.queue != self.name or (call.options is not options and call.options != options)
               for call in calls):
            raise ValueError(f"the calls of {self.name}.map must all be of {self.name}, with the "
                             "same options; for others, use spawn")
        own = {name: value for name, value in vars(self._options).items()
               if value != getattr(_NO_OPTIONS, name)}
        return dataclasses.replace(options, **own)

    def _results(self, children: list[Child], step: str = "") -> list[R]:
        if failed := [child for child in children if child.status != "succeeded"]:
            cause = min(failed, key=lambda child: child.status == "cancelled")
            if step and len(children) == 1:  # A redrive does this step afresh.
                raise JobFailed(cause.id, cause.status, cause.error, step)
            raise ChildFailed(cause.id, cause.status, cause.error)
        return [self._signature.load_result(child.result) for child in children]

    def __repr__(self) -> str:
        return f"<job {self.name}>"


_NO_OPTIONS = Options()


class JobDecorator(Generic[K]):
    """`@app.job`, bare or with the keywords of `Settings`."""

    def __init__(self, app: "App", keywords: Callable[K, Settings],
                 settings: Settings = Settings()) -> None:
        self._app, self._keywords, self._settings = app, keywords, settings

    @overload
    def __call__(
        self, function: Callable[Concatenate[AsyncJob, P], Coroutine[Any, Any, R]], /,
    ) -> JobType[P, R, Callable[Concatenate[AsyncJob, P], Coroutine[Any, Any, R]]]: ...

    @overload
    def __call__(
        self, function: Callable[Concatenate[Job, P], R], /,
    ) -> JobType[P, R, Callable[Concatenate[Job, P], R]]: ...

    @overload
    def __call__(  # type: ignore[misc]
        self, function: Callable[P, Coroutine[Any, Any, R]], /,
    ) -> JobType[P, R, Callable[P, Coroutine[Any, Any, R]]]: ...

    @overload
    def __call__(self, function: Callable[P, R], /) -> JobType[P, R, Callable[P, R]]: ...

    @overload
    def __call__(self, *args: K.args, **kwargs: K.kwargs) -> Self: ...

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not args:
            return JobDecorator(self._app, self._keywords, self._keywords(*args, **kwargs))
        if len(args) > 1 or kwargs or not inspect.isroutine(args[0]):
            raise TypeError("write @app.job or @app.job(name=...) above a function")
        return JobType(self._app, args[0], self._settings)


def _takes_job(function: Callable[..., Any]) -> bool:
    first = hints_of(function).get(next(iter(inspect.signature(function).parameters), ""))
    if first is not Job and first is not AsyncJob:
        return False
    if (first is AsyncJob) != is_async(function):
        raise TypeError(f"{function.__qualname__}: an async function takes a muster.AsyncJob, "
                        "and a plain one a muster.Job")
    return True


def is_async(function: Callable[..., Any]) -> bool:
    """Also through a plain decorator, which hands on the coroutine."""
    return inspect.iscoroutinefunction(inspect.unwrap(function, stop=inspect.iscoroutinefunction))


def _signature_of(name: str, function: Callable[..., Any]) -> Signature:
    return Signature(name, function, skipped=_takes_job(function))


def _handler(signature: Signature, function: Callable[..., Any]) -> Callable[[Any], Any]:
    takes_job = _takes_job(function)

    def start(job: Job | AsyncJob) -> Any:
        args, kwargs = signature.load(read_body(signature.name, job.body))
        return function(job, *args, **kwargs) if takes_job else function(*args, **kwargs)

    def handle(job: Job) -> bytes:
        return signature.dump_result(start(job))

    async def handle_async(job: AsyncJob) -> bytes:
        running: Awaitable[object] = start(job)
        return signature.dump_result(await running)

    if is_async(function):
        return handle_async
    return handle
