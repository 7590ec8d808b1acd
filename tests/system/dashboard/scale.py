"""Fills a node, and has clients/dashboard/scale.js time the dashboard on it."""

import argparse
import contextlib
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, Processes, ReplyError, Server, fields
from harness.ports import Ports

BATCH = 10_000


def fill(client, jobs, queues):
    """Half of the jobs go to one queue, and the rest evenly to the others. One of those dies."""
    for first in range(0, jobs, BATCH):
        replies = client.pipeline([
            ["ADDJOB", f"tenant-{number // 2 % (queues - 1)}" if number % 2 else "bulk",
             "x" * 100, 0] for number in range(first, min(jobs, first + BATCH))])
        assert not any(isinstance(reply, ReplyError) for reply in replies)
    [job] = client.call("GETJOB", "WITHLEASE", "FROM", "tenant-7")
    client.call("FAIL", fields(job[3:])["lease"], "ERROR", "card declined", "FATAL")
    client.call("QTOP", "COUNT", 0, "MAXAGE", 0)  # The census has seen it.


def fill_actors(client, actors):
    for first in range(0, actors, BATCH):
        replies = client.pipeline([
            ["ASET", "devices", f"device-{number}", "STATE", '{"firmware":7}']
            for number in range(first, min(actors, first + BATCH))])
        assert not any(isinstance(reply, ReplyError) for reply in replies)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--queues", type=int, default=10_000)
    parser.add_argument("--actors", type=int, default=1_000_000)
    sizes = parser.parse_args()
    if sizes.queues < 200 or sizes.jobs < 2 * sizes.queues or sizes.actors < 1000:
        parser.error("it needs at least 200 queues, two jobs for each, and 1,000 actors")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the node is stopped too.
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        processes = cleanup.enter_context(contextlib.closing(Processes(folder)))
        ports = Ports()
        cleanup.callback(ports.release)
        server = Server(processes, ports, folder / "data")
        cleanup.callback(server.close)
        client = server.start().client()
        fill_actors(client, sizes.actors)
        fill(client, sizes.jobs, sizes.queues)
        print(f"{sizes.jobs:,} jobs in {sizes.queues:,} queues, and {sizes.actors:,} actors\n",
              flush=True)
        return subprocess.call([
            "node", ROOT / "tests/system/clients/dashboard/scale.js", shutil.which("chromium"),
            f"http://127.0.0.1:{server.http_port}/", str(server.process.pid)])


if __name__ == "__main__":
    raise SystemExit(main())
