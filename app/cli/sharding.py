"""Embedding documents in several processes: each takes whole chunks in turn, and the leader gets them all.

Languages are detected in the light of a chunk, so only whole chunks give the rows that one process gives.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import fields
from io import BytesIO
from itertools import islice

import numpy as np
import pandas as pd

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
            yield chunk.table, _unpacked(packed)
            done += len(chunk.table)
    cluster.agree("no more documents")


def _digest(chunks: list[Corpus]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        for column in ("text", "language"):
            digest.update("\0".join(chunk.table[column].tolist()).encode(errors="replace"))
    return digest.hexdigest()


def _packed(posteriors: Posteriors) -> bytes:
    arrays, stream = {field.name: getattr(posteriors, field.name) for field in fields(Posteriors)}, BytesIO()
    np.savez(
        stream, **{name: own.astype(str) if own.dtype == object else own for name, own in arrays.items()}
    )
    return stream.getvalue()


def _unpacked(packed: bytes) -> Posteriors:
    arrays = np.load(BytesIO(packed)).items()
    return Posteriors(**{name: own.astype(object) if own.dtype.kind == "U" else own for name, own in arrays})
