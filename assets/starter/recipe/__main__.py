"""Rebuilds the built-in model. assets/starter/README.md has the command."""

from pathlib import Path
from typing import Annotated

import typer

from mbay_app.cli.console import progress_bar
from mbay_core.assets import starter_folder
from mbay_core.io.storage import MANIFEST
from mbay_core.model.card import model_store
from mbay_core.model.mbay import MBay

from .build import StarterRecipe, build_starter
from .english import TEACHERS
from .quick_teacher import QuickTeacher
from .sources import ntrex, training_rows


def main(
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    parallel: Annotated[list[Path] | None, typer.Argument(help="By default NTREX is downloaded.")] = None,
    everyday: Annotated[list[Path] | None, typer.Option(help="A TSV file of English texts.")] = None,
    cache: Annotated[Path | None, typer.Option(help="A file that keeps the teachers' vectors.")] = None,
) -> None:
    """Build a starter that also opens the classifiers of the one in this checkout, if there is one."""
    model_store(out).check_writable()
    recipe, teachers = StarterRecipe(), {name: QuickTeacher(name, cache=cache) for name in TEACHERS}
    earlier = MBay.open(starter_folder(), "cpu") if (starter_folder() / MANIFEST).exists() else None
    texts = [text for path in everyday or () for text in training_rows(path)["text"].unique()]
    with progress_bar() as progress:
        parallel = parallel or ntrex(recipe.sizes, progress)
        build_starter(parallel, texts, teachers, recipe, progress, earlier).save(out)


if __name__ == "__main__":
    typer.run(main)
