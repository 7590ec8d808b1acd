import os

import pytest

from harness import eventually, fields, program
from harness.bench import Bench


class Scripts:
    """A server, and workers that run shell scripts in one folder."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.path = f"{folder}/bin:{program('muster').parent}:{os.environ['PATH']}"

    def work(self, *command, queue="q", lease="10s", flags=()):
        return self.server.spawn("work", queue, "--lease", lease, *flags, "--", *command,
                                 cwd=self.folder, env={"PATH": self.path})

    def start(self, script, *options, flags=()):
        """Adds a job, and a worker that runs this for it."""
        self.worker = self.work("sh", "-c", script, flags=flags)
        return self.server.call("ADDJOB", "q", "body", 0, *options)

    def show(self, job):
        return self.server.run("show", job, "--json").json()

    def until(self, job, status):
        eventually(lambda: fields(self.server.call("SHOW", job))["status"] == status.encode(),
                   f"the job to be {status}")
        return self.show(job)

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def log(self, job, *flags):
        return self.server.run("logs", job, *flags).stdout.splitlines()

    def open(self, gate):
        (self.folder / gate).touch()

    def hold(self):
        """Leases a job by hand. Returns it, and what runs a subcommand as a part of it."""
        job = self.server.call("ADDJOB", "held", "body", 0)
        [grant] = self.server.call("GETJOB", "WITHLEASE", "FROM", "held")
        env = {"MUSTER_LEASE": fields(grant[3:])["lease"].decode()}
        return job, lambda *words, how=self.server.run, **options: how(
            *words, env=env, cwd=self.folder, **options)


@pytest.fixture
def scripts(server, tmp_path):
    return Scripts(server, tmp_path)


@pytest.fixture
def bench(processes, server, tmp_path):
    return Bench(processes, server, tmp_path)
