"""`mbay emerging` and `mbay map`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mbay_core import io, topics
from mbay_core.errors import MBayError

from .console import Tally, progress_bar, say
from .options import DocumentsArgument, ModelFlags, NoQuotes, Reading, reading_flags
from .outputs import all_or_none, check_output_folder, keep_inputs_safe


@reading_flags
def emerging(
    docs: DocumentsArgument,
    against: Annotated[
        list[Path], typer.Option("--against", metavar="EARLIER", help="The earlier documents. Repeatable.")
    ],
    out: Annotated[Path, typer.Option("--out", help="The folder for the tables.")],
    reading: Reading,
    how: ModelFlags,
    names_in: Annotated[str | None, typer.Option("--names-in", help="The language of the names.")] = None,
    no_quotes: NoQuotes = False,
) -> None:
    """Find what is new or growing fast in DOCS. Writes documents.csv and groups.csv."""
    files = ("documents.csv", "groups.csv")
    check_output_folder([*docs, *against], out, files)
    recent, earlier = reading.read(docs), reading.read(against)

    import numpy as np  # `mbay --help` does without these

    from ..analysis.emerging import find_emerging, group_tables, name_groups

    loaded, corpus = how.load(), io.concatenate([recent, earlier])
    names_in = names_in and topics.checked_language(loaded, names_in)
    is_recent = np.arange(len(corpus)) < len(recent)
    with progress_bar() as progress:
        posteriors = loaded.infer(corpus, inference=how.inference, progress=progress)
        Tally().add(corpus.table, posteriors, loaded).warn_of_all()
        for side, name in ((is_recent, "DOCS"), (~is_recent, "--against")):
            if not posteriors.placed[side].any():
                raise MBayError(f"No document of {name} could be embedded, so there is nothing to compare.")
        groups = find_emerging(posteriors, is_recent, ~is_recent, how.seed, progress)
        progress("Naming the groups", 0, 0)
        names = name_groups(loaded, corpus, posteriors, groups, names_in, how.seed)
    documents, summary = group_tables(recent, posteriors[is_recent], groups, names)
    summary["example"] = "" if no_quotes else summary["example"]
    with all_or_none(out, files) as folder:
        for table, name in zip((documents, summary), files, strict=True):
            io.write_table(table, folder / name)
    for row in summary.itertuples():
        say(f"{row.group:>4} {row.documents:>9,}  {row.kind:<8} {row.name}")
    if not groups:
        say("Nothing is new or growing fast.")
    say(f"Wrote documents.csv and groups.csv to {out}.")


@reading_flags
def map_documents(
    docs: DocumentsArgument,
    out: Annotated[Path, typer.Option("--out", help="The table to write.")],
    reading: Reading,
    how: ModelFlags,
    layout: Annotated[
        Literal["pca", "umap"],
        typer.Option("--layout", help="umap keeps neighbours together, and is slower."),
    ] = "pca",
) -> None:
    """Write each document's position on the map, and the covariance that its ellipse is drawn from."""
    io.check_table_path(out)
    keep_inputs_safe(docs, out)
    corpus = reading.read(docs)

    from ..analysis.map import DocumentMap, positions_table  # it imports pandas

    loaded = how.load()
    with progress_bar() as progress:
        posteriors = loaded.infer(corpus, inference=how.inference, progress=progress)
        Tally().add(corpus.table, posteriors, loaded).warn_of_all()
        document_map = DocumentMap.fit(posteriors, layout, seed=how.seed, progress=progress)
        io.write_table(positions_table(document_map, loaded, corpus, posteriors, how.seed, progress), out)
    if loaded.lexicon is None:
        say("This encoder has no word parameters, so the covariances are empty.")
    say(f"Wrote {len(corpus):,} rows to {out}")
