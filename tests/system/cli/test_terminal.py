"""What `muster` does on a terminal: top, progress bars, completion and the man page."""

import re
import signal

import pytest

from harness import eventually, fields, program
from harness.terminal import Pty, Tmux

HOSTILE = "日本\x1b[2J\x1b]0;x\x07\n"
HOSTILE_SHOWN = r"日本\x1b[2J\x1b]0;x\x07\n"
ENTER, LEAVE = b"\x1b[?1049h", b"\x1b[?25h\x1b[?1049l"


def kill_jobs(client, queue, *errors):
    for error in errors:
        client.call("ADDJOB", queue, "x", 0)
        [job] = client.call("GETJOB", "WITHLEASE", "FROM", queue)
        client.call("FAIL", job[4], "ERROR", error, "FATAL")


@pytest.fixture
def troubled(server, client):
    client.pipeline([["ADDJOB", "mail", "x", 0]] * 7)
    kill_jobs(client, HOSTILE, "timeout after 5 s", "timeout after 31 s", HOSTILE)
    client.call("RESTART", "router")
    eventually(lambda: b'"restarts":1' in client.call("TREE"), "the restart")
    return server


def test_top_sorts_resizes_and_outlives_its_server(troubled, processes, tmp_path):
    tmux = Tmux(processes, tmp_path, f"echo before; {program('muster')} top --interval 100ms; "
                "echo ended with $?; cat", {"MUSTER_SERVER": troubled.address})
    tmux.shows("*READY")
    screen = tmux.shows("router")
    assert re.search(r"\*READY.*\nmail +7 .*\n" + re.escape(HOSTILE_SHOWN), screen)
    assert re.search(r" 2 +dead +timeout after 31 s", screen)
    assert "up (this node)" in screen
    tmux.type("d")
    assert re.search(r"\*DEAD.*\n日本", tmux.shows("*DEAD"))

    for columns, rows in (1, 1), (9, 3), (80, 12):
        tmux.resize(columns, rows)
        eventually(lambda: columns == 1 or tmux.screen.splitlines()[-1].startswith("[q]uit"),
                   "the keys on the last line")
    troubled.kill()
    tmux.shows("! ")
    troubled.start()
    tmux.shows("ready 7")
    tmux.type("q")
    assert "QUEUE" not in tmux.shows("ended with 0")


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_top_restores_the_terminal_even_while_its_server_is_frozen(server, ending):
    top = Pty(server.spawn, "top")
    eventually(lambda: b"this node" in top.output, "a first look")
    assert ENTER in top.output and top.mode != top.first_mode
    server.freeze()
    top.process.signal(ending) if ending else top.type(b"q")
    assert top.finish() == (-ending if ending else 0, top.first_mode)
    assert top.output.endswith(LEAVE)


def test_top_without_a_terminal_prints_once(troubled, client):
    text = troubled.run("top", "--interval", "100ms").stdout
    assert HOSTILE_SHOWN in text and "\x1b" not in text

    look = troubled.run("top", "--json", "--interval", "100ms").json()
    mail = look["queues"][0]
    assert (mail["name"], mail["ready"], mail["in"]) == ("mail", 7, 0)
    assert mail["oldest-ready-ms"] > 0
    assert [(each["jobs"], each["state"]) for each in look["reasons"]] == [(2, "dead"), (1, "dead")]
    assert [each["path"] for each in look["restarts"]] == ["router"]

    def rate_under_load():
        top = troubled.spawn("top", "--json", "--interval", "100ms")
        while top.running:
            client.call("ADDJOB", "mail", "x", 0)
        return top.json()["queues"][0]["in"] > 0

    eventually(rate_under_load)


def test_long_commands_draw_a_bar_on_a_terminal_and_erase_it(server, client, tmp_path):
    def draws(bar, *arguments, **options):
        terminal = Pty(server.spawn, *arguments, streams=["stderr"], **options)
        assert terminal.finish()[0] == 0
        assert re.search(bar, terminal.output, re.S), terminal.output
        assert b"\x1b" not in terminal.process.stdout_bytes
        return terminal.process.stdout

    def full(label, count):
        return rb"%s \[#{24}\] 100%%  %d of %d.*\r\x1b\[K$" % (label, count, count)

    file = tmp_path / "jobs.jsonl"
    file.write_text("1\n" * 1500)
    draws(full(b"adding", 1500), "add", "q", "--file", file)
    file.write_text(draws(full(b"exporting", 1500), "export", "q"))
    draws(full(b"adding", 1500), "import", file, "--to", "copy")
    assert draws(rb"cancelled \[.* of 1500", "cancel", "--queue", "q") == "cancelled 1500 jobs\n"
    kill_jobs(client, "d", "a", "b")
    draws(full(b"replaying", 2), "replay", "d", "--since", "2020-01-01T00:00:00Z")
    assert draws(rb"retried \[.* of 2", "retry", "--queue", "d") == "retried 2 jobs\n"
    assert fields(client.call("QSTAT", "d"))["ready"] == 4
    draws(rb"^$", "export", env={"TERM": "dumb"})
    assert server.run("export").stderr == ""


SHELLS = {
    "bash": ("bash --norc", "source <(muster completion bash)"),
    "zsh": ("zsh -f", "autoload compinit; compinit -uD; source <(muster completion zsh)"),
    "fish": ("fish --no-config --private", "muster completion fish | source"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_each_shell(shell, processes, tmp_path):
    start, load = SHELLS[shell]
    (tmp_path / "yesterday.jsonl").touch()
    # With no manual pages to read, fish starts no background job.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    tmux = Tmux(processes, tmp_path, f"PATH={program('muster').parent}:$PATH exec {start}",
                {"HOME": tmp_path})
    tmux.type(f"{load}; printf 'is %s\\n' loaded\n")
    tmux.shows("is loaded")
    for typed, whole in [("clus\tstat\t--js\t", "cluster status --json"),
                         ("jobs q --stat\tde\t", "jobs q --status dead"),
                         ("add q --file yes\t", "add q --file yesterday.jsonl"),
                         ("imp\tyes\t", "import yesterday.jsonl")]:
        tmux.type(f"\x15muster {typed}")
        tmux.shows(f"muster {whole}")


def test_the_man_page_and_the_completions_have_all_that_the_help_has(muster, processes):
    rendered = processes.run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n",
                             stdin=muster("manual").stdout)
    assert rendered.stderr == ""

    def offered(*words):
        return [line.split("\t")[0] for line in muster("__complete", *words).stdout.splitlines()]

    listed = re.findall(r"^  ([a-z]+) ", muster("--help").stdout.split("Subcommands:")[1], re.M)
    assert offered("") == listed
    for name in listed:
        assert re.search(rf"^   muster {name}\b", rendered.stdout, re.M)
    for command in ("serve",), ("export",), ("topic", "read"):
        flags = set(re.findall(r"^  (?:-\w,)?(--[a-z-]+)", muster(*command, "-h").stdout, re.M))
        assert set(offered(*command, "--")) == flags
        assert all(flag in rendered.stdout for flag in flags)
    assert "bash, zsh or fish" in muster("completion", "csh", expect=2).stderr
