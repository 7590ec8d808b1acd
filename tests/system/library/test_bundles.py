"""The wheel and the npm package that bring the program, installed and tried as a newcomer would."""

import contextlib
import json
import re
import shutil
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import BUILD, ROOT, SANITIZED, Processes, Server

pytestmark = [
    pytest.mark.xdist_group("bundles"),
    pytest.mark.skipif(SANITIZED, reason="nobody packs a sanitized build"),
]

SLOW = 600
NODE = shutil.which("node")
NPM = "npm", "--offline", "--no-update-notifier", "--no-audit", "--no-fund"
GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread|resolv|nss_\w+)\.so\.\d")


@dataclass
class Installed:
    archive: Path
    package: Path
    commands: Path
    first_program: tuple

    @property
    def env(self):
        return {"PATH": self.commands}


def pack(kind, lasting, home):
    made = lasting.run(ROOT / "scripts/package", "--from", BUILD, "--only", kind, home,
                       timeout=SLOW)
    return Path(made.stdout.strip())


def first_program(language, fence):
    readme = (ROOT / "clients" / language / "README.md").read_text()
    return re.search(rf"```{fence}\n(.*?)```", readme, re.S)[1]


@pytest.fixture(scope="module")
def lasting(tmp_path_factory):
    """As `processes`, for all the tests here."""
    with contextlib.closing(Processes(tmp_path_factory.mktemp("processes"))) as processes:
        yield processes


@pytest.fixture(scope="module")
def wheel(lasting, tmp_path_factory):
    home = tmp_path_factory.mktemp("wheel") / "a project"
    archive, python = pack("wheel", lasting, home), home / "venv/bin/python"
    lasting.run(sys.executable, "-m", "venv", "--without-pip", home / "venv")
    lasting.run(sys.executable, "-m", "pip", "--python", python, "install", "--no-index",
                "--no-compile", archive, timeout=SLOW)
    (home / "first.py").write_text(first_program("python", "python"))
    [package] = home.glob("venv/lib/*/site-packages/muster")
    return Installed(archive, package, python.parent, (python, home / "first.py"))


@pytest.fixture(scope="module")
def npm(lasting, tmp_path_factory):
    home = tmp_path_factory.mktemp("npm") / "a project"
    archive = pack("npm", lasting, home)
    (home / "package.json").write_text('{"type": "module"}')
    lasting.run(*NPM, "install", "--ignore-scripts", "--cache", home / "cache", archive, cwd=home,
                timeout=SLOW)
    (home / "first.ts").write_text(first_program("typescript", "ts"))
    return Installed(archive, home / "node_modules/muster-client", home / "node_modules/.bin",
                     (NODE, home / "first.js"))


@pytest.fixture(params=["wheel", "npm"])
def installed(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def serve(processes, ports, tmp_path):
    """Starts a package's own server. It must exit with 0 on SIGTERM."""
    with contextlib.ExitStack() as cleanup:
        def start(installed):
            server = Server(processes, ports, tmp_path / "data", env=installed.env)
            server.program = "muster"
            cleanup.callback(server.close)
            cleanup.callback(server.stop)
            return server.start()

        yield start


def run_first_program(installed, server, processes):
    ran = processes.run(*installed.first_program,
                        env=installed.env | {"MUSTER_SERVER": server.address})
    assert "shipped for 950" in ran.stdout and ran.stderr == ""


def test_the_first_python_program_is_typed_and_runs(wheel, serve, processes):
    python, source = wheel.first_program
    processes.run(sys.executable, "-m", "mypy", "--strict", "--python-executable", python, source,
                  timeout=SLOW)
    run_first_program(wheel, serve(wheel), processes)


def test_the_first_typescript_program_is_typed_and_runs(npm, serve, processes):
    tools = ROOT / "clients/typescript/node_modules"
    processes.run(tools / ".bin/tsc", "--strict", "--module", "nodenext", "--skipLibCheck",
                  "--typeRoots", tools / "@types", "--types", "node", "first.ts",
                  cwd=npm.archive.parent, timeout=SLOW)
    run_first_program(npm, serve(npm), processes)


def test_import_and_require_give_the_same_classes(npm, processes):
    ran = processes.run(NODE, "--eval", """
        const { Client } = require("muster-client");
        import("muster-client").then((all) => console.log(Client.name, Client === all.Client));
    """, cwd=npm.archive.parent)
    assert ran.stdout == "Client true\n"


def test_a_python_sandbox_finds_the_wheels_program(wheel, processes):
    ran = processes.run(wheel.commands / "python", "-c", """if True:
        import muster, muster.testing
        app = muster.App()
        @app.job
        def double(number: int) -> int:
            return 2 * number
        with muster.testing.Sandbox(app):
            print(double.add(21).result())
    """, env={"PATH": "/nowhere"})
    assert ran.stdout == "42\n"


def test_a_typescript_sandbox_finds_the_packages_program(npm, processes):
    ran = processes.run(NODE, "--input-type=module", "--eval", """
        import { App } from "muster-client";
        import { Sandbox } from "muster-client/testing";
        const app = new App();
        const double = app.job("double", (number) => 2 * number);
        const sandbox = await Sandbox.start(app);
        console.log(await (await double.add(21)).result());
        await sandbox.close();
    """, cwd=npm.archive.parent, env={"PATH": "/nowhere"})
    assert ran.stdout == "42\n"


def test_the_command_becomes_the_program(installed, serve, processes):
    server = serve(installed)
    env = installed.env | {"MUSTER_SERVER": server.address}
    worker = processes.spawn("muster", "work", "shout", "--", shutil.which("tr"), "a-z", "A-Z",
                             env=env)
    assert processes.run("muster", "add", "shout", "hi", "--wait", env=env).stdout == "HI"
    assert Path(f"/proc/{worker.pid}/exe").samefile(installed.package / "bin/muster")
    ignored = re.search(r"SigIgn:\s*(\w+)", Path(f"/proc/{worker.pid}/status").read_text())[1]
    assert not int(ignored, 16) & 1 << (signal.SIGXFSZ - 1)
    assert worker.stop() == 0
    processes.run("muster", "no-such-command", env=env, expect=2)


def test_only_glibc_comes_from_the_system(installed, serve):
    maps = Path(f"/proc/{serve(installed).process.pid}/maps").read_text()
    loaded = set(map(Path, re.findall(r" (/.*\.so[.\d]*)$", maps, re.M)))
    own = set((installed.package / "lib").iterdir())
    assert own and own <= loaded
    assert not any(GLIBC.fullmatch(path.name) for path in own)
    assert [path for path in loaded - own if not GLIBC.fullmatch(path.name)] == []


def test_the_licences_come_along(installed):
    licenses = installed.package / "licenses"
    assert "LGPL-3" in (licenses / "libraft0.txt").read_text()
    assert "GNU LESSER" in (licenses / "common/LGPL-3").read_text()
    assert re.search(r"^openssl=3", (licenses / "SOURCES").read_text(), re.M)


def test_the_packages_say_where_they_run(wheel, npm, processes):
    files = wheel.package / "bin/muster", *(wheel.package / "lib").iterdir()
    symbols = processes.run("readelf", "--dyn-syms", "--wide", *files).stdout
    needed = max(map(int, re.findall(r"@GLIBC_2\.(\d+)", symbols)))
    assert f"-py3-none-manylinux_2_{needed}_" in wheel.archive.name
    bundled = json.loads((npm.package / "package.json").read_text())
    assert (bundled["os"], bundled["libc"], len(bundled["cpu"])) == (["linux"], ["glibc"], 1)
    alone = json.loads((ROOT / "clients/typescript/package.json").read_text())
    assert not {"os", "cpu", "libc"} & alone.keys()
