"""A member is started on an older copy of its data folder."""

import shutil

import pytest

from harness import eventually

LARGE = b"x" * (8 << 20)


def copy_of(node, tmp_path):
    node.stop()
    shutil.copytree(node.data, tmp_path / "copy", ignore=shutil.ignore_patterns("reserve"))
    node.start()
    return tmp_path / "copy"


def put_back(node, copy):
    shutil.rmtree(node.data)
    shutil.copytree(copy, node.data)


def bodies(node, queue):
    return {body for _, _, body in node.insist("QPEEK", queue, 99)}


@pytest.mark.parametrize("witness", ["stays up", "is killed"])
def test_it_rejoins_as_a_new_member_if_another_has_seen_more_of_it(new_cluster, tmp_path, witness):
    cluster = new_cluster(3, shards=1)
    leader = cluster.leader("q")
    copied, away = cluster.others(leader)
    copy, old_id = copy_of(copied, tmp_path), cluster.id_of(copied)
    away.stop()
    leader.insist("ADDJOB", "q", "answered", 0)
    copied.stop()
    put_back(copied, copy)
    if witness == "is killed":
        leader.kill()
        leader.start()

    copied.launch()
    eventually(lambda: "the data folder is an older copy of itself" in copied.log)
    away.start()
    eventually(lambda: old_id not in str(cluster.status(away)), "a new member")
    cluster.settle()
    leader.kill()
    assert bodies(away, "q") == {b"answered"}


@pytest.mark.parametrize("end, absent, written", [
    ("stop", "follower", 0),
    ("kill", "follower", 0),
    # The new leader then has the very term of the forgotten one.
    ("kill", "leader", 20),
    # Its log no longer reaches back, so it sends a snapshot.
    ("kill", "follower", 14 * len(LARGE)),
])
def test_answered_jobs_are_never_given_up(new_cluster, new_server, muster, tmp_path, end, absent,
                                          written):
    cluster = new_cluster(3, shards=1)
    first = cluster.leader("q")
    copied, other = cluster.others(first)
    keeper, away = (first, other) if absent == "follower" else (other, first)
    copy = copy_of(copied, tmp_path)
    away.kill()
    for body in ("one", "two"):
        keeper.insist("ADDJOB", "q", body, 0)
    # A follower knows a moment after the leader that they are committed.
    keeper.insist("ADDJOB", "q", "three", 0)
    getattr(keeper, end)()
    copied.stop()
    put_back(copied, copy)

    copied.start()
    away.start()
    away.insist("ADDJOB", "q", "later", 0)
    for body in [LARGE] * (written // len(LARGE)) + [b"x"] * (written % len(LARGE)):
        away.insist("ADDJOB", "filler", body, 0)
    for _ in range(2):
        ended = keeper.launch().wait_for_exit()
        assert ended.returncode == 1 and "has gone on without answered changes" in ended.stderr
    assert bodies(away, "q") == {b"later"}

    rescue = new_server(start=False)
    away.stop()
    mixed = ("--from", keeper.data, "--from", away.data, "--data", rescue.data)
    assert "cannot be mixed" in muster("cluster", "recover", *mixed, expect=1).stderr
    muster("cluster", "recover", "--from", keeper.data, "--data", rescue.data)
    assert bodies(rescue.start(), "q") >= {b"one", b"two", b"three"}
