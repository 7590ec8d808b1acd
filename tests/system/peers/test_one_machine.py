"""`--peers` on one machine. test_stateful_set.py has the nodes on several."""

import json
import shutil

import pytest

from harness import Cluster, eventually
from harness.web import Web

from .pods import refusal


def listing(nodes):
    return ",".join(node.cluster_address for node in nodes)


def gather(new_server, size):
    """A Cluster whose nodes have yet to start."""
    cluster = Cluster(new_server, shards=2)
    cluster.nodes = [new_server("--shards", 2, start=False) for _ in range(size)]
    return cluster


def start(nodes, peers):
    for node in nodes:
        node.env["MUSTER_PEERS"] = listing(peers)
        node.launch()


def await_serving(nodes):
    eventually(lambda: all("serving on" in node.process.stderr for node in nodes))


def test_lists_that_differ_found_nothing_until_they_agree(new_server, tmp_path):
    cluster = gather(new_server, 3)
    odd, *others = cluster
    start(others, cluster)
    start([odd], cluster[:2])
    for node in cluster:
        eventually(lambda: "it has --peers" in node.log)
        assert refusal(node).startswith("UNAVAILABLE this node is waiting")
    assert "waiting for its peers" in odd.run("cluster", "status", expect=1).stderr

    odd.stop()
    (tmp_path / "muster.json").write_text(json.dumps({"peers": listing(reversed(cluster.nodes))}))
    odd.env = {"MUSTER_CONFIG": tmp_path / "muster.json"}
    odd.launch()
    await_serving(cluster)
    cluster.settle()


def test_a_worker_outlasts_the_wait_and_no_page_or_report_ends_it(new_server):
    cluster = gather(new_server, 2)
    node = cluster[0]
    start([node], cluster)
    eventually(lambda: "Connection refused" in node.log)
    worker = node.spawn("work", "shout", "--", "tr", "a-z", "A-Z")
    web = Web(node)
    for route in [*web.routes(), "GET /", "GET /metrics"]:
        if route.startswith("GET") and "{" not in route:
            assert web.ask(route).status in (200, 400, 404, 503), route
    reports = ["HELLO", "INFO", "CLUSTER NODES", "TREE", "QTOP", "WORKERS", "BACKUP", "RESTART x"]
    assert len(node.client().pipeline([line.split() for line in reports])) == len(reports)

    start([cluster[1]], cluster)
    await_serving(cluster)
    cluster.settle()
    assert node.run("add", "shout", "hello", "--wait").stdout.strip() == "HELLO"
    assert worker.stop() == 0


def test_a_list_grows_from_one_to_five_and_others_join_too(new_server):
    cluster = gather(new_server, 5)
    first = cluster[0]
    start([first], [first])
    await_serving([first])
    first.call("ADDJOB", "mail", "kept", 0)
    first.stop()

    start(cluster[1:], cluster)
    eventually(lambda: all("Connection refused" in node.log for node in cluster[1:]))
    first.launch()
    cluster.nodes.append(new_server("--peers", listing(cluster), start=False).launch())
    await_serving(cluster)
    cluster.add()
    cluster.settle()
    assert cluster[-2].call("QLEN", "mail") == 1


def test_a_backup_is_restored_into_a_folder_that_has_waited(new_server, server, muster, tmp_path):
    server.call("ADDJOB", "mail", "kept", 0)
    server.run("backup", tmp_path / "backup")
    cluster = gather(new_server, 3)
    start(cluster[1:], cluster)
    eventually(lambda: "Connection refused" in cluster[1].log)
    cluster[1].stop()
    muster("restore", tmp_path / "backup", "--data", cluster[1].data)
    start(cluster[:2], cluster)
    await_serving(cluster)
    assert cluster.settle()[0].call("QLEN", "mail") == 1


def test_a_member_whose_log_is_lost_repairs_itself_under_a_new_id(new_server):
    cluster = gather(new_server, 3)
    start(cluster, cluster)
    await_serving(cluster)
    cluster.settle()
    node, before = cluster[0], cluster.id_of(cluster[0])
    node.call("ADDJOB", "mail", "kept", 0)
    node.kill()
    shutil.rmtree(node.data / "log")
    node.start()
    assert cluster.settle().id_of(node) != before
    assert node.call("QLEN", "mail") == 1


@pytest.mark.parametrize("flags, complaint", [
    (["--peers", "a,b,a:7713"], "a:7713 is listed twice"),
    (["--peers", "a,,b"], "is not a server's address"),
    (["--peers", "a,0.0.0.0"], "not one address that other nodes can dial"),
    (["--peers", ",".join(f"n{number}" for number in range(65))], "at most 64 members"),
    (["--peers", "a,b", "--join", "a"], "--peers does not go with --join"),
], ids=["repeat", "gap", "wildcard", "many", "join"])
def test_a_bad_list_is_refused(muster, tmp_path, flags, complaint):
    assert complaint in muster("serve", "--data", tmp_path / "data", *flags, expect=2).stderr
    assert not (tmp_path / "data").exists()


def test_service_names_reach_a_node_and_pages_elsewhere_do_not(new_server):
    web = Web(new_server("--advertise", "node.corp.example"))

    def add(host, **headers):
        return web.ask("POST /v1/queues/mail/jobs", {"body": "x"}, {"Host": host} | headers).status

    names = ["muster:7712", "MUSTER", "muster.jobs.svc", "muster.default.svc.cluster.local.:80",
             "host.docker.internal:7712", "node.corp.example:7712"]
    for name in names:
        assert add(name) == add(name, Origin=f"http://{name}") == 201
        assert add(name, Origin="http://page.example") == add(name, Origin="null") == 403
    for name in ["page.example:7712", "muster.dev", "muster.svc.page.example", "example.",
                 "page.examplesvc", "x.node.corp.example", "[muster]"]:
        assert add(name) == add(name, Origin=f"http://{name}") == 403

    made = web("POST /", {"QueueName": "orders"}, {
        "Host": "muster:7712", "X-Amz-Target": "AmazonSQS.CreateQueue",
        "Content-Type": "application/x-amz-json-1.0"})
    assert made["QueueUrl"].startswith("http://muster:7712/")
    assert web("POST /", made | {"MessageBody": "x"}, {
        "Host": "muster:7712", "X-Amz-Target": "AmazonSQS.SendMessage",
        "Content-Type": "application/x-amz-json-1.0"})["MessageId"]
