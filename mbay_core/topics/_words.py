"""The words of topics, in any language of the model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import regex

from mbay_core._offsets import unit
from mbay_core.text._tokens import tokenize
from mbay_core.topics._function_words import function_words, obscenities
from mbay_core.topics._material import Material
from mbay_core.topics._outcome import passage_topics
from mbay_core.topics._steps import Layout

if TYPE_CHECKING:
    from mbay_core.model._language import LanguageModel
    from mbay_core.model._mbay import MBay

RELEVANCE = 0.6
Ranking = list[tuple[str, float]]

_HAN = regex.compile(r"\p{Han}")
_ARABIC_ARTICLE = regex.compile(r"^(?:[وب]?ال|لل)(?=...)")
_LONE_CHARACTER = 0.6  # a Han character by itself is often a piece of a name
_GENERAL_USE = 0.25  # the documents that a common word is credited with before any is counted
_COMMON_WORD = 5e-4
_LONGEST_ENDING = 5
_RELATED = 0.3


def rank_words(
    model: MBay, layout: Layout, material: Material, code: str, top: int, relevance: float
) -> dict[int, Ranking]:
    """Each topic's best words as people spell them, with weights that fall from 1."""
    part = model._language(code)
    barred = function_words(model, code).copy()
    index = part.vocabulary.index
    barred[[index[word] for word in tokenize(" ".join(material.tidying.ignore), code) if word in index]] = (
        True
    )
    # Centres tell how a topic differs from the corpus, which a lone topic does not.
    centres = layout.centres if len(layout.topics) > 1 else layout.start.offsets.centre[None]
    raw = centres @ part.rows.T  # equation (9)
    general = _GENERAL_USE * np.minimum(np.exp(part.bias) / _COMMON_WORD, 1)
    general[obscenities(model, code)] = 0  # they may name a topic only if its documents use them
    use = _use(layout, material, code, general)
    scores = np.where(barred, 0, np.maximum(raw, 0) * use**relevance)
    scores[:, [word for key, word in index.items() if len(key) == 1]] *= _LONE_CHARACTER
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


def _use(layout: Layout, material: Material, code: str, general: np.ndarray) -> np.ndarray:
    """Shape (topics, V): how much each topic's documents use each word.

    The language's general frequencies stand in as far as a topic lacks documents in it.
    """
    use = np.tile(general, (len(layout.topics), 1))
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
        if not any(_same_word(part, word, other) for other in chosen):
            chosen.append(word)
    return [(part.vocabulary.spellings[word], float(scores[word] / scores[chosen[0]])) for word in chosen]


def _same_word(part: LanguageModel, first: int, second: int) -> bool:
    """Inflections differ only in their endings, and have similar rows."""
    short, long = sorted(
        (_ARABIC_ARTICLE.sub("", part.vocabulary.words[word]) for word in (first, second)), key=len
    )
    if _HAN.match(short):
        return len(long) - len(short) <= 1 and short in long
    stem = next((place for place, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    is_name = not (part.vocabulary.spellings[first].islower() or part.vocabulary.spellings[second].islower())
    # "Use" and "using" are one word, but Iran and Iraq are two.
    least, ending = (4, 2) if is_name else (2 if len(short) <= 3 else 3, 3)
    alike = stem >= max(min(least, len(short)), len(short) - ending, len(long) - _LONGEST_ENDING)
    return alike and bool(unit(part.rows[first]) @ unit(part.rows[second]) > _RELATED)
