"""Posteriors as Parquet, for `mbay embed` and the dashboard's export."""

import json
from collections.abc import Iterable, Mapping
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from mbay_core._posteriors import Posteriors

_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "language": pa.string(),
        "mean": pa.list_(pa.float32()),
        "variance": pa.list_(pa.float32()),
        "source": pa.string(),
        "note": pa.string(),
        "language_confidence": pa.float32(),
        "words": pa.int32(),
        "coverage": pa.float32(),
    }
)


def write_embeddings(
    chunks: Iterable[tuple[pd.DataFrame, Posteriors]],
    stream: BinaryIO,
    origin: Mapping[str, str] | None = None,
) -> None:
    """Each chunk is rows of a corpus and their posteriors. A document without one has nulls and a note."""
    schema = _SCHEMA.with_metadata({"mbay": json.dumps(origin)}) if origin else _SCHEMA
    with pq.ParquetWriter(
        stream, schema, compression="zstd", use_dictionary=["language", "source", "note"]
    ) as writer:
        for given, part in chunks:
            mean, variance = (_lists(values, part.placed) for values in (part.mean, part.variance))
            columns = [given["id"], part.language, mean, variance, given["source"], part.note]
            columns += [part.language_confidence, part.tokens, part.coverage]
            writer.write_table(pa.table(columns, schema=schema))


def _lists(values: NDArray[np.float32], placed: NDArray[np.bool_]) -> pa.ListArray:
    ends = np.concatenate([[0], np.cumsum(placed)]) * values.shape[1]
    return pa.ListArray.from_arrays(ends.astype(np.int32), values[placed].ravel(), mask=pa.array(~placed))
