"""The dashboard, in one session of a real Chromium. clients/dashboard.js drives it."""

import json
import shutil

import pytest

from harness import ROOT, SANITIZED, ReplyError, fields, lease

pytestmark = pytest.mark.skipif(SANITIZED, reason="the HTTP API has tests of its own")

HOSTILE = "<img src=x onerror=alert(1)>\"'&/?#%\x1b\u202e"
TOKEN = "the-dashboard-test-admin-token"


def connect(server):
    client = server.client()
    client.call("AUTH", TOKEN)
    return client


def add_dead(client, queue, body, error):
    client.call("ADDJOB", queue, body, 0)
    client.call("FAIL", lease(client, queue=queue), "ERROR", error, "FATAL")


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


def test_someone_on_call_finds_the_failures_and_acts_on_them(new_server, processes, tmp_path):
    config = tmp_path / "muster.json"
    config.write_text(json.dumps({"tokens": [{"token": TOKEN, "role": "admin"}]}))
    server, empty = new_server("--config", config), new_server("--shards", 1)
    client = connect(server)
    for code in (51, 54, 57):
        add_dead(client, "payments", '{"order": 9007199254740993}',
                 f"exit code 1: Traceback\n  in charge\ncard declined: {code}\n")
    add_dead(client, HOSTILE, HOSTILE, HOSTILE)
    task = add_waiting_task(client)
    agent, agent_lease = add_running_agent(client)
    client.pipeline([["ADDJOB", "mail", number, 0] for number in range(120)])
    client.pipeline([["ADDJOB", f"tenant-{number}", "", 0] for number in range(60)])
    parked = add_actors(client)
    client.call("TSUBSCRIBE", HOSTILE, "audit")
    client.call("CRON", "SET", HOSTILE, "0 3 * * *", "reports", "")

    scene = {
        "url": f"http://127.0.0.1:{server.http_port}/",
        "emptyUrl": f"http://127.0.0.1:{empty.http_port}/",
        "token": TOKEN, "task": str(task), "hostile": HOSTILE,
        "agent": str(agent), "agentLease": agent_lease.decode(), "parked": str(parked),
    }
    processes.run("node", ROOT / "tests/system/clients/dashboard.js", shutil.which("chromium"),
                  tmp_path, env={"SCENE": json.dumps(scene)}, timeout=600)

    client = connect(server)  # The visit has restarted the RESP gateway.

    def stat(queue, name):
        return fields(client.call("QSTAT", queue))[name]

    assert (stat("payments", "ready"), stat(HOSTILE, "ready")) == (3, 1)
    assert (stat("devices", "actors"), stat("wallets", "actors")) == (110, 3)
    assert client.call("STATE", "wallets", HOSTILE) is None
    assert stat("mail", "cancelled") == 120
    assert (stat("tenant-19", "pause"), stat("tenant-20", "pause")) == (b"out", b"none")
    assert client.call("AWAIT", lease(client, queue="orders"), "approval") == b"yes"
