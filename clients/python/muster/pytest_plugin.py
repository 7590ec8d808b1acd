"""The fixture `muster_sandbox`. pytest finds it once the package is installed."""

import contextlib
from typing import Callable, Iterator

import pytest

from . import App
from .testing import Sandbox


@pytest.fixture
def muster_sandbox() -> Iterator[Callable[[App], Sandbox]]:
    """`muster_sandbox(app)` gives the application a server and workers until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda app, **options: stack.enter_context(Sandbox(app, **options))
