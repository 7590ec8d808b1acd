"""Typed jobs, their children, their middleware and their schedules, in a sandbox."""

import asyncio
import contextvars
import dataclasses
import functools
import os
from datetime import date, timedelta

import pytest

import muster
from muster.testing import Sandbox
from muster.values import fields

PATIENCE = 60


@pytest.fixture
def double(app):
    @app.job
    def double(n: int) -> int:
        if n < 0:
            raise muster.Fatal("negative")
        return 2 * n

    return double


def failure_of(handle):
    with pytest.raises(muster.JobFailed) as failure:
        handle.result(PATIENCE)
    return failure.value


def test_a_handle_follows_signals_and_cancels(app, muster_sandbox):
    @app.job
    def gate(job: muster.Job, day: date) -> date:
        job.log("waiting")
        return day + timedelta(days=job.await_signal("go").json())

    muster_sandbox(app)
    handle, other = gate.using(name="a").add(date(2027, 1, 1)), gate.add(date.min)
    with pytest.raises(TimeoutError, match=handle.id):
        handle.result(0.01)
    gate.find("a").signal("go", 2)
    assert gate.get(handle.id).result(PATIENCE) == date(2027, 1, 3)
    assert list(handle.follow()) == [b"waiting"]
    assert other.cancel() and failure_of(other).status == "cancelled"
    assert gate.find("b") is None


def test_a_timeout_says_what_holds_the_job_up(app, muster_sandbox):
    @app.job
    def broken() -> None:
        raise KeyError("price")

    sandbox = muster_sandbox(app)
    handle = broken.add()
    sandbox.drain()
    with pytest.raises(TimeoutError, match="its backoff; its last error: KeyError: 'price'"):
        handle.result(0.01)


def test_a_forgotten_await_fails_the_attempt_and_a_cancelled_call_does_not(app, muster_sandbox):
    @app.job(attempts=1)
    async def pay(job: muster.AsyncJob, forgets: bool) -> None:
        charge = job.step("charge", lambda key: 1)
        await job.step("other", lambda key: 2)
        if not forgets:
            await charge
        asyncio.ensure_future(job.sleep("nap", 3600)).cancel()

    muster_sandbox(app)
    assert "step() was called but never awaited" in failure_of(pay.add(True)).error
    pay.add(False).result(PATIENCE)


@pytest.mark.parametrize("options, error", [
    ({"backoff": 5}, "such as"), ({"delay": "3s"}, "a number of seconds")])
def test_an_option_of_the_wrong_type_is_explained(double, options, error):
    with pytest.raises(TypeError, match=error):
        double.using(**options).add(1)


@pytest.mark.asyncio
async def test_all_of_it_can_be_awaited(app, double, muster_sandbox):
    @app.job
    async def sums(job: muster.AsyncJob, n: int) -> list[int]:
        await double.undo_async("undo", 0)
        await double.spawn_async("apart", 10)
        one, many = await asyncio.gather(
            double.call_async("one", n), double.map_async("many", map(double.prepare, range(n))))
        [child] = await job.join_all("join")
        job.log((await job.await_signal("go")).text)
        await job.sleep("nap", 3600)
        return [one, *many, double.result_of(child)]

    sandbox = muster_sandbox(app)
    handle, other = await app.add_many_async([sums.using(name="a").prepare(2), sums.prepare(0)])
    await (await sums.find_async("a")).signal_async("go", "went")
    await sandbox.drain_async()
    assert (await handle.show_async()).status == "waiting"
    assert await other.cancel_async()
    await sandbox.advance_async(3600)
    assert await handle.result_async(PATIENCE) == [4, 0, 2, 20]
    assert [line async for line in handle.follow_async()] == [b"went"]
    assert await (await double.add_async(4)).result_async(PATIENCE) == 8


def test_what_does_not_fit_at_the_worker_is_fatal(app, double, muster_sandbox):
    @app.job
    def lies() -> int:
        return "1"

    muster_sandbox(app)
    for queue, body, error in [
        ("double", {"n": "1"}, "the body of double: n: expected int, got str"),
        ("double", {"n": 1, "m": 2}, "m: there is no such parameter"),
        ("double", b"", "n: it is missing"), ("double", b"{", "it is not JSON"),
        ("double", [1], "expected an object"), ("lies", b"", "the result of lies: expected int"),
    ]:
        handle = double.get(app.client.add(queue, body))
        assert error in failure_of(handle).error
        assert handle.show().attempt == 1


def test_a_result_is_json_and_none_is_empty(app, muster_sandbox):
    def logged(function):
        return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))

    @app.job
    @logged
    async def echo(text: str | None = "default", /) -> str | None:
        return text

    muster_sandbox(app)
    handles = [echo.add("hi"), echo.add(None), echo.add(), echo.get(app.client.add("echo"))]
    assert [each.result(PATIENCE) for each in handles] == ["hi", None, "default", "default"]
    assert [app.client.wait(each.id).result for each in handles[:2]] == [b'"hi"', b""]


def test_many_jobs_of_several_queues_keep_their_order(app, double, muster_sandbox):
    @app.job(external=True)
    def negate(n: int) -> int: ...

    negate.handler(lambda n: -n)
    muster_sandbox(app)
    handles = app.add_many((negate if n % 3 else double).prepare(n) for n in range(300))
    assert [each.result(PATIENCE) for each in handles] == [
        -n if n % 3 else 2 * n for n in range(300)]
    assert app.add_many([]) == []


def test_a_failed_child_kills_its_parent_at_once_and_its_undo_runs(app, double, muster_sandbox):
    undone = []

    @app.job
    def clean(what: str):
        undone.append(what)

    @app.job
    def parent(numbers: list[int]) -> list[int]:
        clean.undo("undo", "undone")
        clean.then("followed")
        return double.using(priority=3).map("all", map(double.prepare, numbers), fail_fast=True)

    sandbox = muster_sandbox(app)
    assert parent.add([1, 2]).result(PATIENCE) == [2, 4]
    assert parent.add([]).result(PATIENCE) == []
    handle = parent.add([1, -1, 3])
    assert "is dead: Fatal: negative" in failure_of(handle).error
    sandbox.drain()
    assert (handle.show().attempt, undone) == (1, ["followed", "followed", "undone"])
    _, children = app.client.call("JSCAN", "QUEUE", "double", "STATUS", "any", "REPLY", "all")
    assert {fields(each)["priority"] for each in children} == {3}


def test_a_redrive_repeats_a_failed_call_but_no_child_that_succeeded(app, muster_sandbox):
    runs = []

    @app.job
    def child(name: str):
        runs.append(name)
        if name != "good" and runs.count(name) == 1:
            raise muster.Fatal("not yet")

    @app.job
    def parent():
        child.call("one", "called")
        child.map("many", [child.prepare("good"), child.prepare("mapped")])

    muster_sandbox(app)
    handle = parent.add()
    for _ in range(2):
        assert "not yet" in failure_of(handle).error
        app.client.call("REDRIVE", handle.id)
    failure_of(handle)
    assert sorted(runs) == ["called", "called", "good", "mapped"]
    app.client.call("REDRIVE", handle.id, "FROM", "many")
    assert handle.result(PATIENCE) is None


def test_a_call_in_the_wrong_place_says_so(app, double, muster_sandbox):
    @app.job(attempts=1)
    async def blocks():
        double.call("step", 1)

    @app.job(attempts=1)
    def mixes():
        double.map("step", [double.prepare(1), double.using(delay=1).prepare(2)])

    @app.job(attempts=1)
    def loops(job: muster.Job):
        job.for_each("each", [1, 2], double.then)

    muster_sandbox(app)
    assert "then would be lost in a loop" in failure_of(loops.add()).error
    assert "await double.call_async" in failure_of(blocks.add()).error
    assert "with the same options" in failure_of(mixes.add()).error
    with pytest.raises(RuntimeError, match="double.then works only in a handler"):
        double.then(1)


def test_settings_and_schedules_hold_and_a_restart_does_not_double_them(app, muster_sandbox):
    runs = []

    @app.job(attempts=3, backoff=(60, 60), rate=(100, 60), concurrency=2, retention=86400 * 2)
    def flaky(job: muster.Job, label: str):
        runs.append((label, job.attempt))
        if label == "fails":
            raise OSError

    app.schedule("@hourly", flaky.prepare("hourly"))
    sandbox = muster_sandbox(app)
    settings = fields(app.client.call("QCONFIG", "flaky"))
    assert (settings["rate"], settings["retention"]) == (b"100/1m", b"2d")
    flaky.add("fails")
    sandbox.advance(3600)
    app.apply()
    sandbox.advance(3600)
    assert sorted(runs) == [("fails", 1), ("fails", 2), ("fails", 3), ("hourly", 1), ("hourly", 1)]


def test_a_schedule_that_the_server_refuses_is_named(app, double, muster_sandbox):
    app.schedule("61 * * * *", double.prepare(1), name="odd")
    with pytest.raises(muster.MusterError, match="in the schedule 'odd'"):
        muster_sandbox(app)


def test_middleware_nests_and_cannot_swallow_a_failure(app):
    seen, loops, who = [], set(), contextvars.ContextVar("who")

    @app.around_jobs
    async def inner(job):
        seen.append("async")
        yield

    @app.around_jobs
    def outer(job):
        seen.append("plain")
        who.set(job.tenant)
        try:
            yield
        except KeyError as error:
            raise muster.Fatal("mapped") from error
        except OSError:
            pass

    @app.around_adds
    def stamp(call):
        call.options = dataclasses.replace(call.options, tenant="acme")
        yield

    @app.around_worker
    async def pool():
        loops.add(asyncio.get_running_loop())
        yield
        seen.append("pool closed")

    @app.around_worker
    def process():
        asyncio.run(asyncio.sleep(0))
        yield
        seen.append("stopped")

    @app.job
    async def awaited() -> str:
        loops.add(asyncio.get_running_loop())
        return who.get()

    @app.job(attempts=1)
    def plain(error: str = "") -> str:
        if error:
            raise {"key": KeyError, "os": OSError}[error]
        return who.get()

    with Sandbox(app):
        assert awaited.add().result(PATIENCE) == "acme"
        assert app.add_many([plain.prepare()])[0].result(PATIENCE) == "acme"
        assert "mapped" in failure_of(plain.add("key")).error
        assert "OSError" in failure_of(plain.add("os")).error
    assert seen == ["plain", "async", "plain", "plain", "plain", "pool closed", "stopped"]
    assert len(loops) == 1


def test_sandboxes_share_nothing_and_put_everything_back(monkeypatch):
    monkeypatch.setenv("MUSTER_TOKEN", "real")
    app = muster.App("127.0.0.1:1", token="real")
    real = app.client

    @app.job(external=True)
    def elsewhere(): ...

    for _ in range(2):
        with Sandbox(app), muster.Client() as client:
            assert client.call("QLEN", "elsewhere") == 0
            elsewhere.add()
            assert client.call("QLEN", "elsewhere") == 1
    assert (app.client, os.environ["MUSTER_TOKEN"]) == (real, "real")


def test_a_hook_that_fails_fails_the_test(app, double, muster_sandbox):
    @app.around_worker
    def broken():
        raise OSError("no database")
        yield

    with pytest.raises(OSError, match="no database"):
        muster_sandbox(app)
