"""Jobs that are known by a name of the caller's own."""

from harness.proxy import Proxy

NAMED = ["--queue", "q", "--name", "order 7"]


def test_a_name_stands_for_the_id(scripts, server):
    job = scripts.start("set -e; a=$(muster await a --for go); muster await b --for go; exit 1",
                        "NAME", "order 7", "ATTEMPTS", 1)
    other = server.call("ADDJOB", "q", "other", 0, "DELAY", 600)
    assert server.run("add", "q", "again", "--name", "order 7").stdout == job + "\n"
    assert server.run("find", "q", "order 7", "--json").json() == {"id": job}
    for key in ("ann", "ann", "bob"):
        server.run("signal", "go", f"from {key}", *NAMED, "--dedup", key)
    scripts.until(job, "dead")
    assert server.run("show", *NAMED, "--step", "b").stdout == "from bob"

    server.run("pause", "q")
    assert server.run("retry", *NAMED, "--from", "b").stdout == "retried 1 job\n"
    assert server.run("cancel", *NAMED).stdout == "cancelled 1 job\n"
    assert server.run("show", *NAMED, "--json").json()["status"] == "cancelled"
    assert scripts.show(other)["status"] == "scheduled"


def test_a_name_costs_one_request(server):
    server.run("add", "q", "x", "--name", "order 7")
    with Proxy(server.port) as link:
        server.run("signal", *NAMED, "go", "--server", link.address)
        assert link.requests.count(b"FINDJOB") == 1 and b"SCAN" not in link.requests


def test_a_name_survives_an_export_but_not_a_replay(bench, server):
    job = bench.add("x", "NAME", "order 7")
    lines = server.run("export", "q").stdout
    server.run("import", "-", "--to", "copy", stdin=lines)
    assert server.run("find", "copy", "order 7").stdout.strip() != job
    assert server.run("import", "-", "--json", stdin=lines).json() == {"imported": 0, "skipped": 1}

    bench.work("true")
    bench.finished(job)
    again = server.run("replay", "q", "--since", "2000-01-01T00:00:00Z").stdout.strip()
    assert again != job and bench.show(again)["name"] == b""


def test_a_step_is_shown_whole_or_says_why_it_has_no_value(scripts, server):
    job = scripts.start("""set -e
        muster step large -- head -c 100000 /dev/zero > /dev/null
        muster step broken --attempts 1 -- sh -c 'echo no van >&2; exit 3' || muster await go""")
    scripts.until(job, "waiting")

    def show(step, *flags, **options):
        return server.run("show", job, "--step", step, *flags, **options)

    assert show("large").stdout_bytes == bytes(100000)
    assert "has failed: exit code 3: no van" in show("broken", expect=1).stderr
    assert show("broken", "--json").json().items() >= {"state": "failed", "failures": 1}.items()
    assert "no answer yet" in show("go", expect=1).stderr
    assert "has no step 'typo'" in show("typo", expect=1).stderr
