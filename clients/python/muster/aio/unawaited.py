"""Finds a step or a wait whose `await` was forgotten. Its job would succeed without it."""

import asyncio
import functools
import inspect
from contextvars import ContextVar
from typing import Any, Awaitable, Callable, Coroutine, TypeVar, cast

Call = Coroutine[Any, Any, Any]
F = TypeVar("F", bound=Callable[..., Call])
T = TypeVar("T")

_made: ContextVar[list[Call]] = ContextVar("muster calls")


def must_be_awaited(method: F) -> F:
    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Call:
        work, made = method(*args, **kwargs), _made.get([])
        while made and not _is_untouched(made[-1]):
            del made[-1]
        made.append(work)
        return work

    return cast(F, call)


async def with_all_awaited(handler: Awaitable[T]) -> T:
    """Raises `TypeError` if the handler returns, and has left such a call as it was made."""
    made: list[Call] = []
    token = _made.set(made)
    try:
        result = await handler
    finally:
        _made.reset(token)
    if any(map(_is_untouched, made)):
        await asyncio.sleep(0)  # A task that has just been made, or cancelled, may have it.
    if forgotten := list(filter(_is_untouched, made)):
        for work in forgotten:
            work.close()
        raise TypeError(f"{forgotten[0].__name__}() was called but never awaited, and so has done "
                        "nothing")
    return result


def _is_untouched(work: Call) -> bool:
    return inspect.getcoroutinestate(work) == inspect.CORO_CREATED
