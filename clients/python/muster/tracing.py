"""Spans, if OpenTelemetry's API is installed. They cost little until an SDK is set up."""

import contextlib
import importlib
from typing import TYPE_CHECKING, Any, ContextManager

from .values import Options, Word, text

if TYPE_CHECKING:
    from .working.leases import Lease

_NO_SPAN = contextlib.nullcontext()

try:
    _trace: Any = importlib.import_module("opentelemetry.trace")
except ImportError:
    _trace = None
else:
    _tracer = _trace.get_tracer("muster")
    _w3c = importlib.import_module(
        "opentelemetry.trace.propagation.tracecontext").TraceContextTextMapPropagator()


def job_words(options: Options) -> list[Word]:
    """The options of a new job, which belongs to the current trace unless they name another."""
    words = options.words()
    if _trace and options.traceparent is None:
        carrier: dict[str, str] = {}
        _w3c.inject(carrier)
        if carrier:
            words += ["TRACEPARENT", carrier["traceparent"]]
    return words


def attempt(lease: "Lease") -> ContextManager[object]:
    if not _trace:
        return _NO_SPAN
    span: ContextManager[object] = _tracer.start_as_current_span(
        f"process {lease.queue}", _w3c.extract({"traceparent": lease.traceparent}),
        _trace.SpanKind.CONSUMER,
        {"messaging.system": "muster", "messaging.operation.type": "process",
         "messaging.destination.name": lease.queue, "messaging.message.id": lease.job,
         "muster.attempt": lease.attempt})
    return span


def step(name: bytes) -> ContextManager[object]:
    if not _trace:
        return _NO_SPAN
    span: ContextManager[object] = _tracer.start_as_current_span(f"step {text(name)}")
    return span
