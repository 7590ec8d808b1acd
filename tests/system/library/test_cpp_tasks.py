"""Tasks written in C++, on a worker node that is killed, as is its server."""

import json

import pytest

from harness import eventually, program

STEPS = list("abcdefghij")


@pytest.fixture
def stepper(processes, server, tmp_path):
    def start(steps, kind="function", lease_ms=700):
        return processes.spawn(
            program("stepper"), server.cluster_address, kind, lease_ms, *steps, cwd=tmp_path)

    return start


def add_task(server):
    return server.call("ADDJOB", "tasks", "", 0, "ATTEMPTS", 1000)


def result_of(server, job):
    status, result = eventually(lambda: server.call("WAITJOB", job, 1000))
    assert status == b"succeeded"
    return json.loads(result)


def recorded_once(workers):
    """The steps' values. Fails if a step ran after it was recorded, or if its value changed."""
    values = {}
    for line in "".join(worker.stdout for worker in workers).splitlines():
        what, _, value = line.partition(" ")
        if what == "ran":
            assert value not in values, f"{value} ran after it was recorded"
        elif what == "recorded":
            assert values.setdefault(value.partition("@")[0], value) == value
    return values


def kill_both_after(step, code, server, stepper, kind):
    worker = stepper([name + "!" * (name == step) for name in code], kind)
    eventually(lambda: f"recorded {step}@" in worker.stdout)
    worker.kill()
    server.kill()
    server.start()
    return worker


def test_a_task_killed_with_its_server_at_every_step_runs_no_recorded_step_again(server, stepper):
    job = add_task(server)
    workers = [kill_both_after(step, STEPS, server, stepper, "function") for step in STEPS]
    workers.append(stepper(STEPS))

    result = result_of(server, job)
    assert result == recorded_once(workers) and list(result) == STEPS
    assert "ran" not in workers[-1].stdout


def test_nor_does_one_whose_code_gains_loses_and_reorders_steps_meanwhile(server, stepper):
    job = add_task(server)
    # The step after which each version is killed, and its steps.
    versions = [
        ("a", "abcdefghij"), ("b", "abcdefghij"), ("x", "xabcdefghij"), ("c", "bxacdefghij"),
        ("e", "bacedfghij"), ("d", "cedbfghij"), ("f", "abcdefghij"), ("h", "fedcbahgij"),
        ("g", "agbhcdefij"), ("j", "xabcdefghji"),
    ]
    workers = [kill_both_after(step, code, server, stepper, "process") for step, code in versions]
    workers.append(stepper(STEPS, "process"))

    result = result_of(server, job)
    values = recorded_once(workers)
    assert result == {name: values[name] for name in STEPS}
    assert all(value.startswith(name + "@") for name, value in values.items())


def test_a_step_that_ends_while_its_server_is_down_keeps_its_work(server, stepper, tmp_path):
    job = add_task(server)
    worker = stepper(["a?", "b"], lease_ms=600_000)
    eventually(lambda: "ran a" in worker.stdout)
    server.kill()
    (tmp_path / "go").touch()
    # Its heartbeats have then been refused for as long as the step's record has.
    eventually(lambda: "returned a" in worker.stdout and "will keep trying" in worker.stdout)
    server.start()
    assert list(result_of(server, job)) == ["a", "b"]
    assert worker.stdout.count("ran a") == 1
