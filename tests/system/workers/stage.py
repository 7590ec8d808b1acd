"""Plays a story for one kind of worker: acts on its workers and their jobs from the outside."""

import contextlib
import os
import signal
import time
from pathlib import Path

from harness import Processes, eventually, fields, lease

from .facts import Facts

#: Keys that a topic of two partitions keeps apart.
PARTITION_KEYS = ("a", "b")


def _seconds(duration):
    return int(duration.removesuffix("s"))


class Stage:
    """Its public methods, from `start` on, are the verbs of a story."""

    def __init__(self, cast, site, kind, folder):
        self._cast, self.site, self.kind, self._folder = cast, site, kind, folder
        folder.mkdir()
        (folder / "notes").touch()
        self._processes = Processes(folder)
        self.queue = site.new_name("queue")  # Its topic has this name too.
        self.jobs, self.workers = {}, {}
        #: The workers whose end is no surprise.
        self.ending = set()
        self._tokens = {}
        self._has_topic = False

    def close(self):
        self._processes.close()

    def show(self, job):
        shown = fields(self.site.call("SHOW", self.jobs[job]))
        return {name: value.decode(errors="replace") if isinstance(value, bytes) else value
                for name, value in shown.items()}

    def group(self):
        [group] = fields(self.site.call("TSTAT", self.queue))["groups"] or [[]]
        assert group, "the group has not begun"
        return fields(group)

    def listings(self, worker):
        """What WORKERS has of that worker's process."""
        listed = map(fields, self.site.call("WORKERS"))
        return [each for each in listed if each["pid"] == self.workers[worker].pid]

    def notes(self):
        """(what, job, pid) for each line that the handlers have written."""
        return [line.split() for line in (self._folder / "notes").read_text().split("\n")[:-1]]

    def report(self):
        told = [f"notes: {'; '.join(' '.join(note) for note in self.notes()[-40:])}"]
        for job in self.jobs if self.site.cluster.awake else ():
            shown = self.show(job)
            told.append(f"{job}: " + ", ".join(
                f"{name}={str(shown[name])[:600]}" for name in
                ("id", "status", "attempt", "lapses", "error", "result") if shown.get(name)))
        told += [f"{name} (exit {each.returncode}) wrote: {(each.stdout + each.stderr)[-2000:]}"
                 for name, each in self.workers.items()]
        return "\n".join(told)

    def start(self, name, role="work", concurrency=1, lease="600s", grace="600s",
              stop_timeout="600s"):
        """By default nothing runs out, so that no timer does what the story is about."""
        servers, members = self.site.addresses()
        settings = {"name": name, "role": role, "queue": self.queue, "folder": self._folder,
                    "members": ",".join(members), "concurrency": concurrency,
                    "lease": _seconds(lease), "grace": _seconds(grace),
                    "stop_timeout": _seconds(stop_timeout)}
        self.workers[name] = self._processes.spawn(
            *self.site.enter, *self.kind.command(settings),
            env=self.kind.environment(settings) | {"MUSTER_SERVER": ",".join(servers)})

    def add(self, job, *acts, attempts=1, max_run=None):
        """With one attempt, a job that loses it for any reason is dead."""
        self.jobs[job] = self.site.call(
            "ADDJOB", self.queue, " ".join([job, *acts]), 0, "DEDUP", job, "ATTEMPTS", attempts,
            "BACKOFF", "1ms", "1ms", *(["MAXRUN", max_run] if max_run else []))

    def publish(self, record, *acts, partition=0, count=1):
        if not self._has_topic:
            self.site.call("TCONFIG", self.queue, "partitions", len(PARTITION_KEYS))
            self._has_topic = True
        names = [record] if count == 1 else [f"{record}-{n}" for n in range(int(count))]
        self.site.call("TBATCH", self.queue, "KEY", PARTITION_KEYS[int(partition)],
                       "BODIES", *(" ".join([name, *acts]) for name in names))

    def open(self, job, *acts):
        for act in acts or ("hold", "hang", "block"):
            (self._folder / f"open-{job}-{act}").touch()

    def cancel(self, job):
        assert self.site.call("CANCEL", self.jobs[job]) == 1

    def take(self, job):
        """Leases the job, as another worker would."""
        self._tokens[job] = lease(self.site, "LEASE", "600s", queue=self.queue)

    def finish(self, job, result):
        self.site.call("FINISH", self._tokens[job], "RESULT", result)

    def terminate(self, name):
        self.ending.add(name)
        self.workers[name].signal(signal.SIGTERM)

    def drain(self, name):
        self.ending.add(name)
        [listing] = eventually(lambda: self.listings(name), "the worker to check in")
        assert self.site.call("DRAIN", listing["name"]) == 1

    def terminate_all(self, name):
        """The worker and its children, as systemd does by default."""
        for listed in Path(f"/proc/{self.workers[name].pid}/task").glob("*/children"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
                for child in listed.read_text().split():
                    os.kill(int(child), signal.SIGTERM)
        self.terminate(name)

    def kill(self, name):
        self.ending.add(name)
        assert self.workers[name].kill() == -signal.SIGKILL, "the worker had ended by itself"

    def freeze(self, name):
        self.workers[name].signal(signal.SIGSTOP)

    def thaw(self, name):
        self.workers[name].signal(signal.SIGCONT)

    def node(self, fault):
        self._cast.together(self, getattr(self.site, fault))

    def wait(self, duration):
        """Only to let leases and timeouts pass. A longer wait fails no story."""
        time.sleep(_seconds(duration))

    def see(self, fact, *words, **options):
        __tracebackhide__ = True
        getattr(Facts(self), fact)(*words, **options)

    def until(self, *words, **options):
        __tracebackhide__ = True

        def seen():
            ended = [name for name, worker in self.workers.items()
                     if not worker.running and name not in self.ending]
            try:
                self.see(*words, **options)
            except AssertionError as error:
                if ended:
                    raise RuntimeError(f"{ended[0]} has ended") from error
                raise
            return True

        eventually(seen, " ".join(words))
