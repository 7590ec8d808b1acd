"""Usage: tidy.py BUILD_DIR FILE...

Runs clang-tidy on the files as the build compiles them, in parallel: each alone, or in a unity
build with the rest of its target. What passed is not checked again until its preprocessed text,
its flags, the configuration or clang-tidy itself changes.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = [
    "clang-tidy",
    "--quiet",
    f"--config-file={Path(__file__).resolve().parents[2] / '.clang-tidy'}",
    # The flags are GCC's, and so is the job of warning about what they name.
    "--extra-arg=-w",
    # Leaves out CMake's unity files, which end in .cxx and are nothing but includes of sources.
    '--line-filter=[{"name": ".cpp"}, {"name": ".hpp"}]',
]


class Checker:
    def __init__(self, build: Path) -> None:
        self._command = [*CLANG_TIDY, "-p", str(build)]
        self._version = subprocess.check_output([*CLANG_TIDY, "--version"])
        self._passed = build / "clang-tidy-passed"
        self._passed.mkdir(exist_ok=True)
        entries = json.loads((build / "compile_commands.json").read_text())
        self._entries: dict[Path, dict[str, str]] = {
            Path(entry["file"]).resolve(): entry for entry in entries
        }

    def units(self, sources: list[Path]) -> list[Path]:
        """The files that are compiled for these sources. The largest come first, to end in time."""
        unit_of = {
            Path(member).resolve(): unit
            for unit in self._entries
            if unit.parent.name == "Unity"
            for member in re.findall(r'^#include "(.+)"$', unit.read_text(), re.MULTILINE)
        }
        sizes: Counter[Path] = Counter()
        for source in sources:
            sizes[unit_of.get(source.resolve(), source)] += source.stat().st_size
        return [unit for unit, _ in sizes.most_common()]

    def check(self, source: Path) -> bool:
        key = self._key(source)
        if key and (self._passed / key).exists():
            return True
        run = subprocess.run([*self._command, source], capture_output=True, text=True)
        if run.returncode != 0:
            print(f"{source}: failed\n{run.stdout}{run.stderr}", flush=True)
            return False
        print(f"{source}: ok", flush=True)
        if key and key == self._key(source):  # It may have been edited meanwhile.
            (self._passed / key).touch()
        return True

    def _key(self, source: Path) -> str | None:
        """A digest of all that decides the outcome, or None if that cannot be known."""
        entry = self._entries.get(source.resolve())
        if entry is None:
            return None
        words = shlex.split(entry["command"])
        output = words.index("-o")
        del words[output:output + 2]
        # Checks also read comments (NOLINT) and the definitions of macros.
        text = subprocess.run(
            [*words, "-E", "-C", "-dD"], cwd=entry["directory"], capture_output=True
        )
        if text.returncode != 0:
            return None
        config = subprocess.check_output([*self._command, "--dump-config", source])
        parts = [self._version, repr([CLANG_TIDY, words]).encode(), config, text.stdout]
        return hashlib.sha256(b"\0".join(parts)).hexdigest()


def main() -> int:
    build, *sources = map(Path, sys.argv[1:])
    checker = Checker(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(checker.check, checker.units(sources)))
    print(f"{sum(passed)} of {len(passed)} files passed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
