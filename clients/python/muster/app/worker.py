"""Runs an application's handlers inside its start-up and shutdown hooks."""

import asyncio
import contextlib
from typing import Any, Sequence

from ..errors import log
from .application import App


class Worker:
    """One run, on an event loop of its own. `options` are those of `AsyncClient.work`."""

    def __init__(self, app: App, only: Sequence[str] = (), **options: Any) -> None:
        handlers = app.registry.handlers
        if unknown := [name for name in only if name not in handlers]:
            raise LookupError(f"no handler is named {unknown[0]!r}; there are: "
                              f"{', '.join(handlers) or 'none'}")
        self.queues = list(dict.fromkeys(only or handlers))
        self._app, self._options = app, options
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._work: asyncio.Task[None] | None = None

    @property
    def is_working(self) -> bool:
        """False while the hooks run."""
        return self._work is not None and not self._work.done()

    def run(self) -> None:
        """Plain hooks run outside the loop, so they may block or start one. The async ones share
        it with the async handlers. asyncio.run would wait for a handler that was abandoned.
        """
        with contextlib.closing(self._loop), contextlib.ExitStack() as hooks:
            self._app.middleware.worker.enter(hooks)
            serving = self._loop.create_task(self._serve())
            while not serving.done():
                try:
                    self._loop.run_until_complete(serving)
                except SystemExit:  # asyncio lets it out of any task that a handler has made.
                    if not self.is_working:
                        raise
            serving.result()

    def stop(self) -> None:
        """From any thread or signal handler. Running jobs have their grace, until a second call."""
        with contextlib.suppress(RuntimeError):  # It has ended.
            self._loop.call_soon_threadsafe(self._on_stop)

    def _on_stop(self) -> None:
        if self._stop.is_set() and self._work:
            log.info("handing back the running jobs")
            self._work.cancel()
        elif self._work:
            log.info("stopping once the running jobs have ended")
        self._stop.set()

    async def _serve(self) -> None:
        app = self._app
        handlers = {name: app.middleware.wrap(app.registry.handlers[name]) for name in self.queues}
        async with contextlib.AsyncExitStack() as hooks:
            hooks.push_async_callback(app.async_client.close)
            await app.middleware.worker.enter_async(hooks)
            self._work = work = asyncio.create_task(app.async_client.work(
                self.queues, handlers, actors=app.registry.actors & handlers.keys(),
                stop=self._stop, **self._options))
            await asyncio.wait([work])
        if not work.cancelled():
            work.result()
