"""What clients and operators see of a cluster: HELLO, CLUSTER, `muster cluster`, and the trees."""

import re
import signal
import sys

import pytest
from harness import ROOT, eventually, fields, tree_entries


def restarts(asked, path):
    trees = asked.run("tree", "--json").json()
    return next((entry["restarts"] for entry in tree_entries(trees)
                 if entry["path"] == path), None)


def test_disques_commands_describe_the_members(cluster):
    asked, other, dead = cluster
    ids = {node: cluster.id_of(node).encode() for node in cluster}

    def hello(node, priority):
        return [ids[node], b"127.0.0.1", b"%d" % node.port, priority]

    assert asked.call("HELLO") == [1, ids[asked], *(hello(node, b"1") for node in cluster)]
    shown = fields(asked.call("SHOW", asked.call("ADDJOB", "q", "x", 0, "REPLICATE", 3)))
    assert (shown["repl"], set(shown["nodes-delivered"])) == (3, set(ids.values()))
    assert asked.client().refused("ADDJOB", "q", "x", 0, "REPLICATE", 4).code == "NOREPL"

    dead.kill()
    eventually(lambda: hello(dead, b"10") in asked.call("HELLO"))
    assert [line.split() for line in asked.call("CLUSTER", "NODES").splitlines()] == [
        [ids[node], node.address.encode(), flags, b"0", b"0", link] for node, flags, link in [
            (asked, b"myself", b"connected"), (other, b"noflags", b"connected"),
            (dead, b"fail", b"disconnected")]]


def test_the_conformance_script_passes_on_a_node_that_leads_nothing(new_cluster, processes):
    cluster = new_cluster(3, shards=2)
    [follower] = cluster.others(*(shard.leader for shard in cluster.shards()))
    script = ROOT / "tests/system/resp/disque_conformance.py"
    run = processes.run(sys.executable, script, "--port", follower.port, expect=None)
    assert run.stdout.endswith(" passed, 0 failed\n"), run.stdout + run.stderr


def test_status_works_in_a_minority(cluster):
    asked = cluster[1]
    status = cluster.status(asked)
    assert [(each["address"], each["port"], each["up"]) for each in status["nodes"]] == [
        (node.cluster_address, node.port, True) for node in cluster]
    assert [shard["id"] for shard in status["shards"]] == [0, 1, 2, 3]

    for node in cluster.others(asked):
        node.kill()
    eventually(lambda: all(shard.leader is None for shard in cluster.shards(asked)))
    table = asked.run("cluster", "status").stdout
    assert (table.count(" down"), table.count("up (this node)"), table.count(" none ")) == (2, 1, 4)


def test_a_member_can_be_removed_through_itself_by_a_prefix(new_cluster):
    cluster = new_cluster(4)
    leaver, name = cluster[0], cluster.id_of(cluster[0])
    assert "no member's id starts with 'z'" in leaver.run("cluster", "remove", "z", expect=1).stderr

    removal = leaver.run("cluster", "remove", name[:8].upper())
    assert removal.stdout == f"removed {name}\n"
    assert "removed" in leaver.wait_for_exit().stderr
    cluster.nodes.remove(leaver)
    cluster.settle()
    assert cluster[0].run("cluster", "remove", name, "--json").json() == {"removed": name}


def test_a_removal_that_cannot_end_says_what_it_waits_for(new_cluster):
    cluster = new_cluster(4)
    # Shard 0 keeps its majority, so the removal is taken. Two other shards lose theirs.
    dead, asked, _ = voters = cluster.shards()[0].voters
    [leaver] = cluster.others(*voters)
    name = cluster.id_of(leaver)
    dead.kill()
    leaver.kill()
    eventually(lambda: cluster.shards(asked)[0].leader not in (None, dead))

    def complaint():
        return asked.run("cluster", "remove", name, "--timeout", "1s", expect=1).stderr

    # One that was elected between the two kills goes on leading for an election timeout.
    eventually(lambda: re.search(r"after 1s, still waiting for a leader of shards \d", complaint()))


def test_the_last_member_is_not_removed(server):
    [member] = server.run("cluster", "status", "--json").json()["nodes"]
    assert "last member" in server.run("cluster", "remove", member["id"], expect=1).stderr


def test_tree_and_restart_reach_every_node(cluster):
    asked, other, frozen = cluster
    names = {node: cluster.id_of(node)[:8] for node in cluster}
    for path in (f"{names[other]}/router", f"{names[asked]}/gateways/resp"):
        asked.run("restart", path)
        eventually(lambda: restarts(other, path) == 1)
    assert "nothing runs" in asked.run("restart", f"{names[other]}/nothing", expect=1).stderr

    with cluster.frozen(frozen):
        waiting = asked.client()
        waiting.send("TREE")
        assert asked.call("PING") == "PONG"
        trees = {tree["node"][:8]: tree for tree in asked.run("tree", "--json").json()}
        assert trees.keys() == set(names.values())
        assert trees[names[frozen]].items() >= {
            "kind": "supervisor", "state": "unreachable", "restarts": 0, "children": []}.items()
        assert all(tree["path"] == name for name, tree in trees.items())


def test_commands_pass_over_a_node_that_is_frozen_or_in_a_minority(new_cluster, new_server,
                                                                   tmp_path):
    stranded, gone = new_cluster(2, shards=1)
    frozen, good = new_server(), new_server()
    gone.kill()
    frozen.freeze()
    eventually(lambda: b'"leader":null' in stranded.call("CLUSTER", "STATUS"))
    servers = ",".join(node.address for node in (gone, frozen, stranded, good))

    (tmp_path / "jobs").write_text("1\n2\n")
    good.spawn("work", "q", "--server", servers, "--", "cat")
    one = good.spawn("add", "q", "x", "--wait", "--server", servers)
    good.run("add", "many", "--file", tmp_path / "jobs", "--server", servers)
    assert len(good.run("jobs", "many", "--json", "--server", servers).json()) == 2
    assert (one.wait(), one.stdout) == (0, "x")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_a_node_that_is_still_joining(new_server, number):
    founder = new_server(start=False)
    newcomer = new_server("--join", founder.cluster_address, start=False).launch()
    eventually(newcomer.data.exists)
    newcomer.process.signal(number)
    ended = newcomer.wait_for_exit()
    assert (ended.returncode, "before it had started" in ended.stderr) == (0, True)

    founder.start()
    newcomer.start()
    eventually(lambda: len(founder.call("HELLO")) == 2 + 2)


def test_cluster_settings_come_from_a_file_and_variables_too(new_server, tmp_path):
    founder = new_server(env={"MUSTER_VOTERS": 1, "MUSTER_SHARDS": 2})
    (tmp_path / "node.json").write_text(
        f'{{"join": "{founder.cluster_address}", "advertise": "localhost"}}')
    second = new_server("--config", tmp_path / "node.json")

    def spread():
        status = second.run("cluster", "status", "--json").json()
        assert [each["address"] for each in status["nodes"]] == [
            founder.cluster_address, f"localhost:{second.cluster_port}"]
        return sorted(shard["voters"] for shard in status["shards"]) == sorted(
            [each["id"]] for each in status["nodes"])

    eventually(spread)
    founder.env.clear()
    assert "shards" not in founder.restart().process.stderr


@pytest.mark.parametrize("flags, cause", [
    (["--join", "127.0.0.1:x"], "--join: '127.0.0.1:x' is not"),
    (["--advertise", "0.0.0.0:1"], "--advertise: '0.0.0.0:1' is not one address"),
    (["--voters", "0"], "--voters must be a whole number"),
])
def test_a_bad_cluster_setting_is_refused(new_server, flags, cause):
    ended = new_server(*flags, start=False).try_start()
    assert (ended.returncode, cause in ended.stderr) == (2, True)
