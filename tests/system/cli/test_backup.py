"""`muster backup`, `restore` and `verify`, and what they refuse."""

import contextlib
import json
import shutil
import socket
import threading

import pytest

from harness import SANITIZED, eventually, fields

BODY = b"0123456789" * 100_000


class Gate:
    """Passes one connection on to a server, and holds its replies back after a few megabytes."""

    def __init__(self, server):
        self.reached, self.opened = threading.Event(), threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._serve, args=[server.port], daemon=True).start()

    def _serve(self, port):
        with self._listener, self._listener.accept()[0] as client:
            with socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=self._copy, args=[client, server], daemon=True).start()
                self._copy(server, client)

    def _copy(self, source, sink):
        passed = 0
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
                if (passed := passed + len(data)) > 3 * len(BODY):
                    self.reached.set()
                    self.opened.wait()
            sink.shutdown(socket.SHUT_WR)


@pytest.fixture
def halfway(server, client, tmp_path):
    """A `muster backup` that has part of 8 jobs, and the Gate that holds it up."""
    client.pipeline([("ADDJOB", "q", BODY, 0)] * 8)
    gate = Gate(server)
    backup = server.spawn("backup", tmp_path / "backup", "--json",
                          "--server", f"{gate.address},{server.address}")
    eventually(gate.reached.is_set)
    yield backup, gate
    gate.opened.set()


def test_a_backup_that_was_cut_off_is_never_taken_for_a_whole_one(halfway, muster, tmp_path):
    halfway[0].kill()
    for command in (["verify"], ["restore", "--data", tmp_path / "new"]):
        assert "did not finish" in muster(*command, tmp_path / "backup", expect=1).stderr
    assert not (tmp_path / "new").exists()


def test_a_backup_starts_over_when_a_leader_is_lost(halfway, server, muster, tmp_path):
    backup, gate = halfway
    server.kill()
    server.start().call("ADDJOB", "q", "one more", 0)
    gate.opened.set()
    assert backup.wait() == 0
    assert "starting over" in backup.stderr and backup.json()["jobs"] == 9
    assert "whole backup of 9 jobs" in muster("verify", tmp_path / "backup").stdout


def test_any_damage_to_a_backup_is_named_and_nothing_is_restored(server, muster, tmp_path):
    server.call("ADDJOB", "mail", BODY, 0)
    whole = tmp_path / "whole"
    server.run("backup", whole)
    assert whole.stat().st_mode & 0o077 == 0

    def flip(place):
        def damage(path):
            data = bytearray(path.read_bytes())
            data[place(len(data))] ^= 1
            path.write_bytes(data)
        return damage

    for name, damage in [
        ("shard-0", flip(lambda size: size // 2)), ("shard-0", flip(lambda size: 2)),
        ("shard-0", lambda path: path.write_bytes(path.read_bytes()[:-1])),
        ("shard-3", lambda path: path.unlink()), ("manifest", flip(lambda size: 20)),
    ]:
        copy = shutil.copytree(whole, tmp_path / "copy", dirs_exist_ok=True)
        damage(copy / name)
        assert str(copy / name) in muster("verify", copy, expect=1).stderr
        assert name in muster("restore", copy, "--data", tmp_path / "new", expect=1).stderr
        assert not (tmp_path / "new").exists()


def test_the_wrong_folders_are_refused(server, muster, tmp_path):
    backup = tmp_path / "backup"
    muster("backup", backup, expect=1)
    assert not backup.exists()
    server.run("backup", backup)
    assert "not empty" in server.run("backup", backup, expect=1).stderr
    assert "not empty" in muster("restore", backup, "--data", server.data, expect=1).stderr
    assert "not a backup" in muster("restore", server.data, "--data", "new", expect=1).stderr
    assert "in use" in muster("verify", server.data, expect=1).stderr
    assert "no folder" in muster("verify", tmp_path / "typo", expect=1).stderr
    assert "no node's data" in muster("verify", tmp_path, expect=1).stderr
    assert "whole backup" in muster("verify", backup).stdout


def test_a_large_backup_streams_over_tls_for_an_admin(new_server, processes, muster, tmp_path):
    tls = {"cert": str(tmp_path / "cert.pem"), "key": str(tmp_path / "key.pem")}
    processes.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                  "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=node", "-addext",
                  "subjectAltName=IP:127.0.0.1", "-out", tls["cert"], "-keyout", tls["key"])
    tokens = {"admin": {"role": "admin"}, "reader": {"role": "reader"},
              "confined": {"role": "admin", "queues": ["q"]}}
    config = tmp_path / "muster.json"
    config.write_text(json.dumps({
        "tls": tls, "tokens": [{"token": name * 4, **rest} for name, rest in tokens.items()]}))
    server = new_server()
    with server.connect() as client:
        jobs = [client.call("ADDJOB", "q", BODY, 0) for _ in range(100)]
    server.flags += ["--config", config]
    server.restart()

    def command(token):
        return "backup", tmp_path / "backup", "--token", token * 4, "--tls-ca", tls["cert"]

    for token in ("reader", "confined"):
        assert "NOPERM" in server.run(*command(token), expect=1).stderr
    backup, sizes = server.spawn(*command("admin")), [0]

    def ended():
        with contextlib.suppress(TypeError):  # It has just gone.
            sizes.append(backup.resident_megabytes())
        return not backup.running

    eventually(ended)
    assert backup.returncode == 0 and (SANITIZED or max(sizes) < 50)

    new = new_server(start=False)
    muster("restore", tmp_path / "backup", "--data", new.data)
    assert new.start().call("QLEN", "q") == 100
    assert fields(new.call("SHOW", jobs[-1]))["body"] == BODY


def test_a_restored_task_is_undone_only_after_its_children(server, new_server, muster, tmp_path):
    def lease(node, queue):
        return node.call("GETJOB", "WITHLEASE", "TIMEOUT", 30_000, "FROM", queue)[0][4]

    parent = server.call("ADDJOB", "parents", "", 0)
    task = lease(server, "parents")
    server.call("UNDO", task, "last", "parent-undos", "")
    server.call("MAP", task, "all", "kids", "UNDOABLE", *["ITEM", ""] * 4)
    for _ in range(4):
        child = lease(server, "kids")
        server.call("UNDO", child, "first", "child-undos", "")
        server.call("FINISH", child)
    server.call("CANCEL", parent)
    eventually(lambda: server.call("QLEN", "child-undos") == 4)
    server.run("backup", tmp_path / "backup")

    restored = new_server(start=False)
    muster("restore", tmp_path / "backup", "--data", restored.data)
    restored.start()
    for _ in range(3):
        restored.call("FINISH", lease(restored, "child-undos"))
    assert restored.call("GETJOB", "TIMEOUT", 300, "FROM", "parent-undos") is None
    restored.call("FINISH", lease(restored, "child-undos"))
    assert lease(restored, "parent-undos")
