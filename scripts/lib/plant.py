"""Shows that a checker can fail. See scripts/plant.

All the bugs go into one copy of the tree, each behind a switch, so that one build serves them all.
"""

import argparse
import os
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUGS: dict[str, dict[str, str]] = tomllib.loads((ROOT / "tests/plant/bugs.toml").read_text())
SWITCH = "PLANTED_BUG"
INCLUDES = "#include <cstdlib>\n#include <string_view>\n"
CAUGHT_ALL, SURVIVED, UNFINISHED = 0, 1, 2

# Runs with that bug switched on, and returns the first violation, if there is one.
Checker = Callable[[str], str | None]


class Unfinished(Exception):
    """It cannot be said whether the checker catches the bugs."""


def planted_sources(root: Path) -> dict[str, str]:
    """The text of each file that has a bug, by its path."""
    sources: dict[str, str] = {}
    for name, bug in BUGS.items():
        path = bug["file"]
        text = sources.get(path) or INCLUDES + (root / path).read_text()
        if text.count(bug["old"]) != 1:
            raise Unfinished(f"{name} no longer applies: {path} must have {bug['old']!r} once")
        switch = (f'[] {{ static const char* const bug = std::getenv("{SWITCH}"); '
                  f'return bug != nullptr && std::string_view{{bug}} == "{name}"; }}()')
        sources[path] = text.replace(bug["old"], bug["new"].replace("PLANTED", switch))
    return sources


def copy_tree(copy: Path) -> None:
    """Writes only what differs, so that a second run rebuilds no more than it must."""
    planted = planted_sources(ROOT)
    for folder, subfolders, names in os.walk(ROOT):
        subfolders[:] = [name for name in subfolders
                         if not name.startswith(("build", ".", "node_modules", "muster-", "__"))]
        for name in names:
            source = Path(folder, name)
            if not source.is_file():
                continue
            path = str(source.relative_to(ROOT))
            content = planted[path].encode() if path in planted else source.read_bytes()
            target = copy / path
            if not target.exists() or target.read_bytes() != content:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)


def build(copy: Path, *targets: str) -> Path:
    folder = copy / "build"
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    subprocess.run(["cmake", "-S", copy, "-B", folder, "-G", "Ninja"],
                   stdout=subprocess.DEVNULL, check=True)
    subprocess.run(["cmake", "--build", folder, "--parallel", jobs, "--target", *targets],
                   stdout=sys.stderr, check=True)
    return folder


def simulator(copy: Path, seeds: int) -> Checker:
    program = build(copy, "muster-simulate") / "tests/bin/muster-simulate"

    def check(bug: str) -> str | None:
        with subprocess.Popen([program, "--count", str(seeds)], env={**os.environ, SWITCH: bug},
                              stdout=subprocess.PIPE, text=True) as run:
            for line in run.stdout or ():
                if line.startswith("seed "):
                    run.kill()
                    return line.strip()
        if run.returncode != 0:
            raise Unfinished(f"the simulator exited with {run.returncode}, and named no seed")
        return None

    return check


def chaos(copy: Path, seconds: int) -> Checker:
    folder = build(copy, "muster_cli", "sync-shim", "clock-shim")

    def check(bug: str) -> str | None:
        # The folders that a failed run keeps stay within the copy.
        environment = {**os.environ, SWITCH: bug, "MUSTER_BUILD_DIR": str(folder),
                       "TMPDIR": str(folder)}
        run = subprocess.run([ROOT / "scripts/chaos", "--seconds", str(seconds), "--seed", "1"],
                             env=environment, stdout=subprocess.PIPE, text=True)
        violations = [line for line in run.stdout.splitlines() if line.startswith("VIOLATION")]
        if run.returncode != 0 and not violations:
            raise Unfinished(f"scripts/chaos exited with {run.returncode}:\n{run.stdout}")
        return "; ".join(violations) or None

    return check


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/plant", add_help=False)
    parser.add_argument("bugs", nargs="*", metavar="BUG")
    checkers = parser.add_mutually_exclusive_group()
    checkers.add_argument("--seeds", type=positive, default=500)
    checkers.add_argument("--chaos", type=positive, metavar="SECONDS")
    checkers.add_argument("--list", action="store_true")
    options = parser.parse_intermixed_args()
    for bug in options.bugs:
        if bug not in BUGS:
            parser.error(f"there is no bug '{bug}'; --list names them")
    return options


def plant(options: argparse.Namespace) -> int:
    if options.list:
        planted_sources(ROOT)
        print("\n".join(BUGS))
        return CAUGHT_ALL
    copy = ROOT / "build-plant"
    copy_tree(copy)
    check = chaos(copy, options.chaos) if options.chaos else simulator(copy, options.seeds)
    status = CAUGHT_ALL
    for bug in options.bugs or BUGS:
        violation = check(bug)
        print(f"{bug}: {violation or 'SURVIVED'}", flush=True)
        if violation is None:
            status = SURVIVED
    if violation := check("none"):
        raise Unfinished(f"the checker also fails with no bug: {violation}")
    print("With no bug, no violation.")
    return status


if __name__ == "__main__":
    try:
        sys.exit(plant(parse()))
    except (Unfinished, OSError, subprocess.CalledProcessError) as error:
        print(f"plant: {error}", file=sys.stderr)
        sys.exit(UNFINISHED)
