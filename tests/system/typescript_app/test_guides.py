"""The guides' examples, straight from the Markdown.

An example's declarations end at its first line that awaits at the top level. All declarations make
app.ts, which muster-node works. The calls run in another process, and each console.log must print
what its comment says. An example that is a test runs as one.
"""

import re

import pytest

from harness import ROOT, SANITIZED

pytestmark = [
    pytest.mark.xdist_group("typescript_app"),
    pytest.mark.skipif(SANITIZED, reason="the clients have no C++ in them"),
]

GUIDES = ["typescript", "from-bullmq"]
FIRST_CALL = re.compile(r"^(?!export)(?=\S.*\bawait |await )", re.M)


def write(home, guide):
    """Gives the lines that its calls should print."""
    blocks = re.findall(r"```ts\n(.*?)```", (ROOT / f"docs/{guide}.md").read_text(), re.S)
    [test] = [block for block in blocks if "node:test" in block]
    parts = [FIRST_CALL.split(block, 1) for block in blocks if block is not test]
    own = ", ".join(re.findall(r"export const (\w+)", (home / "shop.ts").read_text()))
    app = f'import {{ {own} }} from "../shop.js";\n' + "".join(part[0] for part in parts)
    calls = "".join(f"{{\n{part[1]}}}\n" for part in parts if part[1:])
    (home / guide).mkdir()
    for name, text in ("app", app), ("calls", app + calls), ("test", test):
        (home / guide / f"{name}.ts").write_text(text)
    return re.findall(r"console\.log\(.*; +// (.*)", calls)


def test_the_examples_compile_and_run(project, new_server):
    expected = {guide: write(project.home, guide) for guide in GUIDES}
    project.compile("types.ts", *(path for guide in GUIDES
                                  for path in (project.home / guide).glob("*.ts")))
    for guide, lines in expected.items():
        server = new_server()
        worker = project.work(f"{guide}/app.js", server=server)
        assert project.node(f"{guide}/calls.js", server=server).stdout.splitlines() == lines
        assert len(server.call("CRON", "LIST")) == 2
        assert worker.stop() == 0
        assert "# pass 1\n" in project.node("--test-reporter=tap", f"{guide}/test.js").stdout
