"""A client for Muster: add and work jobs, tasks, actors and topics."""

from .actors import Actor, AsyncActor
from .admin import TenantLimits, WorkerInfo
from .aio.client import AsyncClient
from .aio.job import AsyncJob
from .app.actors import DurableActor, Message, message
from .app.application import App
from .app.calls import Call, Handle, JobFailed, JobInfo
from .app.converters import Invalid
from .app.jobs import JobType
from .client import Client
from .current import JobFields, current_job
from .errors import (
    AskFailed, Fatal, Interrupted, MusterError, RetryAfter, StepFailed, Unavailable, Unknown,
)
from .job import Job
from .topics import Record
from .values import Child, Duration, First, NewJob, Options, Outcome, Payload, Undo

__all__ = [
    "Actor", "App", "AskFailed", "AsyncActor", "AsyncClient", "AsyncJob", "Call", "Child", "Client",
    "DurableActor", "Duration", "Fatal", "First", "Handle", "Interrupted", "Invalid", "Job",
    "JobFailed", "JobFields", "JobInfo", "JobType", "Message", "MusterError", "NewJob", "Options",
    "Outcome", "Payload", "Record", "RetryAfter", "StepFailed", "TenantLimits", "Unavailable",
    "Undo", "Unknown", "WorkerInfo", "current_job", "message",
]
