"""What each topic's complaints and its praise do to a rating, with all the others held fixed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtr, stdtrit

from mbay_core.topics import generality

from .breakdown import Breakdown
from .ratings import Rating
from .shares import CONFIDENCE, Membership, discoveries
from .tones import SIDES

LEAST_DOCUMENTS = 10  # with fewer, an effect is allowed for but not given
_ROWS_AT_ONCE = 10_000


def tone_effects(breakdown: Breakdown, rating: Rating) -> pd.DataFrame:
    """Return `regress_on_tones`. Of each tone the largest pull comes first, and `general` topics last."""
    table = regress_on_tones([breakdown.toned(tone) for tone in SIDES], rating.values[breakdown.rows])
    table = table.join(generality(breakdown.topics, breakdown.level), on="topic")
    return table.iloc[np.lexsort((-table["pull"].abs(), table["general"], table["tone"]))]


def regress_on_tones(sides: Sequence[Membership], values: np.ndarray) -> pd.DataFrame:
    """Regress the rating on every topic's complaints and praise at once, and on the language.

    Return topic, tone, documents, share, effect, low, high, p_value, clear and `pull`, the effect times the
    share: how far these documents move the mean of all. Effects that the data cannot tell apart are left out.
    """
    rated = np.flatnonzero(np.isfinite(values) & (sides[0].weights > 0))
    weights, values = sides[0].weights[rated], values[rated]
    marks = sparse.hstack([side.matrix[rated] for side in sides], format="csr")
    languages = sparse.identity(sides[0].languages.max() + 1, format="csr")[sides[0].languages[rated]]
    design = sparse.hstack([marks, languages], format="csr").multiply(np.sqrt(weights)[:, None]).tocsr()

    gram = (design.T @ design).toarray()
    inverse, rank = np.linalg.pinv(gram, rcond=1e-10, hermitian=True), np.linalg.matrix_rank(gram)
    effect = inverse @ (design.T @ (values * np.sqrt(weights)))
    residuals = values * np.sqrt(weights) - design @ effect
    spread = (residuals**2 / weights).sum() / max(len(rated) - rank, 1)
    robust, plain = np.zeros(len(effect)), np.zeros(len(effect))
    for start in range(0, len(rated), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        influence = design[some] @ inverse
        leverage = design[some].multiply(influence).sum(axis=1).clip(max=0.999)
        robust += (residuals[some] / (1 - leverage)) ** 2 @ influence**2  # MacKinnon and White's HC3
        plain += spread * weights[some] @ influence**2

    own, documents = slice(marks.shape[1]), marks.sum(axis=0).astype(int)
    # Ratings pile up at one end, so a few documents often agree by chance: the plain error is the least.
    error = np.sqrt(np.maximum(robust, plain)[own]).clip(min=1e-12)
    freedom = np.minimum(documents - 1, len(rated) - rank).clip(min=1)
    reach, share = error * stdtrit(freedom, 0.5 + CONFIDENCE / 2), weights @ marks / weights.sum()
    table = pd.DataFrame(
        {
            "topic": np.tile(sides[0].numbers, len(SIDES)),
            "tone": np.repeat(list(SIDES), len(sides[0].numbers)),
            "documents": documents,
            "share": share,
            "effect": effect[own],
            "low": effect[own] - reach,
            "high": effect[own] + reach,
            "p_value": 2 * stdtr(freedom, -np.abs(effect[own]) / error),
            "pull": effect[own] * share,
        }
    )
    is_told = np.isclose(np.diag(inverse @ gram)[own], 1, atol=1e-6) & (len(rated) > rank)
    table = table[is_told & (documents >= LEAST_DOCUMENTS)].reset_index(drop=True)
    return table.assign(clear=discoveries(table["p_value"]))
