"""Progress and warnings, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mbay_core._progress import Progress


def say(message: str) -> None:
    print(message, file=sys.stderr)


def warn(message: str) -> None:
    say(f"Warning: {message}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal; in a log, one line for each stage."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)
        current = None

        def report(stage: str, done: int, total: int) -> None:
            nonlocal current, task
            if stage != current:
                current = stage
                bar.remove_task(task)
                task = bar.add_task(stage, total=None)
                if not console.is_terminal:
                    say(f"{stage}...")
            bar.update(task, completed=done, total=total or None)

        yield report
