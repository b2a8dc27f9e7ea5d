"""`mbay embed` and `mbay search`."""

import sys
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

import mbay_core.model
from mbay_core import io, text
from mbay_core.errors import MBayError, silent
from mbay_core.training import current_cluster

from .console import Tally, progress_bar, say
from .options import DocumentsArgument, ModelFlags, Reading, reading_flags
from .outputs import keep_inputs_safe


@reading_flags
def embed(
    docs: DocumentsArgument,
    out: Annotated[Path, typer.Option("--out", help="The Parquet file to write.")],
    reading: Reading,
    how: ModelFlags,
) -> None:
    """Write each document's posterior mean and variance. The result does not depend on the seed."""
    if out.suffix.lower() != ".parquet":
        raise MBayError(
            f"Embeddings are written as Parquet: name the file {out.stem}.parquet, not {out.name}."
        )

    from ..analysis.spool import write_embeddings  # these import pandas
    from .sharding import infer_in_shards

    cluster = current_cluster()
    if cluster.leads:
        io.check_table_path(out)
        keep_inputs_safe(docs, out)
    loaded, tally = how.load(), Tally()
    if not cluster.leads:
        list(infer_in_shards(cluster, loaded, reading.chunks(docs), how.inference, silent))
        return
    with progress_bar() as progress, io.replacing(out) as stream:
        if cluster.size == 1:
            chunks = tally.infer(loaded, reading.chunks(docs), how.inference, progress)
        else:
            shards = infer_in_shards(cluster, loaded, reading.chunks(docs), how.inference, progress)
            chunks = tally.tallied(shards, loaded)
        about = {"model": loaded.fingerprint, "inference": how.inference}
        write_embeddings(chunks, stream, about)
    tally.warn_of_all()
    say(f"Wrote {tally.documents:,} rows to {out}")


@reading_flags
def search(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="Words, a sentence or a whole text.")],
    docs: DocumentsArgument,
    reading: Reading,
    how: ModelFlags,
    top: Annotated[int, typer.Option("--top", min=1, help="How many documents to list.")] = 10,
    language: Annotated[
        str | None,
        typer.Option("--query-language", help="The query's language. Default: detect it from its words."),
    ] = None,
) -> None:
    """Find documents by meaning and by names, codes and "phrases", in all languages.

    Prints CSV: id, language, score, text, source.
    """
    if not query.strip():
        raise MBayError("The query is empty. Give some words to search for.")
    chunks = reading.chunks(docs)
    # A file that cannot be read is refused before the model is loaded.
    chunks = chain(list(islice(chunks, 1)), chunks)

    from ..analysis.search import Spool, infer_query, search_spool  # it imports pandas

    loaded = how.load()
    code = language or mbay_core.model.query_language(loaded, query)
    wanted = infer_query(loaded, query, code, how.inference)
    if language is None and loaded.languages:
        read_as = text.language_name(wanted.meaning.language[0])
        say(f"Reading the query as {read_as}; --query-language changes that.")
    with closing(Spool()) as spool:
        tally = Tally()
        with progress_bar() as progress:
            for table, posteriors in tally.infer(loaded, chunks, how.inference, progress):
                spool.add(table.filter(["id", "text", "source", io.STOCK]), posteriors)
        tally.warn_of_all()
        if tally.skipped.total() == tally.documents:
            raise MBayError("No document could be searched. Check --text-column, --language and --model.")
        hits = search_spool(spool, wanted, top, how.seed).round(4)
    # As bytes, so that a console's code page cannot spoil other scripts.
    sys.stdout.buffer.write(io.csv_bytes(hits[["id", "language", "score", "text", "source"]], bom=False))
    sys.stdout.flush()
