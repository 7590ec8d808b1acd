"""A signal that reaches the commands of `muster work`, with the worker or without it."""

import contextlib
import os
import signal
from pathlib import Path

from harness import eventually, is_running, program
from harness.bench import HELD, await_log


def family(pid):
    """The process and its descendants, parents first."""
    children = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            children += map(int, (thread / "children").read_text().split())
    return [pid, *(each for child in children for each in family(child))]


def terminate(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)


def test_a_stop_of_the_whole_service_hands_the_jobs_back(bench):
    scripts = [HELD, "trap 'exit 0' TERM;" + HELD, "trap 'exit 1' TERM;" + HELD,
               f"{program('muster')} step wait --attempts 1 -- sh -c '{HELD}'"]
    jobs = [bench.add(script, "ATTEMPTS", 1) for script in scripts]
    worker = bench.work('eval "$(cat)"', "--concurrency", len(jobs))
    bench.lines("starts", len(jobs))
    terminate(family(worker.pid))
    assert worker.wait() == 0
    for job in jobs:
        assert bench.show(job).items() >= {"status": b"ready", "attempt": 0}.items()


def test_a_stop_of_the_worker_alone_leaves_the_outcomes_to_count(bench):
    jobs = [bench.add(code, "ATTEMPTS", 1) for code in (0, 1, 143)]
    worker = bench.work(HELD + '; exit "$(cat)"', "--concurrency", len(jobs))
    bench.lines("starts", len(jobs))
    worker.signal(signal.SIGTERM)
    await_log(worker, "stopping")
    bench.let_go()
    assert worker.wait() == 0
    # The last says that it was itself told to stop.
    assert [bench.show(job)["status"] for job in jobs] == [b"succeeded", b"dead", b"ready"]


def test_a_command_that_is_terminated_alone_fails(bench):
    job = bench.add("x", "ATTEMPTS", 1)
    bench.work(HELD)
    [(pid, _)] = bench.lines("starts")
    terminate([int(pid)])
    eventually(lambda: not is_running(int(pid)))
    assert bench.finished(job)["error"] == b"signal SIGTERM"
