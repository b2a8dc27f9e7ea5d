"""Rebuilds the built-in model. assets/starter/README.md has the command."""

from pathlib import Path
from typing import Annotated

import typer

from mbay_app.cli.console import progress_bar
from mbay_core.model.mbay import MBay

from .build import StarterRecipe, build_starter
from .student import QuickTeacher


def main(
    parallel: list[Path],
    first: Annotated[Path, typer.Option(help="The folder of the first starter.")],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    cache: Annotated[Path | None, typer.Option(help="A file that keeps the teachers' vectors.")] = None,
) -> None:
    recipe = StarterRecipe()
    teachers = {name: QuickTeacher(name, cache=cache) for name in recipe.encoded}
    with progress_bar() as progress:
        build_starter(MBay.open(first, "cpu"), parallel, teachers, recipe, progress).save(out)


if __name__ == "__main__":
    typer.run(main)
