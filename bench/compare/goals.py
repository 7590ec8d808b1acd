"""The ratios that Muster aims at, and how a run stands to them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from .actors import IN_CPP, IN_TYPESCRIPT
from .apis import WORKLOADS
from .handlers import BULLMQ
from .measure import Run
from .rounds import Contest
from .shapes import SHAPES
from .tasks import Figures
from .workers import CELERY

# For each work and contender, a figure for each round. More is better.
Scores = dict[tuple[str, str], list[float]]


@dataclass(frozen=True)
class Goal:
    work: str
    ours: str
    theirs: str
    ratio: float


STREAMS = "the faster of Redis and Valkey"
BACKLOG_MB = 512
RESTART_SECONDS = 3
RESUME_MS = 200
SLEEPERS_MB = 100
GOALS = [
    Goal("Plain", "Muster", STREAMS, 1.6),
    Goal("Batched", "Muster", STREAMS, 2.5),
    Goal("Idle p50", "Muster", STREAMS, 1.3),
    Goal("Idle p99", "Muster", STREAMS, 1.3),
    Goal("Plain", "Muster, 3 nodes", "RabbitMQ quorum queue, 3 nodes", 2.5),
    Goal("Batched", "Muster, 3 nodes", "RabbitMQ quorum queue, 3 nodes", 6),
    *(Goal(work, "Muster, 3 nodes", "NATS JetStream, 3 replicas", 1)
      for work in ("Plain", "Batched")),
    *(Goal(workload.name, api, "RESP", 0.6)
      for workload in WORKLOADS.values() for api in ("HTTP", "SQS")),
    Goal("Handlers", "Muster", BULLMQ, 10),
    Goal("Handlers", "Muster, three steps each", "Muster", 0.25),
    Goal("TypeScript, 64 at a time", "Muster", BULLMQ, 4),
    Goal("TypeScript, 1 at a time", "Muster", BULLMQ, 1.2),
    Goal("Python, threads", "Muster", CELERY, 5),
    Goal("Python, processes", "Muster", CELERY, 5),
    Goal("Commands", "muster work", "xargs -P", 0.8),
    *(Goal(f"{jobs:,} queued", "queued", "empty", 0.85) for jobs in (1_000_000, 10_000_000)),
    *(Goal("Shapes", shape, "one plain queue", 0.75 if "--spread" in flags else 0.5)
      for shape, flags in SHAPES.items() if flags),
    Goal("64 KB bodies", "Muster", STREAMS, 1.5),
    Goal("many", "Muster", "Restate", 10),
    Goal("lone", "Muster", "Restate", 6),
    Goal("steps:1000", "Muster", "Restate", 6),
    Goal("turns:400", "Muster", "the better peer", 2),
    Goal("Actors", "asks of many actors", "plain handlers", 0.5),
    *(Goal("Objects", ours, "Restate", 5) for ours in (IN_TYPESCRIPT, IN_CPP)),
    # These three aim at the same speed, and allow a tenth for noise.
    Goal("A turn", "10,000 turns", "100 turns", 0.9),
    Goal("One slot, p50", "a task that wakes every 50 ms", "no task", 0.9),
    Goal("One slot, p50", "1,000 sleeping tasks", "no task", 0.9),
]


def run_scores(runs: Iterable[Run]) -> Scores:
    scores: Scores = defaultdict(list)
    for run in runs:
        if run.workload == "Idle latency":
            scores["Idle p50", run.system].append(1 / run.p50_ms)
            scores["Idle p99", run.system].append(1 / run.p99_ms)
        else:
            scores[run.workload, run.system].append(run.jobs_per_s)
    return dict(scores)


def contest_scores(contest: Contest) -> Scores:
    return {(contest.name, name): [sample.jobs_per_s for sample in samples]
            for name, samples in contest.samples.items()}


def time_scores(work: str, figures: Figures, time: str) -> Scores:
    """From the figure that is named `time`, of which less is better."""
    return {(work, name): [1 / each[time] for each in rounds] for name, rounds in figures.items()}


def rate_scores(work: str, figures: Figures, rate: str) -> Scores:
    return {(work, name): [each[rate] for each in rounds] for name, rounds in figures.items()}


def peer_scores(figures: Figures, workload: str) -> Scores:
    """The better peer is chosen in each round."""
    scores = time_scores(workload, figures, workload)
    _, *peers = scores.values()
    return scores | {(workload, "the better peer"): [max(each) for each in zip(*peers)]}


def standings(scores: Scores) -> dict[Goal, list[float]]:
    """The ratio in each round, for the goals of which both sides were measured."""
    scores = scores | _faster_streams(scores)
    return {
        goal: [ours / theirs for ours, theirs in
               zip(scores[goal.work, goal.ours], scores[goal.work, goal.theirs])]
        for goal in GOALS if {(goal.work, goal.ours), (goal.work, goal.theirs)} <= scores.keys()
    }


def _faster_streams(scores: Scores) -> Scores:
    """It is chosen in each round."""
    rivals = defaultdict(list)
    for (work, name), rounds in scores.items():
        if name in ("Redis streams", "Valkey streams"):
            rivals[work].append(rounds)
    return {(work, STREAMS): [max(each) for each in zip(*both)] for work, both in rivals.items()}
