"""A queue, and `muster work` processes that run shell scripts for it."""

from .paths import program
from .resp import fields
from .waiting import eventually

# A command notes each of its starts, and then runs until the test lets it go.
HELD = 'echo $$ $MUSTER_LEASE >> starts; until [ -e go ]; do sleep 0.05; done; printf done'


class Bench:
    """The scripts run in `folder`. Calls and workers go to `server`, which a test may change."""

    def __init__(self, processes, server, folder, queue="q"):
        self.server, self.folder, self.queue = server, folder, queue
        self._processes = processes

    def work(self, script, *flags):
        return self._processes.spawn(
            program("muster"), "work", self.queue, *flags, "--", "sh", "-c", script,
            cwd=self.folder, env={"MUSTER_SERVER": self.server.address})

    def add(self, body="x", *options):
        return self.server.call("ADDJOB", self.queue, body, 0, *options)

    def add_many(self, bodies, *options):
        with self.server.connect() as client:
            return client.pipeline([["ADDJOB", self.queue, body, 0, *options] for body in bodies])

    def show(self, job):
        return fields(self.server.call("SHOW", job))

    def counts(self):
        return fields(self.server.call("QSTAT", self.queue))

    def history(self, job):
        return [fields(event) for event in self.server.call("HISTORY", job)]

    def finished(self, job):
        assert self.server.call("WAITJOB", job, 50_000)
        return self.show(job)

    def lines(self, name, at_least=1):
        """The words of each line of a file that commands write, once it has enough."""
        def enough():
            path = self.folder / name
            lines = path.read_text().split("\n")[:-1] if path.exists() else []
            return len(lines) >= at_least and [line.split() for line in lines]

        return eventually(enough, f"{at_least} lines in {name}")

    def let_go(self):
        (self.folder / "go").touch()

    def await_fetches(self, count):
        eventually(lambda: b"blocked_clients:%d\r" % count in self.server.call("INFO"))


def await_log(process, text):
    eventually(lambda: text in process.stderr, f"'{text}' in the log")
