"""From points to themes and topics, and the borders between topics.

Each point is first averaged with its neighbours, so that clusters follow the dense parts of the graph. Themes
are found first, and then the topics of each.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from mbay_core.geometry.kmeans import centres_of, distinct, k_means, membership, soft_k_means
from mbay_core.geometry.neighbours import neighbour_graph, smoothed
from mbay_core.model.posteriors import lengths

MOST_TOPICS = 200
_ROUNDS = 3  # in which every border is moved


@dataclass(frozen=True)
class ClusteringSettings:
    themes: int = 10  # unless the corpus plainly has another number, or is too small
    theme_range: tuple[int, int] = (4, 15)
    plain_gap: float = 1.6  # n groups are plain if the variance falls so steeply after n - 1 axes
    passages_a_theme: int = 15
    passages_a_topic: int = 5
    concentration: float = 8  # of a theme: a higher one fits more closely, but depends more on the sample
    theme_starts: int = 8
    topics_a_root: float = 1.2  # n documents get this many times √n topics
    least_topic: float = 0.15  # of the mean size: a smaller topic is dropped, unless their number was given
    starts: int = 4  # of k-means
    final_starts: int = 20  # where it runs only once
    theme_pull: float = 2  # the weight of the themes' borders in those of the topics
    roundness: float = 0.3  # how far the covariance that topics share is shrunk toward a sphere
    least_variance: float = 0.2  # summed over dimensions; a few tight documents would make every border sheer
    temperature: float = 5  # added to 1 for a document with a typical posterior variance


SETTINGS = ClusteringSettings()


@dataclass(frozen=True, eq=False)
class Borders:
    """One Gaussian a cluster, with a covariance S that they share: linear scores."""

    weights: np.ndarray  # (clusters, dimensions)
    biases: np.ndarray  # (clusters,)
    typical_noise: float = 1.0
    topic: np.ndarray | None = None  # of each cluster, from 0, if twins were joined

    def scores(self, means: np.ndarray) -> np.ndarray:
        """Return the log probabilities, up to a constant, of points that have no variance."""
        # In double precision, the number of points leaves no trace in any one's probabilities.
        scores = (means @ self.weights.T.astype(float) + self.biases).astype(np.float32)
        if self.topic is None:
            return scores
        order = np.argsort(self.topic)
        return np.maximum.reduceat(
            scores[:, order], np.unique(self.topic[order], return_index=True)[1], axis=1
        )

    def best(self, means: np.ndarray) -> np.ndarray:
        return self.scores(means).argmax(axis=1)

    def sizes(self, means: np.ndarray) -> np.ndarray:
        scores = self.scores(means)
        return np.bincount(scores.argmax(axis=1), minlength=scores.shape[1])

    def __getitem__(self, clusters: np.ndarray) -> Borders:
        return Borders(self.weights[clusters], self.biases[clusters], self.typical_noise)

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
            cooling = 1 + SETTINGS.temperature
            return Borders(self.weights / cooling, self.biases / cooling, topic=self.topic)
        return replace(self, typical_noise=max(float(np.median(self.noise(variances))), 1.0))

    def noise(self, variances: np.ndarray) -> np.ndarray:
        """Return the variance that each posterior gives the scores."""
        return (variances * self.weights.var(axis=0)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    points: np.ndarray
    averaged: np.ndarray  # the points, averaged with their neighbours
    smooth: np.ndarray  # and twice more

    @classmethod
    def of(cls, points: np.ndarray, languages: np.ndarray | None) -> Neighbourhoods:
        graph = neighbour_graph(points, languages)
        averaged = smoothed(points, graph, 1)
        return cls(points, averaged, smoothed(averaged, graph, 2))

    def __getitem__(self, rows: np.ndarray) -> Neighbourhoods:
        return Neighbourhoods(self.points[rows], self.averaged[rows], self.smooth[rows])


def partition(
    near: Neighbourhoods,
    count: int | None,
    documents: int,
    nested: bool,
    seed: int,
    themes: int | None = None,
) -> tuple[Borders, np.ndarray]:
    """Return the borders of `count` topics, by default as many as suit the documents, and each one's theme.

    Unless they are `nested` in the themes, the topics are those of plain k-means, as in the paper. A rerun
    gives the number of `themes`, and gets a quicker search.
    """
    starts = SETTINGS.starts if themes else SETTINGS.theme_starts
    broad = soft_k_means(
        near.averaged, themes or theme_count(near.points), SETTINGS.concentration, seed, starts
    )
    wanted = count or max(min(usual_count(documents), distinct(near.points)), broad.max() + 1)
    if nested:
        labels = find_topics(near, broad, wanted, seed)
        borders = fit_borders(near.points, labels, group_topics(near.points, labels, broad, seed))
    else:
        borders = fit_borders(
            near.points, k_means(near.points, wanted, seed, SETTINGS.starts), spherical=True
        )
    sizes = borders.sizes(near.points)
    borders = borders[np.flatnonzero(sizes > (0 if count else SETTINGS.least_topic * sizes.mean()))]
    return borders, group_topics(near.points, borders.best(near.points), broad, seed)


def usual_count(documents: int) -> int:
    """Return the number of topics that suits so many documents."""
    return round(
        min(SETTINGS.topics_a_root * documents**0.5, documents / SETTINGS.passages_a_topic, MOST_TOPICS)
    )


def theme_count(points: np.ndarray) -> int:
    """Return the usual number of themes, unless the points plainly fall into another.

    Most corpora have no best number. One that was chosen by a score would change with a few documents, and
    every share with it.
    """
    fewest, most = SETTINGS.theme_range
    room = max(min(len(points) // SETTINGS.passages_a_topic, distinct(points)), 1)
    variances = np.linalg.eigvalsh(points.T @ points)[::-1][fewest - 2 : min(most, room)]
    variances = np.maximum(variances, 0.005 * len(points))  # lesser axes are noise
    gaps = variances[:-1] / variances[1:]
    if gaps.max(initial=0) >= SETTINGS.plain_gap:
        return fewest + int(gaps.argmax())
    return min(int(np.clip(len(points) // SETTINGS.passages_a_theme, fewest, SETTINGS.themes)), room)


def find_topics(near: Neighbourhoods, themes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return each point's topic. Where there are enough topics, each lies within one theme."""
    sizes = np.bincount(themes)
    if count >= len(sizes):
        topics, used = np.zeros(len(themes), dtype=np.intp), 0
        for theme, share in enumerate(apportioned(sizes, count)):
            own = divide(near[themes == theme], share, seed)
            topics[themes == theme], used = used + own, used + own.max() + 1
        if used == count:
            return topics
    return divide(near, count, seed, starts=SETTINGS.final_starts if count < 30 else 1)


def apportioned(sizes: np.ndarray, count: int) -> np.ndarray:
    """Share out `count` topics among groups by their sizes. Each gets at least one."""
    shares = np.ones(len(sizes), dtype=int)
    for _ in range(count - len(sizes)):
        shares[np.argmax(sizes / (shares + 0.5))] += 1
    return shares


def divide(near: Neighbourhoods, count: int, seed: int, starts: int | None = None) -> np.ndarray:
    """Run k-means on the smoothed points, or on the raw ones if smoothing has made too many equal."""
    points = near.smooth if distinct(near.smooth) >= count else near.points
    return k_means(points, count, seed, starts or SETTINGS.starts)


def group_topics(points: np.ndarray, topics: np.ndarray, themes: np.ndarray, seed: int) -> np.ndarray:
    """Return the theme of each topic, given each point's topic and theme.

    Themes count from 0, the largest first.
    """
    count, wanted = topics.max() + 1, themes.max() + 1
    overlap = (membership(topics, count) @ membership(themes, wanted).T).toarray()
    grouped = overlap.argmax(axis=1)
    if len(set(grouped)) < wanted:
        wanted = min(wanted, max(SETTINGS.theme_range[0], count // 2))
        sizes = np.maximum(overlap.sum(axis=1), 1)
        grouped = k_means(centres_of(points, topics), wanted, seed, SETTINGS.final_starts, sizes)
    return np.argsort(np.argsort(-np.bincount(grouped[topics], minlength=wanted), kind="stable"))[grouped]


def fit_borders(
    points: np.ndarray, labels: np.ndarray, themes: np.ndarray | None = None, *, spherical: bool = False
) -> Borders:
    """Fit a linear discriminant analysis to the clusters. Each keeps some points. `spherical` is k-means.

    With each cluster's theme, the themes' own borders count too. They rest on many more points, and keep a
    theme's share from moving with the way in which it happens to be divided.
    """
    borders = _discriminant(points, labels, spherical)
    if themes is not None:
        broad, pull = _discriminant(points, themes[labels], spherical)[themes], SETTINGS.theme_pull
        pulled = Borders(borders.weights / pull + broad.weights, borders.biases / pull + broad.biases)
        borders = pulled if pulled.sizes(points).all() else borders
    if borders.sizes(points).all():
        return borders
    # Some cluster has no shape of its own. After k-means on the points themselves, each has.
    centres = centres_of(points, k_means(points, len(borders.biases), seed=0))
    return Borders(centres * lengths(borders.weights).mean(), np.zeros(len(centres), dtype=np.float32))


def borders_around(points: np.ndarray, labels: np.ndarray) -> Borders:
    """Fit borders to clusters that must stay as they are, whatever their shape.

    One Gaussian would lose the edges of a merged topic, so each border is moved until it holds as many points
    as its cluster has.
    """
    borders, sizes = _discriminant(points, labels, spherical=False), np.bincount(labels)
    scores, biases = borders.scores(points).T.copy(), borders.biases.copy()
    for topic in np.tile(np.arange(len(sizes)), _ROUNDS * (len(sizes) > 1)):
        own, scores[topic] = scores[topic].copy(), -np.inf
        shift = np.sort(scores.max(axis=0) - own)[sizes[topic] - 1 : sizes[topic] + 1].mean()
        scores[topic], biases[topic] = own + shift, biases[topic] + shift
    return Borders(borders.weights, biases)


def _discriminant(points: np.ndarray, labels: np.ndarray, spherical: bool) -> Borders:
    members = membership(labels, labels.max() + 1)
    sizes = members.getnnz(axis=1).astype(np.float32)
    means = members @ points / sizes[:, None]
    within = (points.T @ points - (means.T * sizes) @ means) / len(points)
    roundness = 1 if spherical else SETTINGS.roundness
    sphere = max(roundness * float(np.trace(within)), SETTINGS.least_variance) / len(within)
    shrunk = (1 - roundness) * within + sphere * np.eye(len(within))
    weights = np.linalg.solve(shrunk, means.T).T.astype(np.float32)
    return Borders(weights, -0.5 * (weights * means).sum(axis=1))
