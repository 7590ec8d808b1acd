"""Generators that yield once, and so run around a handler, an add or a whole worker."""

import contextlib
import copy
import functools
import inspect
from typing import Any, Callable, ContextManager, Iterator, TypeVar

from .calls import Call

R = TypeVar("R")


class Layers:
    """Context managers, the first outermost. The plain ones are outside the async ones.

    One may raise another error than it has caught, but cannot swallow it. Work that is half done
    would then count as a success.
    """

    def __init__(self) -> None:
        self.plain: list[Callable[..., Any]] = []
        self.awaited: list[Callable[..., Any]] = []

    def add(self, function: Callable[..., Any]) -> None:
        if inspect.isgeneratorfunction(function):
            self.plain.append(contextlib.contextmanager(function))
        elif inspect.isasyncgenfunction(function):
            self.awaited.append(contextlib.asynccontextmanager(function))
        else:
            raise TypeError(f"{function!r} must be a generator, with a yield where the work goes")

    def enter(self, stack: contextlib.ExitStack | contextlib.AsyncExitStack,
              *arguments: object) -> None:
        for layer in self.plain:
            manager = layer(*arguments)
            manager.__enter__()
            stack.push(functools.partial(_leave, manager))

    async def enter_async(self, stack: contextlib.AsyncExitStack, *arguments: object) -> None:
        for layer in self.awaited:
            manager = layer(*arguments)
            await manager.__aenter__()
            stack.push_async_exit(functools.partial(_leave_async, manager))


def _leave(manager: Any, *failure: Any) -> bool:
    manager.__exit__(*failure)
    return False


async def _leave_async(manager: Any, *failure: Any) -> bool:
    await manager.__aexit__(*failure)
    return False


class Middleware:
    def __init__(self) -> None:
        self.jobs, self.adds, self.worker = Layers(), Layers(), Layers()

    def adding(self, calls: list[Call[R]]) -> ContextManager[list[Call[R]]]:
        """Gives the calls as they are to be sent."""
        return self._adding(calls) if self.adds.plain else contextlib.nullcontext(calls)

    @contextlib.contextmanager
    def _adding(self, calls: list[Call[R]]) -> Iterator[list[Call[R]]]:
        calls = [copy.copy(call) for call in calls]
        with contextlib.ExitStack() as stack:
            for call in calls:
                self.adds.enter(stack, call)
            yield calls

    def wrap(self, handler: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def handle(job: Any) -> Any:
            with contextlib.ExitStack() as stack:
                self.jobs.enter(stack, job)
                return handler(job)

        async def handle_async(job: Any) -> Any:
            async with contextlib.AsyncExitStack() as stack:
                self.jobs.enter(stack, job)
                await self.jobs.enter_async(stack, job)
                return await handler(job)

        if inspect.iscoroutinefunction(handler):
            return handle_async if self.jobs.plain or self.jobs.awaited else handler
        return handle if self.jobs.plain else handler
