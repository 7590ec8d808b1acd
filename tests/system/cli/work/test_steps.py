"""Shell scripts that `muster step` and its kin make durable, under a real `muster work`."""

import base64
import hashlib
import json
import shutil
import tarfile

from harness import ROOT, eventually


def test_a_step_runs_once_and_replays_its_bytes(scripts):
    _, run = scripts.hold()
    command = ["--", "sh", "-c", r"echo $MUSTER_STEP >> ran; echo note >&2; cat; printf '\0\377'"]
    first = run("step", "a", *command, stdin="in")
    assert (first.stdout_bytes, first.stderr) == (b"in\0\xff", "note\n")
    assert run("step", "a", *command).stdout_bytes == b"in\0\xff"
    assert run("step", "a", "--json", *command).json() == {
        "encoding": "base64", "value": base64.b64encode(b"in\0\xff").decode()}
    assert scripts.lines("ran") == ["a"]


def test_a_step_that_fails_passes_on_its_code_and_records_nothing(scripts):
    _, run = scripts.hold()
    assert run("step", "a", "--", "sh", "-c", "echo half; exit 3", expect=3).stdout == "half\n"
    run("step", "a", "--", "sh", "-c", "kill -PIPE $$", expect=141)
    assert "cannot run 'no-such'" in run("step", "a", "--", "no-such", expect=127).stderr
    assert "larger than the limit" in run("step", "a", "--", "yes", expect=1).stderr
    assert run("step", "a", "--", "echo", "whole").stdout == "whole\n"


def test_a_step_that_is_stopped_is_not_recorded_whatever_it_exits_with(scripts):
    _, run = scripts.hold()
    polite = "trap 'exit 0' TERM; echo > begun; while :; do sleep 0.05; done"
    step = run("step", "a", "--", "sh", "-c", polite, how=scripts.server.spawn)
    eventually(lambda: scripts.lines("begun"))
    assert step.stop() == 143
    assert run("step", "a", "--", "echo", "again").stdout == "again\n"


def test_a_step_that_ends_in_an_outage_is_recorded_afterwards(scripts, server):
    _, run = scripts.hold()
    held = "echo >> begun; until [ -e go ]; do sleep 0.05; done; echo paid | tee ended"
    step = run("step", "a", "--", "sh", "-c", held, how=server.spawn)
    eventually(lambda: scripts.lines("begun"))
    server.kill()
    (scripts.folder / "go").touch()
    eventually(lambda: scripts.lines("ended"))
    server.start()
    assert (step.wait(), step.stdout) == (0, "paid\n")
    assert run("step", "a", "--", "false").stdout == "paid\n"


def test_after_a_suspension_nothing_more_runs(scripts):
    job, run = scripts.hold()
    assert "sleep 'nap'" in run("sleep", "nap", "1h", expect=75).stderr
    assert "STALE" in run("step", "later", "--", "touch", "ran", expect=1).stderr
    assert not (scripts.folder / "ran").exists()
    assert "wakes in" in scripts.server.run("show", job).stdout


def test_a_script_that_ignores_a_suspension_is_not_taken_for_finished(scripts, server):
    job = scripts.start("got=$(muster await go); muster step a -- echo \"got $got\"; exit 0",
                        "ATTEMPTS", 1)
    assert scripts.until(job, "waiting")["waiting-for"] == "signal 'go'"
    server.run("signal", job, "go", "-", stdin="it")
    assert scripts.until(job, "succeeded")["result"] == "got it\n"


def test_an_await_times_out(scripts):
    job = scripts.start("""
        muster await first --for never --within 50ms; code=$?; [ $code != 75 ] || exit
        echo $code $(muster await second --within 0 --otherwise nothing)""")
    assert scripts.until(job, "succeeded")["result"] == "124 nothing\n"


def test_a_step_has_its_own_attempts_and_one_key_until_it_is_forgotten(scripts, server):
    job = scripts.start("""set -e
        muster step a -- sh -c 'echo $MUSTER_IDEMPOTENCY_KEY >> keys'
        muster step b --attempts 3 --backoff 1ms -- \
            sh -c 'echo $MUSTER_IDEMPOTENCY_KEY >> keys; echo declined >&2; test -e fixed'
        """, "ATTEMPTS", 1)
    assert scripts.until(job, "dead")["error"] == "step 'b': exit code 1: declined"
    assert scripts.lines("keys") == [f"{job}/0/a"] + 3 * [f"{job}/0/b"]
    (scripts.folder / "fixed").touch()
    assert "typo" in server.run("retry", job, "--from", "typo", expect=1).stderr
    server.run("retry", job, "--from", "a")
    scripts.until(job, "succeeded")
    assert scripts.lines("keys")[4:] == [f"{job}/1/a", f"{job}/1/b"]


def test_children_are_spawned_once_and_joined(scripts, server):
    scripts.work("sh", "-c", r'read -r word; printf "%s\t!\n" $word; [ $word = good ]',
                 queue="kids")
    job = scripts.start("""set -e
        for word in good bad; do muster spawn $word kids $word --attempts 1 > /dev/null; done
        muster join all > lines
        muster join all --json""")
    result = scripts.until(job, "succeeded")["result"]
    rows = [line.split("\t") for line in scripts.lines("lines")]
    assert [(name, status, text) for name, _, status, text in rows] == [
        ("good", "succeeded", r"good\t!"), ("bad", "dead", "exit code 1")]
    assert [child.get("result") for child in json.loads(result)] == ["good\t!\n", None]
    assert "2 of 2 finished" in server.run("show", job).stdout
    assert scripts.show(rows[0][1])["parent"] == job


def test_a_name_that_has_changed_its_kind_parks_the_job(scripts, server):
    job, run = scripts.hold()
    run("step", "a", "--", "true")
    assert "recorded as a step" in run("sleep", "a", "1s", expect=1).stderr
    assert scripts.show(job)["parked"] == 1
    assert server.run("retry", job).stdout == "retried 1 job\n"


def test_first_map_and_write_work_under_a_lease_that_is_taken_by_hand(scripts, server):
    job, run = scripts.hold()
    server.run("signal", job, "no", "a\tb")
    race = ["first", "gate", "--signal", "yes", "--signal", "no"]
    assert run(*race).stdout == "signal\tno\ta\\tb\n"
    assert run(*race, "--json").json() == {
        "kind": "signal", "name": "no", "encoding": "text", "payload": "a\tb"}
    assert run("first", "late", "--child", "--within", "0").stdout == "timeout\n"
    run("write", "out", stdin="one\n\nthree")
    run("write", "out", "-", stdin="fo\nur")
    assert "item is larger than" in run("write", "out", stdin="x" * 2_000_000, expect=1).stderr
    lines = scripts.log(job, "--stream", "out", "--json")
    assert [json.loads(line)["item"] for line in lines] == ["one", "", "three", "fo\nur"]
    assert run("map", "none", "kids").stdout == ""
    run("map", "some", "kids", "--parallel", 2, stdin="a\nb\n\nc\n", expect=75)
    eventually(lambda: server.call("QLEN", "kids") >= 2, "the first children")
    assert sorted(child[2] for child in server.call("QPEEK", "kids", 9)) == [b"a", b"b"]


def test_a_map_of_several_batches_prints_its_children_in_order(scripts, server):
    job = scripts.start("seq 2100 | muster map all kids --parallel 900 | cut -f1,3,4")
    done = 0
    with server.connect() as client:
        while done < 2100:
            grants = client.call("GETJOB", "WITHLEASE", "COUNT", 900, "FROM", "kids")
            client.pipeline([["FINISH", grant[4], "RESULT", grant[2]] for grant in grants[::-1]])
            done += len(grants)
    assert scripts.until(job, "succeeded")["result"].splitlines() == [
        f"all/{index}\tsucceeded\t{index + 1}" for index in range(2100)]


def test_lines_that_windows_has_saved_are_items_like_any(scripts, server):
    job = scripts.start(r"""lines() { printf '\357\273\277a\r\n\r\nb\r\n'; }
        lines | muster write out
        lines | iconv -t UTF-16 | muster map wide kids
        lines | muster map all kids""")
    scripts.until(job, "waiting")
    eventually(lambda: server.call("QLEN", "kids") >= 2, "the children")
    assert [body for _, _, body in server.call("QPEEK", "kids", 9)] == [b"a", b"b"]
    assert server.call("FOLLOW", job, "out")[1] == [b"a", b"", b"b"]
    assert b"is in UTF-16; save it as UTF-8" in server.call("FOLLOW", job, "log")[1][0]


def test_a_line_is_written_as_it_ends_though_its_ending_comes_in_two_pieces(scripts, server):
    job = scripts.start(r"""{ printf 'a\rb\r'
          until [ "$(muster logs "$MUSTER_JOB_ID" --stream out | wc -l)" = 2 ]; do sleep 0.01; done
          printf '\nc'; } | muster write out""")
    scripts.until(job, "succeeded")
    assert server.call("FOLLOW", job, "out")[1] == [b"a", b"b", b"c"]


def test_the_release_example_survives_its_worker_and_its_server(scripts, server):
    site, downloads, stubs = (scripts.folder / name for name in ("site", "downloads", "bin"))
    for folder in (site, downloads, stubs):
        folder.mkdir()
    (site / "index.html").write_text("hello")
    # These note each run, and the second waits to be killed the first time.
    for name, wait in (("tar", ""), ("sha256sum", "[ -e killed ] || sleep 600")):
        (stubs / name).write_text(
            f'#!/bin/sh\necho {name} >> ran\n{wait}\nexec {shutil.which(name)} "$@"\n')
        (stubs / name).chmod(0o755)

    def work():
        return scripts.work(ROOT / "examples/release.sh", downloads, lease="3s")

    worker = work()
    job = server.run("add", "q", site).stdout.strip()
    eventually(lambda: "sha256sum" in scripts.lines("ran"))
    worker.kill()
    (scripts.folder / "killed").touch()
    work()
    assert scripts.until(job, "waiting")["waiting-for"] == "signal 'approval'"
    server.kill()
    server.start()
    server.run("signal", job, "approval", "yes")

    checksum, name = scripts.until(job, "succeeded")["result"].split()
    assert scripts.lines("ran") == ["tar", "sha256sum", "sha256sum"]
    assert [path.name for path in downloads.iterdir()] == [name]
    assert hashlib.sha256((downloads / name).read_bytes()).hexdigest() == checksum
    with tarfile.open(downloads / name) as pack:
        assert pack.extractfile("./index.html").read() == b"hello"
