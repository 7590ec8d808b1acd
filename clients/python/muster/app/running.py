"""The job whose handler is calling."""

from ..aio.job import AsyncJob
from ..current import current_job
from ..job import Job


def running_job(what: str) -> Job | AsyncJob:
    if (job := current_job()) is None:
        raise RuntimeError(f"{what} works only in a handler that a worker runs; "
                           "in a test, use the fixture muster_sandbox")
    return job


def outside_loops(job: Job | AsyncJob, what: str) -> Job | AsyncJob:
    """For what is stored only with the job's success."""
    if job.is_in_loop:
        raise RuntimeError(f"{what} would be lost in a loop's turn, which a replay skips; "
                           "do that after the loop, or use spawn or ask")
    return job


def plain_job(what: str) -> Job:
    if isinstance(job := running_job(what), AsyncJob):
        raise RuntimeError(f"in an async handler, await {what}_async")
    return job


def async_job(what: str) -> AsyncJob:
    if not isinstance(job := running_job(f"{what}_async"), AsyncJob):
        raise RuntimeError(f"in a plain handler, call {what} and not {what}_async")
    return job
