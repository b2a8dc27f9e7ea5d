"""Posteriors with planted classes, and a shift for each language."""

import numpy as np
import pandas as pd

from mbay_core import Posteriors

LABELS = ("sport", "Art", "money")  # not in sorted order
DIM = 24


def planted(counts=(40, 40, 40), languages=("en",), noise=0.5, shift=0.0, turn=0.0, variance=0.05, seed=0):
    """`turn` moves each class on its own, in every language but English."""
    centres = 2 * np.eye(len(LABELS), DIM)
    random = np.random.default_rng(seed)
    classes = np.repeat(np.arange(len(counts)), counts)
    parts = []
    for code in languages:
        own = np.random.default_rng(list(code.encode()))
        foreign = code != "en"
        means = centres + foreign * (shift * np.eye(1, DIM) + turn * own.normal(size=centres.shape))
        points = means[classes] + noise * random.normal(size=(len(classes), DIM))
        parts.append(Posteriors.from_arrays(points, variance * random.random(points.shape), code))
    table = pd.DataFrame({"label": np.tile(np.array(LABELS)[classes], len(languages))})
    return Posteriors.concatenate(parts), table
