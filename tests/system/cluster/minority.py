"""What a node must say when it is without a majority."""

import time
from concurrent.futures import ThreadPoolExecutor

from harness import fields

ANSWER_WITHIN = 5


class Writes:
    """One write of each kind, made ready on a queue while its shard still works."""

    def __init__(self, node, queue):
        self._queue = queue
        self._held, self._waiting = (node.call("ADDJOB", queue, body, 0) for body in "ab")
        [job] = node.call("GETJOB", "WITHLEASE", "LEASE", "1h", "FROM", queue)
        self._token = fields(job[3:])["lease"]
        self._unavailable = []

    def assert_refused_in_time(self, node):
        """May be called more than once. Each is sent at once, on a connection of its own."""
        body = f"doubtful-{time.monotonic()}".encode()
        commands = [
            ("ADDJOB", self._queue, body, 0),
            ("GETJOB", "NOHANG", "FROM", self._queue),
            ("HEARTBEAT", self._token),
            ("FINISH", self._token),
            ("ACKJOB", self._waiting),
            ("QCONFIG", self._queue, "attempts", 3),
        ]

        def answer(command):
            with node.connect() as client:
                began = time.monotonic()
                [reply] = client.pipeline([command])
                # HEARTBEAT answers for each of its tokens.
                return reply[0] if isinstance(reply, list) else reply, time.monotonic() - began

        with ThreadPoolExecutor(len(commands)) as pool:
            answers = list(pool.map(answer, commands))
        for command, (reply, seconds) in zip(commands, answers):
            assert getattr(reply, "code", reply) in ("UNAVAILABLE", "UNKNOWN"), command
            assert seconds < ANSWER_WITHIN, command
        if answers[0][0].code == "UNAVAILABLE":
            self._unavailable.append(body)

    def assert_unavailable_was_not_applied(self, node):
        """For when that node has its majority back."""
        assert self._unavailable, "no add was answered UNAVAILABLE"
        # A node's commands are applied in order, so none of the earlier ones can follow this one.
        node.call("ADDJOB", self._queue, "last", 0)
        _, jobs = node.call("JSCAN", 0, "BUSYLOOP", "QUEUE", self._queue, "STATUS", "any",
                            "REPLY", "all")
        bodies = [fields(job)["body"] for job in jobs]
        assert b"last" in bodies and not set(bodies) & set(self._unavailable)
