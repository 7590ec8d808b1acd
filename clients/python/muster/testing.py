"""A private server with a clock that the test moves, and an application's workers beside it."""

import asyncio
import concurrent.futures
import contextlib
import json
import os
import subprocess
import tempfile
import threading
from typing import IO, Iterator, Self
from unittest import mock

from . import App, AsyncClient, Client, Duration, program
from .app.worker import Worker
from .values import fields, millis

_LONGEST_ADVANCE = 3600
_GRACE = 1


class Sandbox:
    """While it is entered, `app` and any new `Client()` speak to a server that is theirs alone.

    The handlers and the hooks of `app` run in this process, on other threads.
    """

    #: HOST:PORT, and the address of its dashboard.
    server: str
    http: str

    def __init__(self, app: App, *, concurrency: int = 8) -> None:
        self._app, self._concurrency = app, concurrency
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            self.server, self.http = stack.enter_context(_server())
            stack.enter_context(_pointed_at(self.server, self._app))
            self._clock = stack.enter_context(Client(timeout=_LONGEST_ADVANCE, patience=0))
            self._app.apply()
            if self._app.registry.handlers:
                stack.enter_context(_working(self._app, self._concurrency))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def advance(self, duration: Duration) -> None:
        """Moves the clock, and returns once all that has come due on the way has run."""
        if millis(duration) < 0:
            raise ValueError("the clock cannot go back")
        self._clock.call("ADVANCE", f"{millis(duration)}ms")

    def drain(self) -> None:
        """Returns once all that can run without the clock has run."""
        self.advance(0)

    async def advance_async(self, duration: Duration) -> None:
        await asyncio.to_thread(self.advance, duration)

    async def drain_async(self) -> None:
        await self.advance_async(0)


@contextlib.contextmanager
def _server() -> Iterator[tuple[str, str]]:
    """It also ends with this process, since its standard input then closes."""
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(
            [program.find(), "serve", "--test"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=log, env=_without_settings(), start_new_session=True) as process:
        try:
            yield _addresses(process.stdout, log)
        finally:
            process.kill()


def _addresses(output: IO[bytes] | None, log: IO[str]) -> tuple[str, str]:
    if not (line := output and output.readline()):
        log.seek(0)
        raise RuntimeError(f"muster serve --test did not start: {log.read()}")
    said = json.loads(line)
    return said["server"], said["http"]


def _without_settings() -> dict[str, str]:
    """The environment, without what would lead to a real server."""
    return {name: value for name, value in os.environ.items()
            if not name.startswith("MUSTER_") or name == "MUSTER_PROGRAM"}


@contextlib.contextmanager
def _pointed_at(server: str, app: App) -> Iterator[None]:
    hidden = {name: os.environ.pop(name) for name in os.environ.keys() - _without_settings().keys()}
    os.environ["MUSTER_SERVER"] = server
    try:
        with Client() as client, mock.patch.dict(
                vars(app), client=client, async_client=AsyncClient()):
            yield
    finally:
        os.environ.pop("MUSTER_SERVER", None)
        os.environ.update(hidden)


@contextlib.contextmanager
def _working(app: App, concurrency: int) -> Iterator[None]:
    """What the worker or a hook raises is raised here."""
    worker = Worker(app, concurrency=concurrency, grace=0, stop_timeout=_GRACE)
    ended: concurrent.futures.Future[None] = concurrent.futures.Future()

    def run() -> None:
        try:
            worker.run()
            ended.set_result(None)
        except BaseException as error:
            ended.set_exception(error)

    threading.Thread(target=run, name="muster-sandbox", daemon=True).start()
    try:
        while not all(_is_awaited(app, queue) for queue in worker.queues):
            if concurrent.futures.wait([ended], 0.005).done:
                break
        else:
            yield
    finally:
        worker.stop()
        ended.result()


def _is_awaited(app: App, queue: str) -> bool:
    """The clock waits only for workers that it knows of."""
    figures = fields(app.client.call("QSTAT", queue, repeatable=True) or [])
    return bool(figures.get("blocked") or figures.get("jobs-out"))
