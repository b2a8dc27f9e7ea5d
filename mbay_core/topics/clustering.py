"""From points to themes and topics, the borders between topics, and how stable they are.

Each point is first averaged with its neighbours, so that k-means follows the dense parts of the graph. Themes
are found first, and then the topics of each.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from mbay_core.geometry.kmeans import centres_of, distinct, k_means, membership, nearest, sample
from mbay_core.geometry.neighbours import modularity, neighbour_graph, smoothed
from mbay_core.model.posteriors import lengths

MOST_TOPICS = 200


@dataclass(frozen=True)
class ClusteringSettings:
    themes: tuple[int, int] = (4, 15)  # the fewest and the most
    passages_a_theme: int = 5  # a corpus too small for this gets fewer
    theme_cost: float = 0.011  # the modularity that each further theme must add
    patience: int = 4  # the search ends when so many numbers in a row do worse than the best
    theme_dimensions: int = 24  # principal components that themes are sought in, for speed
    topics_a_root: float = 1.2  # n documents get this many times √n topics
    least_topic: float = 0.15  # of the mean size: a smaller topic is dropped, unless their number was given
    smoothing_steps: int = 2
    theme_steps: int = 4  # further ones for themes, which then depend less on the seed
    starts: int = 4  # of k-means
    final_starts: int = 20  # for the number of themes that is chosen
    roundness: float = 0.3  # how far the covariance that topics share is shrunk toward a sphere
    least_variance: float = 0.2  # summed over dimensions; a few tight documents would make every border sheer
    temperature: float = 5  # added to 1 for a document with a typical posterior variance
    reruns: int = 3  # with other seeds, for stability
    rerun_share: float = 0.8  # of the passages, in each
    rerun_passages: int = 20  # the most for each topic, or for 100 topics if there are fewer


SETTINGS = ClusteringSettings()


@dataclass(frozen=True, eq=False)
class Borders:
    """One Gaussian a topic, with a covariance S that they share: linear scores."""

    weights: np.ndarray  # (topics, dimensions)
    biases: np.ndarray  # (topics,)
    typical_noise: float = 1.0

    def scores(self, means: np.ndarray) -> np.ndarray:
        """Return the log probabilities, up to a constant, of points that have no variance."""
        return means @ self.weights.T + self.biases

    def best(self, means: np.ndarray) -> np.ndarray:
        return self.scores(means).argmax(axis=1)

    def sizes(self, means: np.ndarray) -> np.ndarray:
        return np.bincount(self.best(means), minlength=len(self.biases))

    def __getitem__(self, topics: np.ndarray) -> Borders:
        return Borders(self.weights[topics], self.biases[topics], self.typical_noise)

    def probabilities(self, scores: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Follow equation (6), N(ν; c, S + diag σ²), with σ² measured against a typical document's.

        So a vague document gets flatter probabilities, and its best topic stays its best. Taken as it is, σ²
        would make every short text a toss-up, however cleanly they fall apart.
        """
        temperature = 1 + SETTINGS.temperature * self.noise(variances) / self.typical_noise
        return softmax(scores / temperature[:, None], axis=1)

    def measured(self, variances: np.ndarray) -> Borders:
        """Take these as typical. Where documents are points, each gets the temperature of a typical one."""
        if not variances.any():
            return Borders(
                self.weights / (1 + SETTINGS.temperature), self.biases / (1 + SETTINGS.temperature)
            )
        return Borders(self.weights, self.biases, max(float(np.median(self.noise(variances))), 1.0))

    def noise(self, variances: np.ndarray) -> np.ndarray:
        """Return the variance that each posterior gives the scores."""
        return (variances * self.weights.var(axis=0)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    points: np.ndarray
    graph: sparse.csr_matrix
    smooth: np.ndarray  # the points, averaged with their neighbours

    @classmethod
    def of(cls, points: np.ndarray, languages: np.ndarray | None) -> Neighbourhoods:
        graph = neighbour_graph(points, languages)
        return cls(points, graph, smoothed(points, graph, SETTINGS.smoothing_steps))


def suggested_count(documents: int, different: int) -> int:
    """Return how many topics so many documents get, if `different` of them differ."""
    wanted = min(SETTINGS.topics_a_root * documents**0.5, documents / SETTINGS.passages_a_theme)
    return int(np.clip(round(wanted), 1, min(different, MOST_TOPICS)))


def find_themes(near: Neighbourhoods, seed: int, count: int | None = None) -> np.ndarray:
    """Return each point's theme. Without `count`, as many as each add enough to the graph's modularity."""
    axes = np.linalg.eigh(near.smooth.T @ near.smooth)[1][:, -SETTINGS.theme_dimensions :]
    points = smoothed(near.smooth @ axes, near.graph, SETTINGS.theme_steps)
    if count is not None:
        return k_means(points, count, seed, SETTINGS.starts)
    most = max(min(SETTINGS.themes[1], len(points) // SETTINGS.passages_a_theme, distinct(near.points)), 1)
    counts = range(min(SETTINGS.themes[0], most), most + 1)
    found: list[float] = []
    for k in counts:
        found.append(
            modularity(near.graph, k_means(points, k, seed, SETTINGS.starts)) - SETTINGS.theme_cost * k
        )
        if len(found) - np.argmax(found) > SETTINGS.patience:
            break
    scores = np.array(found)
    scores[1:-1] = (scores[:-2] + 2 * scores[1:-1] + scores[2:]) / 4  # k-means is luckier at some numbers
    count = counts[np.argmax(scores)]
    return k_means(points, count, seed, SETTINGS.final_starts)


def find_topics(near: Neighbourhoods, themes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return each point's topic. Where there are enough topics, each lies within one theme."""
    sizes = np.bincount(themes)
    if count >= 2 * len(sizes):
        shares = np.ones(len(sizes), dtype=int)
        for _ in range(count - len(sizes)):
            shares[np.argmax(sizes / (shares + 0.5))] += 1
        topics, used = np.zeros(len(themes), dtype=np.intp), 0
        for theme, share in enumerate(shares):
            own = divide(near, share, seed, themes == theme)
            topics[themes == theme], used = used + own, used + own.max() + 1
        if used == count:
            return topics
    return divide(near, count, seed, starts=SETTINGS.final_starts if count < 30 else 1)


def divide(
    near: Neighbourhoods, count: int, seed: int, among: np.ndarray | None = None, starts: int | None = None
) -> np.ndarray:
    """Run k-means on the smoothed points, or on the raw ones if smoothing has made too many equal."""
    rows = slice(None) if among is None else among
    points = near.smooth[rows] if distinct(near.smooth[rows]) >= count else near.points[rows]
    return k_means(points, count, seed, starts or SETTINGS.starts)


def group_topics(points: np.ndarray, topics: np.ndarray, themes: np.ndarray, seed: int) -> np.ndarray:
    """Return the theme of each topic, given each point's topic and theme.

    Themes count from 0, the largest first.
    """
    count, wanted = topics.max() + 1, themes.max() + 1
    overlap = (membership(topics, count) @ membership(themes, wanted).T).toarray()
    grouped = overlap.argmax(axis=1)
    if count < 2 * wanted or len(set(grouped)) < wanted:
        wanted = min(wanted, max(SETTINGS.themes[0], count // 2))
        sizes = np.maximum(overlap.sum(axis=1), 1)
        grouped = k_means(centres_of(points, topics), wanted, seed, SETTINGS.final_starts, sizes)
    return np.argsort(np.argsort(-np.bincount(grouped[topics], minlength=wanted), kind="stable"))[grouped]


def fit_borders(points: np.ndarray, labels: np.ndarray, spherical: bool = False) -> Borders:
    """Fit a linear discriminant analysis to the clusters. Each keeps some points. `spherical` is k-means."""
    members = membership(labels, labels.max() + 1)
    sizes = members.getnnz(axis=1).astype(np.float32)
    means = members @ points / sizes[:, None]
    within = (points.T @ points - (means.T * sizes) @ means) / len(points)
    roundness = 1 if spherical else SETTINGS.roundness
    sphere = max(roundness * float(np.trace(within)), SETTINGS.least_variance) / len(within)
    shrunk = (1 - roundness) * within + sphere * np.eye(len(within))
    weights = np.linalg.solve(shrunk, means.T).T.astype(np.float32)
    borders = Borders(weights, -0.5 * (weights * means).sum(axis=1))
    if borders.sizes(points).all():
        return borders
    # Some cluster has no shape of its own. After k-means on the points themselves, each has.
    centres = centres_of(points, k_means(points, len(sizes), seed=0))
    return Borders(centres * lengths(weights).mean(), np.zeros(len(centres), dtype=np.float32))


def reruns(
    points: np.ndarray, languages: np.ndarray | None, themes: int, topics: int, smooth: bool, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Return each point's theme and topic as other seeds find them, each in a sample of its own."""
    size = max(min(round(SETTINGS.rerun_share * len(points)), SETTINGS.rerun_passages * max(topics, 100)), 1)
    for other in range(seed + 1, seed + 1 + SETTINGS.reruns):
        rows = sample(np.arange(len(points)), size, other)
        near = Neighbourhoods.of(points[rows], None if languages is None else languages[rows])
        broad = find_themes(near, other, themes)
        fine = find_topics(near, broad, topics, other) if smooth else k_means(near.points, topics, other)
        labels = nearest(points, centres_of(near.points, fine))
        yield group_topics(near.points, fine, broad, other)[labels], labels


def overlap_with(groups: np.ndarray, count: int, other: np.ndarray, merged: np.ndarray) -> np.ndarray:
    """Return each group's Jaccard overlap with the cluster of `other` that is most like it (Hennig, 2007).

    A group in the mask `merged` may also be matched by all the clusters that lie mostly within it.
    """
    both = (membership(groups, count) @ membership(other, other.max() + 1).T).toarray()
    sizes, others = both.sum(axis=1), np.bincount(other)
    single = (both / np.maximum(sizes[:, None] + others - both, 1)).max(axis=1)
    inside = 2 * both > others
    shared = (both * inside).sum(axis=1)
    return np.maximum(single, merged * shared / np.maximum(sizes + inside @ others - shared, 1))
