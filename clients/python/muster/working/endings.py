"""The ways in which a run ends, each as the command that reports it."""

import logging
import traceback
from dataclasses import dataclass
from typing import Iterator, Sequence

from ..errors import AskFailed, Fatal, MusterError, RetryAfter, StepFailed, log
from ..resp import frame
from ..values import Word, encode, named, raw, span
from . import stops

_LONGEST_ERROR = 8192
_MOST_CAUSES = 16


@dataclass(slots=True)
class Ending:
    command: str
    words: Sequence[Word] = ()
    error: BaseException | None = None

    def request(self, token: bytes) -> bytes:
        return frame([self.command, token, *self.words])

    @property
    def is_success(self) -> bool:
        return self.command == "FINISH"


RELEASE = Ending("RELEASE")
UNDELIVERED = Ending("RELEASE", ["UNDELIVERED"])


def after_stop(reason: str) -> Ending | None:
    """What the handler did after the stop may have been cut short, so none of it counts."""
    if reason == stops.MAX_RUN:
        return Ending("FAIL", ["ERROR", b"the attempt has reached its max-run"])
    return None if reason in stops.LOST else RELEASE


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
    return Ending("FAIL", words, error)


def log_failure(ending: Ending, fields: dict[str, object]) -> None:
    said, is_planned = ending.words[1], isinstance(ending.error, RetryAfter)
    assert isinstance(said, bytes)
    log.log(logging.WARNING if is_planned else logging.ERROR, "job %s of %s %s in attempt %s: %s",
            fields["job_id"], fields["queue"], "is parked" if "PARK" in ending.words else "failed",
            fields["attempt"], said.partition(b"\n")[0].decode(errors="replace"),
            exc_info=None if is_planned else ending.error, extra=fields)


def delay_of(error: BaseException) -> list[Word]:
    return named(DELAY=span(error.delay)) if isinstance(error, RetryAfter) else []


def summary(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}"
    except Exception:
        return type(error).__name__


def summaries(error: BaseException) -> str:
    """A line for the error, and one for each of its causes."""
    return "\ncaused by ".join(map(summary, _chain(error)))


def describe(error: BaseException, prefix: str = "") -> bytes:
    """The error and its causes, each with the program's part of its traceback.

    They share the room, so that a long one does not push out the root.
    """
    chain = _chain(error)
    room = _LONGEST_ERROR // len(chain) - len("caused by \n")
    return clip(prefix + "\ncaused by ".join(_with_frames(each, room) for each in chain))


def _with_frames(error: BaseException, room: int) -> str:
    said = summary(error).encode(errors="replace")[:room].decode(errors="ignore")
    frames = traceback.StackSummary.extract(
        (frame, line) for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith("muster.")).format()
    room -= len(said.encode())
    kept: list[str] = []
    while frames and (room := room - len(frames[-1])) > 0:
        kept.append(frames.pop())
    return f"{said}\n{''.join(reversed(kept))}".rstrip()


def _chain(error: BaseException) -> list[BaseException]:
    """The error and all that led to it, outermost first. A very long chain loses its middle."""
    found: dict[int, BaseException] = {}
    left = [error]
    while left:
        if id(each := left.pop()) not in found:
            found[id(each)] = each
            if cause := each.__cause__ or (not each.__suppress_context__ and each.__context__):
                left.append(cause)
            if isinstance(each, BaseExceptionGroup):
                left += reversed(each.exceptions)
    chain = list(found.values())
    del chain[_MOST_CAUSES // 2:-_MOST_CAUSES // 2]
    return chain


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
