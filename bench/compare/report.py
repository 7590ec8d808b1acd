"""The results as Markdown, which reads well in a terminal too."""

from collections.abc import Iterable
from statistics import median

from .features.interfaces import Timings
from .features.tour import FEATURES
from .goals import BACKLOG_MB, RESTART_SECONDS, RESUME_MS, SLEEPERS_MB, Goal
from .measure import IDLE, Rest, Run, workloads
from .rounds import Contest
from .scale import Finding
from .shapes import Backlog
from .tasks import Figures, Memory
from .topics import Topics
from .trials import CatchUp, Elections, Failover


def table(heading: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(heading, *rows)]
    lines = [heading, ["-" * width for width in widths], *rows]
    return "\n".join(
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |"
        for line in lines
    )


def load_tables(runs: list[Run]) -> str:
    """For systems of one size."""
    names = list(dict.fromkeys(run.system for run in runs))
    heading = [
        "system", "life cycles/s", "the first ÷ it", "p50 ms", "p99 ms", "server CPU µs/job",
        "driver cores", "acknowledged",
    ]
    sections = []
    for workload in workloads(runs[0].nodes):
        by_system = [
            [run for run in runs if (run.system, run.workload) == (name, workload.name)]
            for name in names
        ]
        rows = [_load_row(rounds, by_system[0]) for rounds in by_system]
        sections.append(f"{workload.name}: {workload.description}.\n\n{table(heading, rows)}")
    return "\n\n".join(sections)


def contest_table(contest: Contest) -> str:
    baseline, *_ = contest.samples.values()
    rows = [
        [name, _spread((sample.jobs_per_s for sample in samples), ",.0f"),
         "" if samples is baseline else _spread(
             (its.jobs_per_s / first.jobs_per_s for its, first in zip(samples, baseline)), ".2f"),
         f"{median(sample.cpu_us_per_job for sample in samples):.1f}"]
        for name, samples in contest.samples.items()
    ]
    heading = ["", f"{contest.unit}/s", "÷ the first", "CPU µs/job"]
    return f"{contest.name}: {contest.description}.\n\n{table(heading, rows)}"


def features_table(timings: Timings) -> str:
    rows = [
        [feature, *(f"{median(each[feature] for each in rounds) * 1e6:,.0f}"
                    if feature in rounds[0] else "" for rounds in timings.seconds.values())]
        for feature in FEATURES
    ]
    return (f"Features: µs for one use, with values of {timings.value_bytes:,} bytes.\n\n"
            + table(["", *timings.seconds], rows))


def backlog_tables(backlogs: list[Backlog]) -> str:
    rows = [[backlog.contest.name, f"{backlog.peak_mb:.0f}", f"{backlog.disk_mb:,.0f}",
             f"{backlog.restart_seconds:.2f}"] for backlog in backlogs]
    costs = table(["jobs", f"peak resident MB (goal: {BACKLOG_MB})", "disk MB",
                   f"seconds to serve after kill -9 (goal: {RESTART_SECONDS})"], rows)
    return "\n\n".join([*(contest_table(backlog.contest) for backlog in backlogs), costs])


def goals_table(standings: dict[Goal, list[float]]) -> str:
    rows = [
        [goal.work, f"{goal.ours} ÷ {goal.theirs}", _spread(ratios, ".2f"), f"{goal.ratio:g}",
         "yes" if median(ratios) >= goal.ratio else "no"]
        for goal, ratios in standings.items()
    ]
    heading = ["work", "ratio of speeds", "measured", "goal", "met"]
    return f"The goals.\n\n{table(heading, rows)}"


def idle_in_syncs(runs: list[Run], sync_ms: float) -> str:
    """For the first system."""
    idle = [run for run in runs if (run.system, run.workload) == (runs[0].system, IDLE.name)]
    syncs = _spread((run.p50_ms / sync_ms for run in idle), ".2f")
    return f"{runs[0].system}: the idle p50 is {syncs} times the machine's append and fdatasync."


def rest_table(rests: list[Rest]) -> str:
    rows = [[rest.system, f"{rest.cpu_percent:.2f}", f"{rest.resident_mb:.1f}"] for rest in rests]
    heading = ["system", "% of a core", "resident MB"]
    return f"At rest, over {rests[0].seconds:g} s.\n\n{table(heading, rows)}"


def failover_table(failover: Failover) -> str:
    heading = ["kills", "ms until every shard takes writes again"]
    row = [str(len(failover.resumed_ms)), _spread(failover.resumed_ms, ",.0f")]
    return f"Failover: a leader's kill -9, in a cluster of three.\n\n{table(heading, [row])}"


def elections_table(busy: Elections) -> str:
    heading = ["seconds", "% of the machine idle", "life cycles/s", "elections"]
    row = [str(busy.seconds), f"{busy.idle_percent:.1f}", f"{busy.jobs_per_s:,.0f}",
           str(busy.elections)]
    return f"Elections: three nodes under load, on saturated cores.\n\n{table(heading, [row])}"


def catch_up_table(run: CatchUp) -> str:
    heading = ["queued jobs", "seconds until it votes", "its peak MB", "the others' peak MB",
               "requests failed", "slowest ms"]
    row = [f"{run.jobs:,}", f"{run.seconds:.1f}", f"{run.newcomer_peak_mb:.0f}",
           f"{run.others_peak_mb:.0f}", f"{run.failed:,} of {run.requests:,}",
           f"{run.slowest_ms:,.0f}"]
    return f"Catch-up: a third node joins two that are serving.\n\n{table(heading, [row])}"


def topics_tables(topics: Topics) -> str:
    names = list(dict.fromkeys(run.system for run in topics.runs))
    by_system = [[run for run in topics.runs if run.system == name] for name in names]
    rows = []
    for rounds in by_system:
        row = [rounds[0].system]
        for rate in ("appends_per_s", "reads_per_s"):
            ratios = [getattr(ours, rate) / getattr(run, rate)
                      for ours, run in zip(by_system[0], rounds)]
            row += [_spread((getattr(run, rate) for run in rounds), ",.0f"),
                    "" if rounds is by_system[0] else _spread(ratios, ".2f")]
        rows.append(row)
    speed = table(["system", "appends/s", "the first ÷ it", "reads/s", "the first ÷ it"], rows)
    memory = table(
        ["records", "resident MB before", "at the peak"],
        [[f"{run.records:,}", f"{run.before_mb:.0f}", f"{run.peak_mb:.0f}"]
         for run in topics.memory])
    return (
        f"Topics: {topics.records:,} records of 128 bytes in one log. 4 producers append 100 at a "
        f"time each; then one reader takes 1,000 at a time from the start.\n\n{speed}\n\n"
        f"Reading a topic from its start, after a restart.\n\n{memory}"
    )


def peers_table(title: str, figures: Figures) -> str:
    ours, *_ = figures.values()
    rows = []
    for workload in ours[0]:
        is_rate = workload in ("many", "one")
        row = [f"{workload}, {'a second' if is_rate else 'ms'}"]
        for rounds in figures.values():
            row.append(_figure(rounds, workload, ".2f" if workload == "lone" else ",.0f"))
            if rounds is not ours:
                pair = (ours, rounds) if is_rate else (rounds, ours)
                row.append(_ratio(*pair, workload))
        rows.append(row)
    first, *peers = figures
    heading = ["workload", first]
    for peer in peers:
        heading += [peer, "the first's speed ÷ it"]
    return f"{title}\n\n{table(heading, rows)}"


def finding_table(finding: Finding) -> str:
    return f"{finding.title}\n\n{table(finding.heading, finding.rows)}"


def turns_table(figures: Figures) -> str:
    return _times_table("Turns: the cost of one, which is a step and a sleep of 1 ms.",
                        "in a task of", {"ms": "ms a turn"}, figures)


def resume_table(figures: Figures) -> str:
    rows = [[name, _figure(rounds, "ms", ",.0f")] for name, rounds in figures.items()]
    heading = ["a task of", f"ms from its signal to its next action (goal: {RESUME_MS})"]
    return f"Resume: on another worker, after its own was killed.\n\n{table(heading, rows)}"


def one_slot_table(figures: Figures) -> str:
    return _times_table("One slot: a plain job's time from add to result, with concurrency 1.",
                        "beside", {"p50": "p50 ms", "p99": "p99 ms"}, figures)


def warm_table(memory: list[Memory]) -> str:
    heading = ["sleeping tasks", f"MB added to the node (goal: {SLEEPERS_MB})", "at the peak",
               "MB added to the worker", "at the peak"]
    rows = [
        [f"{each.tasks:,}",
         *(f"{mb:.0f}" for mb in (each.node, each.node_peak, each.worker, each.worker_peak))]
        for each in memory
    ]
    return f"Warm: one worker puts tasks to sleep for a day.\n\n{table(heading, rows)}"


def _times_table(title: str, subject: str, columns: dict[str, str], figures: Figures) -> str:
    baseline, *_ = figures.values()
    heading = [subject]
    for column in columns.values():
        heading += [column, "÷ the first"]
    rows = []
    for name, rounds in figures.items():
        row = [name]
        for time in columns:
            row += [_figure(rounds, time, ".2f"),
                    "" if rounds is baseline else _ratio(rounds, baseline, time)]
        rows.append(row)
    return f"{title}\n\n{table(heading, rows)}"


def _figure(rounds: list[dict[str, float]], name: str, style: str) -> str:
    return _spread((each[name] for each in rounds), style)


def _ratio(above: list[dict[str, float]], below: list[dict[str, float]], name: str) -> str:
    return _spread((top[name] / bottom[name] for top, bottom in zip(above, below)), ".2f")


def _load_row(rounds: list[Run], baseline: list[Run]) -> list[str]:
    # A ratio is taken within each round, whose runs met much the same machine.
    ratios = (ours.jobs_per_s / run.jobs_per_s for ours, run in zip(baseline, rounds))
    accounted = f"{sum(run.acked for run in rounds):,} of {sum(run.added for run in rounds):,}"
    if duplicates := sum(run.duplicates for run in rounds):
        accounted += f", {duplicates:,} twice"
    return [
        rounds[0].system,
        _spread((run.jobs_per_s for run in rounds), ",.0f"),
        "" if rounds is baseline else _spread(ratios, ".2f"),
        _spread((run.p50_ms for run in rounds), ".2f"),
        _spread((run.p99_ms for run in rounds), ".2f"),
        f"{cpu:.1f}" if (cpu := median(run.cpu_us_per_job for run in rounds)) else "unknown",
        f"{median(run.driver_cores for run in rounds):.2f}",
        accounted,
    ]


def _spread(values: Iterable[float], style: str) -> str:
    """The median, then the lowest and the highest."""
    ordered = sorted(values)
    middle = format(median(ordered), style)
    return f"{middle} ({ordered[0]:{style}}–{ordered[-1]:{style}})" if ordered[1:] else middle
