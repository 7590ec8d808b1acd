"""Durable actors over HTTP. Each reply is held against the OpenAPI document."""

import base64

from harness import eventually, fields
from harness.openapi import CheckedWeb
from harness.web import quoted

KEYS = sorted([b".", b"..", b"a/state", b"a b+c", b"%2F?#", "é".encode(), b'{"a":1}', b"\x00",
               b"\xfb\xff", b"\xff", b"\xff\xfe"])


def test_an_ask_gets_the_reply_in_one_request(server, web):
    caller = CheckedWeb(server)
    for before, after in ((None, {"cents": 5}), ({"cents": 5}, {"cents": 10})):
        caller.send("POST /v1/queues/q/actors/ada/ask", {"body": {"Deposit": 5}})
        [job] = web("POST /v1/leases",
                    {"queues": ["q"], "withstate": True, "run": 1, "timeout": 30_000})["jobs"]
        assert (job["body"], job["state"], job["follows"]) == ({"Deposit": 5}, before, False)
        web(f"POST /v1/leases/{job['lease']}/finish", {"result": after, "state": after})
        assert caller.read().json == {
            "id": job["id"], "status": "succeeded", "result": after, "encoding": "json"}
    assert web("POST /v1/queues/q/actors/ada/ask", {"body": "", "timeout": 1})["status"] is None
    [ranked] = web("GET /v1/queue-ranking?sort=actors&maxage=0&count=1")["queues"]
    assert ranked["actors"] == web("GET /v1/queues/q")["actors"] == 1


def test_a_caller_that_leaves_frees_its_connection_and_its_message_stays(server, client, web):
    def connections():
        return web("GET /v1/info")["connected_clients"]

    before, caller = connections(), CheckedWeb(server)
    caller.send("POST /v1/queues/q/actors/k/ask", {"body": "b", "timeout": 300_000})
    eventually(lambda: client.call("QLEN", "q") == 1)
    caller.connection.close()
    eventually(lambda: connections() <= before)
    assert fields(client.call("ASHOW", "q", "k"))["mailbox"] == 1


def test_any_bytes_are_a_key_and_a_state(client, web):
    for key in KEYS:
        path, state = f"/v1/queues/q/actors/{quoted(key)}", base64.b64encode(b"\xff" + key).decode()
        timer = {"name": "t", "delay": "1h", "body": "b"}
        web(f"PUT {path}", {"state": state, "state-encoding": "base64", "timer": [timer]})
        assert client.call("STATE", "q", key) == b"\xff" + key
        assert web(f"GET {path}/state") == {"state": state, "state-encoding": "base64"}
        assert web(f"GET {path}")["timers"][0]["body"] == "b"

    listed, cursor = [], ""
    while cursor is not None:
        page = web(f"GET /v1/queues/q/actors?count=1&cursor={cursor}")
        listed, cursor = listed + page["actors"], page["cursor"]
    assert [base64.b64decode(each["key-base64"]) if "key-base64" in each else each["key"].encode()
            for each in listed] == KEYS
    assert [web(f"DELETE /v1/queues/q/actors/{quoted(key)}")["count"] for key in KEYS] == (
        [1] * len(KEYS))
