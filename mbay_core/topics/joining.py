"""Tidying a clustering by its words: twins become one, and verdicts leave the themes of real subjects.

k-means cuts a large subject into several parts of like size, by tone, language or wording. Such parts are
twins if the same words mark them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy

from mbay_core.geometry.kmeans import sums
from mbay_core.io.corpus import Corpus
from mbay_core.model.base import Model
from mbay_core.model.posteriors import unit
from mbay_core.topics.keywords import LEAST_SHARE, Keywords, score_keywords
from mbay_core.topics.units import Units
from mbay_core.topics.usage import Usage
from mbay_core.topics.verdicts import are_verdicts, find_filler

_TWINS = 0.9  # the least cosine between the scores of two groups' keywords


@dataclass(frozen=True, eq=False)
class Joining:
    """What becomes of some clusters. Topics and themes count from 0."""

    topic: np.ndarray  # of each cluster
    theme: np.ndarray  # of each topic
    is_verdict: np.ndarray  # likewise

    @classmethod
    def none(cls, themes: np.ndarray) -> Joining:
        """Leave each cluster a topic, in its theme."""
        return cls(np.arange(len(themes)), themes, np.zeros(len(themes), dtype=bool))

    def by_size(self, labels: np.ndarray) -> Joining:
        """Number themes, and the topics of each, from the largest down. `labels` are the units' clusters."""
        sizes = np.bincount(self.topic[labels], minlength=len(self.theme))
        theme = np.argsort(np.argsort(-np.bincount(self.theme, sizes * ~self.is_verdict), kind="stable"))[
            self.theme
        ]
        order = np.lexsort((-sizes, theme))
        return Joining(np.argsort(order)[self.topic], theme[order], self.is_verdict[order])


@dataclass(frozen=True, eq=False)
class Joiner:
    """All that it takes to read the words of some units."""

    model: Model
    corpus: Corpus
    units: Units

    def join(
        self, rows: np.ndarray, plain: np.ndarray, labels: np.ndarray, themes: np.ndarray, keep_count: bool
    ) -> Joining:
        """With `keep_count`, topics only change their themes.

        The units `rows` have points in the model's space and `labels`, which are clusters or -1. Each cluster
        has one of the `themes`.
        """
        units, inside = self.units, labels >= 0
        tokens = {code: own.alphabetical() for code, own in units.tokens_of(rows).items()}
        nowhere = np.full(len(units.spans), -1)
        words = Usage.of(self.model, tokens, units.shaping, units, self.corpus)

        def described(group_of: np.ndarray) -> tuple[Usage, Keywords]:
            group, own = nowhere.copy(), group_of[labels[inside]]
            group[rows[inside]] = own
            usage = words.regrouped(group, unit(sums(plain[inside], own, group_of.max() + 1)))
            return usage, score_keywords(usage, units.main_language)

        usage, keywords = described(np.arange(len(themes)))
        verdict = find_filler(usage, keywords)
        topic = np.arange(len(themes)) if keep_count else _twins(usage, keywords, verdict)
        # The largest of some twins decides their theme.
        lead = np.array([np.argmax((topic == own) * (usage.sizes + 1)) for own in range(topic.max() + 1)])
        theme = from_zero(_without_verdicts(usage, themes, verdict)[lead])
        twin_themes = _twins(*described(theme[topic]), np.bincount(theme, verdict[lead]) > 0)
        return Joining(topic, twin_themes[theme], verdict[lead])


def _without_verdicts(usage: Usage, themes: np.ndarray, verdict: np.ndarray) -> np.ndarray:
    """Return the clusters' themes once verdicts have their own.

    What is left of a theme that was mostly verdicts had only them in common. Each such cluster goes to
    another theme if that is nearer than its remaining siblings.
    """
    weighted, count = usage.centroids * (usage.sizes * ~verdict)[:, None], themes.max() + 1
    broken = 2 * np.bincount(themes, usage.sizes * verdict) > np.bincount(themes, usage.sizes)
    totals = sums(weighted, themes, count)
    cosines = np.where(broken, -np.inf, usage.centroids @ unit(totals).T)
    cosines[np.arange(len(themes)), themes] = (usage.centroids * unit(totals[themes] - weighted)).sum(axis=1)
    return np.select([verdict, broken[themes]], [count, cosines.argmax(axis=1)], themes)


def _twins(usage: Usage, keywords: Keywords, verdict: np.ndarray) -> np.ndarray:
    """Return a number for each group, which its twins share. All verdicts are twins."""
    if len(verdict) < 2:
        return np.zeros(len(verdict), dtype=np.intp)
    telling = (keywords.shares >= LEAST_SHARE) & ~are_verdicts(usage, keywords.keys, keywords.rows)
    profiles = unit(np.column_stack([keywords.scores * telling * ~verdict[:, None], verdict]))
    distances = np.maximum(1 - profiles @ profiles.T, 0)[np.triu_indices(len(verdict), k=1)]
    found = hierarchy.fcluster(hierarchy.linkage(distances, "average"), 1 - _TWINS, "distance")
    return from_zero(found)


def from_zero(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]
