"""Types the commands of docs/tutorial.md into one shell, and expects the output that it shows.

From the first numbered section on, an `sh` block is run whole and must print nothing. In a
`console` block, each `$ ` line is a command and the lines below it are its output. There `…` stands
for any text, and on a line of its own for any number of lines.
"""

import itertools
import os
import re

import pytest

from harness import ROOT, eventually, is_running, program

# These change nothing, so they are repeated until the node and the workers have caught up, as they
# have by the time that a person has typed them.
ONLY_LOOKS = re.compile(r"muster (queues|jobs|show)\b")


def commands(page):
    """Yields each command, with the output that the page shows for it."""
    lessons = page[page.index("\n## 1. "):]
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", lessons, re.MULTILINE | re.DOTALL):
        if kind == "sh":
            yield block, ""
            continue
        assert kind == "console" and block.startswith("$ "), f"cannot run this block:\n{block}"
        for typed in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = typed.partition("\n")
            yield command, shown


def matches(shown, printed):
    """Runs of spaces count as one, since a table's columns are as wide as their values."""
    def lines(text):
        return [" ".join(line.split()) + "\n" for line in text.splitlines()]

    pattern = "".join("(.*\n)*" if line == "…\n" else re.escape(line).replace("…", ".*")
                      for line in lines(shown))
    return re.fullmatch(pattern, "".join(lines(printed))) is not None


@pytest.fixture
def shell(ports, processes, tmp_path, tmp_path_factory):
    """`shell(command)` gives its exit code and output. Variables and background jobs live on."""
    port = ports.take()
    reading, writing = os.pipe()
    bash = processes.spawn("bash", stdin=reading, cwd=tmp_path, env={
        "PATH": f"{program('muster').parent}:{os.environ['PATH']}",
        "MUSTER_PORT": port, "MUSTER_SERVER": f"127.0.0.1:{port}",
        "MUSTER_HTTP_PORT": ports.take(), "MUSTER_CLUSTER_PORT": ports.take(),
    })
    os.close(reading)
    outputs = tmp_path_factory.mktemp("outputs")
    numbers = itertools.count()

    def run(command):
        number = next(numbers)
        output = outputs / str(number)
        # Without `disown`, bash would report a killed job in the output of a later command.
        keyboard.write(f"{{ {command}\n}} </dev/null >'{output}' 2>&1\n"
                       f"echo {number} exited with $?; disown -a\n")
        ended = eventually(lambda: re.search(rf"^{number} exited with (\d+)\n", bash.stdout, re.M),
                           f"the end of {command}")
        return int(ended[1]), output.read_text()

    with open(writing, "w", buffering=1) as keyboard:
        yield run


def test_the_tutorial_does_what_it_shows(shell):
    background = []

    def check(command, shown):
        code, printed = shell(command)
        assert matches(shown, printed), f"$ {command}\n{printed}\nbut the page shows:\n{shown}"
        assert code == (1 if shown.startswith("muster: ") else 0), command
        return True

    for command, shown in commands((ROOT / "docs/tutorial.md").read_text()):
        if ONLY_LOOKS.match(command):
            eventually(lambda: check(command, shown), command)
        else:
            check(command, shown)
        if " & " in command:
            background.append(int(shell("echo $!")[1]))

    assert background
    eventually(lambda: not any(map(is_running, background)), "all that the page started to end")


def test_other_output_than_the_page_shows_is_noticed():
    shown = "id  D-…\n…\nstatus  dead\n"
    assert matches(shown, "id D-1\nqueue mail\nstatus    dead")
    assert not matches(shown, "id D-1\nqueue mail\nstatus ready")
    assert not matches(shown, "id D-1\nstatus dead\nand more")
    assert not matches("", "a warning")
