"""muster export and muster import."""

import json

import pytest

from harness import eventually, fields
from harness.proxy import Proxy

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.fixture
def load(server, tmp_path):
    def run(lines, *flags, **options):
        text = lines if isinstance(lines, str) else "\n".join(map(json.dumps, lines))
        (tmp_path / "jobs.jsonl").write_text(text)
        return server.run("import", tmp_path / "jobs.jsonl", *flags, **options)

    return run


def export(server, *arguments):
    return [json.loads(line) for line in server.run("export", *arguments).stdout.splitlines()]


def jobs_of(server, queue):
    _, jobs = server.call("JSCAN", "BUSYLOOP", "QUEUE", queue, "STATUS", "any", "REPLY", "all")
    return [fields(job) for job in jobs]


def test_half_a_surrogate_pair_is_kept_in_json_and_refused_in_text(server, load):
    load([{"id": "1", "queue": "q", "body": {"text": "cut \ud83d"}, "error": "cut \ud83d"}])
    for field in ("body", "key"):
        line = {"id": "2", "queue": "q", "body": "", field: "cut \ud83d"}
        assert f'line 1: "{field}" has half of a surrogate pair' in load([line], expect=1).stderr
    assert [job["body"] for job in jobs_of(server, "q")] == [rb'{"text": "cut \ud83d"}']


def test_bodies_names_and_options_arrive_as_they_were(server, new_server, load):
    source, queue = new_server(), b"q\xff\n"
    source.call("QCONFIG", queue, "attempts", 7)
    for body, *options in [
        (bytes(range(256)),), (b"",), ('{"é": "\x1b"}\r\n', "UNIQUE", b"\x00\xfe", "RETRY", 0),
        (b"\x01" * 100_000, "DEBOUNCE", "12"),
        ("all", "RETRY", "1500ms", "MAXRUN", "5m", "ATTEMPTS", 3, "BACKOFF", "2s", "1m", "PRIORITY",
         -4, "KEY", "k", "TENANT", "t", "NEEDS", "gpu=1", "DEDUP", "d", "DEDUPFOR", "2h",
         "TRACEPARENT", TRACE, "AT", "2999-01-01T00:00:00Z"),
    ]:
        source.call("ADDJOB", queue, body, 0, *options)
    text = source.run("export").stdout
    assert text.isascii() and "\x1b" not in text
    assert load(text).stdout == "imported 5 jobs\n"

    def carried(node):
        names = "body status options priority key tenant needs unique dedup traceparent"
        return [[job[name] for name in names.split()] for job in jobs_of(node, queue)]

    assert carried(server) == carried(source)
    assert jobs_of(server, queue)[0]["options"] == (
        b"at=2999-01-01T00:00:00Z,lease=1500ms,max-run=5m,attempts=3,backoff-min=2s,"
        b"backoff-max=1m,dedup-for=2h")


def test_an_import_replaces_no_job(server, client, load):
    client.call("ADDJOB", "q", "old", 0, "DEBOUNCE", "n", "DELAY", "1h")
    lines = export(server)
    client.call("ADDJOB", "q", "new", 0, "DEBOUNCE", "n", "DELAY", "1h")
    load(lines)
    assert sorted(job["body"] for job in jobs_of(server, "q")) == [b"new", b"old"]


def test_a_finished_job_does_not_take_the_unique_name_of_a_live_one(server, client, load):
    client.call("CANCEL", client.call("ADDJOB", "q", "first", 0, "UNIQUE", "n"))
    client.call("ADDJOB", "q", "second", 0, "UNIQUE", "n")
    lines = export(server, "q", "--status", "cancelled,ready")
    assert load(lines, "--to", "copy").stdout == "imported 2 jobs\n"


def test_timers_go_on_and_a_key_keeps_its_order_across_statuses(server, client, load):
    for body in "abc":
        client.call("ADDJOB", "q", body, 0, "KEY", "k", "TTL", "9h")
    client.call("ADDJOB", "q", "d", 0, "DELAY", "1h", "DEDUP", "lapsed", "DEDUPFOR", "1ms")
    eventually(lambda: "dedup" not in export(server, "q")[3], "the name to lapse")
    [job] = client.call("GETJOB", "WITHLEASE", "FROM", "q")
    client.call("FAIL", job[4], "DELAY", "2h")
    lines = export(server, "q")
    assert [line["body"] for line in lines] == list("abcd")
    load(lines, "--to", "copy")
    copies = {job["body"]: job for job in jobs_of(server, "copy")}
    assert 3_600_000 < copies[b"a"]["next-requeue-within"] <= 7_200_000 + 600_000
    assert 8 * 3600 < copies[b"a"]["ttl"] <= 9 * 3600
    assert copies[b"d"]["status"] == b"scheduled"
    assert client.call("GETJOB", "NOHANG", "FROM", "copy") is None


def test_export_chooses_by_queue_and_status(server, client):
    for queue in ("mail.a", "mail.b", "sms"):
        client.call("ADDJOB", queue, queue, 0)
    client.call("CANCEL", client.call("ADDJOB", "mail.a", "over", 0))

    def bodies(*arguments):
        return sorted(line["body"] for line in export(server, *arguments))

    assert bodies() == ["mail.a", "mail.b", "sms"]
    assert bodies("mail.*") == ["mail.a", "mail.b"]
    assert bodies("mail.a", "sms", "--status", "cancelled,ready") == ["mail.a", "over", "sms"]
    assert "there is no queue 'mial'" in server.run("export", "mial", expect=1).stderr
    with open("/dev/full", "wb") as full:
        assert "cannot write" in server.run("export", stdout=full, expect=1).stderr


def test_a_bad_line_is_named_and_nothing_is_added(server, load):
    good = {"id": 1, "queue": "q", "body": "x"}
    for change, cause in [
        ({"prio": 1}, 'unknown key "prio"'), ({"queue": None}, '"queue" is missing'),
        ({"id": ""}, '"id" must'), ({"body": None}, '"body" must be'),
        ({"encoding": "base64", "body": "a=b="}, '"body" must be base64'),
        ({"encoding": "hex"}, "text or base64"), ({"lease": "soon"}, '"lease" must be a duration'),
        ({"attempts": 1.5}, "a whole number"), ({"key": ["k"]}, '"key" must be a string'),
        ({"unique": "a", "dedup": "b"}, "exclude each other"), ({"backoff-min": 1}, "need each"),
        ('{"id": 2, "id": 3}', "given twice"), ("[]", "an object"), ('{"id": 2, "qu', "column"),
    ]:
        bad = change if isinstance(change, str) else json.dumps(good | change)
        refusal = load(f"{json.dumps(good)}\n\n{bad}", expect=1).stderr
        assert "jobs.jsonl, line 3" in refusal and cause in refusal
    assert server.call("QSTAT", "q") is None

    load('\ufeff{"id": 1, "queue": "q", "priority": 5.0, "body": {"a": [1]}}\r\n\r\n')
    [job] = jobs_of(server, "q")
    assert (job["body"], job["priority"]) == (b'{"a": [1]}', 5)
    assert "jq -c" in load(json.dumps([good], indent=1), expect=1).stderr


@pytest.mark.parametrize("shards", [1, 4])
def test_an_interrupted_import_runs_again_without_doubling(server, load, shards):
    server.call("QCONFIG", "q", "shards", shards)
    lines = [{"id": n, "queue": "q", "body": str(n)} | [{}, {"key": n % 7}, {"unique": n}][n % 3]
             for n in range(2500)]
    with Proxy(server.port, reply_limit=60_000) as proxy:
        broken = load(lines, "--server", proxy.address, expect=1)
    assert "perhaps added" in broken.stderr
    # Finished jobs hold no names, and a router that has restarted does not know the queue's width.
    server.call("CANCEL", "QUEUE", "q")
    server.kill()
    server.start()

    counts = load(lines, "--json").json()
    assert counts["skipped"] >= 1000 and counts["imported"] + counts["skipped"] == 2500
    everything = export(server, "--status", "ready,waiting,cancelled")
    assert sorted(int(line["body"]) for line in everything) == list(range(2500))
    again = load(lines)
    assert again.stdout == "imported 0 jobs\n" and "skipped lines 1-2500" in again.stderr
    assert load(lines[:2], "--name", "anew").stdout == "imported 2 jobs\n"


def test_a_job_whose_unique_name_is_taken_is_named_and_can_follow_later(client, load):
    holder = client.call("ADDJOB", "q", "first", 0, "UNIQUE", "u")
    lines = [{"id": 1, "queue": "q", "body": "second", "unique": "u"}]
    assert "skipped line 1" in load(lines).stderr
    client.call("ACKJOB", holder)
    assert load(lines).stdout == "imported 1 job\n"


@pytest.mark.parametrize("level", [2, 3])
def test_export_of_a_queue_reads_no_other_and_keeps_the_order(new_server, level):
    server = new_server("--max-level", level)
    client = server.client()
    client.pipeline([["ADDJOB", "other", "unwanted", 0]] * 20)
    dead = client.call("ADDJOB", "mail", "1", 0, "KEY", "k")
    client.call("ADDJOB", "mail", "2", 0, "KEY", "k", "DELAY", 3600)
    client.call("ADDJOB", "mail", "3", 0, "KEY", "k")
    client.call("CANCEL", dead)

    with Proxy(server.port) as proxy:
        for queue in ("mail", "m*"):
            lines = export(server, queue, "--status", "cancelled,scheduled,ready",
                           "--server", proxy.address)
            assert [line["body"] for line in lines] == ["1", "2", "3"]
    assert (b"unwanted" in proxy.replies) == (level < 3)
