"""The process is killed, or the power is cut, while clients are busy."""

import random

import pytest

from harness import ReplyError, eventually, fields
from harness.load import TROUBLE, Load


def test_twenty_kills_under_load_lose_nothing_and_bring_nothing_back(server):
    with Load(server) as load:
        for _ in range(20):
            load.wait_for_progress(random.randint(30, 200))
            server.kill()
            server.start()
        load.wait_for_progress(30)
        assert load.audit() == {}


def test_graceful_restarts_under_load_lose_nothing(server):
    with Load(server) as load:
        for _ in range(3):
            load.wait_for_progress(100)
            server.restart()
        load.wait_for_progress(30)
        assert load.audit() == {}


def test_power_cuts_under_load_lose_nothing_and_bring_nothing_back(server_and_disk):
    server, disk = server_and_disk
    disasters = [
        disk.cut_power,
        lambda: disk.cut_power(surviving=lambda unsynced: random.randint(0, unsynced),
                               arrives=lambda sector: random.random() < 0.7),
        # A node that was only killed finds writes that were never synced, and may act on them.
        server.kill,
    ]
    with Load(server) as load:
        for disaster in disasters * 5:
            load.wait_for_progress(random.randint(30, 100))
            disaster()
            server.start()
        load.wait_for_progress(30)
        assert load.audit() == {}


def test_power_cuts_lose_nothing_while_the_state_is_flushed_and_the_log_cut(server_and_disk):
    """Large bodies bring on the checkpoints after which the log alone is no longer enough."""
    server, disk = server_and_disk
    with Load(server, body_bytes=128 << 10) as load:
        for _ in range(4):
            flushed = set(server.data.glob("state/*.sst"))
            eventually(lambda: set(server.data.glob("state/*.sst")) - flushed, "a flush")
            load.wait_for_progress(random.randint(1, 300))
            disk.cut_power()
            server.start()
        load.wait_for_progress(30)
        assert load.audit() == {}


def test_on_a_disk_that_ignores_syncs_a_power_cut_is_seen_to_lose_jobs(server_and_disk):
    """The control: it shows that the tests above can fail."""
    server, disk = server_and_disk
    with Load(server) as load:
        load.wait_for_progress(200)
        disk.ignore_syncs()
        load.wait_for_progress(200)
        disk.cut_power()
        server.start()
        load.wait_for_progress(30)
        assert load.audit().keys() >= {
            "answered, and lost", "acknowledged, and came back", "a fence did not grow",
        }


@pytest.mark.parametrize("command", [
    "ADDJOB q another 0",
    "GETJOB FROM q",
    "ACKJOB {token}",
    "FINISH {token} THEN q next",
    "FAIL {token}",
    "QCONFIG q attempts 3",
])
def test_a_failed_sync_is_never_answered_with_success(server_and_disk, command):
    server, disk = server_and_disk
    client = server.client()
    held, waiting = (client.call("ADDJOB", "q", body, 0) for body in ("held", "waiting"))
    [job] = client.call("GETJOB", "WITHLEASE", "FROM", "q")

    disk.fail_next_sync()
    with pytest.raises((ConnectionError, ReplyError)) as refusal:
        client.call(*command.format(token=fields(job[3:])["lease"].decode()).split())
    assert refusal.type is not ReplyError or refusal.value.code in TROUBLE

    ended = server.wait_for_exit()
    assert ended.returncode == 1
    assert "Input/output error" in ended.stderr
    assert str(server.data) in ended.stderr

    disk.cut_power()
    server.start()
    assert fields(server.call("SHOW", held))["status"] == b"running"
    assert fields(server.call("SHOW", waiting))["status"] == b"ready"
