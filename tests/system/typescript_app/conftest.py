import contextlib
import shutil
from pathlib import Path

import pytest

from harness import ROOT, Processes, program

HERE = Path(__file__).parent
CLIENT = ROOT / "clients/typescript"
TSC = CLIENT / "node_modules/.bin/tsc"
SLOW = 300


class Project:
    """A user's folder, with the package and the libraries that go with it in its node_modules."""

    def __init__(self, home, processes):
        self.home, self._processes = home, processes
        self.cli = home / "node_modules/muster-client/dist/cli.js"

    def _options(self, server, env):
        found = {"MUSTER_PROGRAM": str(program("muster")), "NO_COLOR": "1"}
        # Without a server, a call that escapes the test helper must reach no node.
        found["MUSTER_SERVER"] = server.address if server else "127.0.0.1:0"
        return {"cwd": self.home, "env": found | (env or {})}

    def node(self, *arguments, server=None, env=None, expect=0):
        ran = self._processes.run("node", *arguments, timeout=SLOW, expect=None,
                                  **self._options(server, env))
        assert ran.returncode == expect, ran.stdout + ran.stderr
        return ran

    def work(self, *arguments, server, env=None):
        return self._processes.spawn("node", self.cli, "work", *arguments,
                                     **self._options(server, env))

    def compile(self, *files):
        self.node(TSC, "--strict", "--module", "nodenext", "--target", "es2022", "--skipLibCheck",
                  "--types", "node", "--typeRoots", CLIENT / "node_modules/@types", *files)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("project")
    shutil.copytree(HERE / "project", home, dirs_exist_ok=True)
    (home / "package.json").write_text('{"type": "module"}')
    package = home / "node_modules/muster-client"
    package.mkdir(parents=True)
    shutil.copy(CLIENT / "package.json", package)
    for library in ("arktype", "jest", "tsx", "valibot", "vitest", "zod"):
        (home / "node_modules" / library).symlink_to(HERE / "node_modules" / library)
    with contextlib.closing(Processes(tmp_path_factory.mktemp("processes"))) as processes:
        processes.run(TSC, "--project", CLIENT, "--noCheck", "--outDir", package / "dist",
                      timeout=SLOW)
    return home


@pytest.fixture
def project(home, processes):
    return Project(home, processes)
