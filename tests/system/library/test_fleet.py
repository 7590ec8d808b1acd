"""examples/fleet/ does what it says that it shows."""

import re

from harness import ROOT, program


def test_a_fleet_loses_a_worker_and_not_a_cent(processes, tmp_path):
    printed = processes.run(ROOT / "examples/fleet/run", tmp_path / "logs", timeout=600,
                            env={"MUSTER_BUILD_DIR": program("muster").parents[1]}).stdout
    paid, declined, deposited, left, earned, metered = map(
        int, re.findall(r"^ +(\d+)  (?:rides|cents) ", printed, re.MULTILINE))

    # Scooter 7 misses the second half of the 20 rounds.
    assert paid + declined == 50 * 20 - 10
    assert paid > declined > 0
    assert left + earned == deposited == 20 * 14_000
    assert earned == metered
    assert '"online":false' in printed
