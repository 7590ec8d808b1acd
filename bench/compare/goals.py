"""The ratios that Muster aims at, and how a run stands to them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from .measure import Run
from .rounds import Contest
from .shapes import SHAPES

# For each work and contender, a figure for each round. More is better.
Scores = dict[tuple[str, str], list[float]]


@dataclass(frozen=True)
class Goal:
    work: str
    ours: str
    theirs: str
    ratio: float


BACKLOG_MB = 512
RESTART_SECONDS = 3
GOALS = [
    Goal("Plain", "Muster", "Redis streams", 2),
    Goal("Batched", "Muster", "Redis streams", 3),
    Goal("Batched", "Muster", "Redis streams, no log", 1),
    Goal("Idle p50", "Muster", "Redis streams", 1),
    Goal("Idle p99", "Muster", "Redis streams", 1),
    *(Goal(work, "Muster, 3 nodes", theirs, ratio)
      for work in ("Plain", "Batched")
      for theirs, ratio in (("RabbitMQ quorum queue, 3 nodes", 2),
                            ("NATS JetStream, 3 replicas", 1))),
    Goal("Handlers", "Muster", "BullMQ on a synced Redis", 5),
    Goal("Handlers", "Muster, three steps each", "Muster", 0.25),
    Goal("Commands", "muster work", "xargs -P", 0.8),
    *(Goal(f"{jobs:,} queued", "queued", "empty", 0.8) for jobs in (1_000_000, 10_000_000)),
    *(Goal("Shapes", shape, "one plain queue", 0.5) for shape, flags in SHAPES.items() if flags),
    Goal("64 KB bodies", "Muster", "Redis streams", 1),
]


def scores_of(runs: Iterable[Run], contests: Iterable[Contest]) -> Scores:
    scores: Scores = defaultdict(list)
    for run in runs:
        if run.workload == "Idle latency":
            scores["Idle p50", run.system].append(1 / run.p50_ms)
            scores["Idle p99", run.system].append(1 / run.p99_ms)
        else:
            scores[run.workload, run.system].append(run.jobs_per_s)
    for contest in contests:
        for name, samples in contest.samples.items():
            scores[contest.name, name] = [sample.jobs_per_s for sample in samples]
    return dict(scores)


def standings(scores: Scores) -> dict[Goal, list[float]]:
    """The ratio in each round, for the goals of which both sides were measured."""
    return {
        goal: [ours / theirs for ours, theirs in
               zip(scores[goal.work, goal.ours], scores[goal.work, goal.theirs])]
        for goal in GOALS if {(goal.work, goal.ours), (goal.work, goal.theirs)} <= scores.keys()
    }
