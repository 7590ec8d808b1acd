"""Waiting on a condition, which tests do in place of sleeping."""

import os
import time

# Seconds that anything may take. Only a failing test waits this long, so it is generous.
PATIENCE = float(os.environ.get("MUSTER_TEST_PATIENCE", 60))


def eventually(condition, what=None, timeout=PATIENCE):
    """Calls `condition` until it returns something true, and returns that.

    An AssertionError means "not yet", and is the cause of the failure when time runs out.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.002
    while True:
        value, cause = None, None
        try:
            value = condition()
        except AssertionError as error:
            cause = error
        if value:
            return value
        if time.monotonic() > deadline:
            raise TimeoutError(
                f"waited {timeout:g} s for {what or condition.__name__}; last saw {value!r}"
            ) from cause
        time.sleep(pause)
        pause = min(pause * 2, 0.05)
