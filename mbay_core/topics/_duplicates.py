"""Near-duplicates, by MinHash over runs of three words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mbay_core._progress import Progress, silent
from mbay_core.text._tokens import tokenize

_HASHES = 48
_BAND = 3
_ALIKE = 0.6  # the share of their runs of words that two copies have in common
_LEAST_WORDS = 8  # many people give the same short answer, and each of them counts


def signatures(texts: Sequence[str], progress: Progress = silent) -> np.ndarray:
    """Shape (texts, hashes). A text too short to be called a copy gets zeros."""
    multipliers = pd.util.hash_array(np.arange(1, _HASHES + 1)) | np.uint64(1)
    found = np.zeros((len(texts), _HASHES), dtype=np.uint32)
    for row, text in enumerate(texts):
        if row % 500 == 0:
            progress("Looking for copies", row, len(texts))
        words = tokenize(text)
        if len(words) >= _LEAST_WORDS:
            hashes = pd.util.hash_array(np.array(words, dtype=object), categorize=False)
            runs = hashes[:-2] * multipliers[0] + hashes[1:-1] * multipliers[1] + hashes[2:]
            found[row] = np.outer(multipliers, runs).min(axis=1) >> 32
    return found


def originals(signatures: np.ndarray) -> np.ndarray:
    """For each text, the row of the first text of its group. Adding texts changes no earlier row's answer."""
    original = np.arange(len(signatures))
    rows = np.flatnonzero(signatures.any(axis=1))
    for start in range(0, _HASHES, _BAND):
        _, first, bucket = np.unique(
            signatures[rows, start : start + _BAND], axis=0, return_index=True, return_inverse=True
        )
        candidate = rows[first[bucket]]
        alike = (signatures[rows] == signatures[candidate]).mean(axis=1) >= _ALIKE
        original[rows] = np.where(alike, np.minimum(original[rows], candidate), original[rows])
    while not np.array_equal(original[original], original):
        original = original[original]
    return original
