"""A client for Muster: add and work jobs, tasks and topics."""

from .client import Client
from .errors import Fatal, Interrupted, MusterError, RetryAfter, Unavailable, Unknown
from .job import Job
from .topics import Record
from .values import Child, Duration, Options, Outcome, Payload

__all__ = [
    "Child", "Client", "Duration", "Fatal", "Interrupted", "Job", "MusterError", "Options",
    "Outcome", "Payload", "Record", "RetryAfter", "Unavailable", "Unknown",
]
