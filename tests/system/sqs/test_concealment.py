"""No command, route or action shows a token the name of a queue or a topic that is not its own."""

import json
import re
import types
import urllib.parse

import botocore.auth
import botocore.awsrequest
import botocore.credentials
import pytest

from harness import ROOT, ReplyError, eventually, fields
from harness.web import Web

from .aws import ACCOUNT, Queue, arn, connect, endpoint, redrive_to

SECRET = "payroll"
TOKENS = {"wide": "wide-0123456789abcdef", "narrow": "narrow-0123456789abcdef"}
TOPIC = f"arn:aws:sns:us-east-1:{ACCOUNT}:mail-events"


@pytest.fixture
def server(new_server, tmp_path):
    config = tmp_path / "muster.json"
    config.write_text(json.dumps({"tokens": [
        {"access-key": who, "token": token, "role": "admin",
         "queues": ["*" if who == "wide" else "mail*"]} for who, token in TOKENS.items()]}))
    return new_server("--config", config)


def signed_in(server, who):
    client = server.client()
    client.call("AUTH", TOKENS[who])
    return client


@pytest.fixture
def scene(server):
    """Ties the queues and topics of mail to those of payroll, in each way that there is."""
    admin = signed_in(server, "wide")
    sqs, sns = (connect(server, service, "wide", TOKENS["wide"]) for service in ("sqs", "sns"))

    def lease(queue):
        [job] = admin.call("GETJOB", "WITHLEASE", "FROM", queue)
        return job[1].decode(), fields(job[3:])["lease"].decode()

    def kill(queue):
        admin.call("FAIL", lease(queue)[1], "FATAL")

    Queue(sqs, SECRET)
    policy = json.dumps({"Statement": {"Condition": {"ArnEquals": {"aws:SourceArn": arn(SECRET)}}}})
    allowed = json.dumps({"redrivePermission": "byQueue", "sourceQueueArns": [arn("payroll-in")]})
    mail = Queue(sqs, "mail", RedrivePolicy=redrive_to(SECRET, 1), Policy=policy)
    moved = mail.send("x")["MessageId"]
    kill("mail")
    dead_letters = Queue(sqs, "mail-dead", RedriveAllowPolicy=allowed)
    source = Queue(sqs, "payroll-in", RedrivePolicy=redrive_to("mail-dead", 1))

    admin.call("ADDJOB", "mail-tasks", "x", 0)
    task, token = lease("mail-tasks")
    admin.call("UNDO", token, "refund", SECRET, "x")
    admin.call("SPAWN", token, "child", "mail-dead", "x")
    act(server, "wide", "StartMessageMoveTask", SourceArn=dead_letters.arn,
        DestinationArn=arn(SECRET))
    eventually(lambda: fields(admin.call("SHOW", task))["children-finished"] == 1)
    eventually(lambda: b"COMPLETED" in act(
        server, "wide", "ListMessageMoveTasks", SourceArn=dead_letters.arn).raw)
    source.send("x")
    kill("payroll-in")
    eventually(lambda: admin.call("QLEN", "mail-dead") == 1)

    sns.create_topic(Name="mail-events", Attributes={"Policy": policy})
    sns.create_topic(Name="payroll-events")
    sns.subscribe(TopicArn=TOPIC, Protocol="sqs", Endpoint=arn(SECRET))
    admin.call("QCONFIG", "mail", "events-topic", "payroll-events")
    admin.call("TSUBSCRIBE", "payroll-log", "mail-fed")
    admin.call("TADD", "payroll-log", "x")
    fed, _ = lease("mail-fed")
    admin.call("CRON", "SET", "nightly", "@yearly", SECRET, "x")
    signed_in(server, "wide").send("GETJOB", "FROM", "payroll-idle")
    eventually(lambda: b"payroll-idle" in admin.call("TREE"))
    admin.call("QTOP", "MAXAGE", 0)
    return types.SimpleNamespace(moved=moved, task=task, token=token, fed=fed)


def act(server, who, action, service="sqs", **parameters):
    body = urllib.parse.urlencode({"Action": action} | parameters).encode()
    request = botocore.awsrequest.AWSRequest(
        "POST", endpoint(server) + "/", {"Content-Type": "application/x-www-form-urlencoded"}, body)
    credentials = botocore.credentials.Credentials(who, TOKENS[who])
    botocore.auth.SigV4Auth(credentials, service, "us-east-1").add_auth(request)
    return Web(server).ask("POST /", body, dict(request.headers))


def aws_parameters(queue):
    return {"QueueUrl": queue, "QueueName": queue, "SourceArn": arn(queue), "TopicArn": TOPIC,
            "ResourceArn": TOPIC, "AttributeName.1": "All", "VisibilityTimeout": 0}


def telling_replies(server, scene, who):
    """Those that would have the secret name, by what was asked."""
    client, web = signed_in(server, who), Web(server, TOKENS[who])
    commands = f"""
        QCONFIG mail; TSTAT mail-events; TSCAN 0 COUNT 1000; QSCAN BUSYLOOP REPLY all; QTOP; TREE;
        CRON LIST; JSCAN BUSYLOOP STATUS any REPLY all; JSCAN QUEUE mail STATUS any REPLY brief;
        SHOW {scene.moved}; WAITJOB {scene.moved} 1; HISTORY {scene.moved}; HISTORY {scene.task};
        HISTORY {scene.fed}; JOIN {scene.token} all"""
    for command in commands.split(";"):
        words = command.split()
        reply = client.call(*words)
        while words[0] == "TSCAN" and reply[-2] != b"0":
            reply += client.call("TSCAN", reply[-2])
        yield command, repr(reply)
    for path in ("/metrics", "/v1/topics/mail-events", "/v1/queues/mail/settings", "/v1/tree",
                 f"/v1/jobs/{scene.task}/history", "/v1/queue-ranking"):
        reply = web.ask(f"GET {path}")
        assert reply.status == 200, reply
        yield path, reply.raw.decode()
    for service, action, queue in (
            ("sqs", "GetQueueAttributes", "mail"), ("sqs", "GetQueueAttributes", "mail-dead"),
            ("sqs", "ReceiveMessage", "mail-dead"), ("sqs", "ListMessageMoveTasks", "mail-dead"),
            ("sqs", "ListDeadLetterSourceQueues", "mail-dead"), ("sqs", "ListQueues", ""),
            ("sns", "ListTopics", ""), ("sns", "ListSubscriptions", ""),
            ("sns", "ListSubscriptionsByTopic", ""), ("sns", "GetTopicAttributes", "")):
        reply = act(server, who, action, service, **aws_parameters(queue))
        assert reply.status == 200, reply
        yield f"{action} {queue}", reply.raw.decode()


def all_replies(server, scene):
    """Everything is tried on everything of the token's own. What changes things comes last."""
    client, web = signed_in(server, "narrow"), Web(server, TOKENS["narrow"])
    subjects = ["mail", "mail-dead", "mail-events", scene.moved, scene.task, scene.fed, scene.token]
    for route in sorted(web.routes(), key=lambda route: not route.startswith("GET")):
        for subject in subjects if not route.endswith("/events") else ():
            request = re.sub(r"{\w+}", subject, route.replace("{partition}", "0"))
            yield request, web.ask(request + "?timeout=1" * route.endswith("/result")).raw.decode()

    table = (ROOT / "docs/sqs.md").read_text().partition("| Role, beside admin |")[2]
    rows = re.findall(r"^\| [a-z, ]+ \|(.*)\|(.*)\|$", table.partition("\n\n")[0], re.MULTILINE)
    assert len(rows) == 5
    for row in rows:
        for service, cell in zip(("sqs", "sns"), row):
            for action in re.findall(r"`(\w+)`", cell):
                for queue in ("mail", "mail-dead"):
                    reply = act(server, "narrow", action, service, **aws_parameters(queue))
                    yield action, reply.raw.decode()

    commands = {row[0].upper() for row in client.call("COMMAND")}
    for name in sorted(commands - {b"QUIT", b"AUTH", b"MULTI"}):
        attempts = [[name]] + [[name, subject, *more] for subject in subjects for more in ([], [1])]
        for words, reply in zip(attempts, client.pipeline(attempts)):
            yield repr(words), str(reply) if isinstance(reply, ReplyError) else repr(reply)


def test_no_reply_names_a_queue_outside_the_token(server, scene):
    def naming(replies):
        return {asked.strip() for asked, reply in replies if SECRET in reply}

    wide = dict(telling_replies(server, scene, "wide"))
    assert naming(wide.items()) == {asked.strip() for asked in wide}
    assert naming(telling_replies(server, scene, "narrow")) == set()
    narrow = signed_in(server, "narrow")
    assert fields(narrow.call("QCONFIG", "mail"))["dead-letter-queue"] == b"(hidden)"
    assert fields(narrow.call("SHOW", scene.moved))["error"].startswith(
        b"moved to queue '(hidden)'")
    assert naming(all_replies(server, scene)) == set()
