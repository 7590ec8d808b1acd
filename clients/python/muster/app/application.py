"""The application's face."""

import functools
import inspect
import ssl
from typing import Any, AsyncIterator, Callable, Iterable, Iterator, Literal, Sequence, TypeVar

from ..aio.client import AsyncClient
from ..client import Client
from ..errors import MusterError
from ..values import NewJob
from .actors import ActorDecorator
from .calls import Call, Handle
from .jobs import JobDecorator
from .middleware import Middleware
from .registry import Registry
from .settings import Schedule, Settings

R = TypeVar("R")
AroundJobs = TypeVar("AroundJobs", bound=Callable[[Any], Iterator[None] | AsyncIterator[None]])
AroundAdds = TypeVar("AroundAdds", bound=Callable[[Call[Any]], Iterator[None]])
AroundWorker = TypeVar("AroundWorker", bound=Callable[[], Iterator[None] | AsyncIterator[None]])


class App:
    """Jobs, actors and schedules, and where their server is.

    What is left out comes from MUSTER_SERVER, MUSTER_TOKEN and MUSTER_TLS_CA, at the first call.
    """

    def __init__(self, servers: str | Sequence[str] | None = None, *, token: str | None = None,
                 tls_ca: str | None = None) -> None:
        self.servers = servers if servers is None or isinstance(servers, str) else ",".join(servers)
        self.token, self.tls_ca = token, tls_ca
        self.registry, self.middleware = Registry(), Middleware()
        self.job = JobDecorator(self, Settings)
        self.actor = ActorDecorator(self, Settings)

    @functools.cached_property
    def client(self) -> Client:
        return Client(self.servers, token=self.token, tls=self._tls())

    @functools.cached_property
    def async_client(self) -> AsyncClient:
        return AsyncClient(self.servers, token=self.token, tls=self._tls())

    def add_many(self, calls: Iterable[Call[R]]) -> list[Handle[R]]:
        """Adds them in few round trips. If it raises, some may have been added."""
        with self.middleware.adding(list(map(_checked, calls))) as sent:
            return self._handles(sent, {queue: self.client.add_many(queue, jobs)
                                        for queue, jobs in _by_queue(sent).items()})

    async def add_many_async(self, calls: Iterable[Call[R]]) -> list[Handle[R]]:
        with self.middleware.adding(list(map(_checked, calls))) as sent:
            return self._handles(sent, {queue: await self.async_client.add_many(queue, jobs)
                                        for queue, jobs in _by_queue(sent).items()})

    def schedule(self, cron: str, call: Call[Any], *, name: str | None = None, tz: str = "UTC",
                 overlap: Literal["allow", "skip"] = "allow",
                 catchup: Literal["none", "last", "all"] = "last") -> None:
        """Declares that `call` is added at the times of `cron`. Its default name is the job's."""
        schedule = Schedule(cron, _checked(call), tz, overlap, catchup)
        self.registry.schedule(name or call.queue, schedule)

    def apply(self) -> None:
        """Gives the server the queues' settings and the schedules, as a starting worker does."""
        for subject, command in self.registry.commands():
            try:
                self.client.call(*command, repeatable=True)
            except MusterError as error:
                raise type(error)(f"{error} (in {subject})") from None

    def around_jobs(self, generator: AroundJobs) -> AroundJobs:
        """It gets the job, and its yield runs the handler. An async one wraps only async ones."""
        self.middleware.jobs.add(generator)
        return generator

    def around_adds(self, generator: AroundAdds) -> AroundAdds:
        """It gets the `Call`, and its yield sends that."""
        if inspect.isasyncgenfunction(generator):
            raise TypeError("around_adds takes a plain generator, which wraps async adds too")
        self.middleware.adds.add(generator)
        return generator

    def around_worker(self, generator: AroundWorker) -> AroundWorker:
        """Each worker process takes jobs during its yield."""
        self.middleware.worker.add(generator)
        return generator

    def _tls(self) -> ssl.SSLContext | None:
        return ssl.create_default_context(cafile=self.tls_ca) if self.tls_ca else None

    def _handles(self, calls: list[Call[R]], ids: dict[str, list[str]]) -> list[Handle[R]]:
        remaining = {queue: iter(each) for queue, each in ids.items()}
        return [Handle(next(remaining[call.queue]), self, call.signature) for call in calls]


def _by_queue(calls: list[Call[R]]) -> dict[str, list[NewJob]]:
    jobs: dict[str, list[NewJob]] = {}
    for call in calls:
        jobs.setdefault(call.queue, []).append(NewJob(call.body, call.options))
    return jobs


def _checked(call: Call[R]) -> Call[R]:
    if not isinstance(call, Call):
        raise TypeError(f"expected what a job's prepare(...) gives, got {type(call).__name__}")
    return call
