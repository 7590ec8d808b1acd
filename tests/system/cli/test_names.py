"""Names on the command line: a server's with several addresses, and a queue's that is a glob."""

from harness import eventually, fields
from harness.names import NAME, behind_bad_addresses, resolving, start_with_certificate
from harness.proxy import Proxy


def test_every_address_of_a_name_is_tried(server, tmp_path):
    with behind_bad_addresses(server, tmp_path) as env:
        server.spawn("work", "q", "--", "tr", "a-z", "A-Z", env=env)
        assert server.run("add", "q", "found", "--wait", env=env).stdout == "FOUND"
        assert [queue["name"] for queue in server.run("queues", "--json", env=env).json()] == ["q"]


def test_a_failure_names_each_address(muster, ports, tmp_path):
    address = f"{NAME}:{ports.take()}"
    env = resolving(tmp_path, "127.0.0.2", "127.0.0.1")
    said = muster("queues", "--server", address, env=env, expect=1).stderr
    for ip in ("127.0.0.1", "127.0.0.2"):
        assert f"{address} ({ip}): Connection refused" in said


def test_the_name_is_sent_with_tls(new_server, muster, tmp_path):
    server, authority = start_with_certificate(new_server, muster, tmp_path)
    with Proxy(server.port) as link:
        muster("add", "q", "x", "--server", link.address.replace("127.0.0.1", NAME),
               "--tls-ca", authority, env=resolving(tmp_path, "127.0.0.2", "127.0.0.1"))
        assert NAME.encode() in link.requests


def test_a_token_is_not_shown_for_want_of_tls(new_server, muster, tmp_path):
    server, _ = start_with_certificate(new_server, muster, tmp_path)
    with Proxy(server.port) as link:
        said = muster("queues", "--server", link.address, "--token", "sesame", expect=1).stderr
        assert "only TLS" in said and b"sesame" not in link.requests


def test_a_glob_makes_no_queue_and_no_topic(server, tmp_path):
    server.run("add", "mail.1", "x")
    server.run("topic", "add", "mail.2", "x")
    (tmp_path / "jobs").write_text('{"id": "1", "queue": "q", "body": ""}')
    [grant] = server.call("GETJOB", "WITHLEASE", "FROM", "mail.1")
    in_a_job = {"MUSTER_LEASE": fields(grant[3:])["lease"].decode()}
    since = "--since 2020-01-01T00:00:00Z"
    for command in [
        "configure {} attempts=3", "configure q dead-letter-queue={}", "pause {}", "resume {}",
        "add {} x", "jobs {}", "cancel --queue {}", "retry --queue {}", "import jobs --to {}",
        "replay {} " + since, "replay q --to {} " + since, "cron set nightly @daily {}",
        "spawn child {}", "undo refund {}", "topic subscribe mail.2 {}",
    ]:
        said = server.run(*command.format("mail.*").split(), cwd=tmp_path, env=in_a_job, expect=2)
        assert "looks like a glob" in said.stderr and "'mail.1'" in said.stderr, command
    for command in ["add {} x", "config {} partitions=2", "subscribe {} q", "seek {} group latest",
                    "read {} --group group", "groups {}"]:
        said = server.run("topic", *command.format("mail.[1-3]").split(), expect=2)
        assert "looks like a glob" in said.stderr and "'mail.2'" in said.stderr, command
    assert "looks like a glob" in server.run("pause", "later.*", expect=2).stderr
    assert server.call("QSCAN", "BUSYLOOP")[1] == [b"mail.1"]
    assert [topic["name"] for topic in server.run("topic", "list", "--json").json()] == ["mail.2"]


def test_a_name_may_still_have_a_glob_s_characters(server):
    for name in ("mail[eu]", "why?", r"App\Jobs\Mail"):
        server.run("add", name, "x")
    server.run("add", "a*", "x", "--literal")
    server.run("pause", "a*")
    eventually(lambda: len(server.call("QSCAN", "BUSYLOOP")[1]) == 4)
    assert fields(server.call("QSTAT", "a*"))["pause"] == b"out"
