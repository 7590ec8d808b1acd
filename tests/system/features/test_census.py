"""The node's ranking of queues, and their history."""

import json

from harness import eventually, fields
from harness.openapi import CheckedWeb
from harness.web import Web


def test_the_node_ranks_filters_and_pages_queues(server, client):
    web = CheckedWeb(server)

    def names(query):
        return [queue["name"] for queue in web(f"GET /v1/queue-ranking?{query}")["queues"]]

    depths = {f"q{number:03}": 1 for number in range(600)} | {"Mail": 5, "mail.eu": 3}
    client.pipeline([["ADDJOB", queue, "", 0] for queue in depths for _ in range(depths[queue])])
    everything = web("GET /v1/queue-ranking?maxage=0")
    assert (everything["matching"], everything["ready"], everything["complete"]) == (602, 608, 1)
    assert len(everything["queues"]) == 50
    assert names("count=1000") == sorted(depths)
    assert names("sort=ready&count=3") == ["Mail", "mail.eu", "q000"]
    assert names("reverse=true&skip=1&count=2") == ["q598", "q597"]
    assert names("skip=9223372036854775807") == []
    mail = web("GET /v1/queue-ranking?name=MAIL&count=0")
    assert (mail["matching"], mail["ready"], mail["queues"]) == (2, 8, [])

    client.call("PAUSE", "q123", "out")
    assert names("sort=stalled&count=1&maxage=0") == ["q123"]
    assert "SORT must be" in web.refused("GET /v1/queue-ranking?sort=colour")[2]
    assert "1000" in web.refused("GET /v1/queue-ranking?count=1001")[2]


def test_history_is_kept_unasked_and_shows_a_token_only_its_queues(new_server, tmp_path):
    config = tmp_path / "muster.json"
    config.write_text(json.dumps({"tokens": [
        {"token": "the-admin-s-token", "role": "admin"},
        {"token": "the-mail-team-s-token", "role": "reader", "queues": ["mail"]}]}))
    server = new_server("--config", config)
    admin, team = Web(server, "the-admin-s-token"), Web(server, "the-mail-team-s-token")
    client = server.client()
    client.call("AUTH", "the-admin-s-token")

    def latest(web, ready, query=""):
        """The history, once it has caught up with this many ready jobs."""
        def samples():
            found = web(f"GET /v1/queue-trend{query}")["samples"]
            return found if found and found[-1]["ready"] == ready else None
        return eventually(samples)

    admin("GET /v1/queue-ranking")  # Rates count from the first reading.
    client.pipeline([["ADDJOB", queue, "", 0] for queue in ["mail"] * 3 + ["secret"] * 7]
                    + [["GETJOB", "FROM", "mail"]])
    history = latest(admin, 9)
    assert history[-1]["running"] == 1 and history[-1]["oldest-ready-ms"] > 0
    assert any(sample["in-per-minute"] for sample in history)
    assert any(sample["out-per-minute"] for sample in history)
    latest(admin, 7, "?queue=secret")
    latest(team, 2)
    assert team.refused("GET /v1/queue-trend?queue=secret")[1] == "NOPERM"
    ranking = team("GET /v1/queue-ranking")
    assert (ranking["ready"], [queue["name"] for queue in ranking["queues"]]) == (2, ["mail"])

    # The history outlives the actor. Among too many, a quiet queue is kept if it was asked for.
    client.call("RESTART", "gateways/census")
    client.pipeline([["ADDJOB", f"q{number % 250}", "", 0] for number in range(5000)]
                    + [["ADDJOB", "quiet", "", 0]])
    later = latest(admin, 5010)
    assert later[:len(history)] == history
    assert latest(admin, 7, "?queue=secret")[-1]["at"] >= later[-1]["at"]
    quiet = admin("GET /v1/queue-trend?queue=quiet")["samples"]
    assert later[-1]["at"] not in [sample["at"] for sample in quiet]


def test_a_reading_writes_nothing_to_a_cluster_s_log(cluster):
    node = cluster[0]

    def written():
        return [path.stat().st_mtime_ns for path in sorted(node.data.glob("log/*.log"))]

    def read_without_writing():
        before = written()
        node.call("QTOP", "MAXAGE", 0)
        return before and written() == before

    eventually(read_without_writing)


def test_idle_queues_neither_hide_a_live_one_nor_weigh_on_a_scrape(new_server):
    server = new_server("--shards", 1)
    client, idle = server.client(), 21_000
    jobs = client.pipeline([["ADDJOB", f"idle-{number}", "", 0] for number in range(idle)])
    client.call("ACKJOB", *jobs)
    client.call("ADDJOB", "live", "", 0)

    ranking = fields(client.call("QTOP", "SORT", "ready", "COUNT", 1, "MAXAGE", 0))
    assert fields(ranking["queues"][0])["name"] == b"live"
    assert ranking["matching"] <= 20_001 and ranking["complete"] == 0
    metrics = Web(server).ask("GET /metrics").raw.decode()
    assert 'muster_queue_jobs{queue="live",status="ready"} 1\n' in metrics
    assert f"muster_queues {idle + 1}\n" in metrics
