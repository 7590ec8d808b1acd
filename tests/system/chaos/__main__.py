import argparse
import random
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from harness.network import NoNamespaces

from . import verdict
from .overload import overload
from .run import run
from .soak import soak
from .sweep import POINTS, Point, sweep


def main():
    options = _parse()
    # So that the nodes, which have sessions of their own, end with this process.
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        if options.mode == "check":
            return verdict.judge(options.history)
        return _in_folder(options.dir, {
            None: lambda folder: run(folder, options.seconds or 60, options.seed),
            "overload": lambda folder: overload(folder, options.seconds or 10),
            "soak": lambda folder: soak(folder, options.seconds or 1200),
            "sweep": lambda folder: sweep(folder, options.seconds or 60, options.point or POINTS,
                                          [options.nodes] if options.nodes else [1, 3]),
        }[options.mode])
    except NoNamespaces as refusal:
        print(f"chaos: it needs root, a user namespace or sudo: {refusal}", file=sys.stderr)
    except (OSError, ValueError) as error:
        print(f"chaos: {error}", file=sys.stderr)
    return verdict.UNFINISHED


def _parse():
    parser = argparse.ArgumentParser(prog="scripts/chaos", add_help=False)
    parser.add_argument("mode", nargs="?", choices=["check", "overload", "soak", "sweep"])
    parser.add_argument("history", nargs="?", type=Path)
    parser.add_argument("--seconds", type=_seconds)
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    parser.add_argument("--dir", type=Path)
    parser.add_argument("--point", type=_point, action="append")
    parser.add_argument("--nodes", type=int, choices=[1, 3])
    options = parser.parse_args()
    if (options.mode == "check") != (options.history is not None):
        parser.error("`check`, and nothing else, takes the file of a history")
    if options.mode != "sweep" and (options.point or options.nodes):
        parser.error("--point and --nodes are for `sweep`")
    return options


def _point(text):
    try:
        return Point.parse(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not BYTESxQUEUESxDEPTH, with 16 B to 16 MiB and 1 to 1,000 queues"
        ) from None


def _seconds(text):
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _in_folder(given, work):
    """A folder that was not asked for is kept only if there is something to look into."""
    folder = given.resolve() if given else Path(tempfile.mkdtemp(prefix="muster-chaos-"))
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise ValueError(f"{folder} is not empty")
    status = work(folder)
    if status == verdict.PASSED and not given:
        shutil.rmtree(folder)
    else:
        print(f"What it recorded, and the nodes' logs and folders, are in {folder}")
    return status


sys.exit(main())
