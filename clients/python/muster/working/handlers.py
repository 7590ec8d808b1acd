"""Calls the program's own functions, so that a return means that this process has done the work."""

import inspect
import os
import sys
import traceback
from typing import Any, Callable, NoReturn, TypeVar

A = TypeVar("A")

_IS_ASYNC = ("{} is asynchronous, but runs in a thread, where nothing awaits it; "
             "make the handler itself an `async def`")
_YIELDS = "{} is a generator, which would never be run; give it a function that does not yield"


def check_handler(handler: object) -> None:
    """Refuses what is known to do nothing when it is called, before any work is taken for it."""
    if not callable(handler):
        raise TypeError(f"the handler must be a function, not {type(handler).__name__}")
    for function in (handler, type(handler).__call__):
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(_YIELDS.format("the handler"))


def is_async(handler: object) -> bool:
    return any(map(inspect.iscoroutinefunction, (handler, type(handler).__call__)))


async def call(what: str, function: Callable[[A], object], argument: A, may_await: bool) -> Any:
    """Raises TypeError if `function` returns its work undone, as a generator does.

    A child that it forks ends here. It would otherwise report on its parent's work, and then take
    more of it.
    """
    caller = os.getpid()
    try:
        result = function(argument)
        if may_await and inspect.isawaitable(result):
            result = await result
    except BaseException as error:
        if os.getpid() != caller:
            _end_child(error)
        raise
    if os.getpid() != caller:
        _end_child(SystemExit())
    if result is None:
        return None
    if inspect.isawaitable(result):
        if inspect.iscoroutine(result):
            result.close()
        raise TypeError(f"{what} has returned something that it should await" if may_await else
                        _IS_ASYNC.format(what))
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError(_YIELDS.format(what))
    return result


def _end_child(cause: BaseException) -> NoReturn:
    """Exits with the code that Python would, and runs none of the parent's clean-ups."""
    code = 1
    try:
        if not isinstance(cause, SystemExit):
            traceback.print_exception(cause)
        elif cause.code is None or isinstance(cause.code, int):
            code = cause.code or 0
        else:
            print(cause.code, file=sys.stderr)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code)
