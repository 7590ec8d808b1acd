"""Tokens, roles and TLS, on both gateways."""

import itertools
import json
import re
import signal
import socket
import ssl

import pytest
import redis

from harness import PATIENCE, ROOT, ReplyError, eventually, fields
from harness.web import Web

ROLES = ("admin", "producer", "worker", "reader")
READING_FORMS = ["CLUSTER STATUS", "CRON LIST", "CRON GET c", "PAUSE q state", "QCONFIG q",
                 "TCONFIG t"]
CHANGING_FORMS = ["CRON SET c @yearly q x", "CRON PAUSE c", "CRON RESUME c", "CRON RUN c",
                  "CRON DEL c", "PAUSE q none", "QCONFIG q attempts 3", "TCONFIG t retention 1h",
                  "QLIMIT q t CONCURRENCY 1", "QDELETE q", "TDELETE t", "CHECKIN w", "DRAIN w",
                  "REDRIVE {job} BODY x", "CLUSTER REMOVE {node}"]


def secret(name):
    return f"{name}-0123456789abcdef"


def token(role, name=None, **more):
    return {"token": secret(name or role), "role": role, **more}


TOKENS = [*map(token, ROLES), token("admin", "mail", queues=["mail.*"]),
          token(["producer", "worker"], "producer+worker")]


@pytest.fixture
def config(tmp_path):
    """`config(**settings)` writes the file, and returns its path."""
    def write(**settings):
        path = tmp_path / "muster.json"
        path.write_text(json.dumps(settings))
        return path

    return write


@pytest.fixture
def guarded(new_server, config):
    server = new_server("--config", config(tokens=TOKENS), "--log-level", "trace")
    yield server
    assert "0123456789abcdef" not in server.log


def signed_in(server, name):
    client = server.client()
    if name:
        assert client.call("AUTH", secret(name)) == "OK"
    return client


def code(client, *words):
    [reply] = client.pipeline([words])
    return reply.code if isinstance(reply, ReplyError) else None


def documented_refusal(role, command, changes):
    """What docs/security.md says that the role gets: NOAUTH, NOPERM or None."""
    if role in (None, "admin"):
        return None if role else "NOAUTH"
    rows = re.findall(rf"^\| (?:every role|{role.replace('+', '|')}) \| (.*) \|$",
                      (ROOT / "docs/security.md").read_text(), re.MULTILINE)
    usable = "".join(row.partition("only to read")[0] if changes else row for row in rows)
    return None if f"`{command}`" in usable else "NOPERM"


@pytest.mark.parametrize("role", [None, *ROLES, "producer+worker"])
def test_every_command_and_route_is_allowed_or_refused_as_documented(guarded, role):
    admin = signed_in(guarded, "admin")
    job = admin.call("ADDJOB", "elsewhere", "x", 0)
    commands = {row[0].decode().upper() for row in admin.call("COMMAND")}
    node = admin.call("HELLO")[1].decode()  # The last member cannot be removed.
    others = commands - {form.split()[0] for form in READING_FORMS} - {"AUTH", "HELLO", "QUIT"}
    for form in (*READING_FORMS, *CHANGING_FORMS, *others):
        name, *words = form.format(job=job, node=node).split()
        with signed_in(guarded, role) as client:  # One without a token may not linger.
            found = code(client, name, *words)
        assert (found if found in ("NOAUTH", "NOPERM") else None) == documented_refusal(
            role, name, form not in READING_FORMS), form

    samples = {"id": job, "ids": [job], "token": f"{job}:1", "leases": ["x"], "queues": ["q"],
               "bodies": ["x"], "pause": "none", "node": node, "expr": "@daily",
               "jobs": [{"queue": "q", "body": "x"}], "finishes": [{"token": f"{job}:1"}]}
    web, usable = Web(guarded, role and secret(role)), []
    for route, operation in web.routes().items():
        request = re.sub(r"{(\w+)}", lambda found: samples.get(found[1], "1"), route)
        request += {"awaitResult": "?timeout=0", "listCronTimes": "?expr=@daily",
                    "streamRecords": "?offset=x", "streamItems": "?from=x",
                    }.get(operation["operationId"], "")
        body = {"retention": "1h"} if route.startswith("PATCH") else None
        if "requestBody" in operation and not body:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            numbers = {"attempts", "generation", "number", "partition", "offset"}
            body = {name: samples.get(name, 1 if name in numbers else "1")
                    for name in schema.get("required", ())}
        if operation["operationId"] == "askActor":
            body["timeout"] = 1
        reply = web.ask(request, body)
        assert {401: "NOAUTH", 403: "NOPERM"}.get(reply.status) == documented_refusal(
            role, operation["x-command"], not route.startswith("GET")), (route, reply)
        usable += [operation["operationId"]] * (reply.status != 403)
    if role:
        assert web("GET /v1/whoami")["operations"] == sorted(usable)
    assert [web.ask(f"GET {path}").status for path in ("/healthz", "/readyz", "/metrics")] == [
        200, 200, {None: 401, "admin": 200, "reader": 200}.get(role, 403)]


def test_signing_in(guarded):
    replies = guarded.client().pipeline([
        ["HELLO"], ["HELLO", 2], ["AUTH", secret("admin")[:-1]], ["QLEN", "q"],
        ["AUTH", "anyone", secret("reader")], ["QLEN", "q"], ["ADDJOB", "q", "x", 0],
        ["HELLO", 2, "AUTH", "default", secret("producer")], ["ADDJOB", "q", "x", 0]])
    assert [reply.code if isinstance(reply, ReplyError) else None for reply in replies] == [
        *["NOAUTH"] * 4, None, None, "NOPERM", None, None]
    stranger = guarded.client()
    stranger.send_raw(b"*2\r\n$4\r\nECHO\r\n$1000000\r\n" + b"x" * 20_000)
    assert stranger.read().code == "NOAUTH" and stranger.is_closed()

    web = Web(guarded)
    web("GET /v1/queues", headers={"Authorization": f"bearer {secret('reader')}", "Host": "a.test"})
    assert web.ask("GET /readyz").status == 200
    assert web.refused("GET /%761/queues")[0] == web.refused("GET /v1/queues")[0] == 401
    assert "--token" in guarded.run("queues", expect=1).stderr
    assert "NOPERM" in guarded.run("add", "q", "x", "--token", secret("reader"), expect=1).stderr


def test_wrong_tokens_on_one_port_slow_down_both(guarded):
    client, numbers = signed_in(guarded, "reader"), itertools.count()

    def slowed_down():
        guesses = guarded.client().pipeline([["AUTH", next(numbers)] for _ in range(60)])
        return guesses[-1].code == "UNAVAILABLE" and Web(guarded, secret("reader")).ask(
            "GET /v1/queues").status == 429

    eventually(slowed_down)
    eventually(lambda: "slowing down the address of 127.0.0.1" in guarded.log)
    assert client.call("QLEN", "q") == 0
    eventually(lambda: code(guarded.client(), "AUTH", secret("reader")) is None)


def test_a_command_has_its_workers_token_unless_that_is_taken_away(guarded):
    say = ("sh", "-c", 'printf %s "${MUSTER_TOKEN-none}"')
    for queue, command, seen in (("a", say, secret("worker")),
                                 ("b", ("env", "-u", "MUSTER_TOKEN", *say), "none")):
        guarded.spawn("work", queue, "--token", secret("worker"), "--", *command)
        added = guarded.run("add", queue, "x", "--wait", "--token", secret("producer"))
        assert added.stdout.strip() == seen


def test_a_token_reaches_only_its_queues(guarded):
    admin, mail = signed_in(guarded, "admin"), signed_in(guarded, "mail")

    def running(queue):
        job = admin.call("ADDJOB", queue, "x", 0)
        return job, fields(admin.call("GETJOB", "WITHLEASE", "FROM", queue)[0][3:])["lease"]

    (other, other_lease), (own, own_lease) = running("pay"), running("mail.eu")
    admin.pipeline([["TADD", "pay", "x"], ["TADD", "mail.log", "x"],
                    ["CRON", "SET", "c", "@yearly", "pay", "x"]])
    node = admin.call("HELLO")[1].decode()
    commands = f"""
        ADDJOB pay x 0; GETJOB NOHANG FROM mail.eu pay; GETJOB NOHANG MATCH FROM mail*; QLEN pay;
        QPEEK pay 1; QSTAT pay; PAUSE pay all; QCONFIG mail.eu dead-letter-queue pay;
        QCONFIG mail.eu events-topic pay; JSCAN QUEUE pay; CANCEL QUEUE pay; SHOW {other};
        HISTORY {other}; WAITJOB {other} 1; SIGNAL {other} s; CANCEL {other} {f'{own} ' * 20};
        DELJOB {own} {other}; REDRIVE {other} FROM s; FINISH THEIRS; FAIL THEIRS; RELEASE THEIRS;
        HEARTBEAT THEIRS; STEPGET THEIRS s; STEPSET THEIRS s v; FINISH OURS THEN pay x;
        FINISH OURS EMIT pay x; SPAWN OURS s pay x; UNDO OURS s pay x; TADD pay x; TREAD pay 0 0;
        TPOLL pay g m; TSTAT pay; TSUBSCRIBE pay mail.eu; TSUBSCRIBE mail.log pay; CRON DEL c;
        CRON SET c @daily mail.eu x; CRON SET new @daily mail.eu x; CRON RUN c; QDELETE pay;
        TDELETE pay; QLIMIT pay t; QLIMITS pay; REDRIVE {other} BODY x; CHECKIN w QUEUE pay;
        CHECKIN w MATCH QUEUE mail*; CHECKIN w TOPIC pay; DRAIN w; RESTART router;
        CLUSTER REMOVE {node}"""
    for command in commands.split(";"):
        words = [{"THEIRS": other_lease, "OURS": own_lease}.get(word, word)
                 for word in command.split()]
        assert code(mail, *words) == "NOPERM", command
    assert [fields(admin.call("SHOW", job))["status"] for job in (own, other)] == [b"running"] * 2

    assert mail.call("QSCAN", "BUSYLOOP")[1] == [b"mail.eu"]
    assert mail.call("JSCAN", "BUSYLOOP")[1] == [own]
    assert mail.call("CRON", "LIST") == []
    web = Web(guarded, secret("mail"))
    metrics = web.ask("GET /metrics").raw
    assert b"mail.log" in metrics and b"pay" not in metrics
    offered = set(web("GET /v1/whoami")["operations"])
    assert "deleteQueue" in offered and not offered & {"setSchedule", "drainWorker", "removeNode"}
    assert web.refused(f"GET /v1/jobs/{other}")[0] == 403
    assert web(f"GET /v1/jobs/{own}")["queue"] == "mail.eu"
    assert mail.pipeline([
        ["GETJOB", "NOHANG", "MATCH", "FROM", "mail.*", "mail.e?"],
        ["STEPSET", own_lease, "s", "v"],
        ["FINISH", own_lease, "THEN", "mail.us", "x"], ["DELJOB", *[own] * 20], ["SHOW", own],
    ]) == [None, b"v", "OK", 1, None]


def test_a_token_has_just_the_commands_that_it_is_allowed(new_server, config):
    server = new_server("--config", config(tokens=[
        token("admin"), {"token": secret("scraper"), "allow": ["tree"]},
        {"token": secret("hook"), "allow": ["ADDJOB", "cancel queue", "CRON SET"],
         "queues": ["shop.*"]}]))
    admin, hook = signed_in(server, "admin"), signed_in(server, "hook")
    admin.call("CRON", "SET", "theirs", "@yearly", "pay", "x")
    job = server.run("add", "shop.in", "x", "--token", secret("hook")).stdout.strip()
    commands = {row[0].decode().upper() for row in admin.call("COMMAND")}
    commands -= {"AUTH", "QUIT", "MULTI"}
    assert {name for name in commands if code(hook, name) != "NOPERM"} == {
        "PING", "ECHO", "HELLO", "CLIENT", "COMMAND", "EXEC", "DISCARD", "WHOAMI", "ADDJOB",
        "CANCEL", "CRON"}
    assert code(hook, "CANCEL", job) == code(hook, "CRON", "LIST") == "NOPERM"

    web = Web(server, secret("hook"))
    assert web("GET /v1/whoami") == {
        "roles": [], "allow": ["ADDJOB", "CANCEL QUEUE", "CRON SET"], "queues": ["shop.*"],
        "operations": ["addJob", "addJobs", "cancelQueue", "setSchedule", "whoAmI"]}
    assert web("POST /v1/queues/shop.in/cancel") == {"count": 1}
    schedule = {"expr": "@yearly", "queue": "shop.in", "body": "x"}
    assert [web.ask(f"PUT /v1/cron/{name}", schedule).status
            for name in ("mine", "mine", "theirs")] == [200, 200, 403]
    replies = hook.pipeline([["CRON", "SET", name, "@yearly", "shop.in", "x"]
                             for name in ("mine", "theirs", "mine")])
    assert [replies[0], replies[1].code, replies[2]] == ["OK", "NOPERM", "OK"]
    assert [fields(each)["queue"] for each in admin.call("CRON", "LIST")] == [b"shop.in", b"pay"]
    scraper = Web(server, secret("scraper"))
    assert web.ask("GET /metrics").status == scraper.ask(f"GET /v1/jobs/{job}").status == 403
    assert b"shop.in" in scraper.ask("GET /metrics").raw


def test_tokens_change_without_a_restart(guarded, config):
    client = signed_in(guarded, "reader")
    for broken in ({}, {"tokens": [token("owner")]}, {"tokens": [token("admin", allow=["FLY"])]}):
        config(**broken)
        guarded.reload("keeping the old")
    config().write_text(json.dumps({"tokens": TOKENS}).replace('f", "role"', 'f" "role"'))
    guarded.reload("keeping the old")
    assert client.call("QLEN", "q") == 0
    config(tokens=[token("reader", "new")])
    guarded.reload()
    assert code(client, "QLEN", "q") == "NOAUTH"
    assert Web(guarded, secret("new"))("GET /v1/queues/q/length") == {"length": 0}


@pytest.mark.parametrize("left, refusal", [
    ([], "NOAUTH"), ([token("worker", queues=["other"])], "UNAVAILABLE"),
    ([token("reader", "worker", allow=["FINISH"])], "UNAVAILABLE"),
])
def test_a_wait_that_outlasts_its_token_gets_no_job(guarded, config, left, refusal):
    admin, worker = signed_in(guarded, "admin"), signed_in(guarded, "worker")
    worker.send("GETJOB", "FROM", "q")
    eventually(lambda: fields(admin.call("QSTAT", "q") or []).get("blocked") == 1)
    config(tokens=[token("admin"), *left])
    guarded.reload()
    admin.call("ADDJOB", "q", "x", 0, "RETRY", 0)
    assert worker.read().code == refusal
    eventually(lambda: admin.call("QLEN", "q") == 1)


@pytest.mark.parametrize("settings, cause", [
    ({"tokens": []}, "at least one token"),
    ({"tokens": [secret("bare")]}, "entry 1 must be an object"),
    ({"tokens": [token("reader", queue=["q"])]}, "no keys but"),
    ({"tokens": [token("reader", queues="q")]}, "a list of globs"),
    ({"tokens": [token("reader"), token("admin", "reader")]}, "entry 2 has the same token"),
    ({"tokens": [{"token": secret("idle")}]}, 'needs "role", "allow" or both'),
    ({"tokens": [token(["reader", "owner"], "r")]}, '"role" must be admin, producer'),
    ({"tokens": [token("reader", allow="CANCEL")]}, '"allow" must be a list'),
    ({"tokens": [token("reader", allow=["CANCEL", secret("x")])]}, 'item 2 of "allow" is neither'),
    ({"tokens": [token("reader", allow=["CRON FLY"])]}, "neither a command"),
    ({"tokens": [token("reader", allow=["PurgeQueue"])]}, 'PurgeQueue, needs an "access-key"'),
    ({"tokens": [token("reader", allow=["DRAIN"], queues=["q"])]}, "covers every queue"),
    ({"tls": {"cert": "c.pem"}}, 'needs "key"'),
    ({"tls": {"cert": "gone.pem", "key": "k"}}, "gone.pem as the TLS cert: No such file"),
    ({"tokens": TOKENS, "bind": "0.0.0.0"}, "--insecure"),
])
def test_a_mistake_in_the_settings_stops_the_start(muster, config, tmp_path, settings, cause):
    ended = muster("serve", "--port", 0, "--config", config(**settings), cwd=tmp_path, expect=None)
    assert ended.returncode != 0 and cause in ended.stderr
    assert "0123456789abcdef" not in ended.stderr


def test_tls_on_both_ports_and_a_new_certificate(new_server, config, processes, tmp_path):
    def certificate(name):
        files = {"cert": str(tmp_path / f"{name}.pem"), "key": str(tmp_path / f"{name}.key")}
        processes.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                      "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-addext",
                      "subjectAltName=IP:127.0.0.1", "-out", files["cert"], "-keyout", files["key"])
        return files

    def web(files):
        return Web(server, secret("admin"), ssl.create_default_context(cafile=files["cert"]))

    first, second = certificate("first"), certificate("second")
    server = new_server("--config", config(tokens=TOKENS, tls=first))
    assert "only TLS" in str(server.client().refused("PING"))
    assert "only TLS" in Web(server).refused("GET /healthz")[2]
    silent = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
    anonymous = ssl.create_default_context(cafile=first["cert"]).wrap_socket(
        socket.create_connection(("127.0.0.1", server.port), PATIENCE), server_hostname="127.0.0.1")

    large = "0123456789" * 200_000
    old = web(first)
    job = old("POST /v1/queues/q/jobs", {"body": large})["id"]
    with redis.Redis("127.0.0.1", server.port, password=secret("reader"), ssl=True,
                     ssl_ca_certs=first["cert"]) as library:
        assert library.execute_command("QPEEK", "q", 1)[0][2] == large.encode()
    worker = server.spawn("work", "q", "--token", secret("worker"), "--tls-ca", first["cert"],
                          "--", "cat")
    assert old(f"GET /v1/jobs/{job}/result")["result"] == large
    worker.signal(signal.SIGTERM)
    assert worker.wait() == 0

    config(tokens=TOKENS, tls={"cert": second["cert"], "key": first["key"]})
    server.reload("keeping the old")
    config(tokens=TOKENS, tls=second)
    server.reload()
    assert old("GET /v1/queues/q/length") == web(second)("GET /v1/queues/q/length")
    env = {"MUSTER_TOKEN": secret("reader"), "MUSTER_TLS_CA": second["cert"]}
    server.run("queues", env=env)
    for mistake in (["--tls-ca", first["cert"]], ["--server", f"localhost:{server.port}"]):
        assert "certificate is refused" in server.run("queues", *mistake, env=env, expect=1).stderr
    with silent, anonymous:
        assert silent.recv(1) == b""
        assert anonymous.makefile("rb").read().startswith(b"-NOAUTH")
