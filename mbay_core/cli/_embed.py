"""`mbay embed`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mbay_core._cluster import current_cluster
from mbay_core._errors import MBayError
from mbay_core._progress import silent
from mbay_core.cli._console import progress_bar, say
from mbay_core.cli._options import DeviceOption, InferenceOption, LongDocumentsOption, ModelOption, SeedOption
from mbay_core.cli._placement import Placement
from mbay_core.cli._reading import DocumentsArgument, Reading, keep_inputs_safe, reading_flags

if TYPE_CHECKING:
    import pandas as pd

    from mbay_core._posteriors import Posteriors


@reading_flags
def embed(
    docs: DocumentsArgument,
    out: Annotated[Path, typer.Option("--out", help="The Parquet file to write.")],
    reading: Reading,
    model: ModelOption = None,
    long_documents: LongDocumentsOption = None,
    inference: InferenceOption = "fast",
    device: DeviceOption = "auto",
    seed: SeedOption = 0,
) -> None:
    """Write each document's posterior mean and variance. The result does not depend on the seed."""
    if out.suffix.lower() != ".parquet":
        raise MBayError(
            f"Embeddings are written as Parquet: name the file {out.stem}.parquet, not {out.name}."
        )

    from mbay_core._embeddings import write_embeddings
    from mbay_core._storage import replacing
    from mbay_core.cli._sharding import infer_in_shards
    from mbay_core.corpus._write import check_table_path
    from mbay_core.model._model import Model

    cluster = current_cluster()
    if cluster.leads:
        check_table_path(out)
        keep_inputs_safe(docs, out)
    loaded, placement = Model.load(model, device, long_documents=long_documents), Placement()
    if not cluster.leads:
        list(infer_in_shards(cluster, loaded, reading.chunks(docs), inference, silent))
        return
    with progress_bar() as progress, replacing(out) as stream:
        if cluster.size == 1:
            chunks = placement.infer(loaded, reading.chunks(docs), inference, progress)
        else:
            chunks = _tallied(
                infer_in_shards(cluster, loaded, reading.chunks(docs), inference, progress), placement
            )
        write_embeddings(chunks, stream, {"model": loaded.fingerprint, "inference": inference})
    placement.warn_of_unplaced()
    placement.warn_of_low_coverage()
    say(f"Wrote {placement.documents:,} rows to {out}")


def _tallied(
    chunks: "Iterable[tuple[pd.DataFrame, Posteriors]]", placement: Placement
) -> "Iterator[tuple[pd.DataFrame, Posteriors]]":
    for table, posteriors in chunks:
        placement.add(table, posteriors)
        yield table, posteriors
