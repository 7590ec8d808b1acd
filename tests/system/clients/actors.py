"""Usage: actors.py NAME QUEUE. Durable actors in Python, as actors.js has them in TypeScript."""

import contextlib
import logging
import sys
import threading
import time

import muster
from muster import Options

logging.getLogger("muster").addHandler(logging.NullHandler())  # Some messages are meant to fail.
client = muster.Client()
queue = sys.argv[2]
ODD = "a/b #?%<é>"
ONCE = Options(attempts=1)
ada, bob = client.actor(queue, ODD), client.actor(queue, "bob" * 170)


def until(condition):
    while not condition():
        time.sleep(0.02)


@contextlib.contextmanager
def working(handler, **options):
    stop = threading.Event()
    thread = threading.Thread(target=client.work, args=[queue, handler], daemon=True,
                              kwargs={"actors": True, "stop": stop} | options)
    thread.start()
    yield
    stop.set()
    thread.join()


def raised(kind, action):
    try:
        action()
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__} was raised")


def wallet(job):
    [(kind, message)] = job.body.json().items()
    job.state = job.state or {"cents": 0}
    match kind:
        case "Deposit":
            job.state["cents"] += message["cents"]
        case "Transfer":
            job.state["cents"] -= message["cents"]
            job.tell(queue, message["to"], {"Deposit": {"cents": message["cents"]}})
            job.set_timer("reminder", 3600)
            if job.state["cents"] < 0:
                raise muster.Fatal("overdrawn")
        case "Approve":
            job.state["cents"] += job.await_signal("approval").json()
        case "Spoil":
            job.state[1] = "one"
        case "Close":
            del job.state
            return "closed"
    return job.state["cents"]


def deposit(cents):
    return {"Deposit": {"cents": cents}}


def transfer(cents):
    return {"Transfer": {"to": bob.key, "cents": cents}}


def wallets():
    assert (ada.state(), ada.show()) == (None, None)
    assert "it is ready" in str(raised(TimeoutError, lambda: ada.ask(deposit(10), timeout=0.01)))
    with working(wallet, concurrency=4):
        for _ in range(7):
            ada.tell(deposit(10))
        assert len({ada.tell(deposit(10), Options(dedup="once")) for _ in range(2)}) == 1
        assert ada.ask(deposit(10)).json() == 100

        failed = raised(muster.AskFailed, lambda: ada.ask(transfer(101)))
        assert failed.status == "dead" and "overdrawn" in failed.error
        spoiled = raised(muster.AskFailed, lambda: ada.ask({"Spoil": {}}, ONCE))
        assert "only what JSON can" in spoiled.error
        assert (ada.state(), ada.show()["timer-count"], bob.show()) == ({"cents": 100}, 0, None)

        assert ada.ask(transfer(30)).json() == 70
        until(lambda: bob.state() == {"cents": 30})
        assert client.call("STATE", queue, ODD) == b'{"cents":70}'
        assert bob.ask({"Close": {}}) == b'"closed"'
        assert bob.state() is None
        keyless = client.wait(client.add(queue, deposit(1), ONCE))
        assert "needs a key" in keyless.error


def outside():
    keys = [f"device/{number:03}" for number in range(120)]
    for key in keys:
        assert not client.actor(queue, key).set(key)
    assert not ada.set([1], if_new=True) and ada.set([2], if_new=True)
    assert (ada.state(), ada.show()["state"]) == ([1], b"[1]")
    assert [each["key"].decode() for each in client.actors(queue)] == [ODD, *keys]
    found = client.actors(queue, prefix="device/119", with_state=True)
    assert [each["state"] for each in found] == [b'"device/119"']
    assert ada.delete() and not ada.delete()
    assert client.actor(queue, keys[0]).set(None) and client.actor(queue, keys[0]).show() is None


def timers():
    def handle(job):
        job.state = [*(job.state or []), job.body.text]
        if job.body == b"start":
            job.set_timer("cancelled", 0, "cancelled")
            job.cancel_timer("cancelled")
            job.set_timer("replaced", 3600, "old")
            job.set_timer("later", 3600, "later")
        elif job.body == b"hurry":
            job.set_timer("replaced", 0.01, "new")
        else:
            job.cancel_timer("later")

    with working(handle):
        ada.ask("start")
        assert ada.show()["timer-count"] == 2
        ada.ask("hurry")
        until(lambda: ada.show()["timer-count"] == 0)
    assert ada.state() == ["start", "hurry", "new"]


def asks():
    def handle(job):
        if job.body == b"cycle":
            return job.ask(queue, bob.key if job.key == ODD else ODD, "cycle", ONCE)
        if job.key != ODD:
            return wallet(job)
        first = job.ask(queue, bob.key, deposit(1)).json()
        job.state = job.ask(queue, bob.key, deposit(2), step="again").json()
        failed = raised(muster.AskFailed, lambda: job.ask(queue, "poor", transfer(1)))
        return [first, job.state, "overdrawn" in failed.error]

    for max_warm in (1000, 0):
        bob.delete()
        with working(handle, max_warm=max_warm):
            assert ada.ask().json() == [1, 3, True]
            assert (ada.state(), bob.state()) == (3, {"cents": 3})
            failed = raised(muster.AskFailed, lambda: ada.ask("cycle", ONCE))
            assert "a cycle of asks" in failed.error


def failed_ask():
    def handle(job):
        return job.scope("s").ask(queue, bob.key, transfer(1)) if job.key == ODD else wallet(job)

    with working(handle):
        message = ada.tell()
        assert "overdrawn" in client.wait(message).error
        assert client.show(message)["attempt"] == 1
        bob.set({"cents": 1})
        client.call("REDRIVE", message)
        assert client.wait(message).status == "succeeded"


def changed_while_waiting():
    starts = []
    padding = "x" * 100_000  # A state that the worker has just written comes back, however large.

    def approve(meanwhile):
        starts.clear()
        message = ada.tell({"Approve": {}})
        until(lambda: client.show(message)["status"] == b"waiting")
        meanwhile()
        client.signal(message, "approval", 1)
        return client.wait(message).result.json(), len(starts)

    with working(lambda job: starts.append(job.id) or wallet(job)):
        assert approve(lambda: None) == (1, 1)
        assert approve(lambda: ada.set({"cents": 500, "padding": padding})) == (501, 2)
        assert approve(lambda: None) == (502, 1)
        assert ada.state() == {"cents": 502, "padding": padding}
        assert approve(ada.delete) == (1, 2)


def undecodable():
    with working(wallet):
        for stored in (b"\xff", b"", b'{"cents":NaN}'):
            client.call("ASET", queue, ODD, "STATE", stored)
            message = ada.tell(deposit(1))
            until(lambda: client.show(message)["parked"])
            assert b"does not decode" in client.show(message)["error"]
            assert ada.show()["state"] == stored
            ada.set({"cents": 5})
            assert client.wait(message).result.json() == 6


def deposits():
    with working(wallet):
        print(ada.ask(deposit(5)).text)


globals()[sys.argv[1]]()
