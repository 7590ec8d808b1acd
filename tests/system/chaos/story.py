"""Small histories, written by hand, for the tests of the checks."""

import itertools
import math

from harness.checks import audit
from harness.history import Call

NO_REPLY = object()


class Story:
    """Each call takes a millisecond and follows the last, unless `sent` says otherwise."""

    def __init__(self):
        self.calls = []
        self.now = 0.0
        self._fences = itertools.count(1)
        self._results = {}

    def wait(self, seconds):
        self.now += seconds

    def call(self, text, reply="OK", error=None, connection=1, sent=None):
        call = Call(connection, text.split(), self.now + 0.001 if sent is None else sent)
        self.now += 0.002
        call.answered = math.inf if reply is NO_REPLY else self.now
        call.reply, call.error = None if error or reply is NO_REPLY else reply, error
        self.calls.append(call)

    def add(self, body, options="", **how):
        self.call(f"ADDJOB q {body} 0 {options}", **{"reply": f"D-{body}"} | how)

    def fetch(self, *bodies, queue="q", job=None, fence=None, **how):
        """Gives out those jobs for a second, and returns the last one's token."""
        jobs = []
        for body in bodies:
            token = f"{job or f'D-{body}'}:{fence or next(self._fences)}"
            jobs.append([queue, token.partition(":")[0], body, "lease", token, "lease-ms", 1000])
            self._results.setdefault(jobs[-1][1], "")
        self.call(f"GETJOB WITHLEASE NOHANG FROM {queue}", jobs, **how)
        return token

    def finish(self, token, more="", kept=True, **how):
        self.call(f"FINISH {token} RESULT {token} {more}", **how)
        if kept:
            self._results[token.partition(":")[0]] = token

    def work(self, body, **how):
        self.finish(self.fetch(body, **how))

    def read(self, *bodies, first=0):
        """All of partition 0 of the topic t."""
        records = [[0, offset, None, body, 0] for offset, body in enumerate(bodies, first)]
        self.call("TREAD t 0 0", records)

    def show_all(self):
        for job, result in self._results.items():
            status = "succeeded" if result else "ready"
            self.call(f"SHOW {job}", {"status": status, "result": result})

    def faults(self, drained=False):
        if drained:
            self.show_all()
        return set(audit(self.calls, drained))
