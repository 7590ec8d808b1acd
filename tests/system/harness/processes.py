"""Child processes whose output is kept and which never outlive their test."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

from .waiting import PATIENCE, eventually

_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+: runtime error: ")


def is_running(pid):
    """Whether any process, ours or not, has this id and is more than a zombie."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return stat.rpartition(")")[2].split()[0] not in "ZX"


class Process:
    """A running or finished program, which leads a process group of its own.

    Its output goes to files, so it never blocks on a full pipe and can be read at any time.
    """

    def __init__(self, command, files, env=None, stdin=b"", **popen_options):
        self.command = [word if isinstance(word, bytes) else str(word) for word in command]
        self._stdout, self._stderr = files.with_suffix(".out"), files.with_suffix(".err")
        given = files.with_suffix(".in")
        if isinstance(stdin, int):
            stdin, popen_options["stdin"] = b"", stdin
        given.write_bytes(stdin.encode() if isinstance(stdin, str) else stdin)
        # A developer's own MUSTER_SERVER must not lead a test to a real node.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MUSTER_")}
        if "LD_PRELOAD" in (env or {}):  # ASan would rather be loaded first.
            inherited["ASAN_OPTIONS"] = f"{os.getenv('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
        with given.open("rb") as i, self._stdout.open("wb") as o, self._stderr.open("wb") as e:
            self._popen = subprocess.Popen(
                self.command,
                env=inherited | {name: str(value) for name, value in (env or {}).items()},
                start_new_session=True,
                **{"stdin": i, "stdout": o, "stderr": e, "cwd": files.parent} | popen_options,
            )
        self.pid = self._popen.pid

    def __str__(self):
        return shlex.join(os.fsdecode(word)[:200] for word in self.command)

    @property
    def stdout_bytes(self):
        return self._stdout.read_bytes()

    @property
    def stdout(self):
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_bytes().decode(errors="replace")

    def json(self):
        return json.loads(self.stdout_bytes)

    @property
    def returncode(self):
        """None while it runs; minus the signal's number if a signal ended it."""
        if self._popen.returncode is not None:
            return self._popen.returncode
        # It stays a zombie until `close`, so that its id cannot pass to a stranger before then.
        end = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if end is None:
            return None
        return end.si_status if end.si_code == os.CLD_EXITED else -end.si_status

    @property
    def running(self):
        return self.returncode is None

    def resident_megabytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        found = re.search(r"RssAnon:\s*(\d+)", status)
        return int(found[1]) / 1024 if found else 0  # One that has just exited has none.

    def signal(self, number):
        """Signals the process alone, not its children."""
        if self.running:
            os.kill(self.pid, number)

    def wait(self, timeout=PATIENCE):
        eventually(lambda: not self.running, f"the end of {self}", timeout)
        return self.returncode

    def stop(self):
        """Sends SIGTERM, and returns the exit code."""
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        return self.wait()

    def kill(self):
        """Sends SIGKILL, and returns the exit code."""
        self.signal(signal.SIGKILL)
        return self.wait()

    def close(self):
        """Kills whatever is left of its process group."""
        if self._popen.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._popen.wait()


class Processes:
    """All the processes of one test. Options are `env`, `stdin` and those of subprocess.Popen."""

    def __init__(self, folder):
        self._folder = folder
        self._started = []

    def spawn(self, *command, **options):
        """Starts a program in the background."""
        process = Process(command, self._folder / str(len(self._started)), **options)
        self._started.append(process)
        return process

    def run(self, *command, expect=0, timeout=PATIENCE, **options):
        """Runs a program to its end. Its exit code must be `expect`, unless that is None."""
        __tracebackhide__ = True
        process = self.spawn(*command, **options)
        code = process.wait(timeout)
        assert expect in (None, code), f"{process} exited with {code}:\n{process.stderr}"
        return process

    def transcript(self):
        """The end of what the latest processes wrote to stderr."""
        talkers = [process for process in self._started if process.stderr][-6:]
        return "\n".join(f"$ {process}\n{process.stderr[-3000:]}" for process in talkers)

    def close(self):
        """Ends every process, and fails if one printed a sanitizer's report."""
        for process in reversed(self._started):
            process.close()
        for process in self._started:
            if _SANITIZER_REPORT.search(process.stderr):
                raise AssertionError(f"a sanitizer's report from {process}:\n{process.stderr}")
