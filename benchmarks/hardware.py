"""Say what the figures were measured on."""

import os
import platform
import re
from pathlib import Path

import psutil


def describe_hardware() -> str:
    processor, cores = platform.machine(), os.cpu_count()
    if platform.system() == "Linux":
        named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor, cores = named[1] if named else processor, len(os.sched_getaffinity(0))
    return (
        f"{processor}, {cores} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}. Kafka and Redis share these "
        f"cores, which were {psutil.cpu_percent(0.5):.0f}% busy before the run."
    )
