"""Finding the translations hidden in two collections, by margin-scored nearest neighbours."""

import numpy as np

NEIGHBOURS = 4


def margins(one: np.ndarray, other: np.ndarray, k: int = NEIGHBOURS) -> np.ndarray:
    """Each cosine over the mean cosine of both texts with their k nearest. The rows have unit length."""
    cosines = one @ other.T
    across = np.partition(cosines, -k, axis=1)[:, -k:].mean(axis=1)
    down = np.partition(cosines, -k, axis=0)[-k:].mean(axis=0)
    return cosines / np.maximum((across[:, None] + down) / 2, 1e-6)


def candidates(scores: np.ndarray) -> list[tuple[int, int]]:
    """Each text's best partner, best first, with no text in two pairs."""
    pairs = {*enumerate(scores.argmax(axis=1).tolist())}
    pairs |= {(row, column) for column, row in enumerate(scores.argmax(axis=0).tolist())}
    partners: dict[int, int] = {}
    taken = set()
    for row, column in sorted(pairs, key=lambda pair: (-scores[pair], pair)):
        if row not in partners and column not in taken:
            partners[row] = column
            taken.add(column)
    return list(partners.items())


def mining_f1(scores: np.ndarray, gold: set[tuple[int, int]]) -> float:
    """The even rows are judged with the threshold that suits the odd ones best, and the other way round."""
    pairs = candidates(scores)
    score, right = np.array([scores[pair] for pair in pairs]), np.array([pair in gold for pair in pairs])
    half = np.array([row % 2 for row, _ in pairs])
    accepted = np.zeros(len(pairs), dtype=bool)
    for tuning in set(half):
        own, wanted = half == tuning, sum(row % 2 == tuning for row, _ in gold)
        f1 = 2 * np.cumsum(right[own]) / (np.arange(1, own.sum() + 1) + wanted)
        accepted[~own] = score[~own] >= score[own][f1.argmax()]
    return float(2 * (accepted & right).sum() / (accepted.sum() + len(gold)))
