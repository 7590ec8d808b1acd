"""`muster add`."""

import os
import pty

import pytest
from harness import eventually, fields, lease, program
from harness.proxy import Proxy

BODY_LIMIT = 16 << 20


@pytest.fixture
def add_file(server, tmp_path):
    def add(content, *flags, **options):
        (tmp_path / "jobs.jsonl").write_bytes(content)
        return server.run("add", "q", "--file", tmp_path / "jobs.jsonl", *flags, **options)

    return add


def ready(server):
    """The ids and the bodies of the queue's ready jobs."""
    jobs = server.call("QPEEK", "q", 10_000)
    return [job[1].decode() for job in jobs], [job[2] for job in jobs]


def test_a_body_arrives_byte_for_byte(server):
    words = ["[1,2]", "", "-5", "serve", " two  words\n"]
    ids = [server.run("add", "q", word).stdout.rstrip("\n") for word in words]
    ids.append(server.run("add", "q", "--json", "--", "--wait").json()["id"])
    ids.append(server.run("add", "q", "-", stdin=bytes(range(256))).stdout.rstrip("\n"))
    assert ready(server) == (ids, [*map(str.encode, words), b"--wait", bytes(range(256))])


def test_the_options_reach_the_job(server):
    job = server.run("add", "q", "x", "--delay", "1h", "--ttl", "2h", "--lease", "45s",
                     "--attempts", 3, "--backoff", "1s:1m", "--max-run", "5m").stdout.strip()
    shown = fields(server.call("SHOW", job))
    assert (shown["delay"], shown["retry"], shown["attempts"]) == (3600, 45, 3)
    assert 3600 < shown["ttl"] <= 7200


def test_too_large_a_body_is_refused(server, add_file):
    body = b'"' + b"x" * (BODY_LIMIT - 1) + b'"'
    assert "limit of 16777216" in server.run("add", "q", "-", stdin=body, expect=1).stderr
    assert "line 2: the body is larger" in add_file(b"1\n" + body, expect=1).stderr
    assert server.call("QLEN", "q") == 0


def test_a_file_is_added_in_order_across_batches(server, add_file):
    bodies = [b'{"n":  %d, "pad": "%b"}' % (n, b"." * (n % 97)) for n in range(2500)]
    printed = add_file(b"\r\n".join(bodies)).stdout.split()
    assert ready(server) == (printed, bodies)


def test_marks_line_endings_and_blank_lines_are_no_part_of_a_body(server, add_file):
    printed = add_file(b'\xef\xbb\xbf{"a": 1}\r\n\r\n \t\n "\xc3\xa9" \r\xef\xbb\xbf3', "--json")
    ids, bodies = ready(server)
    assert bodies == [b'{"a": 1}', ' "é" '.encode(), b"3"]
    assert printed.json() == [{"line": line, "id": id} for line, id in zip([1, 4, 5], ids)]
    empty = add_file(b"\n", "--json")
    assert empty.json() == [] and "no jobs" in empty.stderr


def test_all_that_json_allows_is_added_as_it_is(server, add_file, tmp_path):
    bodies = [rb'{"text":"cut \ud83d"}', rb'"\ude00 \uD83D\n \ud83d\ud83d\ude00"', rb'{"\udc80":1}',
              rb'["\\ud83d", "\"\udbff"]', b"[1e999, -2.5E+400]", b"9" * 400]
    add_file(b"\n".join(bodies))
    assert ready(server)[1] == bodies
    for content in (rb'"\ud83d" x', rb'"\ud83"', rb'"\ud83d\u12"', b"1e999e", rb"\ud83d"):
        assert "line 1" in add_file(content, expect=1).stderr

    (tmp_path / "records").write_bytes(rb'{"user": "ada", "text": "cut \ud83d"}')
    add_records = "topic", "add", "t", "--file", tmp_path / "records", "--key-field"
    server.run(*add_records, "user")
    assert "surrogate" in server.run(*add_records, "text", expect=1).stderr
    assert server.run("topic", "read", "t", "--json").json()["key"] == "ada"


def test_one_bad_line_adds_nothing(server, add_file):
    for content, cause in [
        (b"1\n" * 3000 + b'{"a": }\n', "line 3001, column 7"),
        (b'1\n{\n  "a": 1\n}\n', "line 2"),
        (b"1 2\n", "line 1, column 3"),
        (b'1\n{"n": NaN}\n', 'near `{"n": NaN}`'),
        (b'"caf\xe9"\n', "UTF-8"),
        (b"1\n22\0junk\n", "line 2, column 3: unexpected NUL"),
        ("1\n2\n".encode("utf-16"), "UTF-16"),
    ]:
        refused = add_file(content, expect=1)
        assert "jobs.jsonl" in refused.stderr and cause in refused.stderr
    assert server.call("QLEN", "q") == 0


def test_a_pipe_is_checked_whole_too(server, processes):
    def pipe(lines, expect):
        return processes.run("sh", "-c", 'cat | "$@"', "sh", program("muster"), "add", "q",
                             "--file", "-", "--server", server.address, stdin=lines, expect=expect)

    assert "standard input, line 3" in pipe("1\n2\nthree\n", expect=1).stderr
    assert (pipe("1\n2\n", expect=0).stdout.split(), [b"1", b"2"]) == ready(server)


def test_a_refusal_midway_accounts_for_every_line(server, add_file):
    server.call("QCONFIG", "q", "max-length", 1200)
    refused = add_file(b"\n" + b"1\n" * 2500, "--json", expect=1)
    assert "line 1202: MAXLEN" in refused.stderr
    assert refused.stderr.endswith(
        "  added: lines 2-1201\n  refused: lines 1202-2001\n  not sent: line 2002 and on\n")
    assert [entry["id"] for entry in refused.json()] == ready(server)[0]


def test_a_break_midway_accounts_for_every_line(server, add_file):
    with Proxy(server.port, reply_limit=1500 * len(f"+{'i' * 40}\r\n")) as proxy:
        broken = add_file(b"1\n" * 2500, "--server", proxy.address, expect=1)
    printed = broken.stdout.split()
    assert broken.stderr.endswith(f"  added: lines 1-{len(printed)}\n"
                                  f"  perhaps added: lines {len(printed) + 1}-2000\n"
                                  "  not sent: line 2001 and on\n")
    assert printed == ready(server)[0][:len(printed)]


def test_output_that_is_lost_is_a_failure(server, add_file):
    with open("/dev/full", "wb") as full:
        failed = add_file(b"1\n2\n", stdout=full, expect=1)
    assert "cannot write the output" in failed.stderr and "added: lines 1-2" in failed.stderr


def test_a_closed_output_is_not_mistaken_for_the_connection(server):
    failed = server.run("add", "q", "x", preexec_fn=lambda: os.close(1), expect=1)
    assert "cannot write the output" in failed.stderr


def test_wait_escapes_a_result_for_a_terminal(server):
    screen, terminal = pty.openpty()
    waiter = server.spawn("add", "q", "x", "--wait", stdout=terminal)
    os.close(terminal)
    server.call("FINISH", lease(server), "RESULT", "one\n\x1b[2Jtwo")
    assert waiter.wait() == 0
    shown = b""
    while not shown.endswith(b"two\r\n"):
        shown += os.read(screen, 100)
    os.close(screen)
    assert shown == b"one\r\n\\x1b[2Jtwo\r\n"


def test_wait_prints_the_result_exactly_even_across_a_restart(server):
    with Proxy(server.port) as proxy:
        waiter = server.spawn("add", "q", "x", "--wait", "--server", proxy.address)
        eventually(lambda: b"WAITJOB" in proxy.requests)
        server.kill()
        server.start().call("FINISH", lease(server), "RESULT", b"\x00\xff no newline")
        assert waiter.wait() == 0
    assert waiter.stdout_bytes == b"\x00\xff no newline"


def test_wait_fails_with_the_error_of_a_job_that_died(server):
    waiter = server.spawn("add", "q", "x", "--wait", "--attempts", 1)
    server.call("FAIL", lease(server), "ERROR", "out of \x1b[31mink")
    assert waiter.wait() == 1
    assert "is dead: out of \\x1b[31mink" in waiter.stderr
    assert waiter.stdout == ""


def test_wait_on_a_file_prints_a_result_a_line(server, add_file):
    server.spawn("work", "q", "--concurrency", 3, "--", "sh", "-c", "echo -n $(($(cat) * 2))")
    assert add_file(b"1\n2\n3\n", "--wait").stdout == "2\n4\n6\n"
    assert [job["result"] for job in add_file(b"4\n5", "--wait", "--json").json()] == ["8", "10"]
