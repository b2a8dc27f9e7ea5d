"""Writing a command's files without harm to its inputs or to the results of an earlier run."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mbay_core import io, topics
from mbay_core.errors import MBayError

from .moving import move_all

CODEBOOK = "codebook"  # the one output that is a folder


def keep_inputs_safe(inputs: Sequence[Path], *outputs: Path) -> None:
    """Refuse an output that would replace an input, or that was left among the inputs by an earlier run."""
    for output in (path.resolve() for path in outputs if path.is_file()):
        for given in inputs:
            if given.is_file() and given.samefile(output):
                raise MBayError(f"The result would overwrite the input {given}. Choose another --out.")
            if given.resolve() in output.parents:
                raise MBayError(
                    f"{output} lies in the input folder {given}, so it would be read and then overwritten. "
                    "Move it away, and choose an --out outside that folder."
                )


def check_output_folder(inputs: Sequence[Path], out: Path, names: Sequence[str]) -> None:
    """Refuse a folder that cannot take the files `names`, before any work is spent on them."""
    keep_inputs_safe(inputs, *(out / name for name in names))
    io.check_can_write(out)
    for name in names:
        if name == CODEBOOK:
            if (out / name).exists() and not topics.is_as_saved(out / name):
                raise MBayError(
                    f"{out / name} holds work of yours, such as edits. Move it, or choose another --out."
                )
        elif (out / name).is_dir():
            raise MBayError(f"{out / name} is a folder. Remove it, or choose another --out.")


@contextmanager
def all_or_none(out: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a hidden folder to write into. Its `names` replace those of `out` once all are complete.

    One that is not written is removed there, as it would pass for a result of this run.
    """
    check_output_folder([], out, names)
    folder = out / ".unfinished"
    shutil.rmtree(folder, ignore_errors=True)  # left by a run that was killed
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
        _move_files(folder, out, names)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _move_files(folder: Path, out: Path, names: Sequence[str]) -> None:
    """The old files are set aside first, so that all come back if one is held open by a spreadsheet."""
    moves = [(out / name, folder / f"old-{name}") for name in names if (out / name).exists()]
    moves += [(folder / name, out / name) for name in names if (folder / name).exists()]
    try:
        move_all(moves)
    except OSError as error:
        raise MBayError(
            f"Cannot replace the files in {out}: {error.strerror}. Close them and run again."
        ) from error
