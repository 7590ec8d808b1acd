"""Signature Version 4, on a node with tokens. botocore does the signing."""

import datetime
import itertools
import json
import signal
import types
from concurrent.futures import ThreadPoolExecutor

import botocore.auth
import botocore.awsrequest
import botocore.credentials
import botocore.crt.auth
import pytest

from harness import eventually, fields

from .aws import Queue, Wire, bodies, connect, endpoint, redrive_to, refused
from .test_wire import text_at

SECRET = "0123456789abcdef"


def key(name, role=None, **more):
    return {"access-key": name, "token": name + SECRET, "role": role or name, **more}


KEYS = [*map(key, ("admin", "producer", "worker", "reader")),
        key("purger", ["producer", "reader"], allow=["PurgeQueue"], queues=["mail*"]),
        {"token": "sender" + SECRET, "access-key": "sender", "allow": ["SendMessage", "GETJOB"]},
        key("confined", "admin", queues=["mail*"]), {"token": "bearer" + SECRET, "role": "admin"}]


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "muster.json"
    path.write_text(json.dumps({"tokens": KEYS}))
    return path


@pytest.fixture
def server(new_server, config):
    server = new_server("--config", config, "--log-level", "trace")
    yield server
    assert SECRET not in server.log and "Signature=" not in server.log


def signed(server, name, service="sqs"):
    return connect(server, service, name, name + SECRET)


@pytest.fixture
def sqs(server):
    return signed(server, "admin")


def signed_headers(server, body, service="sqs", **headers):
    request = botocore.awsrequest.AWSRequest("POST", endpoint(server) + "/", headers, body)
    credentials = botocore.credentials.Credentials("admin", "admin" + SECRET)
    botocore.auth.SigV4Auth(credentials, service, "eu-west-1").add_auth(request)
    return dict(request.headers)


def sign_at(monkeypatch, minutes_from_now):
    class Shifted(datetime.datetime):
        @classmethod
        def utcnow(cls):
            return datetime.datetime.utcnow() + datetime.timedelta(minutes=minutes_from_now)

    module = types.SimpleNamespace(datetime=Shifted, timezone=datetime.timezone)
    for signer in (botocore.auth, botocore.crt.auth):
        monkeypatch.setattr(signer, "datetime", module)


def test_only_a_known_key_with_its_secret_is_let_in(server, queue, wire):
    with refused("SignatureDoesNotMatch"):
        connect(server, "sqs", "admin", "worker" + SECRET).list_queues()
    for unknown in ("nobody", "bearer"):
        with refused("InvalidClientTokenId"):
            connect(server, "sqs", unknown, "bearer" + SECRET).list_queues()
    for unsigned in (wire, Wire(server, token="admin" + SECRET)):
        reply = unsigned.attempt("ListQueues")
        assert reply.headers["x-amzn-query-error"] == "MissingAuthenticationToken;Sender"
    assert wire.ask("POST /", headers={"Content-Length": "1000"}).status == 403
    queue.send("naïve + 100%")
    assert bodies(queue.receive()) == ["naïve + 100%"]


def test_a_signature_covers_the_body_the_action_and_the_query(server, queue, wire):
    queue.send("kept")
    body, purge = b'{"QueueUrl": "mail"}', {"X-Amz-Target": "AmazonSQS.PurgeQueue"}
    headers = signed_headers(server, body, **{"X-Amz-Target": "AmazonSQS.ListQueueTags",
                                              "X-Spaced": "a   b"})
    assert wire.ask("POST /", body, headers).status == 200
    for request, code in (
        (("POST /", body + b" ", headers), "SignatureDoesNotMatch"),
        (("POST /?a=b", body, headers), "SignatureDoesNotMatch"),
        (("POST /", body, headers | purge), "SignatureDoesNotMatch"),
        (("POST /", body, signed_headers(server, body) | purge), "IncompleteSignature"),
        (("POST /", body, signed_headers(server, body, "s3", **purge)), "IncompleteSignature"),
    ):
        assert wire.ask(*request).headers["x-amzn-query-error"] == f"{code};Sender"
    assert bodies(queue.receive()) == ["kept"]


def test_a_signature_holds_for_fifteen_minutes_either_way(monkeypatch, sqs):
    for minutes in (-10, 10):
        sign_at(monkeypatch, minutes)
        sqs.list_queues()
    for minutes in (-20, 20):
        sign_at(monkeypatch, minutes)
        with refused("RequestExpired", "the node's time"):
            sqs.list_queues()


def test_a_presigned_url_does_what_it_says_until_it_expires(monkeypatch, server, sqs, queue, wire):
    def presigned(seconds):
        return "GET " + sqs.generate_presigned_url(
            "send_message", {"QueueUrl": queue.url, "MessageBody": "a b+ü"}, seconds, "GET"
        ).removeprefix(endpoint(server))

    sign_at(monkeypatch, -30)
    assert wire.ask(presigned(3600)).status == 200
    for request, code in ((presigned(600), "RequestExpired"),
                          (presigned(604801), "IncompleteSignature"),
                          (presigned(3600) + "&DelaySeconds=1", "SignatureDoesNotMatch")):
        assert text_at(wire.ask(request), "Error/Code") == code
    sign_at(monkeypatch, 0)
    assert bodies(queue.receive()) == ["a b+ü"]


def test_a_key_does_only_what_its_role_may(server, queue):
    actions = {"send_message": {"MessageBody": "x"}, "receive_message": {}, "purge_queue": {},
               "list_dead_letter_source_queues": {}, "get_queue_attributes": {}}
    for role, allowed in (("producer", ["send_message"]),
                          ("worker", ["send_message", "receive_message"]),
                          ("reader", ["list_dead_letter_source_queues"])):
        client = signed(server, role)
        for action, options in actions.items():
            if action in (*allowed, "get_queue_attributes"):
                getattr(client, action)(QueueUrl=queue.url, **options)
                continue
            with refused("AccessDenied", role):
                getattr(client, action)(QueueUrl=queue.url, **options)


def test_a_key_takes_the_actions_that_it_is_allowed(server, sqs):
    own, other = Queue(sqs, "mail"), Queue(sqs, "other")
    sender, purger = signed(server, "sender"), signed(server, "purger")
    sender.send_message_batch(QueueUrl=other.url, Entries=[{"Id": "a", "MessageBody": "x"}])
    purger.send_message(QueueUrl=own.url, MessageBody="x")
    purger.list_dead_letter_source_queues(QueueUrl=own.url)
    purger.purge_queue(QueueUrl=own.url)
    with refused("AccessDenied", "does not cover"):
        purger.purge_queue(QueueUrl=other.url)
    for action in (sender.receive_message, sender.get_queue_attributes, purger.delete_queue):
        with refused("AccessDenied", "this key may not use"):
            action(QueueUrl=own.url)
    assert other.counts() == [1, 0, 0]


def test_a_key_reaches_only_its_queues_and_topics(server, sqs):
    other = Queue(sqs, "other")
    other.send("theirs")
    [theirs] = other.receive()
    own = Queue(signed(server, "confined"))
    assert own.sqs.list_queues()["QueueUrls"] == [own.url]
    for action in (lambda: own.sqs.receive_message(QueueUrl=other.url),
                   lambda: Queue(own.sqs, "new"),
                   lambda: Queue(own.sqs, "mail2", RedrivePolicy=redrive_to("other", 1))):
        with refused("AccessDenied", "does not cover"):
            action()
    own.delete(theirs)
    assert other.counts() == [0, 1, 0]
    sns = signed(server, "confined", "sns")
    with refused("AuthorizationError", "other"):
        sns.subscribe(TopicArn=sns.create_topic(Name="mail")["TopicArn"], Protocol="sqs",
                      Endpoint=other.arn)


def test_keys_are_reloaded(server, config, sqs):
    sqs.list_queues()
    config.write_text(json.dumps({"tokens": [key("next", "admin")]}))
    server.process.signal(signal.SIGHUP)
    eventually(lambda: "reloaded" in server.log, "the reload")
    signed(server, "next").list_queues()
    with refused("InvalidClientTokenId"):
        sqs.list_queues()


def test_an_unclear_access_key_stops_the_start(new_server, config):
    for keys, cause in (([key("a/b", "admin")], "letters"),
                        ([key("admin"), key("admin") | {"token": SECRET}], "same access key")):
        config.write_text(json.dumps({"tokens": keys}))
        ended = new_server("--config", config, start=False).try_start()
        assert cause in ended.stderr and SECRET not in ended.stderr


def test_over_tls_a_queues_url_is_https(new_server, processes, config, tmp_path):
    files = {"cert": str(tmp_path / "node.pem"), "key": str(tmp_path / "node.key")}
    processes.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                  "-nodes", "-subj", "/CN=node", "-addext", "subjectAltName=IP:127.0.0.1",
                  "-out", files["cert"], "-keyout", files["key"])
    config.write_text(json.dumps({"tokens": KEYS, "tls": files}))
    server = new_server("--config", config, start=False).launch()
    eventually(lambda: "serving on" in server.log, "the start")
    url = f"https://127.0.0.1:{server.http_port}"
    sqs = connect(server, "sqs", "admin", "admin" + SECRET, endpoint_url=url, verify=files["cert"])
    assert Queue(sqs).url.startswith(url)


def test_wrong_signatures_count_as_guesses(server, wire):
    target = {"X-Amz-Target": "AmazonSQS.ListQueues"}

    def slowed_down():
        for _ in range(60):
            wire.ask("POST /", b"{}", signed_headers(server, next(others), **target))
        reply = wire.ask("POST /", b"{}", signed_headers(server, b"{}", **target))
        return reply.headers["x-amzn-query-error"] == "RequestThrottled;Sender"

    others = (b"%d" % number for number in itertools.count())
    eventually(slowed_down)
    eventually(lambda: "slowing down the address" in server.log)


def test_a_long_poll_that_outlasts_its_key_gets_no_message(server, sqs, config):
    queue, admin = Queue(sqs), server.client()
    admin.call("AUTH", "admin" + SECRET)
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(signed(server, "worker").receive_message,
                           QueueUrl=queue.url, WaitTimeSeconds=20)
        eventually(lambda: fields(admin.call("QSTAT", queue.name))["blocked"] == 1)
        config.write_text(json.dumps({"tokens": [key("admin")]}))
        server.process.signal(signal.SIGHUP)
        eventually(lambda: "reloaded" in server.log)
        queue.send("late")
        with refused("ServiceUnavailable", "has changed"):
            poll.result()
    assert queue.next()["Body"] == "late"
