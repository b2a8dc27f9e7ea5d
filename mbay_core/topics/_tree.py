"""Which topics are akin."""

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from mbay_core.topics._topics import Topics


def topic_tree(topics: Topics) -> tuple[list[int], pd.DataFrame]:
    """Topic numbers in the order of the leaves, and one row for each branching, the nearest first.

    A branching joins the branches that end at (`left_place`, `left_distance`) and (`right_place`,
    `right_distance`) at its own `distance`. Places count leaves from 0; `topics` are all those under it.
    """
    numbers = topics.numbers
    columns = ["left_place", "left_distance", "right_place", "right_distance", "distance", "topics"]
    if len(numbers) < 2:
        return list(numbers), pd.DataFrame(columns=columns)
    centres = topics._layout.centres
    distances = np.maximum(1 - centres @ centres.T, 0)[np.triu_indices(len(numbers), k=1)]
    links = hierarchy.linkage(distances, "average", optimal_ordering=True)
    order = hierarchy.leaves_list(links)
    nodes = [(float(place), 0.0, [number]) for place, number in zip(np.argsort(order), numbers, strict=True)]
    rows = []
    for first, second, distance, _ in links:
        left, right = nodes[int(first)], nodes[int(second)]
        under = sorted(left[2] + right[2])
        nodes.append(((left[0] + right[0]) / 2, distance, under))
        rows.append((*left[:2], *right[:2], distance, under))
    return [numbers[leaf] for leaf in order], pd.DataFrame(rows, columns=columns)
