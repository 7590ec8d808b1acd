"""The arguments of `work`."""

import fnmatch
from dataclasses import dataclass
from typing import Any, Awaitable, Callable, Collection, Iterable, Mapping, Sequence

from ..aio.job import AsyncJob
from ..job import Job
from ..keeper import presence
from ..values import Word, amounts, flags, millis, named
from .handlers import check_handler, is_async
from .warm import Bounds

Handler = Callable[[Job], object] | Callable[[AsyncJob], Awaitable[object]]


@dataclass(frozen=True)
class Route:
    """What is done with the jobs of a queue."""

    handler: Callable[[Any], object]
    is_async: bool
    is_for_actors: bool


class WorkSettings:
    def __init__(self, queues: str | Sequence[str], handler: Handler | Mapping[str, Handler],
                 concurrency: int, lease: float, grace: float, stop_timeout: float, match: bool,
                 actors: bool | Collection[str], offers: Mapping[str, int], bounds: Bounds) -> None:
        if concurrency < 1 or lease <= 0:
            raise ValueError("concurrency and lease must be above 0")
        if min(grace, stop_timeout, bounds.count, bounds.size, bounds.idle) < 0:
            raise ValueError("grace, stop_timeout and the max_warm options must not be negative")
        self.concurrency, self.lease, self.offers = concurrency, lease, dict(offers)
        self.grace, self.stop_timeout, self.bounds = grace, stop_timeout, bounds
        self._queues, self._match = _listed(queues), match
        self._handlers = handler if isinstance(handler, Mapping) else \
            dict.fromkeys(self._queues, handler)
        self._only_handler = None if isinstance(handler, Mapping) else handler
        self._actors: bool | list[str] = actors if isinstance(actors, bool) else _listed(actors)
        self._routes: dict[str, Route] = {}
        if not self._queues:
            raise ValueError("no queue is given")
        for queue in self._queues:
            if queue not in self._handlers:
                raise ValueError(f"the queue {queue!r} has no handler")
            check_handler(self._handlers[queue])

    def route(self, queue: str) -> Route:
        if route := self._routes.get(queue):
            return route
        name = self._find(queue, self._handlers)
        handler = self._only_handler or (_refuse if name is None else self._handlers[name])
        route = Route(handler, is_async(handler), self._is_for_actors(queue))
        if len(self._routes) < 10_000:  # Globs may match queues without end.
            self._routes[queue] = route
        return route

    def fetch(self, keeper: int | None) -> list[Word]:
        """The words of GETJOB that never change.

        WITHSTATE would make every queue one of actors, for good. A worker that has others too
        asks for each state instead.
        """
        return [
            "WITHLEASE", "WITHDETAILS", "WITHRECORD", *named(KEEPER=keeper),
            "LEASE", f"{millis(self.lease)}ms", "WORKER", presence.worker_name(),
            *named(CAPACITY=amounts(self.offers)),
            *flags(MATCH=self._match, WITHSTATE=all(map(self._is_for_actors, self._queues))),
        ]

    @property
    def queues(self) -> list[str]:
        return self._queues

    def check_in(self) -> list[Word]:
        return presence.check_in(slots=self.concurrency, queues=self._queues, match=self._match)

    def _is_for_actors(self, queue: str) -> bool:
        actors = self._actors
        return actors if isinstance(actors, bool) else self._find(queue, actors) is not None

    def _find(self, queue: str, names: Collection[str]) -> str | None:
        if queue in names:
            return queue
        return next((each for each in names if self._match and fnmatch.fnmatchcase(queue, each)),
                    None)


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _refuse(job: Job) -> None:
    """A supervisor may take jobs from more queues than its child knows."""
    raise LookupError(f"this worker has no handler for the queue {job.queue!r}")
