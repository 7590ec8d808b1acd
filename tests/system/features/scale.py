"""Times an operator's commands on a full node, and how long they hold up another client."""

import argparse
import contextlib
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Processes, ReplyError, Server, fields
from harness.ports import Ports

BATCH = 10_000
WORKERS = 1_000


def pipe(client, count, command):
    for first in range(0, count, BATCH):
        replies = client.pipeline([command(n) for n in range(first, min(count, first + BATCH))])
        assert not any(isinstance(reply, ReplyError) for reply in replies)


def fill(client, jobs):
    """Returns the id of a dead job."""
    pipe(client, jobs, lambda n: ["ADDJOB", "bulk", "x" * 100, 0, "TENANT", f"tenant-{n % 10_000}",
                                  "NAME", f"name-{n}"])
    pipe(client, jobs // 1000, lambda _: ["TBATCH", "events", "BODIES", *["x" * 100] * 1000])
    client.call("CRON", "SET", "nightly", "@yearly", "bulk", "x")
    [job] = client.call("GETJOB", "WITHLEASE", "FROM", "bulk")
    client.call("FAIL", fields(job[3:])["lease"], "FATAL")
    client.call("GETJOB", "COUNT", 100, "WORKER", "worker-7", "FROM", "bulk")
    pipe(client, WORKERS, lambda n: ["CHECKIN", f"worker-{n}", "QUEUE", "bulk"])
    return job[1].decode()


def commands(dead):
    return ["WORKERS", "DRAIN worker-7", "JSCAN BUSYLOOP STATUS running WORKER worker-7",
            "JSCAN BUSYLOOP TENANT tenant-7", "JSCAN BUSYLOOP NAME name-7",
            "JSCAN QUEUE bulk LATEST COUNT 1000", "QTOP MAXAGE 0",
            "QLIMIT bulk tenant-7 CONCURRENCY 1", "QLIMITS bulk", f"REDRIVE {dead} BODY y",
            "CRON PAUSE nightly", "CRON RUN nightly", "TDELETE events", "QDELETE bulk"]


def seconds_for(client, *words):
    began = time.perf_counter()
    client.call(*words)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    jobs = parser.parse_args().jobs
    if jobs < 1000:
        parser.error("it needs at least 1,000 jobs")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the node is stopped too.
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        processes = cleanup.enter_context(contextlib.closing(Processes(folder)))
        ports = Ports()
        cleanup.callback(ports.release)
        server = Server(processes, ports, folder / "data", ("--shards", "1"))
        cleanup.callback(server.close)
        operator, other = server.start().client(), server.client()
        thread = cleanup.enter_context(ThreadPoolExecutor(1))
        dead = fill(operator, jobs)
        print("| command | takes, ms | another client's add: median, ms | longest, ms |")
        print("| --- | ---: | ---: | ---: |")
        for command in commands(dead):
            running = thread.submit(seconds_for, operator, *command.split())
            adds = []
            while not (adds and running.done()):
                adds.append(1000 * seconds_for(other, "ADDJOB", "other", "x", 0))
            print(f"| `{command.replace(dead, 'id')}` | {1000 * running.result():,.0f} "
                  f"| {sorted(adds)[len(adds) // 2]:.1f} | {max(adds):.1f} |", flush=True)


if __name__ == "__main__":
    main()
