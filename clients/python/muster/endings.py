"""The ways in which a run ends, each as the command that reports it."""

import traceback
from dataclasses import dataclass
from typing import Iterator, Sequence

from .errors import AskFailed, Fatal, MusterError, RetryAfter, StepFailed
from .values import Word, encode, named, raw, span

_LONGEST_ERROR = 8192


@dataclass(slots=True)
class Ending:
    command: str
    words: Sequence[Word] = ()

    @property
    def is_success(self) -> bool:
        return self.command == "FINISH"


RELEASE = Ending("RELEASE")


def success(result: object, follow_ups: Sequence[Word]) -> Ending:
    return Ending("FINISH", ["RESULT", b"" if result is None else encode(result), *follow_ups])


def park(reason: str) -> Ending:
    return Ending("FAIL", ["ERROR", clip(reason), "PARK"])


def failure(error: BaseException, step: str | None = None,
            failed_steps: Sequence[bytes] = ()) -> Ending:
    """`error` came out of `step`. A redrive gives fresh attempts to the `failed_steps`."""
    exhausted = [raw(each.step) for each in _exhausted_steps(error, failed_steps, set())]
    words: list[Word] = ["ERROR", describe(error, f"step {step}: " if step else "")]
    if exhausted or isinstance(error, Fatal):
        words.append("FATAL")
    elif isinstance(error, MusterError) and error.code == "CONFLICT":
        words.append("PARK")
    else:
        words += delay_of(error)
    for name in dict.fromkeys([*failed_steps, *exhausted]):
        words += ["STEP", name]
    return Ending("FAIL", words)


def delay_of(error: BaseException) -> list[Word]:
    return named(DELAY=span(error.delay)) if isinstance(error, RetryAfter) else []


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def describe(error: BaseException, prefix: str = "") -> bytes:
    """The error's type and text, and then the program's part of its traceback."""
    origin = error.__cause__ if isinstance(error, StepFailed) and error.__cause__ else error
    frames = traceback.StackSummary.extract(
        (frame, line) for frame, line in traceback.walk_tb(origin.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith(f"{__package__}."))
    return clip(f"{prefix}{summary(error)}\n{''.join(frames.format())}")


def clip(text: str) -> bytes:
    return text[:_LONGEST_ERROR].rstrip().encode(errors="replace")


def _exhausted_steps(error: BaseException, latest: Sequence[bytes],
                     seen: set[int]) -> Iterator[StepFailed | AskFailed]:
    """The recorded failures that led to `error`.

    One that was only being handled counts if no call has begun since. Otherwise it is a fallback
    that has failed, and that deserves its retries.
    """
    if id(error) in seen:
        return
    seen.add(id(error))
    if isinstance(error, StepFailed | AskFailed) and error.step:
        yield error
    if isinstance(context := error.__context__, StepFailed) and raw(context.step) in latest:
        yield context
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for each in (error.__cause__, *members):
        if each is not None:
            yield from _exhausted_steps(each, latest, seen)
