"""Muster as others get it: installed by CMake, fetched into their build, and as a .deb."""

import os
import re
import shlex
import shutil

import pytest

from harness import BUILD, ROOT, SANITIZED, eventually

pytestmark = pytest.mark.skipif(SANITIZED, reason="nobody installs or links a sanitized build")

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(user CXX)
{}
add_executable(greet main.cpp)
target_link_libraries(greet muster::muster muster::supervisors)
"""

FETCH = """
list(APPEND CMAKE_MODULE_PATH ${{CMAKE_SOURCE_DIR}})
include(FetchContent)
FetchContent_Declare(muster GIT_REPOSITORY file://{} GIT_TAG main)
FetchContent_MakeAvailable(muster)
"""


@pytest.fixture
def configure(processes, tmp_path):
    """Makes a project of the README's program, and returns its build folder."""
    def run(finding, *options):
        source, build = tmp_path / "user", tmp_path / "build"
        source.mkdir()
        (source / "CMakeLists.txt").write_text(PROJECT.format(finding))
        (source / "Dependencies.cmake").write_text("message(FATAL_ERROR \"not Muster's\")")
        readme = (ROOT / "README.md").read_text()
        (source / "main.cpp").write_text(re.search(r"```cpp\n(.*?)```", readme, re.S)[1])
        processes.run("cmake", "-S", source, "-B", build, "-GNinja", *options, timeout=300)
        return build

    return run


def test_another_project_finds_and_links_the_installed_package(processes, configure, tmp_path):
    prefix = tmp_path / "prefix"
    processes.run("cmake", "--install", BUILD, "--prefix", prefix)
    build = configure("find_package(muster REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")
    processes.run("cmake", "--build", build, timeout=600)
    assert processes.run(build / "greet").stdout == "Hello, world!\n"
    processes.run(prefix / "bin/muster", "--help")


def test_another_project_fetches_it_and_builds_only_the_library(processes, configure, tmp_path):
    repository = tmp_path / "muster"
    repository.mkdir()
    shutil.copy(ROOT / "CMakeLists.txt", repository)
    # What is not here cannot be needed: the dashboard, the program, the scripts and the tests.
    for folder in "actors api cmake gateways protocol runtime supervisors tls".split():
        shutil.copytree(ROOT / folder, repository / folder)
    alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": 1}
    for step in ("init -b main", "add .", "-c user.name=test -c user.email=test commit -m all"):
        processes.run("git", "-C", repository, *step.split(), env=alone)

    build = configure(FETCH.format(repository))
    commands = processes.run("ninja", "-C", build, "-t", "commands").stdout
    assert "libmuster_api.a" in commands
    assert not re.search(r"\bnpm\b|muster_http|muster_sqs|-Werror", commands)
    if os.environ.get("MUSTER_WHOLE_EMBEDDING"):
        processes.run("cmake", "--build", build, "--parallel", os.cpu_count(), timeout=3600)
        assert processes.run(build / "greet").stdout == "Hello, world!\n"
    else:
        processes.run("ninja", "-C", build, "CMakeFiles/greet.dir/main.cpp.o", timeout=600)


def test_the_deb_serves_jobs_with_its_units_command(processes, ports, tmp_path):
    made = processes.run(ROOT / "scripts/package", "--from", BUILD, "--only", "deb", tmp_path,
                         timeout=600)
    deb, root = made.stdout.strip(), tmp_path / "root"
    processes.run("dpkg-deb", "--raw-extract", deb, root)
    depends = processes.run("dpkg-deb", "--field", deb, "Depends").stdout
    assert re.search(r"libraft0 \(>= 0\.22\.1\)", depends) and "librocksdb" in depends
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/muster/muster.json\n"
    for path in ("man/man1/muster.1.gz", "bash-completion/completions/muster",
                 "zsh/vendor-completions/_muster", "fish/vendor_completions.d/muster.fish"):
        assert (root / "usr/share" / path).stat().st_size > 100

    unit = (root / "lib/systemd/system/muster.service").read_text()
    words = shlex.split(re.search(r"^ExecStart=(.*)", unit, re.M)[1])
    command = [f"{root}{word}" if word.startswith("/") else word for word in words]
    port = ports.take()
    node = processes.spawn(*command, env={
        "MUSTER_DATA": tmp_path / "data", "MUSTER_PORT": port, "MUSTER_HTTP_PORT": ports.take(),
        "MUSTER_CLUSTER_PORT": ports.take()})
    eventually(lambda: "serving on" in node.stderr, "the node to serve")
    muster, aim = command[0], {"MUSTER_SERVER": f"127.0.0.1:{port}"}
    processes.spawn(muster, "work", "shout", "--", "tr", "a-z", "A-Z", env=aim)
    assert processes.run(muster, "add", "shout", "hello", "--wait", env=aim).stdout == "HELLO"
    assert node.stop() == 0
