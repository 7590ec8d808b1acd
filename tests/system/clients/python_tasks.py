"""Usage: python_tasks.py NAME QUEUE. What is particular to tasks in Python.

What all languages share is in ../tasks/scenarios.
"""

import collections
import contextlib
import dataclasses
import enum
import gc
import logging
import multiprocessing
import sys
import threading
import time
import uuid
import weakref
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import muster
from muster import Options

client = muster.Client()
queue = sys.argv[2]
DAY = 86400
logging.getLogger("muster").addHandler(logging.NullHandler())  # Many jobs here are meant to fail.


def until(condition):
    while not condition():
        time.sleep(0.01)


@contextlib.contextmanager
def working(handler, **options):
    stop = threading.Event()
    thread = threading.Thread(target=client.work, args=[queue, handler], daemon=True,
                              kwargs=options | {"stop": stop})
    thread.start()
    yield stop
    stop.set()
    thread.join()


def result_of(job):
    until(lambda: client.wait(job, 0.1) or client.show(job)["parked"])
    shown = client.show(job)
    assert shown["status"] == b"succeeded", shown
    return shown["result"].decode()


def waiting(job):
    until(lambda: client.show(job)["status"] == b"waiting")
    return job


def error_of_parked(job):
    until(lambda: client.wait(job, 0.02) or client.show(job)["parked"])
    shown = client.show(job)
    assert shown["parked"], shown
    return shown["error"].decode()


def short_sleeps():
    def handle(job):
        for turn in range(50):
            began = time.monotonic()
            job.sleep(f"nap {turn}", 0.002)
            assert time.monotonic() - began >= 0.002

    with working(handle):
        result_of(client.add(queue, options=Options(attempts=1)))


def kept_values():
    values = [
        Decimal("1.10"), datetime(2027, 1, 1, 2, 3, 4, 5), datetime.now(timezone.utc),
        datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin")), date(2027, 1, 2),
        datetime.now().time(), timedelta(-1, 2, 3), {1, 2}, frozenset([(1, "a")]), (), b"\0\xff",
        bytearray(b"x"), float("nan"), -float("inf"), uuid.uuid4(), {1: "a", "1": "b", None: ()},
        {"$tuple": [1]}, [{"$tuple": [1]}, (1,)], "python:[]", 2 ** 80, None, "\ud800",
    ]
    seen = []

    def handle(job):
        seen.append([job.step(str(n), lambda key: value) for n, value in enumerate(values)])
        assert job.step("plain", lambda key: collections.Counter("aa")) == {"a": 2}
        if job.attempt == 1:
            raise muster.RetryAfter(0)

    with working(handle):
        result_of(job := client.add(queue))
    assert [repr(each) for each in seen] == [repr(values)] * 2, seen
    assert client.step_value(job, "0") == Decimal("1.10")
    assert client.step_value(job, "absent", "nothing") == "nothing"
    assert client.call("STEPSHOW", job, "plain")[4] == b'{"a":2}'


def refused_values():
    circle = []
    circle.append(circle)
    values = {
        "Point": [dataclasses.make_dataclass("Point", "x")(1)],
        "Pair": collections.namedtuple("Pair", "a b")(1, 2),
        "Colour": {"is": enum.IntEnum("Colour", "RED").RED},
        "contains itself": circle,
        "16 MiB": "x" * (16 << 20),
    }
    ran = []

    def handle(job):
        with contextlib.suppress(Exception):
            job.step("odd", lambda key: ran.append(job.body.text) or values[job.body.text])

    with working(handle):
        for cause in values:
            error = error_of_parked(client.add(queue, cause))
            assert "'odd'" in error and cause in error, error
    assert ran == list(values)


def bad_arguments():
    """They are refused before the action runs, which could otherwise never be recorded."""
    ran, errors = [], []

    def handle(job):
        for name, options in [("", {}), ("n" * 513, {}), ("a", {"backoff": (1, 2)}),
                              ("b", {"attempts": 2, "backoff": (2, 1)}), ("c", {"attempts": 1.5})]:
            try:
                job.step(name, ran.append, **options)
            except (ValueError, muster.MusterError) as error:
                errors.append(str(error))

    with working(handle):
        result_of(client.add(queue))
    assert not ran
    for cause, error in zip(["empty", "512", "attempts", "backoff", "whole"], errors, strict=True):
        assert cause in error, error


def values_of_the_last_release():
    job = client.add(queue)
    token = client.call("GETJOB", "WITHLEASE", "FROM", queue)[0][4]
    client.call("STEPSET", token, "old", '{"$tuple":[1,2],"1":[]}')
    client.call("STEPSET", token, "text", "not JSON")
    client.call("RELEASE", token)
    seen = []
    with working(lambda job: [seen.append(job.step(name, print)) for name in ("old", "text")]):
        assert "'text' does not decode" in error_of_parked(job)
    assert seen == [{"$tuple": [1, 2], "1": []}]
    assert client.step_value(job, "text").text == "not JSON"


def pooled_threads():
    """All three sleeps have begun by the time that the task waits, and it holds no slot."""
    starts = []

    def handle(job):
        starts.append(job.body)
        if job.body == b"sleeps":
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(lambda n: job.sleep(f"nap {n}", DAY), range(3)))
        with ThreadPoolExecutor(8) as pool:
            return sum(pool.map(lambda n: job.step(str(n), lambda key: n), range(100)))

    with working(handle):
        job = client.add(queue, "sleeps")
        until(lambda: all(client.call("STEPSHOW", job, f"nap {n}") for n in range(3)))
        waiting(job)
        assert result_of(client.add(queue, "steps")) == "4950"
    assert starts == [b"sleeps", b"steps"]


def late_thread():
    """It turns up after the task has given up its lease, with a step, a write and the result."""
    gates = [threading.Event() for _ in range(3)]
    statuses = []

    def handle(job):
        def late():
            gates[0].wait()
            job.step("late", lambda key: statuses.append(client.show(job.id)["status"]))
            gates[1].wait()
            job.log("still here")
            gates[2].wait()
            return "late"

        pool = ThreadPoolExecutor(2)
        done, _ = wait([pool.submit(job.await_signal, "never"), pool.submit(late)],
                       return_when=FIRST_COMPLETED)
        return done.pop().result()

    with working(handle):
        job = waiting(client.add(queue, options=Options(attempts=1)))
        gates[0].set()
        until(lambda: statuses)
        waiting(job)
        gates[1].set()
        assert next(client.follow(job)) == b"still here"
        waiting(job)
        gates[2].set()
        assert result_of(job) == "late"
    assert statuses == [b"running"]


def busy_handler():
    """A handler that is at work keeps its lease, though a thread of its own waits."""
    def handle(job):
        ThreadPoolExecutor(1).submit(job.await_signal, "abort")
        ThreadPoolExecutor(1).submit(job.sleep, "nap", 0.2)
        until(lambda: (client.call("STEPSHOW", job.id, "nap") or [0] * 3)[2] == b"done")
        return "done"

    with working(handle, max_warm=0):
        assert result_of(job := client.add(queue)) == "done"
    assert b"suspended" not in sum(client.call("HISTORY", job), [])


def failing_branch():
    """Its error does not wait for a sibling's signal, and that signal is not used up."""
    def handle(job):
        try:
            job.all(lambda: job.await_signal("go"), lambda: job.step("bad", lambda key: 1 / 0))
        except ZeroDivisionError:
            job.step("caught", lambda key: client.signal(job.id, "go", "on"))
        return job.await_signal("go")

    with working(handle):
        assert result_of(client.add(queue, options=Options(attempts=1))) == "on"


def writing_branches():
    """Their first writes have one order, whichever is faster, so a replay can skip them."""
    def handle(job):
        second_is_there = threading.Event()

        def first():
            if job.attempt == 1:
                second_is_there.wait()
            job.log("first")

        def second():
            second_is_there.set()
            job.log("second")

        job.step("begin", lambda key: 1)
        job.all(first, second)
        if job.attempt == 1:
            raise muster.RetryAfter(0)

    muster.tasks.strands._TIME_TO_SETTLE = DAY  # However slow this machine is.
    with working(handle):
        result_of(job := client.add(queue))
    assert list(client.follow(job)) == [b"first", b"second"]


def bounds():
    def evicted_by(bodies, **options):
        unwound = []

        def handle(job):
            try:
                job.await_signal("go")
            except muster.Interrupted:
                unwound.append(job.id)
                raise

        with working(handle, **options):
            jobs = [waiting(client.add(queue, body)) for body in bodies]
            until(lambda: unwound)
            evicted = [jobs.index(job) for job in unwound]
            for job in reversed(jobs):
                client.signal(job, "go")
                result_of(job)
        return evicted

    assert evicted_by(["", "", ""], max_warm=2) == [0]
    assert evicted_by([""], max_warm=0) == [0]
    assert evicted_by(["x" * 600, "x" * 600], max_warm_bytes=1000) == [0]
    assert evicted_by(["x", "x" * 2000], max_warm_bytes=1000) == [0]
    assert evicted_by([""], max_warm_idle=0.1) == [0]
    until(lambda: threading.active_count() == 1)


def failures_in_an_upgrade():
    """Below feature level 3 a step's failure ends the lease. That leaves no thread behind."""
    def handle(job):
        job.step("flaky", lambda key: 1 / 0, attempts=3, backoff=(0.001, 0.001))

    with working(handle):
        assert client.wait(client.add(queue)).status == "dead"
    until(lambda: threading.active_count() == 1)


def many_sleepers():
    """What an evicted handler held is freed without the help of the cycle collector."""
    gc.disable()
    alive = weakref.WeakSet()

    def handle(job):
        alive.update([job, job.stop])
        job.step("work", lambda key: 1)
        job.sleep("night", DAY)

    with working(handle, concurrency=2, max_warm=5):
        for job in [client.add(queue) for _ in range(100)]:
            waiting(job)
        # Those that are warm, the idle ones, the worker's three and this.
        until(lambda: threading.active_count() <= 5 + 2 + 4)
        until(lambda: len(alive) == 2 * 5)


def resources():
    """A warm handler holds none of what its job needs."""
    def handle(job):
        job.sleep("nap", float(job.body))
        return job.needs

    with working(handle, concurrency=2, offers={"gpu": 1}):
        needs = Options(needs={"gpu": 1})
        waiting(client.add(queue, DAY, needs))
        assert result_of(client.add(queue, 0.001, needs)) == '{"gpu":1}'


def swallowers():
    """Each catches `Interrupted` for ever. Neither keeps the slot, or holds up the stop."""
    caught = collections.Counter()

    def handle(job):
        while job.body != b"plain":
            try:
                job.step("same", lambda key: 1)
                if job.body == b"sleeps":
                    job.sleep("night", DAY)
            except BaseException:
                caught[job.body.text] += 1

    with working(handle, max_warm=0, grace=DAY):
        waiting(client.add(queue, "sleeps"))
        assert "'same'" in error_of_parked(client.add(queue, "repeats"))
        result_of(client.add(queue, "plain"))
    assert len(caught) == 2 and max(caught.values()) < 30, caught


def swallowed_in_an_action():
    """An action that was cut short is not recorded, though it returns."""
    def handle(job):
        def outer(key):
            stop.set()
            with contextlib.suppress(BaseException):
                job.step("inner", print)
            return "half done"

        job.step("outer", outer)

    with working(handle) as stop:
        job = client.add(queue)
        stop.wait()
    assert client.show(job)["status"] == b"ready"
    assert client.step_value(job, "outer") is None


def stopping_a_loop():
    """It is checkpointed at the turn in which the worker is told to stop."""
    visited = []

    def visit(number):
        visited.append(number)
        if number == 2:
            stop.set()

    def handle(job):
        job.for_each("rows", iter(range(5)), visit, checkpoint_every=100)

    with working(handle) as stop:
        job = client.add(queue)
        stop.wait()
    assert (visited, client.show(job)["progress"]) == ([0, 1, 2], b"3")
    with working(handle):
        result_of(job)
    assert visited == [0, 1, 2, 3, 4]


def forked_steps():
    def in_child(job):
        assert job.step("child's", lambda key: (1, 2)) == (1, 2)
        assert job.step("parent's", print) == 1
        job.checkpoint("rows", 7)
        job.log("from the child")
        job.sleep("over", 0)

    def handle(job):
        job.step("parent's", lambda key: 1)
        child = multiprocessing.get_context("fork").Process(target=in_child, args=[job])
        child.start()
        child.join()
        return [child.exitcode, job.resume("rows", 0), job.step("after", lambda key: 2)]

    with working(handle):
        assert result_of(job := client.add(queue)) == "[0,7,2]"
    assert list(client.follow(job)) == [b"from the child"]


def floods():
    """A writer that outruns the server loses nothing, and nor do batches of children."""
    def handle(job):
        if job.body != b"parent":
            return job.body
        for number in range(12_000):
            job.write("out", number)
        job.spawn_many("page", queue + ".idle", range(1_001))
        return [child.result.json() for child in job.map("parts", queue, range(1_001))][-2:]

    with working(handle, concurrency=8):
        assert result_of(job := client.add(queue, "parent")) == "[999,1000]"
    assert [item.json() for item in client.follow(job, "out")] == list(range(12_000))
    assert client.call("QLEN", queue + ".idle") == 1_001


def refused_write():
    """It parks the task, and the step that was sent with it is recorded all the same."""
    def handle(job):
        for number in range(100):
            job.write(str(number), "")
        job.step("flush", lambda key: None)
        job.step("talk", lambda key: job.write("one too many", "") or "said")

    with working(handle):
        assert "TOOBIG" in error_of_parked(job := client.add(queue))
    assert client.step_value(job, "talk") == "said"


globals()[sys.argv[1]]()
