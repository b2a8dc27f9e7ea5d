"""Finding topics again around the themes and topics that the user has shaped."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pandas as pd

from mbay_core.errors import MBayError, Progress, counted, silent
from mbay_core.geometry.kmeans import centres_of, distinct, nearest, soft_k_means
from mbay_core.topics import clustering, editing
from mbay_core.topics.answers import Answers
from mbay_core.topics.clustering import SETTINGS, Neighbourhoods
from mbay_core.topics.codebook import (
    NO_TOPIC,
    Cluster,
    Codebook,
    Kept,
    Method,
    Rename,
    RenameTheme,
    numbers_at,
)
from mbay_core.topics.holding import Holding
from mbay_core.topics.joining import Joiner, from_zero
from mbay_core.topics.space import Space, fitting_rows

_LEAST_CARRIED = 50  # units from which a topic's borders are fitted, if it has as many
_STRAGGLERS = 0.5  # of a new topic's mean size: fewer units are no reason for a theme
_OUTSIDE = -1  # of the kept topics, or themes


def cluster_around(
    holding: Holding, space: Space, count: int | None, method: Method, progress: Progress = silent
) -> Cluster:
    """Find `count` topics in all. A kept theme gets new topics for all but its kept ones.

    Kept groups have their numbers, and the others have higher ones than any before.
    """
    progress("Finding topics around yours", 0, 0)
    codebook, units, seed = holding.earlier.codebook, holding.units, holding.earlier.codebook.start.seed
    topics, themes = numbers_at(holding.groups, "topic"), numbers_at(holding.groups, "theme")
    rows, before = sample_with(
        holding, [n for n, t in codebook.topics.items() if n in topics or t.theme in themes]
    )
    points = space.points(units, rows).mean
    labels = pd.Index(topics).get_indexer(before)
    parts = pd.Index(themes).get_indexer(codebook.group_of(before, "theme"))
    free, outside = labels == _OUTSIDE, parts == _OUTSIDE
    shares = _shares(holding, count, points[free], parts[free], before[free] > NO_TOPIC, free.mean())

    near, broad = Neighbourhoods.of(points, space.graph_languages(units, rows)), np.zeros_like(labels)
    if outside.any():
        others = int(np.clip(clustering.theme_count(points) - len(themes), 1, distinct(points[outside])))
        broad[outside] = soft_k_means(
            near.averaged[outside], others, SETTINGS.concentration, seed, SETTINGS.theme_starts
        )
    for part, share in shares.items():
        own = free & (parts == part)
        if part == _OUTSIDE and method == "fitted":
            new = clustering.find_topics(
                near[own], _without_stragglers(points[own], broad[own], share), share, seed
            )
        else:
            new = clustering.divide(near[own], share, seed, SETTINGS.final_starts)
        labels[own] = labels.max() + 1 + new

    family = np.arange(labels.max() + 1)  # the children of a split stay in one theme
    for _, _, children in _families(codebook, topics):
        family[np.searchsorted(topics, children)] = topics.index(children[0])
    if (own := outside & (labels != _OUTSIDE)).any():
        families = from_zero(family[labels[own]])
        theme_of = clustering.group_topics(points[own], families, broad[own], seed)
        parts[own] = len(themes) + from_zero(theme_of[families])
    verdict = np.zeros(len(rows), dtype=bool)
    if method == "fitted" and (own := free & outside & (labels != _OUTSIDE)).any():
        clusters, placed = np.full(len(rows), _OUTSIDE), labels != _OUTSIDE
        clusters[own] = from_zero(labels[own])
        theme_of = pd.Series(parts[own]).groupby(clusters[own]).first().to_numpy()
        joiner, plain = (
            Joiner(holding.earlier.model, holding.earlier.corpus, units),
            space.points(units, rows).plain,
        )
        joined = joiner.join(rows, plain, clusters, from_zero(theme_of), keep_count=count is not None)
        topic = joined.topic[clusters[own]]
        verdict[own], labels[own] = joined.is_verdict[topic], labels.max() + 1 + topic
        # A theme goes on under the number that most of it had, so that kept topics stay with it.
        usual = pd.Series(parts[own]).groupby(joined.theme[topic]).transform(lambda part: part.mode()[0])
        parts[own] = np.where(verdict[own], parts.max() + 1, usual)
        labels[placed], parts[placed & outside] = (
            from_zero(labels[placed]),
            len(themes) + from_zero(parts[placed & outside]),
        )
    kept_topics, placed = list(topics), labels != _OUTSIDE
    topics += range(codebook.next_number, codebook.next_number + labels.max() + 1 - len(topics))
    themes += range(codebook.next_theme, codebook.next_theme + len(family) + 1)
    theme_of_label = np.array(themes)[pd.Series(parts[placed]).groupby(labels[placed]).first()].tolist()
    found = with_decisions(holding, space, method, rows[placed], labels[placed], topics, theme_of_label)
    verdicts = {topics[label]: True for label in set(labels[verdict])}
    found = editing.with_verdicts(found, verdicts | {n: codebook.topics[n].is_verdict for n in kept_topics})
    return replace(found, suggested=count is None, kept=_kept(holding))


def sample_with(holding: Holding, topics: Collection[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the units to fit on, with enough for each of these topics, and the topic that each had."""
    units, seed = holding.units, holding.earlier.codebook.start.seed
    rows = fitting_rows(units, seed)
    pairs = list(zip(rows, holding.before[rows], strict=True))
    pairs += [
        (row, own) for own in topics for row in units.drawn(holding.examples(own), _LEAST_CARRIED, seed)
    ]
    rows, before = np.array(list(dict.fromkeys(pairs))).T
    return rows, before


def _shares(
    holding: Holding,
    count: int | None,
    points: np.ndarray,
    parts: np.ndarray,
    had_topic: np.ndarray,
    share: float,
) -> dict[int, int]:
    """Return how many new topics each part gets: a kept theme, or all that is outside those.

    `points` are those outside the kept topics, and `share` is their share of all.
    """
    kept, needy = len(numbers_at(holding.groups, "topic")), set(parts[had_topic])
    least, most = len(needy), max(distinct(points), len(needy))
    usual = share * clustering.usual_count(holding.units.usable_documents)
    wanted = int(np.clip(usual, least, most)) if count is None else count - kept
    if not least <= wanted <= most:
        limit = f"at least {kept + least}" if wanted < least else f"at most {kept + most}"
        raise MBayError(
            f"Cannot find {counted(kept + wanted, 'topic')} and keep those that you have shaped. "
            f"Ask for {limit}, or keep fewer of yours."
        )
    sizes = pd.Series(parts).value_counts().sort_index()
    # Texts that had no topic get one only if they are enough for it.
    if wanted == least or sizes.get(_OUTSIDE, 0) * wanted < len(points):
        sizes = sizes[sizes.index.isin(needy)]
    return dict(zip(sizes.index, clustering.apportioned(sizes.to_numpy(), wanted), strict=True))


def _without_stragglers(points: np.ndarray, themes: np.ndarray, count: int) -> np.ndarray:
    """Return the themes from 0. What a kept topic has left of one joins the others, if it is little."""
    sizes = np.bincount(themes)
    enough = sizes[themes] >= min(_STRAGGLERS * len(points) / count, sizes.max())
    found = np.zeros_like(themes)
    found[enough] = from_zero(themes[enough])
    found[~enough] = nearest(points[~enough], centres_of(points[enough], found[enough]))
    return found


def with_decisions(
    holding: Holding,
    space: Space,
    method: Method,
    rows: np.ndarray,
    labels: np.ndarray,
    topics: Sequence[int],
    themes: Sequence[int],
) -> Cluster:
    """Return the clustering in which the units `rows` have these labels, each with its topic and theme."""
    codebook, units, groups = holding.earlier.codebook, holding.units, holding.groups
    names = codebook.given_names("topic")
    borders = clustering.borders_around(space.points(units, rows).mean, labels)
    labelled = [(topic, theme, names.get(topic, "")) for topic, theme in zip(topics, themes, strict=True)]
    return replace(
        editing.within(borders, labels, labelled, space, units, rows, codebook.start.seed, method),
        theme_names=[
            (n, name) for n, name in codebook.given_names("theme").items() if ("theme", n) in groups
        ],
        reshaped=sorted(codebook.reshaped.intersection(groups)),
        families=_families(codebook, numbers_at(holding.groups, "topic")),
    )


def _kept(holding: Holding) -> Kept:
    """Groups that were kept before, and since then at most renamed, need no further codebook."""
    codebook, groups = holding.earlier.codebook, tuple(holding.groups)
    only_named = all(isinstance(edit, Rename | RenameTheme | Answers) for edit in codebook.edits)
    if only_named and (kept := codebook.start.kept) and set(groups) <= set(kept.groups):
        return Kept(groups, kept.steps, uuid4().hex)
    return Kept(groups, (codebook.start, *codebook.edits), uuid4().hex)


def _families(codebook: Codebook, topics: Collection[int]) -> list[tuple[int, str, list[int]]]:
    parents = {child: parent for child, parent in codebook.parents.items() if child in topics}
    return [
        (parent.number, parent.name, [child for child in parents if parents[child] is parent])
        for parent in dict.fromkeys(parents.values())
    ]
