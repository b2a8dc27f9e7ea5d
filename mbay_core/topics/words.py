"""The words of topics, from the model's word parameters or else from the documents."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import regex

from mbay_core.errors import MBayError
from mbay_core.model.base import Model, lacks
from mbay_core.model.function_words import listed_among
from mbay_core.posteriors import unit
from mbay_core.text.languages import language_code
from mbay_core.text.tokens import tokenize
from mbay_core.topics.assignment import passage_topics
from mbay_core.topics.passages import Material
from mbay_core.topics.steps import Layout

if TYPE_CHECKING:
    from mbay_core.model.lexicon import Lexicon
    from mbay_core.text.vocabulary import Vocabulary


RELEVANCE = 0.6
Ranking = list[tuple[str, float]]
WordTest = Callable[[np.ndarray], np.ndarray]

_HAN = regex.compile(r"\p{Han}")
_ARABIC_ARTICLE = regex.compile(r"^(?:[وب]?ال|لل)(?=...)")
_LONE_CHARACTER = 0.6  # a Han character by itself is often a piece of a name
_GENERAL_USE = 0.25  # the documents that a common word is credited with before any is counted
_COMMON_WORD = 5e-4
_LONGEST_ENDING = 5
_RELATED = 0.3
_CANDIDATES = 500  # beyond ten for each word wanted
_LEAST_LIFT = 1.5  # how many times as often as the other topics a topic must use a word
_VERY_COMMON, _VERY_COMMON_LIFT = 0.002, 6  # a share of all uses, and the lift for a word that has it
_ENOUGH_TO_NAME = 10  # passages
_PREFERENCE = 4  # with fewer, each counts as this many of another language


def rank_words(
    model: Model, layout: Layout, material: Material, code: str, top: int, relevance: float
) -> dict[int, Ranking]:
    """Each topic's best words as people spell them, with weights that fall from 1."""
    idle: WordTest
    if model.lexicon:
        vocabulary, rows = model.lexicon[code].vocabulary, model.lexicon[code].rows
        scores = _scores_by_rows(model.lexicon, layout, material, code, relevance)
        idle = model.lexicon.function_words(code).among
    elif (sample := material.words.get(code)) and sample.vocabulary:
        vocabulary, rows = sample.vocabulary, None
        scores = _class_tf_idf(layout, material, code, relevance)
        idle = partial(listed_among, vocabulary, code)
    else:
        check_language(model, code)
        return {number: [] for number in layout.topics}
    if ignored := tokenize(" ".join(material.tidying.ignore), code):
        scores[:, [vocabulary.index[word] for word in ignored if word in vocabulary.index]] = 0
    scores[:, np.fromiter(map(len, vocabulary.words), np.intp) == 1] *= _LONE_CHARACTER
    return {
        number: _best(vocabulary, rows, own, top, idle)
        for number, own in zip(layout.topics, scores, strict=True)
    }


def check_language(model: Model, code: str) -> None:
    if not (code in model.languages or (not model.languages and language_code(code))):
        known = f"It has: {', '.join(model.languages)}." if model.languages else "Give a code such as de."
        raise MBayError(f"Cannot list words: {lacks(code)}. {known}")


def naming_languages(model: Model, layout: Layout, material: Material, code: str) -> dict[int, str]:
    """`code`, unless words must come from a topic's documents and it has few in that language."""
    if model.lexicon:
        return dict.fromkeys(layout.topics, code)
    sizes = {own: _members(layout, material, own).sum(axis=1) for own in material.words}
    if code in sizes:
        sizes[code] = np.where(sizes[code] >= _ENOUGH_TO_NAME, np.inf, _PREFERENCE * sizes[code])
    best = np.stack(list(sizes.values())).argmax(axis=0)
    return {number: list(sizes)[place] for number, place in zip(layout.topics, best, strict=True)}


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


def _scores_by_rows(
    lexicon: Lexicon, layout: Layout, material: Material, code: str, relevance: float
) -> np.ndarray:
    """Shape (topics, V). General frequencies stand in as far as a topic lacks documents in the language."""
    part = lexicon[code]
    # Centres tell how a topic differs from the corpus, which a lone topic does not.
    centres = layout.centres if len(layout.topics) > 1 else layout.start.offsets.centre[None]
    raw = centres @ part.rows.T  # equation (9)
    use = _GENERAL_USE * np.minimum(np.exp(part.bias) / _COMMON_WORD, 1)
    use[lexicon.obscenities(code)] = 0  # they may name a topic only if its documents use them
    if code in material.words:
        use = use + _members(layout, material, code) @ material.words[code].present
    return np.maximum(raw, 0) * np.log1p(use) ** relevance


def _class_tf_idf(layout: Layout, material: Material, code: str, relevance: float) -> np.ndarray:
    """Shape (topics, V): the share of a topic's passages with a word, times its rarity in the language."""
    sample = material.words[code]
    members, counted = _members(layout, material, code), _counted(layout, material, code)
    inside, everywhere = members @ sample.present, counted @ sample.present
    size, total = members.sum(axis=1, keepdims=True), counted.sum(axis=1, keepdims=True)
    frequency = inside / np.maximum(size, 1)
    rarity = np.log((total + 1) / np.maximum(everywhere, 1))
    # With no list of function words, they are told by being about as common in the other topics.
    very_common = everywhere > _VERY_COMMON * everywhere.sum(axis=1, keepdims=True)
    lift = np.where(very_common, _VERY_COMMON_LIFT, _LEAST_LIFT)
    telling = frequency >= lift * (everywhere - inside) / (total - size + 1)
    return np.where(telling, frequency * rarity ** (2 - relevance), 0)


def _counted(layout: Layout, material: Material, code: str) -> np.ndarray:
    """Shape (topics, sampled passages): 1 for those that there were when the topic was made."""
    passages = material.words[code].passages
    seen = np.array([topic.seen for topic in layout.topics.values()])
    return (material.telling[passages] & (material.owner[passages] < seen[:, None])).astype(np.float32)


def _members(layout: Layout, material: Material, code: str) -> np.ndarray:
    """As `_counted`, for the topic's own passages."""
    topics = passage_topics(layout, material, material.words[code].passages)
    return _counted(layout, material, code) * (topics == np.array(list(layout.topics))[:, None])


def _descending(scores: np.ndarray, most: int, idle: WordTest) -> Iterator[int]:
    # Not argpartition, whose choice among equal scores would change when words are added.
    last = min(most, len(scores) - 1)
    words = np.flatnonzero((scores >= -np.partition(-scores, last)[last]) & (scores > 0))
    words = words[np.argsort(-scores[words], kind="stable")]
    for start in range(0, len(words), 16):
        some = words[start : start + 16]
        yield from some[~idle(some)].tolist()


def _best(
    vocabulary: Vocabulary, rows: np.ndarray | None, scores: np.ndarray, top: int, idle: WordTest
) -> Ranking:
    chosen: list[int] = []
    for word in _descending(scores, 10 * top + _CANDIDATES, idle):
        if not any(_same_word(vocabulary, rows, word, other) for other in chosen):
            chosen.append(word)
        if len(chosen) == top:
            break
    return [(vocabulary.spellings[word], float(scores[word] / scores[chosen[0]])) for word in chosen]


def _same_word(vocabulary: Vocabulary, rows: np.ndarray | None, first: int, second: int) -> bool:
    """Inflections differ only in their endings, and have similar rows."""
    short, long = sorted((_without_article(vocabulary.words[word]) for word in (first, second)), key=len)
    if _HAN.match(short):
        return len(long) - len(short) <= 1 and short in long
    if rows is None:  # nothing would then tell "police" from "policy"
        return long.startswith(short) and len(long) - len(short) <= min(2, len(short) - 3)
    stem = next((place for place, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    is_name = not (vocabulary.spellings[first].islower() or vocabulary.spellings[second].islower())
    # "Use" and "using" are one word, but Iran and Iraq are two.
    least, ending = (4, 2) if is_name else (2 if len(short) <= 3 else 3, 3)
    alike = stem >= max(min(least, len(short)), len(short) - ending, len(long) - _LONGEST_ENDING)
    return alike and bool(unit(rows[first]) @ unit(rows[second]) > _RELATED)


@lru_cache(maxsize=1024)
def _without_article(word: str) -> str:
    return _ARABIC_ARTICLE.sub("", word)
