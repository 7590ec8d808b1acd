"""Tasks and scheduling are replicated state, so a leader's death changes none of their rules."""

import pytest

from harness import ReplyError, fields


def lease(client, queue):
    [job] = client.insist("GETJOB", "WITHLEASE", "LEASE", "1h", "FROM", queue)
    return job[2], fields(job[3:])["lease"]


def test_children_keys_and_undos_hold_while_each_leader_is_killed(cluster):
    parents, children, undos = (cluster.queue_on(shard) for shard in range(3))
    task = cluster[0].call("ADDJOB", parents, "task", 0, "UNIQUE", "only")
    _, token = lease(cluster[0].client(), parents)
    names = [b"c%d" % number for number in range(30)]

    def despite_the_death_of(queue, act):
        victim = cluster.leader(queue)
        client = cluster.others(victim)[0].client()
        act(client, victim.kill)
        victim.start()
        cluster.settle()

    def spawn(client, kill):
        spawns = [("SPAWN", token, name, children, name, "KEY", "k") for name in names]
        for words in spawns:
            client.send(*words)
        kill()
        for _ in spawns:
            client.read()
        assert len({client.insist(*words) for words in spawns}) == len(names)
        assert client.insist("ADDJOB", parents, "again", 0, "UNIQUE", "only") == task
        with pytest.raises(ReplyError, match="^SUSPENDED "):
            client.insist("JOIN", token, "all")

    def work(client, kill):
        for name in names:
            body, child = lease(client, children)
            if name == names[10]:
                kill()
            assert body == name
            assert client.insist("GETJOB", "NOHANG", "FROM", children) is None
            assert client.insist("FINISH", child, "RESULT", name) == "OK"

    def join_and_cancel(client, kill):
        _, token = lease(client, parents)
        assert [child[3] for child in client.insist("JOIN", token, "all")] == names
        for name in "ab":
            assert client.insist("UNDO", token, name, undos, name) == "OK"
        assert client.call("CANCEL", task) == 1
        kill()
        for name in (b"b", b"a"):
            body, undo = lease(client, undos)
            assert body == name
            assert client.insist("FINISH", undo) == "OK"
        assert fields(client.insist("QSTAT", undos))["jobs-in"] == 2

    despite_the_death_of(parents, spawn)
    despite_the_death_of(children, work)
    despite_the_death_of(parents, join_and_cancel)
