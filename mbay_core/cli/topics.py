"""`mbay topics`."""

from pathlib import Path
from typing import Annotated

import typer

from mbay_core.cli.console import Placement, progress_bar, say, warn
from mbay_core.cli.options import (
    DeviceOption,
    DocumentsArgument,
    InferenceOption,
    LongDocumentsOption,
    ModelOption,
    Reading,
    SeedOption,
    keep_inputs_safe,
    reading_flags,
)
from mbay_core.errors import MBayError

_WORDS_HELP = (
    "0 ranks words as the paper does, which favours rare ones; 1 favours those that the documents use."
)


@reading_flags
def topics(
    docs: DocumentsArgument,
    out: Annotated[Path, typer.Option("--out", help="The folder for the tables and the report.")],
    reading: Reading,
    count: Annotated[
        int | None, typer.Option("--topics", min=1, max=200, help="How many. Default: a suggested number.")
    ] = None,
    words: Annotated[int, typer.Option("--words", min=1, help="Words for each topic and language.")] = 10,
    relevance: Annotated[float, typer.Option("--relevance", min=0, max=1, help=_WORDS_HELP)] = 0.6,
    names_in: Annotated[
        str | None, typer.Option("--names-in", help="The language of the topics' names and of the report.")
    ] = None,
    correct_languages: Annotated[
        bool, typer.Option(help="Remove what sets the languages apart on subjects that they share.")
    ] = True,
    group_copies: Annotated[bool, typer.Option("--group-copies", help="Count near-duplicates once.")] = False,
    drop_footers: Annotated[
        bool, typer.Option("--drop-footers", help="Skip sentences that open or close many documents.")
    ] = False,
    ignore: Annotated[
        list[str] | None, typer.Option("--ignore", help="Words to leave out, separated by commas.")
    ] = None,
    paragraphs: Annotated[
        bool, typer.Option("--paragraphs", help="Find topics in the paragraphs of long documents.")
    ] = False,
    model: ModelOption = None,
    long_documents: LongDocumentsOption = None,
    inference: InferenceOption = "fast",
    device: DeviceOption = "auto",
    seed: SeedOption = 0,
) -> None:
    """Find topics. Writes documents.csv, topics.csv, words.csv and report.html."""
    keep_inputs_safe(
        docs, *(out / name for name in ("documents.csv", "topics.csv", "words.csv", "report.html"))
    )
    corpus = reading.read(docs)
    _make_folder(out)

    from mbay_core.corpus.write import write_table
    from mbay_core.explore.report import write_report
    from mbay_core.model.base import Model
    from mbay_core.text.languages import language_code
    from mbay_core.topics.batch import fit_and_assign
    from mbay_core.topics.passages import Tidying, split_words
    from mbay_core.topics.words import check_language

    loaded = Model.load(model, device, long_documents=long_documents)
    if names_in is not None:
        names_in = language_code(names_in) or names_in
        check_language(loaded, names_in)  # before the long work
    tidying = Tidying(group_copies, drop_footers, split_words(",".join(ignore or ())), paragraphs)
    with progress_bar() as progress:
        batch = fit_and_assign(loaded, corpus, count, tidying, correct_languages, inference, seed, progress)
        progress("Writing", 0, 0)
        documents, summary = batch.tables(names_in)
        write_table(documents, out / "documents.csv")
        write_table(summary, out / "topics.csv")
        write_table(batch.words(words, relevance), out / "words.csv")
        write_report(
            out / "report.html",
            batch.sample,
            batch.topics,
            batch.posteriors,
            title=batch.title,
            language=names_in,
        )

    Placement().add(batch.sample.table, batch.posteriors).warn_of_low_coverage()
    for line in batch.remarks():
        say(line)
    for note, size in documents.loc[documents["note"] != "", "note"].value_counts().head(8).items():
        warn(f"{size:,} of {len(documents):,} documents have no topic: {note}.")
    for row in summary.itertuples():
        say(f"{row.topic:>4} {row.documents:>9,}  {row.name}")
    say(f"Wrote documents.csv, topics.csv, words.csv and report.html to {out}.")


def _make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MBayError(f"Cannot make the folder {out}: {error.strerror}. Choose another --out.") from error
