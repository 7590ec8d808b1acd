"""What `muster` says when it has no server, or is called wrongly."""

import re

import pytest

SUBCOMMANDS = ["serve", "add", "work", "show", "queues", "jobs", "retry", "tree", "restart",
               "cancel", "signal", "pause", "resume", "configure", "cron", "topic", "replay",
               "step", "sleep", "await", "checkpoint", "progress", "spawn", "join", "undo"]


def test_the_version_is_one_line(muster):
    assert re.fullmatch(r"muster \d+\.\d+\.\d+\n", muster("--version").stdout)


def test_every_subcommand_is_listed_and_has_help(muster):
    overview = muster("--help").stdout
    for name in SUBCOMMANDS:
        assert f"\n  {name} " in overview
        assert f"Usage: muster {name} " in muster(name, "--help").stdout


@pytest.mark.parametrize("arguments, cause", [
    ("", "a subcommand is needed"),
    ("frobnicate", "frobnicate"),
    ("add", "QUEUE is required"),
    ("add q", "one of a BODY"),
    ("add q body --file jobs.jsonl", "one of a BODY"),
    ("add q body --delay soon", "--delay must be a duration"),
    ("add q body --attempts 0", "--attempts must be a whole number from 1"),
    ("add q body --delay 2h --ttl 1h", "shorter than the TTL"),
    ("add q body --backoff 1m:1s", "shortest backoff"),
    (f"add {'q' * 513} body", "the limit is 512"),
    ("work q", "-- COMMAND"),
    ("work q cat", "-- COMMAND"),
    ("work -- cat", "-- COMMAND"),
    ("work q --lease 0 -- cat", "--lease must be at least 100ms"),
    ("work q --concurrency 99999 -- cat", "from 1 to 1024"),
    ("work q --concurrency 8:2 -- cat", "a range such as 2:8"),
    ("work q --offers gpu -- cat", "--offers"),
    ("show nonsense", "a job's id"),
    ("jobs q --status done", "one of scheduled, ready"),
    ("retry", "either job ids or --queue"),
    ("retry --count 1", "--queue"),
    ("retry --queue q --from a", "--from takes one job id"),
    ("cancel", "either job ids or --queue"),
    ("cancel --tenant t", "--queue"),
    ("add q body --priority high", "--priority must be a whole number"),
    ("add q body --at noon", "--at must be a time"),
    ("add q body --needs gpu=many", "--needs"),
    ("add q body --unique a --dedup b", "exclude each other"),
    ("configure q rate", "NAME=VALUE"),
    ("configure q speed=1", "unknown queue setting 'speed'"),
    ("cron set s @often q", "five fields"),
    ("cron set s @daily q --catchup some", "none, last or all"),
    ("step a", "-- COMMAND"),
    ("step a --backoff 1s -- true", "--backoff needs --attempts"),
    ("step a -- true", "MUSTER_LEASE is not set"),
    ("sleep nap", "DURATION is required"),
    ("queues --server localhost:http", "not a server's address"),
    ("queues --\x1b[2J", "\\x1b[2J"),
], ids=lambda value: value[:30])
def test_wrong_usage_exits_with_2_and_names_the_cause(muster, arguments, cause):
    ended = muster(*arguments.split(), expect=2)
    assert cause in ended.stderr
    assert ended.stdout == ""


def test_a_server_that_is_not_there_is_named(muster, ports):
    address = f"127.0.0.1:{ports.take()}"
    refusal = muster("queues", "--server", address, expect=1).stderr
    assert f"{address}: Connection refused" in refusal
