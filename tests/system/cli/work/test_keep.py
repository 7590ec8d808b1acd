"""`muster work --keep`, with a child that speaks the protocol by itself."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from harness import ROOT, eventually, fields

CHILD = Path(__file__).with_name("kept_child.py")


@pytest.fixture
def keep(server):
    def start(*flags, command=(CHILD,)):
        worker = server.spawn("work", "q", "--keep", *flags, "--", sys.executable, *command)
        eventually(lambda: "working on" in worker.stderr or not worker.running)
        return worker

    return start


def add(client, body="", *options):
    return client.call("ADDJOB", "q", body, 0, *options)


def outcome(client, job):
    return client.call("WAITJOB", job, 50_000)


def pid_of(client, body=""):
    status, result = outcome(client, add(client, body))
    assert status == b"succeeded", result
    return int(result)


def children(worker):
    def below(pid):
        return [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                for child in (task / "children").read_text().split()]

    try:
        return {child for keeper in below(worker.pid) for child in below(keeper)}
    except OSError:  # One has just ended.
        return children(worker)


def test_the_manuals_worker_works(client, keep):
    [source] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/keep.md").read_text(), re.S)
    worker = keep(command=("-c", source))
    assert outcome(client, add(client, "hello")) == [b"succeeded", b"HELLO"]
    assert outcome(client, add(client, b"\xff", "ATTEMPTS", 1))[0] == b"dead"
    assert worker.stop() == 0


def test_one_child_works_many_jobs_of_any_size_and_is_told_to_exit(client, keep):
    worker = keep()
    large = b"echo" + os.urandom((16 << 20) - 4)
    first = pid_of(client)
    assert outcome(client, add(client, large)) == [b"succeeded", large]
    assert {pid_of(client) for _ in range(50)} == {first}
    assert worker.stop() == 0 and worker.stdout.endswith("exits\n")


def test_a_finish_carries_follow_ups_a_state_and_timers(client, keep):
    keep()
    assert client.call("ASK", "q", "ada", "deposit")[1] == b"succeeded"
    actor = fields(client.call("ASHOW", "q", "ada"))
    assert (actor["state"], actor["timer-count"]) == (b"5", 1)
    eventually(lambda: client.call("QLEN", "receipts") == 1)


def test_a_segfault_fails_only_its_own_job(client, keep):
    worker = keep("--concurrency", 2)
    neighbour = add(client, "hang")
    eventually(lambda: "began" in worker.stdout)
    assert outcome(client, add(client, "segfault", "ATTEMPTS", 1)) == [
        b"dead", b"the child ended with signal SIGSEGV"]
    assert pid_of(client)
    shown = fields(client.call("SHOW", neighbour))
    assert (shown["status"], shown["attempt"]) == (b"running", 1)
    worker.kill()


def test_a_hang_is_killed_at_its_max_run_and_after_a_cancel(client, keep):
    worker = keep("--stop-timeout", "200ms")
    first = pid_of(client)
    status, error = outcome(client, add(client, "hang", "MAXRUN", "1s", "ATTEMPTS", 1))
    assert status == b"dead" and b"max-run" in error
    second = pid_of(client)
    hanging = add(client, "hang")
    eventually(lambda: worker.stdout.count("began") == 4)
    client.call("CANCEL", hanging)
    assert len({first, second, pid_of(client)}) == 3
    assert len(children(worker)) == 1


def test_a_child_that_heeds_a_cancel_stays(client, keep):
    worker = keep("--stop-timeout", "1m")
    child = pid_of(client)
    job = add(client, "watch")
    eventually(lambda: worker.stdout.count("began") == 2)
    client.call("CANCEL", job)
    assert pid_of(client) == child
    assert "heard stop cancelled" in worker.stdout


def test_a_stop_lets_a_job_end_and_hands_back_one_that_does_not(client, keep):
    worker = keep("--concurrency", 3, "--grace", "3s", "--stop-timeout", "500ms")
    heeding, *others = (add(client, body) for body in ("watch", "hang", "give up"))
    eventually(lambda: worker.stdout.count("began") == 3)
    assert worker.stop() == 0 and "heard drain" in worker.stdout
    assert outcome(client, heeding)[0] == b"succeeded"
    for job in others:
        shown = fields(client.call("SHOW", job))
        assert (shown["status"], shown["attempt"]) == (b"ready", 0)


def test_a_childs_mistakes_are_named_and_cost_only_an_attempt(client, keep):
    worker = keep()
    child = pid_of(client)
    assert b"before it had ended" in outcome(client, add(client, "forget", "ATTEMPTS", 1))[1]
    assert b"RESLT" in outcome(client, add(client, "misspell", "ATTEMPTS", 1))[1]
    assert b"limit" in outcome(client, add(client, "huge", "ATTEMPTS", 1))[1]
    job = add(client, "report")
    eventually(lambda: fields(client.call("SHOW", job))["progress"] == b"half")
    assert children(worker) == {child}


def test_a_child_that_ends_between_jobs_costs_no_attempt(client, keep):
    worker = keep()
    jobs = [add(client, "leave", "RETRY", 0) for _ in range(3)]
    assert len({outcome(client, job)[1] for job in jobs}) == 3
    assert [outcome(client, job)[0] for job in jobs] == [b"succeeded"] * 3
    idle = pid_of(client)
    os.kill(idle, signal.SIGKILL)
    eventually(lambda: children(worker) - {idle}, "a new child, without any job")


def test_a_child_is_recycled_by_its_jobs_and_by_its_memory(client, keep):
    keep("--max-jobs", 3, "--max-memory", "80M")
    pids = [pid_of(client, body) for body in ["", "", "", "", "grow", ""]]
    assert [pids.index(pid) for pid in pids] == [0, 0, 0, 3, 3, 5]


def test_the_pool_grows_with_a_backlog_and_shrinks(client, keep):
    worker = keep("--concurrency", "1:3", "--stop-timeout", "1m")
    jobs = [add(client, "watch") for _ in range(3)]
    eventually(lambda: worker.stdout.count("began") == 3)
    client.call("CANCEL", *jobs)
    eventually(lambda: len(children(worker)) == 1)


def test_sighup_replaces_the_children_and_a_bad_deploy_costs_one(client, keep, tmp_path):
    broken = tmp_path / "broken"
    worker = keep("--concurrency", 3, command=(CHILD, broken))
    old = children(worker)
    broken.touch()
    worker.signal(signal.SIGHUP)
    eventually(lambda: worker.stderr.count("ended with exit code 3") >= 4)
    assert len(old & children(worker)) == 2 and pid_of(client) in old

    job = add(client, "watch")
    eventually(lambda: worker.stdout.count("began") == 2)
    broken.unlink()
    eventually(lambda: len(old & children(worker)) == 1 and len(children(worker)) == 3)
    assert fields(client.call("SHOW", job))["attempt"] == 1
    client.call("CANCEL", job)
    eventually(lambda: not old & children(worker) and len(children(worker)) == 3)


def test_children_die_with_their_worker(keep):
    worker = keep("--concurrency", 2)
    pids = children(worker)
    assert len(pids) == 2
    worker.kill()
    eventually(lambda: not any(Path(f"/proc/{pid}").exists() for pid in pids))


def test_a_program_that_never_asks_for_a_job_is_explained_or_can_be_stopped(server, keep):
    worker = keep(command=("-c", "exit(3)"))
    assert worker.wait() == 1 and "exit code 3 before it sent GETJOB" in worker.stderr
    worker = server.spawn("work", "q", "--keep", "--", "sleep", "600")
    eventually(lambda: children(worker))
    assert worker.stop() == 0


@pytest.mark.parametrize("flags, error", [
    (["--max-jobs", "5"], "need --keep"), (["--keep", "--max-memory", "500"], "such as 512M"),
    (["--keep", "--max-warm", "5"], "--max-warm is for scripts")])
def test_flags_that_make_no_sense_are_refused(server, flags, error):
    worker = server.spawn("work", "q", *flags, "--", "true")
    assert worker.wait() == 2 and error in worker.stderr
