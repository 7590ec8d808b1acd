"""The client's logic is written once, as coroutines.

Under asyncio they suspend. In threads all that they await blocks instead, so they need no loop.
"""

from typing import Any, Coroutine, TypeVar

T = TypeVar("T")


def complete(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that never suspends."""
    try:
        work.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    except RuntimeError as error:
        if error.args == ("coroutine raised StopIteration",) and error.__cause__:
            raise error.__cause__ from None  # As the program's own function raised it.
        raise
    raise AssertionError("a coroutine has suspended outside an event loop")
