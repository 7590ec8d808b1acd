"""Usage: python_asyncio.py NAME QUEUE. What is particular to asyncio, and to the keeper."""

import asyncio
import contextlib
import logging
import os
import signal
import ssl
import sys
import threading
from pathlib import Path

import muster
from muster import NewJob, Options

client = muster.AsyncClient()
queue = sys.argv[2]
records = []
ONCE = Options(attempts=1)


class Recorder(logging.Handler):
    emit = records.append


logging.root.addHandler(recorder := Recorder())


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


async def reaches(job, status):
    while (await client.show(job))["status"] != status:
        await asyncio.sleep(0.01)
    return job


async def result_of(job):
    ended = await client.wait(job)
    assert ended.status == "succeeded", ended
    return ended.result.text


async def raised(kind, work):
    try:
        await work
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__} was raised")


@contextlib.asynccontextmanager
async def working(handler, queues=queue, by=client, **options):
    stop = asyncio.Event()
    async with asyncio.TaskGroup() as group:
        group.create_task(by.work(queues, handler, stop=stop, **options))
        yield
        stop.set()


def open_files():
    return len(os.listdir("/proc/self/fd"))


def keepers():
    return [int(child) for thread in Path("/proc/self/task").iterdir()
            for child in (thread / "children").read_text().split()]


async def echo(job):
    return job.body


async def crowds():
    """Ten thousand calls have few sockets, and the last wait is not held up by those before it."""
    jobs = await asyncio.gather(*(client.add(queue, number) for number in range(10_000)))
    assert len(set(jobs)) == 10_000 and open_files() < 20
    waits = [asyncio.create_task(client.wait(job)) for job in jobs]
    await client.cancel(jobs[-1])
    assert (await waits[-1]).status == "cancelled"
    assert open_files() < 200 and sum(wait.done() for wait in waits) == 1


async def cancelled_calls():
    jobs = await client.add_many(queue, range(200))
    shows = [asyncio.create_task(client.show(job)) for job in jobs]
    await asyncio.sleep(0)
    for show in shows[::2]:
        show.cancel()
    assert [int((await show)["body"]) for show in shows[1::2]] == list(range(1, 200, 2))
    await raised(TimeoutError, asyncio.wait_for(client.wait(jobs[0]), 0.05))
    await client.cancel(jobs[0])
    assert await client.wait(jobs[1], 0.01) is None


async def adding_many():
    named = NewJob("named", Options(name="only"))
    jobs = await client.add_many(queue, [*range(2_500), named, named], Options(priority=3))
    assert len(set(jobs)) == 2_501 and jobs[-1] == await client.find(queue, "only")
    shown = await client.show(jobs[2_000])
    assert (shown["body"], shown["priority"]) == (b"2000", 3)
    await raised(TypeError, client.add_many("none", [*range(2_000), object()]))
    assert await client.call("QLEN", "none") == 0
    error = await raised(muster.MusterError, client.add_many(
        "some", ["a", NewJob("b", Options(key="k" * 513)), "c"]))
    assert (error.code, list(map(bool, error.added))) == ("TOOBIG", [True, False, True])


async def many_handlers():
    """A thousand run at once, and then are warm at once, on no threads of their own."""
    together, starts = asyncio.Barrier(1_000), []

    async def handle(job):
        starts.append(job.id)
        await together.wait()
        await job.await_signal("go")
        return threading.active_count()

    jobs = await client.add_many(queue, range(1_000), ONCE)
    async with working(handle, concurrency=1_000, lease=600):
        for job in jobs:
            await reaches(job, b"waiting")
        await asyncio.gather(*(client.signal(job, "go") for job in jobs))
        assert max([int(await result_of(job)) for job in jobs]) < 10
    assert len(starts) == 1_000


async def cancelled_waits():
    """A wait that is given up takes the lease back, uses up no signal, and frees its name."""
    async def handle(job):
        for wait in (job.await_signal("go"), job.all(job.await_signal("go"))):
            waiting = asyncio.create_task(wait)
            await asyncio.wait([waiting, asyncio.create_task(reaches(job.id, b"waiting"))],
                               return_when=asyncio.FIRST_COMPLETED)
            waiting.cancel()
            await reaches(job.id, b"running")
        await client.signal(job.id, "go", "on")
        async with asyncio.TaskGroup() as group:
            steps = [group.create_task(job.step(str(n), lambda key, n=n: n)) for n in range(100)]
            go = group.create_task(job.await_signal("go"))
        return f"{go.result().text} {sum(step.result() for step in steps)}"

    async with working(handle):
        assert await result_of(await client.add(queue, options=ONCE)) == "on 4950"


async def mixed():
    """One worker has both kinds of handler, and makes only the named queue one of actors."""
    async def count(job):
        job.state = (job.state or 0) + 1
        logging.warning("counted")
        return job.state

    def plain(job):
        assert muster.current_job() is job and isinstance(job, muster.Job)
        job.for_each("rows", [1], lambda _: in_loop.append(job.is_in_loop))
        in_loop.append(job.is_in_loop)
        job.step("bad", lambda key: job.then(queue))

    in_loop = []
    recorder.addFilter(muster.JobFields())
    handlers = {"counters": count, "plain": plain}
    async with working(handlers, list(handlers), actors=["counters"]):
        assert [(await client.actor("counters", "a").ask()).json() for _ in range(3)] == [1, 2, 3]
        ended = await client.wait(job := await client.add("plain", options=ONCE))
    assert "would be lost in a step's action" in ended.error, ended
    assert muster.current_job() is None and in_loop == [True, False]
    assert [(each.queue, each.attempt) for each in records] == \
        [("counters", 1)] * 3 + [("plain", 1)]
    assert records[-1].job_id == job
    settings = await client.call("QCONFIG", "plain")
    assert settings[settings.index(b"actors") + 1] == b"no"
    assert "no handler" in str(await raised(ValueError, client.work("other", handlers)))


async def cancelled_work():
    """The first cancellation is a stop, and the second ends the grace."""
    started, go_on = [], asyncio.Event()

    async def handle(job):
        started.append(job.id)
        await (go_on if job.body == b"brief" else asyncio.Event()).wait()

    work = asyncio.create_task(client.work(queue, handle, concurrency=2, grace=600))
    brief, endless = await client.add_many(queue, ["brief", "endless"])
    await until(lambda: len(started) == 2)
    work.cancel()
    go_on.set()
    await result_of(brief)
    work.cancel()
    await raised(asyncio.CancelledError, work)
    shown = await client.show(endless)
    assert (shown["status"], shown["attempt"], keepers()) == (b"ready", 0, [])


def ending_loop():
    """A program that leaves `asyncio.run` with its worker running uses up no attempt."""
    started, tasks = [], []

    async def handle(job):
        started.append(job.id)
        await asyncio.Event().wait()

    async def main():
        tasks.append(asyncio.create_task(client.work(queue, handle, concurrency=10)))
        await client.add_many(queue, range(10), ONCE)
        await until(lambda: len(started) == 10)

    asyncio.run(main())
    assert muster.Client().call("QLEN", queue) == 10


async def refused_finish():
    async def handle(job):
        job.then(queue, options=Options(key="k" * 513))

    async with working(handle):
        assert "TOOBIG" in (await client.wait(await client.add(queue, options=ONCE))).error


async def killed_keeper():
    """The next one takes over the lease and the slots. A service manager's signal is ignored."""
    async def handle(job):
        if job.body == b"kills":
            [keeper] = keepers()
            os.kill(keeper, signal.SIGTERM)
            await result_of(await client.add(queue))
            assert keepers() == [keeper]
            os.kill(keeper, signal.SIGKILL)
            await until(lambda: set(keepers()) - {keeper})
            await result_of(await client.add(queue))
            while (left := await time_left(job)) >= await time_left(job) or not left:
                pass

    async def time_left(job):
        await asyncio.sleep(0.05)
        return (await client.show(job.id))["next-requeue-within"]

    async with working(handle, concurrency=2, lease=60):
        await result_of(await client.add(queue, "kills", ONCE))


async def early_stops():
    """Each stop meets the keeper's fetches at another stage, from before its start to its jobs."""
    jobs = await client.add_many(queue, range(2000), ONCE)
    for delay in range(0, 120, 4):
        stop = asyncio.Event()
        asyncio.get_running_loop().call_later(delay / 1000, stop.set)
        await client.work(queue, echo, concurrency=4, stop=stop)
        assert muster.values.fields(await client.call("QSTAT", queue))["running"] == 0
    shown = await asyncio.gather(*map(client.show, jobs))
    assert {each["status"] for each in shown} <= {b"ready", b"succeeded"}


async def kept():
    """Under --keep a task stays warm, an actor has its state, and a refusal fails a job."""
    supervisor = await asyncio.create_subprocess_exec(
        os.environ["MUSTER"], "work", queue, "counters", "--keep", "--", sys.executable, __file__,
        "kept_child", queue, stderr=asyncio.subprocess.PIPE)
    try:
        assert "513" in (await client.wait(await client.add(queue, "refused", ONCE))).error
        job = await reaches(await client.add(queue, options=ONCE), b"waiting")
        assert [(await client.actor("counters", "a").ask()).json() for _ in range(3)] == [1, 2, 3]
        await client.signal(job, "go")
        assert await result_of(job) == "2"
    finally:
        supervisor.terminate()
    _, log = await supervisor.communicate()
    assert supervisor.returncode == 0 and b"Traceback" not in log, log


async def kept_child():
    starts = []

    async def task(job):
        starts.append(job.id)
        if job.body == b"refused":
            return job.then(queue, options=Options(key="k" * 513))
        await job.await_signal("go")
        return len(starts)

    def count(job):
        job.state = (job.state or 0) + 1
        return job.state

    await client.work([queue, "counters"], {queue: task, "counters": count}, actors=["counters"])


def interrupted():
    """Ctrl-C is a stop, and another ends the grace."""
    def handle(job):
        for waits_in in ("wait", "_wind_down"):
            while sys._current_frames()[main].f_code.co_name != waits_in:
                job.stop.wait(0.01)
            signal.pthread_kill(main, signal.SIGINT)
        job.stop.wait()

    main, plain = threading.get_ident(), muster.Client()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    job = plain.add(queue)
    with contextlib.suppress(KeyboardInterrupt):
        plain.work(queue, handle, grace=600)
    assert (plain.show(job)["status"], keepers()) == (b"ready", [])


async def too_many_hangs():
    """Past 64 abandoned handlers a slot stays empty, until one of them returns."""
    started, go_on = [], threading.Event()

    def handle(job):
        started.append(job.id)
        go_on.wait()

    jobs = await client.add_many(queue, range(64 + 40))
    async with working(handle, concurrency=40, stop_timeout=0):
        for count in (40, 80, 104):
            await until(lambda: len(started) == count)
            await client.call("CANCEL", *started)
        await until(lambda: len(records) == len(jobs))
        last = await client.add(queue)
        assert await client.wait(last, 0.3) is None and last not in started
        go_on.set()
        await result_of(last)


async def pinned():
    """The context trusts the node's own certificate, which it does not list as an authority."""
    tls = ssl.create_default_context(cafile=os.environ["PINNED"])
    assert not tls.get_ca_certs()
    secured = muster.AsyncClient(tls=tls, token=os.environ["TOKEN"])
    async with working(echo, by=secured):
        assert (await secured.wait(await secured.add(queue, "hi"))).result == b"hi"
        assert os.environ["TOKEN"] not in Path(f"/proc/{keepers()[0]}/cmdline").read_text()
    assert not records


async def web():
    import aiohttp.test_utils
    import aiohttp.web

    async def shout(request):
        job = await client.add(queue, await request.text())
        return aiohttp.web.Response(text=await result_of(job))

    async def run_worker(_):
        async with working(lambda job: job.body.upper(), concurrency=4):
            yield

    async def post(text):
        return await (await browser.post("/", data=text)).text()

    app = aiohttp.web.Application()
    app.router.add_post("/", shout)
    app.cleanup_ctx.append(run_worker)
    async with aiohttp.test_utils.TestClient(aiohttp.test_utils.TestServer(app)) as browser:
        assert await asyncio.gather(*(post(f"a{n}") for n in range(200))) == \
            [f"A{n}" for n in range(200)]


def forks():
    """As a server that loads its application, which makes a call, and then forks its workers."""
    async def serve(name):
        for number in range(20):
            body = f"{name} {number}"
            assert await result_of(await client.add(queue, body)) == body

    asyncio.run(client.call("PING"))
    before = open_files()
    for _ in range(5):
        asyncio.run(client.call("PING"))
    assert open_files() == before
    loop = asyncio.new_event_loop()
    loop.run_until_complete(client.call("PING"))
    children = []
    for name in range(3):
        if not (child := os.fork()):
            asyncio.run(serve(name))
            os._exit(0)
        children.append(child)
    stop = threading.Event()
    worker = threading.Thread(target=lambda: muster.Client().work(queue, echo, stop=stop))
    worker.start()
    loop.run_until_complete(serve("parent"))
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * 3
    stop.set()
    worker.join()


async def traces():
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider, export
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(export.SimpleSpanProcessor(exported := InMemorySpanExporter()))

    async def parent(job):
        await job.step("once", lambda key: 1)
        if job.attempt == 1:
            raise muster.RetryAfter(0)
        await job.map("parts", "child", [1])

    handlers = {"parent": parent, "child": lambda job: job.step("inner", len)}
    async with working(handlers, list(handlers)):
        with trace.get_tracer("test").start_as_current_span("request"):
            job = await client.add("parent")
        await result_of(job)
    spans = {span.context.span_id: span for span in exported.get_finished_spans()}
    assert sorted((span.name, span.kind.name, spans[span.parent.span_id].name)
                  for span in spans.values() if span.parent) == [
        ("process child", "CONSUMER", "process parent"),
        *[("process parent", "CONSUMER", "request")] * 2,
        ("step inner", "INTERNAL", "process child"), ("step once", "INTERNAL", "process parent")]


if scenario := globals()[sys.argv[1]]():
    asyncio.run(scenario)
assert not [each.getMessage() for each in records if each.name == "asyncio"], records
