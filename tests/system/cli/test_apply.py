"""`muster apply`: what it changes, what it leaves, and what it refuses."""

import json

import pytest

from harness import fields

SAMPLE = """{
  // A comment with "one quote.
  "queues": {
    "mail": {"concurrency": 20, "lease": "60s", "tenants": {"acme": {"rate": "50/s"}}},
    "wallets": {"actors": true, "attempts": 25}
  },
  "topics": {
    "orders": {"partitions": 2, "subscriptions": ["mail", {"queue": "audit", "from": "earliest"}]}
  },
  "schedules": {
    "yearly": {
      "expr": "@yearly", "tz": "Europe/Berlin", "queue": "reports", "attempts": 3, "key": "k",
      "body": {
        "kind": "a // b",  /* It keeps every digit. */
        "n": [1.10, 12345678901234567890123]
      }
    }
  }
}
"""


@pytest.fixture
def apply(server, tmp_path):
    def run(content, *flags, expect=0):
        text = json.dumps(content) if isinstance(content, dict) else content
        (tmp_path / "m.jsonc").write_bytes(text.encode())
        return server.run("apply", "m.jsonc", *flags, cwd=tmp_path, expect=expect)

    return run


def settings(server, queue):
    return server.run("configure", queue, "--json").json()


def tenants(server):
    return [each["tenant"] for each in server.run("queue", "limits", "mail", "--json").json()]


def test_it_changes_what_differs_once_and_a_dry_run_nothing(server, apply):
    planned = apply(SAMPLE, "--dry-run", "--json").json()["changes"]
    assert {"kind": "queue", "name": "mail", "of": None, "setting": "lease", "from": "5m",
            "to": "1m"} in planned
    assert "would make 7 changes" in apply(SAMPLE, "--check", expect=3).stdout
    assert server.run("queues", "--json").json() == server.call("CRON", "LIST") == []

    assert apply(SAMPLE, "--json").json() == {"dry-run": False, "changes": planned}
    assert settings(server, "wallets").items() >= {"actors": "yes", "attempts": "25"}.items()
    assert fields(server.call("CRON", "GET", "yearly"))["body"] == (
        b'{"kind":"a // b","n":[1.10,12345678901234567890123]}')
    assert apply(SAMPLE).stdout == "nothing to change\n"
    assert apply("\ufeff" + SAMPLE.replace("\n", "\r\n"), "--check").stdout == "nothing to change\n"


def test_what_is_taken_out_goes_back_to_its_default_or_stays(server, apply):
    apply(SAMPLE)
    server.run("configure", "other", "attempts=2")
    server.run("pause", "mail")
    server.run("cron", "pause", "yearly")
    server.run("topic", "add", "orders", "x")
    shards = settings(server, "wallets")["shards"]

    ended = apply({"queues": {"mail": {}, "wallets": {}}, "topics": {"orders": {}},
                   "schedules": {"yearly": {"expr": "@yearly", "queue": "reports"}}})
    assert "queue 'mail': lease 1m -> 5m, concurrency 20 -> 0\n" in ended.stdout
    assert "also feeds queue 'audit'" in ended.stderr
    assert settings(server, "wallets").items() >= {
        "actors": "yes", "attempts": "5", "shards": shards}.items()
    assert settings(server, "other")["attempts"] == "2"
    assert server.call("PAUSE", "mail", "state") in ("out", b"out")
    assert server.run("cron", "show", "yearly", "--json").json().items() >= {
        "paused": True, "options": [], "tz": "UTC", "body": ""}.items()
    [topic] = server.run("topic", "list", "--json").json()
    assert (topic["partitions"], topic["records"], len(topic["subscriptions"])) == (2, 1, 2)
    assert tenants(server) == ["acme"]

    apply({"queues": {"mail": {"tenants": {"bob": {"concurrency": 0}}}}})
    assert tenants(server) == ["bob"]
    assert len(server.call("CRON", "LIST")) == 1


def test_a_subscription_has_the_filter_of_the_file_or_none(server, apply):
    def filter_after(subscription):
        file = {"topics": {"t": {"subscriptions": [subscription]}}}
        apply(file)
        apply(file, "--check")
        return server.run("topic", "list", "--json").json()[0]["subscriptions"][0]["filter"]

    assert filter_after({"queue": "q", "filter": "key = 'é'"}) == "key = 'é'"
    assert filter_after({"queue": "q", "filter": {"a": [1, 2]}}) == '{"a":[1,2]}'
    assert filter_after("q") is None
    bad = {"topics": {"t": {"subscriptions": [{"queue": "q", "filter": "a = 1"}]}}}
    assert "line 1: topic 't': the filter is not valid" in apply(bad, expect=2).stderr


def test_each_faulty_entry_is_named_with_its_line_and_nothing_changes(server, apply):
    faults = apply("""{"queues": {
        "fine": {"attempts": 2},
        "a": {"speed\\u001b": 1},
        "b":
        {
          "rate": "fast"},
        "c": {"tenants": {"t": {"rate": 0,
                                "rate": 0}}},
        "fine": {}},
      "topics": {"t": {"subscriptions": ["q", "q"]}, "u": {"retention": null}},
      "schedules": {"s": {"expr": "@often", "queue": "q"}, "t": {"expr": "@daily"},
                    "u": {"expr": "@daily", "queue": "q", "body": "\\ud800"}},
      "cron": {}}""", expect=2).stderr.splitlines()
    expected = ["3: queue 'a': unknown key \"speed\\x1b\"", "6: queue 'b': rate must be",
                "8: queue 'c': \"rate\" is a duplicate of the one on line 7",
                "9: queue 'fine': \"fine\" is a duplicate", "10: topic 't': \"q\" is a duplicate",
                "10: topic 'u': \"retention\" must be", "11: schedule 's': ",
                "11: schedule 't': it needs", "12: schedule 'u': \"body\" has half",
                "13: unknown key \"cron\""]
    assert len(faults) == len(expected)
    for fault, start in zip(faults, expected):
        assert f"m.jsonc, line {start}" in fault
    assert "looks like a glob" in apply({"queues": {"mail.*": {}}}, expect=2).stderr
    assert server.run("queues", "--json").json() == []


def test_what_the_cluster_cannot_do_is_found_before_any_change(server, apply):
    server.run("configure", "wide", "shards=2")
    server.run("add", "busy", "x")
    server.run("topic", "add", "log", "x")
    refusal = apply({
        "queues": {"fine": {"attempts": 2}, "wide": {"shards": 1}, "busy": {"shards": 2}},
        "topics": {"log": {"partitions": 2}},
        "schedules": {"s": {"expr": "@daily", "queue": "q", "tz": "Mars/Olympus"}}}, expect=1)
    for cause in "can only grow, and", "no unfinished jobs", "first record", "unknown time zone":
        assert cause in refusal.stderr
    assert settings(server, "fine")["attempts"] == "25"


def test_it_takes_more_entries_than_one_pipeline_holds(server, apply):
    many = {"queues": {f"q{n}": {"concurrency": n + 1} for n in range(600)}}
    assert apply(many).stdout.endswith("made 600 changes\n")
    assert settings(server, "q599")["concurrency"] == "600"
    apply(many, "--check")
