"""The job whose handler is running here, for the program and for its logs."""

import contextvars
import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .aio.job import AsyncJob
    from .job import Job

running: "contextvars.ContextVar[Job | AsyncJob | None]" = \
    contextvars.ContextVar("muster.job", default=None)


def current_job() -> "Job | AsyncJob | None":
    """None outside a handler, and in a thread that it has started without its context."""
    return running.get()


class JobFields(logging.Filter):
    """Gives each record `job_id`, `queue` and `attempt`. Outside a handler they are None."""

    def filter(self, record: logging.LogRecord) -> bool:
        job = running.get()
        values = (job.id, job.queue, job.attempt) if job else (None, None, None)
        for name, value in zip(("job_id", "queue", "attempt"), values):
            vars(record).setdefault(name, value)
        return True
