"""Rebuilds the built-in model: `python -m mbay_core.cli.starter PARALLEL --out assets/starter`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from mbay_core.cli.console import progress_bar
from mbay_core.model.devices import choose_device
from mbay_core.training.starter import (
    build_starter,
)
from mbay_core.training.teacher import Teacher


def main(
    parallel: list[Path],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    cache: Annotated[Path | None, typer.Option(help="A file that keeps the teacher's vectors.")] = None,
    seed: int = 0,
) -> None:
    with progress_bar() as progress:
        build_starter(parallel, Teacher(device=choose_device("auto").type, cache=cache), progress, seed).save(
            out
        )


if __name__ == "__main__":
    typer.run(main)
