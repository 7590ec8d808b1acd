"""Threads, values, the bounds on warm handlers, and stopping, in the Python client."""

import sys
from pathlib import Path

import pytest

from harness import ROOT, SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="the client has no C++ in it")


@pytest.mark.parametrize("scenario", [
    "kept_values", "refused_values", "values_of_the_last_release", "pooled_threads", "late_thread",
    "busy_handler", "failing_branch", "bounds", "many_sleepers", "resources", "swallowers",
    "swallowed_in_an_action", "stopping_a_loop", "forked_steps", "floods", "refused_write",
    "bad_arguments", "writing_branches", "short_sleeps",
])
def test_a_python_task_copes_with(scenario, new_server, processes):
    play(scenario, new_server("--shards", 1), processes)


def test_a_python_task_leaves_no_thread_behind_in_an_upgrade(new_server, processes):
    play("failures_in_an_upgrade", new_server("--shards", 1, "--max-level", 2), processes)


def play(scenario, server, processes):
    ran = processes.run(
        sys.executable, Path(__file__).with_name("python_tasks.py"), scenario, "tasks",
        env={"MUSTER_SERVER": server.address, "PYTHONPATH": ROOT / "clients/python"})
    assert ran.stderr == ""
