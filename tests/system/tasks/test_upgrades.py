"""Tasks that began at feature level 2 go on at this one. from_release.py has the real release."""

import pytest

from .scenario import LANGUAGES
from .sites import Site
from .upgrade import play_through_upgrade


@pytest.mark.parametrize("language", LANGUAGES)
def test_tasks_go_on_when_the_level_rises(language, clients, tmp_path):
    with Site(tmp_path, clients, "--max-level", 2) as site:
        play_through_upgrade(site, clients, language, language)
