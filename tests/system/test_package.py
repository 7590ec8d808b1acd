"""The installed CMake package, as another project uses it."""

import shutil

import pytest

from harness import BUILD, ROOT, SANITIZED

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(user CXX)
find_package(muster REQUIRED)
add_executable(greet function_handler.cpp)
target_link_libraries(greet muster::muster muster::supervisors)
"""


@pytest.mark.skipif(SANITIZED, reason="the other project would need the same sanitizers")
def test_another_project_finds_and_links_the_installed_package(processes, tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    shutil.copy(ROOT / "examples/function_handler.cpp", tmp_path)

    processes.run("cmake", "--install", BUILD, "--prefix", prefix)
    processes.run("cmake", "-S", tmp_path, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    processes.run("cmake", "--build", build, timeout=300)
    assert processes.run(build / "greet").stdout == "Hello, world!\n"
    processes.run(prefix / "bin/muster", "--help")
