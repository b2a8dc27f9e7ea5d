"""Embedding documents in several processes: each takes whole chunks in turn, and the leader gets them all.

Languages are detected in the light of a chunk, so only whole chunks give the rows that one process gives.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from mbay_core.errors import Progress
from mbay_core.io import Corpus
from mbay_core.model import Model, Posteriors
from mbay_core.training import ProcessGroup


def infer_in_shards(
    cluster: ProcessGroup, model: Model, chunks: Iterable[Corpus], inference: str, progress: Progress
) -> Iterator[tuple[pd.DataFrame, Posteriors]]:
    """Yield each chunk's table and posteriors to the leader. The others exhaust it and get nothing."""
    cluster.agree(f"{model.fingerprint} {inference}")
    remaining, done = iter(chunks), 0
    while turn := list(islice(remaining, cluster.size)):
        progress("Embedding documents", done, 0)
        cluster.agree(_digest(turn))
        own = b""
        if cluster.rank < len(turn):
            own = _packed(model.infer(turn[cluster.rank], inference=inference))
        for chunk, packed in zip(turn, cluster.to_leader(own), strict=False):
            yield chunk.table, _unpacked(packed, model.dim)
            done += len(chunk.table)
    cluster.agree("no more documents")


def _digest(chunks: list[Corpus]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        for column in ("text", "language"):
            digest.update("\0".join(chunk.table[column].tolist()).encode(errors="replace"))
    return digest.hexdigest()


def _packed(posteriors: Posteriors) -> bytes:
    columns = {}
    for name in (field.name for field in fields(Posteriors)):
        values = getattr(posteriors, name)
        columns[name] = pa.LargeListArray.from_arrays([0, values.size], pa.array(values.ravel()))
    batch, sink = pa.record_batch(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue().to_pybytes()


def _unpacked(packed: bytes, dim: int) -> Posteriors:
    batch = pa.ipc.open_stream(packed).read_next_batch()
    arrays: dict[str, np.ndarray] = {
        name: batch[name].values.to_numpy(zero_copy_only=False) for name in batch.schema.names
    }
    return Posteriors(**arrays | {name: arrays[name].reshape(-1, dim) for name in ("mean", "variance")})
