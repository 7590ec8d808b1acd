"""`muster serve --test`, and the clock that ADVANCE moves."""

import contextlib
import json
import os
import subprocess
import sys
import urllib.request

import pytest

from harness import PATIENCE, Client, ReplyError, eventually, fields, program


class Node:
    def __init__(self, process):
        self.process = process
        ports = json.loads(process.stdout.readline())
        self.address, self.http = ports["server"], ports["http"]

    def connect(self):
        return Client(int(self.address.split(":")[1]))


@pytest.fixture
def node(tmp_path):
    elsewhere = {"MUSTER_DATA": "data", "MUSTER_PORT": "1", "MUSTER_CONFIG": "missing.json"}
    with subprocess.Popen([program("muster"), "serve", "--test"], cwd=tmp_path,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=os.environ | elsewhere) as process:
        yield Node(process)
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
    assert not (tmp_path / "data").exists()


@pytest.fixture
def test_client(node):
    with contextlib.closing(node.connect()) as client:
        yield client


@pytest.fixture
def work(node, test_client, processes):
    def start(*command):
        worker = processes.spawn(program("muster"), "work", "q", "--server", node.address,
                                 "--grace", "0s", "--", *command)
        test_client.call("QCONFIG", "q", "retention", "7d")
        eventually(lambda: "working on" in worker.stderr)
        test_client.call("WAITJOB", test_client.call("ADDJOB", "q", "true", 0), 50_000)
        return worker

    return start


def status(client, job):
    return fields(client.call("SHOW", job))["status"]


def test_the_clock_moves_only_when_told_and_waits_end_by_real_time(test_client):
    job = test_client.call("ADDJOB", "q", "x", 0, "DELAY", "50ms")
    assert test_client.call("GETJOB", "TIMEOUT", 200, "FROM", "q") is None
    assert test_client.call("WAITJOB", job, 10) is None
    test_client.call("ADVANCE", "49ms")
    assert status(test_client, job) == b"scheduled"
    test_client.call("ADVANCE", "1ms")
    assert status(test_client, job) == b"ready"


def test_a_jump_does_not_end_a_wait(node, test_client):
    with contextlib.closing(node.connect()) as waiter:
        job = test_client.call("ADDJOB", "q", "x", 0, "DELAY", "1h")
        waiter.send("GETJOB", "TIMEOUT", 50_000, "FROM", "q")
        eventually(lambda: fields(test_client.call("QSTAT", "q"))["blocked"] == 1)
        test_client.call("ADVANCE", "1h")
        assert waiter.read()[0][1].decode() == job


def test_a_lease_that_nobody_renews_lapses(test_client):
    job = test_client.call("ADDJOB", "q", "x", 0)
    test_client.call("GETJOB", "NOHANG", "LEASE", "10s", "FROM", "q")
    test_client.call("ADVANCE", "1m")
    assert status(test_client, job) == b"ready"


def test_a_task_that_wakes_is_not_reserved_for_a_keeper_that_has_gone(test_client):
    job = test_client.call("ADDJOB", "q", "x", 0)
    token = test_client.call("GETJOB", "NOHANG", "WITHLEASE", "KEEPER", 7, "FROM", "q")[0][4]
    test_client.call("STEPS", token, 1, "SUSPEND", "KEEPER", 7,
                     "WAIT", "nap", "sleep", "WITHIN", "1h")
    test_client.call("ADVANCE", "1h")
    assert test_client.call("GETJOB", "NOHANG", "FROM", "q")[0][1].decode() == job


def test_a_worker_goes_through_every_timer_of_a_day(test_client, work):
    work("sh")
    failing = test_client.call("ADDJOB", "q", "false", 0, "ATTEMPTS", 8)
    test_client.call("CRON", "SET", "hourly", "0 * * * *", "q", "true")
    test_client.call("ADVANCE", "24h")
    assert fields(test_client.call("SHOW", failing))["attempt"] == 8
    counts = fields(test_client.call("QSTAT", "q"))
    assert (counts["succeeded"], counts["dead"]) == (1 + 24, 1)


def test_a_stuck_handler_keeps_its_lease_until_its_max_run(test_client, work):
    work("sh")
    job = test_client.call("ADDJOB", "q", f"{sys.executable} -c 'import signal; signal.pause()'", 0,
                           "MAXRUN", "1h", "ATTEMPTS", 1)
    test_client.call("ADVANCE", "59m")
    assert status(test_client, job) == b"running"
    test_client.call("ADVANCE", "1m")
    assert b"max-run" in test_client.call("WAITJOB", job, 50_000)[1]


def test_http_moves_the_clock_too(node, test_client):
    job = test_client.call("ADDJOB", "q", "x", 0, "DELAY", "1h")
    urllib.request.urlopen(urllib.request.Request(
        node.http + "/v1/clock/advance", b'{"duration": "1h"}',
        {"Content-Type": "application/json"}))
    assert status(test_client, job) == b"ready"


def test_what_makes_no_sense_is_refused(server, client, test_client, processes):
    with pytest.raises(ReplyError, match="serve --test"):
        client.call("ADVANCE", "1s")
    with pytest.raises(ReplyError, match="in all"):
        test_client.call("ADVANCE", "30000d")
    refused = processes.spawn(program("muster"), "serve", "--test", "--data", "x")
    assert refused.wait() == 2 and "--test does not go with --data" in refused.stderr
