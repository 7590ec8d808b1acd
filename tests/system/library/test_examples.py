"""The programs of examples/, run as their users run them."""

import contextlib
import fcntl
import gzip
import json
import os
import pty
import random
import re
import shutil
import signal
import stat
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, Client, eventually, fields, program

NOBODY = 65534


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def archive(processes, source, out):
    def run(*arguments, **options):
        arguments = arguments or (source, "--out", out)
        return processes.run(program("muster-archive"), *arguments, **options)

    return run


@pytest.fixture
def check(processes):
    """Asserts that `out` holds exactly `files`, a map from names to contents."""
    def check(source, out, files):
        sums = processes.run("sha256sum", "--strict", "-c", out / "SHA256SUMS", cwd=source)
        assert sums.stdout_bytes.count(b": OK\n") == len(files)
        copies = [path for path in (out / "files").rglob("*") if path.is_file()]
        assert sorted(gzip.decompress(copy.read_bytes()) for copy in copies) == sorted(
            files.values())

    return check


def fill(folder, files):
    for name, content in files.items():
        path = folder / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return files


def numbered(count):
    return {f"{number % 7}/{number}": b"%d\n" % number * 100 for number in range(count)}


@pytest.mark.parametrize("name, output", [
    ("function-handler", "Hello, world!\n"),
    ("actor-handler", "1\n3\n6\n"),
])
def test_a_short_example_ends_by_itself_and_can_run_again(processes, name, output):
    for _ in range(2):
        assert processes.run(program(name)).stdout == output


@pytest.mark.parametrize("name", ["function_handler.cpp", "actor_handler.cpp"])
def test_the_manual_quotes_a_short_example_whole(name):
    assert (ROOT / "examples" / name).read_text() in (ROOT / "docs/handlers.md").read_text()


@pytest.fixture
def order(processes, ports, tmp_path):
    """Starts the order example, and gives it with its job's id and a client once the job waits."""
    port = ports.take()
    with contextlib.ExitStack() as clients:
        def start():
            run = processes.spawn(program("order-task"), port, cwd=tmp_path)
            job = eventually(lambda: re.search(r"muster signal (\S+) approval", run.stdout))[1]
            client = clients.enter_context(Client(port))
            eventually(lambda: b"approval" in fields(client.call("SHOW", job))["waiting-for"])
            return run, job, client

        yield start


def test_an_order_is_charged_once_through_a_kill_and_shipped_when_approved(order):
    first, job, _ = order()
    first.kill()
    second, same_job, client = order()
    client.call("SIGNAL", job, "approval", "yes")
    assert second.wait() == 0 and same_job == job
    assert f"charging 450000 cents under the key {job}/0/charge" in first.stdout
    assert "bank:" not in second.stdout
    assert "paid by payment-1" in second.stdout and "Shipped as parcel-1" in second.stdout


@pytest.mark.parametrize("command, rest", [("SIGNAL", ["approval", "no"]), ("CANCEL", [])])
def test_an_order_that_is_refused_or_cancelled_is_refunded(order, command, rest):
    run, job, client = order()
    client.call(command, job, *rest)
    assert run.wait() == 1
    assert f"refunding any charge under the key {job}/0/charge" in run.stdout
    assert "depot:" not in run.stdout


def test_the_guide_quotes_the_order_task():
    example = (ROOT / "examples/order_task.cpp").read_text()
    handler = re.search(r"^std::string fulfil.*?^}\n", example, re.MULTILINE | re.DOTALL)[0]
    assert handler in (ROOT / "docs/tasks.md").read_text()


def test_any_name_is_archived_and_special_files_are_skipped(archive, check, source, out):
    names = [
        "plain", "-", "--dash", " space", "*star", "back\\slash", "new\nline", "return\r", "100%41",
        b"latin-\xe9", "\x1b[31m", "x" * 255, "x" * 254 + "y", "é" * 127, "plain.gz/inside",
        "a/b/c",
    ]
    files = fill(source, {name: os.fsencode(name) for name in names} | {
        "empty": b"", "large": random.Random(1).randbytes(3_000_000)})
    (source / "plain").chmod(0o600)
    (source / "link").symlink_to("plain")
    (source / "loop").symlink_to(".")
    os.mkfifo(source / "fifo")

    run = archive()
    check(source, out, files)
    assert f"Archived {len(files)} files" in run.stdout
    assert "Skipped 3 special files" in run.stdout
    assert "\r" not in run.stdout and "\x1b" not in run.stdout + run.stderr
    assert gzip.decompress((out / "files/a/b/c.gz").read_bytes()) == b"a/b/c"
    assert stat.S_IMODE((out / "files/plain.gz").stat().st_mode) == 0o600
    # The source's own folders may have kept others out.
    assert [(out / name).stat().st_mode & 0o077 for name in ("files", "SHA256SUMS")] == [0, 0]


def test_another_run_does_only_what_has_changed(archive, check, source, out):
    files = fill(source, {"same": b"1", "changed": b"2", "lost": b"3", "removed": b"4"})
    archive()
    untouched = (out / "files/same.gz").stat().st_ino
    files |= fill(source, {"changed": b"5", "new": b"6"})
    for path in (out / "files/lost.gz", source / "removed", out / "files/removed.gz"):
        path.unlink()
    del files["removed"]

    assert "1 file already done" in archive().stdout
    check(source, out, files)
    assert (out / "files/same.gz").stat().st_ino == untouched


def test_a_killed_run_resumes_with_one_job_for_each_file(
        processes, archive, check, new_server, source, out):
    files = fill(source, numbered(2_200))  # More than two batches of adding.
    moments = [
        lambda run: (out / ".state").exists(),
        lambda run: "Archiving" in run.stdout,
        lambda run: (out / "files").exists(),
        lambda run: re.search(r"[2-9]\d%", run.stdout),
    ]
    for moment in moments:
        run = processes.spawn(program("muster-archive"), source, "--out", out)
        eventually(lambda: moment(run) or not run.running)
        run.kill()

    assert "already done" in archive().stdout
    check(source, out, files)
    assert not list((out / ".state/scratch").iterdir())
    server = new_server(start=False)
    shutil.copytree(out / ".state/jobs", server.data, dirs_exist_ok=True)
    server.start()
    counts = fields(server.call("QSTAT", "archive"))
    assert [counts[status] for status in ("succeeded", "ready", "running", "dead")] == [
        len(files), 0, 0, 0]
    parents = fields(server.call("QSTAT", "archive-folder"))
    assert parents["succeeded"] >= 1 and parents["waiting"] == parents["dead"] == 0


def test_an_archive_is_one_parent_with_a_child_for_each_file(archive, server, source, out):
    fill(source, {"a": b"1", "b/c": b"22"})
    archive(source, "--out", out, "--cluster", server.cluster_address)
    _, listed = server.call("JSCAN", 0, "BUSYLOOP", "STATUS", "any", "REPLY", "all")
    jobs = [fields(job) for job in listed]
    [parent] = [job for job in jobs if job["queue"].endswith(b"-folder")]
    assert json.loads(parent["result"]) == {"archived": 2, "failed": 0, "bytes": 3}
    assert [job["parent"] for job in jobs if job is not parent] == [parent["id"]] * 2


def test_a_killed_run_resumes_with_the_folder_as_it_is_now(processes, archive, check, source, out):
    files = fill(source, numbered(300))
    run = processes.spawn(program("muster-archive"), source, "--out", out)
    eventually(lambda: re.search(r"[1-9]\d%", run.stdout) or not run.running)
    run.kill()
    files |= fill(source, {"new": b"1", "0/0": b"changed", "6/6": b"changed too"})
    archive()
    check(source, out, files)


def test_chaos_shows_restarts_and_still_ends_complete(archive, check, source, out):
    files = fill(source, numbered(200))
    run = archive(source, "--out", out, "--chaos")
    check(source, out, files)
    assert re.search(r"^pools/archive/slot-\d+/worker restarted", run.stderr, re.MULTILINE)
    failures = re.findall(r"job=(\S+) queue=archive attempt=(\d+).*worker died", run.stderr)
    assert len(failures) == len(set(failures)), "a failed attempt was logged twice"
    assert re.search(r"restarted [1-9]\d* crashed worker", run.stdout)


def test_what_is_unreadable_is_named_and_tried_again(processes, check):
    # Root reads anything, and another user cannot reach pytest's folders or perhaps the build.
    as_user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        home.chmod(0o777)
        source, out = home / "source", home / "muster-archive"
        command = shutil.copy(program("muster-archive"), home / "program"), source
        files = fill(source, {"open": b"1", "secret": b"2", "closed/inside": b"3"})
        for path in ("secret", "closed"):
            (source / path).chmod(0)

        for _ in range(2):
            run = processes.run(*command, expect=1, cwd=home, **as_user)
            assert "secret: cannot read it: Permission denied (dead job D-" in run.stdout
            assert "closed/: cannot list it: Permission denied" in run.stdout
            check(source, out, {"open": b"1"})

        for path in ("secret", "closed"):
            (source / path).chmod(0o755)
        processes.run(*command, cwd=home, **as_user)
        check(source, out, files)


def test_a_dead_job_is_tried_again_though_its_file_has_not_changed(archive, check, source, out):
    archive()
    files = fill(source, {"file": b"1"})
    (out / "files/file.gz").mkdir(parents=True)
    assert "file: cannot move a file into the archive" in archive(expect=1).stdout
    (out / "files/file.gz").rmdir()
    archive()
    check(source, out, files)


def test_an_archive_inside_its_source_is_left_out(archive, check, source):
    files = fill(source, {"file": b"1"})
    for _ in range(2):
        archive(".", cwd=source)
        check(source, source / "muster-archive", files)


def test_an_empty_folder_is_an_empty_archive(archive, out):
    assert "Archived 0 files" in archive().stdout
    assert (out / "SHA256SUMS").read_bytes() == b""


def test_what_cannot_work_is_refused_and_nothing_is_touched(archive, source, out, tmp_path):
    fill(tmp_path, {"source/file": b"1", "other/file": b"2", "mine/SHA256SUMS": b"precious"})
    archive()
    for arguments, message in [
        ((tmp_path / "missing", "--out", tmp_path / "new"), "No such file or directory"),
        ((source / "file", "--out", tmp_path / "new"), "Not a directory"),
        ((source, "--out", f"{source}/"), "into itself"),
        ((source, "--out", source / "file"), "is not a folder"),
        ((tmp_path / "other", "--out", out), f"holds the archive of {source}"),
        ((source, "--out", tmp_path / "mine"), "was not made by this program"),
    ]:
        assert message in archive(*arguments, expect=1).stderr
    assert not (tmp_path / "new").exists()
    assert (tmp_path / "mine/SHA256SUMS").read_bytes() == b"precious"
    for arguments in (["--nonsense"], [source, source], ["--out"]):
        assert "Usage:" in archive(*arguments, expect=2).stderr


def test_the_hint_can_be_pasted_into_a_shell(archive, processes, tmp_path):
    source = tmp_path / os.fsdecode(b"it's $(exit) a\n\x1b\xe9 folder")
    fill(source, {"file": b"1"})
    printed = archive(source, "--out", tmp_path / "100% *out").stdout
    hint = re.search(r"To check the originals: ([ -~]*)\n", printed)[1]
    assert processes.run("bash", "-c", hint).stdout == "file: OK\n"


def test_two_archives_share_a_cluster_through_a_failover(cluster, processes, check, tmp_path):
    def start(name):
        members = ",".join(node.cluster_address for node in cluster)
        return processes.spawn(program("muster-archive"), tmp_path / name,
                               "--out", tmp_path / f"{name}-out", "--cluster", members)

    files = {"a": fill(tmp_path / "a", numbered(1_000)),
             "b": fill(tmp_path / "b", {name: b"b" + text for name, text in numbered(300).items()})}
    runs = {name: start(name) for name in files}
    eventually(lambda: all("%" in run.stdout for run in runs.values()))
    [busy] = eventually(lambda: [
        queue["name"] for queue in cluster[0].run("queues", "--json").json()
        if sum(queue[status] for status in ("ready", "running", "succeeded")) > 300])
    runs["a"].signal(signal.SIGSTOP)
    cluster.leader(busy).kill()
    runs["a"].signal(signal.SIGCONT)
    assert [run.wait() for run in runs.values()] == [0, 0]

    for name in files:
        check(tmp_path / name, tmp_path / f"{name}-out", files[name])
    assert fields(cluster.awake[0].call("QSTAT", busy))["succeeded"] == 1_000


def test_one_run_at_a_time_has_an_archive_on_a_cluster_too(archive, server, source, out):
    (out / ".state").mkdir(parents=True)
    lock = os.open(out / ".state", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    refusal = archive(source, "--out", out, "--cluster", server.cluster_address, expect=1)
    os.close(lock)
    assert "in use by another run" in refusal.stderr


def test_a_terminal_gets_a_bar(archive, source):
    fill(source, numbered(3))
    reader, terminal = pty.openpty()
    try:
        archive(stdout=terminal)
        shown = b""
        while b"Archived" not in shown:
            shown += os.read(reader, 4096)
        assert b"\r[" + b"#" * 40 + b"] 100%  3 of 3 files" in shown
    finally:
        os.close(reader)
        os.close(terminal)
