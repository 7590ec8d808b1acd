"""Plays the scenarios of upgrades.toml, all around one restart of the node."""

import contextlib

from harness import eventually, program

from . import scenario as scenarios
from .stage import Stage

SCENARIOS = scenarios.load("upgrades")


def play_through_upgrade(site, new_clients, old_language, new_language):
    """The site is at level 2. Its workers are killed, and it starts again at the latest level."""
    [node] = site.cluster
    assert site.cluster.status()["level"] == 2
    with contextlib.ExitStack() as cleanup:
        later = []
        for scenario in SCENARIOS:
            stage = Stage.of(scenario, site, old_language)
            cleanup.callback(stage.close)
            upgrade = scenario.story.index(["upgrade"])
            stage.play([*scenario.story[:upgrade], ["kill", "old"]])
            later.append((stage, scenario.story[upgrade + 1:]))

        node.stop()
        node.program, node.flags = program("muster"), []
        node.start()
        eventually(lambda: site.cluster.status()["level"] > 2)
        site.clients = new_clients
        for stage, story in later:
            stage.language = new_language
            stage.play(story)
