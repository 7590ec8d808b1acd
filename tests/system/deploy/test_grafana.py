"""A real Prometheus scrapes a node, and runs the queries of the dashboard and the alerts."""

import json
import re
import urllib.parse
from types import SimpleNamespace

import yaml

from harness import ROOT, eventually
from harness.resp import lease
from harness.web import Web

DASHBOARD = json.loads((ROOT / "docs/grafana.json").read_text())
[ALERTS] = yaml.safe_load((ROOT / "docs/alerts.yml").read_text())["groups"]
VARIABLES = {"$job": "muster", "$queue": ".*", "$__rate_interval": "5m"}


def test_every_panel_has_data_and_the_alerts_name_the_right_queues(
        server, client, processes, ports, tmp_path):
    # Scraped twice over, the node stands for two members that report the same queues.
    targets = [f"{host}:{server.http_port}" for host in ("127.0.0.1", "localhost")]
    (tmp_path / "config").write_text(json.dumps({"scrape_configs": [{
        "job_name": "muster", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}]}))
    port = ports.take()
    prometheus = processes.spawn("prometheus", f"--config.file={tmp_path}/config",
                                 f"--storage.tsdb.path={tmp_path}/data",
                                 f"--web.listen-address=127.0.0.1:{port}")
    eventually(lambda: "Server is ready" in prometheus.stderr, "Prometheus")

    def query(text):
        text = re.sub(r"\$\w+", lambda name: VARIABLES[name[0]], text)
        web = Web(SimpleNamespace(http_port=port))
        return web("GET /api/v1/query?" + urllib.parse.urlencode({"query": text}))["data"]["result"]

    def by_queue(text):
        return {each["metric"]["queue"]: float(each["value"][1]) for each in query(text)}

    client.pipeline([["ADDJOB", "idle", "x", 0], *[["ADDJOB", "q", "x", 0, "ATTEMPTS", 1]] * 17,
                     ["TADD", "t", "x"], ["TJOIN", "t", "g", "m"], ["TSUBSCRIBE", "t", "q"]])
    eventually(lambda: len(query('muster_job_failures_total{queue="q"}')) == 2, "a first scrape")
    for outcome in ("FINISH", "FAIL") * 8:
        client.call(outcome, lease(client))
    eventually(lambda: len(query("muster_job_failures_total == 8")) == 2, "another scrape")

    panels = {panel["title"]: panel["targets"] for panel in DASHBOARD["panels"]
              if panel["type"] != "row"}
    for target in sum(panels.values(), []):
        series = query(target["expr"])
        labels = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
        assert series and all(labels <= each["metric"].keys() for each in series), target
    assert by_queue(panels["Backlog"][0]["expr"])["idle"] == 1
    assert 0.4 < by_queue(panels["Failure rate"][0]["expr"])["q"] < 0.6
    assert by_queue(panels["Wait"][1]["expr"])["q"] > 0
    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert label in query(selector)[0]["metric"]

    rules = {rule["alert"]: rule["expr"] for rule in ALERTS["rules"]}
    assert by_queue(rules["MusterQueueHasNoWorker"]).keys() == {"idle"}
    assert by_queue(rules["MusterJobsFailing"]).keys() == {"q"}
    # A name that is misspelt under an `or` or an `unless` would not show above.
    for text in [*rules.values(), *(target["expr"] for target in sum(panels.values(), []))]:
        for selector in re.findall(r"\b(?:muster|process)_\w+(?:{[^}]*})?", text):
            assert query(selector), selector
