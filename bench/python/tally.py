"""The work of a job, on every system: to count its own run, in a file that all processes share."""

import mmap
import os

PADDING = "x" * 100  # A body has about 128 bytes of JSON.

with open(os.environ["BENCH_TALLY"], "r+b") as _file:
    runs = mmap.mmap(_file.fileno(), 0)
