"""The command `muster-python`, or `python -m muster`."""

import argparse
import importlib
import logging
import os
import re
import signal
import sys
import time
from typing import NoReturn

from . import App, JobFields, MusterError, Unavailable, Unknown, program
from .app.worker import Worker
from .errors import log
from .values import amounts, span

_UNITS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600, "d": 86400}
_LOG_FORMAT = "%(asctime)s %(levelname)s %(name)s[%(process)d] %(job)s%(message)s"
# Seconds in which a signal is taken for a copy of the last, which a wrapper has passed on.
_ECHO = 0.5


def main() -> None:
    parser = _parser()
    flags = parser.parse_args()
    if flags.command == "work":
        _check(parser, flags)
    app = _load(flags.app)
    try:
        if flags.command == "apply":
            app.apply()
        else:
            _work(app, flags)
    except MusterError as error:
        _fail(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="muster-python")
    commands = parser.add_subparsers(dest="command", required=True)
    work = commands.add_parser("work", help="run an application's jobs and actors")
    apply = commands.add_parser("apply", help="only set its schedules and queue settings")
    for each in (work, apply):
        each.add_argument("app", metavar="MODULE[:APP]", help="where the muster.App is (app)")
    work.add_argument("--only", nargs="+", action="extend", default=[], metavar="NAME",
                      help="these jobs and actors, and no others")
    size = work.add_mutually_exclusive_group()
    size.add_argument("--concurrency", type=_count, metavar="N",
                      help="jobs to run at once in this process (8)")
    size.add_argument("--processes", metavar="N|MIN:MAX",
                      help="supervised processes, each running one job at a time")
    work.add_argument("--lease", type=_duration, metavar="D",
                      help="how soon a dead worker's job goes to another (10s)")
    work.add_argument("--grace", type=_duration, metavar="D",
                      help="time for running jobs to end after SIGTERM (30s)")
    work.add_argument("--stop-timeout", type=_duration, metavar="D",
                      help="time for a handler to stop when it is told to (10s)")
    work.add_argument("--offers", type=_amounts, metavar="NAME=N,...",
                      help="what the jobs that run at once may need in all")
    work.add_argument("--max-memory", metavar="SIZE", help="replace a process that outgrows this")
    work.add_argument("--max-jobs", metavar="N", help="replace a process after this many jobs")
    work.add_argument("--no-apply", action="store_true",
                      help="leave the schedules and the queue settings as they are")
    work.add_argument("--log-level", choices=["debug", "info", "warning", "error"], default="info",
                      help="unless the application sets up logging (info)")
    return parser


def _check(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> None:
    if (flags.max_memory or flags.max_jobs) and not flags.processes:
        parser.error("--max-memory and --max-jobs need --processes")
    if flags.lease == 0:
        parser.error("--lease must be above 0")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number above 0")
    return int(text)


def _duration(text: str) -> float:
    if not (parts := re.fullmatch(r"(\d+)(ms|s|m|h|d|)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is no duration, such as 250ms, 30s or 5m")
    return int(parts[1]) * _UNITS[parts[2]]


def _amounts(text: str) -> dict[str, int]:
    pairs = (each.partition("=") for each in text.split(","))
    return {name: _count(amount) for name, _, amount in pairs}


def _load(path: str) -> App:
    """An error of the module's own keeps its traceback."""
    name, _, attribute = path.partition(":")
    if name.endswith(".py") or not all(part.isidentifier() for part in name.split(".")):
        _fail(f"{name!r} is no module's name; for shop/jobs.py, write shop.jobs:app")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        _fail(f"there is no module {name!r} in {os.getcwd()} or on Python's path")
    if isinstance(app := getattr(module, attribute or "app", None), App):
        return app
    found = [f"{name}:{each}" for each, value in vars(module).items() if isinstance(value, App)]
    _fail(f"{name}:{attribute or 'app'} is no muster.App" + (f"; try {found[0]}" if found else ""))


def _work(app: App, flags: argparse.Namespace) -> None:
    if not app.registry.handlers:
        _fail(f"{flags.app} has no jobs or actors to run; import the modules that declare them")
    given = {name: value for name in ("lease", "grace", "stop_timeout", "offers")
             if (value := getattr(flags, name)) is not None}
    try:
        worker = Worker(app, flags.only, concurrency=flags.concurrency or 8, **given)
    except LookupError as error:
        _fail(str(error))
    _set_up_logging(flags.log_level)
    if not flags.no_apply:
        _apply(app)
    if flags.processes:
        _become_supervisor(app, worker.queues, flags)
    _stop_on_signals(worker)
    log.info("working on %s", ", ".join(worker.queues))
    worker.run()


def _stop_on_signals(worker: Worker) -> None:
    heard: list[float] = []

    def on_signal(number: int, _: object) -> None:
        if heard and time.monotonic() - heard[-1] < _ECHO:
            return
        heard.append(time.monotonic())
        if not worker.is_working:  # A hook may hang.
            sys.exit(128 + number)
        if len(heard) > 2:  # A handler may block the loop.
            os._exit(128 + number)
        worker.stop()

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    stops = [signal.SIGTERM, signal.SIGINT]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        stops.append(signal.SIGHUP)  # Unless nohup or the application has a say.
    before = {number: signal.signal(number, on_signal) for number in stops}
    if hasattr(os, "register_at_fork"):  # Or a handler's pool could not end its processes.
        os.register_at_fork(after_in_child=restore)


def _set_up_logging(level: str) -> None:
    def name_the_job(record: logging.LogRecord) -> bool:
        job = getattr(record, "job_id", None)
        is_said = not job or job in record.getMessage()
        record.job = "" if is_said else f"{getattr(record, 'queue', '')} {job}: "
        return True

    if not log.hasHandlers():
        handler = logging.StreamHandler()
        handler.addFilter(JobFields())
        handler.addFilter(name_the_job)
        logging.basicConfig(level=level.upper(), format=_LOG_FORMAT, handlers=[handler])


def _apply(app: App) -> None:
    """A worker waits for its server."""
    while True:
        try:
            return app.apply()
        except (Unavailable, Unknown) as error:
            log.warning("cannot reach the server yet: %s", error)
            time.sleep(1)
        except MusterError as error:
            if error.code != "NOPERM":
                raise
            _fail(f"{error}. Allow the token QCONFIG and CRON SET, or run `muster-python apply` "
                  "with one that may, and start the workers with --no-apply")


def _become_supervisor(app: App, queues: list[str], flags: argparse.Namespace) -> NoReturn:
    """The children apply the declarations too, since a SIGHUP brings them new code."""
    passed = {"--concurrency": flags.processes, "--lease": span(flags.lease),
              "--grace": span(flags.grace), "--stop-timeout": span(flags.stop_timeout),
              "--offers": amounts(flags.offers or {}), "--max-memory": flags.max_memory,
              "--max-jobs": flags.max_jobs,
              "--log-level": flags.log_level.replace("warning", "warn")}
    child = [sys.executable, "-m", "muster", "work", flags.app, "--log-level", flags.log_level,
             *(["--no-apply"] if flags.no_apply else [])]
    connection = {"MUSTER_SERVER": app.servers, "MUSTER_TOKEN": app.token,
                  "MUSTER_TLS_CA": app.tls_ca}
    sys.stdout.flush()
    try:
        os.execve(program.find(), [
            "muster", "work", *(re.sub(r"([*?[\\])", r"\\\1", queue) for queue in queues), "--keep",
            *(f"{flag}={value}" for flag, value in passed.items() if value), "--", *child,
        ], os.environ | {name: value for name, value in connection.items() if value})
    except OSError as error:
        _fail(str(error))


def _fail(problem: str) -> NoReturn:
    sys.exit(f"muster-python: {problem}")


if __name__ == "__main__":
    main()
