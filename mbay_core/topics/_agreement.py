"""How far two groupings agree. As scikit-learn's measure, which `mbay topics` would wait for to import."""

import numpy as np
from scipy.special import entr, gammaln


def adjusted_mutual_information(first: np.ndarray, second: np.ndarray) -> float:
    """1 for the same groups, about 0 for chance, and 0 where either has one group. Groups count from 0."""
    size = len(first)
    rows, columns = (sizes[sizes > 0] for sizes in (np.bincount(first), np.bincount(second)))
    if min(len(rows), len(columns)) < 2:
        return 0.0
    # The information is the two entropies less the joint one, and chance changes the joint one alone.
    apart = entr(rows / size).sum() + entr(columns / size).sum()
    joint = entr(np.bincount(first * (second.max() + 1) + second) / size).sum()
    by_chance = _expected_entropy(rows, columns, size)
    return float((by_chance - joint) / max(by_chance - apart / 2, 1e-12))


def _expected_entropy(rows: np.ndarray, columns: np.ndarray, size: int) -> float:
    """Of a random table with these margins, whose cells are hypergeometric."""
    log_factorial = gammaln(np.arange(size + 1) + 1)

    def log_choose(many: np.ndarray | int, few: np.ndarray) -> np.ndarray:
        return log_factorial[many] - log_factorial[few] - log_factorial[many - few]

    total = 0.0
    for row in rows:
        counts, column = np.meshgrid(np.arange(1, min(row, columns.max()) + 1), columns)
        possible = (counts <= column) & (column - counts <= size - row)
        counts, column = counts[possible], column[possible]
        chance = log_choose(row, counts) + log_choose(size - row, column - counts) - log_choose(size, column)
        total += np.exp(chance) @ entr(counts / size)
    return total
