"""Sending, receiving and deleting. The rules over time are in scenarios/messages.txt."""

import base64
import hashlib
import json
import struct
import uuid

from harness import encode, eventually, fields
from harness.web import Web

from .aws import FIFO, Queue, Wire, await_poll, bodies, refused

AWKWARD = "<a & b>\r\n\t\"100%\" + ']]>' naïve 🎉 "
ATTRIBUTES = {
    "a.text": {"DataType": "String.json", "StringValue": AWKWARD},
    "a.bytes": {"DataType": "Binary.png", "BinaryValue": b"\x00\xff\x10"},
    "Z": {"DataType": "Number", "StringValue": "-1.5e3"},
}


def digest(attributes):
    data = b""
    for name, attribute in sorted(attributes.items()):
        value = attribute.get("BinaryValue") or attribute["StringValue"].encode()
        sized = [struct.pack(">I", len(part)) + part
                 for part in (name.encode(), attribute["DataType"].encode(), value)]
        data += sized[0] + sized[1] + (b"\2" if "BinaryValue" in attribute else b"\1") + sized[2]
    return hashlib.md5(data).hexdigest()


def test_a_message_comes_back_as_it_was_sent(queue):
    trace = {"AWSTraceHeader": {"DataType": "String", "StringValue": "Root=1-2-3"}}
    sent = queue.send(AWKWARD, MessageAttributes=ATTRIBUTES, MessageSystemAttributes=trace,
                      MessageGroupId="tenant")
    [message] = queue.receive()
    assert (message["Body"], message["MessageAttributes"]) == (AWKWARD, ATTRIBUTES)
    assert message["MessageId"] == sent["MessageId"]
    assert message["MD5OfBody"] == sent["MD5OfMessageBody"]
    assert message["MD5OfBody"] == hashlib.md5(AWKWARD.encode()).hexdigest()
    assert message["MD5OfMessageAttributes"] == sent["MD5OfMessageAttributes"] == digest(ATTRIBUTES)
    assert sent["MD5OfMessageSystemAttributes"] == digest(trace)
    system = message["Attributes"]
    assert system.items() >= {"ApproximateReceiveCount": "1", "AWSTraceHeader": "Root=1-2-3",
                              "MessageGroupId": "tenant"}.items()
    assert 10**12 < int(system["SentTimestamp"]) < 10**13
    queue.delete(message)
    queue.delete(message)
    assert queue.counts() == [0, 0, 0]


def test_digests_are_those_of_sqs_and_cover_what_is_returned(queue):
    known = {"MyAttribute": {"DataType": "String", "StringValue": "foobar"}}
    assert queue.send("x", MessageAttributes=known)["MD5OfMessageAttributes"] == (
        "adb59cd4678ea5a855436b949cd07ab6")
    assert "MD5OfMessageAttributes" not in queue.send("x")
    queue.purge_queue()
    queue.send("x", MessageAttributes=ATTRIBUTES)
    for wanted, names in ((["a.*"], ["a.bytes", "a.text"]), (["Z", "y"], ["Z"]), ([], []),
                          ([".*"], ATTRIBUTES)):
        [message] = queue.receive(MessageAttributeNames=wanted, AttributeNames=[],
                                  VisibilityTimeout=0)
        chosen = {name: ATTRIBUTES[name] for name in names}
        assert message.get("MessageAttributes", {}) == chosen and "Attributes" not in message
        assert message.get("MD5OfMessageAttributes") == (digest(chosen) if chosen else None)


def test_bad_messages_are_refused_with_their_cause(sqs, queue):
    def attribute(name="a", kind="String", value="v"):
        return {"MessageAttributes": {name: {"DataType": kind, "StringValue": value}}}

    many = {f"a{number}": {"DataType": "String", "StringValue": "v"} for number in range(11)}
    for options, cause in (
        ({"DelaySeconds": 901}, "DelaySeconds"), (attribute("AWS.x"), "AWS."),
        (attribute("a..b"), "a..b"), (attribute("a§"), "named"),
        (attribute(kind="String."), "DataType"), (attribute(kind="Text"), "DataType"),
        (attribute(kind="Number", value="nan"), "number"), (attribute(value=""), "empty"),
        ({"MessageAttributes": many}, "11 attributes"), ({"MessageGroupId": "a b"}, "Group"),
        ({"MessageDeduplicationId": "1"}, "FIFO"),
    ):
        with refused("InvalidParameterValue", cause):
            queue.send("x", **options)
    with refused("MissingParameter", "MessageBody"):
        queue.send("")
    for body in ("\0", "\ufffe"):
        with refused("InvalidMessageContents"):
            queue.send(body)
    with refused("InvalidParameterValue", "1048577 bytes"):
        queue.send("x" * (2**20 - 7), **attribute())
    with refused("InvalidParameterValue", "1024"):
        Queue(sqs, "small", MaximumMessageSize=1024).send("é" * 513)
    for options in ({"MaxNumberOfMessages": 11}, {"WaitTimeSeconds": 21}):
        with refused("InvalidParameterValue", *options):
            queue.receive(**options)
    with refused("ReceiptHandleIsInvalid"):
        queue.delete({"ReceiptHandle": "garbage"})
    assert queue.counts() == [0, 0, 0]
    queue.send("x" * (2**20 - 14), **attribute("größe"))
    assert bodies(queue.receive()) == ["x" * (2**20 - 14)]


def test_each_entry_of_a_batch_has_its_own_outcome(queue):
    entries = [{"Id": f"e{number}", "MessageBody": f"m{number}"} for number in range(10)]
    entries[3]["DelaySeconds"] = 901
    sent = queue.send_message_batch(Entries=entries)
    assert [(each["Id"], each["Code"], each["SenderFault"]) for each in sent["Failed"]] == [
        ("e3", "InvalidParameterValue", True)]
    messages = queue.receive()
    # Entry 10 comes before entry 2 in the order of text.
    assert bodies(messages) == [f"m{number}" for number in range(10) if number != 3]
    assert [each["MessageId"] for each in sent["Successful"]] == [m["MessageId"] for m in messages]

    handles = [{"Id": m["Body"], "ReceiptHandle": m["ReceiptHandle"]} for m in messages]
    changed = queue.change_message_visibility_batch(
        Entries=[handles[0] | {"VisibilityTimeout": 0}, handles[1]])
    assert (changed["Successful"], changed["Failed"][0]["Code"]) == (
        [{"Id": "m0"}], "MissingParameter")
    deleted = queue.delete_message_batch(Entries=[*handles[1:], {"Id": "x", "ReceiptHandle": "x"}])
    assert [each["Id"] for each in deleted["Successful"]] == bodies(messages)[1:]
    assert [each["Code"] for each in deleted["Failed"]] == ["ReceiptHandleIsInvalid"]
    assert queue.counts() == [1, 0, 0]


def test_a_bad_batch_is_refused_as_a_whole(queue):
    for code, ids, body in (
        ("EmptyBatchRequest", [], "x"), ("TooManyEntriesInBatchRequest", "abcdefghijk", "x"),
        ("BatchEntryIdsNotDistinct", "aba", "x"), ("InvalidBatchEntryId", "a.", "x"),
        ("BatchRequestTooLong", "ab", "x" * (2**19 + 1)),
    ):
        with refused(code):
            queue.send_message_batch(Entries=[{"Id": id, "MessageBody": body} for id in ids])
    assert queue.counts() == [0, 0, 0]


def test_an_earlier_handle_holds_until_a_worker_has_the_message(server, queue):
    queue.send("x")
    [first] = queue.receive(VisibilityTimeout=0)
    queue.hide(first, 600)
    assert queue.receive() == []
    queue.hide(first, 0)
    [second] = queue.receive()
    assert second["Attributes"] == first["Attributes"] | {"ApproximateReceiveCount": "2"}
    queue.hide(first, 0)
    [[*_, token, _, _, _, _]] = server.call("GETJOB", "WITHLEASE", "FROM", "mail")
    with refused("MessageNotInflight"):
        queue.hide(second, 0)
    queue.delete(second)
    assert queue.counts() == [0, 1, 0]
    server.call("RELEASE", token)
    assert len(queue.receive()) == 1
    queue.delete(first)
    assert queue.counts() == [0, 0, 0]
    with refused("InvalidParameterValue", "does not exist"):
        queue.hide(second, 5)


def test_a_poll_is_woken_by_whatever_makes_a_message_visible(server, sqs, wire):
    queue = Queue(sqs, "mail.fifo", ReceiveMessageWaitTimeSeconds=20, **FIFO)

    def woken_by(cause):
        wire.start("ReceiveMessage", QueueUrl=queue.url)
        await_poll(server, queue.name)
        cause()
        [message] = wire.read().json["Messages"]
        return message

    message = woken_by(lambda: queue.send("a", MessageGroupId="g"))
    message = woken_by(lambda: queue.hide(message, 0))
    message = woken_by(lambda: queue.hide(message, 1))
    queue.send("b", MessageGroupId="g")
    assert woken_by(lambda: queue.delete(message))["Body"] == "b"
    queue.set_queue_attributes(Attributes={"DelaySeconds": "1"})
    assert woken_by(lambda: queue.send("c", MessageGroupId="h"))["Body"] == "c"
    assert wire.call("ReceiveMessage", QueueUrl=queue.url, WaitTimeSeconds=0) == {}


def test_an_abandoned_poll_takes_no_message(server, queue):
    for wire in [Wire(server) for _ in range(3)]:
        wire.start("ReceiveMessage", QueueUrl=queue.url, WaitTimeSeconds=20)
        await_poll(server, "mail")
        wire.connection.close()
        eventually(lambda: fields(server.call("QSTAT", "mail"))["blocked"] == 0, timeout=15)
    queue.send("x")
    assert queue.receive()[0]["Attributes"]["ApproximateReceiveCount"] == "1"


def test_a_stopping_node_ends_its_polls_empty(server, queue, wire):
    wire.start("ReceiveMessage", QueueUrl=queue.url, WaitTimeSeconds=20)
    await_poll(server, "mail")
    server.stop()
    reply = wire.read()
    assert (reply.status, reply.json) == (200, {})


def test_a_fifo_group_is_with_one_consumer_at_a_time(sqs):
    queue = Queue(sqs, "mail.fifo", **FIFO)
    first = queue.send("a", MessageGroupId="g")
    second = queue.send("b", MessageGroupId="g")
    assert first["SequenceNumber"] < second["SequenceNumber"]
    a = queue.next()
    assert a["Attributes"].items() >= {
        "SequenceNumber": first["SequenceNumber"], "MessageGroupId": "g",
        "MessageDeduplicationId": hashlib.sha256(b"a").hexdigest()}.items()
    assert queue.receive() == []
    queue.send("c", MessageGroupId="g")
    queue.hide(a, 7200)
    queue.send("d", MessageGroupId="h")
    assert bodies(queue.receive()) == ["d"]
    queue.hide(a, 0)
    with refused("InvalidParameterValue", "expired"):
        queue.delete(a)
    messages = queue.receive()
    assert bodies(messages) == ["a", "b", "c"]
    for message in reversed(messages):
        queue.delete(message)
    assert queue.send("a", MessageGroupId="g")["MessageId"] == first["MessageId"]
    assert queue.receive() == []
    queue.purge_queue()
    queue.send("a", MessageGroupId="g")
    assert bodies(queue.receive()) == ["a"]


def test_one_bad_entry_refuses_a_fifo_batch_whole(sqs):
    queue = Queue(sqs, "mail.fifo", FifoQueue="true", MaximumMessageSize=1024)
    good = {"Id": "good", "MessageBody": "x", "MessageGroupId": "g", "MessageDeduplicationId": "1"}
    for change, cause in (({"MessageGroupId": None}, "MessageGroupId"),
                          ({"MessageDeduplicationId": None}, "ContentBasedDeduplication"),
                          ({"MessageBody": "x" * 1025}, "1024")):
        bad = {name: value for name, value in (good | {"Id": "bad"} | change).items() if value}
        with refused("InvalidParameterValue", cause):
            queue.send_message_batch(Entries=[good, bad])
    assert queue.counts() == [0, 0, 0]


def test_a_fifo_queue_needs_a_group_and_a_name_for_repeats(sqs):
    queue = Queue(sqs, "mail.fifo", FifoQueue="true")
    with refused("MissingParameter", "MessageGroupId"):
        queue.send("x", MessageDeduplicationId="1")
    with refused("InvalidParameterValue", "MessageDeduplicationId"):
        queue.send("x", MessageGroupId="g")
    with refused("InvalidParameterValue", "DelaySeconds"):
        queue.send("x", MessageGroupId="g", MessageDeduplicationId="1", DelaySeconds=1)


def test_a_receive_is_repeated_by_its_id_unless_it_was_empty(sqs):
    queue = Queue(sqs, "mail.fifo", **FIFO)
    assert queue.receive(ReceiveRequestAttemptId="r") == []
    queue.send("a", MessageGroupId="g")
    queue.send("b", MessageGroupId="h")
    messages = queue.receive(ReceiveRequestAttemptId="r")
    assert bodies(messages) == ["a", "b"]
    assert queue.receive(ReceiveRequestAttemptId="r") == messages
    assert queue.receive(ReceiveRequestAttemptId="other") == []


def test_a_worker_works_what_an_sdk_has_sent(server, queue):
    job = queue.send(AWKWARD, MessageAttributes=ATTRIBUTES)["MessageId"]
    server.spawn("work", "mail", "--", "cat")
    server.call("WAITJOB", job, 50_000)
    shown = fields(server.call("SHOW", job))
    assert (shown["status"], shown["result"].decode()) == (b"succeeded", AWKWARD)


def test_a_message_id_is_a_uuid_that_names_its_job(server, client, queue):
    sent = queue.send("hello")["MessageId"]
    assert (str(uuid.UUID(sent)), uuid.UUID(sent).version) == (sent, 4)
    job = server.run("show", sent, "--json").json()
    assert (job["body"], job["id"][:2]) == ("hello", "D-")
    assert Web(server).ask(f"GET /v1/jobs/{sent.upper()}").json["id"] == job["id"]
    assert server.call("SHOW", uuid.uuid4().urn[9:]) is None

    waiter = server.connect()
    waiter.send_raw(encode("WAITJOB", sent, 50_000))
    [[*_, token, _, _, _, _]] = client.call("GETJOB", "WITHLEASE", "FROM", "mail")
    client.call("WRITE", token, "log", "a line")
    assert "a line" in server.run("logs", sent).stdout
    assert "added" in repr(client.call("HISTORY", sent))
    server.run("cancel", sent)
    assert b"cancelled" in waiter.read()


def test_a_trace_header_goes_with_a_message_that_has_none_of_its_own(queue, wire):
    own = {"AWSTraceHeader": {"DataType": "String", "StringValue": "Root=own"}}
    entries = [{"Id": "a", "MessageBody": "a"},
               {"Id": "b", "MessageBody": "b", "MessageSystemAttributes": own}]
    wire.ask("POST /", {"QueueUrl": queue.url, "Entries": entries},
             {"X-Amz-Target": "AmazonSQS.SendMessageBatch", "X-Amzn-Trace-Id": "Root=1-2-3"})
    assert [each["Attributes"]["AWSTraceHeader"] for each in queue.receive()] == [
        "Root=1-2-3", "Root=own"]


def test_an_sdk_receives_any_job(server, queue):
    job = server.call("ADDJOB", "mail", json.dumps({"to": "ada"}), 0)
    server.call("ADDJOB", "mail", b"\x00\xff", 0)
    text, binary = queue.receive()
    assert json.loads(text["Body"]) == {"to": "ada"}
    assert fields(server.call("SHOW", text["MessageId"]))["id"].decode() == job
    assert base64.b64decode(binary["Body"]) == b"\x00\xff"
    assert binary["MessageAttributes"]["Muster.Encoding"]["StringValue"] == "base64"
    queue.delete(text)
    assert fields(server.call("SHOW", job))["status"] == b"succeeded"
