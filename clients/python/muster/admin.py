"""The operators' calls, written once for `Client` and `AsyncClient`, which describe them."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from .nodes import Nodes
from .values import Rate, Word, encode, fields, named, per_period, text

# Seconds. The answer comes once all that a queue has is gone.
_LONGEST_DELETION = 3600.0


@dataclass(frozen=True)
class WorkerInfo:
    """A worker, as it last checked in, which was `silent` seconds ago."""

    name: str
    kind: str
    host: str
    pid: int
    queues: list[str]
    #: The queues are globs.
    match: bool
    topics: list[str]
    slots: int
    running: int
    draining: bool
    since: datetime
    silent: float


@dataclass(frozen=True)
class TenantLimits:
    """A limit is None where the tenant follows its queue."""

    tenant: str
    concurrency: int | None
    #: As the server writes it, such as "100/1s".
    rate: str | None
    running: int
    ready: int


async def delete(nodes: Nodes, command: str, name: str) -> bool:
    """It is not repeated when in doubt, since the name may be in use again by then."""
    return bool(await nodes.call(command, name, repeatable=False, is_short=False,
                                 blocks=_LONGEST_DELETION))


async def run_schedule(nodes: Nodes, name: str) -> str | None:
    job = await nodes.call("CRON", "RUN", name, repeatable=False)
    return text(job) if job else None


async def set_schedule_paused(nodes: Nodes, name: str, is_paused: bool) -> bool:
    return bool(await nodes.call("CRON", "PAUSE" if is_paused else "RESUME", name, repeatable=True))


async def retry(nodes: Nodes, job: str, body: object, from_step: str | None) -> bool:
    words = named(BODY=None if body is ... else encode(body), FROM=from_step)
    return bool(await nodes.call("REDRIVE", job, *words, repeatable=False))


async def limit_tenant(nodes: Nodes, queue: str, tenant: str, concurrency: int | None,
                       rate: Rate | None) -> None:
    await nodes.call("QLIMIT", queue, tenant,
                     *named(CONCURRENCY=concurrency, RATE=per_period(rate)), repeatable=True)


async def tenant_limits(nodes: Nodes, queue: str) -> list[TenantLimits]:
    return [
        TenantLimits(text(each["tenant"]), each["concurrency"], each["rate"] and text(each["rate"]),
                     each["running"], each["ready"])
        for each in map(fields, await nodes.call("QLIMITS", queue, repeatable=True))
    ]


async def workers(nodes: Nodes) -> list[WorkerInfo]:
    return [
        WorkerInfo(text(each["name"]), text(each["kind"]), text(each["host"]), each["pid"],
                   list(map(text, each["queues"])), bool(each["match"]),
                   list(map(text, each["topics"])), each["slots"], each["running"],
                   bool(each["draining"]),
                   datetime.fromtimestamp(each["since"] / 1000, timezone.utc),
                   each["silent-ms"] / 1000)
        for each in map(fields, await nodes.call("WORKERS", repeatable=True, is_short=False))
    ]


async def drain(nodes: Nodes, worker: str) -> int:
    return int(await nodes.call("DRAIN", worker, repeatable=False))


async def scan_jobs(nodes: Nodes, cursor: Word, queue: str | None, status: str, tenant: str | None,
                    key: str | None, name: str | None) -> tuple[bytes, list[dict[str, Any]]]:
    """A page, and where to go on. That is b"0" after the last."""
    following, jobs = await nodes.call(
        "JSCAN", cursor, "ORDERED", "REPLY", "all",
        *named(QUEUE=queue, STATUS=status, TENANT=tenant, KEY=key, NAME=name),
        repeatable=True, is_short=False)
    return following, list(map(fields, jobs))
