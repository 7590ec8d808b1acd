"""Calls the program's own functions, so that a return means that this process has done the work."""

import inspect
import os
import sys
import traceback
from typing import Callable, NoReturn, TypeVar

A = TypeVar("A")
T = TypeVar("T")

_IS_ASYNC = ("{} is asynchronous, and this client awaits nothing; "
             "give it a plain function, which may call asyncio.run()")
_YIELDS = "{} is a generator, which would never be run; give it a function that does not yield"


def check_handler(handler: object) -> None:
    """Refuses what is known to do nothing when it is called, before any work is taken for it."""
    if not callable(handler):
        raise TypeError(f"the handler must be a function, not {type(handler).__name__}")
    for function in (handler, type(handler).__call__):
        if inspect.iscoroutinefunction(function):
            raise TypeError(_IS_ASYNC.format("the handler"))
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(_YIELDS.format("the handler"))


def call(what: str, function: Callable[[A], T], argument: A) -> T:
    """Raises TypeError if `function` returns its work undone, as one that wraps `async def` does.

    A child that it forks ends here. It would otherwise report on its parent's work, and then take
    more with no thread to send heartbeats.
    """
    caller = os.getpid()
    try:
        result = function(argument)
    except BaseException as error:
        if os.getpid() != caller:
            _end_child(error)
        raise
    if os.getpid() != caller:
        _end_child(SystemExit())
    if inspect.isawaitable(result):
        if inspect.iscoroutine(result):
            result.close()
        raise TypeError(_IS_ASYNC.format(what))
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
