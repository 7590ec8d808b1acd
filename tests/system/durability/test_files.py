"""Each kind of file is spoilt in each way. A node on its own says so, and discards nothing."""

import itertools
import os
import shutil

from harness import ReplyError, eventually

from .damage import cut_short, delete, fill, flip_a_bit, largest

FILES = ["identity", "log/*.log", "log/SYNCED", "state/*.sst", "state/*.blob",
         "state/CURRENT"]


def read_back(server):
    """The bodies, or the Process if the server ends instead."""
    if ended := server.try_start():
        return ended
    try:
        return [body for _, _, body in server.call("QPEEK", "q", 1000)]
    except (ConnectionError, ReplyError):
        return server.wait_for_exit()


def test_damage_to_any_file_is_found_and_named(server, muster, tmp_path):
    bodies = fill(server, "q")
    (server.data / "reserve").unlink(missing_ok=True)
    whole = shutil.copytree(server.data, tmp_path / "whole")
    assert "is intact" in muster("verify", whole).stdout

    for pattern, damage in itertools.product(FILES, [flip_a_bit, cut_short, delete]):
        case = pattern, damage.__name__
        damage(file := largest(server.data, pattern))
        found = muster("verify", server.data, expect=1).stderr
        assert "damaged" in found and str(server.data) in found, case
        names = ["/state"] if file.parent.name == "state" else [file.name, "no segments"]
        assert any(name in found for name in names), (case, found)
        ended = read_back(server)
        if isinstance(ended, list):  # A table has parts that a node can do without.
            assert ended == bodies and pattern.endswith(".sst") and damage is flip_a_bit, case
            server.kill()
        else:
            assert ended.returncode == 1 and "damaged" in ended.stderr, case
        assert not list(server.data.glob("damaged-*")), case
        shutil.rmtree(server.data)
        shutil.copytree(whole, server.data)

    # Until the log is cut, these two only repeat what it says.
    cut_short(largest(server.data, "state/MANIFEST-*"))
    flip_a_bit(server.data / "roster")
    assert "roster" in muster("verify", server.data, expect=1).stderr
    assert read_back(server) == bodies


def test_a_start_that_is_refused_leaves_the_files_that_a_short_manifest_forgets(new_server):
    server = new_server("--shards", 1)
    jobs = []

    def log_was_cut():
        jobs.append(server.call("ADDJOB", "q", b"x" * 1_000_000, 0))
        return not (server.data / "log/0000000001.log").exists()

    eventually(log_was_cut)
    server.stop()
    manifest = largest(server.data, "state/MANIFEST-*")
    whole, files = manifest.read_bytes(), set(server.data.glob("*/*"))
    os.truncate(manifest, 150)
    assert "damaged" in server.try_start().stderr
    assert set(server.data.glob("*/*")) == files

    manifest.write_bytes(whole)
    assert server.start().call("QLEN", "q") == len(jobs)
