"""The guides' Python, straight from the Markdown, under pytest and mypy.

What a snippet declares goes to the top of a test module. Its other statements become a test.
"""

import ast
import re
import textwrap

import pytest

from harness import ROOT

DECLARES = re.compile(r"(old, )?app = |app\.(schedule|conf)|\(old, app\) = ")
DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IN_SANDBOX = "(muster_sandbox: Callable[[muster.App], Sandbox]) -> None:\n    muster_sandbox(app)"
EAGERLY = "():\n    app.conf.update(task_always_eager=True, result_backend='cache+memory://')"
PRELUDE = "from typing import Callable\nimport pytest\nfrom muster.testing import Sandbox\n"

# The page, how the module's snippets start, and how its tests do.
MODULES = {
    "test_python": ("python.md", "", IN_SANDBOX),
    "test_muster": ("from-celery.md", "# Muster", IN_SANDBOX),
    "test_celery": ("from-celery.md", "# Celery", EAGERLY),
    "test_both": ("from-celery.md", "# Both", IN_SANDBOX),
}

# Each line with a comment is one that mypy must refuse.
MISTAKES = """
from test_python import Line, Wallet, app, publish, send_mail, thumbnail, total

async def mistakes() -> None:
    total.add([1])  # an argument
    total.add([], discont=1)  # a keyword
    publish.add([])  # one too few
    total.using(dealy=1)  # an option
    total.using(delay=1).add("")  # after options
    app.job(attempts="3")  # a setting
    total.add([]).result().upper()  # a result
    (await (await send_mail.add_async("a")).result_async()) + 1  # of an async job
    app.add_many([thumbnail.prepare("a", 1)])[0].result() + 1  # of many
    thumbnail.call("step", "a", "wide")  # a child's argument
    thumbnail.map("step", [total.prepare([])])  # another job's calls
    total(Line)  # the function itself
    (await send_mail("a")) + 1  # its result
    Wallet("a").deposit.tell("5")  # a message
    Wallet("a").deposit.within(1).ask(5).upper()  # a reply
    Wallet("a").read_state().euros  # a state
"""


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def module(page, start, opening):
    parts = [PRELUDE]
    for number, snippet in enumerate(each for each in snippets(page) if each.startswith(start)):
        steps = []
        for statement in ast.parse(snippet).body:
            code = ast.unparse(statement)
            (parts if isinstance(statement, DEFINITIONS) or DECLARES.match(code) else steps
             ).append(code)
        if body := textwrap.indent("\n".join(steps), "    "):
            kind = "@pytest.mark.asyncio\nasync def" if "await " in body else "def"
            parts.append(f"{kind} test_snippet_{number}{opening}\n{body}")
    return "\n".join(parts)


@pytest.fixture
def modules(tmp_path):
    for name, recipe in MODULES.items():
        (tmp_path / f"{name}.py").write_text(module(*recipe))


def test_the_snippets_run(modules, python, tmp_path):
    starts = tuple(start for _, start, _ in MODULES.values() if start)
    assert all(each.startswith(starts) for each in snippets("from-celery.md"))
    count = sum(each.read_text().count("def test_") for each in tmp_path.glob("test_*.py"))
    run = python("-m", "pytest", "-q", "-p", "muster.pytest_plugin", "-p", "no:celery")
    assert run.wait(300) == 0, run.stdout
    assert f"{count} passed" in run.stdout


def test_mypy_passes_the_snippets_and_refuses_mistakes(modules, python, tmp_path):
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    run = python("-m", "mypy", "--strict", "test_python.py", "test_muster.py", "mistakes.py")
    run.wait(300)
    assert set(re.findall(r"^(\S+):(\d+): error", run.stdout, re.M)) == {
        ("mistakes.py", str(number)) for number, line in enumerate(MISTAKES.split("\n"), 1)
        if "#" in line}, run.stdout
