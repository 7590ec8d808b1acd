"""The kinds of worker, and how each is started."""

import sys
from pathlib import Path

from harness import ROOT, program

PROGRAMS = Path(__file__).parent / "programs"
KINDS = ("cpp", "shell", "python-threads", "python-asyncio", "typescript",
         "keep-python", "keep-typescript")


class Kind:
    def __init__(self, name, clients):
        self.name = name
        if name == "cpp":
            self._program = [program("scenario-worker")]
        elif name == "shell":
            self._program = ["sh", PROGRAMS / "worker.sh"]
        elif name.endswith("typescript"):
            self._program = ["node", clients.javascript(PROGRAMS / "worker.js")]
        else:
            style = "asyncio" if name.endswith("asyncio") else "threads"
            self._program = [sys.executable, PROGRAMS / "worker.py", style]

    def command(self, settings):
        """Durations are in seconds."""
        kept = self.name.startswith("keep")
        if not kept and self.name != "shell":
            return self._program
        return [program("muster"), "work", settings["queue"],
                "--concurrency", settings["concurrency"],
                "--lease", f"{settings['lease']}s", "--grace", f"{settings['grace']}s",
                *(["--keep", "--stop-timeout", f"{settings['stop_timeout']}s"] if kept else []),
                "--", *self._program]

    def environment(self, settings):
        return ({f"WORKER_{name.upper()}": value for name, value in settings.items()}
                | {"PYTHONPATH": ROOT / "clients/python"})
