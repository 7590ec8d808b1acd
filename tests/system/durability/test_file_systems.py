"""File systems unlike a laptop's: with quotas, shared by hosts, or a new volume."""

import fcntl
import os
import stat

import pytest

from harness import eventually, program
from harness.sizes import megabytes

from .test_full_disk import attempt, wait_until_it_takes_jobs
from .trouble import Trouble

MIB = 1 << 20


def contents(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


@pytest.fixture
def server_and_trouble(new_server):
    server = new_server(start=False)
    trouble = Trouble(server)
    return server.start(), trouble


def test_a_quota_that_is_reached_is_a_full_disk(server_and_trouble):
    server, trouble = server_and_trouble
    jobs = [server.call("ADDJOB", "q", "x", 0)]
    trouble.set_quota(int(megabytes(server.data) + 10) * MIB)

    def refused():
        reply = attempt(server, "ADDJOB", "q", os.urandom(MIB), 0)
        jobs.extend([reply] if reply and reply.startswith("D-") else [])
        return reply == "NOSPACE" or not server.process.running

    eventually(refused)
    assert "Disk quota exceeded" in server.log
    assert server.call("ACKJOB", *jobs) == len(jobs)
    trouble.lift_quota()
    wait_until_it_takes_jobs(server)
    assert (server.data / "reserve").exists()


def test_a_node_outlasts_a_moment_without_descriptors(server_and_trouble):
    server, trouble = server_and_trouble
    job = server.call("ADDJOB", "q", "x", 0)
    trouble.run_out_of_files_once()
    attempt(server, "ADDJOB", "other", b"x" * 9 * MIB, 0)
    assert "Too many open files" in server.log
    eventually(lambda: attempt(server, "ACKJOB", job) == 1 or not server.process.running)
    assert server.process.running


def test_a_second_host_is_refused_before_it_writes(new_server):
    first, second = new_server(), new_server(start=False)
    first.call("ADDJOB", "q", "x", 0)
    second.data = first.data
    Trouble(second).ignore_flock()
    first.freeze()
    before = contents(first.data)
    ended = second.try_start()
    assert contents(first.data) == before
    assert "is in use by another node" in ended.stderr


def test_the_locks_of_an_older_node_count_too(server):
    """Such a node takes flock on the folder, and RocksDB locks a file in it."""
    folder = os.open(server.data, os.O_RDONLY)
    with pytest.raises(BlockingIOError):
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    server.stop()
    before = contents(server.data)
    fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert "is in use" in server.try_start().stderr
    os.close(folder)
    with (server.data / "state/LOCK").open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert "is in use" in server.try_start().stderr
    assert contents(server.data) == before


def test_a_backup_and_a_restore_go_into_the_roots_of_new_volumes(server, new_server, tmp_path):
    server.call("ADDJOB", "q", "x", 0)
    restored = new_server(start=False)
    for root in (tmp_path, restored.data):
        (root / "lost+found").mkdir(parents=True)
        root.chmod(0o755)
    server.run("backup", tmp_path)
    server.run("restore", tmp_path, "--data", restored.data)
    assert restored.start().call("QLEN", "q") == 1
    for bodies in (tmp_path / "shard-0", restored.data / "log", restored.data / "state"):
        assert stat.S_IMODE(bodies.stat().st_mode) & 0o077 == 0, bodies


def test_a_first_start_needs_no_right_to_list_the_parent(new_server, processes):
    server = new_server(start=False)
    server.data = server.data / "data"
    server.data.mkdir(parents=True)
    server.data.parent.chmod(0o111)
    # Root may list anything, unless it gives that up.
    modest = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    try:
        node = processes.spawn(*modest, *server.command)
        eventually(lambda: attempt(server, "PING") or not node.running)
        assert attempt(server, "PING") == "PONG", node.stderr
        backup = server.data / "backups/monday"
        backup.mkdir(parents=True)
        backup.parent.chmod(0o111)
        processes.run(*modest, program("muster"), "backup", backup, "--server", server.address)
        backup.parent.chmod(0o700)
        assert node.stop() == 0
    finally:
        server.data.parent.chmod(0o700)
