"""The job, as a process sees it that its handler has forked."""

from typing import Any

from ..coroutines import complete
from ..errors import MusterError
from ..nodes import Nodes
from ..tasks.entries import DONE, STEP, TIMEOUT
from ..tasks.requests import Exchange, Pipeline, Store, Wait
from ..tasks.task import Task
from ..values import Word
from .backend import Threads
from .run import Run


class ForkedRun(Run):
    """Sends a command for each call. Exchanges are numbered, so only one process can make them.

    A wait that is not over ends the lease, and the task later starts again from its top.
    """

    def __init__(self, parent: Run) -> None:
        super().__init__(parent.host, Threads(Nodes(parent.backend.nodes.cluster)), parent.lease)
        self.stop = parent.stop
        self._task = Task(self, None)
        self._task.version = parent._task.version if parent._task else None

    def report(self, progress: str) -> None:
        complete(self.ask("WORKING", "PROGRESS", progress))

    def write(self, stream: str, item: bytes) -> None:
        complete(self.ask("WRITE", stream, item))

    async def send(self, request: Exchange | Pipeline) -> Any:
        if isinstance(request, Pipeline):
            return await super().send(request)
        if request.progress is not None:
            self.report(request.progress)
        rows = [await self._store(store) for store in request.stores]
        if request.suspends:
            rows.append(await self._wait(request.waits[0]))
        return [0, -1, rows]

    async def _store(self, store: Store) -> list[Any]:
        if store.verb == "FAILED":
            await self.ask("STEPFAIL", *store.arguments())
            raise MusterError("SUSPENDED the attempt has ended")
        await self.ask("STEPSET" if store.verb == "SET" else "CHECKPOINT", *store.arguments())
        return [store.name, STEP, DONE, 0, None]

    async def _wait(self, wait: Wait) -> list[Any]:
        name, options = wait.name, wait.options
        if wait.kind == "sleep":
            await self.ask("SLEEP", name, options[1])
        elif wait.kind == "await":
            words: list[Word] = ["FOR", *options[1:]]
            payload = await self.ask("AWAIT", name, *words)
            return [name, b"await", TIMEOUT if payload is None else b"signal", 0, payload]
        elif wait.kind == "first":
            state, winner, value = [*await self.ask("FIRST", name, *options), None, None][:3]
            return [name, b"first", state, 0, value, b"winner", winner]
        else:
            await self.ask("JOIN", name, *options, "COUNT", 1)
        return [name, wait.kind.encode(), DONE, 0, b""]
