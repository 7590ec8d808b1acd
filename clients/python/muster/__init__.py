"""A client for Muster: add and work jobs, tasks, actors and topics."""

from .actors import Actor, AsyncActor
from .aio.client import AsyncClient
from .aio.job import AsyncJob
from .client import Client
from .current import JobFields, current_job
from .errors import (
    AskFailed, Fatal, Interrupted, MusterError, RetryAfter, StepFailed, Unavailable, Unknown,
)
from .job import Job
from .topics import Record
from .values import Child, Duration, First, NewJob, Options, Outcome, Payload, Undo

__all__ = [
    "Actor", "AskFailed", "AsyncActor", "AsyncClient", "AsyncJob", "Child", "Client", "Duration",
    "Fatal", "First", "Interrupted", "Job", "JobFields", "MusterError", "NewJob", "Options",
    "Outcome", "Payload", "Record", "RetryAfter", "StepFailed", "Unavailable", "Undo", "Unknown",
    "current_job",
]
