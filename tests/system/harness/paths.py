"""Where the source and the built programs are."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("MUSTER_BUILD_DIR", ROOT / "build")).resolve()


def _sanitizers():
    cache = BUILD / "CMakeCache.txt"
    found = cache.exists() and re.search(r"MUSTER_SANITIZE:STRING=(.*)", cache.read_text())
    return found[1] if found else ""


_SANITIZERS = _sanitizers()
SANITIZED = _SANITIZERS != ""
THREAD_SANITIZED = _SANITIZERS == "thread"


def program(name):
    """The path of a built program: the product's, an example or a test's own."""
    for folder in ("bin", "tests/bin"):
        path = BUILD / folder / name
        if path.exists():
            return path
    raise FileNotFoundError(f"{name} is not built in {BUILD}; scripts/test builds it")
