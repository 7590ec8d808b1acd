"""`python -m muster`, as real processes."""

import json
import signal

import pytest

import muster
from harness import eventually
from muster.values import fields

SHOP = """
import asyncio, logging, multiprocessing, os, pathlib, signal, sys
import muster

app = muster.App()

@app.around_worker
def hooks():
    print("up", os.getpid(), flush=True)
    yield
    print("down", os.getpid(), flush=True)

@app.job(rate=(1000, 1))
def pid() -> int:
    logging.getLogger("shop").info("100% done")
    return os.getpid()

@app.job(name="hold[*]")
def hold(job: muster.Job, until: str) -> None:
    job.progress("holding")
    while not pathlib.Path(until).exists() and not job.stop.wait(0.01):
        pass

@app.job(attempts=1)
async def crash() -> None:
    os.kill(os.getpid(), 9)

@app.job(attempts=1)
async def exits() -> None:
    async def library() -> None:
        sys.exit(4)
    await asyncio.gather(library())

@app.job(attempts=1)
def terminates() -> int | None:
    started = multiprocessing.Event()
    child = multiprocessing.Process(target=lambda: (started.set(), signal.pause()))
    child.start()
    started.wait()
    child.terminate()
    child.join()
    return child.exitcode

@app.actor
class Counter(muster.DurableActor[int]):
    @muster.message
    def add(self) -> int:
        self.state += 1
        return self.state

app.schedule("@yearly", pid.prepare())
"""


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)


@pytest.fixture
def work(shop, python, server):
    return lambda *flags, app="shop:app": python("-m", "muster", "work", app, *flags,
                                                 env={"MUSTER_SERVER": server.address})


@pytest.fixture
def client(server):
    with muster.Client(server.address) as client:
        yield client


def holding(client, until):
    job = client.add("hold[*]", {"until": str(until)})
    eventually(lambda: client.show(job)["progress"], "the job to run")
    return job


def test_workers_apply_the_declarations_and_log_with_the_job(work, client):
    workers = [work("--only", "pid") for _ in range(2)]
    job, other = client.add("pid"), client.add("crash")
    ran = next(each for each in workers if each.pid == client.wait(job, 60).result.json())
    assert f"pid {job}: 100% done" in ran.stderr
    eventually(lambda: fields(client.call("QSTAT", "pid"))["blocked"] and
               all("up" in each.stdout for each in workers))
    assert [fields(each)["name"] for each in client.call("CRON", "LIST")] == [b"pid"]
    assert fields(client.call("QCONFIG", "pid"))["rate"] == b"1000/1s"
    assert client.show(other)["status"] == b"ready"


def test_a_signal_lets_jobs_end_and_a_second_hands_them_back(work, client, tmp_path):
    worker = work("--grace", "1h")
    ends, stays = holding(client, tmp_path / "go"), holding(client, tmp_path / "never")
    worker.signal(signal.SIGHUP)
    eventually(lambda: "stopping" in worker.stderr)
    (tmp_path / "go").touch()
    assert client.wait(ends, 60).status == "succeeded"
    assert client.show(stays)["status"] == b"running"
    eventually(lambda: "handing back" in worker.stderr or worker.signal(signal.SIGINT))
    assert worker.wait() == 0
    assert worker.stdout.split() == ["up", str(worker.pid), "down", str(worker.pid)]
    assert (client.show(stays)["status"], client.show(stays)["failures"]) == (b"ready", 0)


@pytest.mark.parametrize("flags", [(), ("--processes", "1")])
def test_a_drain_ends_the_command_whose_start_left_a_schedule_paused(flags, work, client):
    client.call("CRON", "SET", "pid", "@daily", "pid", "")
    client.pause_schedule("pid")
    worker = work(*flags)
    [listed] = eventually(client.workers, "the worker to check in")
    schedule = fields(client.call("CRON", "GET", "pid"))
    assert (schedule["expr"], schedule["paused"]) == (b"@yearly", 1)
    assert (listed.pid, client.drain(listed.name)) == (worker.pid, 1)
    assert worker.wait() == 0 and "down" in worker.stdout


def test_a_handler_may_exit_in_a_task_and_terminate_its_own_child(work, client):
    worker = work()
    assert "SystemExit: 4" in client.wait(client.add("exits"), 60).error
    assert client.wait(client.add("terminates"), 60).result.json() == -signal.SIGTERM
    assert worker.stop() == 0


def test_processes_are_supervised_and_each_has_its_hooks(work, client, tmp_path):
    worker = work("--processes", "2", "--max-jobs", "50", "--lease", "20s")
    held = holding(client, tmp_path / "go")
    assert client.wait(client.add("crash"), 60).status == "dead"
    child = client.wait(client.add("pid"), 60).result.json()
    assert child != worker.pid
    assert [client.actor("Counter", "a").ask({"add": {}}, timeout=60) for _ in "12"] == [b"1", b"2"]
    (tmp_path / "go").touch()
    assert client.wait(held, 60).status == "succeeded"
    worker.signal(signal.SIGTERM)
    assert worker.wait() == 0
    assert f"up {child}" in worker.stdout and f"down {child}" in worker.stdout


def test_the_applications_own_logging_is_left_alone(work, client, tmp_path):
    (tmp_path / "logged.py").write_text(
        "import logging\nlogging.basicConfig(level='INFO', format='own %(message)s')\n"
        "from shop import app")
    worker = work(app="logged")
    client.wait(client.add("pid"), 60)
    assert "own 100% done" in worker.stderr and worker.stderr.count("100% done") == 1


def test_a_workers_token_needs_the_declarations_applied_apart(shop, python, new_server, tmp_path):
    tokens = {role: role * 8 for role in ("worker", "admin")}
    (tmp_path / "tokens.json").write_text(json.dumps(
        {"tokens": [{"token": token, "role": role} for role, token in tokens.items()]}))
    server = new_server("--config", tmp_path / "tokens.json")

    def run(role, *words):
        return python("-m", "muster", *words,
                      env={"MUSTER_SERVER": server.address, "MUSTER_TOKEN": tokens[role]})

    refused = run("worker", "work", "shop")
    assert refused.wait() == 1 and "--no-apply" in refused.stderr
    assert run("admin", "apply", "shop").wait() == 0
    run("worker", "work", "shop", "--no-apply")
    with muster.Client(server.address, token=tokens["admin"]) as client:
        assert len(client.call("CRON", "LIST")) == 1
        assert client.wait(client.add("pid"), 60).status == "succeeded"


def test_an_applications_tokens_need_be_no_admins(shop, python, new_server):
    queues = ["[a-zA-Z]*"]
    server = new_server("--tokens", json.dumps([
        {"token": "worker" * 3, "role": ["worker", "producer"], "allow": ["QCONFIG", "CRON SET"],
         "queues": queues},
        {"token": "web" * 6, "role": "producer", "allow": ["CANCEL", "CRON LIST"],
         "queues": queues}]))
    python("-m", "muster", "work", "shop",
           env={"MUSTER_SERVER": server.address, "MUSTER_TOKEN": "worker" * 3})
    with muster.Client(server.address, token="web" * 6) as client:
        assert client.wait(client.add("pid"), 60).status == "succeeded"
        assert client.cancel(client.add("unserved"))
        assert len(client.call("CRON", "LIST")) == 1


@pytest.mark.parametrize("words, error, has_traceback", [
    (["nowhere.jobs:app"], "there is no module 'nowhere.jobs'", False),
    (["shop.py"], "write shop.jobs:app", False),
    (["shop:pid"], "shop:pid is no muster.App; try shop:app", False),
    (["empty"], "empty has no jobs or actors", False),
    (["shop", "--only", "pud"], "no handler is named 'pud'; there are: pid, ", False),
    (["shop", "--max-jobs", "5"], "need --processes", False),
    (["shop", "--grace", "soon"], "'soon' is no duration", False),
    (["needy"], "No module named 'nowhere'", True),
])
def test_a_mistake_is_named(shop, python, tmp_path, words, error, has_traceback):
    (tmp_path / "empty.py").write_text("import muster\napp = muster.App()")
    (tmp_path / "needy.py").write_text("import nowhere")
    command = python("-m", "muster", "work", *words)
    assert command.wait() != 0
    assert error in command.stderr and ("Traceback" in command.stderr) == has_traceback
