"""Posteriors on disk, a chunk at a time: as Parquet to hand on, or in a scratch file for a second pass."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from mbay_core.errors import MBayError
from mbay_core.geometry import outline
from mbay_core.model import Posteriors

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

_BYTES_IN_MEMORY = 400_000_000


def write_embeddings(
    chunks: Iterable[tuple[pd.DataFrame, Posteriors]],
    stream: BinaryIO,
    origin: Mapping[str, str] | None = None,
) -> None:
    """Write chunks of a corpus and their posteriors as Parquet. A skipped document has nulls and a note."""
    schema = _SCHEMA.with_metadata({"mbay": json.dumps(origin)}) if origin else _SCHEMA
    with pq.ParquetWriter(
        stream, schema, compression="zstd", use_dictionary=["language", "source", "note"]
    ) as writer:
        for given, part in chunks:
            mean, variance = (_lists(values, part.placed) for values in (part.mean, part.variance))
            columns = [given["id"], part.language, mean, variance, given["source"], part.note]
            columns += [part.language_confidence, part.tokens, part.coverage]
            writer.write_table(pa.table(columns, schema=schema))


def _lists(values: NDArray[np.float32], embedded: NDArray[np.bool_]) -> pa.ListArray:
    ends = np.concatenate([[0], np.cumsum(embedded)]) * values.shape[1]
    return pa.ListArray.from_arrays(ends.astype(np.int32), values[embedded].ravel(), mask=pa.array(~embedded))


class Spool:
    """A spool keeps chunks of documents for a second pass, on disk if they are many."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._chunks: list[tuple[int, Posteriors]] = []  # the offset in the file, and the small arrays

    def __len__(self) -> int:
        return sum(len(part) for _, part in self._chunks)

    def add(self, table: pd.DataFrame, posteriors: Posteriors) -> None:
        columns, sink = pa.Table.from_pandas(table), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, columns.schema) as stream:
            stream.write_table(columns)
        packed = np.frombuffer(sink.getvalue(), np.uint8)
        try:
            offset = self._file.seek(0, 2)
            for array in (posteriors.mean, posteriors.variance, packed):
                np.save(self._file, array, allow_pickle=False)
        except OSError as error:
            raise MBayError(
                f"There is no room in {tempfile.gettempdir()} for the embeddings of so many documents. "
                "Free some, or set TMPDIR to a folder on a larger disk."
            ) from error
        self._chunks.append((offset, outline(posteriors)))

    def __iter__(self) -> Iterator[tuple[pd.DataFrame, Posteriors]]:
        for offset, posteriors in self._chunks:
            self._file.seek(offset)
            mean, variance, packed = (np.load(self._file) for _ in range(3))
            table = pa.ipc.deserialize_pandas(pa.py_buffer(packed))
            yield table, replace(posteriors, mean=mean, variance=variance)

    def outline(self) -> Posteriors:
        """Return all posteriors with only their first coordinates, which is enough to draw samples."""
        return Posteriors.concatenate([part for _, part in self._chunks])

    def table(self) -> pd.DataFrame:
        return pd.concat([table for table, _ in self], ignore_index=True)

    def posteriors(self, wanted: np.ndarray) -> Posteriors:
        """Return the posteriors of the documents in a mask."""
        masks = np.split(wanted, np.cumsum([len(part) for _, part in self._chunks])[:-1])
        return Posteriors.concatenate([part[mask] for (_, part), mask in zip(self, masks, strict=True)])

    def close(self) -> None:
        with suppress(OSError):  # on a full disk, closing would try the failed write again
            self._file.close()
