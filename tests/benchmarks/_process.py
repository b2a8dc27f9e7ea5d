"""The cost of a whole process, from its start to its exit. For Linux and macOS."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

_THREAD_SETTINGS = ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    gigabytes: float  # the peak of resident memory


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_module(module: str, *arguments: object, threads: int) -> Cost:
    """Run `python -m module`. Its peak of memory is never less than the caller's own."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    environment = os.environ | {f"{name}_NUM_THREADS": str(threads) for name in _THREAD_SETTINGS}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # a user's Python compiles a checkout only once
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read().decode(errors='replace')[-3000:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e9)
