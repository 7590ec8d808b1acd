"""A client for Muster: add and work jobs, tasks, actors and topics."""

from .actors import Actor
from .client import Client
from .errors import (
    AskFailed, Fatal, Interrupted, MusterError, RetryAfter, StepFailed, Unavailable, Unknown,
)
from .job import Job
from .topics import Record
from .values import Child, Duration, First, Options, Outcome, Payload, Undo

__all__ = [
    "Actor", "AskFailed", "Child", "Client", "Duration", "Fatal", "First", "Interrupted", "Job",
    "MusterError", "Options", "Outcome", "Payload", "Record", "RetryAfter", "StepFailed",
    "Unavailable", "Undo", "Unknown",
]
