"""A command's standard error as its job's log, and `muster logs`."""

import json

from harness import SANITIZED, eventually
from harness.bench import Bench
from harness.proxy import Proxy
from harness.terminal import Pty


def test_standard_error_is_stored_line_by_line_before_the_outcome(bench, server):
    bench.work(r"printf 'one\r\n\n\377\n' >&2; head -c 20000 /dev/zero >&2; printf out")
    job = bench.add()
    assert bench.finished(job)["result"] == b"out"
    lines = [b"one", b"", b"\xff", bytes(16384), bytes(20000 - 16384)]
    assert server.run("logs", job).stdout_bytes == b"\n".join(lines) + b"\n"
    assert json.loads(server.run("logs", job, "--json").stdout.splitlines()[2]) == {
        "index": 2, "encoding": "base64", "item": "/w=="}


def test_a_plain_command_is_logged_at_each_attempt(scripts):
    job = scripts.start("echo try $MUSTER_ATTEMPT >&2; false", "ATTEMPTS", 2, "BACKOFF", 0, 0)
    assert scripts.until(job, "dead")["error"] == "exit code 1: try 2"
    assert scripts.log(job) == ["try 1", "try 2"]


def test_a_replay_logs_only_what_is_new(scripts, server):
    job = scripts.start("""set -e
        echo top >&2
        muster checkpoint phase begun
        echo checked >&2
        muster step a -- sh -c 'echo in a >&2; muster step inner -- sh -c "printf inner >&2"'
        muster step quiet -- sh -c 'echo hidden >&2' 2> /dev/null
        printf 'waiting... ' >&2
        muster await go
        echo woken >&2
        muster step b -- sh -c 'echo in b >&2; [ $MUSTER_ATTEMPT = 2 ]'
        echo end >&2""", "BACKOFF", 0, 0)
    scripts.until(job, "waiting")
    server.run("signal", job, "go")
    shown = scripts.until(job, "succeeded")
    assert scripts.log(job) == [
        "top", "checked", "in a", "inner", "waiting... woken", "in b", "in b", "end"]
    [failure] = [event for event in shown["history"] if event["event"] == "failed"]
    assert failure["detail"] == "exit code 1: top\nchecked\nwaiting... woken\nin b"


def test_a_job_that_prints_nothing_costs_no_request(bench, server):
    with Proxy(server.port) as link:
        bench.work("true", "--server", link.address)
        bench.finished(bench.add())
        assert b"FINISH" in link.requests
        assert b"STEPS" not in link.requests and b"\nRECORD" not in link.requests


def test_a_flood_takes_bounded_memory_and_leaves_its_end(bench, server):
    worker = bench.work("yes $(printf %01000d 0) | head -n 150000 >&2; echo last >&2")
    job = bench.add()
    assert bench.finished(job)["status"] == b"succeeded"
    with open(f"/proc/{worker.pid}/status") as status:
        [peak] = [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
    assert peak < 120 << 10 or SANITIZED
    logs = server.run("logs", job)
    kept = logs.stdout.splitlines()
    assert kept[-1] == "last"
    assert f"{150001 - len(kept)} older lines are no longer kept" in logs.stderr


def test_below_level_3_the_log_is_dropped(new_cluster, processes, tmp_path):
    bench = Bench(processes, new_cluster(1, "--max-level", 2)[0], tmp_path)
    worker = bench.work("echo note >&2; printf done")
    assert bench.finished(bench.add()).items() >= {"result": b"done", "attempt": 1}.items()
    assert "warn" not in worker.stderr.lower()


def test_a_terminal_gets_no_control_characters(bench, server):
    bench.work(r"printf 'a\tb\033[2J\n' >&2")
    job = bench.add()
    bench.finished(job)
    terminal = Pty(server.spawn, "logs", job)
    terminal.finish()
    assert terminal.output == b"a\tb\\x1b[2J\r\n"


def test_following_outlasts_a_leader_and_ends_with_the_job(cluster, processes, tmp_path):
    leader = cluster.leader("q")
    servers = ",".join(node.address for node in [leader, *cluster.others(leader)])
    bench = Bench(processes, cluster.follower("q"), tmp_path)
    bench.work("echo before >&2; until [ -e go ]; do sleep 0.05; done; echo after >&2",
               "--lease", "1m")
    bench.add("x", "NAME", "mine")
    logs = leader.spawn("logs", "--queue", "q", "--name", "mine", "--follow", "--server", servers)
    eventually(lambda: logs.stdout == "before\n")
    leader.kill()
    bench.let_go()
    assert (logs.wait(), logs.stdout) == (0, "before\nafter\n")
