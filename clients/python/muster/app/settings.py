"""What an application tells the server when its workers start: queues' settings, and schedules."""

from dataclasses import dataclass
from typing import Any, Literal

from ..values import Duration, Rate, Word, backoff, named, per_period, span
from .calls import Call

_LONGEST_NAME = 512


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `@app.job` and `@app.actor`. What is left out stays as the server has it."""

    #: Of its queue. By default that of the function or the class
    name: str | None = None
    #: Its handler is elsewhere, and this only declares it
    external: bool = False
    #: Attempts before a job is dead (25; for an actor 5)
    attempts: int | None = None
    #: The shortest and the longest pause after a failure (1 s, 1 h)
    backoff: tuple[Duration, Duration] | None = None
    #: Longest time for one attempt (12 h)
    max_run: Duration | None = None
    #: How long a finished job and its result are kept (1 day)
    retention: Duration | None = None
    #: The queue that gets a copy of each job that dies
    dead_letter_queue: str | None = None
    #: A job gains one priority in this time
    priority_aging: Duration | None = None
    #: An add is refused while this many are ready
    max_length: int | None = None
    #: How many run at once, on all workers together
    concurrency: int | None = None
    #: How many start in a period, as in (100, 60)
    rate: Rate | None = None
    #: The same two, for each tenant
    tenant_concurrency: int | None = None
    tenant_rate: Rate | None = None

    def queue(self, default: str) -> str:
        name = default if self.name is None else self.name
        if not 0 < len(name.encode()) <= _LONGEST_NAME:
            raise ValueError(f"a name needs 1 to {_LONGEST_NAME} bytes, unlike {name!r:.40}")
        return name

    def words(self) -> list[Word]:
        shortest, longest = backoff(self.backoff) if self.backoff else (None, None)
        return self.limits() + named(**{
            "attempts": self.attempts, "backoff-min": span(shortest), "backoff-max": span(longest),
            "max-run": span(self.max_run), "retention": span(self.retention),
            "dead-letter-queue": self.dead_letter_queue,
            "priority-aging": span(self.priority_aging)})

    def limits(self) -> list[Word]:
        """Those that need the whole queue on one shard."""
        return named(**{
            "max-length": self.max_length, "concurrency": self.concurrency,
            "rate": per_period(self.rate), "tenant-concurrency": self.tenant_concurrency,
            "tenant-rate": per_period(self.tenant_rate)})


@dataclass(frozen=True)
class Schedule:
    cron: str
    call: Call[Any]
    tz: str
    overlap: Literal["allow", "skip"]
    catchup: Literal["none", "last", "all"]

    def words(self) -> list[Word]:
        return [self.cron, self.call.queue, self.call.body, "TZ", self.tz, "OVERLAP", self.overlap,
                "CATCHUP", self.catchup, *self.call.options.words()]
