"""`mbay tone`."""

from pathlib import Path
from typing import Annotated

import typer

from mbay_core import io
from mbay_core import model as models
from mbay_core import tone as core

from .console import progress_bar, say, warn_of_notes
from .options import BaseModelOption, DocumentsArgument, Reading, reading_flags
from .outputs import keep_inputs_safe


@reading_flags
def tone(
    docs: DocumentsArgument,
    out: Annotated[Path, typer.Option("--out", help="The table to write.")],
    reading: Reading,
    model: BaseModelOption = None,
) -> None:
    """Say whether each document is negative, neutral or positive, with the three probabilities."""
    io.check_table_path(out)
    keep_inputs_safe(docs, out)
    corpus = reading.read(docs)
    reader = core.Tone.load(models.Model.load(model, "cpu"))
    with progress_bar() as progress:
        table = reader.predict(corpus, progress=progress).round(4)
    table.insert(0, "id", corpus.table["id"])
    io.write_table(table.assign(source=corpus.table["source"]), out)
    warn_of_notes(table["note"], len(table), "tone")
    sizes = ", ".join(f"{(table['tone'] == own).sum():,} {own}" for own in core.TONES)
    say(f"Wrote {len(table):,} rows to {out}: {sizes}.")
