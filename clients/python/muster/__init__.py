"""A client for Muster: add and work jobs, tasks and topics."""

from .client import Client
from .errors import Fatal, Interrupted, MusterError, RetryAfter, StepFailed, Unavailable, Unknown
from .job import Job
from .topics import Record
from .values import Child, Duration, First, Options, Outcome, Payload, Undo

__all__ = [
    "Child", "Client", "Duration", "Fatal", "First", "Interrupted", "Job", "MusterError", "Options",
    "Outcome", "Payload", "Record", "RetryAfter", "StepFailed", "Unavailable", "Undo", "Unknown",
]
