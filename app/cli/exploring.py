"""`mbay emerging` and `mbay map`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mbay_core.errors import MBayError

from .console import Tally, progress_bar, say
from .options import (
    DeviceOption,
    DocumentsArgument,
    InferenceOption,
    LongDocumentsOption,
    ModelOption,
    Reading,
    SeedOption,
    reading_flags,
)
from .outputs import all_or_none, check_output_folder, keep_inputs_safe


@reading_flags
def emerging(
    docs: DocumentsArgument,
    against: Annotated[
        list[Path], typer.Option("--against", metavar="EARLIER", help="The earlier documents. Repeatable.")
    ],
    out: Annotated[Path, typer.Option("--out", help="The folder for the tables.")],
    reading: Reading,
    names_in: Annotated[str | None, typer.Option("--names-in", help="The language of the names.")] = None,
    model: ModelOption = None,
    long_documents: LongDocumentsOption = None,
    inference: InferenceOption = "fast",
    device: DeviceOption = "auto",
    seed: SeedOption = 0,
) -> None:
    """Find what is new or growing fast in DOCS. Writes documents.csv and groups.csv."""
    files = ("documents.csv", "groups.csv")
    check_output_folder([*docs, *against], out, files)
    recent, earlier = reading.read(docs), reading.read(against)

    import numpy as np

    from mbay_core.io import concatenate, write_table
    from mbay_core.model import Model
    from mbay_core.topics import checked_language

    from ..analysis.emerging import find_emerging, group_tables, name_groups

    loaded, corpus = Model.load(model, device, long_documents=long_documents), concatenate([recent, earlier])
    names_in = names_in and checked_language(loaded, names_in)
    is_recent = np.arange(len(corpus)) < len(recent)
    with progress_bar() as progress:
        posteriors = loaded.infer(corpus, inference=inference, progress=progress)
        tally = Tally().add(corpus.table, posteriors, loaded)
        tally.warn_of_skipped()
        tally.warn_of_low_coverage()
        for side, name in ((is_recent, "DOCS"), (~is_recent, "--against")):
            if not posteriors.placed[side].any():
                raise MBayError(f"No document of {name} could be embedded, so there is nothing to compare.")
        groups = find_emerging(posteriors, is_recent, ~is_recent, seed, progress)
        progress("Naming the groups", 0, 0)
        names = name_groups(loaded, corpus, posteriors, groups, names_in, seed)
    documents, summary = group_tables(recent, posteriors[is_recent], groups, names)
    with all_or_none(out, files) as folder:
        for table, name in zip((documents, summary), files, strict=True):
            write_table(table, folder / name)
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
    layout: Annotated[
        Literal["pca", "umap"],
        typer.Option("--layout", help="umap keeps neighbours together, and is slower."),
    ] = "pca",
    model: ModelOption = None,
    long_documents: LongDocumentsOption = None,
    inference: InferenceOption = "fast",
    device: DeviceOption = "auto",
    seed: SeedOption = 0,
) -> None:
    """Write each document's position on the map, and the covariance that its ellipse is drawn from."""
    from mbay_core.io import check_table_path, write_table

    check_table_path(out)
    keep_inputs_safe(docs, out)
    corpus = reading.read(docs)

    from mbay_core.model import Model

    from ..analysis.map import DocumentMap, positions_table

    loaded = Model.load(model, device, long_documents=long_documents)
    with progress_bar() as progress:
        posteriors = loaded.infer(corpus, inference=inference, progress=progress)
        tally = Tally().add(corpus.table, posteriors, loaded)
        tally.warn_of_skipped()
        tally.warn_of_low_coverage()
        document_map = DocumentMap.fit(posteriors, layout, seed=seed, progress=progress)
        write_table(positions_table(document_map, loaded, corpus, posteriors, seed, progress), out)
    if loaded.lexicon is None:
        say("This encoder has no word parameters, so the covariances are empty.")
    say(f"Wrote {len(corpus):,} rows to {out}")
