"""How much of each topic survives when the documents are drawn again."""

from dataclasses import replace

import numpy as np

from mbay_core._offsets import unit
from mbay_core.topics._borders import settle_borders
from mbay_core.topics._clustering import sample
from mbay_core.topics._material import Material
from mbay_core.topics._steps import Layout

_SAMPLE = 3000
_DRAWS = 10
_ROUNDS = 5


def stability(layout: Layout, material: Material) -> np.ndarray:
    """For each topic, the mean Jaccard overlap of its passages with those that it has after a redraw.

    A redraw takes the passages with replacement and a sample from each one's posterior, and lets the
    borders settle again on those. Replacement keeps the figure meaningful for posteriors without variance.
    """
    start = layout.start
    random = np.random.default_rng(start.seed)
    rows = sample(np.flatnonzero(material.telling), _SAMPLE, start.seed)
    points = layout.points(material.passages[rows])
    numbers = np.array(list(layout.topics))
    before = layout.place(points).nearest[:, None] == numbers
    overlap = np.zeros(len(numbers))
    for _ in range(_DRAWS):
        drawn = points[random.integers(len(rows), size=len(rows))]
        noise = random.standard_normal(drawn.mean.shape, dtype=np.float32) * np.sqrt(drawn.variance)
        borders = settle_borders(unit(drawn.mean + noise), start.borders.scores(drawn.mean), _ROUNDS)
        moved = replace(start, borders=borders)
        after = Layout(moved, layout.edits).place(points).nearest[:, None] == numbers
        overlap += (before & after).sum(axis=0) / np.maximum((before | after).sum(axis=0), 1)
    return overlap / _DRAWS
