"""How good predictions, and their probabilities, were."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


def macro_f1(truth: NDArray[np.bool_], guess: NDArray[np.bool_]) -> float:
    """The mean F1 of the classes that occur in `truth`. Both are (documents, classes)."""
    present = truth.any(axis=0)
    hits, sizes = (truth & guess).sum(axis=0), truth.sum(axis=0) + guess.sum(axis=0)
    return float(np.mean(2 * hits[present] / sizes[present]))


def reliability(probability: ArrayLike, correct: ArrayLike, bins: int = 10) -> pd.DataFrame:
    """Mean `probability`, `accuracy` and `documents` for each bin of equal width that holds any."""
    rows = pd.DataFrame(
        {"probability": np.asarray(probability, float), "correct": np.asarray(correct, float)}
    )
    groups = rows.groupby(np.minimum(rows["probability"].to_numpy() * bins, bins - 1).astype(int))
    return groups.agg(
        probability=("probability", "mean"), accuracy=("correct", "mean"), documents=("correct", "size")
    )


def calibration_error(probability: ArrayLike, correct: ArrayLike) -> float:
    """The expected gap between stated probability and accuracy, in 10 bins."""
    table = reliability(probability, correct)
    return float(np.average((table["probability"] - table["accuracy"]).abs(), weights=table["documents"]))


def errors_removed(probability: ArrayLike, correct: ArrayLike, share: float = 0.3) -> float:
    """The share of all errors that lies among the least certain `share` of documents."""
    wrong = ~np.asarray(correct, dtype=bool)[np.argsort(np.asarray(probability), kind="stable")]
    return float(wrong[: round(share * len(wrong))].sum() / wrong.sum()) if wrong.any() else float("nan")
