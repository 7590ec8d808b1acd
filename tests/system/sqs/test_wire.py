"""The two protocols as bytes, and requests that no SDK would send."""

from xml.etree import ElementTree

import pytest

from .aws import ACCOUNT, bodies

NAMES = {"": "http://queue.amazonaws.com/doc/2012-11-05/"}


def text_at(reply, path):
    return ElementTree.fromstring(reply.raw).findtext(path, namespaces=NAMES)


def test_a_json_error_has_its_type_and_its_query_code(wire, queue):
    for action, parameters, status, shape, code in (
        ("GetQueueUrl", {"QueueName": "missing"}, 400, "QueueDoesNotExist",
         "AWS.SimpleQueueService.NonExistentQueue"),
        ("CreateQueue", {"QueueName": "mail", "Attributes": {"DelaySeconds": "1"}}, 400,
         "QueueNameExists", "QueueAlreadyExists"),
        ("SendMessageBatch", {"QueueUrl": queue.url, "Entries": []}, 400, "EmptyBatchRequest",
         "AWS.SimpleQueueService.EmptyBatchRequest"),
        ("DeleteMessage", {"QueueUrl": queue.url, "ReceiptHandle": "x"}, 404,
         "ReceiptHandleIsInvalid", "ReceiptHandleIsInvalid"),
        ("Levitate", {}, 400, "InvalidAction", "InvalidAction"),
    ):
        reply = wire.attempt(action, **parameters)
        assert (reply.status, reply.json["__type"]) == (status, f"com.amazonaws.sqs#{shape}")
        assert reply.headers["x-amzn-query-error"] == f"{code};Sender" and reply.json["message"]


def test_a_form_may_name_its_queue_by_its_path(wire, queue):
    path = f"/{ACCOUNT}/mail"
    assert wire.ask(f"POST {path}", b"Action=SendMessage&MessageBody=a+b%0D&"
                    b"MessageAttribute.1.Name=n&MessageAttribute.1.Value.DataType=String&"
                    b"MessageAttribute.1.Value.StringValue=v").status == 200
    reply = wire.ask(f"GET {path}?Action=ReceiveMessage&MessageAttributeNames.1=All&"
                     "MessageSystemAttributeName.1=ApproximateReceiveCount",
                     headers={"Authorization": "any"})
    assert [text_at(reply, "ReceiveMessageResult/Message/" + part) for part in (
        "Body", "MessageAttribute/Value/StringValue", "Attribute/Value")] == ["a b\r", "v", "1"]
    reply = wire.ask("POST /", b"Action=%3CLevitate%FF")
    assert (reply.status, text_at(reply, "Error/Code")) == (400, "InvalidAction")


def test_malformed_requests_are_refused_and_the_connection_goes_on(wire, queue):
    send = b'{"QueueUrl": "mail", "MessageBody": "x", %b}'
    for body in (b"{", b"[]", b"{}\0{", b'{"QueueUrl": "\xff"}', b'{"QueueUrl": 1e999}',
                 b"[" * 100_000, b'{"a": [%b1]}' % (b"1," * 5000), b'{"QueueUrl": {}}',
                 send % b'"MessageAttributes": []', send % b'"MessageAttributes": {"a": 1}',
                 send % b'"DelaySeconds": -1', send % b'"DelaySeconds": 1.5'):
        assert wire.ask("POST /", body, {"X-Amz-Target": "AmazonSQS.SendMessage"}).status == 400
    send = b"Action=SendMessage&QueueUrl=mail&MessageBody=x&"
    for body in (b"", b"Action=%", send + b"MessageBody=y", send + b"MessageBody.1=y",
                 send + b"a." * 50_000, send + b"a&" * 50_000, send + b"MessageAttribute.1=y",
                 send + b"MessageAttribute.x.y=z", b"Action.1=SendMessage"):
        reply = wire.ask("POST /", body)
        assert reply.status == 400 and text_at(reply, "Error/Message"), body[:80]
    assert queue.counts() == [0, 0, 0]
    assert wire("GET /v1/queues/mail")["name"] == "mail"


def test_a_request_that_is_too_large_is_refused_before_its_body(wire):
    reply = wire.ask("POST /", headers={"Content-Length": str(2**23 + 1)})
    assert (reply.status, text_at(reply, "Error/Code")) == (413, "RequestEntityTooLarge")


@pytest.mark.parametrize("request_line, headers", [
    ("POST /", {"Origin": "https://elsewhere.example"}),
    ("POST /", {"Origin": "null"}),
    ("POST /", {"Host": "rebound.example", "Origin": "http://rebound.example"}),
    ("GET /", {}),
    (f"GET /{ACCOUNT}/mail", {}),
    ("HEAD /", {}),
])
def test_a_web_page_elsewhere_cannot_drive_the_node(wire, queue, request_line, headers):
    queue.send("kept")
    form = "Action=PurgeQueue&QueueUrl=mail"
    if request_line.startswith("POST"):
        reply = wire.ask(request_line, form.encode(), headers)
    else:
        reply = wire.ask(f"{request_line}?{form}&X-Amz-Algorithm=AWS4-HMAC-SHA256&"
                         "X-Amz-Credential=a/b/c/sqs/aws4_request&X-Amz-Signature=0")
    assert reply.status == (400 if request_line.startswith("HEAD") else 403)
    assert bodies(queue.receive()) == ["kept"]
