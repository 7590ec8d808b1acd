"""examples/agent/ does in each language what it says that it shows."""

import itertools
import re

import pytest

from harness import ROOT, program

PAGES = range(1, 301)
REPLIES = [*(f"Reading page {page}." for page in PAGES), "May I publish?", "Published."]


@pytest.mark.parametrize("language", ["cpp", "python", "typescript"])
def test_an_agent_goes_through_a_redeploy_and_repeats_nothing(language, processes, tmp_path):
    logs = tmp_path / "logs"
    printed = processes.run(ROOT / "examples/agent/run", language, logs, timeout=300,
                            env={"MUSTER_BUILD_DIR": program("muster").parents[1]}).stdout
    report, memo = re.findall(r"^D-\S+$", printed, re.MULTILINE)
    old, new = (re.findall(r"^(began|ended) (\S+)/0/(\S+)$", (logs / name).read_text(), re.M)
                for name in ("release-1.log", "release-2.log"))

    def calls(events, job):
        return [step for event, task, step in events if event == "began" and task == job]

    # Each tool ran once, under one release or the other, and only a new task was screened.
    assert calls(old, report) and calls(new, report)
    assert sorted(calls(old + new, report)) == sorted([
        *(f"turn-{page}/{tool}" for page in PAGES for tool in ("fetch", "search")),
        "turn-301/publish"])
    assert calls(new, memo)[0] == "screen"
    assert any(one[0] == other[0] == "began" for one, other in itertools.pairwise(old)), (
        "no two tools ran side by side")

    assert (logs / "report.tokens").read_text().split() == " ".join(REPLIES).split()
    assert (logs / "report.log").read_text().splitlines() == [
        f"turn {turn}: {reply}" for turn, reply in enumerate(REPLIES, 1)]

    # Only the task that was approved has published.
    assert re.findall(r"--wait\n(.*)", printed) == ["Published.", "Aborted.", "Nobody answered."]
    assert [task for event, task, step in new if step.endswith("/publish")] == [report] * 2

    counts = [int(count) for count in re.findall(r"^ +(\d+)  ", printed, re.MULTILINE)]
    assert counts == [len(old) / 2, len(new) / 2, 0, 2, 904, 904]
