"""The caller's side: hand a file to a worker, and take what it yields."""

import atexit
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mbay_core.errors import MBayError
from mbay_core.io import limits

# A worker is kept for the next file, as starting one takes longer than reading most. After a large file it
# is stopped, which gives its memory back.
_idle: list[subprocess.Popen[bytes]] = []
_LARGE_FILE = 4 * limits.MEGABYTE


def parse(format: str, content: bytes, way_out: str = "Split it into parts.") -> Iterator[bytes]:
    """Yield a line of JSON for each value of the format's parser. `way_out` is for a lack of memory."""
    worker, reusable = _worker(), False
    assert worker.stdin and worker.stdout
    try:
        with suppress(OSError):  # it has died, as the missing answer will show
            worker.stdin.writelines([f"{format} {len(content)}\n".encode(), content])
            worker.stdin.flush()
        for line in worker.stdout:
            if not line.endswith(b"\n"):
                break
            if line.startswith(b"!"):
                reusable = len(content) < _LARGE_FILE
                if refusal := json.loads(line[1:]):
                    raise MBayError(refusal)
                return
            yield line
        limit = limits.megabytes(limits.PARSER_MEMORY)
        raise MBayError(f"It needs more than the limit of {limit} of memory, or it is damaged. {way_out}")
    finally:
        if reusable:
            _idle.append(worker)
        else:
            _stop(worker)


def parse_text(format: str, content: bytes) -> tuple[str, list[str]]:
    """Return a document's text, and the warnings about it."""
    pieces, warnings, size = [], [], 0
    for value in map(json.loads, parse(format, content)):
        if isinstance(value, dict):
            warnings.append(value["warning"])
        else:
            pieces.append(value)
            size += len(value)
            if size > limits.BUNDLE_CHARACTERS:
                raise limits.too_long("Its text")
    return "\n".join(pieces).encode(errors="replace").decode(), warnings


def _worker() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (worker := _idle.pop()).poll() is not None:
            _stop(worker)
        return worker
    # The limit is on address space, of which each of NumPy's threads would reserve plenty.
    settings = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.worker", str(limits.PARSER_MEMORY)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | settings,
        cwd=Path(sys.executable).parent,  # Windows cannot delete a folder that a process stands in
    )


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _stop(_idle.pop())
