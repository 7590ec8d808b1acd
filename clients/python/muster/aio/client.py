"""The client's face for asyncio."""

import asyncio
import concurrent.futures
import math
import ssl
import threading
from typing import Any, AsyncIterator, Collection, Iterable, Mapping, Self, Sequence

from .. import admin, commands
from ..actors import AsyncActor
from ..admin import TenantLimits, WorkerInfo
from ..consumer import Consumer, RecordHandler
from ..nodes import Cluster, Nodes
from ..topics import Record
from ..values import Duration, Options, Outcome, Payload, Rate, Word, seconds
from ..working.hosting import Backends
from ..working.warm import Bounds
from ..working.work_settings import Handler, WorkSettings
from ..working.worker import Worker
from .backend import Loop
from .nodes import LoopNodes


class AsyncClient:
    """As `Client`, which describes the calls. Any loop may use it, on either side of a fork.

    A call that is cancelled may still be applied.
    """

    def __init__(self, servers: str | Sequence[str] | None = None, *, token: str | None = None,
                 tls: ssl.SSLContext | None = None, timeout: Duration = 10,
                 patience: Duration = 30) -> None:
        self._nodes = LoopNodes(Cluster.of(servers, token, tls, timeout, patience))
        self._blocking_nodes = Nodes(self._nodes.cluster)  # For plain handlers.

    async def add(self, queue: str, body: object = b"", options: Options = Options(), *,
                  name: str | None = None) -> str:
        return await commands.add(self._nodes, queue, body, options, name)

    async def add_many(self, queue: str, bodies: Iterable[object],
                       options: Options = Options()) -> list[str]:
        return await commands.add_many(self._nodes, queue, bodies, options)

    async def find(self, queue: str, name: str) -> str | None:
        return await commands.find(self._nodes, queue, name)

    async def wait(self, job: str, timeout: Duration = math.inf) -> Outcome | None:
        return await commands.wait(self._nodes, job, timeout)

    async def show(self, job: str) -> dict[str, Any] | None:
        return await commands.show(self._nodes, job)

    async def signal(self, job: str, name: str, payload: object = b"", *,
                     dedup: str | None = None) -> None:
        await commands.signal(self._nodes, job, name, payload, dedup)

    async def follow(self, job: str, stream: str = "log", *,
                     start: int = 0) -> AsyncIterator[Payload]:
        while True:
            start, items = await commands.follow(self._nodes, job, stream, start)
            if not items:
                return
            for item in items:
                yield item

    async def step_value(self, job: str, name: str, default: object = None) -> Any:
        return await commands.step_value(self._nodes, job, name, default)

    async def cancel(self, job: str) -> bool:
        return await commands.cancel(self._nodes, job)

    def actor(self, queue: str, key: str) -> AsyncActor:
        return AsyncActor(self._nodes, queue, key)

    async def actors(self, queue: str, *, prefix: str = "",
                     with_state: bool = False) -> AsyncIterator[dict[str, Any]]:
        after = None
        while after != b"":
            after, page = await commands.scan_actors(self._nodes, queue, prefix, with_state, after)
            for actor in page:
                yield actor

    async def work(self, queues: str | Sequence[str], handler: Handler | Mapping[str, Handler], *,
                   concurrency: int = 1, lease: Duration = 10, grace: Duration = 30,
                   stop_timeout: Duration = 10, match: bool = False,
                   actors: bool | Collection[str] = False, offers: Mapping[str, int] | None = None,
                   stop: asyncio.Event | None = None, max_warm: int = 1000,
                   max_warm_bytes: int = 256 << 20, max_warm_idle: Duration = 600) -> None:
        """An `async def` runs on this loop, and a plain function in threads.

        Cancelling this is a stop, and once it is stopping, ends the grace.
        """
        settings = WorkSettings(
            queues, handler, concurrency, seconds(lease), seconds(grace), seconds(stop_timeout),
            match, actors, offers or {}, Bounds(max_warm, max_warm_bytes, seconds(max_warm_idle)))
        await _oversee(Worker(settings, self._backends(), threading.Event()), stop)

    async def publish(self, topic: str, body: object, *, key: str | None = None,
                      dedup: str | None = None) -> tuple[int, int]:
        return await commands.publish(self._nodes, topic, body, key, dedup)

    async def read(self, topic: str, partition: int = 0, offset: int = 0, *,
                   count: int = 100) -> list[Record]:
        return await commands.read(self._nodes, topic, partition, offset, count)

    async def consume(self, topic: str, group: str, handler: RecordHandler, *, lease: Duration = 30,
                      stop_timeout: Duration = 10, stop: asyncio.Event | None = None) -> None:
        await _oversee(Consumer(topic, group, handler, seconds(lease), seconds(stop_timeout),
                                self._backends(), threading.Event()), stop)

    async def jobs(self, queue: str | None = None, *, status: str = "any",
                   tenant: str | None = None, key: str | None = None,
                   name: str | None = None) -> AsyncIterator[dict[str, Any]]:
        cursor = None
        while cursor != b"0":
            cursor, page = await admin.scan_jobs(self._nodes, cursor or 0, queue, status, tenant,
                                                 key, name)
            for job in page:
                yield job

    async def retry(self, job: str, body: object = ..., *, from_step: str | None = None) -> bool:
        return await admin.retry(self._nodes, job, body, from_step)

    async def delete_queue(self, queue: str) -> bool:
        return await admin.delete(self._nodes, "QDELETE", queue)

    async def delete_topic(self, topic: str) -> bool:
        return await admin.delete(self._nodes, "TDELETE", topic)

    async def run_schedule(self, name: str) -> str | None:
        return await admin.run_schedule(self._nodes, name)

    async def pause_schedule(self, name: str) -> bool:
        return await admin.set_schedule_paused(self._nodes, name, True)

    async def resume_schedule(self, name: str) -> bool:
        return await admin.set_schedule_paused(self._nodes, name, False)

    async def limit_tenant(self, queue: str, tenant: str, *, concurrency: int | None = None,
                           rate: Rate | None = None) -> None:
        await admin.limit_tenant(self._nodes, queue, tenant, concurrency, rate)

    async def tenant_limits(self, queue: str) -> list[TenantLimits]:
        return await admin.tenant_limits(self._nodes, queue)

    async def workers(self) -> list[WorkerInfo]:
        return await admin.workers(self._nodes)

    async def drain(self, worker: str) -> int:
        return await admin.drain(self._nodes, worker)

    async def call(self, *words: Word, repeatable: bool = False) -> Any:
        return await self._nodes.call(*words, repeatable=repeatable, is_short=False)

    async def close(self) -> None:
        """Closes this loop's connections. The end of `asyncio.run` does so too."""
        self._nodes.close()
        self._blocking_nodes.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _backends(self) -> Backends:
        return Backends(self._blocking_nodes, Loop(self._nodes, asyncio.get_running_loop()))


async def _oversee(worker: Worker | Consumer, stop: asyncio.Event | None) -> None:
    """What watches over the handlers has a thread, since one of them may block the loop."""
    if stop and not isinstance(stop, asyncio.Event):
        raise TypeError("stop must be an asyncio.Event; one of threading's is for Client")
    outcome: concurrent.futures.Future[BaseException | None] = concurrent.futures.Future()

    def run() -> None:
        try:
            worker.run()
        except BaseException as error:
            outcome.set_result(error)
        else:
            outcome.set_result(None)

    threading.Thread(target=run, name="muster worker", daemon=True).start()
    ended = asyncio.wrap_future(outcome)
    stopped = asyncio.create_task((stop or asyncio.Event()).wait())
    stopped.add_done_callback(lambda _: worker.stop.set())
    cancellation: BaseException | None = None
    while not ended.done():
        try:
            await asyncio.shield(ended)
        except asyncio.CancelledError as error:
            if worker.stop.is_set():
                worker.end_grace()
            worker.stop.set()
            cancellation = error
    stopped.cancel()
    if failure := ended.result() or cancellation:
        raise failure
