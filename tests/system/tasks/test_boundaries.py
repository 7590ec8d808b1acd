"""At every point of a task its worker is killed, or its leader is, or a reply is lost.

There is a copy of the task for each point, which is held there, so that one fault serves them all.
"""

import contextlib
import copy

import pytest

from harness import eventually

from . import scenario as scenarios
from .sites import Site, TappedSite
from .stage import Stage

SCENARIOS = {language: each for each in scenarios.load("boundaries") for language in each.languages}
ANSWERING = ("step", "await", "first", "join", "map", "race")
SHORT_LEASE_MS = 10_000  # For where a grant may be lost.
HOLD = scenarios.parse("hold boundary\nnote passed")

pytestmark = pytest.mark.parametrize("language", SCENARIOS)


def points(block, language, path=(), in_sequence=True):
    """The path to each place where a line could be put, but in a race, which it would change."""
    for index, node in enumerate(block):
        if in_sequence:
            yield *path, index
        if node["op"] in ("step", "do", "all") or node.get("code") == language:
            yield from points(node["body"], language, (*path, index), node["op"] != "all")
    if in_sequence:
        yield *path, len(block)


def held_at(point, program):
    block = program = copy.deepcopy(program)
    for index in point[:-1]:
        block = block[index]["body"]
    block[point[-1]:point[-1]] = HOLD
    return program


def noting_answers(block):
    """The same program, which also notes each answer that it gets."""
    def changed(node):
        if node["op"] in ("do", "all", "when"):
            return node | {"body": noting_answers(node["body"])}
        if node["op"] in ANSWERING:
            return {"op": "note", "text": f"got-{node.get('name', 'race')}", "body": [node]}
        return node

    return [changed(node) for node in block]


class Copies:
    """A task for each point of the language's scenario."""

    def __init__(self, site, language, cleanup):
        scenario = SCENARIOS[language]
        self.site, self.language, self.queue = site, language, site.new_name("queue")
        crash = scenario.story.index(["crash"])
        self._rest = scenario.story[crash + 1:]
        self._runs_when_recorded = {}
        self.stages = []
        for point in points(scenario.program, language):
            program = noting_answers(held_at(point, scenario.program))
            self.stages.append(stage := Stage(site, language, program, self.queue))
            cleanup.callback(stage.close)
            stage.play([["add"], *scenario.story[:crash]])

    def start_worker(self, name):
        worker = self.site.start_worker(self.language, self.queue, name, concurrency=64)
        for stage in self.stages:
            stage.workers[name] = worker
        return worker

    def play(self, *words):
        for stage in self.stages:
            stage.play([words])

    def count_runs_of_recorded_steps(self):
        for stage in self.stages:
            recorded = [name for name in set(stage.notes("ran")) if stage.state_of(name) == "done"]
            self._runs_when_recorded[stage] = {
                name: stage.notes("ran").count(name) for name in recorded}

    def release(self):
        """Lets each copy go on from its point. It asks nothing of a node, which may be frozen."""
        for stage in self.stages:
            stage.open("boundary")
        eventually(lambda: all(stage.notes("passed") for stage in self.stages), "the copies")

    def finish(self):
        for stage in self.stages:
            counts = [f"{name}={runs}" for name, runs in self._runs_when_recorded[stage].items()]
            race = ["race=f"] if self.language == "typescript" else []
            stage.play([*self._rest, ["see", "ran", *counts], ["see", "got", *race]])
            answers = {}
            for note in stage.notes():
                first_word, _, rest = note.partition(" ")
                if first_word.startswith("got-"):
                    assert answers.setdefault(first_word, rest) == rest, stage.report()
                assert first_word != "ran" or f"got-{rest}" not in answers, stage.report()
        assert any(self._runs_when_recorded.values())


def test_a_worker_is_killed_at_every_point(language, clients, tmp_path):
    with Site(tmp_path, clients) as site, contextlib.ExitStack() as cleanup:
        copies = Copies(site, language, cleanup)
        worker = copies.start_worker("one")
        copies.play("until", "at", "boundary")
        worker.kill()
        for stage in copies.stages:
            stage.mourn("one", worker)
        copies.count_runs_of_recorded_steps()
        copies.play("open", "boundary")
        copies.start_worker("two")
        copies.finish()


def test_a_leader_is_killed_at_every_point(language, clients, tmp_path):
    """The tasks go on while it is frozen, so that their next requests die with it."""
    with Site(tmp_path, clients, size=3) as site, contextlib.ExitStack() as cleanup:
        site.lease_ms = SHORT_LEASE_MS
        copies = Copies(site, language, cleanup)
        copies.start_worker("one")
        copies.play("until", "at", "boundary")
        copies.count_runs_of_recorded_steps()
        leader = site.cluster.leader(copies.queue)
        leader.freeze()
        copies.release()
        leader.kill()
        copies.finish()


def test_a_reply_is_lost_at_every_point(language, clients, tmp_path):
    with TappedSite(tmp_path, clients) as site, contextlib.ExitStack() as cleanup:
        site.lease_ms = SHORT_LEASE_MS
        copies = Copies(site, language, cleanup)
        copies.start_worker("one")
        copies.play("until", "at", "boundary")
        copies.count_runs_of_recorded_steps()
        queues = copies.queue, language  # Paused, since a grant that is lost costs a whole lease.
        for queue in queues:
            site.call("PAUSE", queue, "out")
        with site.losing_replies():
            copies.release()
        for queue in queues:
            site.call("PAUSE", queue, "none")
        copies.finish()
