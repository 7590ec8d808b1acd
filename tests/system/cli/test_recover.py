"""`muster cluster recover`, on the folders of real servers."""

import re
import shutil

from harness import fields, lease

QUEUES = ["mail", "b", "bills", "sms"]  # One on each shard.


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_cluster_serves_what_the_latest_folder_held(server, new_server, muster, tmp_path):
    large = b"x" * 100_000
    jobs = [server.call("ADDJOB", queue, large, 0) for queue in QUEUES]
    server.stop()
    behind = shutil.copytree(server.data, tmp_path / "behind")
    server.start()
    server.call("ADDJOB", "mail", "only in the log", 0)
    held = lease(server, queue="sms")
    old_node = server.call("HELLO")[1]
    server.kill()
    before = contents(server.data)

    new = new_server(start=False)
    report = muster("cluster", "recover", "--from", behind, "--from", server.data,
                    "--data", new.data).stdout
    assert re.findall(r"^(\d) +(\S+) .* (\d)$", report, re.MULTILINE) == [
        (str(shard), str(server.data), count) for shard, count in enumerate("2111")]
    assert "may be missing" in report
    assert contents(server.data) == before

    new.start()
    assert new.call("HELLO")[1] != old_node
    assert [fields(new.call("SHOW", job))["body"] for job in jobs] == [large] * 4
    assert new.call("FINISH", held, "THEN", "b", "next") == "OK"
    assert int(lease(new, queue="mail").split(b":")[1]) > 2**40
    new.kill()
    new.start()
    assert new.call("GETJOB", "FROM", "mail")[0][2] == b"only in the log"
    assert [new.call("GETJOB", "FROM", "b")[0][2] for _ in range(2)] == [large, b"next"]


def test_the_wrong_folders_are_refused_and_nothing_is_made(new_server, muster, tmp_path):
    one, two = new_server(), new_server()
    target = tmp_path / "new"

    def refusal(*folders, data=target):
        sources = [word for folder in folders for word in ("--from", folder)]
        return muster("cluster", "recover", *sources, "--data", data, expect=1).stderr

    assert "in use" in refusal(one.data)
    one.stop()
    two.stop()
    assert "different clusters" in refusal(one.data, two.data)
    assert "not empty" in refusal(one.data, data=two.data)
    assert "no folder" in refusal(tmp_path / "typo")
    assert "--from" in muster("cluster", "recover", "--data", target, expect=2).stderr
    assert not list(tmp_path.iterdir())
