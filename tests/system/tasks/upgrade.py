"""Plays the scenarios of upgrades.toml, all around one restart of the node."""

import contextlib
import itertools

from harness import eventually, program

from . import scenario as scenarios
from .stage import Stage

SCENARIOS = scenarios.load("upgrades")


def _play_together(stories):
    """A line of each in turn, so that their waits overlap."""
    for lines in itertools.zip_longest(*stories.values()):
        for stage, line in zip(stories, lines):
            stage.play([line] if line else [])


def play_through_upgrade(site, new_clients, old_language, new_language):
    """The site is at level 2. Its workers are killed, and it starts again at the latest level."""
    [node] = site.cluster
    assert site.cluster.status()["level"] == 2
    with contextlib.ExitStack() as cleanup:
        before, after = {}, {}
        for scenario in SCENARIOS:
            stage = Stage.of(scenario, site, old_language)
            cleanup.callback(stage.close)
            upgrade = scenario.story.index(["upgrade"])
            before[stage] = [*scenario.story[:upgrade], ["kill", "old"]]
            after[stage] = scenario.story[upgrade + 1:]
        _play_together(before)

        node.stop()
        node.program, node.flags = program("muster"), []
        node.start()
        eventually(lambda: site.cluster.status()["level"] > 2)
        site.clients = new_clients
        for stage in after:
            stage.language = new_language
        _play_together(after)
