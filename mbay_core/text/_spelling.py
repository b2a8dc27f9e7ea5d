"""What words have in common by their spelling."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from mbay_core.text._counting import Numbering, number_rows


def spelling_features(words: Sequence[str]) -> sparse.csr_matrix:
    """Shape (words, character n-grams that several of them have); rows have length 1 at most."""
    features = number_rows(map(_grams, words), Numbering())
    features.sum_duplicates()
    scaled = sparse.diags(np.maximum(features.getnnz(axis=1), 1) ** -0.5) @ features
    return scaled.tocsr()[:, np.flatnonzero(features.getnnz(axis=0) > 1)].astype(np.float32)


def _grams(word: str) -> Iterator[str]:
    marked = f"<{word}>"
    for size in (4, 5):
        for start in range(len(marked) - size + 1):
            yield marked[start : start + size]
