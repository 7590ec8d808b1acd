"""The archive and the image, as scripts/package makes them."""

import contextlib
import json
import os
import re
import shutil
import signal
import ssl
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from deploy.manifests import PACKAGING, container, kubernetes
from harness import BUILD, ROOT, SANITIZED, Processes, Server, eventually
from harness.web import Web

pytestmark = [
    pytest.mark.xdist_group("image"),
    pytest.mark.skipif(SANITIZED, reason="nobody packs a sanitized build"),
]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="a container's mounts need root")

RUN_IMAGE = ROOT / "scripts/lib/run-image"


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    with contextlib.closing(Processes(folder)) as processes:
        made = processes.run(ROOT / "scripts/package", "--from", BUILD, "--only", "archive",
                             "--only", "image", folder, timeout=600)
        archive, image = made.stdout.splitlines()
    return SimpleNamespace(archive=archive, image=image)


@pytest.fixture
def image(packages, processes, tmp_path):
    processes.run(RUN_IMAGE, "--unpack", packages.image, tmp_path / "image")
    return tmp_path / "image"


def children(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if stat.read_text().rpartition(")")[2].split()[1] == str(pid):
                found.append(int(stat.parent.name))
    return found


def test_the_archive_takes_nothing_from_the_system(packages, processes, ports, tmp_path):
    (tmp_path / "a folder").mkdir()
    processes.run("tar", "-C", tmp_path / "a folder", "-xf", packages.archive)
    [top] = (tmp_path / "a folder").iterdir()
    (tmp_path / "muster").symlink_to(top / "bin/muster")
    with contextlib.closing(Server(processes, ports, tmp_path / "data")) as server:
        server.program = tmp_path / "muster"
        server.start()
        env = {"MUSTER_SERVER": f"localhost:{server.port}", "PATH": f"{tmp_path}:/usr/bin:/bin"}
        processes.spawn("muster", "work", "shout", "--", "muster", "step", "up", "--", "sh", "-c",
                        'echo "hi$LD_LIBRARY_PATH$TZDIR"', env=env | {"LD_LIBRARY_PATH": ""})
        assert processes.run("muster", "add", "shout", "", "--wait", env=env).stdout == "hi\n"

        process = Path(f"/proc/{server.process.pid}")
        loaded = re.findall(r" (/.*\.so[.\d]*)$", (process / "maps").read_text(), re.M)
        assert {Path(path).parent for path in loaded} == {top / "lib"}
        assert (process / "comm").read_text() == "muster\n"
        server.stop()
    assert re.search(r"^glibc=.*^tzdata=", (top / "licenses/SOURCES").read_text(), re.M | re.S)


def test_docker_and_oci_tools_find_the_same_image(packages):
    with tarfile.open(packages.image) as tar:
        def read(name):
            return json.load(tar.extractfile(name))

        def blob(descriptor):
            return "blobs/" + descriptor["digest"].replace(":", "/")

        [entry] = read("index.json")["manifests"]
        manifest = read(blob(entry))
        name = container("StatefulSet", kubernetes())["image"]
        assert read("manifest.json") == [{"Config": blob(manifest["config"]), "RepoTags": [name],
                                          "Layers": [blob(each) for each in manifest["layers"]]}]
        assert entry["annotations"]["io.containerd.image.name"] == "docker.io/library/" + name


@needs_root
def test_the_image_does_not_serve_unguarded(image, processes):
    assert "refusing to bind" in processes.run(RUN_IMAGE, image, expect=2).stderr


@needs_root
def test_the_image_runs_a_node_and_the_manifests_worker(image, processes, ports, tmp_path):
    etc, secrets = image / "bundle/rootfs/etc", tmp_path / "secrets"
    processes.run(shutil.copy(PACKAGING / "make-secrets", tmp_path),
                  env={"PATH": f"{BUILD}/bin:/usr/bin:/bin"})
    assert secrets.stat().st_mode & 0o077 == 0
    for name in ("muster.json", "muster.pem", "muster.key", "ca.pem"):
        shutil.copy(secrets / name, etc / "muster")
    (etc / "hosts").write_text("127.0.0.1 muster\n")

    port, http_port = ports.take(), ports.take()
    node = processes.spawn(RUN_IMAGE, image, env={
        "MUSTER_CONFIG": "/etc/muster/muster.json", "MUSTER_BIND": "127.0.0.1", "MUSTER_PORT": port,
        "MUSTER_HTTP_PORT": http_port, "MUSTER_CLUSTER_PORT": ports.take()})
    eventually(lambda: "serving on" in node.stderr, "the node to serve")
    web = Web(SimpleNamespace(http_port=http_port),
              tls=ssl.create_default_context(cafile=secrets / "ca.pem"))
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        get = container("StatefulSet", kubernetes())[probe]["httpGet"]
        assert (get["scheme"], web.ask(f"GET {get['path']}").status) == ("HTTPS", 200)

    aim = {"MUSTER_SERVER": f"muster:{port}", "MUSTER_TLS_CA": "/etc/muster/ca.pem"}
    as_worker = aim | dict([(secrets / "worker.env").read_text().strip().split("=")])

    def muster(*arguments):
        token = (secrets / "admin.token").read_text().strip()
        return processes.run(RUN_IMAGE, image, *arguments, env=aim | {"MUSTER_TOKEN": token}).stdout

    worker = processes.spawn(RUN_IMAGE, image, *container("Deployment", kubernetes())["args"],
                             env=as_worker)
    assert muster("add", "shout", "hello", "--wait") == "HELLO"
    muster("cron", "set", "nightly", "30 2 * * *", "shout", "--tz", "Asia/Kolkata")
    assert "21:00" in muster("cron", "list")

    shell = processes.spawn(RUN_IMAGE, image, "work", "sh", "--", "sh", env=as_worker)
    assert muster("add", "sh", "id -un; touch /file 2>&1; TZ=Asia/Tokyo date -d@0 +%H",
                  "--wait") == "muster\ntouch: /file: Read-only file system\n09\n"

    # A keeper that is killed leaves its command to the container's first process.
    [first] = children(shell.pid)
    assert re.search(r"^NSpid:.*\s1$", Path(f"/proc/{first}/status").read_text(), re.M)
    [program] = children(first)
    muster("add", "sh", "touch started; exec sleep 600", "--attempts", 1)
    eventually((image / "volume/started").exists, "the command to start")
    [keeper] = children(program)
    [command] = children(keeper)
    os.kill(keeper, signal.SIGKILL)
    eventually(lambda: not Path(f"/proc/{command}").exists(), "the orphan to be reaped")

    assert [each.stop() for each in (shell, worker, node)] == [0, 0, 0]
    assert node.stderr.rstrip().endswith("stopped")
    assert (image / "volume/muster-data").stat().st_uid == 65532
