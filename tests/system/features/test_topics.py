"""Topics over RESP and on the command line. Their rules are in tests/runtime/scenarios/."""

import json
import os
import time

import pytest

from harness import THREAD_SANITIZED, encode, eventually, fields, program


def bodies(records):
    return [record[3] for record in records]


def group(client, name, topic="t"):
    groups = map(fields, fields(client.call("TSTAT", topic))["groups"])
    return next(group for group in groups if group["name"] == name.encode())


def test_a_record_comes_back_with_its_place_its_key_and_its_time(client):
    began = time.time()
    assert client.call("TADD", "t", b"\0\r\n\xff", "KEY", "k", "DEDUP", "d") == [0, 0]
    assert client.call("TADD", "t", "again", "KEY", "k", "DEDUP", "d") == [0, 0]
    assert client.call("TBATCH", "t", "BODIES", "", "KEY") == [0, 1]
    records = client.call("TREAD", "t", 0, 0)
    assert [record[:4] for record in records] == [
        [0, 0, b"k", b"\0\r\n\xff"], [0, 1, None, b""], [0, 2, None, b"KEY"]]
    assert began - 1 < records[0][4] / 1000 < time.time() + 1
    assert client.call("TREAD", "t", 0, "TIME", records[0][4], "COUNT", 1) == records[:1]
    assert client.call("TREAD", "t", 0, "LATEST", "TIMEOUT", 10) == []
    assert client.call("TSCAN", "COUNT", 5)[0] != b"0"


def test_a_pipeline_keeps_its_order_from_the_first_record(client):
    replies = client.pipeline([
        ("TCONFIG", "t", "partitions", 4), *[("TADD", "t", n) for n in range(400)],
        ("TREAD", "t", 3, 0), ("TPOLL", "t", "g", "m", "COUNT", 300),
        ("TPOLL", "t", "g", "m", "COUNT", 300)])
    assert replies[1:401] == [[n % 4, n // 4] for n in range(400)]
    assert bodies(replies[401]) == [b"%d" % n for n in range(3, 400, 4)]
    assert sorted(map(int, bodies(replies[402][1] + replies[403][1]))) == list(range(400))


def test_a_connection_reads_on_and_a_new_one_starts_at_what_is_committed(server, client):
    client.call("TBATCH", "t", "BODIES", "a", "b", "c")
    generation, records = client.call("TPOLL", "t", "g", "m", "COUNT", 1)
    assert client.call("TCOMMIT", "t", "g", "m", generation, 0, 1) == "OK"
    assert bodies(records + client.call("TPOLL", "t", "g", "m")[1]) == [b"a", b"b", b"c"]
    assert client.call("TPOLL", "t", "g", "m") == [generation, []]
    assert bodies(server.call("TPOLL", "t", "g", "m")[1]) == [b"b", b"c"]
    assert bodies(client.call("TPOLL", "t", "g", "m", "REWIND")[1]) == [b"b", b"c"]
    assert client.call("TJOIN", "t", "g", "m") == [generation, [0]]
    assert group(client, "g")["lag"] == 2
    assert client.call("TSEEK", "t", "g", "LATEST") == "OK"
    assert client.refused("TCOMMIT", "t", "g", "m", generation, 0, 3).code == "STALE"
    assert client.call("TLEAVE", "t", "g", "m") == "OK"
    assert group(client, "g")["members"] == []


def test_a_finish_emits_to_a_reader_that_waits(server, client):
    reader = server.client()
    reader.send("TREAD", "t", 0, 0, "TIMEOUT", 0)
    client.call("ADDJOB", "q", "body", 0)
    token = fields(client.call("GETJOB", "WITHLEASE", "FROM", "q")[0][3:])["lease"]
    refusal = client.refused("FINISH", token, "THEN", "n", "x", "EMIT", "t", "x", "TTL", 1)
    assert "unknown option 'TTL'" in str(refusal)
    client.call("FINISH", token, "EMIT", "t", "done", "KEY", "r", "THEN", "n", "next", "KEY", "j")
    assert reader.read()[0][2:4] == [b"r", b"done"]
    [[_, job, _]] = client.call("GETJOB", "FROM", "n")
    assert fields(client.call("SHOW", job))["key"] == b"j"


def test_life_cycle_events_are_json(client):
    client.call("QCONFIG", 'q"\\', "events-topic", "t")
    job = client.call("ADDJOB", 'q"\\', "body", 0)
    token = fields(client.call("GETJOB", "WITHLEASE", "FROM", 'q"\\')[0][3:])["lease"]
    client.call("FAIL", token, "FATAL", "ERROR", b'"no"\n\xff')
    client.call("TREAD", "t", 0, 2, "TIMEOUT", 0)
    events = [json.loads(body) for body in bodies(client.call("TREAD", "t", 0, 0))]
    assert [event["status"] for event in events] == ["ready", "running", "dead"]
    assert events[2] == {
        "id": job, "queue": 'q"\\', "status": "dead", "attempt": 1, "error": r'"no"\n\xff'}


def test_bad_requests_name_their_fault(client):
    client.call("TADD", "t", "a")
    for words, fault in [
        (("TADD", "", "a"), "ERR the topic name is empty"),
        (("TADD", "t", "a", "KEY", "k" * 513), "TOOBIG the key has 513 bytes"),
        (("TADD", "t", "a", "PRIORITY", 1), "unknown option 'PRIORITY'"),
        (("TBATCH", "t", "a", "b"), "needs BODIES"),
        (("TREAD", "t", 1, 0), "there is no partition 1"),
        (("TREAD", "t", 0, -1), "the offset must be"),
        (("TPOLL", "t", "g", "m", "LEASE", 0), "the lease must be"),
        (("TCOMMIT", "t", "g", "m", 1, 0, 2), "OUTOFRANGE offset 2 is past the end"),
        (("TSEEK", "t", "g", "TIME", "noon"), "TIME must be"),
        (("TSUBSCRIBE", "t", "q", "FROM", "now"), "EARLIEST or LATEST"),
        (("TCONFIG", "t", "partitions", 257), "from 1 to 256"),
        (("TCONFIG", "t", "partitions", 2), "fixed at its first record"),
        (("TCONFIG", "t", "colour", "red"), "unknown topic setting 'colour'"),
    ]:
        assert fault in str(client.refused(*words))
    assert client.call("TSTAT", "other") is None


def test_retention_gives_the_disk_back(server, client):
    def stored_mb():
        return sum(os.lstat(file).st_size for file in os.scandir(server.data / "state")) >> 20

    def settled(holds):
        try:
            return holds(stored_mb())
        except FileNotFoundError:
            return False

    for _ in range(25):
        client.send_raw(encode("TBATCH", "t", "BODIES", *(os.urandom(1900) for _ in range(2000))))
        assert client.read()[0] == 0
    eventually(lambda: settled(lambda size: size >= 60), "the records to be stored")
    client.call("TCONFIG", "t", "retention-bytes", 100_000)
    eventually(lambda: settled(lambda size: size < 20), "the disk to be given back")
    assert client.refused("TREAD", "t", 0, 0).code == "OUTOFRANGE"
    assert client.call("TREAD", "t", 0, 49_999)[0][1] == 49_999


def test_the_command_line_adds_reads_and_moves_groups(server, tmp_path):
    assert server.run("topic", "config", "t", "partitions=2", "--json").json()["partitions"] == "2"
    file = tmp_path / "records.jsonl"
    file.write_bytes(b'\xef\xbb\xbf{"who":"ada"}\r\n\r\n{"who":7}\r\n{"who":"ada"}')
    add = ("topic", "add", "t", "--file", file, "--key-field", "who", "--dedup", "import")
    assert server.run(*add).stdout == server.run(*add).stdout
    lines = server.run("topic", "read", "t", "--json").stdout.splitlines()
    assert sorted(json.loads(line)["key"] for line in lines) == ["7", "ada", "ada"]

    assert len(server.run("topic", "read", "t", "--group", "g", "--count", 2).stdout.split()) == 2
    [shown] = server.run("topic", "groups", "t", "--json").json()
    assert (shown["name"], shown["lag"], shown["members"]) == ("g", 1, [])
    assert server.run("topic", "seek", "t", "g", "earliest", "--json").json()[0]["lag"] == 3
    server.run("topic", "subscribe", "t", "q", "--from", "earliest")
    eventually(lambda: server.call("QLEN", "q") == 3, "the jobs")
    assert server.run("topic", "list").stdout.splitlines()[1].split()[:3] == ["t", "2", "3"]

    assert "no topic 'typo'" in server.run("topic", "read", "typo", expect=1).stderr
    server.run("topic", "seek", "t", "g", "5", expect=2)
    server.run("topic", "config", "t", "retention=soon", expect=2)
    assert "line 1 has no" in server.run(*add[:5], "--key-field", "id", expect=1).stderr


def test_a_reader_follows_through_a_restart(server):
    reader = server.spawn("topic", "read", "t", "--follow", "--count", 2)
    assert server.run("topic", "add", "t", "one").stdout == "0 0\n"
    eventually(lambda: reader.stdout == "one\n", "the first record")
    server.kill()
    server.start()
    server.run("topic", "add", "t", "-", stdin=b"two")
    reader.wait()
    assert (reader.returncode, reader.stdout) == (0, "one\ntwo\n")


def test_replay_adds_the_jobs_of_a_time_range_again_in_their_order(server, client):
    def run(body, *outcome):
        job = client.call("ADDJOB", "q", body, 0, "KEY", "k")
        token = fields(client.call("GETJOB", "WITHLEASE", "FROM", "q")[0][3:])["lease"]
        client.call(outcome[0], token, *outcome[1:])
        finished = fields(client.call("SHOW", job))["finished-at"] + 1
        eventually(lambda: time.time() * 1000 > finished, "the next millisecond")
        return time.strftime("%FT%T", time.gmtime(finished // 1000)) + f".{finished % 1000:03}Z"

    since = run("early", "FINISH")
    run("first", "FAIL", "FATAL")
    until = run("second", "FINISH")
    run("late", "FINISH")
    replay = ("replay", "q", "--since", since, "--until", until, "--dedup", "bug")
    assert len(server.run(*replay, "--dry-run").stdout.split()) == 2
    assert client.call("QLEN", "q") == 0
    ids = server.run(*replay).stdout.split()
    assert server.run(*replay).stdout.split() == ids
    jobs = [fields(client.call("SHOW", job)) for job in ids]
    assert [(job["body"], job["key"]) for job in jobs] == [(b"first", b"k"), (b"second", b"k")]
    server.run("replay", "q", expect=2)


def test_the_orders_example_has_four_systems_react(processes):
    output = processes.run(program("orders")).stdout
    for line in ["shipping: packed", "mail: thanked", "books: entered", "points for",
                 "is already entered"]:
        assert output.count(line) == 3, line
    assert output.endswith("The books still hold 2450 cents.\n")


def test_a_filter_is_set_replaced_and_removed_from_the_command_line(server):
    def subscribe(*flags, **options):
        return server.run("topic", "subscribe", "t", "large", *flags, **options)

    def filter_now():
        [topic] = server.run("topic", "list", "--json").json()
        return topic["subscriptions"][0]["filter"]

    for total in (5, 500):
        server.run("topic", "add", "t", json.dumps({"total": total}))
    assert "at 'total > 1'" in subscribe("--filter", "total > 1", expect=2).stderr
    subscribe("--from", "earliest", "--filter", "body.total >= 100")
    subscribe()
    assert filter_now() == "body.total >= 100"
    subscribe("--filter", '{"total": [1]}')
    server.run("topic", "add", "t", '{"total": 700}')
    server.run("topic", "add", "t", '{"total": 1}')
    subscribe("--filter", "")
    assert filter_now() is None
    server.run("topic", "add", "t", "text")
    eventually(lambda: server.call("QLEN", "large") >= 3)
    assert [job[2] for job in server.call("QPEEK", "large", 9)] == [
        b'{"total": 500}', b'{"total": 1}', b"text"]


def test_the_filters_of_a_topic_have_a_limit_together(client):
    large = "key = '" + "k" * 16_000 + "'"
    replies = client.pipeline([["TSUBSCRIBE", "t", f"q{n}", "FILTER", large] for n in range(66)])
    assert replies[:65] == ["OK"] * 65 and replies[65].code == "TOOBIG"
    assert len(fields(client.call("TSTAT", "t"))["subscriptions"]) == 65


@pytest.mark.skipif(THREAD_SANITIZED, reason="it makes so large an entry miss its deadline")
def test_a_record_that_a_filter_cannot_judge_in_time_is_a_dead_job(client):
    client.call("TSUBSCRIBE", "t", "q", "FILTER", " or ".join(["body > 1"] * 1000))
    client.call("TBATCH", "t", "BODIES", json.dumps([1] * 60_000), "1", "2")
    eventually(lambda: client.call("QLEN", "q") == 1)
    _, [job] = client.call("JSCAN", "BUSYLOOP", "QUEUE", "q", "STATUS", "dead", "REPLY", "all")
    assert b"too many values" in fields(job)["error"]
    assert client.call("REDRIVE", fields(job)["id"]) == 1
    assert client.call("QLEN", "q") == 2
