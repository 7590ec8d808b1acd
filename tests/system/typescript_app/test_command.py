"""muster-node work."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness import SANITIZED, eventually, fields, is_running

pytestmark = [
    pytest.mark.xdist_group("typescript_app"),
    pytest.mark.skipif(SANITIZED, reason="the clients have no C++ in them"),
]

IMPORT = 'import { App } from "muster-client";'
ONE = 'const app = new App(); app.job("one", () => 1);'


def add(server, queue, *options):
    return server.call("ADDJOB", queue, "", 0, *options)


def outcome(server, job):
    eventually(lambda: fields(server.call("SHOW", job))["finished-at"], "the job to end")
    return server.call("WAITJOB", job, 1)


def holding(project, server, *flags):
    worker = project.work("worker.cjs", *flags, server=server)
    job = add(server, "hold")
    eventually(lambda: "holding" in worker.stdout, "the job to start")
    return worker, job


def started(worker):
    return [int(pid) for pid in re.findall(r"started (\d+)", worker.stdout)]


@pytest.mark.parametrize("target, source, env", [
    ("default.mjs", f"{IMPORT} {ONE} await null; export default app; export {{ app }};", {}),
    ("whole.cjs", f'const {{ App }} = require("muster-client"); {ONE} module.exports = app;', {}),
    ("two.mjs:app", f"{IMPORT} export const other = new App(); export {ONE}", {}),
    ("typed.ts", f"{IMPORT} enum E {{}} export {ONE}", {"NODE_OPTIONS": "--import tsx"}),
    ("typed.cts", f"{IMPORT} enum E {{}} export {ONE}", {"NODE_OPTIONS": "--require tsx/cjs"}),
])
def test_it_loads(project, server, target, source, env):
    (project.home / target.split(":")[0]).write_text(source)
    worker = project.work(target, server=server, env=env)
    assert outcome(server, add(server, "one")) == [b"succeeded", b"1"]
    assert worker.stop() == 0


@pytest.mark.parametrize("arguments, source, code, said", [
    ("nowhere.js", None, 2, "there is no file .*/nowhere.js"),
    ("bad.mjs", "export const n = 1;", 2, "exports no App"),
    ("bad.mjs", f"{IMPORT} export const app = new App();", 2, "no job or actor with a handler"),
    ("bad.mjs", f"{IMPORT} export const a = new App(), b = new App();", 2, "as in bad.mjs:a"),
    ("bad.mjs", f'{IMPORT} export {ONE} app.job("one");', 1, "'one' is declared twice"),
    ("bad.mjs", f'{IMPORT} export {ONE} app.aroundWorker(() => no());', 1, "no is not defined"),
    ("bad.coffee", "", 2, "--import tsx"),
    ("worker.cjs --only pid mail", None, 2, "no handler for 'mail'; it has pid, crash"),
    ("worker.cjs --concurrency 0", None, 2, "--concurrency is a number"),
    ("worker.cjs --grace soon", None, 2, 'such as "30s"'),
    ("worker.cjs --max-jobs 5", None, 2, "needs --processes"),
    ("worker.cjs --processes 2 --concurrency 2", None, 2, "cannot go with"),
])
def test_it_names_a_mistake(project, arguments, source, code, said):
    if source is not None:
        (project.home / arguments).write_text(source)
    ran = project.node(project.cli, "work", *arguments.split(), expect=code)
    assert re.search(said, ran.stderr)


def test_a_signal_lets_running_jobs_end(project, server):
    worker, job = holding(project, server, "--only", "hold", "counters")
    left = add(server, "pid")
    worker.signal(signal.SIGHUP)
    eventually(lambda: "stopping" in worker.stdout, "the worker to hear it")
    worker.signal(signal.SIGUSR2)
    assert worker.wait() == 0 and "stopped" in worker.stdout
    assert outcome(server, job) == [b"succeeded", b'"released"']
    assert fields(server.call("SHOW", left))["status"] == b"ready"


@pytest.mark.parametrize("flags", [(), ("--processes", "1")])
def test_a_drain_ends_the_command(flags, project, server):
    worker = project.work("worker.cjs", *flags, server=server)
    [listed] = eventually(lambda: server.call("WORKERS"), "the worker to check in")
    assert server.call("DRAIN", fields(listed)["name"]) == 1
    assert worker.wait() == 0 and "stopped" in worker.stdout


def test_a_second_signal_hands_them_back(project, server):
    worker, job = holding(project, server, "--grace", "1h")
    eventually(lambda: worker.signal(signal.SIGTERM) or "handing" in worker.stdout, "a second")
    assert worker.wait() == 0
    shown = fields(server.call("SHOW", job))
    assert (shown["status"], shown["attempt"]) == (b"ready", 0)


def test_a_worker_that_has_no_node_yet_stops(project, ports):
    worker = project.work("worker.cjs", server=None, env={"IN_CODE": f"127.0.0.1:{ports.take()}"})
    eventually(lambda: "working" in worker.stdout, "the worker to start")
    assert worker.stop() == 0
    assert not started(worker) and not worker.stderr


def test_stray_errors_cost_other_jobs_nothing(project, server):
    worker, held = holding(project, server, "--grace", "1h")
    stray = add(server, "stray")
    eventually(lambda: re.search(f"rejection in job {stray}.*nobody listens", worker.stderr),
               "the rejection to be logged")
    status, error = outcome(server, add(server, "throw", "ATTEMPTS", 1))
    assert status == b"dead" and b"SyntaxError" in error
    worker.signal(signal.SIGUSR2)
    assert worker.wait() == 1 and "uncaught exception" in worker.stderr
    assert outcome(server, held)[0] == b"succeeded"
    assert fields(server.call("SHOW", held))["attempt"] == 1


def test_processes_are_supervised(project, server):
    worker = project.work("worker.cjs", "--processes", "1", "--max-jobs", "3", server=None,
                          env={"IN_CODE": server.address})
    first = outcome(server, add(server, "pid"))[1]
    assert outcome(server, add(server, "crash"))[0] == b"dead"
    assert outcome(server, add(server, "pid"))[1] not in (first, b"%d" % worker.pid)
    replies = [server.call("ASK", "counters", "ada", '{"Add": 2}')[2] for _ in range(3)]
    assert replies == [b"2", b"4", b"6"] and len(started(worker)) >= 3
    assert worker.stop() == 0
    assert not any(map(is_running, started(worker)))


def test_processes_are_replaced_at_sighup(project, server):
    worker = project.work("worker.cjs", "--processes", "1", server=server)
    old = int(outcome(server, add(server, "pid"))[1])
    worker.signal(signal.SIGHUP)
    eventually(lambda: not is_running(old), "the old process to end")
    assert int(outcome(server, add(server, "pid"))[1]) == started(worker)[1]
    assert worker.stop() == 0 and f"stopped {old}" in worker.stdout


def test_processes_drain_when_their_parent_is_killed(project, server):
    worker, job = holding(project, server, "--processes", "1")
    [child] = started(worker)
    worker.kill()
    os.kill(child, signal.SIGUSR2)
    assert outcome(server, job)[0] == b"succeeded"
    eventually(lambda: not is_running(child), "the child to end")
    assert f"stopped {child}" in worker.stdout


def test_a_workers_token_needs_no_right_to_apply(project, new_server):
    tokens = {role: {"MUSTER_TOKEN": role * 8} for role in ("admin", "worker")}
    grants = json.dumps([{"token": role * 8, "role": role} for role in tokens])
    server = new_server("--tokens", grants)
    (project.home / "cron.mjs").write_text(
        f'{IMPORT} export const app = new App();'
        'app.job("tick", () => console.log("tick")).schedule("* * * * * *");')

    refused = project.node(project.cli, "work", "cron.mjs", server=server, env=tokens["worker"],
                           expect=1)
    assert "--no-apply" in refused.stderr
    project.node(project.cli, "apply", "cron.mjs", server=server, env=tokens["admin"])
    worker = project.work("cron.mjs", "--no-apply", server=server, env=tokens["worker"])
    eventually(lambda: "\ntick\n" in worker.stdout, "the schedule to fire")


def test_a_signal_to_every_process_counts_once(project, server):
    worker, job = holding(project, server, "--processes", "1", "--grace", "1h")
    [child] = started(worker)
    supervisor = int(Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text())
    for pid in supervisor, worker.pid, child:
        os.kill(pid, signal.SIGTERM)
    eventually(lambda: "stopping" in worker.stdout, "the child to hear it")
    os.kill(child, signal.SIGUSR2)
    assert worker.wait() == 0
    assert server.call("WAITJOB", job, 1) == [b"succeeded", b'"released"']
