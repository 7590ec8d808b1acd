"""A log that nobody reads holds up no work, and no exit."""

import contextlib
import fcntl
import os
import re
import signal

import pytest

from harness import Cluster, eventually, fields, program


class FullPipe:
    """Whoever writes to `writer` blocks, until the test reads."""

    def __init__(self):
        self._reader, self.writer = os.pipe()
        os.write(self.writer, b"\n" * fcntl.fcntl(self.writer, fcntl.F_GETPIPE_SZ))
        os.set_blocking(self._reader, False)
        self._text = ""

    def read(self):
        """All that has come so far."""
        with contextlib.suppress(BlockingIOError):
            while True:
                self._text += os.read(self._reader, 1 << 16).decode()
        return self._text

    def close(self):
        os.close(self._reader)
        os.close(self.writer)


@pytest.fixture
def pipe():
    with contextlib.closing(FullPipe()) as pipe:
        yield pipe


def start_unread(server, processes, pipe):
    server.process = processes.spawn(*server.command, stderr=pipe.writer)
    eventually(server._answers, "the server to answer")


def dead_jobs(server, queue):
    return fields(server.call("QSTAT", queue))["dead"]


def test_two_members_of_three_go_on_though_one_cannot_log(new_server, processes, pipe):
    cluster = Cluster(new_server, shards=1).grow(2)
    mute = cluster.add(start=False)
    start_unread(mute, processes, pipe)
    cluster.settle()
    cluster[0].kill()
    mute.insist("ADDJOB", "q", "x", 0)
    mute.stop()


def test_the_oldest_lines_are_dropped_and_counted(new_server, processes, pipe):
    server = new_server(start=False)
    start_unread(server, processes, pipe)
    client, queue, jobs = server.client(), "q" * 200, 3000
    client.pipeline([["ADDJOB", queue, "x", 0]] * jobs)
    leased = client.call("GETJOB", "WITHLEASE", "COUNT", jobs, "FROM", queue)
    client.pipeline([["FAIL", fields(job[3:])["lease"], "FATAL", "ERROR", "e" * 200]
                     for job in leased])
    assert dead_jobs(server, queue) == jobs

    last = leased[-1][1].decode()
    eventually(lambda: last in pipe.read())
    [lost] = re.findall(r"warning the log was not read in time, and has lost (\d+)", pipe.read())
    # A few of the lost lines are those of the start.
    assert jobs <= pipe.read().count("e" * 200) + int(lost) < jobs + 10
    server.stop()
    assert pipe.read().endswith(" stopped\n")


def test_a_worker_goes_on_with_failing_commands(server, pipe):
    server.client().pipeline([["ADDJOB", "q", "x", 0, "ATTEMPTS", 1]] * 12)
    chatter = f"yes {'y' * 99} | head -c 200000 >&2; exit 1"
    worker = server.spawn("work", "q", "--", "sh", "-c", chatter, stderr=pipe.writer)
    eventually(lambda: dead_jobs(server, "q") == 12)
    assert worker.stop() == 0


def test_a_failed_start_exits(server, new_server, processes, pipe):
    second = new_server(start=False)
    second.port = server.port
    processes.run(*second.command, stderr=pipe.writer, expect=1)


def test_a_relay_that_cannot_connect_stops_when_told_to(server, pipe, ports):
    relay = server.spawn("outbox", "--postgres", f"postgresql://127.0.0.1:{ports.take()}/none",
                         stderr=pipe.writer)

    def hears_signals():
        with open(f"/proc/{relay.pid}/status") as status:
            blocked = int(re.search(r"SigBlk:\s*(\w+)", status.read())[1], 16)
        return blocked >> (signal.SIGTERM - 1) & 1

    eventually(hears_signals)
    assert relay.stop() == 0


def test_an_embedded_node_goes_on_and_exits(processes, pipe, tmp_path):
    processes.run(program("failing-jobs"), tmp_path / "unread", stdout=pipe.writer)
    read = processes.run(program("failing-jobs"), tmp_path / "read")
    lines = read.stdout.splitlines()
    assert lines[-1] == "info: done" and any(line.startswith("warning: ") for line in lines)
