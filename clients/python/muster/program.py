"""Finds the `muster` program."""

import os
import shutil
import sys
from pathlib import Path


def find() -> str:
    """$MUSTER_PROGRAM, or else the one that came with this package, or else that on PATH."""
    if named := os.environ.get("MUSTER_PROGRAM"):
        if found := shutil.which(named):
            return found
        raise FileNotFoundError(f"MUSTER_PROGRAM is {named!r}, which is no program")
    if (own := Path(__file__).with_name("bin") / "muster").exists():
        return str(own)
    for folder in os.get_exec_path():
        if (found := shutil.which("muster", path=folder)) and not _leads_here(found):
            return found
    raise FileNotFoundError("the muster program is not in this package or on PATH; "
                            "install it, or set MUSTER_PROGRAM to its path")


def main() -> None:
    """The package's `muster` command."""
    try:
        os.execv(find(), ["muster", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"muster: {error}")


def _leads_here(program: str) -> bool:
    """Whether it is the script that calls `main`, which would start itself for ever."""
    with open(program, "rb") as file:
        return b"from muster.program import" in file.read(1024)
