"""Long work in a process of its own, which outlives the tab and the server that started it.

A job is a folder. `job.json` says what to call, the worker keeps `status.json` up to date and holds a lock
while it lives, and a file named `cancel` asks it to stop.
"""

import _thread
import hashlib
import inspect
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from filelock import FileLock, Timeout

from mbay_core.errors import MBayError

from .folders import building, jobs_folder, new_id, remove_folder, visible_folders

REQUEST, STATUS, CANCEL, LOCK, LOG, INPUTS = "job.json", "status.json", "cancel", ".lock", "log.txt", "inputs"
_STARTING_SECONDS = 120
_ENDED = "It was stopped from outside, by a restart or by a lack of memory or disk space. Start it again."

_WRITE_EVERY_SECONDS = 0.25
_GRACE_SECONDS = 10
_NICENESS = 10
_ONE_START = threading.Lock()  # a second click, or a second tab, runs beside the first


class BusyError(MBayError):
    """Another job is making the same thing."""


@dataclass(frozen=True)
class Status:
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    stage: str = "Starting"
    done: int = 0
    total: int = 0
    message: str = ""  # why it failed
    result: Any = None  # what the function returned
    notes: dict[str, list[Any]] = field(default_factory=dict)  # what it reported on the way, such as a curve


@dataclass(frozen=True)
class Job:
    folder: Path
    key: str  # what it makes, so that a page finds it again: a kind, or "kind:which"
    title: str
    started: float
    digest: str  # of the function, its arguments and its files

    def status(self) -> Status:
        # In this order: a worker writes its last status before it lets go of the lock.
        alive = self._is_alive()
        try:
            status = Status(**json.loads((self.folder / STATUS).read_bytes()))
        except (OSError, ValueError, TypeError):
            status = Status()
            alive = alive or time.time() - self.started < _STARTING_SECONDS
        if status.state != "running" or alive:
            return status
        return replace(status, state="cancelled" if self.cancelling else "failed", message=_ENDED)

    @property
    def running(self) -> bool:
        return self.status().state == "running"

    @property
    def cancelling(self) -> bool:
        return (self.folder / CANCEL).exists()

    def cancel(self) -> None:
        with suppress(FileNotFoundError):
            (self.folder / CANCEL).touch()

    def dismiss(self) -> None:
        """Forget a job that has ended."""
        # Windows keeps the folder while the worker, on its way out, has the log open. It goes later then.
        with suppress(FileNotFoundError):
            (self.folder / REQUEST).unlink()
        with suppress(MBayError):
            remove_folder(self.folder)

    def _is_alive(self) -> bool:
        if not (self.folder / STATUS).exists():
            return False
        try:
            with FileLock(self.folder / LOCK, timeout=0.02, poll_interval=0.005):
                return False
        except Timeout:
            return True
        except OSError:
            return False


def start_job(
    key: str,
    title: str,
    function: Callable[..., Any],
    arguments: Mapping[str, Any],
    inputs: Sequence[tuple[str, bytes]] = (),
) -> Job:
    """Call `function` with the JSON `arguments` and `progress` in a new process.

    `inputs` are files for the job, which finds them in its working folder. They are removed when it ends.
    One job runs for a `key`. Asking for the same work again returns that job, and other work is refused.
    """
    work = {"function": f"{function.__module__}:{function.__name__}", "arguments": arguments}
    files = {name: hashlib.sha256(content).hexdigest() for name, content in inputs}
    digest = hashlib.sha256(json.dumps([work, files], sort_keys=True).encode()).hexdigest()
    with _ONE_START:
        job = next((job for job in list_jobs(key) if job.running), None)
        if job is None:
            return _launch(
                {"key": key, "title": title, "started": time.time(), "digest": digest} | work, inputs
            )
    if job.cancelling:
        raise BusyError(f"Nothing was started, because “{job.title}” is still stopping. Try again shortly.")
    if job.digest != digest:
        raise BusyError(
            f"Nothing was started, because “{job.title}” is still running with other settings. "
            "Wait for it to end, or cancel it."
        )
    return job


def _launch(request: dict[str, Any], inputs: Sequence[tuple[str, bytes]]) -> Job:
    folder = jobs_folder() / new_id()
    with building(folder) as hidden:
        (hidden / INPUTS).mkdir()
        for name, content in inputs:
            (hidden / INPUTS / Path(name).name).write_bytes(content)
        (hidden / REQUEST).write_text(json.dumps(request), encoding="utf-8")
        (hidden / LOG).touch()
    with (folder / LOG).open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "mbay_app.project.jobs", str(folder)],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Neither Ctrl-C in the server's terminal nor closing it may reach the job, on POSIX or Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
            | getattr(subprocess, "CREATE_NO_WINDOW", 0)
            | getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return _read_job(folder)


def list_jobs(key: str | None = None) -> list[Job]:
    """List the jobs that have not been dismissed, the newest first. `key` may be a kind alone."""
    jobs = []
    for folder in visible_folders(jobs_folder()):
        with suppress(OSError, ValueError, KeyError, TypeError):  # MBayError is a ValueError
            if (folder / REQUEST).exists():
                jobs.append(_read_job(folder))
            else:
                remove_folder(folder)
    wanted = (job for job in jobs if key in (None, job.key, job.key.partition(":")[0]))
    return sorted(wanted, key=lambda job: -job.started)


def dismiss_ended(key: str) -> None:
    for job in list_jobs(key):
        if not job.running:
            job.dismiss()


def _read_job(folder: Path) -> Job:
    request = json.loads((folder / REQUEST).read_bytes())
    return Job(folder, request["key"], request["title"], request["started"], request.get("digest", ""))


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
