"""A Python worker, with threads or asyncio, that acts out bodies. See ../README.md."""

import asyncio
import contextlib
import ctypes
import logging
import os
import shlex
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import muster

NAME, QUEUE, ROLE = (os.environ[f"WORKER_{name}"] for name in ("NAME", "QUEUE", "ROLE"))
FOLDER = Path(os.environ["WORKER_FOLDER"])
ADD_TIMEOUT = 4
PAUSES = {"nap": 0.3, "add": 0.2}


def numbers(*names):
    return {name: int(os.environ[f"WORKER_{name.upper()}"]) for name in names}


def note(what, name):
    with (FOLDER / "notes").open("a") as notes:
        notes.write(f"{what} {name} {os.getpid()}\n")


def raise_with_causes(outer):
    try:
        try:
            raise OSError("disk on fire")
        except OSError as error:
            raise RuntimeError("cannot save") from error
    except RuntimeError as error:
        raise outer("order failed") from error


def begin(act, name):
    """Does what is the same in both styles, and gives the gate to wait for, if any."""
    note(act, name)
    gate = FOLDER / f"open-{name}-{act}"
    if act in ("raise", "fatal"):
        raise_with_causes(muster.Fatal if act == "fatal" else ValueError)
    if act == "abort":
        raise asyncio.CancelledError
    if act == "quit":
        sys.exit(3)
    if act == "segfault":
        ctypes.string_at(0)
    if act == "block":
        # A function of a PyDLL keeps the GIL.
        script = f"until [ -e {shlex.quote(str(gate))} ]; do sleep 0.1; done"
        ctypes.PyDLL(None).system(script.encode())
    return gate if act in ("hold", "hang") else None


def act_out(body, stop=None):
    name, *acts = body.text.split()
    if "add" in acts:
        adder = muster.Client(timeout=ADD_TIMEOUT)
        adder.call("PING")
    for act in acts:
        gate = begin(act, name)
        if act == "add":
            added = ThreadPoolExecutor().submit(adder.add, f"{QUEUE}-added", "")
        time.sleep(PAUSES.get(act, 0))
        while gate and not gate.exists():
            if act == "hold" and stop and stop.is_set():
                return note("stopped", name)
            time.sleep(0.02)
    if "add" in acts:
        added.result()
    note("end", name)
    return NAME


async def act_out_async(body):
    name, *acts = body.text.split()
    if "add" in acts:
        adder = muster.AsyncClient(timeout=ADD_TIMEOUT)
        await adder.call("PING")
    for act in acts:
        gate = begin(act, name)
        if act == "add":
            added = asyncio.create_task(adder.add(f"{QUEUE}-added", ""))
        if act in PAUSES:
            await asyncio.sleep(PAUSES[act])
        while gate and not gate.exists():
            try:
                await asyncio.sleep(0.02)
            except asyncio.CancelledError:
                if act == "hold":
                    note("stopped", name)
                    raise
    if "add" in acts:
        await added
    note("end", name)
    return NAME


def serve(client, stop, on_job, on_record):
    if ROLE == "consume":
        return client.consume(QUEUE, "group", on_record, stop=stop,
                              **numbers("lease", "stop_timeout"))
    return client.work(QUEUE, on_job, stop=stop,
                       **numbers("concurrency", "lease", "grace", "stop_timeout"))


def with_threads():
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    serve(muster.Client(), stop,
          lambda job: act_out(job.body, job.stop), lambda record: act_out(record.body))


async def with_asyncio():
    async def handle(job_or_record):
        return await act_out_async(job_or_record.body)

    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    await serve(muster.AsyncClient(), stop, handle, handle)


logging.basicConfig(level=logging.INFO)
if sys.argv[1] == "threads":
    with_threads()
else:
    # asyncio.run would wait for ever for a task that swallows its cancellation.
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        loop.run_until_complete(with_asyncio())
