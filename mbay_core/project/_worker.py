"""The process that runs one job."""

import _thread
import inspect
import json
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from contextlib import chdir, suppress
from dataclasses import asdict, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from filelock import FileLock

from mbay_core._errors import MBayError
from mbay_core.project._jobs import CANCEL, INPUTS, LOCK, LOG, REQUEST, STATUS, Status

_WRITE_EVERY_SECONDS = 0.25
_GRACE_SECONDS = 10
_NICENESS = 10


class Reporter:
    """Keeps the job's status file up to date."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._status = Status()
        self._written = 0.0

    def progress(self, stage: str, done: int, total: int) -> None:
        if stage != self._status.stage or time.monotonic() - self._written > _WRITE_EVERY_SECONDS:
            self.update(stage=stage, done=int(done), total=int(total))

    def note(self, series: str, value: Any) -> None:
        self._status.notes.setdefault(series, []).append(value)
        self.update()

    def update(self, **changes: Any) -> None:
        self._status = replace(self._status, **changes)
        self._written = time.monotonic()
        partial = self._folder / f"{STATUS}.partial"
        # Windows refuses to replace a file while a page reads it. A lost status must not end the work.
        for _ in range(5):
            with suppress(OSError):
                partial.write_text(json.dumps(asdict(self._status)), encoding="utf-8")
                partial.replace(self._folder / STATUS)
                return
            time.sleep(0.05)


def run(folder: Path) -> None:
    reporter = Reporter(folder)
    with FileLock(folder / LOCK):
        reporter.update()
        try:
            # A server that was started in the background hands down an ignored SIGINT.
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Thread(target=_stop_when_cancelled, args=(folder,), daemon=True).start()
            outcome = {"state": "done", "result": _call(folder, reporter)}
        except KeyboardInterrupt:
            outcome = {"state": "cancelled"}
        except MBayError as error:
            outcome = {"state": "failed", "message": str(error)}
        except Exception as error:
            traceback.print_exc()
            outcome = {"state": "failed", "message": f"{error!r}. The details are in {folder / LOG}."}
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        shutil.rmtree(folder / INPUTS, ignore_errors=True)
        reporter.update(**outcome)


def _call(folder: Path, reporter: Reporter) -> Any:
    request = json.loads((folder / REQUEST).read_bytes())
    function = resolve_name(request["function"])
    extras = {"note": reporter.note} if "note" in inspect.signature(function).parameters else {}
    with chdir(folder / INPUTS):
        return function(**request["arguments"], progress=reporter.progress, **extras)


def _stop_when_cancelled(folder: Path) -> None:
    while folder.exists() and not (folder / CANCEL).exists():
        time.sleep(0.2)
    _thread.interrupt_main()
    # Compiled code may not look at signals for minutes.
    time.sleep(_GRACE_SECONDS)
    os._exit(1)


def _give_way() -> None:
    """Take only the time that the pages and the browser leave. On Windows, `start_job` sees to it."""
    with suppress(AttributeError, OSError):
        os.nice(_NICENESS)
        # Linux first shares the cores between sessions, and a job has one of its own.
        Path("/proc/self/autogroup").write_text(str(_NICENESS), encoding="ascii")


if __name__ == "__main__":
    _give_way()
    run(Path(sys.argv[1]))
