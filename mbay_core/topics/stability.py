"""Whether themes and topics are more than chance: would half of the documents give them too?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.geometry.kmeans import membership
from mbay_core.topics.clustering import Neighbourhoods, partition, theme_count
from mbay_core.topics.codebook import Cluster
from mbay_core.topics.joining import Joiner, Joining
from mbay_core.topics.space import fit_space
from mbay_core.topics.tokens import Tokens
from mbay_core.topics.units import Units

_RERUNS = 3
_LEAST_TEXTS = 30
_PROBES, _LEAST_PROBES, _LEAST_IN_LANGUAGE = 1000, 50, 20  # documents in which words are tested
_LEAST_WORDS, _MOST_WORDS = 3, 100  # of each
_COMMON_WORDS, _DEALS = 300, 20
# In standard deviations of the deals, for so many documents. Less is asked of a few, as they can show less.
_SURPRISE = {100: 2.0, 500: 3.5}

FEW_TEXTS = "There are too few different texts ({}) to tell themes from chance. The groups may be arbitrary."
NO_STRUCTURE = (
    "These texts show no themes: their words go together no more than words drawn at random do. "
    "Do not quote the groups. There may be too few texts, or the wrong column may have been read."
)


def reruns(joiner: Joiner, rows: np.ndarray, start: Cluster) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Return the themes and topics that the units `rows` get from all the work done anew on random halves.

    Documents stay whole, and equal ones stay together.
    """
    units = joiner.units
    documents, owner = np.unique(units.document[rows], return_inverse=True)
    text = units.texts.iloc[documents].to_numpy()
    lots = pd.Series(units.lots[documents]).groupby(text).transform("min").to_numpy()
    turn = np.unique(lots, return_inverse=True)[1][owner]
    themes, fitted = len({topic.theme for topic in start.topics}), start.method == "fitted"
    if joins := fitted and start.borders.topic is not None:
        themes = theme_count(start.space.points(units, rows).mean)
    for seed in range(start.seed + 1, start.seed + 1 + _RERUNS):
        half = 2 * np.random.default_rng(seed).permutation(turn.max() + 1)[turn] <= turn.max()
        space = fit_space(units, rows[half], start.space.correction, fitted, seed)
        points = space.coordinates(units, rows)
        near = Neighbourhoods.of(points[half], space.graph_languages(units, rows[half]))
        borders, theme_of = partition(near, len(start.borders.biases), 0, fitted, seed, themes)
        labels, joined = borders.best(points), Joining.none(theme_of)
        if joins:
            plain = space.points(replace(units, projected=None), rows[half]).plain
            joined = joiner.join(rows[half], plain, labels[half], theme_of, keep_count=not start.suggested)
        yield joined.theme[joined.topic[labels]], joined.topic[labels]


def overlap_with(groups: np.ndarray, count: int, other: np.ndarray, merged: np.ndarray) -> np.ndarray:
    """Return each group's Jaccard overlap with the cluster of `other` that is most like it (Hennig, 2007).

    A group in the mask `merged` may also be matched by all the clusters that lie mostly within it.
    """
    both = (membership(groups, count) @ membership(other, other.max() + 1).T).toarray()
    sizes, others = both.sum(axis=1), np.bincount(other[groups >= 0], minlength=other.max() + 1)
    single = (both / np.maximum(sizes[:, None] + others - both, 1)).max(axis=1)
    inside = 2 * both > others
    shared = (both * inside).sum(axis=1)
    return np.maximum(single, merged * shared / np.maximum(sizes + inside @ others - shared, 1))


def doubt_about(units: Units, documents: int) -> str:
    """Say why the first so many documents cannot have themes, or return "".

    Words drawn at random can form the same groups time after time, as texts gather around their strongest
    word. So the words are dealt out anew, to see whether the real texts have more pairs that go together.
    """
    usable = units.documents_by_lot(units.usable & (units.document < documents))
    different = usable[~units.texts.iloc[usable].duplicated().to_numpy()]
    if len(different) < _LEAST_TEXTS:
        return FEW_TEXTS.format(len(different))
    probes, random = different[:_PROBES], np.random.default_rng(0)
    rows, probed, found = units.of_documents(probes), 0, np.zeros(1 + _DEALS)
    for own in units.tokens_of(rows[units.usable[rows]]).values():
        text, word = _probed_words(own, units.lots[units.document[own.rows]])
        if (size := text.max(initial=-1) + 1) >= _LEAST_IN_LANGUAGE:
            deals = [word, *(random.permutation(word) for _ in range(_DEALS))]
            found, probed = found + [_association(text, dealt) for dealt in deals], probed + size
    if probed < max(len(probes) / 2, _LEAST_PROBES):  # answers of a word or two cannot show it
        return ""
    least = np.interp(probed, list(_SURPRISE), list(_SURPRISE.values()))
    return NO_STRUCTURE if found[0] - found[1:].mean() < least * found[1:].std() else ""


def _probed_words(tokens: Tokens, lots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's text and word, as numbers from 0. `lots` gives the text of each unit."""
    table = pd.DataFrame({"text": lots[tokens.holder], "word": tokens.words[tokens.word]})
    if (begins := np.diff(tokens.piece, prepend=-1) != 0).mean() > 0.5:  # a script with spaces
        table = table[begins]  # the parts of "wi-fi" go together in any text
    table = table.groupby("text").head(_MOST_WORDS).sort_values("text", kind="stable")
    table = table[table.groupby("text")["word"].transform("size") >= _LEAST_WORDS]
    return pd.factorize(table["text"])[0], pd.factorize(table["word"])[0]


def _association(text: np.ndarray, word: np.ndarray) -> float:
    """Return how far common words meet more or less often than the texts' lengths explain."""
    uses = np.bincount(word)
    common = np.argsort(-uses, kind="stable")[:_COMMON_WORDS]
    present = sparse.csr_matrix((np.ones(len(word), np.float32), (text, word)))[:, common].sign().toarray()
    chance = -np.expm1(-np.outer(np.bincount(text), uses[common] / len(word))).astype(np.float32)
    residuals = present - chance * (present.sum(axis=0) / chance.sum(axis=0))
    residuals /= np.sqrt((residuals**2).sum(axis=0) + 5)  # the rarest words count less
    # Only what two texts have in common is evidence, so each one's product with itself is taken off.
    return float(np.triu((residuals.T @ residuals) ** 2 - (residuals**2).T @ residuals**2, k=1).sum())
