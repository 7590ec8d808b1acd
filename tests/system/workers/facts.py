"""What may follow `see` and `until` in a story."""

import itertools
import signal
import socket

from harness import fields, is_running
from harness.stories import within

FINISHED = ("succeeded", "dead", "cancelled")


class Facts:
    """Each method fails unless its fact holds now."""

    def __init__(self, stage):
        self._stage = stage

    def status(self, job, wanted):
        status = self._stage.show(job)["status"]
        if status != wanted and status in FINISHED:
            raise RuntimeError(f"{job} is {status}")  # There is no use in waiting.
        assert status == wanted

    def result(self, job, worker):
        """A job's result is the name of its worker."""
        self.status(job, "succeeded")
        self.job(job, result=worker)

    def job(self, job, **wanted):
        """Fields of SHOW."""
        shown = self._stage.show(job)
        assert {name: str(shown[name]) for name in wanted} == wanted

    def error(self, job, *parts):
        error = self._stage.show(job)["error"]
        assert error and [part for part in parts if part not in error] == []

    def logged(self, worker, job, *parts):
        """The worker's log has the job's id, and these."""
        log = self._log(worker)
        assert [part for part in (self._stage.jobs[job], *parts) if part not in log] == []

    def at(self, job, act):
        assert self._pids(job, act)

    def begun(self, act, bound):
        """So many handlers have come to that act."""
        assert within(sum(what == act for what, _, _ in self._stage.notes()), bound)

    def once(self, *jobs):
        """Each has run to its end, and did nothing twice."""
        for job in jobs:
            done = [what for what, name, _ in self._stage.notes() if name == job]
            assert "end" in done and len(done) == len(set(done)), job

    def stopped(self, job):
        """Its first handler has heard the stop, or has gone with its process."""
        [pid, *_] = self._pids(job, "hold")
        assert pid in self._pids(job, "stopped") or not is_running(pid)

    def heard(self, job):
        """Its handler has heard the stop, and so could clean up."""
        assert self._pids(job, "stopped")

    def gone(self, job):
        """The process in which it first ran has ended."""
        [pid, *_] = self._pids(job)
        assert not is_running(pid)

    def exited(self, worker):
        code = self._stage.workers[worker].returncode
        if code:
            raise RuntimeError(f"{worker} has exited with {code}")
        assert code == 0

    def listed(self, worker, of="queues", **wanted):
        """Fields of WORKERS. No other process, such as a child, is listed for its queue."""
        stage = self._stage
        found = [each for each in map(fields, stage.site.call("WORKERS"))
                 if each[of] == [stage.queue.encode()]]
        assert len(found) == 1
        wanted |= {"pid": stage.workers[worker].pid, "host": socket.gethostname(),
                   "kind": stage.kind.name.split("-")[0]}
        shown = {name: value.decode() if isinstance(value, bytes) else str(value)
                 for name, value in found[0].items() if name in wanted}
        assert shown == {name: str(value) for name, value in wanted.items()}

    def unlisted(self, worker):
        assert self._stage.listings(worker) == []

    def named(self, job, worker):
        """The job's history has the name under which the worker is listed."""
        [listing] = self._stage.listings(worker)
        history = map(fields, self._stage.site.call("HISTORY", self._stage.jobs[job]))
        assert [each["worker"] for each in history if each["event"] == b"started"] == [
            listing["name"]]

    def draining(self, worker):
        """It has heard that it is to drain."""
        assert "is asked to drain" in self._log(worker)

    def complained(self, worker):
        """It has said, just once, that its check-ins are refused."""
        assert self._log(worker).count("cannot be listed or drained") == 1

    def segfaulted(self, worker):
        assert self._stage.workers[worker].returncode == -signal.SIGSEGV
        self._stage.ending.add(worker)

    def group(self, **wanted):
        """Fields of the topic's group, with `members` counted."""
        group = self._stage.group()
        group["members"] = len(group["members"])
        assert {name: str(group[name]) for name in wanted} == wanted

    def turns(self, least):
        """So many runs of records have been handled, each of one `publish`."""
        assert len(list(itertools.groupby(name for name, _ in self._handled()))) >= int(least)

    def handled(self, **bounds):
        """So many records of each `publish`: in order, and each once."""
        for record, bound in bounds.items():
            numbers = [int(number) for name, number in self._handled() if name == record]
            assert numbers == list(range(len(numbers))) and within(len(numbers), bound)

    def _log(self, worker):
        return self._stage.workers[worker].stdout + self._stage.workers[worker].stderr

    def _handled(self):
        return [name.split("-") for what, name, _ in self._stage.notes() if what == "end"]

    def _pids(self, job, act=None):
        return [int(pid) for what, name, pid in self._stage.notes()
                if name == job and act in (None, what)]
