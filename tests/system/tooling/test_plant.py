"""The bugs of scripts/plant keep up with the code that they are planted in."""

import shutil

from harness import ROOT


def test_each_bug_still_applies(processes):
    names = processes.run(ROOT / "scripts/plant", "--list").stdout.split()
    assert "skip-the-fence-check" in names


def test_a_bug_that_no_longer_applies_is_named(processes, tmp_path):
    tree = tmp_path / "tree"
    for folder in ("runtime", "scripts/lib", "tests/plant"):
        shutil.copytree(ROOT / folder, tree / folder)
    shutil.copy(ROOT / "scripts/plant", tree / "scripts")
    (tree / "runtime/shard/sessions.cpp").write_text("// Rewritten.\n")
    refusal = processes.run(tree / "scripts/plant", "--list", expect=2).stderr
    assert "session-applies-a-repeat no longer applies" in refusal
