"""Typed jobs and actors, and the test helper under each runner."""

import re

import pytest

from harness import SANITIZED, eventually, is_running

pytestmark = [
    pytest.mark.xdist_group("typescript_app"),
    pytest.mark.skipif(SANITIZED, reason="the clients have no C++ in them"),
]

SUITE = """
const app = new App();
const remind = app.job("remind", async ({ name }, job) => {
  await job.sleep("a day", "1d");
  return { text: `hello ${name}` };
});
const add = app.actor("counters", { state: { n: 0 } }).message("Add", (n, job) => job.state.n += n);

test.each(["useRealTimers", "useFakeTimers"])("it has a server of its own: %s", async (timers) => {
  mocks[timers]();
  const sandbox = await Sandbox.start(app);
  const added = await remind.add({ name: "ada" });
  await sandbox.advance("1d");
  expect(await added.result()).toEqual({ text: "hello ada" });
  expect(await add.ask("ada", 5)).toBe(5);
  await sandbox[Symbol.asyncDispose]();
}, 60000);
"""


@pytest.mark.parametrize("file", ["jobs.test.js", "actors.test.js"])
def test_under_node_test(project, file):
    # The token is for real nodes, and must not matter.
    ran = project.node("--test-reporter=tap", file, env={"MUSTER_TOKEN": "secret"})
    assert re.search(r"^# pass [1-9]", ran.stdout, re.M)


def test_under_jest(project):
    (project.home / "jest.test.cjs").write_text(
        'const { App } = require("muster-client");\n'
        'const { Sandbox } = require("muster-client/testing");\n'
        'const mocks = jest;' + SUITE)
    ran = project.node("node_modules/jest/bin/jest.js", "--config",
                       '{"testRegex": "jest.test.cjs", "transform": {}, "cache": false}')
    assert "2 passed" in ran.stderr and "did not exit" not in ran.stderr


def test_under_vitest(project):
    (project.home / "vitest.test.js").write_text(
        'import { App } from "muster-client";\n'
        'import { expect, test, vi as mocks } from "vitest";\n'
        'import { Sandbox } from "muster-client/testing";' + SUITE)
    assert "2 passed" in project.node("node_modules/vitest/vitest.mjs", "run", "vitest.test").stdout


def test_the_server_dies_with_its_test(project):
    ran = project.node("-e", """
        const { Sandbox } = require("muster-client/testing");
        Sandbox.start(new (require("muster-client").App)(), { work: false }).then(() => {
          console.log(fs.readFileSync(`/proc/self/task/${process.pid}/children`, "utf8"));
          process.kill(process.pid, "SIGKILL");
        });""", expect=-9)
    eventually(lambda: not is_running(int(ran.stdout)), "the server to end")


def test_a_missing_program_is_named(project):
    ran = project.node("-e", """
        const app = new (require("muster-client").App)();
        require("muster-client/testing").Sandbox.start(app, { work: false });
        """, env={"MUSTER_PROGRAM": "/no/muster"}, expect=1)
    assert "cannot start '/no/muster serve --test'" in ran.stderr
