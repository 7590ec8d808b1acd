"""Data folders that earlier versions wrote still open, with all that they held."""

import json
import os
import tarfile

import pytest

from harness import ROOT, fields, specimen
from harness.proxy import Proxy

FIXTURES = ROOT / "tests/fixtures"
STATUSES = ("scheduled", "ready", "running", "waiting", "succeeded", "dead", "cancelled", "expired")


def test_this_version_has_fixtures(server, network, new_server):
    identity = dict(line.split() for line in (server.data / "identity").read_text().splitlines())
    level = server.run("cluster", "status", "--json").json()["level"]
    folder = FIXTURES / f"format-{identity['format']}-level-{level}"
    if os.environ.get("MUSTER_RECORD_FIXTURES") and not folder.exists():
        specimen.record(new_server, network.add_host(), folder)
    assert folder.exists(), "docs/upgrades.md says how to record them"


@pytest.mark.parametrize("version", ["fresh", *sorted(path.name for path in FIXTURES.glob("*"))])
def test_folders_hold_what_was_put_in_and_the_work_goes_on(version, network, new_server, tmp_path):
    host, folder = network.add_host(), FIXTURES / version
    if version == "fresh":  # So that the recorder works when it is needed.
        specimen.record(new_server, host, folder := tmp_path / version)
    with tarfile.open(folder / "folders.tar.xz") as archive:
        archive.extractall(tmp_path)
    founder, joiner = (specimen.make_node(new_server, host, name, tmp_path / name)
                       for name in specimen.PORTS)
    with Proxy(founder.cluster_port, host=host, listen_on=specimen.TAPS["founder"]):
        founder.start()
        joiner.start()
        client = joiner.client()
        client.insist("INFO", "jobs")
        known = json.loads((folder / "names.json").read_text())
        check_jobs(client, known)
        check_task(client, known)
        if not version.endswith("level-2"):
            check_journal(client, known["journal"])
            check_actor(client, known["message"])
            check_operating(client)
        check_cron_and_topic(client)


def lease(client, queue):
    [job] = client.call("GETJOB", "TIMEOUT", 30_000, "WITHLEASE", "FROM", queue)
    return job[2], fields(job[3:])["lease"]


def check_jobs(client, known):
    call, here, there = client.call, known["here"], known["there"]
    jobs = {status: fields(call("SHOW", known[status])) for status in STATUSES}
    for status, job in jobs.items():
        assert (job["status"], job["body"]) == (status.encode(), f"{status} body".encode())
    assert (jobs["succeeded"]["result"], jobs["dead"]["error"]) == (b"its result", b"its error")
    assert [jobs["ready"][name] for name in ("priority", "key", "tenant")] == [5, b"k", b"t"]
    assert int(fields(call("QCONFIG", here))["attempts"]) == 7
    assert call("ADDJOB", here, "x", 0, "DEDUP", "d") == known["succeeded"]
    assert call("ADDJOB", here, "x", 0, "UNIQUE", "u") == known["scheduled"]
    assert call("JSCAN", "BUSYLOOP", "TENANT", "t")[1] == [known["ready"]]
    assert call("GETJOB", "NOHANG", "FROM", "lanes") is None
    assert call("GETJOB", "NOHANG", "OFFERS", "gpu=1", "FROM", "lanes")[0][2] == b"ready body"

    assert [lease(client, known["sized"])[0] for _ in range(6)] == specimen.BODIES * 2
    assert call("FINISH", known["lease"]) == "OK"
    assert [lease(client, there)[0] for _ in range(2)] == [b"logged body", b"follow-up body"]
    assert call("QLEN", there) == 0
    assert call("REDRIVE", known["dead"]) == 1


def check_task(client, known):
    call = client.call
    call("SIGNAL", known["waiting"], "go", "payload")
    _, task = lease(client, "tasks")
    assert call("STEPGET", task, "step") == b"its value"
    assert call("AWAIT", task, "go") == b"payload"
    assert call("JOIN", task, "join") == [
        [b"child", known["child"].encode(), b"succeeded", b"child result"]]
    call("FAIL", task, "FATAL")
    assert lease(client, "undos")[0] == b"undo body"


def check_journal(client, job):
    call = client.call
    assert call("FINDJOB", "journals", "its name") == job.encode()
    assert call("FOLLOW", job, "log") == [1, [b"line"], 0]
    call("SIGNAL", job, "go", "repeated", "DEDUP", "its key")
    call("SIGNAL", job, "go", "payload")
    [grant] = call("GETJOB", "TIMEOUT", 30_000, "WITHLEASE", "KEEPER", 7, "FROM", "journals")
    details = fields(grant[3:])
    assert [entry[4] for entry in details["record"]] == [b"payload"]
    _, record = call("RECORD", details["lease"])
    assert [(name, state) for name, _, state, *_ in record] == [
        (b"step", "done"), (b"flaky", "failed"), (b"map", "open"), (b"nap", "open"),
        (b"gate", "signal")]
    assert call("GETJOB", "TIMEOUT", 30_000, "FROM", "items")[0][2] == b"second"
    call("CANCEL", job)
    assert lease(client, "item undos")[0] == b"item undo body"


def check_actor(client, message):
    call = client.call
    actor = fields(call("ASHOW", "wallets", "ada"))
    assert (actor["state"], actor["mailbox"]) == (specimen.BODIES[1], 1)
    assert [(name, body) for name, _, body, _ in actor["timers"]] == [(b"its timer", b"timer body")]
    assert call("TELL", "wallets", "ada", "repeated", "DEDUP", "d") == message
    body, token = lease(client, "wallets")
    assert body == b"second"
    call("FINISH", token, "FORGET", "UNTIMER", "its timer")
    assert call("ASHOW", "wallets", "ada") is None


def check_operating(client):
    call = client.call
    assert [tenant[1:6:2] for tenant in call("QLIMITS", "lanes")] == [[b"limited", 3, b"4/1h"]]
    assert fields(call("CRON", "GET", "yearly"))["paused"] == 1
    assert call("QSTAT", "deleted") is None
    assert [record[3] for record in call("TREAD", "reborn", 0, 0)] == [b"new"]
    call("TBATCH", "reborn", "BODIES", "other", "wanted")
    assert lease(client, "filtered")[0] == b"wanted"


def check_cron_and_topic(client):
    call = client.call
    [schedule] = call("CRON", "LIST")
    assert all(word in schedule for word in (b"yearly", b"0 3 1 1 *", b"Europe/Berlin"))
    assert [record[3] for record in call("TREAD", "log", 0, 0)] == [b"first", b"second"]
    assert [record[3] for record in call("TPOLL", "log", "group", "other")[1]] == [b"second"]
    assert call("TADD", "log", "third", "KEY", "k") == [0, 2]
    for wanted in (b"first", b"second", b"third"):
        body, token = lease(client, "fed")
        assert body == wanted
        call("FINISH", token)
