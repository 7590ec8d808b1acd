import argparse
import json
import os
import signal
import subprocess
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from . import (
    actors, apis, goals, handlers, machine, plot, report, scale, shapes, tasks, topics, trials,
    workers,
)
from .deployment import BenchError, System, deploy, listens
from .features import interfaces
from .measure import Rig, Run, at_rest, under_load, workloads
from .rounds import Contest, take_turns
from .systems import running_at, systems

MEASUREMENTS = [
    "apis", "features", "handlers", "commands", "shapes", "large", "backlog", "rest", "failover",
    "elections", "catch-up", "topics", *scale.TRIALS, *tasks.ROWS, *actors.ROWS, *workers.ROWS,
]


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: int
    rest_seconds: int
    kills: int
    busy_seconds: int
    backlog: int
    standing: list[int]
    task_sizes: tasks.Sizes


FULL = Effort(rounds=3, seconds=3, rest_seconds=10, kills=10, busy_seconds=20, backlog=1_000_000,
              standing=[1_000_000, 10_000_000],
              task_sizes=tasks.Sizes(seconds=3, steps=1000, turns=400, short=100, long=10_000,
                                     beside=1000, sleepers=1_000_000))
QUICK = Effort(rounds=1, seconds=1, rest_seconds=1, kills=1, busy_seconds=1, backlog=20_000,
               standing=[20_000],
               task_sizes=tasks.Sizes(seconds=0.1, steps=20, turns=10, short=10, long=50,
                                      beside=20, sleepers=2000))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be positive")
    return int(text)


def served_port(text: str) -> int:
    if not 0 < int(text) < 65536 or not listens(int(text)):
        raise argparse.ArgumentTypeError(f"nothing listens on port {text} of 127.0.0.1")
    return int(text)


def output_file(text: str) -> Path:
    if Path(text).is_dir() or not os.access(Path(text).parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write {text}")
    return Path(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("rows", nargs="*", metavar="ROW", help="what to measure (everything)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--quick", action="store_true", help="a little of each, to check it works")
    parser.add_argument("--rounds", type=positive, help="runs of each workload on each system")
    parser.add_argument("--seconds", type=positive, help="the measured time of a run")
    parser.add_argument("--dir", type=Path, help="a folder on the disk to measure (build/)")
    parser.add_argument("--json", type=output_file, help="where to write every run")
    parser.add_argument("--plot", type=output_file, help="where to draw the plot (build/bench.svg)")
    parser.add_argument("--disque", type=served_port, action="append", default=[], metavar="PORT",
                        help="also measure the server on this port of 127.0.0.1")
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
    if {"tasks", "objects"} & set(options.rows):
        version = tasks.node_version(options.build)
        if int(version.split(".")[0]) < tasks.OLDEST_NODE:
            parser.error(f"Restate's SDK needs Node.js {tasks.OLDEST_NODE} or later, and this is "
                         f"{version}; put one on the PATH, or micromamba, which will install one")
    options.effort = QUICK if options.quick else FULL
    if options.seconds:
        sizes = replace(options.effort.task_sizes, seconds=options.seconds)
        options.effort = replace(options.effort, task_sizes=sizes)
    options.rig = Rig(options.build, options.dir, options.rounds or options.effort.rounds,
                      options.seconds or options.effort.seconds)
    return options


def run_round(system: System, rig: Rig) -> list[Run]:
    runs = []
    with deploy(system, rig.folder) as deployment:
        for workload in workloads(system.nodes):
            runs.append(run := under_load(system, deployment, workload, rig))
            print(f"{run.workload}, {run.system}: {run.jobs_per_s:,.0f}/s", file=sys.stderr)
    return runs


def run_rounds(compared: list[System], rig: Rig) -> list[Run]:
    """A peer's round that fails is reported, and run once more. Muster's is not."""
    runs = []
    for system in take_turns(compared, rig.rounds):
        try:
            runs += run_round(system, rig)
        except BenchError as error:
            if system.protocol == "disque":
                raise
            print(f"bench: {error}", file=sys.stderr)
            show(f"A round failed, and was run again. {str(error).splitlines()[0]}")
            runs += run_round(system, rig)
    return runs


def version_of(system: System) -> str:
    if system.version is None:
        return ""
    words = subprocess.check_output(list(map(str, system.version)), text=True).split()
    return next(word for word in words if "." in word).lstrip("v=")


def show(section: str) -> None:
    """Each part is printed when it is known, so that a later failure does not lose it."""
    print(section, end="\n\n", flush=True)


def show_terms(chosen: list[System]) -> None:
    terms = [[system.name, version_of(system), system.synced] for system in chosen]
    show(report.table(["system", "version", "synced before it answers"], terms))


def compare(chosen: list[System], rig: Rig, sync_ms: float) -> list[Run]:
    show_terms(chosen)
    runs = []
    for nodes in sorted({system.nodes for system in chosen}):
        alike = run_rounds([system for system in chosen if system.nodes == nodes], rig)
        show(report.load_tables(alike))
        if nodes == 1:
            show(report.idle_in_syncs(alike, sync_ms))
        runs += alike
    return runs


def measure(row: str, rig: Rig, effort: Effort, scores: goals.Scores) -> object:
    """Adds to `scores` those that the goals may be about."""
    def held(contest: Contest) -> Contest:
        show(report.contest_table(contest))
        scores.update(goals.contest_scores(contest))
        return contest

    known = {system.row: system for system in systems(rig.build)}
    cluster, folder = known["muster-3"], rig.folder
    if row in tasks.ROWS:
        return measure_tasks(row, known["muster"], rig, effort.task_sizes, scores)
    if row in actors.ROWS:
        return measure_actors(row, known["muster"], rig, effort, scores)
    if row in workers.ROWS:
        seconds = effort.task_sizes.seconds
        return held(workers.measure(row, known["muster"], known["redis"], rig, seconds))
    match row:
        case "apis":
            return list(map(held, apis.measure(known["muster"], rig)))
        case "features":
            timings = interfaces.measure(known["muster"], rig, effort.backlog / FULL.backlog)
            show("\n\n".join(map(report.features_table, timings)))
            return timings
        case "handlers":
            return held(handlers.embedded(known["redis"], rig, effort.backlog // 10))
        case "commands":
            return held(handlers.commands(known["muster"], rig, effort.backlog // 200))
        case "shapes":
            return held(shapes.shapes(known["muster"], rig))
        case "large":
            compared = [known[name] for name in ("redis", "valkey", "muster") if name in known]
            return held(shapes.large(compared, rig))
        case "backlog":
            backlogs = shapes.backlogs(known["muster"], rig, effort.standing)
            show(report.backlog_tables(backlogs))
            for backlog in backlogs:
                scores.update(goals.contest_scores(backlog.contest))
            return backlogs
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
            elections = trials.elections(cluster, folder, rig.driver, effort.busy_seconds)
            show(report.elections_table(elections))
            return elections
        case "catch-up":
            catch_up = trials.catch_up(cluster, folder, rig.driver, effort.backlog)
            show(report.catch_up_table(catch_up))
            return catch_up
        case "topics":
            driver = rig.program("muster-log")
            logs = topics.measure(
                known, folder, driver, rig.rounds, effort.backlog, 10 * effort.backlog)
            show(report.topics_tables(logs))
            return logs
        case _:
            finding = scale.TRIALS[row](known["muster"], folder, effort.backlog)
            show(report.finding_table(finding))
            return finding


def measure_tasks(
    row: str, muster: System, rig: Rig, sizes: tasks.Sizes, scores: goals.Scores
) -> object:
    match row:
        case "tasks":
            show(f"With {tasks.libraries(rig.build)}.")
            show_terms(compared := tasks.compared(muster))
            figures = tasks.beside_peers(compared, rig, sizes)
            show(report.peers_table("Tasks: the same ones on each system, in TypeScript.", figures))
            scores.update(goals.peer_scores(figures, f"turns:{sizes.turns}"))
            scores.update(goals.rate_scores("many", figures, "many"))
            for workload in ("lone", f"steps:{sizes.steps}"):
                scores.update(goals.time_scores(workload, figures, workload))
        case "turns":
            show(report.turns_table(figures := tasks.turns(muster, rig, sizes)))
            scores.update(goals.time_scores("A turn", figures, "ms"))
        case "resume":
            show(report.resume_table(figures := tasks.resume(muster, rig, sizes)))
        case "one-slot":
            show(report.one_slot_table(figures := tasks.one_slot(muster, rig, sizes)))
            scores.update(goals.time_scores("One slot, p50", figures, "p50"))
        case _:
            show(report.warm_table(memory := tasks.warm(muster, rig, sizes)))
            return memory
    return figures


def measure_actors(
    row: str, muster: System, rig: Rig, effort: Effort, scores: goals.Scores
) -> object:
    if row == "actors":
        show(report.contest_table(contest := actors.embedded(rig, effort.backlog // 10)))
        scores.update(goals.contest_scores(contest))
        return contest
    if row == "objects":
        _, restate, _ = tasks.compared(muster)
        figures = actors.beside_restate(muster, restate, rig, effort.task_sizes.seconds)
        show(report.peers_table("Objects: asks of counters, from TypeScript.", figures))
        scores.update(goals.rate_scores("Objects", figures, "many"))
        return figures
    finding = (actors.active(muster, rig, effort.backlog) if row == "active"
               else actors.takeover(muster, rig))
    show(report.finding_table(finding))
    return finding


def main() -> None:
    options = parse_arguments()
    rig: Rig = options.rig
    results: dict[str, object] = {}

    def record(name: str, result: object) -> None:
        results[name] = result
        if options.json:
            options.json.write_text(json.dumps(results, default=asdict, indent=2))

    sync_ms = machine.sync_ms(rig.folder)
    results["machine"] = machine.describe(rig.folder, sync_ms)
    show(f"Machine: {results['machine']}.")
    show(f"Median (lowest–highest) of {rig.rounds} × {rig.seconds} s; 128-byte bodies.")
    chosen = [system for system in systems(rig.build) if system.row in options.rows]
    chosen += map(running_at, options.disque)
    record("runs", runs := compare(chosen, rig, sync_ms) if chosen else [])
    if runs:
        unsynced = {system.name for system in chosen if not system.synced.startswith("every")}
        plot.draw(runs, unsynced, path := options.plot or rig.build / "bench.svg")
        show(f"The plot is in {path}.")
    scores = goals.run_scores(runs)
    for row in MEASUREMENTS:
        if row in options.rows:
            record(row, measure(row, rig, options.effort, scores))
    standings = goals.standings(scores)
    if standings and not options.quick:  # Its runs are too short to be judged.
        show(report.goals_table(standings))


if __name__ == "__main__":
    # Unwinding is what stops the servers.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
