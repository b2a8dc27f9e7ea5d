"""`mbay search`."""

import sys
from typing import Annotated

import typer

from mbay_core._errors import MBayError
from mbay_core.cli._console import progress_bar, say
from mbay_core.cli._options import DeviceOption, InferenceOption, LongDocumentsOption, ModelOption, SeedOption
from mbay_core.cli._placement import Placement
from mbay_core.cli._reading import DocumentsArgument, Reading, reading_flags


@reading_flags
def search(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="Words, a sentence or a whole text.")],
    docs: DocumentsArgument,
    reading: Reading,
    top: Annotated[int, typer.Option("--top", min=1, help="How many documents to list.")] = 10,
    language: Annotated[
        str | None,
        typer.Option("--query-language", help="The query's language. Default: tell from its words."),
    ] = None,
    model: ModelOption = None,
    long_documents: LongDocumentsOption = None,
    inference: InferenceOption = "fast",
    device: DeviceOption = "auto",
    seed: SeedOption = 0,
) -> None:
    """Find documents by meaning, in all languages. Prints CSV: id, language, score, text, source."""
    if not query.strip():
        raise MBayError("The query is empty. Give some words to search for.")
    corpus = reading.read(docs)

    from mbay_core.corpus._write import csv_bytes
    from mbay_core.model._model import Model
    from mbay_core.text._languages import language_name
    from mbay_core.topics._search import SearchIndex, infer_query, query_language

    loaded = Model.load(model, device, long_documents=long_documents)
    wanted = infer_query(loaded, query, language or query_language(loaded, query), inference)
    if language is None and loaded.languages:
        say(f"Reading the query as {language_name(wanted.language[0])}; --query-language changes that.")
    with progress_bar() as progress:
        posteriors = loaded.infer(corpus, inference=inference, progress=progress)
    placement = Placement().add(corpus.table, posteriors)
    placement.warn_of_unplaced()
    placement.warn_of_low_coverage()
    if not posteriors.placed.any():
        raise MBayError("No document could be searched. Check --text-column, --language and --model.")

    hits = SearchIndex.build(posteriors, seed).matching(wanted, top)
    rows = hits["row"].to_numpy()
    table = corpus.table.iloc[rows].assign(
        language=posteriors.language[rows], score=hits["score"].to_numpy(dtype=float).round(4)
    )
    # As bytes, so that a console's code page cannot spoil other scripts.
    sys.stdout.buffer.write(csv_bytes(table[["id", "language", "score", "text", "source"]]))
    sys.stdout.flush()
