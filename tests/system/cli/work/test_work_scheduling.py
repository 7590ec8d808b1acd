"""Which jobs `muster work` takes, and how many at once."""

import socket

import pytest
from harness import eventually, is_running
from harness.bench import HELD, await_log

# Notes its start, and runs until there is a file named as its body.
NAMED = 'name=$(cat); echo $name >> starts; until [ -e $name ]; do sleep 0.05; done'


def test_a_command_is_told_of_its_job_and_the_job_of_its_worker(bench):
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    worker = bench.work('printf %s "$MUSTER_ROUND|$MUSTER_KEY|$MUSTER_TENANT|$TRACEPARENT"')
    job = bench.add("x", "KEY", "a b", "TENANT", b"nul\0", "TRACEPARENT", trace)
    assert bench.finished(job)["result"].decode() == rf"0|a b|nul\x00|{trace}"
    assert bench.finished(bench.add())["result"] == b"0|||"
    [started] = [event for event in bench.history(job) if event["event"] == b"started"]
    assert started["worker"].decode() == f"{socket.gethostname()}:{worker.pid}/work"


def test_a_glob_picks_up_queues_that_are_made_later(bench, server):
    server.spawn("work", "mail.*", "--", "printenv", "MUSTER_QUEUE")
    bench.await_fetches(1)
    other = server.call("ADDJOB", "mailbox", "x", 0)
    for queue in ("mail.eu", "mail.us", "mail.asia"):
        job = server.call("ADDJOB", queue, "x", 0)
        assert bench.finished(job)["result"].decode() == f"{queue}\n"
    assert bench.show(other)["status"] == b"ready"


@pytest.mark.parametrize("flags", [(), ("--offers", "gpu=1")])
def test_a_busy_queue_does_not_starve_those_after_it(bench, client, flags):
    needs = ("NEEDS", "gpu=1") if flags else ()
    client.pipeline([["ADDJOB", queue, "x", 0, *needs] for queue in ("q", "b.1", "c")] * 4)
    bench.work("echo $MUSTER_QUEUE >> starts", "empty", "b.*", "c", *flags)
    assert bench.lines("starts", 12) == [["q"], ["b.1"], ["c"]] * 4


def test_offers_are_never_exceeded_and_small_jobs_do_not_starve_a_large_one(bench):
    def add(name, needs):
        return bench.add(name, "NEEDS", needs)

    def end(name, job):
        (bench.folder / name).touch()
        assert bench.finished(job)["status"] == b"succeeded"

    too_large, first, second = add("huge", "ram=9"), add("first", "ram=3"), add("second", "ram=3")
    large, small = add("large", "ram=8"), add("small", "ram=1")
    bench.work(NAMED, "--concurrency", 4, "--offers", "ram=8,gpu=1")
    assert sorted(bench.lines("starts", 2)) == [["first"], ["second"]]
    end("first", first)
    # A job that needs nothing passes, which shows that the worker has fetched in the meantime.
    end("plain", bench.add("plain"))
    end("second", second)
    assert bench.lines("starts", 4)[2:] == [["plain"], ["large"]]
    assert bench.show(small)["status"] == b"ready"
    end("large", large)
    end("small", small)
    assert bench.show(too_large)["status"] == b"ready"


def test_a_range_of_concurrency_follows_the_backlog(bench):
    worker = bench.work(HELD, "--concurrency", "1:4")
    bench.await_fetches(1)
    jobs = bench.add_many(range(6))
    bench.lines("starts", 4)
    assert bench.counts()["ready"] == 2
    bench.let_go()
    assert [bench.finished(job)["attempt"] for job in jobs] == [1] * 6
    await_log(worker, "shrinks to 1 slot")
    bench.await_fetches(1)
    assert worker.stop() == 0


@pytest.mark.parametrize("ending", ["exit 75", "sleep 600"])
def test_a_script_that_has_suspended_its_job_is_stopped_without_a_warning(bench, server, ending):
    worker = bench.work(f'[ "$(cat)" = task ] || exit 0; {HELD}; {ending}', "--lease", "1h")
    job = bench.add("task")
    [(pid, token)] = bench.lines("starts")
    assert server.client().refused("SLEEP", token, "nap", "1h").code == "SUSPENDED"
    bench.let_go()
    eventually(lambda: not is_running(int(pid)))
    assert bench.finished(bench.add())["status"] == b"succeeded"
    assert bench.show(job).items() >= {"status": b"waiting", "failures": 0}.items()
    assert worker.stop() == 0
    assert "warn" not in worker.stderr.lower()
