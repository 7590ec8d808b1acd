"""Tasks that the last release and its clients left waiting go on. scripts/upgrade runs this."""

import os
from pathlib import Path

import pytest

from .sites import Clients, Site
from .upgrade import play_through_upgrade

RELEASED = os.environ["MUSTER_RELEASED"]
SOURCE = Path(os.environ["MUSTER_RELEASED_SOURCE"])


@pytest.fixture(scope="module")
def released_clients(tmp_path_factory):
    return Clients(SOURCE, RELEASED, tmp_path_factory.mktemp("clients"))


# The interpreter does not compile against the released library, which records what Python does.
@pytest.mark.parametrize("old, new", [
    ("python", "cpp"), ("python", "python"), ("typescript", "typescript"), ("shell", "shell")])
def test_tasks_go_on_after_an_upgrade(old, new, released_clients, clients, tmp_path):
    with Site(tmp_path, released_clients, muster=RELEASED) as site:
        play_through_upgrade(site, clients, old, new)
