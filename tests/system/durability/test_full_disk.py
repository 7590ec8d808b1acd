"""A real disk that fills up: a tmpfs, in a mount namespace that ends with the test."""

import os
from pathlib import Path

import pytest

from harness import ReplyError, eventually

MIB = 1 << 20
BODY = b"x" * 100_000


class SmallDisk:
    def __init__(self, root):
        self.root = root
        self._filler = root / "filler"

    def leave_free(self, size):
        self._filler.write_bytes(b"")
        space = os.statvfs(self.root)
        with self._filler.open("wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, space.f_bavail * space.f_frsize - size)

    def clear(self):
        self._filler.unlink()


@pytest.fixture
def disk(processes, tmp_path, request):
    size = getattr(request, "param", "340m")
    script = f'mount -t tmpfs -o size={size} disk "$0" && echo mounted && exec sleep infinity'
    holder = processes.spawn("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script,
                             tmp_path)
    eventually(lambda: holder.stdout or not holder.running)
    if not holder.running:
        pytest.skip(f"a small disk needs a user namespace: {holder.stderr}")
    return SmallDisk(Path(f"/proc/{holder.pid}/root{tmp_path}"))


@pytest.fixture
def server(disk, new_server):
    server = new_server(start=False)
    server.data = disk.root
    yield server.start()
    server.close()


def attempt(server, *words):
    """The reply, the error's code, or None if the node is not there."""
    try:
        return server.call(*words)
    except ReplyError as error:
        return error.code
    except ConnectionError:
        return None


def add_until_the_node_halts(server, halts):
    """Returns the jobs that were answered. Those that are refused fill the log too."""
    added = []

    def halted():
        reply = attempt(server, "ADDJOB", "q", BODY * 100, 0)
        if reply and reply.startswith("D-"):
            added.append(reply)
        return server.log.count("stopping at once") == halts

    eventually(halted)
    return added


def wait_until_it_takes_jobs(server):
    eventually(lambda: (attempt(server, "ADDJOB", "other", "x", 0) or "").startswith("D-"))


def test_a_nearly_full_disk_refuses_new_jobs_and_lets_the_others_finish(server, disk):
    jobs = [server.call("ADDJOB", "q", BODY, 0) for _ in range(10)]
    disk.leave_free(100 * MIB)
    eventually(lambda: attempt(server, "ADDJOB", "other", "x", 0) == "NOSPACE")
    server.kill()
    server.start()
    assert [job[1].decode() for job in server.call("GETJOB", "COUNT", 10, "FROM", "q")] == jobs
    assert server.call("ACKJOB", *jobs) == 10
    disk.clear()
    wait_until_it_takes_jobs(server)
    eventually(lambda: (disk.root / "reserve").exists(), "the reserve to be made again")


def test_a_full_disk_is_drained_from_the_reserve_and_then_waited_out(server, disk):
    jobs = [server.call("ADDJOB", "q", BODY, 0) for _ in range(10)]
    disk.leave_free(0)
    jobs += add_until_the_node_halts(server, halts=1)
    eventually(lambda: attempt(server, "ACKJOB", jobs[0]) in (0, 1), "work to go on")

    disk.leave_free(0)
    jobs += add_until_the_node_halts(server, halts=2)
    eventually(lambda: "waiting for space" in server.log)
    disk.clear()
    wait_until_it_takes_jobs(server)
    assert [job[1].decode() for job in server.call("QPEEK", "q", 100)] == jobs[1:]


@pytest.mark.parametrize("disk", ["520m"], indirect=True)
def test_new_jobs_are_taken_again_once_the_old_ones_have_gone(server, disk):
    client = server.client()
    client.call("QCONFIG", "q", "retention", 0)
    jobs = []
    while (reply := attempt(server, "ADDJOB", "q", os.urandom(500_000), 0)) != "NOSPACE":
        jobs.append(reply)
    disk.leave_free(186 * MIB)
    assert client.call("ACKJOB", *jobs) == len(jobs)
    # No add may bring it about, since each one that is refused is written too.
    eventually(lambda: server.log.rfind("has room again") > server.log.rfind("nearly full"))
    wait_until_it_takes_jobs(server)
