"""Usage: scenarios.py NAME QUEUE. Uses the installed Python client as scenarios.js does its own."""

import asyncio
import contextlib
import itertools
import logging
import multiprocessing
import os
import ssl
import sys
import threading
import time
from datetime import datetime, timedelta

import muster
from muster import Options

logging.getLogger("muster").addHandler(logging.NullHandler())  # Many jobs here are meant to fail.
client = muster.Client()
queue = sys.argv[2]


def until(condition):
    while not condition():
        time.sleep(0.02)


@contextlib.contextmanager
def running(loop, *arguments, **options):
    stop = threading.Event()
    thread = threading.Thread(target=loop, args=arguments, kwargs=options | {"stop": stop})
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def refusal(action):
    try:
        action()
    except muster.MusterError as error:
        return error
    raise AssertionError("it was not refused")


def jobs():
    def handle(job):
        if job.body == b"fatal":
            raise muster.Fatal("no such user")
        if job.body == b"later" and job.attempt == 1:
            raise muster.RetryAfter(0.01)
        if job.body == b"bug":
            return object()
        job.then(queue + ".next")
        return job.body

    big = bytes(range(256)) * 4096
    with running(client.work, queue, handle, concurrency=3):
        for body, stored in [(big, big), ("é\r\n", "é\r\n".encode()), ({"a": 1}, b'{"a":1}')]:
            assert client.wait(client.add(queue, body)).result == stored
        dead = client.wait(client.add(queue, "fatal"))
        assert (dead.status, dead.error.splitlines()[0]) == ("dead", "Fatal: no such user")
        assert "TypeError" in client.wait(client.add(queue, "bug", Options(attempts=1))).error
        later = client.add(queue, "later", Options(backoff=(3600, 3600)))
        assert client.wait(later).result.text == "later" and client.show(later)["attempt"] == 2
    assert client.call("QLEN", queue + ".next") == 4

    job = client.add(queue, options=Options(
        at=datetime.now() + timedelta(hours=1), ttl=timedelta(days=1), max_run=60, priority=-3,
        key="k", tenant="t", needs={"gpu": 2}, unique="u", lease=7))
    shown = client.show(job)
    assert [shown[name] for name in ("status", "priority", "key", "tenant", "needs", "unique")] \
        == [b"scheduled", -3, b"k", b"t", b"gpu=2", b"u"]
    assert shown["retry"] == 7
    assert client.wait(job, 0) is None
    assert refusal(lambda: client.signal("nonsense", "go")).code == "BADID"


def turns():
    for name in "aaabbbccc":
        client.add(f"{queue}.{name}", name)
    order = []
    with running(client.work, [f"{queue}.{name}" for name in ("a", "idle", "b", "c")],
                 lambda job: order.append(job.body.text)):
        until(lambda: len(order) == 9)
    assert "".join(order) == "abcabcabc"


def resources():
    started, go_on = [], threading.Event()

    def handle(job):
        started.append((job.tenant, job.needs))
        if job.needs:
            go_on.wait()

    big = Options(needs={"gpu": 2}, tenant="t")
    with running(client.work, queue + ".*", handle, concurrency=4, match=True, offers={"gpu": 2}):
        jobs = [client.add(f"{queue}.{name}", options=big) for name in "ab"]
        until(lambda: started)
        for _ in range(2):  # It goes on fetching, and has no room for the other.
            client.wait(client.add(queue + ".c"))
        assert sorted(client.show(job)["status"] for job in jobs) == [b"ready", b"running"]
        go_on.set()
        assert [client.wait(job).status for job in jobs] == ["succeeded"] * 2
    assert started[0] == ("t", {"gpu": 2})


def topics():
    for number in [0, 1, 1, 2]:
        assert client.publish(queue, number, key="k", dedup=str(number)) == (0, number)
    assert [(each.key, each.body.json()) for each in client.read(queue, 0, 1)] == \
        [("k", 1), ("k", 2)]

    seen = []

    def fussy(record):
        seen.append(record.offset)
        if seen == [0, 1]:
            raise KeyError

    with contextlib.suppress(KeyError):
        client.consume(queue, "group", fussy)
    with running(client.consume, queue, "group", fussy):
        with running(client.work, queue, lambda job: job.emit(queue, "done")):
            client.add(queue)
            until(lambda: 3 in seen)
    assert seen == [0, 1, 1, 2, 3]


def type_error(action):
    try:
        action()
    except TypeError as error:
        return str(error)
    raise AssertionError("it was not refused")


def forks():
    def add_and_check(name):
        for number in range(50):
            body = f"{name} {number}".encode()
            assert client.show(client.add(queue, body))["body"] == body

    def keep_busy(stop):
        """So that some children are born while it has a lock, or a connection in use."""
        while not stop.is_set():
            assert client.call("PING") == b"PONG"

    client.add(queue)
    children = [multiprocessing.get_context("fork").Process(target=add_and_check, args=[name])
                for name in range(8)]
    for child in children[:4]:
        child.start()
    with running(keep_busy):
        for child in children[4:]:
            child.start()
    add_and_check("parent")
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 8
    assert client.call("QLEN", queue) == 1 + 9 * 50


def forking_handlers():
    def exit_code(in_child):
        """The child leaves by the handler's own frames."""
        if child := os.fork():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return in_child()

    def emit(job):
        with contextlib.suppress(RuntimeError):
            job.emit(queue, "lost")
            sys.exit(0)
        sys.exit(4)

    def handle(job):
        in_child = {b"exits": lambda: sys.exit(3), b"returns": lambda: "the child's result",
                    b"reports": lambda: job.progress("from the child"), b"emits": lambda: emit(job)}
        return exit_code(in_child[job.body])

    with running(client.work, queue, handle):
        for body, code in [("exits", b"3"), ("returns", b"0"), ("emits", b"4"), ("reports", b"0")]:
            job = client.add(queue, body, Options(attempts=1))
            assert client.wait(job) == muster.Outcome("succeeded", code, ""), client.wait(job)
        assert client.show(job)["progress"] == b"from the child"

    codes = []
    for _ in range(2):
        client.publish(queue, "")
    with running(client.consume, queue, "group", lambda _: codes.append(exit_code(sys.exit))):
        until(lambda: len(codes) >= 2)
    assert codes == [0, 0]


def unrun():
    seen = []

    async def later(record):
        seen.append(record.offset)

    def lazy(_):
        yield

    async def lazy_and_later(_):
        yield

    client.publish(queue, "")
    for function, cause in [(later, "asynchronous"), (lazy, "generator"),
                            (lazy_and_later, "generator")]:
        def wrapped(argument):
            return function(argument)

        if function is not later:
            assert cause in type_error(lambda: client.work(queue, function))
            assert cause in type_error(lambda: client.consume(queue, "group", function))
        assert cause in type_error(lambda: client.consume(queue, "group", wrapped))
        for handler in (wrapped, lambda job: job.step("step", function)):
            with running(client.work, queue, handler):
                assert cause in client.wait(client.add(queue, options=Options(attempts=1))).error
    assert "asyncio" in type_error(lambda: client.work(queue, print, stop=asyncio.Event()))

    with running(client.consume, queue, "group", later):
        until(lambda: seen)
    assert seen == [0]


def add():
    print(muster.Client(timeout=1).add(queue))


def doubt():
    """The first server loses every answer but that to the greeting."""
    assert isinstance(refusal(lambda: muster.Client().add(queue, "once")), muster.Unknown)
    muster.Client().add(queue, "named", Options(dedup="name"))
    nobody = muster.Client(os.environ["NOBODY"], patience=0)
    assert isinstance(refusal(lambda: nobody.add(queue)), muster.Unavailable)


def failover():
    """Holds one job and adds others while the test kills the leader, which then makes a file."""
    held = client.add(queue, "held")
    over = threading.Event()
    added = []

    def handle(job):
        if job.body == b"held":
            over.wait()
        return job.step("echo", lambda key: job.body.text)

    def is_renewed():
        before = client.show(held)["next-requeue-within"]
        time.sleep(0.2)
        return before and client.show(held)["next-requeue-within"] > before

    with running(client.work, queue, handle, concurrency=3, lease=30):
        until(is_renewed)
        print("ready", flush=True)
        for number in itertools.count():
            last = os.path.exists(os.environ["KILLED"])
            added.append(client.add(queue, number, Options(dedup=str(number))))
            if last:
                break
        until(is_renewed)
        over.set()
        assert client.wait(held).status == "succeeded" and client.show(held)["attempt"] == 1
    print(len(added) + 1)


def secured():
    """MUSTER_TOKEN is a producer's, for this queue alone."""
    tls = ssl.create_default_context(cafile=os.environ["MUSTER_TLS_CA"])
    producer = muster.Client()
    assert producer.show(producer.add(queue, "secret"))["body"] == b"secret"
    assert refusal(lambda: producer.add("other")).code == "NOPERM"
    assert refusal(lambda: producer.work(queue, print)).code == "NOPERM"
    assert refusal(lambda: muster.Client(tls=tls, token="wrong").add(queue)).code == "NOAUTH"
    wary = muster.Client(tls=ssl.create_default_context(), patience=0)
    assert "certificate" in str(refusal(lambda: wary.add(queue)))


def operating():
    job = client.add(queue, "typo", Options(attempts=1, tenant=queue, key="k"), name="one")
    client.add(f"{queue}.other", "", Options(tenant=queue))
    client.limit_tenant(queue, queue, concurrency=3, rate=(100, 1))
    assert client.tenant_limits(queue) == [muster.TenantLimits(queue, 3, "100/1s", 0, 1)]
    client.limit_tenant(queue, queue)
    assert client.tenant_limits(queue) == []
    assert len(list(client.jobs(tenant=queue))) == 2
    assert [each["id"] for each in client.jobs(queue, key="k", name="one")] == [job.encode()]
    assert list(client.jobs(tenant=queue, status="dead")) == []

    def listed():
        return [each for each in client.workers() if each.queues == [queue]]

    with running(client.work, queue, lambda job: job.body.json(), concurrency=2):
        assert client.wait(job).status == "dead"
        assert client.retry(job, {"a": 1})
        assert client.wait(job).result.json() == {"a": 1}
        assert not client.retry(job)
        until(listed)
        [worker] = listed()
        assert (worker.kind, worker.pid, worker.slots) == ("python", os.getpid(), 2)
        assert (client.drain(worker.name), client.drain("nobody")) == (1, 0)
        until(lambda: not listed())

    client.call("CRON", "SET", queue, "@yearly", queue, "tick")
    assert client.pause_schedule(queue) and not client.pause_schedule("none")
    assert client.show(client.run_schedule(queue))["body"] == b"tick"
    assert client.resume_schedule(queue) and client.run_schedule("none") is None

    async def delete():
        async with muster.AsyncClient() as deleter:
            assert len([each async for each in deleter.jobs(queue)]) == 2
            return await deleter.delete_queue(queue), await deleter.delete_topic(queue)

    client.publish(queue, "record")
    assert asyncio.run(delete()) == (True, True)
    assert client.show(job) is None and not client.delete_topic(queue)


globals()[sys.argv[1]]()
