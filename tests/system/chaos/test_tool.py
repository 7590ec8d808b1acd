"""The parts of scripts/chaos that a run cannot show to be wrong."""

import time

import pytest

from harness import ROOT, fields
from harness.history import History
from harness.load import Load

from .clock import WallClock
from .soak import Sample, find_drifts
from .verdict import DRAINED


@pytest.fixture
def check(processes):
    return lambda path, expect: processes.run(ROOT / "scripts/chaos", "check", path, expect=expect)


def test_a_saved_history_is_checked_again(server, check, tmp_path):
    path = tmp_path / "history.jsonl"
    with path.open("w") as file, Load(server, history=(history := History(file))) as load:
        load.wait_for_progress(20)
        load.drain()
        history.note(DRAINED)
    lines = path.read_text().splitlines()
    assert "100.00% answered" in check(path, expect=0).stdout

    path.write_text("\ufeff" + "\r\n\r\n".join(lines))
    check(path, expect=0)
    path.write_text("\n".join(line for line in lines if '"GETJOB"' not in line))
    assert "VIOLATION: answered, and lost" in check(path, expect=1).stdout
    path.write_text("\n".join(lines[:-1]))
    assert "the history ends early" in check(path, expect=2).stdout
    path.write_text("\n".join([lines[0], lines[1][:-5]]))
    assert "line 2 of" in check(path, expect=2).stderr
    path.write_text("")
    assert "holds no call" in check(path, expect=2).stderr


def test_a_running_node_sees_its_wall_clock_step(new_server, tmp_path):
    server = new_server(start=False, env={"ASAN_OPTIONS": "verify_asan_link_order=0"})
    clock = WallClock(server, tmp_path / "clock")
    server.start()
    for days in (2, -3):
        clock.set_off(days * 86_400)
        added = fields(server.call("SHOW", server.call("ADDJOB", "q", "x", 0)))["ctime"] / 1e9
        assert round((added - time.time()) / 86_400) == days


@pytest.mark.parametrize("shape, drifts", [
    ({}, []),
    ({"memory": lambda second: 100 + second / 10}, ["memory"]),
    ({"disk": lambda second: second % 60 + second / 2}, ["disk"]),
    ({"cpu": lambda second: second ** 2}, ["cost"]),
    ({"jobs": lambda second: 100 * second ** 0.6}, ["jobs"]),
])
def test_a_soak_tells_a_drift_from_a_saw_tooth(shape, drifts):
    series = {"memory": lambda second: min(second, 200), "disk": lambda second: 200 + second % 130,
              "jobs": lambda second: 100 * second, "cpu": lambda second: second / 10} | shape
    samples = [Sample(second, **{name: at(second) for name, at in series.items()})
               for second in range(1200)]
    assert [drift.split()[0] for drift in find_drifts(samples)] == drifts
