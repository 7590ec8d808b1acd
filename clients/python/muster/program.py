"""Finds the `muster` program."""

import os
import shutil
from pathlib import Path


def find() -> str:
    """$MUSTER_PROGRAM, or else the one that came with this package, or else that on PATH."""
    if named := os.environ.get("MUSTER_PROGRAM"):
        if found := shutil.which(named):
            return found
        raise FileNotFoundError(f"MUSTER_PROGRAM is {named!r}, which is no program")
    if (own := Path(__file__).with_name("bin") / "muster").exists():
        return str(own)
    if found := shutil.which("muster"):
        return found
    raise FileNotFoundError("the muster program is not in this package or on PATH; "
                            "install it, or set MUSTER_PROGRAM to its path")
