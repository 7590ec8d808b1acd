"""`muster work`, with real commands. More of its faults are in faults/."""

import json
import signal

import pytest
from harness import eventually, fields, is_running
from harness.bench import HELD, await_log
from harness.proxy import Proxy

LIMIT = 16 << 20


def test_a_command_gets_the_body_and_its_variables_and_no_shell(bench, server):
    script = 'cat; echo " $1 $MUSTER_JOB_ID $MUSTER_QUEUE $MUSTER_ATTEMPT $MUSTER_SERVER"'
    server.spawn("work", "[a,b]", "q", "--", "sh", "-c", script, "--", "$(id);--json")
    for queue in ("q", "[a,b]"):
        job = server.call("ADDJOB", queue, b"\x00\xff", 0)
        expected = f" $(id);--json {job} {queue} 1 {server.address}\n"
        assert bench.finished(job)["result"] == b"\x00\xff" + expected.encode()


def test_a_command_starts_with_the_usual_signal_handling(bench):
    bench.server.spawn("work", "q", "--", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    masks = bench.finished(bench.add())["result"].split()[1::2]
    ours = sum(1 << number - 1 for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE))
    assert [int(mask, 16) & ours for mask in masks] == [0, 0]


def test_any_other_end_fails_the_attempt_with_its_cause(bench):
    worker = bench.work('eval "$(cat)"', "--json")

    def fail(script):
        shown = bench.finished(bench.add(script, "ATTEMPTS", 1))
        assert shown["status"] == b"dead"
        return shown

    assert fail("echo out; echo no paper >&2; exit 3")["error"] == b"exit code 3: no paper"
    crashed = fail("kill -KILL $$")
    assert (crashed["error"], crashed["crashes"]) == (b"signal SIGKILL", 1)
    error = fail("seq 300000 >&2; exit 1")["error"]
    assert error.startswith(b"exit code 1: ...") and error.endswith(b"\n299999\n300000")
    assert b"limit of 16777216 bytes" in fail("yes")["error"]
    assert bench.finished(bench.add("echo fine"))["result"] == b"fine\n"

    assert worker.stop() == 0
    log = [json.loads(line)["message"] for line in worker.stderr.splitlines()]
    assert any(crashed["id"].decode() in line and "SIGKILL" in line for line in log)


@pytest.mark.parametrize("script, result", [
    ("tee /dev/stderr", b"x" * LIMIT),
    ("head -c 1000000 /dev/zero", bytes(1_000_000)),
    ("exec <&- >&- 2>&-; sleep 0.1", b""),
    ("sleep 600 & printf left", b"left"),
], ids=["copies it", "never reads it", "closes its streams", "leaves a child with them"])
def test_the_largest_body_blocks_no_command(bench, script, result):
    bench.work(script)
    shown = bench.finished(bench.add(b"x" * LIMIT, "ATTEMPTS", 1))
    assert (shown["status"], shown["result"] == result) == (b"succeeded", True)


def test_a_command_that_cannot_run_costs_no_attempt(bench, server, tmp_path):
    job = bench.add("x", "ATTEMPTS", 1)
    (tmp_path / "plain").write_text("echo\n")
    (tmp_path / "crlf").write_bytes(b"#!/bin/sh\r\necho\r\n")
    (tmp_path / "crlf").chmod(0o755)
    for command, cause in [("no-such-program", "not found in PATH"), ("echo hi", "no shell"),
                           ("./plain", "Permission denied"), ("./crlf", "#! line")]:
        refusal = server.run("work", "q", "--", command, cwd=tmp_path, expect=1).stderr
        assert f"cannot run '{command}'" in refusal and cause in refusal
        assert bench.show(job).items() >= {"status": b"ready", "attempt": 0}.items()


def test_concurrency_is_reached_and_not_passed(bench):
    jobs = [bench.add() for _ in range(5)]
    bench.work(HELD, "--concurrency", 3)
    bench.lines("starts", 3)
    assert bench.server.call("QLEN", "q") == 2
    bench.let_go()
    assert [bench.finished(job)["result"] for job in jobs] == [b"done"] * 5


def test_a_command_is_killed_once_its_job_is_no_longer_its_own(bench):
    bench.work("trap '' TERM; " + HELD, "--lease", "1s")
    job = bench.add()
    [(pid, _)] = bench.lines("starts")
    bench.server.call("DELJOB", job)
    eventually(lambda: not is_running(int(pid)))


def test_a_result_that_a_stopping_worker_cannot_deliver_is_named(bench, server):
    worker, job = bench.work(HELD, "--lease", "1m"), bench.add()
    bench.lines("starts")
    server.kill()
    bench.let_go()
    assert worker.stop() == 0
    assert f"job={job} queue=q attempt=1 outcome is unconfirmed" in worker.stderr


def test_a_result_on_a_slow_link_is_sent_once(bench, server):
    """It is on its way for longer than its lease, and than a worker bears with a silent server."""
    size = 2 << 20
    with Proxy(server.port, rate=size / 7) as link:
        bench.work(f"head -c {size} /dev/zero", "--server", link.address, "--lease", "5s")
        assert bench.finished(bench.add())["result"] == bytes(size)
        assert link.requests.count(b"FINISH") == 1


def test_workers_that_stop_as_jobs_arrive_strand_none(bench, client):
    for _ in range(5):
        worker = bench.work("true", "--concurrency", 8, "--lease", "1h")
        bench.await_fetches(8)
        worker.signal(signal.SIGTERM)
        client.pipeline([["ADDJOB", "q", "x", 0]] * 4)
        assert worker.wait() == 0
        eventually(lambda: fields(client.call("QSTAT", "q"))["running"] == 0)
        for job in client.call("QPEEK", "q", 4):
            assert bench.show(job[1])["attempt"] == 0
            client.call("DELJOB", job[1])


def test_a_worker_waits_for_its_server_and_rides_out_a_crash(bench, server):
    server.stop()
    worker = bench.work(HELD, "--lease", "1m", "--concurrency", 2)
    await_log(worker, "Connection refused")
    server.start()
    job = bench.add()
    [(pid, _)] = bench.lines("starts")

    server.kill()
    bench.let_go()
    eventually(lambda: not is_running(int(pid)))
    server.start()
    assert bench.finished(job).items() >= {"result": b"done", "attempt": 1}.items()
    assert bench.finished(bench.add())["result"] == b"done"
