"""Plays one story with several kinds of worker side by side, since a story mostly waits."""

import threading
from concurrent.futures import ThreadPoolExecutor

from harness import stories

from .stage import Stage


class Cast:
    """The stages that share a site. A fault of the site waits until all have come to it."""

    def __init__(self, site, kinds, folder):
        self._stages = [Stage(self, site, kind, folder / kind.name) for kind in kinds]
        self._changed = threading.Condition()
        self._faults_reached = dict.fromkeys(self._stages, 0)
        self._faults_done = 0

    def play(self, story):
        """Gives the finished future of each kind."""
        with ThreadPoolExecutor(len(self._stages)) as threads:
            return {stage.kind.name: threads.submit(self._play, stage, story)
                    for stage in self._stages}

    def together(self, stage, fault):
        with self._changed:
            self._faults_reached[stage] += 1
            number = self._faults_reached[stage]
            self._changed.notify_all()
            self._changed.wait_for(lambda: min(self._faults_reached.values()) >= number)
            if self._faults_done < number:
                fault()
                self._faults_done = number

    def _play(self, stage, story):
        __tracebackhide__ = True
        try:
            stories.play(stage, story)
        finally:
            with self._changed:
                del self._faults_reached[stage]
                self._changed.notify_all()
            stage.close()
