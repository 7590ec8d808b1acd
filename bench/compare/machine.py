"""What the figures depend on, apart from the systems themselves."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def describe(folder: Path, one_sync_ms: float) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    file_system = subprocess.check_output(["df", "--output=fstype", folder], text=True).split()[-1]
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else os.uname().machine}), "
        f"load average {os.getloadavg()[0]:.1f} at the start; "
        f"{file_system}, where a 4 KiB append and fdatasync take {one_sync_ms:.2f} ms"
    )


def sync_ms(folder: Path) -> float:
    times = []
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(100):
            began = time.perf_counter()
            file.write(bytes(4096))
            os.fdatasync(file.fileno())
            times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000
