"""The client's face for threads."""

import math
import ssl
import threading
from typing import Any, Collection, Iterable, Iterator, Mapping, Self, Sequence

from . import admin, commands
from .actors import Actor
from .admin import TenantLimits, WorkerInfo
from .consumer import Consumer, RecordHandler
from .coroutines import complete
from .nodes import Cluster, Nodes
from .topics import Record
from .values import Duration, Options, Outcome, Payload, Rate, Word, seconds
from .working.hosting import Backends
from .working.warm import Bounds
from .working.work_settings import Handler, WorkSettings
from .working.worker import Worker


class Client:
    """Threads may share one, and it may be used on both sides of a fork. It connects when needed.

    A node has `timeout` to answer, and a command goes round the nodes for `patience`.
    """

    def __init__(self, servers: str | Sequence[str] | None = None, *, token: str | None = None,
                 tls: ssl.SSLContext | None = None, timeout: Duration = 10,
                 patience: Duration = 30) -> None:
        self._nodes = Nodes(Cluster.of(servers, token, tls, timeout, patience))

    def add(self, queue: str, body: object = b"", options: Options = Options(), *,
            name: str | None = None) -> str:
        """Returns the job's id once it is stored, or that of the queue's job which has its `name`.

        When in doubt, it is repeated only if it has a `name` or a `dedup`.
        """
        return complete(commands.add(self._nodes, queue, body, options, name))

    def add_many(self, queue: str, bodies: Iterable[object],
                 options: Options = Options()) -> list[str]:
        """Adds a job for each body or `NewJob`, in batches, and returns their ids in order.

        It is not all or nothing: an error's `added` says how far it got.
        """
        return complete(commands.add_many(self._nodes, queue, bodies, options))

    def find(self, queue: str, name: str) -> str | None:
        """The id of the job that was added with this name, for as long as it is kept."""
        return complete(commands.find(self._nodes, queue, name))

    def wait(self, job: str, timeout: Duration = math.inf) -> Outcome | None:
        """How the job ended, or None if it has not by then."""
        return complete(commands.wait(self._nodes, job, timeout))

    def show(self, job: str) -> dict[str, Any] | None:
        """The fields of SHOW. Text comes as bytes."""
        return complete(commands.show(self._nodes, job))

    def signal(self, job: str, name: str, payload: object = b"", *,
               dedup: str | None = None) -> None:
        """A signal whose `dedup` the job has had is dropped. Only with one is it ever repeated."""
        complete(commands.signal(self._nodes, job, name, payload, dedup))

    def follow(self, job: str, stream: str = "log", *, start: int = 0) -> Iterator[Payload]:
        """The items of a job's stream from index `start`, as they come, until the job has ended."""
        while True:
            start, items = complete(commands.follow(self._nodes, job, stream, start))
            if not items:
                return
            yield from items

    def step_value(self, job: str, name: str, default: object = None) -> Any:
        """What a step or a checkpoint has recorded, or `default` if it has no value.

        A signal's payload, a child's id and a shell's text come as a `Payload`.
        """
        return complete(commands.step_value(self._nodes, job, name, default))

    def cancel(self, job: str) -> bool:
        """Whether this call ended the job."""
        return complete(commands.cancel(self._nodes, job))

    def actor(self, queue: str, key: str) -> Actor:
        return Actor(self._nodes, queue, key)

    def actors(self, queue: str, *, prefix: str = "",
               with_state: bool = False) -> Iterator[dict[str, Any]]:
        """Those that have a state or a timer, in their keys' order, as `Actor.show` gives them."""
        after = None
        while after != b"":
            after, page = complete(
                commands.scan_actors(self._nodes, queue, prefix, with_state, after))
            yield from page

    def work(self, queues: str | Sequence[str], handler: Handler | Mapping[str, Handler], *,
             concurrency: int = 1, lease: Duration = 10, grace: Duration = 30,
             stop_timeout: Duration = 10, match: bool = False,
             actors: bool | Collection[str] = False, offers: Mapping[str, int] | None = None,
             stop: threading.Event | None = None, max_warm: int = 1000,
             max_warm_bytes: int = 256 << 20, max_warm_idle: Duration = 600) -> None:
        """Runs `handler` until `stop` is set, Ctrl-C or a `drain`. What it returns is the result.

        A plain function runs in threads, and an `async def` on a loop of the worker's own. With
        `match` the queues are globs. The jobs that run at one time need no more than `offers`.
        With `actors`, a job is a message to the actor of its key, and has its `state`.
        The `max_warm` options bound the handlers that are kept while their tasks wait.

        Once it is stopped, a task is handed back before its next step, and running jobs have
        `grace` to end, or until another Ctrl-C. After that their own `stop` is set, and each is
        handed back when its handler returns, or is abandoned after `stop_timeout`.
        """
        settings = WorkSettings(
            queues, handler, concurrency, seconds(lease), seconds(grace), seconds(stop_timeout),
            match, actors, offers or {}, Bounds(max_warm, max_warm_bytes, seconds(max_warm_idle)))
        Worker(settings, Backends(self._nodes), _checked(stop)).run()

    def publish(self, topic: str, body: object, *, key: str | None = None,
                dedup: str | None = None) -> tuple[int, int]:
        """Returns the record's partition and offset. It is repeated as `add` is."""
        return complete(commands.publish(self._nodes, topic, body, key, dedup))

    def read(self, topic: str, partition: int = 0, offset: int = 0, *,
             count: int = 100) -> list[Record]:
        return complete(commands.read(self._nodes, topic, partition, offset, count))

    def consume(self, topic: str, group: str, handler: RecordHandler, *, lease: Duration = 30,
                stop_timeout: Duration = 10, stop: threading.Event | None = None) -> None:
        """Gives `handler` this member's share of the records, at least once each, until `stop`.

        What it raises ends the call, and the group goes on at that record. So it does if the
        handler has not returned `stop_timeout` after the stop.
        """
        Consumer(topic, group, handler, seconds(lease), seconds(stop_timeout),
                 Backends(self._nodes), _checked(stop)).run()

    def jobs(self, queue: str | None = None, *, status: str = "any", tenant: str | None = None,
             key: str | None = None, name: str | None = None) -> Iterator[dict[str, Any]]:
        """Those of one queue or of all that pass the filters, as `show` gives them."""
        cursor = None
        while cursor != b"0":
            cursor, page = complete(
                admin.scan_jobs(self._nodes, cursor or 0, queue, status, tenant, key, name))
            yield from page

    def retry(self, job: str, body: object = ..., *, from_step: str | None = None) -> bool:
        """Makes a dead, expired or parked job ready again, with `body` if that is given.

        It keeps its id, and its steps before `from_step`. Returns whether it was retried.
        """
        return complete(admin.retry(self._nodes, job, body, from_step))

    def delete_queue(self, queue: str) -> bool:
        """With all its jobs and settings. False if there was none."""
        return complete(admin.delete(self._nodes, "QDELETE", queue))

    def delete_topic(self, topic: str) -> bool:
        """With all its records, groups and settings. False if there was none."""
        return complete(admin.delete(self._nodes, "TDELETE", topic))

    def run_schedule(self, name: str) -> str | None:
        """Adds its job now, and returns the id. None if there is no such schedule."""
        return complete(admin.run_schedule(self._nodes, name))

    def pause_schedule(self, name: str) -> bool:
        """Until `resume_schedule`, even if it is set again. False if there is none."""
        return complete(admin.set_schedule_paused(self._nodes, name, True))

    def resume_schedule(self, name: str) -> bool:
        return complete(admin.set_schedule_paused(self._nodes, name, False))

    def limit_tenant(self, queue: str, tenant: str, *, concurrency: int | None = None,
                     rate: Rate | None = None) -> None:
        """Replaces the tenant's own limits. It follows the queue in what is left out."""
        complete(admin.limit_tenant(self._nodes, queue, tenant, concurrency, rate))

    def tenant_limits(self, queue: str) -> list[TenantLimits]:
        """Of the tenants that have their own."""
        return complete(admin.tenant_limits(self._nodes, queue))

    def workers(self) -> list[WorkerInfo]:
        return complete(admin.workers(self._nodes))

    def drain(self, worker: str) -> int:
        """Has the workers of that name finish their jobs and stop. Returns how many there are."""
        return complete(admin.drain(self._nodes, worker))

    def call(self, *words: Word, repeatable: bool = False) -> Any:
        """Any other command that does not wait."""
        return complete(self._nodes.call(*words, repeatable=repeatable))

    def close(self) -> None:
        self._nodes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _checked(stop: threading.Event | None) -> threading.Event:
    if stop and type(stop).__module__.startswith("asyncio"):
        raise TypeError("stop must be a threading.Event; one of asyncio's is for AsyncClient")
    return stop or threading.Event()
