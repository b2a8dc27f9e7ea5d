"""`mbay search`."""

import sys
from itertools import chain, islice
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
    chunks = reading.chunks(docs)
    # A file that cannot be read is refused before the model is loaded.
    chunks = chain(list(islice(chunks, 1)), chunks)

    import pandas as pd

    from mbay_core._spool import open_spool
    from mbay_core.corpus._write import csv_bytes
    from mbay_core.model._model import Model
    from mbay_core.text._languages import language_name
    from mbay_core.topics._query_language import query_language
    from mbay_core.topics._search import infer_query, search_spool

    loaded = Model.load(model, device, long_documents=long_documents)
    wanted = infer_query(loaded, query, language or query_language(loaded, query), inference)
    if language is None and loaded.languages:
        say(f"Reading the query as {language_name(wanted.language[0])}; --query-language changes that.")
    with open_spool() as spool:
        placement = Placement()
        with progress_bar() as progress:
            for table, posteriors in placement.infer(loaded, chunks, inference, progress):
                spool.add(table[["id", "text", "source"]], posteriors)
        placement.warn_of_unplaced()
        placement.warn_of_low_coverage()
        if not len(spool) or pd.isna(spool.languages).all():
            raise MBayError("No document could be searched. Check --text-column, --language and --model.")
        hits = search_spool(spool, wanted, top, seed).round(4)
    # As bytes, so that a console's code page cannot spoil other scripts.
    sys.stdout.buffer.write(csv_bytes(hits[["id", "language", "score", "text", "source"]]))
    sys.stdout.flush()
