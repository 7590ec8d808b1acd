"""Where the source and the built programs are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("MUSTER_BUILD_DIR", ROOT / "build")).resolve()


def _built_with_sanitizers():
    cache = BUILD / "CMakeCache.txt"
    return cache.exists() and "MUSTER_SANITIZE:STRING=\n" not in cache.read_text()


SANITIZED = _built_with_sanitizers()


def program(name):
    """The path of a built program: the product's, an example or a test's own."""
    for folder in ("bin", "tests/bin"):
        path = BUILD / folder / name
        if path.exists():
            return path
    raise FileNotFoundError(f"{name} is not built in {BUILD}; scripts/test builds it")
