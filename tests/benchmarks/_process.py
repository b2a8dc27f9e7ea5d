"""The cost of a whole process, from its start to its exit. For Linux and macOS."""

import os
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass

_THREAD_SETTINGS = ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    gigabytes: float  # the peak of resident memory
    stages: dict[str, float]  # the seconds from each line of progress to the next


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_module(module: str, *arguments: object, threads: int) -> Cost:
    """Run `python -m module`. Its peak of memory is never less than the caller's own."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    environment = os.environ | {f"{name}_NUM_THREADS": str(threads) for name in _THREAD_SETTINGS}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # a user's Python compiles a checkout only once
    started = last = time.perf_counter()
    log, stage, stages = [], "Starting and reading", Counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment
    ) as process:
        for line in process.stdout:
            log.append(line.decode(errors="replace").rstrip())
            if log[-1].endswith("..."):
                stages[stage] += time.perf_counter() - last
                stage, last = log[-1].removesuffix("..."), time.perf_counter()
        _, status, usage = os.wait4(process.pid, 0)
        stages[stage] += time.perf_counter() - last
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError("\n".join([f"{' '.join(command)} failed:", *log[-40:]]))
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e9, dict(stages))
