"""The routes of the HTTP API."""

import base64
import json
import re
import socket
from pathlib import Path

import jsonschema
import pytest

from harness import BUILD, ROOT, eventually, fields
from harness.web import Web, quoted

ABOUT_THE_CONNECTION = {"AUTH", "CLIENT", "COMMAND", "DISCARD", "ECHO", "EXEC", "HELLO", "MULTI",
                        "PING", "QUIT"}
SYNONYMS = {"FASTACK"}
FOR_THE_COMMAND_LINE = {"BACKUP"}
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def add(web, queue="q", body="x", **options):
    return web(f"POST /v1/queues/{quoted(queue)}/jobs", {"body": body, **options})["id"]


def lease(web, queue="q"):
    """The path of the lease on the queue's next job."""
    [job] = web("POST /v1/leases", {"queues": [queue], "timeout": 30_000})["jobs"]
    return f"/v1/leases/{job['lease']}"


def test_many_jobs_are_added_in_order_and_once_each_up_to_a_limit(web, server):
    bodies = [f'{number} "\\' for number in range(4096)]
    jobs = [{"queue": f"q{n % 3}", "body": body, "dedup": body} for n, body in enumerate(bodies)]
    ids = web("POST /v1/jobs", {"jobs": jobs})["ids"]
    assert web("POST /v1/jobs", {"jobs": jobs})["ids"] == ids
    leased = web("POST /v1/leases", {"queues": ["q1"], "count": 5000})["jobs"]
    assert [(job["id"], job["body"]) for job in leased] == list(zip(ids, bodies))[1::3]
    refusal = Web(server).ask("POST /v1/jobs", {"jobs": [{"queue": "more", "body": ""}] * 4097})
    assert (refusal.status, server.call("QLEN", "more")) == (413, 0)


def test_many_jobs_are_finished_each_with_its_result_and_follow_up(web, server):
    ids = web("POST /v1/jobs", {"jobs": [{"queue": f"q{n % 3}", "body": ""} for n in range(900)]})
    queues = ["q0", "q1", "q2"]
    leases = {job["id"]: job["lease"]
              for job in web("POST /v1/leases", {"queues": queues, "count": 900})["jobs"]}
    finishes = [{"token": leases[job], "result": {"n": n}, "then": [{"queue": "next", "body": job}]}
                for n, job in enumerate(ids["ids"])]
    for _ in range(2):
        assert web("POST /v1/leases/finish", {"finishes": finishes}) == ids
    assert web(f"GET /v1/jobs/{ids['ids'][7]}/result")["result"] == {"n": 7}
    follow_ups = web("POST /v1/leases", {"queues": ["next"], "count": 1, "timeout": 30_000})
    assert follow_ups["jobs"][0]["body"] in leases
    eventually(lambda: server.call("QLEN", "next") == 899)


def test_a_worker_finishes_and_leases_in_one_request_a_turn(web, server):
    ids = web("POST /v1/jobs", {"jobs": [{"queue": "q", "body": str(n)} for n in range(95)]})["ids"]
    held, finished = [], []
    while True:
        finishes = [{"token": job["lease"], "result": job["body"]} for job in held]
        reply = web("POST /v1/leases", {"queues": ["q"], "count": 10, "finishes": finishes})
        finished += reply["finished"] if held else []
        if not (held := reply["jobs"]):
            break
    assert finished == ids
    assert web(f"GET /v1/jobs/{ids[-1]}/result")["result"] == "94"


def test_half_a_surrogate_pair_is_kept_in_json_and_refused_in_text(server):
    web, body = Web(server), rb'{"text":"cut \ud83d","n":1e999}'
    job = web("POST /v1/queues/q/jobs", b'{"body":%b}' % body)["id"]
    assert fields(server.call("SHOW", job))["body"] == body
    for request in ({"body": "cut \ud83d"}, {"body": "", "key": "\ude00"}, {"\ud83d": 1}):
        status, _, detail = web.refused("POST /v1/queues/q/jobs", request)
        assert status == 400 and "surrogate" in detail


def test_the_commands_the_routes_the_document_and_the_manual_agree(web, client):
    routes = web.routes()
    commands = {row[0].decode().upper() for row in client.call("COMMAND")}
    assert {operation["x-command"] for operation in routes.values()} == (
        commands - ABOUT_THE_CONNECTION - SYNONYMS - FOR_THE_COMMAND_LINE)
    assert len({operation["operationId"] for operation in routes.values()}) == len(routes)

    manual = re.findall(r"^\| `([A-Z]+) (/\S+)` \| `(\w+)[ \w]*` \|",
                        (ROOT / "docs/http.md").read_text(), re.MULTILINE)
    assert {f"{method} /v1{path}": command for method, path, command in manual} == {
        route: operation["x-command"] for route, operation in routes.items()}

    for route, operation in routes.items():
        parameters = operation.get("parameters", [])
        in_path = {each["name"] for each in parameters if each["in"] == "path"}
        assert in_path == set(re.findall(r"{(\w+)}", route))
        documented = {each["name"] for each in parameters}
        request = re.sub(r"{\w+}", "0", route)
        if route.startswith(("GET", "DELETE")):
            detail = web.refused(request + "?nonsense=1")[2]
        else:
            detail = web.refused(request, {"nonsense": 1})[2]
            if "requestBody" in operation:
                schema = operation["requestBody"]["content"]["application/json"]["schema"]
                documented |= {name for name in schema.get("properties", ())
                               if not name.endswith("encoding")}
        assert "nonsense" in detail
        if not route.startswith("PATCH"):
            assert set(re.findall(r"\w+", detail.partition("the fields are")[2])) == documented


def test_every_field_of_every_reply_has_a_type(web):
    def check(schema, where):
        assert schema.get("type") or "$ref" in schema, where
        for name, field in schema.get("properties", {}).items():
            check(field, f"{where} {name}")
        # Two lists are always empty, and the tree is described two levels deep.
        if schema.get("type") == "array" and not where.endswith(
                ("import-from", "nodes-confirmed", "children children")):
            check(schema.get("items", {}), where)

    for route, operation in web.routes().items():
        responses = operation["responses"]
        [media] = (responses.get("200") or responses["201"])["content"].values()
        jsonschema.Draft202012Validator.check_schema(media["schema"])
        check(media["schema"], route)

    [media] = web.routes()["GET /v1/jobs/{id}"]["responses"]["200"]["content"].values()
    job = web(f"GET /v1/jobs/{add(web)}")
    for wrong in (job | {"attempt": "1"}, job | {"extra": 1}, {"id": job["id"]}):
        with pytest.raises(jsonschema.ValidationError):
            web.check(wrong, media)


def test_a_job_from_start_to_finish(web, server):
    reply = web.ask("POST /v1/queues/mail/jobs", {
        "body": {"to": "ada"}, "priority": -5, "backoff": ["1s", 60], "needs": {"gpu": 1},
        "key": None}, {"traceparent": TRACE})
    assert reply.status == 201
    job = reply.json["id"]
    shown = web(f"GET /v1/jobs/{job}")
    assert set(shown) == {*fields(server.call("SHOW", job)), "encoding", "result-encoding"}
    assert (shown["body"], shown["priority"], shown["needs"]) == ({"to": "ada"}, -5, "gpu=1")
    assert web("GET /v1/queues/mail/length") == {"length": 1}
    assert [each["id"] for each in web("GET /v1/queues/mail/peek")["jobs"]] == [job]
    assert web.ask(f"GET /v1/jobs/{job}/result?timeout=0").status == 204

    assert web("POST /v1/leases", {"queues": ["mail"]}) == {"jobs": []}
    [held] = web("POST /v1/leases", {"queues": ["m*"], "match": True, "offers": "gpu=1"})["jobs"]
    assert (held["id"], held["attempt"], held["traceparent"]) == (job, 1, TRACE)
    path = f"/v1/leases/{held['lease']}"
    assert web(f"POST {path}/extend", {"lease": "100s", "progress": "half"}) == {"seconds": 100}
    left, bad = web("POST /v1/leases/heartbeat", {"leases": [held["lease"], "x"]})["left-ms"]
    assert (left, bad["code"]) == (100_000, "BADID")
    assert web(f"POST {path}/finish", {
        "result": [1, 2], "then": [{"queue": "next", "body": "b", "priority": 3}]}) == {}
    assert web(f"GET /v1/jobs/{job}/result") == {
        "status": "succeeded", "result": [1, 2], "encoding": "json"}
    assert web.refused(f"POST {path}/fail")[:2] == (409, "STALE")
    events = web(f"GET /v1/jobs/{job}/history")["events"]
    assert [event["event"] for event in events] == ["added", "started", "succeeded"]
    [follower] = eventually(lambda: web("GET /v1/jobs?queue=next")["jobs"])
    assert (follower["priority"], follower["traceparent"]) == (3, TRACE)


def test_payloads_and_names_keep_their_bytes(web, server):
    exact = b'{"b": 12345678901234567890123,\n "a": [1.10, "\\u00e9\\"}"]}'
    every_byte = bytes(range(256))
    for request, stored, encoding in [
        (b'\xef\xbb\xbf{"body": ' + exact + b" }\r\n", exact, "json"),
        ({"body": "é\0\n\"<b>"}, "é\0\n\"<b>".encode(), "text"),
        ({"body": "s", "encoding": "json"}, b'"s"', "text"),
        ({"body": None}, b"null", "text"),
        ({"body": "{broken}"}, b"{broken}", "text"),
        ({"body": "", "encoding": "base64"}, b"", "text"),
        ({"body": base64.b64encode(every_byte).decode(), "encoding": "base64"},
         every_byte, "base64"),
    ]:
        job = web("POST /v1/queues/q/jobs", request)["id"]
        assert fields(server.call("SHOW", job))["body"] == stored
        reply = web.ask(f"GET /v1/jobs/{job}")
        assert reply.json["encoding"] == encoding
        if encoding == "json":
            assert stored in reply.raw
        else:
            assert {"text": str.encode, "base64": base64.b64decode}[encoding](
                reply.json["body"]) == stored

    name = 'a/b c+"<é>\r\n?%'
    assert web(f"GET /v1/jobs/{add(web, name)}")["queue"] == name
    assert web(f"GET /v1/jobs?queue={quoted(name)}")["jobs"][0]["queue"] == name
    deep = b"[" * 100_000 + b"]" * 100_000
    job = web("POST /v1/queues/q/jobs", b'{"body":' + deep + b"}")["id"]
    assert deep in Web(server).ask(f"GET /v1/jobs/{job}").raw


def test_a_refusal_names_its_cause_and_changes_nothing(web):
    job = add(web)
    jobs = "POST /v1/queues/q/jobs"
    for request, body, status, cause in [
        (jobs, None, 400, "'body' is missing"),
        (jobs, b'{"body": 1,}', 400, "line 1, column 12"),
        (jobs, b'{"body": 1}\0junk', 400, "NUL"),
        (jobs, [1], 400, "must be a JSON object"),
        (jobs, b'{"body": 1, "body": 2}', 400, "'body' is given twice"),
        (jobs, {"body": 1, "queue": "other"}, 400, "'queue' is given twice"),
        (jobs, {"body": 1, "priority": "high"}, 400, "'priority' must be a whole number"),
        (jobs, {"body": 1, "delay": "soon"}, 400, "DELAY must be"),
        (jobs, {"body": 1, "backoff": "1s"}, 400, "'backoff' must be a list of 2"),
        (jobs, {"body": "a=b", "encoding": "base64"}, 400, "not base64"),
        (jobs, {"body": 1, "maxlen": 1}, 429, ""),
        (jobs + "?delay=1", {"body": 1}, 400, "belongs in the body"),
        ("POST /v1/jobs/cancel", {"ids": ["QUEUE", "q"]}, 400, "id"),
        ("POST /v1/queues/q/cancel", {"status": []}, 400, "must not be empty"),
        ("POST /v1/leases", {"queues": ["q"], "timeout": 300_001}, 400, "up to 300000"),
        ("PATCH /v1/queues/q/settings", {}, 400, "no setting"),
        ("GET /v1/queues/%zz", None, 400, "two hex digits"),
        ("GET /v1/queues/unheard-of", None, 404, "no such queue"),
        ("GET /v1/nothing", None, 404, "no such route"),
        ("DELETE /v1/queues", None, 405, "only GET"),
    ]:
        found, _, detail = web.refused(request, body)
        assert (found, cause in detail) == (status, True), (request, body, detail)
    assert [each["id"] for each in web("GET /v1/jobs")["jobs"]] == [job]


def test_paging_and_acting_in_bulk(web, client):
    client.pipeline([["ADDJOB", f"q{number % 25}", "x", 0] for number in range(100)])

    def pages(things, query=""):
        page = {"cursor": "0"}
        while page["cursor"] is not None:
            page = web(f"GET /v1/{things}?count=7&cursor={page['cursor']}{query}")
            yield from page[things]

    assert sorted((queue["name"], queue["ready"]) for queue in pages("queues")) == sorted(
        (f"q{number}", 4) for number in range(25))
    assert len({job["id"] for job in pages("jobs")}) == 100

    assert web(f"POST {lease(web, 'q0')}/fail", {"error": "boom", "fatal": True}) == {
        "status": "dead"}
    [dead] = pages("jobs", "&status=dead&status=cancelled&error=oo")
    assert web(f"GET /v1/jobs/{dead['id']}/result") == {"status": "dead", "error": "boom"}
    assert web("POST /v1/queues/q0/redrive") == {"count": 1}
    assert web("POST /v1/queues/q0/cancel", {"count": 3}) == {"count": 3}
    ids = {"ids": [job["id"] for job in pages("jobs", "&queue=q1")]}
    for action in ("dequeue", "enqueue", "cancel", "delete"):
        assert web(f"POST /v1/jobs/{action}", ids) == {"count": 4}
    assert web.refused(f"GET /v1/jobs/{ids['ids'][0]}")[:2] == (404, "NOJOB")

    assert web("PUT /v1/queues/q2/pause", {"pause": "in"}) == {"pause": "in"}
    assert web.refused("POST /v1/queues/q2/jobs", {"body": 1})[:2] == (409, "PAUSED")
    web("PATCH /v1/queues/q2/settings", {"attempts": 3, "rate": "5/1s"})
    settings = web("GET /v1/queues/q2/settings")
    assert (settings["attempts"], settings["rate"]) == ("3", "5/1s")


def test_a_long_poll_gets_a_later_job_and_ends_with_its_client(web, server):
    def waiting():
        return web("GET /v1/info")["blocked_clients"]

    for stays in (False, True):
        worker = Web(server)
        worker.send("POST /v1/leases", {"queues": ["q"], "timeout": 60_000})
        eventually(lambda: waiting() == 1)
        if not stays:
            worker.connection.close()
            eventually(lambda: waiting() == 0)
    job = add(web)
    assert [each["id"] for each in worker.read().json["jobs"]] == [job]

    worker.send("POST /v1/leases", {"queues": ["q"], "timeout": 60_000})
    eventually(lambda: waiting() == 1)
    server.stop()
    assert worker.read().status == 503


def test_the_steps_of_a_task(web):
    task = add(web)
    steps = lease(web) + "/steps"
    assert web.refused(f"GET {steps}/charge")[0] == 404
    assert web(f"PUT {steps}/charge", {"value": {"n": 1}})["value"] == {"n": 1}
    assert web(f"PUT {steps}/charge", {"value": {"n": 2}})["value"] == {"n": 1}
    web(f"POST {steps}/row/checkpoint", {"value": "7"})
    assert web(f"GET {steps}/row") == {"value": "7", "encoding": "text"}
    web(f"POST {steps}/charge/undo", {"queue": "refunds", "body": "r"})
    child = web(f"POST {steps}/kid/spawn", {"queue": "kids", "body": "k", "failfast": True})["id"]
    assert web.refused(f"POST {steps}/all/join")[:2] == (409, "SUSPENDED")
    web(f"POST {lease(web, 'kids')}/finish", {"result": "done"})

    steps = lease(web) + "/steps"
    assert web(f"POST {steps}/all/join")["children"] == [
        {"name": "kid", "id": child, "status": "succeeded", "result": "done", "encoding": "text"}]
    web(f"POST /v1/jobs/{task}/signals/go", {"payload": "now"})
    assert web(f"POST {steps}/wait/await", {"for": "go"})["payload"] == "now"
    assert web.refused(f"POST {steps}/nap/sleep", {"duration": "1h"})[1] == "SUSPENDED"


def test_schedules(web):
    web("PUT /v1/cron/nightly", {"expr": "0 3 * * *", "queue": "q", "body": {"a": 1},
                                 "tz": "Europe/Paris", "priority": 2})
    [schedule] = web("GET /v1/cron")["schedules"]
    assert (schedule["name"], schedule["tz"], schedule["body"]) == (
        "nightly", "Europe/Paris", {"a": 1})
    assert web("GET /v1/cron-times?expr=0+3+*+*+*&after=2030-01-01T00:00:00Z&count=2") == {
        "times": ["2030-01-01T03:00:00Z", "2030-01-02T03:00:00Z"]}
    assert web("DELETE /v1/cron/nightly") == {"count": 1}


def test_topics_and_their_groups(web):
    topic = "/v1/topics/t"
    assert web(f"POST {topic}/records", {"body": {"n": 0}, "key": "k"}) == {
        "partition": 0, "offset": 0}
    web(f"POST {topic}/batches", {"bodies": ["one", [2]]})
    add(web)
    web(f"POST {lease(web)}/finish", {"emit": [{"topic": "t", "body": "three", "key": "k"}]})
    eventually(lambda: web(f"GET {topic}")["records"] == 4)
    records = web(f"GET {topic}/partitions/0/records")["records"]
    assert [record["body"] for record in records] == [{"n": 0}, "one", [2], "three"]
    assert web(f"GET {topic}/partitions/0/records?time=2999-01-01T00:00:00Z") == {"records": []}

    member = f"{topic}/groups/g/members/m"
    assert web(f"PUT {member}")["partitions"] == [0]
    poll = web(f"POST {member}/poll", {"count": 3})
    assert web(f"POST {member}/poll", {"count": 3}) == poll
    web(f"POST {member}/commit", {"generation": poll["generation"], "partition": 0, "offset": 3})
    assert web(f"GET {topic}")["groups"][0]["positions"] == [
        {"partition": 0, "holder": "m", "committed": 3, "lag": 1}]
    web(f"POST {topic}/groups/g/seek", {"offset": [0, 1]})
    assert web(f"POST {member}/poll")["records"] == records[1:]
    web(f"PATCH {topic}/settings", {"retention": "1h"})
    assert web(f"GET {topic}/settings")["retention"] == "1h"
    web(f"DELETE {member}")
    assert web(f"DELETE {topic}/groups/g") == {"count": 1}
    web(f"PUT {topic}/subscriptions/copies", {"from": "earliest"})
    eventually(lambda: web("GET /v1/queues/copies/length") == {"length": 4})


def test_an_event_stream_answers_a_client_that_has_closed_its_end(server):
    for _ in range(20):
        listener = Web(server)
        listener.send("GET /v1/topics/t/partitions/0/events")
        listener.connection.sock.shutdown(socket.SHUT_WR)
        assert listener.connection.getresponse().status == 200


def test_the_event_stream_follows_a_partition_and_resumes(web, server):
    def stream(headers=None):
        listener = Web(server)
        listener.send("GET /v1/topics/t/partitions/0/events", headers=headers)
        response = listener.connection.getresponse()
        assert response.headers["Content-Type"] == "text/event-stream"
        return response

    def event(response):
        line = next(line for line in response if line.startswith(b"id: "))
        record = json.loads(next(response).removeprefix(b"data: "))
        route = web.routes()["GET /v1/topics/{topic}/partitions/{partition}/events"]
        web.check(record, route["responses"]["200"]["content"]["text/event-stream"])
        return int(line[4:]), record["body"]

    web("POST /v1/topics/t/records", {"body": "old"})
    live = stream()
    web("POST /v1/topics/t/records", b'{"body": [1,\n\n2]}')
    assert event(live) == (1, [1, 2])
    web("POST /v1/topics/t/records", {"body": "a\n\nb"})
    assert event(live) == event(stream({"Last-Event-ID": "1"})) == (2, "a\n\nb")
    assert web.refused("GET /v1/topics/t/partitions/9/events")[0] == 400


def test_the_node_and_the_restart_of_its_gateway(web, server):
    assert (web.ask("GET /healthz").raw, web.ask("GET /readyz").raw) == (b"ok\n", b"ready\n")
    assert web("GET /v1/cluster") == json.loads(server.call("CLUSTER", "STATUS"))
    assert web("GET /v1/info")["tcp_port"] == server.port
    assert len(web("GET /v1/tree")["nodes"]) == 1
    assert web("POST /v1/tree/restart", {"path": "gateways/http"}) == {}

    def restarts():
        try:
            [node] = Web(server)("GET /v1/tree")["nodes"]
        except ConnectionResetError:  # The old gateway took this connection just before it ended.
            return None
        return {gateway["path"]: gateway["restarts"] for child in node["children"]
                if child["path"] == "gateways" for gateway in child["children"]}

    eventually(lambda: restarts() == {
        "gateways/census": 0, "gateways/http": 1, "gateways/resp": 0})


def test_the_embedded_files_are_served_with_a_policy_and_a_validator(web):
    cache = (BUILD / "CMakeCache.txt").read_text()
    folder = Path(re.search(r"^MUSTER_DASHBOARD:\w+=(.*)$", cache, re.MULTILINE)[1])
    if not folder.exists():
        assert "no dashboard" in web.refused("GET /")[2]
        return
    page = web.ask("GET /")
    assert page.raw == (folder / "index.html").read_bytes()
    assert page.headers["Content-Type"].startswith("text/html")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert web.ask("GET /", headers={"If-None-Match": page.headers["ETag"]}).status == 304
    for file in folder.glob("*.*"):
        assert web.ask(f"GET /{file.name}").raw == file.read_bytes()
