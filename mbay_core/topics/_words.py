"""The words of topics, in any language of the model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os.path import commonprefix
from typing import TYPE_CHECKING

import numpy as np

from mbay_core._offsets import unit
from mbay_core.text._tokens import tokenize
from mbay_core.topics._function_words import function_words
from mbay_core.topics._material import Material
from mbay_core.topics._outcome import passage_topics
from mbay_core.topics._steps import Layout

if TYPE_CHECKING:
    from mbay_core.model._language import LanguageModel
    from mbay_core.model._model import Model

RELEVANCE = 0.6
Ranking = list[tuple[str, float]]


def rank_words(
    model: Model, layout: Layout, material: Material, code: str, top: int, relevance: float
) -> dict[int, Ranking]:
    """Each topic's best words as people spell them, with weights that fall from 1."""
    part = model._language(code)
    barred = function_words(model, code).copy()
    index = part.vocabulary.index
    barred[[index[word] for word in tokenize(" ".join(material.tidying.ignore), code) if word in index]] = (
        True
    )
    raw = layout.centres @ part.rows.T  # equation (9)
    use = _use(layout, material, code, part.bias)
    scores = np.where(barred, 0, np.maximum(raw, 0) * use**relevance)
    return {number: _best(part, row, top) for number, row in zip(layout.topics, scores, strict=True)}


def name_topics(rankings: Mapping[int, Ranking]) -> dict[int, str]:
    """Three words each, and more where two topics would share a name."""
    names: dict[int, str] = {}
    for number, ranking in rankings.items():
        words = [word for word, _ in ranking]
        choices = (", ".join(words[:size]) for size in range(3, max(len(words), 3) + 1))
        names[number] = next(
            (name for name in choices if name and name not in names.values()), f"Topic {number}"
        )
    return names


def _use(layout: Layout, material: Material, code: str, bias: np.ndarray) -> np.ndarray:
    """Shape (topics, V): how much each topic's documents use each word.

    The language's general frequencies stand in as far as a topic lacks documents in it.
    """
    use = np.tile(np.minimum(np.exp(bias) * 2000, 1), (len(layout.topics), 1))
    if code in material.words:
        sample = material.words[code]
        topics = passage_topics(layout, material, sample.passages) * material.telling[sample.passages]
        owner = material.owner[sample.passages]
        members = np.stack([(topics == t.number) & (owner < t.seen) for t in layout.topics.values()])
        use = use + members.astype(np.float32) @ sample.present
    return np.log1p(use)


def _best(part: LanguageModel, scores: np.ndarray, top: int) -> Ranking:
    candidates = np.argpartition(-scores, min(10 * top, len(scores) - 1))[: 10 * top + 1]
    chosen: list[int] = []
    for word in candidates[np.lexsort((candidates, -scores[candidates]))]:
        if len(chosen) == top or scores[word] <= 0:
            break
        if not _repeats(part, word, chosen):
            chosen.append(word)
    return [(part.vocabulary.spellings[word], float(scores[word] / scores[chosen[0]])) for word in chosen]


def _repeats(part: LanguageModel, word: int, chosen: Sequence[int]) -> bool:
    words = part.vocabulary.words
    for other in chosen:
        shared = len(commonprefix([words[word], words[other]]))
        if shared >= max(3, 0.7 * min(len(words[word]), len(words[other]))):
            if unit(part.rows[word]) @ unit(part.rows[other]) > 0.6:
                return True
    return False
