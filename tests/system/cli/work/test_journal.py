"""What is special about scripts whose journal `muster work` keeps. tasks/ has what all languages
share."""

import signal

import pytest
from harness import eventually, fields, is_running
from harness.bench import await_log

WARM = ["--max-warm", "4"]


def gate(name):
    return f"until [ -e {name} ]; do sleep 0.05; done"


def test_a_step_that_starts_after_its_sibling_sleeps_runs_before_the_task_waits(scripts):
    job = scripts.start("""
        muster sleep night 10h &
        (sleep 0.3; muster step late -- echo done) &
        wait""")
    scripts.until(job, "waiting")
    assert scripts.server.run("show", job, "--step", "late").stdout == "done\n"


def test_so_does_one_whose_shell_has_ended(scripts):
    job = scripts.start("""
        { muster sleep night 10h & (sleep 0.3; muster step late -- echo done) & } | cat""")
    scripts.until(job, "waiting")
    assert scripts.server.run("show", job, "--step", "late").stdout == "done\n"


def test_a_process_in_the_background_does_not_keep_a_task_from_waiting(scripts):
    job = scripts.start("sleep 600 & echo $! > helper; muster await go | cat")
    scripts.until(job, "waiting")
    eventually(lambda: not is_running(int(scripts.lines("helper")[0])))


def test_a_wait_that_is_killed_takes_no_signal(scripts, server):
    job = scripts.start(f"""set -e
        muster step slow -- sh -c '{gate("go")}' &
        muster await impatient --for vote & waiter=$!
        {gate("enough")}
        kill $waiter; wait $waiter || muster step killed -- true
        wait
        muster await patient --for vote""")
    eventually(lambda: server.call("STEPSHOW", job, "impatient"))
    scripts.open("enough")
    eventually(lambda: server.call("STEPSHOW", job, "killed"))
    server.run("signal", job, "vote", "yes")
    scripts.open("go")
    assert scripts.until(job, "succeeded")["result"] == "yes"


@pytest.mark.parametrize("flags", [[], WARM], ids=["cold", "warm"])
def test_a_fallback_runs_only_once_the_attempts_are_used_up(scripts, flags):
    job = scripts.start("""
        muster step pay --attempts 3 --backoff 100ms -- sh -c 'echo try >> ran; echo half; exit 7' \
            || echo fallback $? | tee -a ran""", "ATTEMPTS", 1, flags=flags)
    assert scripts.until(job, "succeeded")["result"] == "fallback 7\n"
    assert scripts.lines("ran") == ["try", "try", "try", "fallback 7"]


def test_a_step_that_has_given_up_exits_with_the_same_code_in_a_replay(scripts):
    job = scripts.start("""set -e
        muster step a --attempts 1 -- sh -c 'kill -SEGV $$' || echo $? >> codes
        muster step b --attempts 1 -- no-such || echo $? >> codes
        muster sleep nap 300ms""")
    scripts.until(job, "succeeded")
    assert set(zip(*[iter(scripts.lines("codes"))] * 2)) == {("139", "127")}


@pytest.mark.parametrize("feed", ["echo body |", "echo body > file; <file", ""],
                         ids=["a pipe", "a file", "the job's body"])
def test_each_attempt_of_a_step_reads_the_same_input(scripts, feed):
    job = scripts.start(f"""{feed} muster step a --attempts 3 --backoff 0 -- \
        sh -c 'echo $(cat) >> got; [ $(wc -l < got) = 3 ]'""", flags=WARM)
    scripts.until(job, "succeeded")
    assert scripts.lines("got") == ["body"] * 3


def test_a_step_that_swallows_a_wait_of_its_own_is_not_recorded(scripts, server):
    job = scripts.start("""muster step outer -- sh -c 'echo "got $(muster await go)"'""")
    scripts.until(job, "waiting")
    server.run("signal", job, "go", "it")
    assert scripts.until(job, "succeeded")["result"] == "got it\n"


def test_a_repeated_name_parks_a_script_that_ignores_it(scripts):
    job = scripts.start("muster sleep nap 0; while :; do muster sleep nap 0; done")
    shown = eventually(lambda: (shown := scripts.show(job))["parked"] and shown)
    assert "'nap' is used twice" in shown["error"]


def test_a_stopping_worker_starts_neither_the_next_step_nor_its_fallback(scripts):
    job = scripts.start(f"""
        muster step a -- sh -c 'echo a >> ran; {gate("go")}; muster write out late'
        muster step b -- sh -c 'echo b >> ran' || echo fallback >> ran""", "ATTEMPTS", 1)
    eventually(lambda: scripts.lines("ran"))
    scripts.worker.signal(signal.SIGTERM)
    await_log(scripts.worker, "stopping")
    scripts.open("go")
    assert scripts.worker.wait() == 0
    assert (scripts.show(job)["status"], scripts.lines("ran")) == ("ready", ["a"])
    assert scripts.log(job, "--stream", "out") == ["late"]


def test_the_last_progress_is_kept_when_the_script_ends_at_once(scripts):
    job = scripts.start("muster progress one; muster progress two")
    assert scripts.until(job, "succeeded")["progress"] == "two"


def test_no_more_scripts_are_warm_than_allowed_nor_for_longer(scripts, server):
    def warm():
        return [pid for pid in scripts.lines("pids") if is_running(int(pid))]

    script = "echo $$ >> pids; muster await go"
    worker = scripts.work("sh", "-c", script, flags=["--max-warm", "2", "--max-warm-idle", "1h"])
    for _ in range(4):
        scripts.until(server.call("ADDJOB", "q", "x", 0), "waiting")
    eventually(lambda: warm() == scripts.lines("pids")[2:])
    assert worker.stop() == 0
    assert not warm()

    job = scripts.start(script, flags=["--max-warm", "2", "--max-warm-idle", "100ms"])
    scripts.until(job, "waiting")
    eventually(lambda: not warm())
    server.run("signal", job, "go", "on")
    assert scripts.until(job, "succeeded").items() >= {"result": "on", "attempt": 1}.items()


def test_a_warm_script_that_is_killed_costs_its_job_nothing(scripts, server, processes):
    job = scripts.start("echo $$ >> pids; muster await go; exit", "ATTEMPTS", 1, flags=WARM)
    scripts.until(job, "waiting")
    other = server.call("ADDJOB", "q", "x", 0)  # With one slot, this shows that the first is warm.
    scripts.until(other, "waiting")
    processes.run("sh", "-c", f"kill -KILL {scripts.lines('pids')[0]}")
    eventually(lambda: not is_running(int(scripts.lines("pids")[0])))
    server.run("signal", job, "go", "on")
    assert scripts.until(job, "succeeded")["result"] == "on"


def test_a_script_without_its_worker_asks_the_server(scripts, server):
    job = scripts.start("""set -e; unset MUSTER_WORKER
        muster step a -- sh -c 'echo a >> ran'; muster sleep nap 1ms; echo done""")
    assert scripts.until(job, "succeeded")["result"] == "done\n"
    assert scripts.lines("ran") == ["a"]
    assert fields(server.call("SHOW", job))["attempt"] == 1
