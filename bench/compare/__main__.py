import argparse
import json
import signal
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from . import machine, report, scale, topics, trials
from .deployment import BenchError, System, deploy
from .measure import Run, at_rest, under_load, workloads
from .systems import systems

MEASUREMENTS = ["rest", "failover", "elections", "catch-up", "topics", *scale.TRIALS]


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: int
    rest_seconds: int
    kills: int
    busy_seconds: int
    backlog: int


FULL = Effort(rounds=3, seconds=3, rest_seconds=10, kills=10, busy_seconds=20, backlog=1_000_000)
QUICK = Effort(rounds=1, seconds=1, rest_seconds=1, kills=1, busy_seconds=1, backlog=20_000)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be positive")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("rows", nargs="*", metavar="ROW", help="what to measure (everything)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--quick", action="store_true", help="a little of each, to check it works")
    parser.add_argument("--rounds", type=positive, help="runs of each workload on each system")
    parser.add_argument("--seconds", type=positive, help="the measured time of a run")
    parser.add_argument("--dir", type=Path, help="a folder on the disk to measure (build/)")
    parser.add_argument("--json", type=argparse.FileType("w"), help="where to write every run")
    options = parser.parse_intermixed_args()
    options.build = options.build.resolve()
    options.dir = (options.dir or options.build).resolve()
    if not options.dir.is_dir():
        parser.error(f"{options.dir} is not a folder")
    rows = [system.row for system in systems(options.build)] + MEASUREMENTS
    for row in options.rows:
        if row not in rows:
            parser.error(f"there is no row {row!r}; there are: {' '.join(rows)}")
    options.rows = options.rows or rows
    options.effort = QUICK if options.quick else FULL
    options.rounds = options.rounds or options.effort.rounds
    options.seconds = options.seconds or options.effort.seconds
    options.driver = options.build / "bin" / "muster-lifecycle"
    return options


def run_rounds(compared: list[System], options: argparse.Namespace) -> list[Run]:
    runs = []
    for number in range(options.rounds):
        # The systems take turns to go first, so that a drift in the machine favours none.
        first = number % len(compared)
        for system in compared[first:] + compared[:first]:
            with deploy(system, options.dir) as deployment:
                for workload in workloads(system.nodes):
                    run = under_load(system, deployment, workload, options.driver, options.seconds)
                    runs.append(run)
                    print(
                        f"round {number + 1} of {options.rounds}, {run.workload}, {run.system}: "
                        f"{run.jobs_per_s:,.0f}/s", file=sys.stderr,
                    )
    return runs


def version_of(system: System) -> str:
    words = subprocess.check_output(list(map(str, system.version)), text=True).split()
    return next(word for word in words if "." in word).lstrip("v=")


def show(section: str) -> None:
    """Each part is printed when it is known, so that a later failure does not lose it."""
    print(section, end="\n\n", flush=True)


def compare(chosen: list[System], options: argparse.Namespace) -> dict[str, object]:
    terms = [[system.name, version_of(system), system.synced] for system in chosen]
    show(f"Median (lowest–highest) of {options.rounds} × {options.seconds} s; 128-byte bodies.")
    show(report.table(["system", "version", "synced before it answers"], terms))
    runs = []
    for nodes in sorted({system.nodes for system in chosen}):
        alike = run_rounds([system for system in chosen if system.nodes == nodes], options)
        show(report.load_tables(alike))
        runs += alike
    return {"systems": terms, "runs": runs}


def measure(row: str, options: argparse.Namespace) -> object:
    known = {system.row: system for system in systems(options.build)}
    cluster, folder, effort = known["muster-3"], options.dir, options.effort
    match row:
        case "rest":
            rests = [at_rest(known[name], folder, effort.rest_seconds)
                     for name in ("muster", "redis")]
            show(report.rest_table(rests))
            return rests
        case "failover":
            failover = trials.failover(cluster, folder, effort.kills)
            show(report.failover_table(failover))
            return failover
        case "elections":
            elections = trials.elections(cluster, folder, options.driver, effort.busy_seconds)
            show(report.elections_table(elections))
            return elections
        case "catch-up":
            catch_up = trials.catch_up(cluster, folder, options.driver, effort.backlog)
            show(report.catch_up_table(catch_up))
            return catch_up
        case "topics":
            driver = options.driver.with_name("muster-log")
            logs = topics.measure(
                known, folder, driver, options.rounds, effort.backlog, 10 * effort.backlog)
            show(report.topics_tables(logs))
            return logs
        case _:
            finding = scale.TRIALS[row](known["muster"], folder, effort.backlog)
            show(f"{finding.title}\n\n{report.table(finding.heading, finding.rows)}")
            return finding


def main() -> None:
    options = parse_arguments()
    results: dict[str, object] = {"machine": machine.describe(options.dir)}
    show(f"Machine: {results['machine']}.")
    if chosen := [system for system in systems(options.build) if system.row in options.rows]:
        results |= compare(chosen, options)
    results |= {row: measure(row, options) for row in MEASUREMENTS if row in options.rows}
    if options.json:
        with options.json as file:
            json.dump(results, file, default=asdict, indent=2)


if __name__ == "__main__":
    # Unwinding is what stops the servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
