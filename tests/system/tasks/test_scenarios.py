"""Runs each scenario in each of its languages."""

import contextlib

import pytest

from . import scenario as scenarios
from .sites import Site, TappedSite
from .stage import Stage

# The tests of upgrades and of boundaries play the others.
SCENARIOS = [each for each in scenarios.load()
             if not each.uses("upgrade") and not each.uses("crash")]


def in_each_language(chosen):
    return pytest.mark.parametrize("language, scenario", [
        pytest.param(language, each, id=f"{language}-{each.title.replace(' ', '_')}",
                     marks=pytest.mark.xdist_group(f"tasks-{language}"))
        for each in chosen for language in each.languages])


def play(scenario, site, language, story):
    __tracebackhide__ = True
    with contextlib.closing(Stage.of(scenario, site, language)) as stage:
        stage.play(story)


@pytest.fixture(scope="module")
def site(clients, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), clients) as site:
        yield site


@pytest.fixture(scope="module")
def site_at_level_2(clients, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), clients, "--max-level", 2) as site:
        assert site.cluster.status()["level"] == 2
        yield site


@in_each_language(each for each in SCENARIOS if not each.uses("see", "sent"))
def test_scenario(language, scenario, site):
    play(scenario, site, language, scenario.story)


@in_each_language(each for each in SCENARIOS if each.uses("see", "sent"))
def test_round_trips(language, scenario, clients, tmp_path):
    with TappedSite(tmp_path, clients) as site:
        play(scenario, site, language, scenario.story)


@in_each_language(each for each in SCENARIOS if each.level_2)
def test_at_level_2(language, scenario, site_at_level_2):
    """No handler stays warm there, so its starts are not counted."""
    story = [words for words in scenario.story if words[:2] != ["see", "starts"]]
    play(scenario, site_at_level_2, language, story)
