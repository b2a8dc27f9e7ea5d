"""Posteriors on disk, a chunk at a time: as Parquet to hand on, or in a scratch file for a second pass."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from mbay_core.errors import MBayError
from mbay_core.model.posteriors import Posteriors, placed_languages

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


class Spool:
    """The first chunks stay in memory, and the rest go to a temporary file. Get one from `open_spool`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._bytes = 0
        self._chunks: list[tuple[pd.DataFrame | int, Posteriors]] = []  # a table, or its place in the file
        self._languages: list[np.ndarray] = []

    def __len__(self) -> int:
        return sum(map(len, self._languages))

    def add(self, table: pd.DataFrame, posteriors: Posteriors) -> None:
        self._languages.append(placed_languages(posteriors))
        self._bytes += 2 * posteriors.mean.nbytes + int(table.memory_usage(deep=True).sum())
        if self._bytes <= _BYTES_IN_MEMORY:
            self._chunks.append((table, posteriors))
            return
        try:
            place = self._file.seek(0, 2)
            for array in (
                posteriors.mean,
                posteriors.variance,
                np.frombuffer(pa.ipc.serialize_pandas(table), "u1"),
            ):
                np.save(self._file, array, allow_pickle=False)
        except OSError as error:
            raise MBayError(
                f"There is no room in {tempfile.gettempdir()} for the embeddings of so many documents. "
                "Free some, or set TMPDIR to a folder on a larger disk."
            ) from error
        nothing = np.empty((len(posteriors), 0), dtype=np.float32)
        self._chunks.append((place, replace(posteriors, mean=nothing, variance=nothing)))

    def __iter__(self) -> Iterator[tuple[pd.DataFrame, Posteriors]]:
        for table, posteriors in self._chunks:
            if isinstance(table, int):
                self._file.seek(table)
                mean, variance, packed = (np.load(self._file) for _ in range(3))
                table = pa.ipc.deserialize_pandas(pa.py_buffer(packed))
                posteriors = replace(posteriors, mean=mean, variance=variance)
            yield table, posteriors

    @property
    def languages(self) -> np.ndarray:
        """Of each document; None for one without a posterior."""
        return np.concatenate(self._languages)

    def posteriors(self, wanted: np.ndarray) -> Posteriors:
        """Of the documents in a mask."""
        masks = np.split(wanted, np.cumsum([len(own) for own in self._languages])[:-1])
        return Posteriors.concatenate([part[mask] for (_, part), mask in zip(self, masks, strict=True)])


@contextmanager
def open_spool() -> Iterator[Spool]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        yield Spool(file)
    finally:
        with suppress(OSError):  # on a full disk, closing would try the failed write again
            file.close()
