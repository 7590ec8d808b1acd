"""The dashboard in a real Chromium. The scripts in clients/dashboard/ drive it."""

import json
import shutil

import pytest

from harness import ROOT, SANITIZED, Client, ReplyError, eventually, fields, lease, program

pytestmark = pytest.mark.skipif(SANITIZED, reason="the HTTP API has tests of its own")

HOSTILE = "<img src=x onerror=alert(1)>\"'&/?#%\x1b\u202e"
TOKEN = "the-dashboard-test-admin-token"
READER_TOKEN = "the-dashboard-test-reader-token"


@pytest.fixture
def server(new_server, tmp_path):
    config = tmp_path / "muster.json"
    config.write_text(json.dumps({"tokens": [
        {"token": TOKEN, "role": "admin"},
        {"token": READER_TOKEN, "role": "reader", "queues": ["hooks"]}]}))
    return new_server("--config", config)


@pytest.fixture
def browse(processes, tmp_path):
    def run(script, http_port, **scene):
        scene.update(url=f"http://127.0.0.1:{http_port}/", token=TOKEN, hostile=HOSTILE)
        processes.run("node", ROOT / "tests/system/clients/dashboard" / script,
                      shutil.which("chromium"), tmp_path, env={"SCENE": json.dumps(scene)},
                      timeout=600)
    return run


def connect(server):
    client = server.client()
    client.call("AUTH", TOKEN)
    return client


def add_dead(client, queue, body, error, *options):
    job = client.call("ADDJOB", queue, body, 0, *options)
    client.call("FAIL", lease(client, queue=queue), "ERROR", error, "FATAL")
    return str(job)


def add_many_dead(client, queue, errors):
    client.pipeline([["ADDJOB", queue, "", 0]] * len(errors))
    jobs = client.call("GETJOB", "COUNT", len(errors), "WITHLEASE", "FROM", queue)
    assert len(jobs) == len(errors)
    client.pipeline([["FAIL", fields(job[3:])["lease"], "ERROR", error, "FATAL"]
                     for job, error in zip(jobs, errors)])


def add_waiting_task(client):
    task = client.call("ADDJOB", "orders", "{}", 0)
    token = lease(client, queue="orders")
    client.call("STEPSET", token, "reserve", "shelf 4")
    client.call("SPAWN", token, "label", "labels", "")
    client.call("FAIL", lease(client, queue="labels"), "ERROR", "out of paper", "FATAL")
    with pytest.raises(ReplyError, match="SUSPENDED"):
        client.call("AWAIT", token, "approval")
    return task


def add_running_agent(client):
    agent = client.call("ADDJOB", "agents", "", 0, "NAME", "chat-17", "RETRY", 3600)
    token = lease(client, queue="agents")
    client.call("STEPSET", token, "turn/1", "word " * 20_000 + "<img src=x>the end")
    client.call("WRITE", token, "log", *(f"line {number}" for number in range(1200)))
    return agent, token


def add_actors(client):
    """Gives the id of a message that is parked."""
    client.pipeline([["ASET", "devices", f"device-{number:03}", "STATE", number]
                     for number in range(120)])
    client.call("ASET", "wallets", "large", "STATE", "word " * 20_000 + "the end")
    client.call("ASET", "wallets", "binary", "STATE", b"\xff\x00\xfe")
    client.call("ASET", "wallets", "busy", "STATE", '{"cents":5}')
    client.call("ADDJOB", "wallets", "", 0, "KEY", "busy", "ACTOR", "RETRY", 3600)
    client.call("GETJOB", "WITHLEASE", "WORKER", "worker-7", "FROM", "wallets")

    state = json.dumps({"cents": 9007199254740993, "owner": {"name": HOSTILE}})
    client.call("ASET", "wallets", HOSTILE, "STATE", state, "TIMER", "interest", "30d", HOSTILE,
                "TIMER", "statement", "7d", '{"Statement":{"month":3}}')
    messages = client.pipeline([["ADDJOB", "wallets", "{}", 0, "KEY", HOSTILE, "ACTOR"]] * 3)
    client.call("FAIL", lease(client, queue="wallets"), "ERROR", "no field 'currency'", "PARK")
    return messages[0]


def test_someone_on_call_finds_the_failures_and_acts_on_them(server, new_server, browse):
    empty = new_server("--shards", 1)
    client = connect(server)
    for order in (510001, 540002, 570003):
        add_dead(client, "payments", '{"order": 9007199254740993}',
                 f"exit code 1: Traceback\n  in charge\ncard declined: {order}\n")
    add_dead(client, HOSTILE, HOSTILE, HOSTILE)
    task = add_waiting_task(client)
    agent, agent_lease = add_running_agent(client)
    client.pipeline([["ADDJOB", "mail", number, 0] for number in range(120)])
    client.pipeline([["ADDJOB", f"tenant-{number}", "", 0] for number in range(60)])
    parked = add_actors(client)
    client.call("TSUBSCRIBE", HOSTILE, "audit")
    client.call("CRON", "SET", HOSTILE, "0 3 * * *", "reports", "")

    browse("on_call.js", server.http_port, emptyUrl=f"http://127.0.0.1:{empty.http_port}/",
           task=str(task), agent=str(agent), agentLease=agent_lease.decode(), parked=str(parked))

    client = connect(server)  # The visit has restarted the RESP gateway.

    def stat(queue, name):
        return fields(client.call("QSTAT", queue))[name]

    assert (stat("payments", "ready"), stat(HOSTILE, "ready")) == (3, 1)
    assert (stat("devices", "actors"), stat("wallets", "actors")) == (110, 3)
    assert client.call("STATE", "wallets", HOSTILE) is None
    assert stat("mail", "cancelled") == 120
    assert (stat("tenant-19", "pause"), stat("tenant-20", "pause")) == (b"out", b"none")
    assert client.call("AWAIT", lease(client, queue="orders"), "approval") == b"yes"


def traceback_of(exception):
    return ("step 'charge': exit code 1: Traceback (most recent call last):\n"
            f'  File "charge.py", line 3, in <module>\n    charge()\n{exception}\n')


def test_failures_are_told_truly_and_mended_exactly(server, browse):
    client = connect(server)
    client.pipeline([["ADDJOB", "shared", "", 0, "TENANT", tenant]
                     for tenant in ["acme"] * 3 + ["globex"] * 4])
    client.call("ADDJOB", "billing", "", 0, "TENANT", "globex", "KEY", "cart-1",
                "NAME", "invoice-7")
    client.call("ADDJOB", "shipping", "", 0, "KEY", "cart-1")
    add_many_dead(client, "hooks", ["HTTP 404"] * 9 + ["HTTP 503"])
    add_many_dead(client, "imports", [
        *["old trouble"] * 210, *(f"no order {100_000 + order} here" for order in range(300)),
        *["rare"] * 3, "rarer", "rarest", "just now"])
    add_many_dead(client, "scripts", [
        *[traceback_of("KeyError: 'sku'")] * 2,
        traceback_of("shop.Declined: \x1b[31mno  funds\nAsk the bank.")])
    taken = add_dead(client, "sync", "", "timed out", "UNIQUE", "daily")
    add_many_dead(client, "sync", ["timed out"] * 2)
    client.call("ADDJOB", "sync", "", 0, "UNIQUE", "daily")
    priced = r'{"price":19.90,  "2":1e3,"1":"\u00e9 \"}", "body":{"in":"EUE"},"1":[ ]}'
    bodies = {"priced": priced, "binary": b"\xff\x00\xfe", "long": "a,b\r\n" * 15_000 + "typo"}
    ids = {name: add_dead(client, name, body, "bad body") for name, body in bodies.items()}

    browse("mending.js", server.http_port, pid=server.process.pid, readerToken=READER_TOKEN,
           taken=taken, pricedBody=priced, **ids)

    assert {name: fields(client.call("SHOW", job))["body"] for name, job in ids.items()} == {
        "priced": priced.replace("EUE", "EUR").encode(), "binary": b"\xff\x00\xff",
        "long": b"a,b\r\n" * 15_000 + b"mended"}


def add_parallel_task(client):
    """It runs for a minute, sleeps for one, and then waits for a signal."""
    task = client.call("ADDJOB", "orders", "{}", 0, "RETRY", 3600)
    token = lease(client, queue="orders")
    client.call("ADVANCE", "1m")
    client.call("STEPS", token, 1, "SET", "left", "", "TOOK", "40s",
                "SET", "right", "", "TOOK", "20s", "SET", "untimed", "")
    client.call("SPAWN", token, "label", "labels", "")
    with pytest.raises(ReplyError, match="SUSPENDED"):
        client.call("SLEEP", token, "nap", "1m")
    client.call("ADVANCE", "1m")
    with pytest.raises(ReplyError, match="SUSPENDED"):
        client.call("AWAIT", lease(client, queue="orders"), "approval")
    return str(task)


def add_long_task(client):
    task = client.call("ADDJOB", "crawls", "", 0, "RETRY", 3600)
    steps = [word for step in range(1200) for word in ("SET", f"step-{step}", "", "TOOK", "5ms")]
    client.call("STEPS", lease(client, queue="crawls"), 1, *steps)
    return str(task)


def test_an_operator_sees_workers_and_times_and_uses_every_tool(processes, browse):
    node = processes.spawn(program("muster"), "serve", "--test")  # For its clock.
    addresses = json.loads(eventually(lambda: node.stdout))
    port, http_port = (int(addresses[name].rsplit(":", 1)[1]) for name in ("server", "http"))
    client = Client(port)
    waiting = ["mail", "reports-eu", "orphans", "orphans"]
    client.pipeline([["ADDJOB", queue, "", 0] for queue in waiting])
    task = add_parallel_task(client)
    client.pipeline([["ADDJOB", f"bank-{number}-charge", "", 0, "DELAY", "1d"]
                     for number in range(60)])
    add_dead(client, "charge", "", "declined")
    for _ in range(3):
        client.call("ADDJOB", "charge", "", 0)
        client.call("FINISH", lease(client, queue="charge"))
    client.call("CRON", "SET", "nightly", "0 3 1 1 *", "backups", '{"limit":1.50}',
                "TZ", "Asia/Tokyo", "OVERLAP", "skip", "PRIORITY", 5)
    client.call("TADD", HOSTILE, "")

    browse("operating.js", http_port, task=task, longTask=add_long_task(client))

    assert client.call("QSTAT", "orphans") is None
    assert client.call("TSTAT", HOSTILE) is None
