"""Tasks and scheduling are replicated state, so a leader's death changes none of their rules."""

from harness import ReplyError, eventually, fields


def insist(client, *words):
    """Only for commands that are safe to repeat."""
    def answered():
        [reply] = client.pipeline([words])
        lost = isinstance(reply, ReplyError) and reply.code in ("UNAVAILABLE", "UNKNOWN")
        return not lost and [reply]

    return eventually(answered)[0]


def lease(client, queue):
    [job] = insist(client, "GETJOB", "WITHLEASE", "LEASE", "1h", "FROM", queue)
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
        assert len({insist(client, *words) for words in spawns}) == len(names)
        assert insist(client, "ADDJOB", parents, "again", 0, "UNIQUE", "only") == task
        assert insist(client, "JOIN", token, "all").code == "SUSPENDED"

    def work(client, kill):
        for name in names:
            body, child = lease(client, children)
            if name == names[10]:
                kill()
            assert body == name
            assert insist(client, "GETJOB", "NOHANG", "FROM", children) is None
            assert insist(client, "FINISH", child, "RESULT", name) == "OK"

    def join_and_cancel(client, kill):
        _, token = lease(client, parents)
        assert [child[3] for child in insist(client, "JOIN", token, "all")] == names
        for name in "ab":
            assert insist(client, "UNDO", token, name, undos, name) == "OK"
        assert client.call("CANCEL", task) == 1
        kill()
        for name in (b"b", b"a"):
            body, undo = lease(client, undos)
            assert body == name
            assert insist(client, "FINISH", undo) == "OK"
        assert fields(insist(client, "QSTAT", undos))["jobs-in"] == 2

    despite_the_death_of(parents, spawn)
    despite_the_death_of(children, work)
    despite_the_death_of(parents, join_and_cancel)
