"""CRON and `muster cron`, on the real clock. The clock's own faults are in tests/runtime."""

from datetime import datetime

from harness import eventually, fields

EACH_SECOND = "* * * * * *"


def schedules(server):
    return {each["name"]: each for each in server.run("cron", "list", "--json").json()}


def fired(server, name):
    return schedules(server)[name]["fired"]


def instants(server, queue):
    """The time that each of a queue's jobs was added for, in seconds, oldest job first."""
    with server.connect() as client:
        jobs = client.call("JSCAN", "BUSYLOOP", "QUEUE", queue)[1]
        histories = client.pipeline([["HISTORY", job] for job in jobs])
    times = [fields(events[0])["detail"].split()[-1].decode() for events in histories]
    return [int(datetime.fromisoformat(time).timestamp()) for time in times]


def test_amazon_s_dialect_is_refused_and_the_last_day_waits_for_its_level(new_server):
    server = new_server("--max-level", 2)
    client = server.client()
    for words in (("NEXT", "0 12 * * ? *"), ("SET", "noon", "0 12 * * ? *", "q", "")):
        assert "Amazon" in str(client.refused("CRON", *words))
    monthly = "CRON", "SET", "monthly", "0 0 L 2 *", "q", ""
    assert "needs feature level 3" in str(client.refused(*monthly))

    server.flags = []
    server.restart()
    eventually(lambda: server.run("cron", "set", *monthly[2:]))
    assert schedules(server)["monthly"]["next"][5:10] in ("02-28", "02-29")


def test_next_gives_the_coming_times(server):
    after = "2025-03-08T00:00:00Z"
    times = ["2025-03-08T07:30:00Z", "2025-03-09T07:00:00Z", "2025-03-10T06:30:00Z"]
    words = ["cron", "next", "30 2 * * *", "tz", "America/New_York", "after", after, "count", 3]
    assert server.call(*words) == [time.encode() for time in times]
    command = ["cron", "next", "30 2 * * *", "--tz", "America/New_York", "--after", after]
    assert server.run(*command, "--count", 3).stdout.split() == times
    assert server.run(*command, "--json").json()[:3] == times
    [soon] = server.call("CRON", "NEXT", EACH_SECOND)
    assert abs(datetime.fromisoformat(soon.decode()).timestamp() - datetime.now().timestamp()) < 60


def test_bad_commands_are_refused_with_their_cause(client):
    for words, cause in [
        (["SET", "s", "0 0 30 2 *", "q", "b"], "can never fire"),
        (["SET", "s", "@daily", "q"], "the body needs a value"),
        (["SET", "s", "@daily", "q", "b", "TZ", "../UTC"], "unknown time zone"),
        (["SET", "s", "@daily", "q", "b", "OVERLAP", "wait"], "skip or allow"),
        (["SET", "s", "@daily", "q", "b", "CATCHUP", "some"], "none, last or all"),
        (["NEXT", "@daily", "COUNT", 1001], "from 1 to 1000"),
        (["NEXT", "61 * * * *"], "minute '61'"),
        (["LIST", "all"], "unknown option 'all'"),
        (["START"], "unknown CRON subcommand"),
    ]:
        assert cause in str(client.refused("CRON", *words))
    assert client.call("CRON", "LIST") == []


def test_a_schedule_adds_jobs_with_its_options_and_survives_a_crash(server):
    server.run("cron", "set", "tick", EACH_SECOND, "ticks", "-", "--tz", "Asia/Tokyo",
               "--catchup", "all", "--priority", 5, stdin="hello")
    server.run("cron", "set", "alone", EACH_SECOND, "slow", "--overlap", "skip")
    eventually(lambda: schedules(server)["alone"]["overlapped"])
    server.kill()
    server.start()
    before = fired(server, "tick")
    eventually(lambda: fired(server, "tick") > before)

    assert schedules(server)["tick"].items() >= {
        "expr": EACH_SECOND, "tz": "Asia/Tokyo", "body": "hello", "skipped": 0}.items()
    names = [line.split()[0] for line in server.run("cron", "list").stdout.splitlines()]
    assert names == ["NAME", "alone", "tick"]
    server.run("cron", "del", "tick")
    assert "no schedule 'tick'" in server.run("cron", "del", "tick", expect=1).stderr
    times = instants(server, "ticks")
    assert len(times) > 1 and times == list(range(times[0], times[-1] + 1))
    job = server.run("jobs", "ticks", "--json").json()[0]["id"]
    shown = server.run("show", job, "--json").json()
    assert (shown["body"], shown["priority"]) == ("hello", 5)
    assert server.call("QLEN", "slow") == 1


def test_each_time_fires_once_while_leaders_are_frozen_and_killed(cluster):
    name, queue = cluster.queue_on(0, "schedule"), cluster.queue_on(1)
    cluster[0].run("cron", "set", name, EACH_SECOND, queue, "--catchup", "all")
    for fault in (cluster.frozen, cluster.frozen, cluster.down):
        leader = cluster.leader(name)
        other = cluster.others(leader)[0]
        with fault(leader):
            cluster.leader(name, other)
            before = eventually(lambda: [fired(other, name)])[0]
            eventually(lambda: fired(other, name) > before)
        cluster.settle()

    total = fired(cluster[0], name)
    cluster[0].run("cron", "del", name)
    eventually(lambda: cluster[0].call("QLEN", queue) >= total)
    times = instants(cluster[0], queue)
    assert times == list(range(times[0], times[-1] + 1))
