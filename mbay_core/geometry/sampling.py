"""Samples that depend on what the documents say, and not on where they stand in a file.

Every document draws a lot from its own content, and a sample is the lowest lots. So shuffled rows give the
same sample in the same order, and a corpus with a few documents more or fewer gives nearly the same.
"""

from __future__ import annotations

from dataclasses import replace
from zlib import crc32

import numpy as np
import pandas as pd

from mbay_core.model.posteriors import Posteriors
from mbay_core.threads import chunked

_COORDINATES = 16
_LISTED_AT_ONCE = 25_000  # a list is three times as quick to go through as a column


def draw(posteriors: Posteriors, rows: np.ndarray, size: int | None = None, seed: int = 0) -> np.ndarray:
    """Return at most `size` of the rows, in an order that their posteriors decide."""
    keys = _content_keys(posteriors.mean[rows, :_COORDINATES])
    order = np.lexsort((posteriors.coverage[rows], posteriors.tokens[rows], posteriors.mean[rows, 0], keys))
    return _lowest(rows[order], keys[order], size, seed)


def lots(posteriors: Posteriors) -> np.ndarray:
    """Return a number from 0 to 1 for each document, which later documents do not change."""
    keys = _content_keys(posteriors.mean[:, :_COORDINATES])
    return pd.util.hash_array(keys + _turns(keys)) / 2.0**64


def outline(posteriors: Posteriors) -> Posteriors:
    """Return only what `draw` reads of the posteriors, which is far smaller."""
    nothing = np.empty((len(posteriors), 0), dtype=np.float32)
    return replace(posteriors, mean=posteriors.mean[:, :_COORDINATES].copy(), variance=nothing)


def draw_by_language(
    posteriors: Posteriors, size: int, seed: int, among: np.ndarray | None = None
) -> np.ndarray:
    """Return at most `size` embedded rows of each language, from those that the mask `among` marks."""
    rows = draw(posteriors, np.flatnonzero(posteriors.placed), seed=seed)
    rows = rows if among is None else rows[among[rows]]
    return rows[pd.Series(rows).groupby(posteriors.language[rows]).cumcount() < size]


def draw_texts(texts: pd.Series, size: int | None = None, seed: int = 0) -> np.ndarray:
    """Return the positions of at most `size` texts, for documents that are not yet embedded."""
    listed = (text for some in chunked(texts, _LISTED_AT_ONCE) for text in some.tolist())
    keys = (crc32(text.encode(errors="replace")) + (len(text) << 32) for text in listed)
    return _lowest(np.arange(len(texts)), np.fromiter(keys, np.uint64), size, seed)


def _content_keys(coordinates: np.ndarray) -> np.ndarray:
    """The leading bits of a few coordinates tell documents apart, and seldom differ between machines."""
    rough = coordinates.astype(np.float16).view(np.uint16) >> 4
    return pd.util.hash_pandas_object(pd.DataFrame(rough), index=False).to_numpy()


def _turns(keys: np.ndarray) -> np.ndarray:
    """Equal documents draw lots of their own, or a common answer would be taken every time or never."""
    return pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64)


def _lowest(rows: np.ndarray, keys: np.ndarray, size: int | None, seed: int) -> np.ndarray:
    drawn = pd.util.hash_array(pd.util.hash_array(keys ^ np.uint64(seed % 2**32)) + _turns(keys))
    return rows[np.argsort(drawn, kind="stable")[:size]]
