"""Several renames as one step: all of them, or none.

No system renames several files at once. So a process of its own does it, which a kill of the command spares.
It imports only the standard library, and takes a few milliseconds.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

Moves = Sequence[tuple[Path, Path]]  # from where to where; no target exists when its turn comes


def move_all(moves: Moves) -> None:
    """Raise OSError if one fails, with everything back in its place."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", __file__, json.dumps(moves, default=str)],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # a console of its own, on Windows
    ) as process:
        try:
            reason = process.communicate()[1]
        finally:
            if process.wait():  # it may have been killed itself
                _undo(moves)
    if process.returncode:
        raise OSError(process.returncode, reason.decode(errors="replace").strip() or "interrupted")


def _undo(moves: Moves) -> None:
    for source, target in reversed(moves):
        if target.exists() and not source.exists():
            target.replace(source)


def _move(moves: Moves) -> None:
    try:
        for source, target in moves:
            source.replace(target)
    except OSError as error:
        _undo(moves)
        sys.exit(error.strerror)


if __name__ == "__main__":
    _move([(Path(source), Path(target)) for source, target in json.loads(sys.argv[1])])
