"""Metrics, readiness and logs."""

import json
import re

from harness import ROOT, eventually, fields
from harness.resp import lease
from harness.web import Web

ALERTS = ROOT / "docs/alerts.yml"


def scrape(server):
    text = Web(server).ask("GET /metrics").raw.decode()
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(samples)) == len(samples)
    return text, {series: float(value) for series, value in samples}


def test_metrics_are_valid_bounded_and_documented(server, client, processes):
    awkward = [b'a"b\\c\n<d>', b"\xff", b"\\xff"]
    queues = [*awkward * 2, *["mail"] * 3, *(f"q{number}" for number in range(600))]
    client.pipeline([["ADDJOB", queue, "x", 0] for queue in queues])
    client.pipeline([["TADD", "t", "x"], ["TJOIN", "t", "g", "m"], ["TSUBSCRIBE", "t", "mail"],
                     ["GETJOB", "FROM", "mail"]])
    text, metrics = scrape(server)
    processes.run("promtool", "check", "metrics", stdin=text)
    assert metrics['muster_queue_jobs{queue="mail",status="ready"}'] == 2
    assert metrics['muster_queue_jobs_out_total{queue="mail"}'] == 1
    assert metrics['muster_queue_oldest_ready_seconds{queue="mail"}'] > 0
    assert metrics['muster_topic_group_lag_records{topic="t",group="g"}'] == 1
    assert (metrics["muster_queues"], metrics["muster_available"]) == (604, 1)
    backlogs = [count for series, count in metrics.items() if 'status="ready"' in series]
    assert len(backlogs) <= 501 and sum(backlogs) == len(queues) - 1

    names = set(re.findall(r"^# TYPE (\S+)", text, re.MULTILINE))
    pattern = r"\b(?:muster|process)_[a-z_]+"
    assert set(re.findall(pattern, (ROOT / "docs/monitoring.md").read_text())) == names
    assert set(re.findall(pattern, ALERTS.read_text())) <= {
        series.partition("{")[0] for series in metrics}
    processes.run("promtool", "check", "rules", ALERTS)


def test_waits_runs_and_outcomes_are_counted(server, client):
    jobs = client.pipeline([["ADDJOB", "q", "x", 0, "ATTEMPTS", 1]] * 4)
    assert client.call("WAITJOB", jobs[0], 120) is None
    for outcome in ("FINISH", "FINISH", "FINISH", "FAIL"):
        client.call(outcome, lease(client))
    metrics = scrape(server)[1]
    waits = [metrics[f'muster_job_wait_seconds_bucket{{queue="q",le="{bound}"}}']
             for bound in (0.1, 60, "+Inf")]
    assert waits == [0, 4, 4] and 0.4 < metrics['muster_job_wait_seconds_sum{queue="q"}'] < 240
    assert metrics['muster_job_run_seconds_bucket{queue="q",le="60"}'] == 4
    assert [metrics[f'muster_jobs_finished_total{{queue="q",status="{status}"}}']
            for status in ("succeeded", "dead", "cancelled")] == [3, 1, 0]
    assert metrics['muster_job_failures_total{queue="q"}'] == 1
    ranked = fields(fields(client.call("QTOP", "MAXAGE", 0))["queues"][0])
    assert (ranked["successes"], ranked["failures"]) == (3, 1)
    assert 100 < ranked["wait-p50-ms"] <= ranked["wait-p95-ms"] <= 60_000


def test_a_node_without_a_majority_is_alive_but_not_ready(new_cluster):
    survivor, *others = new_cluster(3, shards=1).nodes
    assert Web(survivor).ask("GET /readyz").status == 200
    for node in others:
        node.kill()
    eventually(lambda: Web(survivor).ask("GET /readyz").status == 503)
    assert Web(survivor).ask("GET /healthz").status == 200
    metrics = scrape(survivor)[1]
    assert (metrics["muster_available"], metrics['muster_nodes{state="up"}']) == (0, 1)


def test_the_log_is_json_on_request(new_server):
    server = new_server("--log-format", "json")
    server.stop()
    entries = [json.loads(line) for line in server.log.splitlines()]
    assert {tuple(entry) for entry in entries} == {("time", "level", "message")}
    assert entries[-1]["message"] == "stopped"
