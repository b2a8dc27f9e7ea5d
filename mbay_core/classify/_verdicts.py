"""From a classifier's best guess to what the user is told."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mbay_core._posteriors import Posteriors

SURE, UNSURE, NO_CLASS = "sure", "unsure", "no class"
# A mean this near zero, squared and against its own variance, comes from words like "n/a" or "thanks".
_SAYS_LITTLE = 0.45


def verdicts(
    judged: pd.DataFrame, posteriors: Posteriors, threshold: float, always_label: bool = False
) -> pd.DataFrame:
    """`judged` has the columns closest, probability and fits."""
    placed = posteriors.placed
    stray = placed & ~judged["fits"].to_numpy()
    unsure = judged["probability"].to_numpy() < threshold
    unsure |= (posteriors.mean**2).sum(axis=1) < _SAYS_LITTLE * posteriors.variance.mean(axis=1)
    labelled = ~stray | always_label
    return pd.DataFrame(
        {
            "language": pd.array(posteriors.language, dtype="str"),
            "label": judged["closest"].where(labelled, ""),
            "probability": judged["probability"].where(labelled),
            "status": np.select([~placed, stray, unsure], ["", NO_CLASS, UNSURE], SURE),
            "closest": judged["closest"],
            "note": pd.array(np.where(stray, "unlike any of the classes", posteriors.note), dtype="str"),
        }
    )
