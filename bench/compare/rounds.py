"""Measuring several contenders in rounds, so that ratios can be taken within each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Sample:
    jobs_per_s: float
    cpu_us_per_job: float


@dataclass(frozen=True)
class Contest:
    """The first contender is the one that the others are held against."""

    name: str
    description: str
    samples: dict[str, list[Sample]]
    unit: str = "life cycles"


def take_turns(contenders: Sequence[T], rounds: int) -> Iterator[T]:
    """Every other round goes backwards, so that a drift in the machine favours none, and
    neighbours always meet much the same machine."""
    for number in range(rounds):
        yield from reversed(contenders) if number % 2 else contenders


def in_rounds(rounds: int, contenders: Mapping[str, Callable[[], T]]) -> dict[str, list[T]]:
    results: dict[str, list[T]] = {contender: [] for contender in contenders}
    for contender in take_turns(list(contenders), rounds):
        results[contender].append(contenders[contender]())
    return results


def contest(
    name: str, description: str, contenders: Mapping[str, Callable[[], Sample]], rounds: int,
    unit: str = Contest.unit,
) -> Contest:
    return Contest(name, description, in_rounds(rounds, contenders), unit)
