"""Rebuilds the model of tone for the starter in this checkout. assets/tone/README.md has the command."""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from mbay_app.cli.console import progress_bar
from mbay_core.assets import starter_folder
from mbay_core.model.mbay import MBay
from mbay_core.tone.tone import tone_store
from mbay_core.training.teacher import LABSE

from ...starter.recipe.quick_teacher import QuickTeacher
from ...starter.recipe.sources import ntrex, training_rows
from .build import build_tone
from .labelling import TEACHERS
from .sources import translations


def main(
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    cache: Annotated[Path, typer.Option(help="A folder for GPT-2's texts and the teachers' vectors.")],
    parallel: Annotated[list[Path] | None, typer.Argument(help="By default NTREX is downloaded.")] = None,
    reviews: Annotated[Path | None, typer.Option(help="A TSV file with text and rating, as CEBaB.")] = None,
    comments: Annotated[Path | None, typer.Option(help="One with text, tone and emotions.")] = None,
) -> None:
    """Train the model of tone. A stopped run keeps the texts and vectors that it has made."""
    tone_store(out).check_writable()
    cache.mkdir(parents=True, exist_ok=True)
    lexicon = MBay.open(starter_folder(), "cpu").lexicon
    teachers = {name: QuickTeacher(name, cache=cache / "teachers.db") for name in (*TEACHERS, LABSE)}
    nothing = pd.DataFrame(columns=["text", "rating", "tone", "emotions"], dtype="str")
    rated, felt = (training_rows(path) if path else nothing for path in (reviews, comments))
    with progress_bar() as progress:
        pairs = translations(parallel or ntrex(lexicon.languages, progress), lexicon.languages)
        build_tone(lexicon, pairs, rated, felt, teachers, cache, out, progress=progress)


if __name__ == "__main__":
    typer.run(main)
